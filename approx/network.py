"""The one network type: affine layers with a ReLU between each two."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .layer import Array, Layer, real_array, require_size
from .passes import float_pass, rational_pass

MAX_LAYERS = 10_000


@dataclass(frozen=True, repr=False)
class ReluNetwork:
    """A feed-forward network. Every layer but the last is followed by max(., 0); the last is linear.

    Points have shape (k, d). Values have shape (k,), or (k, outputs) if there are several outputs.
    """

    layers: Sequence[Layer]

    def __post_init__(self) -> None:
        object.__setattr__(self, "layers", tuple(self.layers))
        if not all(isinstance(layer, Layer) for layer in self.layers):
            raise ValueError(
                "A network is built from Layer objects: ReluNetwork([Layer(weight, bias), ...])."
            )
        if not 1 <= len(self.layers) <= MAX_LAYERS:
            raise ValueError(f"A network has 1 to {MAX_LAYERS:,} layers; got {len(self.layers):,}.")
        for number, (before, after) in enumerate(pairwise(self.layers), start=1):
            if before.n_outputs != after.n_inputs:
                raise ValueError(
                    f"Layer {number} gives {before.n_outputs} values, but layer {number + 1} "
                    f"reads {after.n_inputs}."
                )
        if self.n_inputs == 0 or self.n_outputs == 0:
            raise ValueError("A network needs at least one input and one output.")
        require_size(max(self.nonzeros, sum(self.widths)), "This network")

    @property
    def n_inputs(self) -> int:
        """The dimension d of a point."""
        return self.layers[0].n_inputs

    @property
    def n_outputs(self) -> int:
        """The number of values at each point."""
        return self.layers[-1].n_outputs

    @property
    def depth(self) -> int:
        """The number of hidden layers."""
        return len(self.layers) - 1

    @property
    def widths(self) -> tuple[int, ...]:
        """The number of units in each hidden layer."""
        return tuple(layer.n_outputs for layer in self.layers[:-1])

    @property
    def width(self) -> int:
        """The number of units in the widest hidden layer."""
        return max(self.widths, default=0)

    @property
    def nonzeros(self) -> int:
        """The number of nonzero weights and biases."""
        return sum(layer.nonzeros for layer in self.layers)

    def __call__(self, x: ArrayLike, offset: ArrayLike | None = None) -> Array:
        """The values at points of shape (k, d)."""
        return self.layerwise(x, offset)

    def layerwise(self, x: ArrayLike, offset: ArrayLike | None = None) -> Array:
        """The values by the plain pass, one sparse product a layer, in bounded memory.

        With an `offset` of the same shape the points are x + offset, and the first layer is computed as
        (W x + b) + W offset. That reaches points inside ramps far thinner than the spacing of floats.
        """
        points, entry = self._points(x), self.layers[0]
        shifts = None if offset is None else self._points(offset)
        if shifts is not None and shifts.shape != points.shape:
            raise ValueError(f"The offsets have shape {shifts.shape}, but the points {points.shape}.")

        def first(rows: slice) -> Array:
            columns = entry.affine(points[rows].T)
            return columns if shifts is None else columns + entry.weight @ shifts[rows].T

        return self._shaped(float_pass(self.layers, len(points), first))

    def exact(self, x: ArrayLike | Sequence[Sequence[Fraction]]) -> NDArray[Any]:
        """The values as `Fraction`s, with no rounding. Coordinates may be floats, integers or fractions."""
        approximate = self._points(np.asarray(x, dtype=object))
        if not np.isfinite(approximate).all():
            raise ValueError("Exact arithmetic needs finite points; found NaN or infinity.")
        given = np.asarray(x, dtype=object).reshape(approximate.shape)
        points = [[Fraction(c.item() if isinstance(c, np.generic) else c) for c in row] for row in given]
        values = np.array(rational_pass(self.layers, points), dtype=object)
        return self._shaped(values.reshape(len(points), self.n_outputs))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the network as `.npz`, which `approx.load` reads."""
        from .storage import save_npz

        save_npz(self, path)

    def _points(self, x: ArrayLike) -> Array:
        points, d = real_array(x, "Points"), self.n_inputs
        if d == 1 and points.ndim < 2:
            return points.reshape(-1, 1)
        if points.ndim != 2 or points.shape[1] != d:
            hint = " For one point, pass [point]." if points.shape == (d,) else ""
            raise ValueError(f"Points must have shape (k, {d}), one a row; got {points.shape}.{hint}")
        return points

    def _shaped(self, values: NDArray[Any]) -> NDArray[Any]:
        return values[:, 0] if values.shape[1] == 1 else values

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}(inputs={self.n_inputs}, outputs={self.n_outputs}, depth={self.depth}, "
            f"width={self.width}, nonzeros={self.nonzeros})"
        )
