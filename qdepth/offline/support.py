"""Where the logs have data: how often each action was taken in each state, or region of states."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from qdepth.data.trajectories import Stage, States, flat, take
from qdepth.learn.regression import Arrays, Model, Regression
from qdepth.learn.table import Histogram, Table, TableFit, row_codes

MAX_COLUMNS = 128
"""Wider states, such as images, are judged by random projections."""

DEPTH = 6
ROWS_PER_ACTION = 20
"""A cut at a mean leaves this many rows for each action, so that a gap in a region is seldom chance."""

SAMPLE = 20_000

ACCIDENT = -10.0
"""A gap is no accident if shuffling the actions would leave it with a log-chance below this."""

DESIGN_DEPTH = 3
"""The first levels of the tree may cut along the edge of such a gap."""


def sketch(states: States) -> NDArray[np.float64]:
    """States as a matrix with few columns."""
    if (width := int(np.prod(states.shape[1:]))) <= MAX_COLUMNS:
        return flat(states)
    directions = np.random.default_rng(0).standard_normal((width, 16))
    blocks = range(0, len(states), size := max(1, 2**22 // width))
    return np.vstack(
        [np.empty((0, 16)), *(flat(take(states, slice(i, i + size))) @ directions for i in blocks)]
    )


@dataclass(frozen=True, eq=False)
class Regions:
    """A binary tree of boxes. Node i has the children 2i and 2i + 1, and the root is node 1.

    Attributes:
        scores: Weighted sums of the columns, shape (d, scores), which count as further columns.
        axes: The column that each node splits.
        cuts: Where it does so; infinity if it does not.
        counts: The rows of each leaf and action.
    """

    scores: NDArray
    axes: NDArray
    cuts: NDArray
    counts: NDArray

    def locate(self, states: States) -> NDArray[np.intp]:
        """Each state's leaf."""
        points, nodes = sketch(states), np.ones(len(states), np.intp)
        points = np.hstack([points, points @ self.scores])
        for _ in range(DEPTH):
            nodes = 2 * nodes + (points[np.arange(len(points)), self.axes[nodes]] > self.cuts[nodes])
        return nodes - 2**DEPTH

    @property
    def extents(self) -> NDArray:
        """For each leaf and action, the rows of the largest box round the leaf that lacks the action."""
        rows = np.zeros_like(self.counts)
        for level in range(DEPTH + 1):
            boxes = self.counts.reshape(2**level, -1, rows.shape[1]).sum(axis=1)
            lacking = boxes.sum(axis=1, keepdims=True) * (boxes == 0)
            rows = np.maximum(rows, lacking.repeat(2 ** (DEPTH - level), axis=0))
        return rows

    @property
    def abrupt(self) -> NDArray[np.bool_]:
        """For each leaf and action, whether a box round the leaf lacks what its other half plainly has.

        Where an action only grows rare, as under confounding, it is rare in the other half too.
        """
        found = np.zeros(self.counts.shape, bool)
        for level in range(1, DEPTH + 1):
            boxes = self.counts.reshape(2**level, -1, self.counts.shape[1]).sum(axis=1)
            pairs = (boxes[::2] + boxes[1::2]).repeat(2, axis=0)
            lacking = boxes.sum(axis=1, keepdims=True) * (boxes == 0)
            chances = _log_chance_of_none(pairs.sum(axis=1, keepdims=True), lacking, pairs)
            # The cuts were chosen to part the actions, so a mere accident is likelier than it seems.
            found |= (chances < 2 * ACCIDENT).repeat(2 ** (DEPTH - level), axis=0)
        return found

    def to_arrays(self) -> dict[str, NDArray]:
        return dict(vars(self))

    @classmethod
    def grown(cls, states: States, actions: NDArray, n_actions: int) -> Self:
        """Split where some actions stop, or else at the mean of the column that best tells them apart.

        `actions` are indices, shape (n,), or continuous, shape (n, k), which all count as one action.
        """
        sample, finite = slice(None, None, -(-len(actions) // SAMPLE) or 1), actions.ndim == 1
        points = sketch(take(states, sample))
        taken = np.eye(n_actions)[actions[sample]] if finite else actions[sample] / ranges_of(actions)
        nodes = np.zeros(2**DEPTH, np.intp), np.full(2**DEPTH, np.inf), np.zeros((2**DEPTH, n_actions))
        tree = cls(_scores(points, taken), *nodes)
        d, least = points.shape[1], ROWS_PER_ACTION * n_actions
        pending = [(1, np.hstack([points, points @ tree.scores]), taken, finite)]
        while pending:
            node, points, taken, designed = pending.pop()
            edge = _edge_cut(points[:, :d], taken) if designed and node < 2**DESIGN_DEPTH else None
            if node < 2**DEPTH and (cut := edge or _mean_cut(points, taken, least)):
                tree.axes[node], tree.cuts[node] = cut
                above = points[:, cut[0]] > cut[1]
                for child, rows in enumerate((~above, above)):
                    pending.append((2 * node + child, points[rows], taken[rows], edge is not None))
        pairs = tree.locate(states) * n_actions + (actions if finite else 0)
        tree.counts[:] = np.bincount(pairs, minlength=tree.counts.size).reshape(-1, n_actions)
        return tree


Support = TableFit | Regions


def is_cellwise(model: Model | None) -> bool:
    """Whether a model learns nothing about a state from the rows of other cells."""
    return isinstance(model, Table | Histogram)


def support_of(stage: Stage, model: Model) -> Support:
    """The counts of a stage: by the model's own cells, by state where states repeat, or else by region."""
    rows = slice(None) if stage.usable.all() else np.flatnonzero(stage.usable)
    states, actions = take(stage.states, rows), stage.actions[rows]
    if not (is_cellwise(model) or _repeats(states, stage.n_actions)):
        return Regions.grown(states, actions, stage.n_actions)
    if stage.labels is None:
        actions = np.zeros(len(actions), np.intp)
    counter = model if isinstance(model, Histogram) and len(actions) else Table()
    return counter.fit(Regression(states, actions, np.zeros(len(actions)), stage.n_actions))


def counts_at(support: Support, states: States) -> tuple[NDArray[np.intp], NDArray]:
    """Each state's cell, and the counts of all cells, with a last one for states that were never logged."""
    return support.locate(states), np.vstack([support.counts, np.zeros(support.counts.shape[1])])


def withheld(support: Support) -> NDArray[np.bool_]:
    """For each cell of `counts_at` and each action, whether the logs lack it there by more than accident."""
    counts, totals = support.counts, support.counts.sum(axis=0)
    extents = support.extents if isinstance(support, Regions) else counts.sum(axis=1)[:, None] * (counts == 0)
    return _log_chance_of_none(totals.sum(), np.pad(extents, ((0, 1), (0, 0))), totals) < ACCIDENT


def plainly_withheld(support: Support) -> NDArray[np.bool_]:
    """The `withheld` pairs that more episodes would not fill: those with a sharp edge, or a wide one."""
    gaps = withheld(support)
    if not isinstance(support, Regions):
        return gaps
    wide = 4 * support.counts.sum(axis=1) @ gaps[:-1] >= support.counts.sum()
    return gaps & (wide | np.pad(support.abrupt, ((0, 1), (0, 0))))


def on_offer(values: NDArray, support: Support, states: States) -> NDArray:
    """Q-values, shape (n, n_actions), with NaN for each action that was `withheld` in such a state.

    A trial often offers responders other treatments than the rest. A smooth model gives every action a value
    in every state, and would take its maximum over treatments that no such patient can get.
    """
    gaps = withheld(support)
    return np.where(gaps[support.locate(states)], np.nan, values) if gaps.any() else values


def load_support(arrays: Arrays) -> Support:
    """The support that `to_arrays` described."""
    return Regions(**arrays) if "cuts" in arrays else TableFit.from_arrays(arrays)


def _log_chance_of_none(rows: NDArray | int, box: NDArray | int, marked: NDArray) -> NDArray:
    """That a box of so many rows holds none of the marked ones, if those are drawn at random."""
    others = rows - marked + 1
    return gammaln(rows - box + 1) - gammaln(rows + 1) + gammaln(others) - gammaln(others - box)


def _edge_cut(points: NDArray, taken: NDArray) -> tuple[int, float] | None:
    """The column and level beyond which some actions are most plainly never taken, if there is one."""
    actions = taken.argmax(axis=1)
    sizes, clearest, cut = np.bincount(actions), ACCIDENT, None
    for axis, sign in product(range(points.shape[1] if len(points) else 0), (1, -1)):
        values, ends = sign * points[:, axis], np.full(len(sizes), -np.inf)
        np.maximum.at(ends, actions, values)
        order = ends.argsort()
        beyond = len(values) - np.sort(values).searchsorted(ends[order], side="right")
        chances = _log_chance_of_none(len(values), beyond, sizes[order].cumsum())
        end = ends[order[chances.argmin()]]
        if chances.min() < clearest and _is_abrupt(values, ends[actions] <= end, end):
            clearest, cut = chances.min(), (axis, sign * (end + values[values > end].min()) / 2)
    return cut


def _is_abrupt(values: NDArray, marked: NDArray, end: float) -> bool:
    """Whether the gap past `end` stands out from the rows just before it. A rare action's does not."""
    box = int(np.count_nonzero(values > end))
    near = values >= np.sort(values)[max(0, len(values) - box - (box + 1) // 2)]
    return bool(_log_chance_of_none(near.sum(), box, marked[near].sum()) < ACCIDENT)


def _mean_cut(points: NDArray, taken: NDArray, least: int) -> tuple[int, float] | None:
    """The column whose mean best parts the actions, with `least` rows on each side; and that mean."""
    if len(points) < 2 * least:
        return None
    above = points > (means := points.mean(axis=0))
    sizes = above.sum(axis=0)
    spread = np.sum((above.T @ (taken - taken.mean(axis=0))) ** 2, axis=1)
    gains = spread / np.maximum(1, sizes * (len(points) - sizes))
    gains[np.minimum(sizes, len(points) - sizes) < least] = -1
    return (int(gains.argmax()), means[gains.argmax()]) if gains.max() >= 0 else None


def _scores(points: NDArray, taken: NDArray) -> NDArray:
    """The linear predictors of the actions, as when a risk score decided them.

    They are fitted on every other row, so that noise cannot sort all the rows by action.
    """
    points, taken = points[::2], taken[::2]
    if len(points) < 2:
        return np.zeros((points.shape[1], 0))
    sizes = ranges_of(points)
    return np.linalg.lstsq((points - points.mean(axis=0)) / sizes, taken, rcond=1e-6)[0] / sizes[:, None]


def ranges_of(values: NDArray) -> NDArray:
    """Each column's range, or 1 if it has none."""
    ranges = np.ptp(values, axis=0) if len(values) else np.zeros(values.shape[1])
    return np.where(ranges > 0, ranges, 1)


def _repeats(states: States, n_actions: int) -> bool:
    """Whether there are so few states that each has ten rows for each action."""
    if np.prod(states.shape[1:]) > MAX_COLUMNS:
        return False
    sample = flat(take(states, slice(None, None, 1 + len(states) // 5000)))
    distinct = row_codes(sample).max(initial=0) + 1
    return distinct * 10 * n_actions <= len(sample) or distinct <= max(1, min(8, len(sample) // 2))
