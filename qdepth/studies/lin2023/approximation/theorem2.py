"""Theorem 2: the two-layer network's error against τ, s, N, d and p, beside both forms of eq. (22)."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

import approx
import verify
from qdepth.studies.lin2023.approximation._two_layer import (
    NARROWER,
    claims,
    judged,
    measure_error,
    narrow_ramp,
    with_bounds,
)
from qdepth.studies.lin2023.learning._errata import FORMS
from verify import plots

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FIGURE4: dict[str, Any] = {"tau": 0.01, "s": 4, "N": 6, "d": 2, "p": [1, 2]}
# Each sweep starts from Figure 4's setting, and changes what it must to keep d N tau <= 1.
SWEEPS: dict[str, dict[str, Any]] = {
    "tau": {"tau": [1e-12, 1e-10, 1e-8, 1e-6, 1e-4, 1e-2]},
    "s": {"s": [1, 4, 16, 64, 256], "N": 64, "tau": 1e-4},
    "N": {"N": [6, 12, 24, 48, 96, 192], "tau": 1e-4},
    "d": {"d": [2, 3, 4, 5, 6]},
    "p": {"p": [1, 1.5, 2, 3, 4, 8]},
}
LABELS = {
    "tau": r"ramp width $\tau$",
    "s": "nonzero cells $s$",
    "N": "cells a side $N$",
    "d": "dimension $d$",
    "p": "norm $p$",
}


def trial(
    tau: float, s: int, N: int, d: int, p: float, seed: int, C0: float = 1.0, ramp: str = "as stated"
) -> dict:
    """The error on s random cells with values ±C0."""
    rng = np.random.default_rng(seed)
    cells = np.column_stack(np.unravel_index(rng.choice(N**d, s, replace=False), (N,) * d))
    target = approx.PiecewiseConstant.from_cells(N, {tuple(cell): rng.choice([-C0, C0]) for cell in cells})
    width = {"as stated": tau, "narrowed": narrow_ramp(target, tau, p), "too wide": 10 * tau}[ramp]
    return measure_error(target, tau, p, width)


def measure(run: verify.Run) -> verify.Measurements:
    def sweep(**changes: Any) -> pd.DataFrame:
        return run.sweep(trial, seeds=run.pick(4, 20), **FIGURE4 | changes)

    return {
        **{varied: sweep(**settings) for varied, settings in SWEEPS.items()},
        "C0": sweep(C0=1e6, p=1),
        "narrowed": sweep(p=[1.5, 2, 3, 4, 8], ramp="narrowed"),
        "too_wide": sweep(p=1, tau=1e-3, ramp="too wide"),
    }


def summarise(measurements: verify.Measurements) -> verify.Findings:
    frames = {name: with_bounds(frame) for name, frame in measurements.items()}
    rows, narrowed = pd.concat([frames[varied] for varied in (*SWEEPS, "C0")]), frames["narrowed"]
    widths, errors = verify.by_seed(frames["tau"].query("p == 2"), "tau", "error")
    fit = verify.fit_rate(1 / widths, errors, transient=False)
    share, met = rows["error"] / rows["corrected"], narrowed["error"] / narrowed["printed"]
    summary = (
        "Theorem 2 is true as printed. It says that a suitable network exists, and ours is one if its ramps "
        "have the width $\\tau (d s \\tau N^{1-d})^{p-1}$, which is $\\tau$ at $p = 1$. For $p$ from "
        f"{narrowed['p'].min():g} to {narrowed['p'].max():g} its error was {met.min():.2f} to "
        f"{met.max():.2f} times the printed bound.\n\n"
        "Whoever builds the network wants its error at a given width of the ramps. If $\\tau$ is read as "
        "that width, the error needs the power $1/p$ of our form: at $p = 2$ it fell as "
        f"$\\tau^{{{-fit.slope:.3f}}}$. On {len(rows)} targets with values $\\pm C_0$ on $s$ random cells, "
        f"it was {share.min():.2f} to {share.max():.2f} times that form."
    )
    caption = (
        "Mean error of our network with ramps of width $\\tau$, with its 95% band. Our form is "
        "dashed. The printed one is dotted, and is met with narrower ramps. Unless varied, "
        "$\\tau = 0.01$, $s = 4$, $N = 6$ and $d = 2$; against $s$ "
        "and $N$, $\\tau = 0.0001$, and against $s$, $N = 64$."
    )
    return verify.Findings(
        summary,
        claims(rows, narrowed, "On random targets"),
        [
            verify.Control(
                "A network whose ramps are ten times wider than the $\\tau$ in the bound",
                judged("corrected", frames["too_wide"]),
            )
        ],
        [verify.Figure("errors", caption, partial(_draw, frames), (7.2, 4.6))],
        [_table(frames)],
    )


def _table(frames: dict[str, pd.DataFrame]) -> verify.Table:
    rows = []
    for varied in SWEEPS:
        chosen = frames[varied] if varied == "p" else frames[varied].query("p == 2")
        for value, group in chosen.groupby(varied):
            error, printed, corrected = group[["error", *FORMS]].mean()
            rows.append(
                [
                    verify.Latex(LABELS[varied]),
                    value,
                    error,
                    printed,
                    corrected,
                    "/".join(group["method"].unique()),
                ]
            )
    columns = ["varied", "value", "mean error", "printed (22)", "our form", "method"]
    caption = "The error with ramps of width $\\tau$ beside both forms, at $p = 2$ unless $p$ is varied."
    return verify.Table("errors", columns, rows, f"{caption} {NARROWER}")


def _draw(frames: dict[str, pd.DataFrame], canvas: Figure) -> None:
    *axes, key = canvas.subplots(2, 3).flat
    for ax, varied in zip(axes, SWEEPS, strict=True):
        rows = frames[varied]
        for p, group in [(0, rows)] if varied == "p" else rows.groupby("p"):
            colour = ("C2", "C0", "C1")[int(p)]
            plots.band(ax, *verify.by_seed(group, varied, "error"), color=colour)
            ax.plot(group.groupby(varied)["corrected"].mean(), "--", color=colour)
        ax.plot(rows.groupby(varied)["printed"].mean(), ":", color="black")
        plots.loglog(ax, LABELS[varied], "$L^p$ error")
    labels = [
        "error, p = 1",
        "our form, p = 1",
        "error, p = 2",
        "our form, p = 2",
        "printed bound",
    ]
    key.legend(
        [*axes[0].lines, *axes[-1].lines[:2]],
        [*labels, "error, any p", "our form, any p"],
        loc="center",
    )
    key.axis("off")


STUDY = verify.Study(
    "theorem2", "Theorem 2: two hidden layers for piecewise-constant targets", measure, summarise
)
