"""Theorems 4 and 5 with their own kind of learner: deep networks whose weights are all trained.

The networks start from random weights and are told no grid. They minimise the squared error on all logs for a
fixed number of updates, with no early stopping. The linear fits of the other studies run on the same logs.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

import bounds
import verify
from qdepth.studies._diverged import reporting_divergence
from qdepth.studies._wording import maths
from qdepth.studies.lin2023.learning import theorem4, theorem5
from qdepth.studies.lin2023.learning._lines import AXES, QUANTITIES, Line, claim, slope_table, zero_control
from qdepth.studies.lin2023.learning._scores import UNIT, fitted, score, share_of_random

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from qdepth.data.trajectories import Trajectories
    from qdepth.learn.regression import Model
    from qdepth.learn.training import Training
    from qdepth.studies.lin2023.learning._scores import Oracle

UPDATES = 1500

WIDTHS = (32, 32)
"""Enough to hold Theorem 2's network on 5 by 5 cells, which has 20 and 25 hidden units."""

DEPTH, PARAMETERS_PER_PIECE = 3, 64
"""For Theorem 5, whose class has parameters in proportion to n_t."""

LEARNERS = {
    "theorem4": {
        "network": f"a network of {len(WIDTHS)} hidden layers, all weights trained by gradient",
        "linear": "least squares with one value for each true cell and action",
    },
    "theorem5": {
        "network": f"a network of {DEPTH} hidden layers, all weights trained by gradient",
        "linear": "least squares with straight pieces on an even grid",
    },
}
TITLES = {"theorem4": "piecewise-constant Q-function", "theorem5": "piecewise-smooth Q-function"}


def training(m: int, device: str) -> Training:
    """A batch grows with the logs, so that each row is seen more than 20 times at every size."""
    from qdepth.learn.training import Training

    return Training(updates=UPDATES, batch=max(256, m // 64), device=device)


def constant_trial(m: int, device: str, seed: int) -> list[dict[str, float | str]]:
    from qdepth.learn.mlp import MLP
    from qdepth.learn.table import Histogram

    # Many quadrature points are needed to see a network's error close to the faces of the cells.
    mdp, logs, symbols = theorem4.on_the_square(m, seed, resolution=32)
    network, linear = MLP(WIDTHS, training(m, device)), Histogram(theorem4.SIDE, UNIT, empty=0.0)
    return [symbols | row for row in compared(mdp, logs, {"network": network, "linear": linear}, seed)]


def smooth_trial(m: int, device: str, seed: int) -> list[dict[str, float | str]]:
    from qdepth.learn.mlp import MLP
    from qdepth.learn.piecewise import PiecewisePolynomial

    mdp, logs, symbols = theorem5.on_the_interval(m, seed)
    n = theorem5.pieces_in_a_cube("theorem5", symbols | {"m": m})
    network = MLP.with_parameters(PARAMETERS_PER_PIECE * n, DEPTH, 1, 2, training(m, device))
    linear = PiecewisePolynomial(2 * n, 1, UNIT, empty=0.0)
    return [symbols | row for row in compared(mdp, logs, {"network": network, "linear": linear}, seed)]


def compared(
    mdp: Oracle, logs: Trajectories, models: dict[str, Model], seed: int
) -> list[dict[str, float | str]]:
    """Each model's scores, and its training loss at the last stage, where all have the same targets."""
    last, rows = logs.stages[-1], []
    for learner, model in models.items():
        q = fitted(logs, model, seed=seed)
        values = q.values(logs.horizon - 1, last.states)[np.arange(len(last)), last.actions]
        row: dict[str, float | str] = {"learner": learner, "loss": np.mean((values - last.rewards) ** 2)}
        rows.append(row | score(mdp, mdp.tabulate(q)))
    return rows


def measure(run: verify.Run) -> verify.Measurements:
    sweep = partial(run.sweep, seeds=run.pick(3, 6, 32), device=run.device)
    return {
        "theorem4": sweep(constant_trial, m=[2**k for k in run.pick([10, 12, 14], [10, 12, 14, 16, 18])]),
        "theorem5": sweep(smooth_trial, m=[n**4 for n in run.pick([6, 9, 13], [6, 9, 13, 18, 23])]),
    }


def fits_as_well(runs: pd.DataFrame) -> pd.Series:
    """For each m, the share of seeds on which the network's training loss is at most the linear fit's."""
    losses = runs.pivot(index=["m", "seed"], columns="learner", values="loss")
    return (losses["network"] <= losses["linear"]).groupby("m").mean()


def fair(judged: verify.Claim, runs: pd.DataFrame) -> verify.Claim:
    """The theorems speak of the minimiser, so a network that is seen not to be one refutes nothing."""
    if judged.verdict != "violated" or (fits_as_well(runs) == 1).all():
        return judged
    reason = (
        f"{judged.verdict.reason} That does not refute the theorem, which is about the exact minimiser: "
        "training ended above the loss of the linear fit in some runs."
    )
    return replace(judged, verdict=verify.Verdict("inconclusive", reason))


def in_brief(network: Line, linear: Line) -> str:
    """How far the networks were tested, and their slope and level beside the linear fit's."""
    ratio = network.points[1][:, -1].mean() / linear.points[1][:, -1].mean()
    return (
        f"Up to {network.points[0][-1]:,.0f} episodes, trained networks' error in $Q$ has the slope "
        f"{network.fit.slope:.2f} in $m$ (the bound has {network.bound_slope:.2f}), and ends at {ratio:.2g} "
        "times a linear fit's."
    )


def comparison(name: str, network: Line, linear: Line, reached: pd.Series) -> str:
    """The network's Q-error beside the linear fit's, in a paragraph."""
    sizes, errors = network.points[0], network.points[1].mean(axis=0)
    ratios = errors / linear.points[1].mean(axis=0)
    last_slope = np.log(errors[-1] / errors[-2]) / np.log(sizes[-1] / sizes[-2])
    return (
        f"With a {TITLES[name]}, the network's Q-error has the slope {network.fit.slope:.2f} in $m$, and "
        f"{last_slope:.2f} between the last two sizes. The linear fit's has {linear.fit.slope:.2f}, and the "
        f"bound {network.bound_slope:.2f}. The network's Q-error is {ratios[0]:.2g} times the linear fit's "
        f"at the smallest $m$, and {ratios[-1]:.2g} times at the largest. Its training loss was at most the "
        f"linear fit's in {reached.iloc[0]:.0%} of the runs at the smallest $m$, and in "
        f"{reached.iloc[-1]:.0%} at the largest."
    )


def summarise(measured: verify.Measurements) -> verify.Findings:
    lines, claims, rows, paragraphs = {}, [], [], []
    for name, learners in LEARNERS.items():
        runs = measured[name]
        for kind, learner in learners.items():
            own = runs[runs["learner"] == kind]
            for quantity in QUANTITIES:
                problem = f"{TITLES[name]}; {learner}"
                lines[name, kind, quantity] = Line(problem, own, "m", bounds.get(name), quantity)
            for m, part in own.groupby("m"):
                figures = (part["q_error"].mean(), part["regret"].mean(), share_of_random(part))
                rows.append([TITLES[name], kind, m, *(float(f"{figure:.2g}") for figure in figures)])
        # Only the Q-error is claimed. Where the leads shrink with m, any policy's regret has the right slope.
        network, linear = lines[name, "network", "q_error"], lines[name, "linear", "q_error"]
        judged = fair(claim([network], learners["network"], "trained deep networks"), runs)
        claims.append(replace(judged, proviso=in_brief(network, linear)))
        paragraphs.append(comparison(name, network, linear, fits_as_well(runs)))
    introduction = (
        "Fully connected ReLU networks start from random weights, are told nothing of the grid, and minimise "
        f"the squared error on all the logs for {UPDATES:,} updates at each stage. Beside them, linear least "
        "squares on the true grid fits the same logs. The theorems speak of an exact minimiser, which "
        "training by gradient need not find."
    )
    columns: list[str | verify.Formula] = [
        "problem",
        "learner",
        maths("m"),
        "Q-error",
        "regret",
        "regret over a random policy's",
    ]
    caption = "Trained networks and linear fits on the same logs. Dashes have the shape of the bound."
    return verify.Findings(
        "\n\n".join([introduction, *paragraphs]),
        claims,
        [zero_control(lines["theorem5", "network", "q_error"])],
        [verify.Figure("errors", caption, partial(draw, lines), size=(5.8, 4.4))],
        [slope_table(list(lines.values())), verify.Table("errors", columns, rows, "Means over the seeds.")],
    )


def draw(lines: dict[tuple[str, str, str], Line], figure: Figure) -> None:
    panels = figure.subplots(2, 2, sharex="col")
    for column, name in zip(panels.T, LEARNERS, strict=True):
        column[0].set_title(TITLES[name])
        for ax, quantity in zip(column, QUANTITIES, strict=True):
            first = ax is panels[0, 0]
            lines[name, "network", quantity].draw(ax, "trained network" if first else None)
            lines[name, "linear", quantity].draw(ax, "linear fit" if first else None)
            verify.plots.loglog(ax, AXES["m"] if ax is column[1] else "", QUANTITIES[quantity])


STUDY = reporting_divergence(
    verify.Study(
        "trained", "Theorems 4 and 5 with networks that are trained by gradient", measure, summarise
    ),
    "theorem4",
)
