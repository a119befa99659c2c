"""Linear models, shallow nets and deep nets with equally many parameters, on a known and an unknown grid."""

from __future__ import annotations

from functools import partial
from math import isqrt
from typing import TYPE_CHECKING, Any

import numpy as np

import bounds
import verify
from qdepth.envs.embedded import EmbeddedMDP, equal_edges
from qdepth.envs.families import needle
from qdepth.studies._diverged import reporting_divergence
from qdepth.studies.lin2023.learning._lines import Line, claim, one_constant, slope_table
from qdepth.studies.lin2023.learning._scores import UNIT, learned, score
from verify.intervals import half_width

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

SIDE, GAP, BUDGET = 4, 0.6, 288
GRIDS = ("known", "unknown")
MODELS = ("histogram", "polynomial", "shallow", "deep")
DEPTHS = {"shallow": 1, "deep": 3}


def largest_model(name: str, budget: int, device: str) -> tuple[Any, int]:
    """The largest model of its kind, for two actions on the square, within a budget; and its parameters."""
    from qdepth.learn.linear import Polynomial
    from qdepth.learn.mlp import MLP
    from qdepth.learn.table import Histogram
    from qdepth.learn.training import Training

    if name == "histogram":
        n = isqrt(budget // 2)
        return Histogram(n, UNIT, empty=0.0), 2 * n * n
    if name == "polynomial":
        degree = (isqrt(4 * budget + 1) - 3) // 2
        return Polynomial(degree), (degree + 1) * (degree + 2)
    net = MLP.with_parameters(budget, DEPTHS[name], 2, 2, Training(device=device))
    return net, net.parameters(2, 2)


def trial(grid: str, model: str, budget: int, m: int, device: str, seed: int) -> dict[str, float]:
    """A seed fixes the problem and the logs, so models are compared in pairs."""
    rng, edges = np.random.default_rng(seed), equal_edges(SIDE, 2)
    finite = needle(SIDE**2, 2, GAP, rng)
    if grid == "unknown":
        edges[:, 1:-1] += rng.uniform(-0.3, 0.3, (2, SIDE - 1)) / SIDE
    mdp = EmbeddedMDP(finite, edges, resolution=48)
    fitted, parameters = largest_model(model, budget, device)
    return {"parameters": parameters} | score(mdp, learned(mdp, mdp.sample(m, rng), fitted, seed=seed))


def measure(run: verify.Run) -> verify.Measurements:
    sweep = partial(
        run.sweep, trial, seeds=run.pick(3, 6, 32), grid=list(GRIDS), model=list(MODELS), device=run.device
    )
    sizes = [2**k for k in run.pick([12, 14, 16], [12, 14, 16, 18])]
    return {
        "m": sweep(budget=BUDGET, m=sizes),
        # Each budget gives the histogram a multiple of the known grid.
        # None makes the shallow net wider than 256, beyond which the trainer would handicap it.
        "budget": sweep(budget=run.pick([32, 800], [32, 800], [32, 128, 800, 1152]), m=2**16),
    }


def comparison(frame: pd.DataFrame, grid: str) -> str:
    """The deep net's Q-error as a multiple of each rival's, paired by seed."""
    errors = np.log(frame[frame["grid"] == grid].pivot(index="seed", columns="model", values="q_error"))
    parts = []
    for rival in MODELS[:-1]:
        ratios = (errors["deep"] - errors[rival]).to_numpy()
        low, high = np.exp(ratios.mean() + np.array([-1, 1]) * half_width(ratios))
        name = f"{rival} net" if rival in DEPTHS else rival
        parts.append(f"{np.exp(ratios.mean()):.2f} [{low:.2f}, {high:.2f}] times the {name}'s")
    return f"On the {grid} grid the deep net's Q-error is {', '.join(parts[:-1])} and {parts[-1]}."


def summarise(measured: verify.Measurements) -> verify.Findings:
    import pandas as pd

    by_m, theorem = measured["m"].assign(T=2, d=2, N=SIDE), bounds.get("theorem4")
    rows = {
        key: Line(f"{key[1]}, {key[0]} grid", part, "m", theorem, "q_error")
        for key, part in by_m.groupby(["grid", "model"], sort=False)
    }
    last = by_m[by_m["m"] == by_m["m"].max()]
    by_budget = pd.concat([measured["budget"], by_m[by_m["m"] == measured["budget"]["m"].iloc[0]]])
    means = last.assign(share=last["regret"] / last["random_regret"]).groupby(["grid", "model"], sort=False)
    table = verify.Table(
        "errors",
        ["grid", "model", "parameters", "Q-error", "regret", "share of a random policy's"],
        [
            [
                *key,
                part["parameters"].iloc[0],
                *(float(f"{part[y].mean():.2g}") for y in ("q_error", "regret", "share")),
            ]
            for key, part in means
        ],
        f"Means over {last['seed'].nunique()} problems, after {last['m'].iloc[0]:,} episodes.",
    )
    summary = (
        f"$Q^*$ is constant on {SIDE} by {SIDE} boxes. On the known grid they are equal, and the histogram's "
        "cells fit them. On the unknown one each face is moved at random. The nets have 1 and 3 hidden "
        "layers, start from random weights, are trained by gradient and are told nothing of either grid.\n\n"
        f"With at most {BUDGET} parameters and $m$ = {last['m'].iloc[0]:,}, ratios with their 95% intervals "
        f"are as follows. {comparison(last, 'known')} {comparison(last, 'unknown')}"
    )
    caption = f"Q-error against episodes, with at most {BUDGET} parameters, and against parameters."
    return verify.Findings(
        summary,
        [claim([rows["known", "histogram"]], "least squares on an even grid that refines the true one")],
        [
            verify.Control(
                "The same even grid once the true faces are moved, whose Q-error stops falling",
                one_constant([rows["unknown", "histogram"]]),
            )
        ],
        [verify.Figure("errors", caption, partial(draw, by_m, by_budget), size=(5.5, 4.4))],
        [table, slope_table(list(rows.values()))],
    )


def draw(by_m: pd.DataFrame, by_budget: pd.DataFrame, figure: Figure) -> None:
    panels = figure.subplots(2, 2, sharey=True)
    for row, frame, x, label in zip(
        panels, (by_m, by_budget), ("m", "parameters"), ("episodes $m$", "parameters"), strict=True
    ):
        for ax, grid in zip(row, GRIDS, strict=True):
            for model, part in frame[frame["grid"] == grid].groupby("model", sort=False):
                verify.plots.band(
                    ax, *verify.by_seed(part, x, "q_error"), model if ax is panels[0, 1] else None
                )
            ax.set_title(f"{grid} grid")
            verify.plots.loglog(ax, label, "Q-error" if ax is row[0] else "")


STUDY = reporting_divergence(
    verify.Study(
        "architectures",
        "Linear, shallow and deep Q-learning at equal parameter counts",
        measure,
        summarise,
        long=True,
    ),
    "theorem4",
)
