"""The two reference passes through a list of layers: in float64, and in exact rational arithmetic."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from .layer import Array, Layer

# A tile of activations holds about this many values, so that it stays in the processor's cache.
TILE_VALUES = 1 << 16
MIN_TILE_POINTS = 128
MAX_TILE_VALUES = 1 << 23
# numpy converts a Python 0.0 anew at every call.
ZERO = np.zeros(())


def float_pass(layers: Sequence[Layer], points: Array, offsets: Array | None = None) -> Array:
    """Outputs of shape (k, outputs) at points + offsets, computed a tile of points at a time."""
    outputs, step = np.empty((len(points), layers[-1].n_outputs)), tile_points(layers)
    for start in range(0, len(points), step):
        rows = slice(start, start + step)
        outputs[rows] = tile_pass(layers, points[rows], None if offsets is None else offsets[rows])
    return outputs


def tile_pass(layers: Sequence[Layer], points: Array, offsets: Array | None) -> Array:
    """`float_pass` on all the points at once. On a few, each numpy call costs as much as the arithmetic."""
    k, d = points.shape
    columns = np.empty((d + 1 if offsets is None else 2 * d + 1, k))
    columns[:d], columns[d] = points.T, 1.0
    if offsets is not None:
        columns[d + 1 :] = offsets.T
    first = layers[0]._homogeneous if offsets is None else layers[0]._with_offsets
    columns = first @ (columns.ravel() if k == 1 else columns)
    for layer in layers[1:]:
        columns = layer._homogeneous @ np.maximum(columns, ZERO, out=columns)
    return columns[None, :-1] if k == 1 else columns[:-1].T


def tile_points(layers: Sequence[Layer]) -> int:
    """How many points to run at once through `layers`."""
    widest = max(layers[0].n_inputs, *(layer.n_outputs for layer in layers))
    return max(1, min(max(MIN_TILE_POINTS, TILE_VALUES // widest), MAX_TILE_VALUES // widest))


def rational_pass(layers: Sequence[Layer], points: Sequence[Sequence[Fraction]]) -> list[list[Fraction]]:
    """The outputs at each point with no rounding at all: every float64 weight is a rational number."""
    values = [dict(enumerate(point)) for point in points]
    for position, layer in enumerate(layers):
        values = _rational_layer(layer, values)
        if position < len(layers) - 1:
            values = [{unit: value for unit, value in sums.items() if value > 0} for sums in values]
    return [[sums.get(unit, Fraction(0)) for unit in range(layers[-1].n_outputs)] for sums in values]


def _rational_layer(layer: Layer, points: list[dict[int, Fraction]]) -> list[dict[int, Fraction]]:
    """Pre-activations by unit, visiting only the weights that leave a live unit."""
    by_source = layer.weight.tocsc()
    starts, targets, weights = by_source.indptr.tolist(), by_source.indices.tolist(), by_source.data.tolist()
    exact = {weight: Fraction(weight) for weight in set(weights)}
    biases = {unit: Fraction(bias) for unit, bias in enumerate(layer.bias.tolist()) if bias}
    results = []
    for live in points:
        sums = dict(biases)
        for source, value in live.items():
            for entry in range(starts[source], starts[source + 1]):
                term, target = exact[weights[entry]] * value, targets[entry]
                sums[target] = sums[target] + term if target in sums else term
        results.append(sums)
    return results
