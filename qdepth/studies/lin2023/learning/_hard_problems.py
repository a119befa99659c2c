"""Finite problems on which least squares has as much regret as the bounds allow, one for each symbol.

With S cells, each action is tried about m / (μ S) times in a cell, so its value is known to within
σ = √(μ S / m). An action that leads by about σ is then missed with a fixed chance, and regret is of order σ.
A lead is the best action's advantage over the other.
"""

from __future__ import annotations

from functools import partial

import numpy as np

import verify
from qdepth.envs.families import least_favourable_gap, needle, one_stage, outvoted
from qdepth.envs.finite import Array, FiniteMDP
from qdepth.envs.sampling import tally
from qdepth.studies.lin2023.learning._scores import learned, score

TABLE = "least squares with one value for each true cell and action"
GROUPED = "least squares with one value for each action and cell, or group of cells"
AMPLE = 10**12

PROBLEMS = {
    "m": "one fixed problem, whose cells range from clear choices to near ties",
    "cells": "two actions that differ by as little as the noise",
    "mu": "a rare action that differs from the other by as little as the noise",
    "T": "two actions that differ by as little as the noise",
}
"""What the sweep in each setting runs on."""

BY_CELL = "fitted cell by cell"
"""How a table of slopes names the learner `TABLE`."""


def rare_action(mu: float, n_states: int) -> Array:
    """The behaviour that takes the second of two actions with the chance 1 / μ."""
    return np.tile([1 - 1 / mu, 1 / mu], (n_states, 1))


def costliest_lead(m: int, cells: int, mu: float = 2) -> float:
    """The lead that costs the most regret, when one of two actions has the chance 1 / μ."""
    # A difference of two means is as noisy as if both had the harmonic mean of the two counts.
    return least_favourable_gap(2 * m / cells * (1 / mu) * (1 - 1 / mu))


def graded(cells: int, T: int, rng: np.random.Generator) -> FiniteMDP:
    """Leads from 1/2 down to 1e-7, evenly on a log scale. At every m some are as small as the noise.

    The problem does not depend on m, so only a learner that uses its data has a regret that falls.
    """
    return needle(cells, T, np.geomspace(0.5, 1e-7, cells), rng)


def graded_trial(m: int, cells: int, T: int, seed: int) -> dict[str, float]:
    mdp = graded(cells, T, np.random.default_rng([seed, cells]))
    return table_scores(mdp, m, np.random.default_rng([seed, cells, m]))


def costliest_trial(m: int, cells: int, T: int, mu: int, seed: int) -> dict[str, float]:
    rng = np.random.default_rng([seed, m, cells, T, mu])
    mdp = needle(cells, T, costliest_lead(m, cells, mu), rng)
    return table_scores(mdp, m, rng, rare_action(mu, cells))


def pieces_trial(m: int, cubes: int, pieces: int, mu: int, seed: int) -> dict[str, float]:
    """One stage with a constant Q* on each cube, and a class that has `pieces` values in each."""
    rng, cells = np.random.default_rng([seed, m, cubes, mu]), cubes * pieces
    flat = needle(cubes, 1, costliest_lead(m, cells, mu), rng).q_star[0]
    return table_scores(one_stage(flat.repeat(pieces, axis=0)), m, rng, rare_action(mu, cells))


def coarse_fit(mdp: FiniteMDP, m: int, rng: np.random.Generator) -> Array:
    """Least squares with one value for each action and group of three states."""
    from qdepth.learn.table import Histogram

    return learned(mdp, tally(mdp, m, rng), Histogram(mdp.n_states // 3, (-0.5, mdp.n_states - 0.5), 0.0))


def distance_from_groups(mdp: FiniteMDP) -> float:
    """The L² distance of Q* from the class of `coarse_fit`."""
    return float(np.sqrt(mdp.q_star[0].reshape(-1, 3, mdp.n_actions).var(axis=1).mean()))


def coarse_trial(m: int, cells: int, lead: float, seed: int) -> dict[str, float]:
    """A class too coarse to hold Q*, with so much data that only its approximation error counts."""
    rng = np.random.default_rng([seed, cells])
    mdp = outvoted(cells, lead, rng)
    # Rounding keeps `a` the same for all seeds, which differ only in signs.
    return {"T": 1, "a": round(distance_from_groups(mdp), 12)} | score(mdp, coarse_fit(mdp, m, rng))


def table_scores(
    mdp: FiniteMDP, m: int, rng: np.random.Generator, behaviour: Array | None = None
) -> dict[str, float]:
    """The scores of least squares with one value for each state and action, after m episodes."""
    from qdepth.learn.table import Table

    return score(mdp, learned(mdp, tally(mdp, m, rng, behaviour), Table(empty=0.0)))


def sweeps(run: verify.Run, prefix: str, cells: int) -> verify.Measurements:
    """A sweep in each of m, the cells, μ and T, named `prefix_m` and so on.

    Each statement has sweeps of its own, on multiples of its own number of `cells`.
    """
    seeds, few = run.pick(32, 96, 640), run.pick(8, 32, 160)
    costliest = partial(run.sweep, costliest_trial, m=AMPLE)
    return {
        f"{prefix}_m": run.sweep(
            graded_trial, seeds=seeds, m=[10**k for k in range(5, 14, 2)], cells=cells, T=2
        ),
        # One stage can have many cells, and a regret that is a mean over many cells has little noise.
        f"{prefix}_cells": costliest(seeds=seeds, cells=[cells * 4**k for k in range(1, 5)], T=1, mu=2),
        f"{prefix}_mu": costliest(seeds=few, cells=64 * cells, T=1, mu=[8**k for k in range(1, 6)]),
        f"{prefix}_T": costliest(seeds=few, cells=cells, T=[1, 2, 4, 8], mu=2),
    }
