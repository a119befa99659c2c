"""The last whole number at which a formula is above a level.

The search runs from the right. A range is dropped once interval arithmetic proves the formula low
on all of it, and is solved once it proves the formula monotone there; any other range is halved.
So no bump is missed, however narrow or far out. Single points are judged in ball arithmetic.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import mpmath as mp
from flint import arb, fmpq

from bounds.arithmetic import balls
from bounds.arithmetic.balls import Number
from bounds.arithmetic.enclosures import around, ends, lower, upper
from bounds.arithmetic.errors import TooLarge, Undefined, Unresolved
from bounds.language import folding
from bounds.language.folding import Tree
from bounds.values.ranges import INPUT, INTERVALS, LOG_INPUT, SMOOTHED, Rules, enclose

LARGEST = 10**1000
MOST_RANGES = 1500
_SPARE_BITS = 200
_BITS_STEP = 512
_TIE = fmpq(1, 2**8000)
_APPROACHES = "never gets there; it only approaches that value"


class NoCrossing(ValueError):
    """The formula does not settle at or below the level, or that could not be proved.

    Examples:
        >>> try:
        ...     bounds.parse("1 + 1/m").samples("m", epsilon=0.5)
        ... except NoCrossing:
        ...     print("never")
        never
    """


class Unproved(NoCrossing):
    """The formula may settle, but its tail could not be bounded."""


class Problem(NamedTuple):
    """Equal forms of a folded formula in the input `INPUT`, and the level.

    Later forms lose fewer digits for a large input, but may lack a value where the first has one.
    """

    forms: Sequence[Tree]
    level: Number


class _Point(NamedTuple):
    """The formula at one whole number.

    `side` is 1 above the level or without a value, 0 on it and -1 below it. It is None if the formula and the
    level agree to thousands of digits, yet are not proved equal. `excess`, the distance above the level
    relative to it, only guides the choice of the next point.
    """

    side: int | None
    excess: arb | None = None


class _Survey(NamedTuple):
    """What is certain about the formula on a range."""

    least: mp.mpf
    most: mp.mpf
    falling: bool
    rising: bool


class Search:
    """The search for one formula and one level.

    Args:
        build: Gives the problem at flint's working precision.
        strict: Whether the level itself counts as above.
        exact_side: The sign of formula minus level at a point, by algebra. It settles ties, as no ball can.
    """

    def __init__(
        self,
        build: Callable[[], Problem],
        strict: bool = False,
        exact_side: Callable[[int], int] | None = None,
    ) -> None:
        self._build, self._strict, self._exact_side = build, strict, exact_side
        self._problems: dict[int, Problem] = {}
        self._point = cache(self._judge)
        self._gap = cache(self._minus_level)

    def first_settled(self, most_ranges: int = MOST_RANGES) -> int:
        """The least x >= 1 from which the formula is never above the level."""
        try:
            start = balls.refine(lambda: self._last_above(most_ranges), _bits_at(1)) + 1
        except Unresolved as error:
            raise NoCrossing(f"cannot be followed, as {error}") from None
        # An interval's end may be a limit, as of 1/(1 + 1/log(x)) at 1, which is not a value.
        for candidate in (start, start + 1):
            if not self.above(candidate):
                return candidate
        raise Unproved("lies too close to that value to tell where it settles")

    def above(self, x: int) -> bool:
        """Whether the formula is above the level at x."""
        side = self._point(x).side
        if side is None and self._point(x + 1).side is None:
            # One such point is a tie. Two in a row mean that the formula creeps along the level.
            raise NoCrossing(_APPROACHES)
        return side == 1 or (self._strict and not side)

    def is_negative(self, x: int) -> bool:
        """Whether the formula is below 0 at x, for a positive level."""
        excess = self._point(x).excess
        return excess is not None and excess < -1

    def _problem(self) -> Problem:
        """Folding many stages costs more than the search, so it is done once for each precision."""
        bits = balls.working_bits()
        if bits not in self._problems:
            self._problems[bits] = self._build()
        return self._problems[bits]

    def _judge(self, x: int) -> _Point:
        too_far = NoCrossing(f"cannot be followed as far as {balls.shown(fmpq(x))}")
        try:
            return balls.refine(lambda: self._certain_point(x), _bits_at(x))
        except TooLarge:
            raise too_far from None
        except Unresolved:
            if (tie := self._tie(x)) is None:
                raise too_far from None
            return tie
        except Undefined:
            return _Point(side=1)

    def _minus_level(self, place: int, bits: int) -> Tree:
        """One of the forms less the level. Inside the tree, a constant term can cancel the level exactly."""
        forms, level = self._problems[bits]
        return folding.add([forms[place], -level])

    def _excess(self, place: int, x: int) -> Number:
        level = self._problem().level
        inputs = {INPUT: fmpq(x), LOG_INPUT: balls.log(fmpq(x))}
        gap = folding.run(self._gap(place, balls.working_bits()), inputs)
        return gap if level == 0 else balls.multiply(gap, balls.power(level, -balls.ONE))

    def _certain_point(self, x: int) -> _Point:
        """The verdict of the first form whose ball lies on one side of the level."""
        for place in range(len(self._problem().forms)):
            # Only the first form speaks for the formula when it has no value.
            with suppress(Undefined if place else Unresolved):
                excess = self._excess(place, x)
                return _Point(balls.sign(excess), balls.ball(excess).mid())
        raise Unresolved(balls.UNRESOLVED)

    def _tie(self, x: int) -> _Point | None:
        """The verdict where no ball could tell, or None if the ball is wide and so says nothing."""
        if self._exact_side is not None:
            with suppress(Undefined):
                return _Point(self._exact_side(x), arb(0))
        with suppress(Undefined), balls.precision(balls.MOST_BITS):
            if balls.absolute(self._excess(0, x)) < _TIE:
                return _Point(None, arb(0))
        return None

    def _last_above(self, most_ranges: int) -> int:
        forms, level_ball = self._problem()
        # The upper end lets a plateau at the level itself, as in max(0.01, 1/x), count as low.
        level = upper(around(level_ball))
        pending: list[tuple[int, int | None]] = [(1, None)]  # The rightmost range is last.
        for _ in range(most_ranges):
            if not pending:
                return 0
            low, high = pending.pop()
            survey = _together([_survey(form, low, high) for form in forms])
            if high is None:
                last = self._in_tail(low, survey, level, forms[0])
            else:
                last = self._in_range(low, high, survey, level)
            if last is None:
                middle = _middle(low, high)
                pending += [(low, middle - 1), (middle, high)]
            elif last:
                return last
        raise Unproved("rises and falls too often to tell where it settles")

    def _in_range(self, low: int, high: int, survey: _Survey, level: mp.mpf) -> int | None:
        """The last point above the level in [low, high]; 0 if there is none; None if it must be halved."""
        if survey.most <= level:
            return self._pole(survey, high, low)
        monotone = survey.rising or survey.falling or high - low <= 1
        if (monotone or survey.least > level) and self.above(high):
            return high
        if not monotone:
            return None
        # The right end is low. So is all else, unless the formula falls through the level on its way.
        if survey.rising or not self.above(low):
            return 0
        return self._cross(low, high)

    def _in_tail(self, low: int, survey: _Survey, level: mp.mpf, form: Tree) -> int | None:
        """The same for all points from `low` on."""
        if survey.most <= level or (not survey.falling and _envelope(form, low) <= level):
            return self._pole(survey, low)
        if survey.least > level or (survey.rising and self.above(low)):
            raise NoCrossing(_never(survey))
        if survey.falling:
            return self._cross(low, self._past(low, survey.least, level)) if self.above(low) else 0
        if low >= LARGEST:
            raise self._unsettled()
        return None

    def _pole(self, survey: _Survey, *range_ends: int) -> int:
        """In a range that is low throughout, only an end can lack a value, as at a pole."""
        if not mp.isinf(survey.least):
            return 0
        return next((end for end in range_ends if self.above(end)), 0)

    def _unsettled(self) -> NoCrossing:
        if self.above(LARGEST):
            return NoCrossing("is still above it at 1e1000")
        return Unproved("could not be proved to stay there")

    def _past(self, low: int, least: mp.mpf, level: mp.mpf) -> int:
        """A point that is not above the level, for a formula that falls from `low` on."""
        high = _middle(low, None)
        while self.above(high):
            if high >= LARGEST:
                raise NoCrossing(_APPROACHES) if least >= level * (1 - 1e-12) else self._unsettled()
            aimed = self._secant(low, high) or LARGEST
            shortest_stride = high << 2 + high.bit_length() // 4
            longest_stride = min(high**8, LARGEST)
            low, high = high, min(max(2 * aimed, shortest_stride), longest_stride)
        return high

    def _secant(self, a: int, b: int) -> int | None:
        """Where the line through two points meets the level; in logarithms while they are far apart."""
        at_a, at_b = self._point(a).excess, self._point(b).excess
        if at_a is None or at_b is None:
            return None
        with balls.precision(_bits_at(max(a, b))):
            if 100 * abs(a - b) < min(a, b) or at_a <= -1 or at_b <= -1:
                guess = b + (a - b) * at_b / (at_b - at_a)
            else:
                log_a, log_b = at_a.log1p(), at_b.log1p()
                guess = b * ((arb(a) / b).log() * log_b / (log_b - log_a)).exp()
            if not abs(guess) < LARGEST**2:
                return None
            return int((guess + 0.5).mid().floor().mid().fmpz())

    def _cross(self, low: int, high: int) -> int:
        """The last point above the level in a range where the formula falls through it (Brent's rule)."""
        previous, latest = low, high
        steps = [mp.inf, mp.inf]
        while high - low > 1:  # `low` stays above the level, and `high` does not.
            guess = self._secant(previous, latest)
            if guess is None or not low <= guess <= high or _step(guess, latest) > steps[-2] / 2:
                guess = _middle(low, high)
            guess = min(max(guess, low + 1), high - 1)
            steps.append(_step(guess, latest))
            previous, latest = latest, guess
            low, high = (guess, high) if self.above(guess) else (low, guess)
        return low


def _bits_at(x: int) -> int:
    """Enough to tell x from x + 1, in a few coarse steps."""
    return _BITS_STEP * math.ceil((x.bit_length() + _SPARE_BITS) / _BITS_STEP)


def _survey(tree: Tree, low: int, high: int | None, rules: Rules = INTERVALS) -> _Survey:
    try:
        found = enclose(tree, low, high, rules)
    except Undefined:
        return _Survey(-mp.inf, mp.inf, falling=False, rising=False)
    least, most = ends(found.value)
    # Where the formula is not negative, its elasticity has the sign of its slope.
    slopes = [found.slope, found.elasticity] if least >= 0 else [found.slope]
    falling = any(upper(slope) <= 0 for slope in slopes)
    rising = any(lower(slope) >= 0 for slope in slopes)
    return _Survey(least, most, falling, rising and not falling)


def _together(surveys: list[_Survey]) -> _Survey:
    """All that is certain from equal forms of one formula."""
    least, most, falling, rising = zip(*surveys, strict=True)
    return _Survey(max(least), min(most), any(falling), any(rising) and not any(falling))


def _envelope(tree: Tree, low: int) -> mp.mpf:
    """A ceiling from `low` on, for a formula that falls but for its steps and waves."""
    falls = _survey(tree, low, None, SMOOTHED).falling
    return _survey(tree, low, low, SMOOTHED).most if falls else mp.inf


def _never(survey: _Survey) -> str:
    if survey.falling or not mp.isinf(survey.most):
        return f"never gets there; in the end it stays at or above {mp.nstr(survey.least, 4)}"
    return "never settles there; in the end it stays above"


def _middle(low: int, high: int | None) -> int:
    """Where to halve a range: in logarithms while it is wide."""
    if high is None:
        return max(32, low * low)
    return max(low + 1, math.isqrt(low * high) if high > 4 * low else (low + high + 1) // 2)


def _step(a: int, b: int) -> mp.mpf:
    return mp.mpf(abs(a - b)) / min(a, b)
