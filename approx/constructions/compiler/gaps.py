"""A proved bound on the distance between a function of one variable and a polynomial, on an interval."""

import math
from dataclasses import dataclass

import numpy as np
from flint import arb, arb_series, ctx, fmpq, fmpq_poly

from approx.constructions.compiler.circuit import abs_above, exact, rounded_up
from approx.constructions.compiler.functions import NotSmooth
from approx.constructions.compiler.graph import Node, enclosure, series
from approx.targets.intervals import NotEnclosed, ends, interval

ORDER = 9
"""The order of the remainder in Taylor's formula."""
BITS = 96
MAX_PARTS = 1500
"""The most parts into which one interval is cut."""
CLOSE = 1.01

GRID = np.linspace(-1, 1, 65)
_POWERS = GRID[:, None] ** np.arange(ORDER)
# Between two points of the grid, a function passes the larger of its two values by at most h²/8 · max|p''|,
# with h = 1/32. The second derivative of s^k is at most k(k - 1). The last term covers the float64 sums.
_BETWEEN = np.array([k * (k - 1) / 8192 + 1e-13 for k in range(ORDER)])


@dataclass(frozen=True)
class Gap:
    """The distance is at most `bound`. The largest that was seen is at `place`."""

    bound: float
    place: float


def gap(f: Node, variable: Node, polynomial: fmpq_poly, low: float, high: float, expected: float) -> Gap:
    """Bound |f - polynomial| on [low, high].

    The interval is cut until each part's bound is close to `expected`, or to a distance that was seen. These
    two only decide when to stop: the result is the largest of the parts' bounds, whatever they are.
    """
    bound, seen, place = 0.0, 0.0, low
    waiting, parts = [(low, high)], 0
    with ctx.workprec(BITS):
        while waiting:
            a, b = waiting.pop()
            upper, attained, where = _on_part(f, variable, polynomial, a, b, CLOSE * max(expected, seen))
            if attained > seen:
                seen, place = attained, where
            middle, parts = a / 2 + b / 2, parts + 1
            if upper <= CLOSE * max(expected, seen) or parts > MAX_PARTS or not a < middle < b:
                bound = max(bound, upper)
            else:
                waiting += [(a, middle), (middle, b)]
    return Gap(bound, place)


def _on_part(
    f: Node, variable: Node, polynomial: fmpq_poly, a: float, b: float, enough: float
) -> tuple[float, float, float]:
    """An upper bound on [a, b], and then a distance that is nearly attained, with its place."""
    # With u = middle + radius · s, the part is -1 ≤ s ≤ 1, and the polynomial is Σ q[k] s^k exactly.
    middle, radius = (exact(a) + exact(b)) / 2, (exact(b) - exact(a)) / 2
    q: list[fmpq] = polynomial(fmpq_poly([middle, radius])).coeffs()
    q += [fmpq(0)] * (ORDER - len(q))
    upper, attained, where = math.inf, 0.0, float(middle)
    try:
        at_middle = series(f, {variable: arb_series([arb(middle), arb(radius)], prec=ORDER)}, ORDER)
        differences = [at_middle[k] - q[k] for k in range(ORDER)]
        attained = float(differences[0].abs_lower())
        # Taylor's formula: f = Σ at_middle[k] s^k + c s^ORDER, where c is that coefficient at some point of
        # the part. A series about the ball that holds the whole part encloses c.
        whole = arb_series([arb(a).union(arb(b)), arb(radius)], prec=ORDER + 1)
        remainder = series(f, {variable: whole}, ORDER + 1)[ORDER]
    except NotSmooth:
        pass
    else:
        centres = np.array([float(difference.mid()) for difference in differences])
        left_out = [float(remainder.abs_upper()), *(float(difference.rad()) for difference in differences)]
        rest = sum([*left_out, *map(abs_above, q[ORDER:]), 2.0**-1000])
        if np.abs(centres).max() < 1e300 and rest < 1e300:
            on_grid = np.abs(_POWERS @ centres)
            upper = rounded_up(float(on_grid.max() + _BETWEEN @ np.abs(centres)) + rest)
            if on_grid.max() - rest > attained:
                attained = float(on_grid.max()) - rest
                where = float(middle) + float(radius) * float(GRID[on_grid.argmax()])
            if upper <= enough or rest <= 100 * enough:
                return upper, attained, where

    # Near a kink or a root there is no series, or a poor one. There the two ranges are compared.
    try:
        least, most = ends(enclosure(f, {variable: interval(a, b)}))
    except NotEnclosed:
        return upper, attained, where
    apart = max(abs_above(exact(most) - q[0]), abs_above(q[0] - exact(least)))
    return min(upper, rounded_up(apart + math.fsum(map(abs_above, q[1:])))), attained, where
