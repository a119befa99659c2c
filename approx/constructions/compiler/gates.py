"""The gates of the compiler. Each takes wires and gives a wire, and its comments prove that wire's claims."""

import math
from collections.abc import Sequence
from itertools import pairwise

from flint import arb, fmpq

from approx.constructions.compiler.circuit import (
    ONE,
    ZERO,
    Circuit,
    Hinge,
    Wire,
    abs_above,
    combination,
    exact,
    rounded_up,
)

PIECES = (1, *(last << folds for folds in range(27) for last in (2, 3)))
"""The numbers of chords that a square can have."""


def square_size(pieces: int) -> int:
    """About how many weights `square` takes."""
    last = 3 if pieces % 3 == 0 else 2
    return 1 if pieces == 1 else 7 * round(math.log2(pieces / last)) + 4 * last - 3


def square(circuit: Circuit, wire: Wire, pieces: int) -> Wire:
    """meaning², within (range / pieces)² / 8 and what the wire's own error causes."""
    low, high = wire.low, wire.high
    least = ZERO if low <= 0 <= high else min(low**2, high**2)
    most = max(low**2, high**2)
    if pieces == 1 or low == high:
        # The chord of u² lies between 0 and (high - low)² / 4 above it. Half of that is taken off.
        sag = (high - low) ** 2 / 8
        return wire.scaled(low + high, -low * high - sag).standing_for(least, most, abs_above(sag))

    # Let v be the computed value, but no less than `low`. It is still within `error` of the meaning, so
    # |v² - meaning²| ≤ error · (2 · reach + error). From here on the gate is to give v².
    passed_on = wire.error * (2 * wire.reach + wire.error)
    width = high + exact(wire.error) - low

    # With t = v - low in [0, width], v² = low² + 2·low·t + t². A hinge at a knot ≥ 0 is the same for the
    # computed value as for v, so the first hinges give t and all that is needed of it.
    t = wire.as_computed().scaled(ONE, -low)
    total, linear = Wire.constant(low**2), 2 * low
    last = 3 if pieces % 3 == 0 else 2
    while pieces > last:
        # With a = max(t - width/2, 0), t' = t - 2a lies in [0, width/2], and t² = t'² + 2·width·a exactly.
        units = circuit.hinges(t, [(1, ZERO), (1, width / 2)])
        total = combination([(ONE, total), (ONE, units.sum([linear, 2 * width]))])
        t = units.sum([ONE, fmpq(-2)])
        width, pieces, linear = width / 2, pieces // 2, ZERO

    # The chords of t² on cells of this length lie between 0 and step² / 4 above it.
    step = width / last
    knots: list[Hinge] = [(1, k * step) for k in range(1, last)]
    if t.low < 0 or linear:
        chords = circuit.hinges(t, [(1, ZERO), *knots]).sum([linear + step, *[2 * step] * len(knots)])
    else:
        bends = circuit.hinges(t, knots).sum([2 * step] * len(knots))
        chords = combination([(step, t), (ONE, bends)])
    result = combination([(ONE, total), (ONE, chords)], -(step**2) / 8)
    return result.standing_for(least, most, rounded_up(abs_above(step**2 / 8) + passed_on))


def product(circuit: Circuit, a: Wire, b: Wire, pieces: tuple[int, int]) -> Wire:
    """The product of two meanings, as a difference of two squares."""
    if a.low == a.high or b.low == b.high:
        return b.scaled(a.low) if a.low == a.high else a.scaled(b.low)
    a, b = circuit.settled(a), circuit.settled(b)
    corners = [x * y for x in (a.low, a.high) for y in (b.low, b.high)]
    # For operands that are off by α and β, (a + α)(b + β) - ab = αb + βa + αβ.
    passed_on = a.error * b.reach + b.error * a.reach + a.error * b.error

    # For the computed values x and y, and any r and s, xy = ((x/r + y/s)² - (x/r - y/s)²) · rs/4.
    x, y = a.as_computed(), b.as_computed()
    r, s = x.high - x.low, y.high - y.low
    plus = square(circuit, combination([(1 / r, x), (1 / s, y)]), pieces[0])
    minus = square(circuit, combination([(1 / r, x), (-1 / s, y)]), pieces[1])
    result = combination([(r * s / 4, plus), (-r * s / 4, minus)])
    return result.standing_for(min(corners), max(corners), passed_on)


def absolute(circuit: Circuit, wire: Wire) -> Wire:
    """|meaning|."""
    if wire.low >= 0 or wire.high <= 0:
        return wire.scaled(ONE if wire.low >= 0 else -ONE)
    return circuit.hinges(wire, [(1, ZERO), (-1, ZERO)]).sum([ONE, ONE])


def maximum(circuit: Circuit, a: Wire, b: Wire) -> Wire:
    """The greater of two meanings. It moves by no more than the one that moves more."""
    a, b = sorted((a, b), key=lambda wire: len(wire.terms))
    a = circuit.settled(a)
    x, y = a.as_computed(), b.as_computed()
    result = combination([(ONE, x), (ONE, circuit.relu(combination([(ONE, y), (-ONE, x)])))])
    return result.standing_for(max(a.low, b.low), max(a.high, b.high), max(a.error, b.error))


def folded(circuit: Circuit, wire: Wire) -> Wire:
    """A meaning of at least 0, mirrored in whole numbers until it lies in [0, 1]."""
    while wire.high > 1:
        # As the mirror is at least half way up, no image falls below 0.
        mirror = fmpq((wire.high / 2).ceil())
        wire = circuit.hinges(wire, [(1, ZERO), (1, mirror)]).sum([ONE, fmpq(-2)])
    return wire


def with_sign(circuit: Circuit, height: Wire, negative_part: Wire, slope: fmpq) -> Wire:
    """g(s) for an odd g, from the meanings g(|s|) and max(-s, 0). It needs 0 ≤ g(t) ≤ slope · t for t ≥ 0.

    Then g(s) = max(-g(|s|), g(|s|) - 2 · slope · max(-s, 0)), as the two signs of s show.
    """
    height = circuit.settled(height)
    return maximum(circuit, height.scaled(-ONE), combination([(ONE, height), (-2 * slope, negative_part)]))


def interpolants(
    circuit: Circuit, wire: Wire, knots: Sequence[fmpq], rows: Sequence[Sequence[fmpq]], group: int
) -> list[Wire]:
    """For each row of values, its linear interpolant at the meaning, which lies between the outer knots."""
    slopes = [
        [(v - u) / (b - a) for (a, b), (u, v) in zip(pairwise(knots), pairwise(row), strict=True)]
        for row in rows
    ]
    # Hinges open away from the flattest cell. Those with large factors then have small values, as for a root
    # at 0, and nothing large has to cancel.
    flat = min(range(len(knots) - 1), key=lambda cell: abs(slopes[0][cell]))
    side, edge = circuit.whole(wire)
    hinges = [(side, edge), *((-1 if j <= flat else 1, knots[j]) for j in range(1, len(knots) - 1))]
    units = circuit.hinges(wire, hinges)
    results = []
    for row, slope in zip(rows, slopes, strict=True):
        # On the flattest cell only the first hinge is not 0. There it is side · (u - edge).
        factors = [side * slope[flat], *(after - before for before, after in pairwise(slope))]
        results.append(units.sum(factors, row[flat] + slope[flat] * (edge - knots[flat]), group))
    return results


def chebyshev_sum(circuit: Circuit, y: Wire, series: Sequence[fmpq], pieces: Sequence[int]) -> Wire:
    """Σ series[k] · T_k(meaning), for a meaning in [-1, 1] and an even degree, at one square a degree."""
    T = {0: Wire.constant(ONE), 1: circuit.settled(y)}
    degree = len(series) - 1
    for k in range(1, degree // 2 + 1):
        T[k] = circuit.settled(T[k])
        # T_2k = 2 T_k² - 1.
        T[2 * k] = square(circuit, T[k], pieces[2 * k]).scaled(fmpq(2), -ONE).within(-ONE, ONE)
        if k == 1:
            continue
        # (T_k + T_(k-1))² = 1 + (T_2k + T_(2k-2))/2 + T_(2k-1) + T_1.
        both = square(circuit, combination([(ONE, T[k]), (ONE, T[k - 1])]), pieces[2 * k - 1])
        others = [(-ONE / 2, T[2 * k]), (-ONE / 2, T[2 * k - 2]), (-ONE, T[1])]
        T[2 * k - 1] = combination([(ONE, both), *others], -ONE).within(-ONE, ONE)
    return combination((factor, T[k]) for k, factor in enumerate(series))


def length(circuit: Circuit, a: Wire, b: Wire, folds: int) -> Wire:
    """√(a² + b²), by folding the plane about ever flatter lines until the point lies almost on the x axis."""
    a, b = absolute(circuit, a), absolute(circuit, b)
    longest = exact(rounded_up(math.hypot(a.reach, b.reach)))
    # The length of the computed point is within a.error + b.error of the true one. It is at most `radius`.
    passed_on = rounded_up(a.error + b.error)
    radius = longest + exact(passed_on)
    # A coordinate may be computed a little below 0. Its ReLU is then still nearer to the meaning.
    x, y = (circuit.relu(wire.as_computed()) for wire in (a, b))

    # The point has an angle in [0, sector]. Turning and mirroring keep its length exactly.
    sector = arb.pi() / 2
    for fold in range(folds + 1):
        t = exact(math.tan(float(sector) / 4))
        cos, sin = (1 - t**2) / (1 + t**2), 2 * t / (1 + t**2)
        turn = 2 * arb(t).atan()
        sector = turn.max(sector - turn)
        x, y = combination([(cos, x), (sin, y)]).within(ZERO, radius), combination([(-sin, x), (cos, y)])
        if fold < folds:
            height = exact(rounded_up(float(sector.sin().upper()))) * radius
            x, y = circuit.relu(x), absolute(circuit, y.within(-height, height))

    # Now the angle is within ±sector, so x lies between (1 - dip) · length and the length.
    dip = exact(rounded_up(float((2 * (sector / 2).sin() ** 2).upper())))
    return x.scaled(2 / (2 - dip)).standing_for(
        ZERO, longest, abs_above(radius * dip / (2 - dip)) + passed_on
    )


def choice(circuit: Circuit, h: Wire, yes: Wire, no: Wire, ramp: float) -> tuple[Wire, float]:
    """`yes` where h ≥ 0 and `no` where h ≤ -width, with some value between the two elsewhere.

    Returns:
        The wire, and that width.
    """
    off, margin = circuit.relu(h.scaled(-ONE)), 0.0
    if off.error:
        # The margin is a power of two, so it is stored exactly, and subtracting it gives the right sign.
        margin = 2.0 ** math.frexp(max(off.error, 2.0**-120))[1]
        off = circuit.relu(off.as_computed().scaled(ONE, -exact(margin)))
    # The computed unit is exactly 0 where h ≥ 0. Where h ≤ -width it is at least `ramp`, even after rounding.
    width = rounded_up(2 * margin + 1.01 * ramp + 2.0**-120 * bool(margin))
    off = off.as_computed()
    off = off.within(ZERO, off.high)

    no = circuit.settled(no)
    step = circuit.settled(combination([(ONE, yes.as_computed()), (-ONE, no.as_computed())]))
    steepness = exact(step.reach) / exact(ramp)
    # max(±step - steepness · off, 0) is the positive or the negative part of the step where off = 0, and is 0
    # where off ≥ ramp. A part that only the errors can cause is left out, which brings the result no further
    # from `yes` than `no` is from its own meaning.
    parts = [(ONE, no.as_computed())]
    for side, can_occur in ((ONE, yes.high > no.low), (-ONE, yes.low < no.high)):
        if can_occur:
            parts.append((side, circuit.relu(combination([(side, step), (-steepness, off)]))))
    low, high = min(yes.low, no.low), max(yes.high, no.high)
    return combination(parts).standing_for(low, high, max(yes.error, no.error)), width
