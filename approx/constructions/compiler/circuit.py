"""A network under construction, with exact weights and a proved error on every value.

A `Wire` is a weighted sum of units, with fractions for weights. It stands for some function of the inputs,
its *meaning*, and makes two claims at every point of the box:

    low ≤ meaning ≤ high
    |Σ weight · unit + bias - meaning| ≤ error

Here `unit` is the value that the finished network computes: from weights rounded to its precision, with or
without rounding in each operation, and with sums taken in any order. Every operation below keeps both claims.

Ranges and weights are exact. Errors are floats, and each passes through `rounded_up`, which rounds up.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from flint import fmpq

from approx.building.affine import Affine
from approx.building.builder import Builder
from approx.networks.layer import Layer
from approx.targets.box import Box

Terms = dict[int, fmpq]
Hinge = tuple[int, fmpq]
"""(side, knot) is the function max(side · (u - knot), 0), for a side of 1 or -1."""

ZERO, ONE = fmpq(0), fmpq(1)
STORING = 1.01
"""Storing a fraction counts as this many roundings, since it gets to float32 by way of float64."""


class Overflow(Exception):
    """A weight or a sum may be too large for the precision."""


def exact(number: float) -> fmpq:
    """The fraction that a float is."""
    if not math.isfinite(number):
        raise Overflow
    return fmpq(*float(number).as_integer_ratio())


def rounded_up(number: float) -> float:
    """An upper bound on a nonnegative number that took up to a thousand float64 operations."""
    return number * (1 + 2.0**-42) + 2.0**-1000 if number else 0.0


def abs_above(number: fmpq) -> float:
    """An upper bound on the absolute value."""
    return rounded_up(max(abs(float(number)), 2.0**-1000)) if number else 0.0


@dataclass(frozen=True)
class Wire:
    """A value, with the two claims at the top of this file."""

    terms: Terms
    bias: fmpq
    low: fmpq
    high: fmpq
    error: float = 0.0

    @classmethod
    def constant(cls, value: fmpq) -> Wire:
        """A wire that reads no unit."""
        return cls({}, value, value, value)

    @property
    def reach(self) -> float:
        """An upper bound on |meaning|."""
        return abs_above(max(-self.low, self.high))

    def scaled(self, factor: fmpq, shift: fmpq = ZERO) -> Wire:
        """factor · meaning + shift."""
        return combination([(factor, self)], shift)

    def within(self, low: fmpq, high: fmpq) -> Wire:
        """The same wire, for a caller who has proved another range for its meaning."""
        return replace(self, low=max(low, self.low), high=min(high, self.high))

    def standing_for(self, low: fmpq, high: fmpq, distance: float) -> Wire:
        """A new meaning in [low, high], for a caller who has proved that it is this near to the old one."""
        return Wire(self.terms, self.bias, low, high, rounded_up(self.error + distance))

    def as_computed(self) -> Wire:
        """The wire whose meaning is its own value. It has no error, and a wider range."""
        return Wire(self.terms, self.bias, self.low - exact(self.error), self.high + exact(self.error))


def combination(parts: Iterable[tuple[fmpq, Wire]], bias: fmpq = ZERO) -> Wire:
    """bias + Σ factor · meaning. It costs no unit, and nothing is rounded."""
    terms: Terms = {}
    low = high = bias
    errors = []
    for factor, wire in parts:
        for unit, weight in wire.terms.items():
            terms[unit] = terms.get(unit, ZERO) + factor * weight
        bias += factor * wire.bias
        low += factor * (wire.low if factor > 0 else wire.high)
        high += factor * (wire.high if factor > 0 else wire.low)
        errors.append(abs_above(factor) * wire.error)
    return Wire(
        {unit: weight for unit, weight in terms.items() if weight},
        bias,
        low,
        high,
        rounded_up(math.fsum(errors)),
    )


@dataclass(frozen=True)
class _Unit:
    """max(Σ weight · earlier unit + bias, 0), or an input. Its computed value lies in [bottom, top]."""

    layer: int
    terms: Terms
    bias: fmpq
    bottom: float
    top: float


class Circuit:
    """The units so far.

    Attributes:
        inputs: A wire for each coordinate.
        roundoff: The relative error of one operation in the network's precision.
    """

    def __init__(self, box: Box, dtype: str) -> None:
        self.box, self.dtype = box, np.dtype(dtype)
        limits = np.finfo(self.dtype)
        self.roundoff = float(limits.eps) / 2
        self._tiny, self._huge = float(limits.smallest_normal), float(limits.max)
        sides = list(zip(box.low.tolist(), box.high.tolist(), strict=True))
        self._units = [_Unit(0, {}, ZERO, low, high) for low, high in sides]
        self.inputs = [Wire({i: ONE}, ZERO, exact(low), exact(high)) for i, (low, high) in enumerate(sides)]

    def relu(self, wire: Wire) -> Wire:
        """max(meaning, 0), as one unit. A ReLU moves no more than its argument, so the error is kept."""
        low, high = max(wire.low, ZERO), max(wire.high, ZERO)
        if low == high:
            return Wire.constant(low)
        wire = self._gathered(wire)
        unit, rounding = self._unit(wire.terms, wire.bias, rounded_up(abs_above(high) + wire.error))
        return Wire({unit: ONE}, ZERO, low, high, rounded_up(wire.error + rounding))

    def settled(self, wire: Wire) -> Wire:
        """The same meaning, read from one unit."""
        if len(wire.terms) <= 1:
            return wire
        side, knot = self.whole(wire)
        return self.relu(wire.scaled(fmpq(side), -side * knot)).scaled(fmpq(side), knot)

    def whole(self, wire: Wire) -> Hinge:
        """A hinge that is linear on all of the wire's range. If one can do without a bias, it is that one."""
        if wire.high <= wire.bias:
            return -1, wire.bias
        return 1, min(wire.low, wire.bias)

    def hinges(self, wire: Wire, hinges: Sequence[Hinge]) -> Hinges:
        """One unit for each hinge of the wire's meaning."""
        wire = self._gathered(wire)
        if len(hinges) * len(wire.terms) > len(hinges) + len(wire.terms) + 1:
            wire = self.settled(wire)
        # Each unit is a hinge of the computed value, but for its rounding. `Hinges` adds the wire's error.
        computed = wire.as_computed()
        units = [self.relu(computed.scaled(fmpq(side), -side * knot)) for side, knot in hinges]
        return Hinges(self, wire, hinges, units)

    def finish(self, outputs: Sequence[Wire]) -> tuple[list[Layer], list[float]]:
        """The layers, and for each output a bound on its distance from its meaning."""
        wires = [self._gathered(wire) for wire in outputs]
        depth = max(map(self._layer, wires))
        wires = [self.settled(wire) if self._layer(wire) < depth else wire for wire in wires]
        errors = [rounded_up(wire.error + self._rounding(wire.terms, wire.bias, False)) for wire in wires]

        live = {unit for wire in wires for unit in wire.terms}
        for number in reversed(range(len(self._units))):
            if number in live:
                live.update(self._units[number].terms)

        # The builder only adds copies with weight 1, which are exact. It holds a signed input in two units,
        # but one of them is always 0, so they round no more than one.
        builder = Builder(self.box)
        made = dict(enumerate(builder.inputs))

        def stored(terms: Terms, bias: fmpq) -> Affine:
            weights = [float(self.dtype.type(float(number))) for number in (*terms.values(), bias)]
            return builder.dot(weights[:-1], (made[unit] for unit in terms)) + weights[-1]

        for number in sorted(live - set(made)):
            made[number] = builder.relu(stored(self._units[number].terms, self._units[number].bias))
        return builder.layers([stored(wire.terms, wire.bias) for wire in wires]), errors

    def _layer(self, wire: Wire) -> int:
        return max((self._units[unit].layer for unit in wire.terms), default=0)

    def _gathered(self, wire: Wire) -> Wire:
        """The same meaning, with the terms from before its last layer summed in one running total."""
        last = self._layer(wire)
        by_layer: dict[int, Terms] = defaultdict(dict)
        for unit, weight in wire.terms.items():
            by_layer[self._units[unit].layer][unit] = weight
        latest = by_layer.pop(last, {})
        early = {unit: weight for terms in by_layer.values() for unit, weight in terms.items()}
        if len(early) <= 1 and all(self._units[unit].bottom >= 0 for unit in early):
            return wire

        # The total passes through ReLUs. With this lift, no partial sum of side · terms is below 0.
        side = 1 if any(weight > 0 for weight in early.values()) else -1
        spans = {unit: self._span(unit, side * weight) for unit, weight in early.items()}
        lift = exact(rounded_up(math.fsum(below for below, _ in spans.values())))

        # The computed total is within `error` of such a partial sum, and a ReLU only brings it nearer.
        total: Terms = {}
        bias, top, error = lift, abs_above(lift), 0.0
        for layer in sorted(by_layer):
            total = total | {unit: side * weight for unit, weight in by_layer[layer].items()}
            top = rounded_up(top + math.fsum(spans[unit][1] for unit in by_layer[layer]))
            if len(total) > 1 or self._units[next(iter(total))].bottom < 0:
                unit, rounding = self._unit(total, bias, rounded_up(top + error))
                total, bias, error = {unit: ONE}, ZERO, rounded_up(error + rounding)
        terms = {unit: side * weight for unit, weight in total.items()} | latest
        return Wire(
            terms, wire.bias + side * (bias - lift), wire.low, wire.high, rounded_up(wire.error + error)
        )

    def _span(self, unit: int, weight: fmpq) -> tuple[float, float]:
        """How far weight · unit can lie below 0, and how far above."""
        below, above = max(-self._units[unit].bottom, 0), max(self._units[unit].top, 0)
        below, above = (below, above) if weight > 0 else (above, below)
        return rounded_up(abs_above(weight) * below), rounded_up(abs_above(weight) * above)

    def _unit(self, terms: Terms, bias: fmpq, top: float) -> tuple[int, float]:
        """A unit for a sum that is at most `top`, and the most by which it differs from max(sum, 0)."""
        (first, weight), *others = terms.items() or [(0, ZERO)]
        if not others and weight == 1 and bias == 0 and self._units[first].bottom >= 0:
            return first, 0.0
        if (
            not others
            and abs(weight) == 1
            and top + abs_above(bias) < self._huge / 4
            and self._is_stored_exactly(bias)
        ):
            # One addition of two stored numbers. Its result is rounded once, and keeps its sign.
            rounding = rounded_up(self.roundoff * top + self._tiny) if bias else 0.0
        else:
            rounding = self._rounding(terms, bias, True)
        layer = 1 + max((self._units[unit].layer for unit in terms), default=0)
        self._units.append(_Unit(layer, terms, bias, 0.0, rounded_up(top + rounding)))
        return len(self._units) - 1, rounding

    def _is_stored_exactly(self, number: fmpq) -> bool:
        return exact(float(self.dtype.type(float(number)))) == number

    def _roundings(self, weight: fmpq) -> float:
        """How often a product with this weight is rounded. A power of two scales exactly."""
        if not self._is_stored_exactly(weight):
            return STORING + 1
        return 0 if abs(math.frexp(float(weight))[0]) == 0.5 else 1

    def _rounding(self, terms: Terms, bias: fmpq, rectified: bool) -> float:
        """The most that storing the weights, and computing a sum of n terms and a bias, can change it."""
        n = len(terms)
        spans = [self._span(unit, weight) for unit, weight in terms.items()]
        spans.append((0.0, abs_above(bias)) if bias > 0 else (abs_above(bias), 0.0))
        magnitude = rounded_up(math.fsum(map(max, spans)))
        if not max([magnitude, *map(abs_above, terms.values())]) < self._huge / 4:
            raise Overflow

        # A term is rounded in each addition that it goes through, and before that when its weight is stored
        # and when it is multiplied. After k roundings it is off by at most k·u / (1 - k·u) of its size
        # (Higham, Accuracy and Stability of Numerical Algorithms, Lemma 3.1).
        additions = n if bias else max(n - 1, 0)
        counts = [additions + self._roundings(weight) for weight in terms.values()]
        counts.append(additions + (0 if self._is_stored_exactly(bias) else STORING))
        if not max(counts) * self.roundoff < 0.01:
            raise Overflow
        u = self.roundoff / (1 - max(counts) * self.roundoff)
        moved = u * math.fsum(count * max(span) for count, span in zip(counts, spans, strict=True))

        # Let P and N be the sizes of the positive and of the negative terms. If N > 1.03 P, the sum is
        # below 0 with and without rounding, and the ReLU gives 0 either way. Otherwise P + N ≤ 2.03 P.
        if rectified:
            moved = min(moved, u * max(counts) * 2.03 * math.fsum(above for _, above in spans))

        # A weight, a product or a partial sum that underflows loses at most the least normal number.
        reach = math.fsum(max(self._span(unit, ONE)) for unit in terms)
        underflow = 2 * self._tiny * (reach + 2 * n + 1) if terms or bias else 0.0
        return rounded_up(moved + underflow)


@dataclass(frozen=True)
class Hinges:
    """Units that are hinges of one wire. Any sum of them is a piecewise linear function of it."""

    circuit: Circuit
    wire: Wire
    hinges: Sequence[Hinge]
    units: Sequence[Wire]

    def sum(self, factors: Sequence[fmpq], constant: fmpq = ZERO, group: int = 0) -> Wire:
        """g(meaning), where g = constant + Σ factor · hinge.

        Args:
            factors: One for each hinge.
            constant: What is added to them.
            group: If not 0, at most this many terms are added at once. That takes more units and layers, but
                a short sum rounds less than a long one.
        """
        parts = [(factor, unit) for factor, unit in zip(factors, self.units, strict=True) if factor]
        while group and len(parts) > group:
            groups = (combination(parts[start : start + group]) for start in range(0, len(parts), group))
            parts = [(ONE, self.circuit.settled(one)) for one in groups]
        # This is g(computed value) within its error, and g(computed value) - g(meaning) ≤ slope · wire.error.
        of_computed = combination(parts, constant)
        low, high, slope = self._range_and_slope(factors, constant)
        return of_computed.standing_for(low, high, slope * self.wire.error)

    def _range_and_slope(self, factors: Sequence[fmpq], constant: fmpq) -> tuple[fmpq, fmpq, float]:
        """The least and greatest value of g on the wire's range, and its steepest slope anywhere."""
        start, stop = self.wire.low, self.wire.high
        # Left of all knots, g(u) = offset + slope · u. Passing any hinge adds factor · (u - knot).
        offset, slope = constant, ZERO
        changes = [(start, ZERO), (stop, ZERO)]
        for (side, knot), factor in zip(self.hinges, factors, strict=True):
            changes.append((knot, factor))
            if side < 0:
                offset, slope = offset + factor * knot, slope - factor
        values, steepest = [], abs(slope)
        for knot, factor in sorted(changes, key=lambda change: change[0]):
            if start <= knot <= stop:
                values.append(offset + slope * knot)
            offset, slope = offset - factor * knot, slope + factor
            steepest = max(steepest, abs(slope))
        return min(values), max(values), abs_above(steepest)
