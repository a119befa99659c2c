"""Layers as one flat list of terms, the form that the compiled loops read."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from approx.networks.layer import Layer

# A term adds weight * values[source] to a running sum. The last term of a unit names the slot that receives
# the sum as its target; the others name DISCARDED. A bias is a term that reads ONE.
TERM = np.dtype([("weight", np.float64), ("source", np.uint32), ("target", np.uint32)], align=True)
Terms = NDArray[np.void]
DISCARDED, ONE, FIRST_INPUT = 0, 1, 2


class Program(NamedTuple):
    """Terms over numbered slots: DISCARDED, ONE, the inputs, the hidden units, then the outputs.

    A ReLU is applied to every slot below `first_linear`.
    """

    terms: Terms
    n_inputs: int
    first_output: int
    first_linear: int
    n_slots: int


def first_slots(layers: Sequence[Layer], n_inputs: int) -> NDArray[np.int64]:
    """Where each layer's units start, and where the last ones end, if every unit has a slot of its own."""
    return np.cumsum([FIRST_INPUT + n_inputs, *(layer.n_outputs for layer in layers)])


def unrolled(layers: Sequence[Layer], n_inputs: int, *, linear: bool) -> Program:
    """The layers with one slot for each unit. `linear` says that the last layer has no ReLU."""
    *starts, end = first_slots(layers, n_inputs).tolist()
    return Program(_terms(layers, n_inputs, starts), n_inputs, starts[-1], starts[-1] if linear else end, end)


def alternating(layers: Sequence[Layer], n_inputs: int) -> Program:
    """The layers with hidden units in two banks of slots, used in turn so that they stay in the cache."""
    widths = [layer.n_outputs for layer in layers[:-1]]
    even = FIRST_INPUT + n_inputs
    odd = even + max(widths[::2], default=0)
    outputs = odd + max(widths[1::2], default=0)
    starts = [odd if position % 2 else even for position in range(len(widths))] + [outputs]
    return Program(
        _terms(layers, n_inputs, starts), n_inputs, outputs, outputs, outputs + layers[-1].n_outputs
    )


def _terms(layers: Sequence[Layer], n_inputs: int, starts: list[int]) -> Terms:
    """Inputs past those of the first layer are offsets, which its units add after their bias."""
    parts = []
    for position, (layer, source) in enumerate(zip(layers, [FIRST_INPUT, *starts], strict=False)):
        with_offsets = position == 0 and n_inputs > layer.n_inputs
        rows = layer._with_offsets if with_offsets else layer._homogeneous
        # The last row holds one entry, which only passes the constant on.
        terms, columns = np.zeros(len(rows.data) - 1, TERM), rows.indices[:-1]
        terms["weight"] = rows.data[:-1]
        sources = source + columns - (columns > layer.n_inputs)
        terms["source"] = np.where(columns == layer.n_inputs, ONE, sources)
        terms["target"][rows.indptr[1:-1] - 1] = starts[position] + np.arange(layer.n_outputs)
        parts.append(terms)
    return np.concatenate(parts)
