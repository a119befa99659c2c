"""The bias that a model's misfit gives a value, as its residuals show it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from qdepth.data.trajectories import Stage, Trajectories
from qdepth.learn.backup import back_up, choice_at, filled
from qdepth.learn.qfunction import QFunction
from qdepth.offline.support import Regions, Support, counts_at

POOLING = 0.05
"""The share of a cell's mean weight that each row gets back, lest a few rows end up with it all."""


def allow_for_misfit(interval: tuple[float, float], correction: float) -> tuple[float, float]:
    """Stretch an interval until it also holds the corrected value, with the same margin."""
    return interval[0] + min(0, correction), interval[1] + max(0, correction)


def misfit(
    logs: Trajectories, supports: Sequence[Support], choices: Sequence[NDArray], q: QFunction
) -> float:
    """The mean Bellman residual along the policy's path: the correction of a doubly robust estimate.

    Least squares makes residuals cancel over all the rows, but not over those where the policy acts.
    A table's cancel in every state, so its misfit is 0. Continuous actions get no correction.
    """
    if any(stage.labels is None for stage in logs.stages):
        return 0.0
    mass, total = np.full(len(logs.stages[0]), 1 / len(logs.stages[0])), 0.0
    for t, stage in enumerate(logs.stages):
        chances, values = choice_at(choices, t, stage), q.values(t, stage.states)
        weights = _matching_rows(stage, supports[t], mass, chances)
        residuals = stage.rewards - values[np.arange(len(stage)), stage.actions]
        # The next state's value in the residual of the step before is counted here.
        arriving = mass @ filled(back_up(values, chances), stage.weights) if t else 0.0
        total += q.discount**t * (arriving + weights @ np.where(weights > 0, residuals, 0))
        if t + 1 < logs.horizon:
            going = stage.successors >= 0
            mass = np.bincount(stage.successors[going], weights[going], len(logs.stages[t + 1]))
    return float(total)


def _matching_rows(stage: Stage, support: Support, mass: NDArray, chances: NDArray) -> NDArray:
    """Share the mass that takes an action in a cell among the rows there in which logs and policy agree."""
    cells, counts = counts_at(support, stage.states)
    demand = np.column_stack([np.bincount(cells, mass * chance, len(counts)) for chance in chances.T])
    agreement = chances[np.arange(len(stage)), stage.actions] * stage.usable
    agreement *= 1 if stage.weights is None else stage.weights
    if isinstance(support, Regions):  # Its rows differ in state, so it matters which the policy reaches.
        agreement *= mass + POOLING * (np.bincount(cells, mass) / np.maximum(1, np.bincount(cells)))[cells]
    pairs = cells * stage.n_actions + stage.actions
    return agreement * demand.ravel()[pairs] / np.maximum(np.bincount(pairs, agreement)[pairs], 1e-300)
