"""Least squares on step functions: a mean for each state, or cell of a grid, and action."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from _qdepth_base.compiling import compiled
from approx.targets.grid import cell_of
from qdepth.data.trajectories import States, flat
from qdepth.learn.box import Box, Limits, require_cells
from qdepth.learn.regression import Arrays, Fit, Regression, prefixed, require_size, unprefixed


def row_codes(rows: NDArray) -> NDArray[np.intp]:
    """Number the distinct rows of a matrix from 0, in order of first appearance."""
    codes = np.zeros(len(rows), np.intp)
    for index, column in enumerate(rows.T):
        levels, distinct = pd.factorize(column)
        codes = pd.factorize(codes * len(distinct) + levels)[0] if index else levels
    return codes


@dataclass(frozen=True, eq=False)
class TableFit:
    """A value for each of k states or cells, and each action.

    Attributes:
        keys: The states, or the cells' indices on each axis, shape (k, d).
        means: Shape (k, n_actions); `empty` where `counts` is 0.
        counts: The weight of the rows behind each mean.
        box: The grid's extent. None when states are their own keys.
        n_cells: Cells on each axis of the grid.
    """

    keys: NDArray
    means: NDArray
    counts: NDArray
    empty: float = np.nan
    box: Box | None = None
    n_cells: int = 0

    @cached_property
    def lookup(self) -> NDArray:
        """`means`, and one more row for the states that have no key."""
        return np.vstack([self.means, np.full(self.means.shape[1], self.empty)])

    def gather(self, by_row: NDArray, states: States) -> NDArray:
        """Each state's entry of an array that has one for each row of `lookup`."""
        if not self.keys.size:
            return by_row[np.zeros(len(states), np.intp)]
        points, k = _keys(states, self.box, self.n_cells), len(self.keys)
        if points.shape[1] != self.keys.shape[1]:
            raise ValueError(f"The table's states have {self.keys.shape[1]} columns; got {points.shape[1]}.")
        if points.dtype.kind in "iu" and (block := _block(self.keys, 4 * len(points))):
            rows = np.full(np.prod(block[1]) + 1, k)
            rows[_positions(self.keys, *block)] = np.arange(k)
            if points.shape[1] == by_row.ndim == 1:
                # Numpy asks for huge pages and numba does not, which halves the cost of filling them.
                return _pick(by_row[rows], points[:, 0], block[0][0], np.empty(len(points), by_row.dtype))
            return by_row[rows].take(_positions(points, *block), axis=0)
        return by_row[np.minimum(row_codes(np.vstack([self.keys, points]))[k:], k)]

    def unit(self, states: States) -> NDArray:
        """The states in the coordinates that make a histogram's box the unit cube."""
        assert self.box is not None
        return self.box.unit(flat(states))

    def locate(self, states: States) -> NDArray[np.intp]:
        """Each state's row in `lookup`."""
        return self.gather(np.arange(len(self.lookup)), states)

    def predict(self, states: States) -> NDArray:
        return self.gather(self.lookup, states)

    def to_arrays(self) -> dict[str, NDArray]:
        arrays = {
            name: np.asarray(getattr(self, name)) for name in ("keys", "means", "counts", "empty", "n_cells")
        }
        return arrays if self.box is None else arrays | prefixed("box", self.box.to_arrays())

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        n_cells = int(arrays["n_cells"])
        box = Box.from_arrays(unprefixed("box", arrays)) if n_cells else None
        if arrays["means"].shape != arrays["counts"].shape or len(arrays["means"]) != len(arrays["keys"]):
            raise ValueError("The saved table is damaged: its keys, means and counts differ in number.")
        return cls(arrays["keys"], arrays["means"], arrays["counts"], float(arrays["empty"]), box, n_cells)


@dataclass(frozen=True)
class Table:
    """One value for each distinct state and action. `empty` is the value of a pair without data.

    Args:
        empty: The value of a pair without data. The explicit bounds assume 0.

    Examples:
        >>> x = np.linspace(0, 1, 40)
        >>> problem = Regression(x, np.zeros(40, int), 2 * x, n_actions=1)
        >>> Table().fit(problem).predict(np.array([1.0, 7.0])).round(2).ravel().tolist()
        [2.0, nan]
    """

    empty: float = np.nan

    def fit(self, problem: Regression, later: Fit | None = None) -> TableFit:
        return _tabulate(problem, _keys(problem.states, None, 0), self.empty)


@dataclass(frozen=True)
class Histogram:
    """One value for each action and cell of a grid on `box`, which by default is the data's range.

    Args:
        n_cells: The cells on each axis. Only those with data are stored.
        box: The lower and upper corner. A state outside counts as the nearest point inside.
        empty: The value of a pair without data. The explicit bounds assume 0.

    Examples:
        >>> x = np.linspace(0, 1, 40)
        >>> problem = Regression(x, np.zeros(40, int), 1.0 * (x > 0.5), n_actions=1)
        >>> Histogram(2).fit(problem).predict(np.array([0.2, 0.8])).round(2).ravel().tolist()
        [0.0, 1.0]
    """

    n_cells: int
    box: Limits = None
    empty: float = np.nan

    def __post_init__(self) -> None:
        require_cells(self.n_cells)

    def fit(self, problem: Regression, later: Fit | None = None) -> TableFit:
        box = Box.around(flat(problem.states), self.box)
        return _tabulate(problem, _keys(problem.states, box, self.n_cells), self.empty, box, self.n_cells)


@dataclass(frozen=True)
class Blind:
    """One value for each action, whatever the state: the control that a useful model must beat.

    Args:
        empty: The value of an action without data.

    Examples:
        >>> x = np.linspace(0, 1, 40)
        >>> problem = Regression(x, np.zeros(40, int), x, n_actions=1)
        >>> Blind().fit(problem).predict(np.array([0.0])).round(2).ravel().tolist()
        [0.5]
    """

    empty: float = np.nan

    def fit(self, problem: Regression, later: Fit | None = None) -> TableFit:
        return _tabulate(problem, np.zeros((len(problem.targets), 0), np.intp), self.empty)


def cell_means(
    cells: NDArray, actions: NDArray, values: NDArray, weights: NDArray | None, shape: tuple[int, int]
) -> tuple[NDArray, NDArray]:
    """The mean value and the total weight of each cell and action. An empty pair has mean 0."""
    require_size(2 * shape[0] * shape[1], f"A table of {shape[0]:,} states and {shape[1]:,} actions")
    # A sum lies beside its count, so that a row touches one line of the cache.
    totals = np.zeros((*shape, 2))
    _accumulate(cells, actions, values, weights, totals)
    sums, counts = totals[..., 0], totals[..., 1]
    return np.divide(sums, counts, out=sums, where=counts > 0), counts


def _tabulate(
    problem: Regression, points: NDArray, empty: float, box: Box | None = None, n_cells: int = 0
) -> TableFit:
    """Average the targets over equal `points`, by direct indexing where they are small whole numbers."""
    block = _block(points, 4 * len(points) // problem.n_actions)
    if block is None:
        cells = row_codes(points)
    else:
        cells = points[:, 0] if block[0].tolist() == [0] else _positions(points, *block)
    size = int(np.prod(block[1])) if block else int(cells.max(initial=-1)) + 1
    means, counts = cell_means(
        cells, problem.actions, problem.targets, problem.weights, (size, problem.n_actions)
    )
    seen = np.flatnonzero(counts.any(axis=1))
    if block:
        keys = np.column_stack(np.unravel_index(seen, block[1])) + block[0]
    else:
        keys = np.empty((size, points.shape[1]), points.dtype)
        keys[cells] = points
    return TableFit(keys, np.where(counts > 0, means, empty)[seen], counts[seen], empty, box, n_cells)


def _keys(states: States, box: Box | None, n_cells: int) -> NDArray:
    """What a table is indexed by, shape (n, d). Whole numbers are not turned into floats."""
    if box is not None:
        return cell_of(box.unit(flat(states)), n_cells)
    return np.asarray(states[:]).reshape(len(states), int(np.prod(states.shape[1:])))


def _block(points: NDArray, limit: int) -> tuple[NDArray, NDArray] | None:
    """The corner and sides of a block of whole numbers that holds the points, if a small one does."""
    if not points.size or points.dtype.kind not in "iu" or not np.can_cast(points.dtype, np.int64):
        return None
    low, high = np.array([_range(column) for column in points.T], np.int64).T.copy()
    small = np.log(high.astype(float) - low + 1).sum() <= np.log(max(limit, 1024))
    return (low, high - low + 1) if small and len(low) <= 32 else None


@compiled()
def _range(values: NDArray) -> tuple[int, int]:
    """The least and the largest value, in one pass."""
    low = high = values[0]
    for row in range(len(values)):
        low, high = min(low, values[row]), max(high, values[row])
    return low, high


@compiled()
def _positions(points: NDArray, low: NDArray, sides: NDArray) -> NDArray:
    """Each point's flat index in a block, or the block's size for a point outside it."""
    positions, outside = np.empty(len(points), np.intp), sides.prod()
    for row in range(len(points)):
        position = 0
        for axis in range(len(low)):
            offset = np.int64(points[row, axis]) - low[axis]
            if not 0 <= offset < sides[axis]:
                position = outside
                break
            position = position * sides[axis] + offset
        positions[row] = position
    return positions


@compiled()
def _pick(entries: NDArray, codes: NDArray, low: int, picked: NDArray) -> NDArray:
    """`entries[codes - low]`, or the last entry for a code outside them."""
    last = np.uint64(len(entries) - 1)
    for row in range(len(codes)):
        picked[row] = entries[min(np.uint64(np.int64(codes[row]) - low), last)]
    return picked


@compiled()
def _accumulate(
    cells: NDArray, actions: NDArray, values: NDArray, weights: NDArray | None, totals: NDArray
) -> None:
    slots, n_actions = totals.ravel(), totals.shape[1]
    for row in range(len(cells)):
        weight = 1.0 if weights is None else weights[row]
        # Unsigned indices spare the test for counting from the end.
        slot = 2 * (np.int64(cells[row]) * n_actions + np.int64(actions[row]))
        slots[np.uint64(slot)] += weight * values[row]
        slots[np.uint64(slot + 1)] += weight
