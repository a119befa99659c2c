"""Theorem 4 and Corollary 2: Q-learning when Q* is piecewise constant."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

import bounds
import verify
from qdepth.envs.embedded import EmbeddedMDP, equal_edges
from qdepth.envs.families import least_favourable_gap, needle
from qdepth.studies.lin2023.learning import _hard_problems as hard
from qdepth.studies.lin2023.learning._lines import (
    Line,
    claim,
    draw_panels,
    one_constant,
    slope_table,
    zero_control,
)
from qdepth.studies.lin2023.learning._scores import UNIT, learned, score, share_of_random

if TYPE_CHECKING:
    from qdepth.data.trajectories import Trajectories

SIDE = 5
GATES = "linear least squares on the gates of Theorem 2's network, which are set to the true grid"

GRIDS = {"theorem4": (64, 1), "corollary2": (49, 2)}
"""For each statement, the least number of cells in its sweeps, and the dimension of their grid."""


def on_the_square(
    m: int, seed: int, resolution: int = 4
) -> tuple[EmbeddedMDP, Trajectories, dict[str, float]]:
    """A problem whose states are points of the square, its logs, and its symbols."""
    rng, cells = np.random.default_rng([seed, m]), SIDE**2
    mdp = EmbeddedMDP(needle(cells, 2, hard.costliest_lead(m, cells), rng), equal_edges(SIDE, 2), resolution)
    return mdp, mdp.sample(m, rng), {"T": 2, "N": SIDE, "d": 2}


def gates_trial(m: int, seed: int) -> dict[str, float]:
    """The outer weights of Theorem 2's network, and a model too coarse to hold Q*."""
    from qdepth.learn.structures import TwoLayer
    from qdepth.learn.table import Histogram

    mdp, logs, symbols = on_the_square(m, seed)
    ramp = bounds.get("theorem4_tau").evaluate(C=1, N=SIDE, d=2, s=SIDE**2, m=m, p=2)
    coarse = learned(mdp, logs, Histogram(1, UNIT))
    scores = score(mdp, learned(mdp, logs, TwoLayer(SIDE, ramp=ramp, box=UNIT)))
    return symbols | scores | {"coarse_q_error": mdp.q_error(coarse)[0]}


def sparse_trial(s: int, seed: int) -> dict[str, float]:
    """Q* is 0 outside s of 256 cells."""
    rng = np.random.default_rng([seed, s])
    mdp = needle(256, 1, hard.costliest_lead(hard.AMPLE, 256), rng, support=s)
    return hard.table_scores(mdp, hard.AMPLE, rng)


def actions_trial(K: int, seed: int) -> dict[str, float]:
    """K actions that are taken equally often, so that μ = K."""
    rng = np.random.default_rng([seed, K])
    mdp = needle(256, 1, least_favourable_gap(hard.AMPLE / (256 * K)), rng, n_actions=K)
    return hard.table_scores(mdp, hard.AMPLE, rng)


def measure(run: verify.Run) -> verify.Measurements:
    seeds, sizes = run.pick(16, 48, 384), [2**k for k in run.pick(range(10, 17, 2), range(10, 19, 2))]
    measured = {
        "gates": run.sweep(gates_trial, seeds=seeds, m=sizes),
        "sparse": run.sweep(sparse_trial, seeds=seeds, s=[32, 64, 128, 256]),
        "actions": run.sweep(actions_trial, seeds=seeds, K=[4, 8, 16, 32]),
    }
    for name, (cells, _) in GRIDS.items():
        measured |= hard.sweeps(run, name, cells)
    return measured


def lines_of(name: str, measured: verify.Measurements) -> list[Line]:
    """A statement's sweeps in m, N, μ and T."""
    d, lines = GRIDS[name][1], []
    for varied, problem in hard.PROBLEMS.items():
        runs = measured[f"{name}_{varied}"]
        runs = runs.assign(d=d, N=(runs["cells"] ** (1 / d)).round().astype(int))
        against = "N" if varied == "cells" else varied
        lines.append(Line(f"{problem}, $d = {d}$; {hard.BY_CELL}", runs, against, bounds.get(name)))
    return lines


def summarise(measured: verify.Measurements) -> verify.Findings:
    theorem, corollary = (lines_of(name, measured) for name in GRIDS)
    by_m, by_N, by_mu, by_T = theorem
    problem, statement = "points of the square; outer weights of Theorem 2's network", bounds.get("theorem4")
    gates = Line(problem, measured["gates"], "m", statement, "q_error")
    coarse = Line("", gates.runs.assign(q_error=gates.runs["coarse_q_error"]), "m", statement, "q_error")
    sparse = [
        Line(f"a sparse Q-function; {hard.BY_CELL}", measured["sparse"], "s", None, y)
        for y in ("q_error", "regret")
    ]
    others = [
        Line(problem, measured["gates"], "m", statement),
        *sparse,
        Line(f"$K$ equally likely actions; {hard.BY_CELL}", measured["actions"], "K"),
    ]
    summary = (
        "In each cell of a grid one of two actions is a little better, and rewards are noisy. The "
        "learner is a table of values: least squares with one value for each true cell and action. Its "
        f"regret has the slopes {by_m.fit.slope:.2f} in $m$, {by_N.fit.slope:.2f} in $N$ and "
        f"{by_mu.fit.slope:.2f} in $\\mu$, where the bound, with its logarithms, has {by_m.bound_slope:.2f}, "
        f"{by_N.bound_slope:.2f} and {by_mu.bound_slope:.2f}. In $T$ regret has the slope "
        f"{by_T.fit.slope:.2f}, while the bound is exponential; where only one sequence of actions pays, "
        "regret is exponential too.\n\n"
        "The sweep in $m$ keeps one problem, whose cells range from clear choices to near ties, so a learner "
        "that ignores the data fails it. In the other sweeps the actions differ by as little as the noise. "
        "There the table's regret is "
        f"{share_of_random(by_N.runs):.0%} of a random policy's.\n\n"
        "No network is trained here. The table is a linear model, and so is Theorem 2's network once its "
        "gates are set to the true grid, so on a known grid the rate owes nothing to depth. The "
        "study named 'trained' has networks that must find the grid.\n\n"
        f"The bound has no $s$. Noise on the empty cells keeps the Q-error's slope in $s$ at "
        f"{sparse[0].fit.slope:.2f}, while regret has the slope {sparse[1].fit.slope:.2f}, up to its largest "
        "value at full support."
    )
    caption = "The table's regret. Dashes are Theorem 4, with the constant that fits the first point."
    return verify.Findings(
        summary,
        [claim(theorem, hard.TABLE), claim([gates], GATES), claim(corollary, hard.TABLE)],
        [
            zero_control(by_m),
            verify.Control(
                "A grid too coarse to hold $Q^*$, whose Q-error stops falling", one_constant([coarse])
            ),
        ],
        [verify.Figure("rates", caption, partial(draw_panels, theorem), size=(5.5, 4.2))],
        [slope_table([*theorem, *corollary, gates, *others])],
    )


STUDY = verify.Study(
    "theorem4", "Theorem 4 and Corollary 2: a piecewise-constant Q-function", measure, summarise
)
