"""A measured slope with its interval, and the verdict on a predicted exponent."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from math import ceil
from typing import TYPE_CHECKING

import numpy as np

from verify.judging.slopes.estimates import Estimate
from verify.judging.symbols import is_lower
from verify.judging.verdict import Verdict

if TYPE_CHECKING:
    from bounds import Bound

RESOLUTION = 0.001
"""The least half-width: a finite range of sizes cannot tell apart exponents so close."""
NEAR = 0.2
"""A rate is attained if the interval comes within this share of the margin of it."""


@dataclass(frozen=True)
class RateFit:
    """The fit of error = C size^slope log(size)^log_power.

    Attributes:
        slope: The mean of the seeds' own slopes. Negative when errors fall as the size grows.
        interval: Its 95% interval, widened for a slow transient and for errors that are `curved`.
        log_power: The power of the logarithm that was divided out.
        slope_of_mean: The same fit to the mean error, which rare large errors can slow.
        curved: Whether the slope is still changing at the largest size.
        problem: Why these errors cannot decide a rate, or None.
        flattened: The slope over the last sizes, if the curve is clearly flatter there than before.
        local: For errors without noise, the sizes and the slope that leads up to each.
        shrinks: Whether the size tends to 0, as a step h does. A larger slope is then the better one.
        runs: About how many runs there are at a size.
        lower: Whether the fit was made to judge a lower bound, which errors break by falling too fast.
        shifted: The best slope that fits as well once log(size) may be log(size / unit), if a unit helps.

    Examples:
        >>> fit = verify.fit_rate([10, 100, 1000], [1, 0.1, 0.01], deterministic=True)
        >>> fit.verdict(-1).attained, fit.verdict(-0.5).attained
        (True, False)
    """

    slope: float
    interval: tuple[float, float]
    log_power: float = 0
    slope_of_mean: float = field(default=np.nan, repr=False)
    curved: bool = False
    problem: str | None = None
    flattened: float | None = field(default=None, repr=False)
    local: tuple[tuple[float, float], ...] = field(default=(), repr=False)
    shrinks: bool = field(default=False, repr=False)
    runs: float = field(default=1, repr=False)
    _estimates: tuple[Estimate, ...] = field(default=(), repr=False)
    lower: bool = field(default=False, repr=False)
    shifted: float | None = field(default=None, repr=False)

    @property
    def _sign(self) -> int:
        """The way in which a slope goes to break the claim."""
        return -1 if self.shrinks != self.lower else 1

    def sharpened(self, exponent: float, by: float) -> float:
        """The exponent of a claim that is stronger by this much."""
        return exponent - self._sign * by

    def mirrored(self) -> RateFit:
        """From the fit of the errors' reciprocals, that of the errors, to be held against a lower bound."""
        negated = self.restated(reciprocal=True)
        local = tuple((size, -slope) for size, slope in self.local)
        return replace(negated, local=local, shrinks=self.shrinks, lower=True)

    def restated(self, power: float = 0, reciprocal: bool = False) -> RateFit:
        """The fit of these errors times size^power; if `reciprocal`, then put in terms of 1 / size."""
        if not (power or reciprocal):
            return self
        sign = -1 if reciprocal else 1
        low, high = sorted(sign * (end + power) for end in self.interval)

        def moved(slope: float | None) -> float | None:
            return None if slope is None else sign * (slope + power)

        return replace(
            self,
            slope=sign * (self.slope + power),
            interval=(low, high),
            slope_of_mean=sign * (self.slope_of_mean + power),
            flattened=moved(self.flattened),
            shifted=moved(self.shifted),
            local=tuple((size**sign, sign * (slope + power)) for size, slope in self.local),
            shrinks=self.shrinks != reciprocal,
            _estimates=tuple(e._replace(value=sign * (e.value + power)) for e in self._estimates),
        )

    def verdict(self, exponent: float, margin: float = 0.1) -> Verdict:
        """Judge the claim that errors fall at least as fast as size^exponent, times the log factor.

        `violated`: the interval lies on the worse side of the exponent. `holds`: it does not, and it rules
        out a rate slower by `margin`. Otherwise `inconclusive`. The rate is `attained` if it holds and
        the interval comes within a fifth of the margin of it.
        """
        exponent = float(exponent)
        if not (np.isfinite(exponent) and margin > 0):
            raise ValueError(f"Give a finite exponent and a positive margin; got {exponent} and {margin}.")
        if self.shrinks and exponent < 0:
            reason = "For a step or a width h that shrinks, an order is positive; or else the size is 1/h."
            return Verdict("inconclusive", reason)
        return self.judged(exponent, margin).resting_on(_BareExponent(self, exponent))

    def beside(self, exponent: float) -> str:
        """The slope and its interval beside the exponent, as the start of a sentence."""
        low, high = self.interval
        return f"slope {self.slope:z.3f} [{low:z.3f}, {high:z.3f}] against {exponent:z.3f}"

    def judged(self, exponent: float, margin: float) -> Verdict:
        """As `verdict`, for an exponent that a statement gave, and so with no checks and no evidence."""
        if self.problem:
            return Verdict("inconclusive", self.problem)

        def excess(slope: float) -> float:
            return self._sign * (slope - exponent)

        low, high = sorted(map(excess, self.interval))
        chances = [e._replace(value=excess(e.value)).chance_if_at_most(0) for e in self._estimates]
        p_value = max(chances, default=None)
        found, slower = self.beside(exponent).capitalize(), exponent + self._sign * margin
        further = "Smaller sizes" if self.shrinks else "Larger sizes"
        rare = f"{found}, but a few large errors give the mean a slope of {self.slope_of_mean:.3f}."
        unsettled = Verdict("inconclusive", f"{rare} More seeds would settle it.", p_value)
        if low > 0:
            if self.lower and excess(self.slope_of_mean) < min(low, margin):
                return unsettled  # Rare large errors may keep the mean above a lower bound.
            if self.shifted is not None and excess(self.shifted) <= 0:
                cause = "a constant inside the logarithm, which changes no order, explains that as well"
                return Verdict("inconclusive", f"{found}, but {cause}. Judge the level to settle it.")
            broken = "below what the lower bound allows" if self.lower else "worse than claimed"
            return Verdict("violated", f"{found}: {broken}.", p_value, False)
        if self.flattened is not None and excess(self.flattened) >= margin:
            turns = "steepens" if self.lower else "flattens"
            cause = f"the curve {turns} to a slope of {self.flattened:z.2f} at its end"
            return Verdict("inconclusive", f"{found}, but {cause}. {further} would settle it.", p_value)
        if high >= margin:
            if self.curved or not self._estimates:
                cause, remedy = "the slope is still changing too fast", further
            else:
                cause, remedy = "the interval is too wide", self._more_seeds(excess(self.slope), margin)
            reason = f"{found}: {cause} to rule out {slower:z.3f}. {remedy} would settle it."
            return Verdict("inconclusive", reason, p_value)
        if excess(self.slope_of_mean) >= margin:
            return unsettled
        attained = bool(high >= -NEAR * margin)
        return Verdict("holds", f"{found}: {attainment(attained, self.lower)}.", p_value, attained)

    def _more_seeds(self, excess: float, margin: float) -> str:
        """Any interval that is narrower than the margin gives a verdict, wherever it lies."""
        main = self._estimates[0]
        # Two standard errors make a half-width, and a third allows for the slope to move.
        room = max(margin - excess, excess, margin / 2)
        factor = max((3 * main.error / room) ** 2, 2)
        if self.runs < 2:
            return f"About {ceil(factor)} times as many runs, or a wider range of sizes,"
        return f"About {ceil(self.runs * factor):,} seeds, or a wider range of sizes,"


def attainment(attained: bool, lower: bool) -> str:
    """The words for a rate that holds."""
    if attained:
        return "the rate is attained"
    return f"{'well above the lower bound' if lower else 'better than claimed'}, so the rate is not attained"


@dataclass(frozen=True)
class _BareExponent:
    """Evidence that knows no statement. It speaks of a symbol only if no other has this exponent."""

    fit: RateFit
    exponent: float
    slack = None

    def sharpeners(self, statement: Bound) -> dict[str, Callable[[float], Verdict]]:
        symbols = [name for name in statement.free if self._is_power_of(name, statement)]
        return {symbols[0]: self._sharpened} if len(symbols) == 1 and not is_lower(statement) else {}

    def _sharpened(self, by: float) -> Verdict:
        return self.fit.judged(self.fit.sharpened(self.exponent, by), margin=0.1)

    def _is_power_of(self, name: str, statement: Bound) -> bool:
        if name in statement.constants:
            return False
        try:
            power = statement.exponents(name)[0]
        except ValueError:  # The statement is no power of this symbol.
            return False
        return bool(power.is_number and abs(float(power) - self.exponent) < RESOLUTION)
