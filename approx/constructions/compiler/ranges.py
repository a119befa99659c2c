"""A proved range for a node, by bisection, where plain interval arithmetic is too wide."""

import heapq
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from flint import arb, arb_series

from approx.constructions.compiler.functions import NotSmooth
from approx.constructions.compiler.graph import Node, enclosure, needed, series, values
from approx.networks.layer import Array
from approx.targets.box import Box
from approx.targets.intervals import NotEnclosed, ends, interval

MAX_SLOPE_AXES = 12
"""Derivatives are enclosed one axis at a time, which is too slow on more axes than this."""

Guard = tuple[Node, bool]
"""A node h, and whether only the points with h ≥ 0 count, or only those with h < 0."""


@dataclass(frozen=True)
class Least:
    """The least value is at least `bound`. The least that was seen is `seen`, at `point`."""

    bound: float
    seen: float
    point: Array


class NodesOnBoxes:
    """Encloses nodes on parts of a box. A part is given by its two corners."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self.inputs = [node for node in needed(nodes) if node.kind == "input"]
        self.axes = [node.axis for node in self.inputs]

    def range(self, node: Node, low: Array, high: Array) -> tuple[float, float]:
        """Bounds by plain interval arithmetic, which are infinite if it fails."""
        sides = {x: interval(float(low[x.axis]), float(high[x.axis])) for x in self.inputs}
        try:
            return ends(enclosure(node, sides))
        except NotEnclosed:
            return -math.inf, math.inf

    def slopes(self, node: Node, low: Array, high: Array) -> dict[int, arb]:
        """Balls that hold the derivatives along the first axes. There are none at a possible kink."""
        balls = {x: arb(float(low[x.axis])).union(arb(float(high[x.axis]))) for x in self.inputs}
        slopes = {}
        for along in self.inputs[:MAX_SLOPE_AXES]:
            lines = {x: arb_series([ball, int(x is along)], prec=2) for x, ball in balls.items()}
            try:
                slopes[along.axis] = series(node, lines, 2)[1]
            except NotSmooth:
                return {}
        return slopes

    def at(self, node: Node, points: Array) -> Array:
        """The values at points of shape (k, d), in float64."""
        return values(node, {x: points[:, x.axis] for x in self.inputs})

    def halves(self, low: Array, high: Array, box: Box) -> list[tuple[Array, Array]]:
        """The part, cut across the side that is longest beside the box's. Nothing, if it is too thin."""
        axis = self.axes[int(np.argmax(((high - low) / box.sides)[self.axes]))]
        middle = low[axis] / 2 + high[axis] / 2
        if not low[axis] < middle < high[axis]:
            return []
        below, above = high.copy(), low.copy()
        below[axis] = above[axis] = middle
        return [(low, below), (above, high)]


def least(
    node: Node, box: Box, *, enough: float, slack: float, boxes: int, guards: Sequence[Guard] = ()
) -> Least:
    """Bound a node from below, on the points of the box that meet the guards.

    The part with the lowest bound is cut, until that bound is above `enough`, or within `slack` of a value
    that was seen, or `boxes` parts have been cut.
    """
    region, order = NodesOnBoxes([node, *(h for h, _ in guards)]), itertools.count()
    seen, place = math.inf, box.low
    waiting: list[tuple[float, int, Array, Array]] = []

    def add(low: Array, high: Array) -> None:
        nonlocal seen, place
        for h, nonnegative in guards:
            h_low, h_high = region.range(h, low, high)
            if (h_high < 0) if nonnegative else (h_low >= 0):
                return
        if not guards:
            low, high = _lowest_face(region.slopes(node, low, high), low, high)
        points = np.array([low, low / 2 + high / 2, high])
        found = region.at(node, points)
        for h, nonnegative in guards:
            found = np.where((region.at(h, points) >= 0) == nonnegative, found, np.inf)
        for value, point in zip(found.tolist(), points, strict=True):
            if value < seen:
                seen, place = value, point
        # Of two parts with one bound the newer comes first, so that the search goes deep.
        heapq.heappush(waiting, (region.range(node, low, high)[0], -next(order), low, high))

    add(box.low, box.high)
    for _ in range(boxes):
        if not waiting or waiting[0][0] > enough or waiting[0][0] >= seen - slack:
            break
        if not (halves := region.halves(*waiting[0][2:], box)):
            break
        heapq.heappop(waiting)
        for half in halves:
            add(*half)
    return Least(waiting[0][0] if waiting else math.inf, seen, place)


def _lowest_face(slopes: dict[int, arb], low: Array, high: Array) -> tuple[Array, Array]:
    """Along an axis on which a function only rises or only falls, its least value lies at one end."""
    low, high = low.copy(), high.copy()
    for axis, slope in slopes.items():
        if slope >= 0:
            high[axis] = low[axis]
        elif slope <= 0:
            low[axis] = high[axis]
    return low, high
