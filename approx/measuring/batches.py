"""Evaluate a very large network on neighbouring points at a time, without the units that are 0 on them all.

The network's own evaluator prepares for points spread by volume. Ours crowd into ramps, which it leaves
unpruned once a network has millions of weights. Only the wide early layers, which look a point up, shrink on
a small box. The few layers after them, such as the shared gates of `deep`, run whole and compiled.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from approx.networks.feedforward import FeedForward
from approx.networks.layer import Array, Indices, Layer
from approx.networks.ranges import WeightAndBias, unit_ranges

LARGE_NETWORK = 200_000
LEAF_WORK = 15_000_000
LEAF_POINTS = 256
TAIL_NONZEROS, TAIL_INPUTS = 50_000, 256
"""The last layers run whole if they have at most so many weights, and read at most so many units."""


class BatchedNetwork:
    """A network with one output, at points that are each an anchor plus an offset below one rounding."""

    def __init__(self, net: FeedForward) -> None:
        self.net = net
        self._depth = _head_depth(net.layers) if net.nonzeros >= LARGE_NETWORK else 0
        has_tail = 0 < self._depth < len(net.layers)
        self._tail = FeedForward(net.layers[self._depth :]) if has_tail else None

    def __call__(self, anchor: Array, offset: Array) -> Array:
        """The values at anchor + offset, shape (k,)."""
        if not self._depth:
            return self.net(anchor, offset=offset)
        values = np.empty(len(anchor))
        for rows, maps in _leaves(self.net.layers[: self._depth], anchor):
            outputs = _through(maps, anchor[rows], offset[rows])
            values[rows] = self._tail(np.maximum(outputs, 0)) if self._tail else outputs[:, 0]
        return values


def _head_depth(layers: Sequence[Layer]) -> int:
    """How many layers are restricted to each box. A single last layer shrinks with its inputs."""
    for depth in range(1, len(layers) - 1):
        tail_nonzeros = sum(layer.nonzeros for layer in layers[depth:])
        if layers[depth].n_inputs <= TAIL_INPUTS and tail_nonzeros <= TAIL_NONZEROS:
            return depth
    return len(layers)


def _leaves(layers: Sequence[Layer], points: Array) -> Iterator[tuple[Indices, list[WeightAndBias]]]:
    """Halve the points in space until the layers are cheap on each part. Give its rows, and those layers."""
    pending = [(np.arange(len(points)), [(layer.weight, layer.bias) for layer in layers])]
    while pending:
        rows, maps = pending.pop()
        x = points[rows]
        low, high = x.min(axis=0), x.max(axis=0)
        maps = _restricted(maps, np.nextafter(low, -np.inf), np.nextafter(high, np.inf))
        work = len(rows) * sum(weight.nnz + len(bias) for weight, bias in maps)
        if len(rows) <= LEAF_POINTS or work <= LEAF_WORK:
            yield rows, maps
        else:
            order = np.argpartition(x[:, np.argmax(high - low)], len(rows) // 2)
            pending += [(rows[half], maps) for half in np.split(order, [len(rows) // 2])]


def _through(maps: list[WeightAndBias], anchor: Array, offset: Array) -> Array:
    """The last layer's values before any ReLU, shape (k, units)."""
    (weight, bias), *later = maps
    columns = (weight @ anchor.T + bias[:, None]) + weight @ offset.T
    for weight, bias in later:
        columns = weight @ np.maximum(columns, 0, out=columns)
        columns += bias[:, None]
    return np.asarray(columns.T)


def _restricted(maps: list[WeightAndBias], low: Array, high: Array) -> list[WeightAndBias]:
    """The same function on the box [low, high], without the units that are 0 there or that nothing reads."""
    alive = [np.full(len(low), True)]
    alive += [highest != 0 for _, highest in unit_ranges(maps[:-1], low, high)]
    smaller: list[WeightAndBias] = []
    rows = np.arange(len(maps[-1][1]))
    for depth, (weight, bias) in reversed(list(enumerate(maps))):
        part = weight[rows]
        read = np.bincount(part.indices, minlength=part.shape[1]) > 0
        columns = np.flatnonzero(alive[depth] & (read | (depth == 0)))
        smaller.insert(0, (part[:, columns], bias[rows]))
        rows = columns
    return smaller
