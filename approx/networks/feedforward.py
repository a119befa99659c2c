"""Affine layers with a ReLU between each two, which can be counted and run.

Measuring and export need no more than this. `ReluNetwork` adds the methods that call them.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from approx.networks.evaluator.routes import Router
from approx.networks.layer import Array, Layer, Scalar, as_points, require_size
from approx.networks.passes import float_pass, rational_pass

MAX_LAYERS = 10_000


@dataclass(frozen=True, repr=False, eq=False)
class FeedForward:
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
        _ = self._router  # Made now, since that takes longer than a first call on a few points.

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
        """The values at some points: those of `layerwise`, by the fastest route.

        A few points take one sparse product a layer. More take a compiled pass. After 4,096 points a large
        network is pruned: each box of the unit cube runs only the units that vary on it.

        Args:
            x: Points of shape (k, d). In one dimension a flat list will do.
            offset: With an array of the same shape the points are x + offset, and the first layer is computed
                as (W x + b) + W offset. That reaches into ramps far thinner than the spacing of floats.

        Returns:
            Values of shape (k,), or (k, outputs) if there are several outputs.
        """
        if offset is None:
            return self._shaped(self._router(as_points(x, self.layers[0].n_inputs), None))
        return self._shaped(self._router(*self._with_offsets(x, offset)))

    def layerwise(self, x: ArrayLike, offset: ArrayLike | None = None) -> Array:
        """The values by the plain pass, one sparse product a layer, in bounded memory."""
        return self._shaped(float_pass(self.layers, *self._with_offsets(x, offset)))

    def exact(self, x: ArrayLike | Sequence[Sequence[Fraction]]) -> NDArray[np.object_]:
        """The values with no rounding.

        Args:
            x: Points of shape (k, d), whose coordinates may be floats, integers or fractions.

        Returns:
            An array of `Fraction`s, shaped like `net(x)`.

        Examples:
            >>> approx.maximum().exact([[0.25, 0.125]]).tolist()
            [Fraction(1, 4)]
        """
        approximate = as_points(np.asarray(x, dtype=object), self.n_inputs)
        if not np.isfinite(approximate).all():
            raise ValueError("Exact arithmetic needs finite points; found NaN or infinity.")
        given = np.asarray(x, dtype=object).reshape(approximate.shape)
        points = [[Fraction(c.item() if isinstance(c, np.generic) else c) for c in row] for row in given]
        values = np.array(rational_pass(self.layers, points), dtype=object)
        return self._shaped(values.reshape(len(points), self.n_outputs))

    @cached_property
    def _router(self) -> Router:
        return Router(self.layers)

    def __getstate__(self) -> dict[str, object]:
        # What the evaluator has prepared can be large, and is no part of the network.
        return {name: value for name, value in vars(self).items() if name != "_router"}

    def _with_offsets(self, x: ArrayLike, offset: ArrayLike | None) -> tuple[Array, Array | None]:
        points = as_points(x, self.n_inputs)
        offsets = None if offset is None else as_points(offset, self.n_inputs)
        if offsets is not None and offsets.shape != points.shape:
            raise ValueError(f"The offsets have shape {offsets.shape}, but the points {points.shape}.")
        return points, offsets

    def _shaped(self, values: NDArray[Scalar]) -> NDArray[Scalar]:
        return values[:, 0] if values.shape[1] == 1 else values

    def __eq__(self, other: object) -> bool:
        return self.layers == other.layers if isinstance(other, FeedForward) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.layers)

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}(inputs={self.n_inputs}, outputs={self.n_outputs}, depth={self.depth}, "
            f"width={self.width}, nonzeros={self.nonzeros})"
        )
