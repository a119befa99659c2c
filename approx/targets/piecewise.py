"""Spatially sparse targets: functions that live on s of the N^d cubes (Lin et al., eq. (16))."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from _qdepth_base.checks import whole_number
from approx.networks.layer import MAX_SIZE, Array, Indices, as_points, real_array
from approx.targets.box import Box
from approx.targets.grid import MAX_SIDE, Cell, cell_indices, cell_of, row_keys
from approx.targets.target import Range, Target, checked_values

if TYPE_CHECKING:
    import sympy

Piece = Callable[[Array], ArrayLike]

MAX_VALUES = 50_000_000
MAX_ENCLOSED_PIECES = 256


class GridTarget(Target):
    """A function on [0, 1]^d that is 0 outside its cells. Axis i of the grid is coordinate i.

    The faces are the floats nearest to k/N. A face belongs to the cube above it, and x_i = 1 to the last
    cube. Only the s cubes of the support are stored, so N may be huge.

    Attributes:
        n_cells: N, the number of cubes along each axis.
        cells: The indices of the s cubes of the support, shape (s, d), in lexicographic order.

    Examples:
        >>> target = approx.PiecewiseConstant([[0, 2], [0, 0]])
        >>> target.n_cells, target.sparsity, target.cells.tolist()
        (2, 1, [[0, 1]])
    """

    n_cells: int
    cells: Indices

    @cached_property
    def domain(self) -> Box:  # type: ignore[override]
        """The unit cube."""
        return Box.cube(self.dimension)

    @property
    def dimension(self) -> int:
        """d, the number of coordinates."""
        return self.cells.shape[1]

    @property
    def sparsity(self) -> int:
        """s, the number of cubes in the support."""
        return len(self.cells)

    @property
    def log_volume(self) -> float:
        """log(s / N^d). The volume of the support itself may underflow."""
        return (
            math.log(self.sparsity) - self.dimension * math.log(self.n_cells) if self.sparsity else -math.inf
        )

    def support(self) -> Array:
        """The s cubes, by their lowest and highest corners: shape (s, 2, d)."""
        return np.stack([self.cells, self.cells + 1], axis=1) / self.n_cells

    def faces(self, axis: int) -> Array:
        """The grid lines on this axis that touch a cube of the support."""
        used = np.unique(self.cells[:, axis])
        return np.union1d(used, used + 1) / self.n_cells

    def _with_zero(self, least: float, most: float) -> Range:
        """The range of the pieces, widened to hold 0 unless they cover the whole grid."""
        if self.sparsity < self.n_cells**self.dimension:
            least, most = min(least, 0.0), max(most, 0.0)
        return np.array([least]), np.array([most])

    @abstractmethod
    def on_cell(self, row: int, x: Array) -> Array:
        """The piece of `cells[row]` at points of shape (k, d)."""

    def cell_name(self, row: int) -> str:
        """`cells[row]` as messages write it."""
        return f"cell {tuple(self.cells[row].tolist())}"

    def locate(self, x: ArrayLike) -> Indices:
        """For each point, the row of `cells` that holds it, or -1."""
        points = self._points(x)
        if not self.sparsity:
            return np.full(len(points), -1)
        known, keys = row_keys(self.cells), row_keys(cell_of(points.clip(0, 1), self.n_cells))
        rows = np.minimum(np.searchsorted(known, keys), self.sparsity - 1)
        return np.where((known[rows] == keys) & np.all((points >= 0) & (points <= 1), axis=1), rows, -1)

    @abstractmethod
    def __call__(self, x: ArrayLike) -> Array:
        """The values at points of shape (k, d)."""

    def evaluate(self, x: Array) -> Array:
        """The values at points of shape (k, d). A grid checks its own, and names the cell at fault."""
        return self(x)

    def _points(self, x: ArrayLike) -> Array:
        points = as_points(x, self.dimension)
        if np.isnan(points).any():
            raise ValueError("A point has a coordinate that is NaN.")
        return points

    def _keep(self, n_cells: int, cells: Indices) -> Indices:
        """Store the cells in order, and return the order."""
        order = np.lexsort(cells.T[::-1])
        self.n_cells, self.cells = n_cells, cells[order]
        self.cells.setflags(write=False)
        return order

    def __repr__(self) -> str:
        return f"{type(self).__name__}(d={self.dimension}, N={self.n_cells}, s={self.sparsity})"


def require_grid(target: object) -> None:
    """Refuse anything but a target on a grid."""
    if not isinstance(target, GridTarget):
        raise ValueError(
            f"The target must be a PiecewiseConstant or a PiecewiseSmooth; got {type(target).__name__}. "
            "For one function f on the whole square, pass PiecewiseSmooth(1, {(0, 0): f})."
        )


class PiecewiseConstant(GridTarget):
    """One value on each cube of a grid. Only the nonzero cells are stored.

    Args:
        values: An array of shape `(N,) * d`, whose axis i is coordinate i.

    Attributes:
        values: The value on each of `cells`, shape (s,).

    Examples:
        >>> approx.PiecewiseConstant([[0, 2], [0, 0]])([[0.25, 0.75], [0.75, 0.25]]).tolist()
        [2.0, 0.0]
    """

    values: Array

    def __init__(self, values: ArrayLike) -> None:
        try:
            array = np.asarray(values)
        except ValueError:
            raise ValueError("The grid is ragged: its rows differ in length.") from None
        if len(set(array.shape)) != 1 or not array.size:
            raise ValueError(f"A grid needs the same number of cells on each axis; got shape {array.shape}.")
        if array.size > MAX_VALUES:
            raise ValueError(
                f"The grid holds {array.size:,} values; the limit is {MAX_VALUES:,}. "
                "List only the nonzero cells, with PiecewiseConstant.from_cells or in a TOML file."
            )
        if (s := np.count_nonzero(array)) * array.ndim > MAX_SIZE:
            raise ValueError(
                f"The grid has {s:,} nonzero values; in dimension {array.ndim} the limit is "
                f"{MAX_SIZE // array.ndim:,}. Use a coarser grid."
            )
        grid = real_array(array, "The values of a grid")
        self._fill(len(grid), np.argwhere(grid), grid[grid != 0])

    @classmethod
    def from_cells(
        cls, n_cells: int, cells: Mapping[Cell, float], *, dimension: int | None = None
    ) -> PiecewiseConstant:
        """The target with these values, and 0 on the other cubes.

        Args:
            n_cells: N, the number of cubes along each axis.
            cells: A value for each cube, by its indices counted from 0.
            dimension: d, needed only if `cells` is empty.

        Returns:
            The target.

        Examples:
            >>> approx.PiecewiseConstant.from_cells(10**6, {(1, 4): -1.0})
            PiecewiseConstant(d=2, N=1000000, s=1)
        """
        N = whole_number(n_cells, "N", 1, MAX_SIDE)
        indices = cell_indices(cells, N, dimension)
        values = real_array(list(cells.values()), "The values of cells")
        if values.ndim != 1:
            raise ValueError("Each cell takes one number.")
        target = cls.__new__(cls)
        target._fill(N, indices[values != 0], values[values != 0])
        return target

    @property
    def sup(self) -> float:
        """C0, the largest absolute value."""
        return float(np.max(np.abs(self.values), initial=0))

    def value_range(self, low: Array, high: Array) -> Range:
        """The least and the greatest value anywhere on the grid."""
        return self._with_zero(self.values.min(initial=math.inf), self.values.max(initial=-math.inf))

    def restricted(self, rows: Indices) -> PiecewiseConstant:
        """The target on these rows of `cells` alone."""
        target = PiecewiseConstant.__new__(PiecewiseConstant)
        target._fill(self.n_cells, self.cells[rows], self.values[rows])
        return target

    def on_cell(self, row: int, x: Array) -> Array:
        """The value of `cells[row]`, once for each point."""
        return np.full(len(x), self.values[row])

    def __call__(self, x: ArrayLike) -> Array:
        """The values at points of shape (k, d)."""
        return np.append(self.values, 0.0)[self.locate(x)]

    def _fill(self, n_cells: int, cells: Indices, values: Array) -> None:
        self.values = values[self._keep(n_cells, cells)]
        self.values.setflags(write=False)
        if (bad := np.flatnonzero(~np.isfinite(self.values))).size:
            shown = "NaN" if np.isnan(self.values[bad[0]]) else "infinite"
            raise ValueError(f"The value of {self.cell_name(bad[0])} is {shown}; values must be finite.")


class PiecewiseSmooth(GridTarget):
    """One smooth piece on each of the given cubes, and 0 on the others.

    A piece is a number, a sympy expression in x1, ..., xd (or x, y, z), or a callable from points of
    shape (k, d) to k values. Pieces take global coordinates. For one function `f` on a whole N × N grid,
    with jumps only on its faces, pass `dict.fromkeys(np.ndindex(N, N), f)`.

    Args:
        n_cells: N, the number of cubes along each axis.
        pieces: A piece for each cube, by its indices counted from 0.
        dimension: d, needed only if `pieces` is empty.

    Attributes:
        pieces: The piece on each of `cells`, as it was given.

    Examples:
        >>> x1, x2 = sympy.symbols("x1 x2")
        >>> approx.PiecewiseSmooth(2, {(0, 1): x1 * x2})([[0.25, 0.5], [0.75, 0.5]]).tolist()
        [0.125, 0.0]
    """

    def __init__(
        self, n_cells: int, pieces: Mapping[Cell, Piece | sympy.Expr | float], *, dimension: int | None = None
    ) -> None:
        N = whole_number(n_cells, "N", 1, MAX_SIDE)
        order, given = self._keep(N, cell_indices(pieces, N, dimension)), list(pieces.values())
        self.pieces = tuple(given[j] for j in order)
        # Cubes that were given the same object share one function, which is called once for them all.
        firsts: dict[int, int] = {}
        self._first_row = np.array([firsts.setdefault(id(f), row) for row, f in enumerate(self.pieces)], int)
        self._functions = {row: self._function(row) for row in firsts.values()}

    def __reduce__(self) -> tuple[Callable[..., PiecewiseSmooth], tuple[object, ...]]:
        # Compiled expressions cannot be pickled, so they are made again.
        pieces = dict(zip(map(tuple, self.cells.tolist()), self.pieces, strict=True))
        return partial(PiecewiseSmooth, dimension=self.dimension), (self.n_cells, pieces)

    def formula_on(self, row: int) -> sympy.Expr | None:
        """The piece of `cells[row]` in the symbols x1, ..., xd, or None if it is a callable."""
        import sympy

        from approx.targets.expressions import in_coordinates

        piece = self.pieces[row]
        if isinstance(piece, sympy.Expr):
            return in_coordinates(piece, self.dimension, f"The piece on {self.cell_name(row)}")
        return sympy.Float(float(piece)) if isinstance(piece, Real) else None

    def value_range(self, low: Array, high: Array) -> Range | None:
        """Bounds on the values anywhere on the grid, if it has few pieces and all are formulas."""
        from approx.targets.intervals import formula_range

        if self.sparsity > MAX_ENCLOSED_PIECES:
            return None
        least, most = math.inf, -math.inf
        for row, (lowest, highest) in enumerate(self.support()):
            formula = self.formula_on(row)
            ends = None if formula is None else formula_range(formula, lowest, highest)
            if ends is None:
                return None
            least, most = min(least, ends[0]), max(most, ends[1])
        return self._with_zero(least, most)

    def on_cell(self, row: int, x: Array) -> Array:
        """The piece of `cells[row]` at points of shape (k, d), which need not lie in that cube."""
        return self._values(np.broadcast_to(row, len(x)), x) if len(x) else np.empty(0)

    def __call__(self, x: ArrayLike) -> Array:
        """The values at points of shape (k, d)."""
        points = self._points(x)
        rows, values = self.locate(points), np.zeros(len(points))
        inside = np.flatnonzero(rows >= 0)
        groups = self._first_row[rows[inside]]
        order = np.argsort(groups, kind="stable")
        for members in np.split(inside[order], np.flatnonzero(np.diff(groups[order], prepend=-1)))[1:]:
            values[members] = self._values(rows[members], points[members])
        return values

    def _values(self, rows: Indices, x: Array) -> Array:
        """The values at points of cubes that share their piece. Point i lies in `cells[rows[i]]`."""
        function = self._functions[self._first_row[rows[0]]]
        return checked_values(function, x, 1, lambda i: f"The piece on {self.cell_name(rows[i])}")

    def _function(self, row: int) -> Piece:
        piece = self.pieces[row]
        if hasattr(piece, "free_symbols"):
            from approx.targets.expressions import as_function, in_coordinates

            formula = in_coordinates(piece, self.dimension, f"The piece on {self.cell_name(row)}")
            return as_function(formula, self.dimension)
        if isinstance(piece, Real):
            return lambda x: float(piece)
        if not callable(piece):
            raise ValueError(
                f"The piece on {self.cell_name(row)} must be a callable, a sympy expression or a number; got "
                f"{type(piece).__name__}. For a formula as text, pass bounds.parse(text).expr."
            )
        return piece
