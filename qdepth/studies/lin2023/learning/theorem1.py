"""Theorem 1 and Corollary 1: the oracle inequality's trade of bias against variance."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

import bounds
import verify
from qdepth.envs.finite import Array
from qdepth.envs.smooth import weierstrass
from qdepth.studies._wording import maths
from qdepth.studies.lin2023.learning import _hard_problems as hard
from qdepth.studies.lin2023.learning._lines import (
    Line,
    claim,
    draw_panels,
    one_constant,
    slope_table,
    zero_control,
)
from qdepth.studies.lin2023.learning._scores import UNIT, learned, score
from qdepth.studies.lin2023.learning.theorem5 import pieces_in_a_cube, two_halves

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

SMOOTHNESS = 0.5
CELLS = {"theorem1": 56, "corollary1": 40}
"""For each statement, the least number of cells in its sweeps."""

CAPACITY = {"theorem1": "E", "corollary1": "k"}
"""The symbol by which each statement measures the size of a class."""

GROWING = "least squares on an even grid, whose number of pieces balances bias and variance"


def curve_trial(m: int, largest: int, seed: int) -> list[dict[str, float]]:
    """Histograms of 2, 4, ... pieces on one sample, each with its class's distance from Q*."""
    from qdepth.learn.table import Histogram

    mdp = weierstrass(SMOOTHNESS, 1)
    logs, rows = mdp.sample(m, np.random.default_rng([seed, m])), []
    in_order = mdp.q_star[0][np.argsort(mdp.nodes[:, 0])]
    for n in (2**k for k in range(1, largest.bit_length())):
        bias = np.sqrt(in_order.reshape(n, -1, 2).var(axis=1).mean())
        symbols = {"n": n, "cells": n, "a": bias, "T": mdp.horizon}
        rows.append(symbols | score(mdp, learned(mdp, logs, Histogram(n, UNIT, empty=0.0))))
    return rows


def hardest_sweeps(run: verify.Run, name: str) -> verify.Measurements:
    """A statement's sweeps in m, the size of the class, μ, T and the approximation error."""
    leads = [4.0**-k for k in range(1, 5)]
    coarse = run.sweep(hard.coarse_trial, seeds=4, m=hard.AMPLE, cells=CELLS[name], lead=leads)
    return {**hard.sweeps(run, name, CELLS[name]), f"{name}_a": coarse}


def measure(run: verify.Run) -> verify.Measurements:
    sizes = [2**k for k in run.pick(range(10, 17, 2), range(10, 21, 2))]
    return {
        "curves": run.sweep(curve_trial, seeds=run.pick(24, 24, 192), m=sizes, largest=run.pick(128, 512)),
        **hardest_sweeps(run, "theorem1"),
        **hardest_sweeps(run, "corollary1"),
    }


def with_class(runs: pd.DataFrame) -> pd.DataFrame:
    """The runs, with the symbols that describe a class of one value for each cell and each of two actions."""
    k, m = 2 * runs["cells"], runs["m"].astype(float)
    # m values for each of k parameters cover the class to within this β, which makes the tail term small.
    beta, entropy = k * np.log(2 * m) / m, k * np.log(m)
    return runs.assign(k=k, beta=beta, E=entropy, F=entropy, a=runs.get("a", 0.0))


def lines_of(name: str, measured: verify.Measurements) -> list[Line]:
    problems = {varied: f"{problem}; {hard.BY_CELL}" for varied, problem in hard.PROBLEMS.items()}
    problems["a"] = "ample data; fitted with one value for every three cells"
    return [
        Line(
            problem,
            with_class(measured[f"{name}_{varied}"]),
            CAPACITY[name] if varied == "cells" else varied,
            bounds.get(name),
        )
        for varied, problem in problems.items()
    ]


def predicted_sizes(curves: pd.DataFrame) -> pd.Series:
    """For each m, the n that minimises (A n^-r)² + 2n / m. A comes from Q* alone, and the noise is 1."""
    biases = curves.groupby("n")["a"].first()
    A = float(np.exp(np.mean(np.log(biases * biases.index**SMOOTHNESS))))
    choice = bounds.parse("A^2 n^(-2r) + 2 n / m").balance("n").choice
    return curves.groupby("m")["m"].first().map(lambda m: choice.evaluate(A=A, r=SMOOTHNESS, m=m))


def lowest(sizes: Array, errors: Array) -> Array:
    """For each row of errors, the vertex of a parabola through its log-log curve round the mean's minimum."""
    centre = int(np.clip(errors.mean(axis=0).argmin(), 1, len(sizes) - 2))
    near = slice(max(centre - 2, 0), centre + 3)
    a, b, _ = np.polyfit(np.log(sizes[near]), np.log(errors[:, near].T), 2)
    return np.exp(np.clip(-b / (2 * a), *np.log(sizes[near][[0, -1]])))


def summarise(measured: verify.Measurements) -> verify.Findings:
    curves, statement = with_class(measured["curves"]), bounds.get("corollary1")
    theorem, corollary = (lines_of(name, measured) for name in CELLS)
    predicted = predicted_sizes(curves)
    by_m = {m: Line(f"m = {m:,}", part, "n", None, "q_error") for m, part in curves.groupby("m")}
    minima = np.column_stack([lowest(*curve.points) for curve in by_m.values()])
    growth = verify.fit_rate(predicted.index, minima, transient=False)
    found = np.exp(np.log(minima).mean(axis=0))
    least = curves.groupby(["m", "n"])["q_error"].mean().groupby("m").min().to_numpy()
    symbols = two_halves(SMOOTHNESS, 1)
    printed = np.array([2 * pieces_in_a_cube("corollary3", symbols | {"m": m}) for m in by_m])

    nearest = curves[curves["n"] == curves["m"].map(2 ** np.log2(predicted).round())]
    balanced = Line("a sum of waves; histogram of the predicted size", nearest, "m", statement, "q_error")
    unbiased = Line("", curves[curves["n"] == 2].assign(a=0.0), "m", statement, "q_error")
    ratios = found / predicted
    by_episodes, by_entropy, by_mu, _, by_bias = theorem
    summary = (
        "The constants of Theorem 1 and Corollary 1 are unknown, so what can be judged is whether one "
        "constant serves: regret divided by the bound must not grow as any symbol goes to its limit. The "
        "learner is linear least squares on a grid. On the problems that are hardest for it, regret has the "
        f"slopes {by_episodes.fit.slope:.2f} in $m$, {by_entropy.fit.slope:.2f} in the entropy of the class, "
        f"{by_mu.fit.slope:.2f} in $\\mu$ and {by_bias.fit.slope:.2f} in the approximation error. Bounds "
        "whose constants are known have a study of their own.\n\n"
        f"Histograms of $n$ pieces learn a $Q^*$ that is a sum of ever finer waves, with the smoothness "
        f"$r = {SMOOTHNESS}$. The error falls, and then rises with $n$. "
        f"Its minimum lies at {ratios.min():.2f} to {ratios.max():.2f} times the $n$ that "
        f"balances bias and variance, and moves with the slope {growth.slope:.2f} in $m$, where $d/(2r+d)$ "
        f"is {1 / (2 * SMOOTHNESS + 1):.2f}. The paper's $n_t$ has that slope but leaves out the size of "
        f"$Q^*$, and taken as it stands is {np.mean(printed / found):.0f} times too large here."
    )
    rows = zip(predicted.index, found.round(1), predicted.round(1), printed, least, strict=True)
    minima_table = verify.Table(
        "minima",
        [maths("m"), "best size", "predicted size", "the paper's size, over both cubes", "least Q-error"],
        [list(row) for row in rows],
        "Where the bias-variance curve has its minimum.",
    )
    trade = (
        "Q-error against the size of the class. Stars mark the predicted minima; the dotted line is the bias."
    )
    sweeps = "Regret of least squares. Dashes are Theorem 1, with the constant that fits the first point."
    return verify.Findings(
        summary,
        [claim(theorem, hard.GROUPED), claim(corollary, hard.GROUPED), claim([balanced], GROWING)],
        [
            zero_control(by_episodes),
            verify.Control("Corollary 1 with its approximation error left out", one_constant([unbiased])),
        ],
        [
            verify.Figure("regret", sweeps, partial(draw_panels, theorem), size=(6.4, 4.0)),
            verify.Figure("bias_variance", trade, partial(draw, by_m, predicted), size=(5.5, 3.2)),
        ],
        [slope_table([*theorem, *corollary, balanced]), minima_table],
    )


def draw(by_m: dict[int, Line], predicted: pd.Series, figure: Figure) -> None:
    ax = figure.subplots()
    for m, curve in by_m.items():
        curve.draw(ax, curve.problem)
        biases = curve.runs.groupby("n")["a"].first()
        bias = np.exp(np.interp(np.log(predicted[m]), np.log(biases.index), np.log(biases)))
        ax.plot(predicted[m], np.sqrt(bias**2 + 2 * predicted[m] / m), "k*", markersize=7)
    ax.plot(biases, ":", color="0.3")
    verify.plots.loglog(ax, "pieces $n$", "Q-error of stage 1")
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))


STUDY = verify.Study("theorem1", "Theorem 1 and Corollary 1: bias against variance", measure, summarise)
