"""The first layers of Theorem 3's network: find the cell of a point, and look up numbers stored by cell.

No layer stores a face minus the ramp width, so the ramp may be far thinner than the spacing of floats.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from approx.building.affine import Affine, AffineVector
from approx.building.builder import Builder
from approx.constructions.polynomials import Mesh
from approx.networks.layer import Array, Indices, Layer
from approx.targets.grid import distinct

THINNEST_EXPONENT = -1022


class Lookup(NamedTuple):
    """The units of layer 5. Away from the support all of them are exactly 0.

    Attributes:
        stored: On cell j, column j of the table.
        position: By axis, the position v in [0, 1] within the cell.
        mask: χ, which is 1 on the support.
    """

    stored: list[Affine]
    position: dict[int, Affine]
    mask: Affine


def invisible_ramp(mesh: Mesh, log2_wanted: float) -> float:
    """The largest power of two up to 2^log2_wanted whose strips hold no float and whose inverse is finite."""
    exponent = min(log2_wanted, -54 - math.log2(mesh.sides.max()))
    return 2.0 ** math.floor(max(exponent, THINNEST_EXPONENT))


def cell_constants(mesh: Mesh, ramp: float, values: Array) -> list[Layer]:
    """Four hidden layers and an output that is `values[j]` on cell j."""
    builder = Builder(len(mesh.splits))
    return builder.layers(cell_indicators(builder, mesh, ramp).mapped(values[None, :]))


def cell_indicators(builder: Builder, mesh: Mesh, ramp: float) -> AffineVector:
    """A unit of layer 4 for each cell: 1 on it, and 0 off it and its ramps. They sum to at most 1."""
    return _find_cell(builder, mesh, _Steps(builder, mesh, ramp))


def cell_table(builder: Builder, mesh: Mesh, ramp: float, table: Array, axes: Sequence[int]) -> Lookup:
    """Five hidden layers that look up a nonnegative table, shape (rows, cells), and a position on `axes`."""
    chosen = np.array(axes, dtype=int)
    steps = _Steps(builder, mesh, ramp)
    in_cell = _find_cell(builder, mesh, steps)

    # Layer 3: M x less the lines passed is the position in the cell. A cube's d intervals sum to d inside it.
    scaled = builder.relu(builder.inputs[chosen] * mesh.sides[chosen])
    position = builder.relu(scaled - steps.lines_passed()[chosen])
    corners = mesh.target.cells * mesh.splits + steps.starts
    in_cube = builder.relu(steps.at(corners) - steps.at(corners + mesh.splits) + (1 - len(mesh.splits)))

    # Layers 4 and 5: χ - max(1 - v, 0) is v on the support, and is not positive off it.
    rest = builder.relu(1 - position)
    mask = builder.relu(in_cube.sum_by(np.zeros(len(in_cube), np.int64), 1))[0]
    stored = builder.relu(in_cell.mapped(table))
    masked = builder.relu(mask - rest)
    return Lookup(list(stored), dict(zip(axes, masked, strict=True)), builder.relu(mask))


class _Steps:
    """Layers 1 and 2: a step H = max(1 - max(t - x, 0) / ramp, 0) at each grid line t that a cell touches.

    Index k on axis i is numbered starts[i] + k, so that one sorted array serves all axes.

    Attributes:
        used: The numbers of the intervals that the cells lie in.
        interval: For each cell and axis in turn, the place of its interval in `used`.
    """

    def __init__(self, builder: Builder, mesh: Mesh, ramp: float) -> None:
        sides = mesh.sides
        self.starts = np.cumsum(sides + 1) - sides - 1
        self.used, self.interval = distinct((mesh.cells + self.starts).ravel())
        self._lines = np.setdiff1d(np.union1d(self.used, self.used + 1), self.starts + sides)
        self._axis = np.searchsorted(self.starts, self._lines, side="right") - 1
        self._k = self._lines - self.starts[self._axis]
        below = builder.relu(-builder.inputs[self._axis] + self._k / sides[self._axis])
        self._steps = builder.relu(1 - below / ramp)

    def at(self, numbers: Indices) -> AffineVector:
        """For each row of `numbers`, the sum of the steps at those lines. The step at x = 1 is 0."""
        row, column = np.nonzero(np.isin(numbers, self._lines))
        return self._steps[np.searchsorted(self._lines, numbers[row, column])].sum_by(row, len(numbers))

    def lines_passed(self) -> AffineVector:
        """On each axis, the index of the last line at or below the point."""
        is_first = np.diff(self._axis, prepend=-1) > 0
        rise = np.where(is_first, self._k, np.diff(self._k, prepend=0))
        return (self._steps * rise).sum_by(self._axis, len(self.starts))


def _find_cell(builder: Builder, mesh: Mesh, steps: _Steps) -> AffineVector:
    """Layers 3 and 4: the indicator of each interval, and from those the indicator I_j of each cell."""
    d = len(mesh.splits)
    in_interval = builder.relu(steps.at(steps.used[:, None]) - steps.at(steps.used[:, None] + 1))
    inside = in_interval[steps.interval].sum_by(np.repeat(np.arange(mesh.size), d), mesh.size)
    return builder.relu(inside + (1 - d))
