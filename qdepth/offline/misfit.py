"""The bias that a model's misfit gives a value, as its residuals show it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qdepth.data.trajectories import Stage, Trajectories
from qdepth.learn.backup import back_up, choice_at, filled
from qdepth.learn.qfunction import QFunction
from qdepth.offline.support import Regions, Support, counts_at

POOLING = 0.05
"""The share of a cell's mean weight that each row gets back, lest a few rows end up with it all."""


class Misfit(NamedTuple):
    """What the residuals say.

    Attributes:
        bias: What to add to the fitted value: the correction of a doubly robust estimate.
        headroom: What the policy would gain by acting on each cell's mean residuals too.
    """

    bias: float
    headroom: float


def allow_for_misfit(
    interval: tuple[float, float], bias: float, headroom: float = 0.0
) -> tuple[float, float]:
    """Stretch an interval until it also holds the corrected values, with the same margin."""
    return interval[0] + min(0, bias), interval[1] + max(0, bias + headroom)


def misfit(
    logs: Trajectories, supports: Sequence[Support], choices: Sequence[NDArray], q: QFunction
) -> Misfit:
    """Follow the policy through the logs, and sum the Bellman residuals that it meets.

    Least squares makes residuals cancel over all the rows, but not over those where the policy acts.
    A table's cancel in every state, so its misfit is 0. Continuous actions get no correction.
    """
    if any(stage.labels is None for stage in logs.stages):
        return Misfit(0.0, 0.0)
    mass, bias, headroom = np.full(len(logs.stages[0]), 1 / len(logs.stages[0])), 0.0, 0.0
    steps = [(q.values(t, s.states), choice_at(choices, t, s)) for t, s in enumerate(logs.stages)]
    for t, (stage, (values, chances)) in enumerate(zip(logs.stages, steps, strict=True)):
        residuals = stage.rewards - values[np.arange(len(stage)), stage.actions]
        going, (cells, counts) = stage.successors >= 0, counts_at(supports[t], stage.states)
        if t + 1 < logs.horizon:
            later = filled(back_up(*steps[t + 1]), logs.stages[t + 1].weights)
            residuals[going] += q.discount * later[stage.successors[going]]
        residuals = np.where(stage.usable, residuals, 0)
        pooled = mass + POOLING * _means(cells, mass, len(counts))[cells]
        # The rows of a region differ in state, so it matters which of them the policy reaches.
        reach = pooled if isinstance(supports[t], Regions) else 1.0
        weights = _matching_rows(stage, cells, mass, chances, reach)
        bias += q.discount**t * (weights @ residuals)
        headroom += q.discount**t * (mass @ _gains(stage, cells, counts, residuals, values, chances))
        if t + 1 < logs.horizon:
            mass = np.bincount(stage.successors[going], weights[going], len(later))
    return Misfit(float(bias), float(headroom))


def _means(groups: NDArray, values: NDArray, count: int, weights: NDArray | None = None) -> NDArray:
    """The mean in each group, or 0 if it is empty."""
    totals = np.bincount(groups, values if weights is None else values * weights, count)
    return totals / np.maximum(np.bincount(groups, weights, count), 1e-300)


def _gains(
    stage: Stage, cells: NDArray, counts: NDArray, residuals: NDArray, values: NDArray, chances: NDArray
) -> NDArray:
    """In each row, how much the best action beats the chosen one once each has its cell's mean residual.

    A smooth model blurs a jump, and so takes the wrong action near it. The noise of the means counts as
    gain too, which suits the upper end of an interval.
    """
    pairs = cells * stage.n_actions + stage.actions
    means = _means(pairs, residuals, counts.size, _row_weights(stage)).reshape(counts.shape)
    mended = values + means[cells]
    logged = np.where(counts[cells] > 0, mended, np.nan)
    return np.fmax(back_up(logged, None) - back_up(mended, chances), 0)


def _row_weights(stage: Stage) -> NDArray:
    return stage.usable * (1.0 if stage.weights is None else stage.weights)


def _matching_rows(
    stage: Stage, cells: NDArray, mass: NDArray, chances: NDArray, reach: NDArray | float
) -> NDArray:
    """Share the mass that takes an action in a cell among the rows there in which logs and policy agree."""
    demand = np.column_stack([np.bincount(cells, mass * chance) for chance in chances.T])
    agreement = chances[np.arange(len(stage)), stage.actions] * _row_weights(stage) * reach
    pairs = cells * stage.n_actions + stage.actions
    return agreement * demand.ravel()[pairs] / np.maximum(np.bincount(pairs, agreement)[pairs], 1e-300)
