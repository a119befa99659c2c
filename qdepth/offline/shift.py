"""How far a policy strays from the logs: the pairs it needs that have no data, and κ of Ji et al.

A policy's occupancy is carried forward as a weight on each logged row. At step h,
κ_h² = sup_f E_q[f]² / E_p[f²], where q is that occupancy and p is the logs'. Over a linear class the
supremum is m times the sum of the squared weights. Over all functions it is 1 + χ²(q, p).
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from qdepth.data.trajectories import ENDED, Stage, Trajectories
from qdepth.learn.backup import TargetPolicy, choice_at
from qdepth.learn.table import TableFit
from qdepth.offline.support import Support, counts_at, plainly_withheld, ranges_of, sketch

RIDGE = 1e-6


@dataclass(frozen=True)
class Gap:
    """The state-action pairs of one stage that the policy needs and the logs lack.

    Attributes:
        chance: That an episode under the policy meets one there.
        firm: The part of that chance which more episodes of the same kind are unlikely to remove.
        row: A row of the stage in the state that matters most.
        action: The action that is lacking there. None for a continuous one.
    """

    t: int
    chance: float
    firm: float
    row: int
    action: int | None


@dataclass(frozen=True, eq=False)
class Shift:
    """For each step, κ; and the gaps that the policy meets."""

    kappa: NDArray
    gaps: Sequence[Gap]


def measure_shift(
    logs: Trajectories, supports: Sequence[Support], policy: TargetPolicy, cellwise: bool
) -> Shift:
    """Follow a policy through the logs. κ is over all functions where states repeat, else over quadratics."""
    gaps: list[Gap] = []

    def by_cells(t: int, mass: NDArray, choice: NDArray) -> NDArray:
        weights, gap = _cell_weights(t, logs.stages[t], supports[t], mass, choice)
        gaps.extend([gap] if gap else [])
        return weights

    kappa = _follow(logs, policy, by_cells)
    exact = all(isinstance(s, TableFit) for s in supports) and all(s.labels is not None for s in logs.stages)
    if not exact or (gaps and not cellwise):
        kappa = _follow(logs, policy, lambda t, *rest: _smooth_weights(logs.stages[t], *rest))
    return Shift(kappa, gaps)


def _follow(
    logs: Trajectories, policy: TargetPolicy, weigh: Callable[[int, NDArray, NDArray], NDArray]
) -> NDArray:
    """κ by step. Having ended counts as one more state, so that on-policy κ is 1."""
    m = len(logs.stages[0])
    mass, ended_mass, ended_rows = np.full(m, 1 / m), 0.0, 0
    kappa = np.zeros(logs.horizon)
    for t, stage in enumerate(logs.stages):
        weights = weigh(t, mass, choice_at(policy, t, stage))
        squares = weights @ weights
        rows = ended_rows + np.count_nonzero(stage.usable)
        # Mass that met a gap is gone, and κ describes the rest.
        total = weights.sum() + ended_mass
        kappa[t] = (
            np.sqrt(rows * (squares + ended_mass**2 / max(1, ended_rows))) / total if total > 0 else np.inf
        )
        going, ending = stage.successors >= 0, stage.successors == ENDED
        ended_mass, ended_rows = ended_mass + weights[ending].sum(), ended_rows + int(ending.sum())
        if t + 1 < logs.horizon:
            mass = np.bincount(stage.successors[going], weights[going], len(logs.stages[t + 1]))
    return kappa


def _cell_weights(
    t: int, stage: Stage, support: Support, mass: NDArray, choice: NDArray
) -> tuple[NDArray, Gap | None]:
    """Share the mass that takes an action in a cell among the rows that did so."""
    cells, counts = counts_at(support, stage.states)
    if stage.labels is None:
        lost = mass * _strays(stage, cells, choice).mean(axis=1)
        gap = Gap(t, lost.sum(), lost.sum(), int(lost.argmax()), None) if lost.any() else None
        shares = np.bincount(cells, mass, len(counts)) / np.maximum(counts[:, 0], 1)
        return shares[cells] * stage.usable, gap
    demand = np.column_stack([np.bincount(cells, mass * chances, len(counts)) for chances in choice.T])
    weights = (demand / np.maximum(counts, 1))[cells, stage.actions] * stage.usable
    if not (lost := demand * (counts == 0)).any():
        return weights, None
    firm = lost * (plainly_withheld(support) | ~counts.any(axis=0))
    cell, action = np.unravel_index((firm if firm.any() else lost).argmax(), lost.shape)
    row = np.argmax((cells == cell) * mass * choice[:, action])
    return weights, Gap(t, lost.sum(), firm.sum(), int(row), int(action))


def _strays(stage: Stage, cells: NDArray, choice: NDArray) -> NDArray[np.bool_]:
    """Which continuous actions, shape (n, draws), are far from all those logged in their row's cell.

    Far is more than the stage's range over the root of the cell's rows, along a coordinate or a
    principal axis. The axes show a combination that is new though each of its parts was logged.
    """
    far, usable = np.zeros(choice.shape[:2], bool), stage.usable
    if not usable.any():
        return ~far
    sizes = ranges_of(stage.actions[usable])
    centred = (stage.actions[usable] - stage.actions[usable].mean(axis=0)) / sizes
    axes = np.vstack([np.eye(len(sizes)), np.linalg.eigh(centred.T @ centred)[1].T]) / sizes
    groups = np.split(np.argsort(cells), np.cumsum(np.bincount(cells))[:-1])
    for axis in axes[: 1 if len(sizes) == 1 else None]:
        logged, wanted = stage.actions @ axis, choice @ axis
        reach = max(np.ptp(logged[usable]), 0.01)  # Shares that sum to 1 have an axis of mere rounding.
        for rows in groups:
            if len(seen := np.sort(logged[rows[usable[rows]]])):
                margin = reach / len(seen) ** 0.5
                far[rows] |= seen.searchsorted(wanted[rows] - margin) == seen.searchsorted(
                    wanted[rows] + margin
                )
    return far


def _smooth_weights(stage: Stage, mass: NDArray, choice: NDArray) -> NDArray:
    """The smallest weights that give each quadratic feature the mean that it has under the policy."""
    points, usable, weights = sketch(stage.states), stage.usable, np.zeros(len(stage))
    if stage.labels is None:
        logged = np.hstack([points, stage.actions])
        features = _quadratics(logged, len(logged))
        wanted = np.mean(
            [mass @ features(np.hstack([points, drawn])) for drawn in choice.swapaxes(0, 1)], axis=0
        )
        weights[usable] = _least_weights(features(logged[usable]), wanted)
        return weights
    values = _quadratics(points, len(points) // stage.n_actions)(points)
    for action, chances in enumerate(choice.T):
        rows = usable & (stage.actions == action)
        weights[rows] = _least_weights(values[rows], (mass * chances) @ values)
    return weights


def _quadratics(points: NDArray, rows: int) -> Callable[[NDArray], NDArray]:
    """A constant, the leading principal components and their products: a feature for every ten rows."""
    centre, scale = points.mean(axis=0), points.std(axis=0)
    scale[scale == 0] = 1
    standard = (points - centre) / scale
    variances, axes = np.linalg.eigh(standard.T @ standard / len(points))
    kept = np.flatnonzero(variances > 1e-9)[::-1][: rows // 10]
    axes = axes[:, kept] / np.sqrt(variances[kept])
    i, j = (index[: rows // 10 - len(kept)] for index in np.tril_indices(min(len(kept), 6)))

    def features(new: NDArray) -> NDArray:
        components = (new - centre) / scale @ axes
        return np.hstack([np.ones((len(new), 1)), components, components[:, i] * components[:, j]])

    return features


def _least_weights(features: NDArray, wanted: NDArray) -> NDArray:
    gram = features.T @ features + RIDGE * max(1, len(features)) * np.eye(len(wanted))
    return features @ np.linalg.solve(gram, wanted)
