"""Exact values and means, each held against the value of a bound."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from math import ceil
from typing import TYPE_CHECKING, Protocol

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtr, stdtrit

from verify.intervals import ONE_SIDED_LEVEL
from verify.judging.slopes.estimates import labels
from verify.judging.slopes.fitting import NEAR_FLOAT64
from verify.judging.slopes.local_orders import last_digit
from verify.judging.symbols import as_size, is_form_of, is_lower
from verify.judging.verdict import ONE_SEED, Array, Sharpeners, Verdict

if TYPE_CHECKING:
    from bounds import Bound


ROUNDING = 1e-9
"""A computed error within this share of its bound is equal to it."""


class Cases(Protocol):
    """Measurements in some cases, each of which has a limit of its own."""

    @property
    def lower(self) -> bool:
        """Whether the limits are lower ones."""

    @property
    def value(self) -> Array:
        """What is held against the limit in each case."""

    def against(self, limit: Array) -> Verdict:
        """The verdict on these limits."""


@dataclass(frozen=True, eq=False)
class Enclosures:
    """Values that are each known to lie between two ends. If `lower`, their limits are lower ones.

    Values that were merely computed have a `rounding`, which is how far each may be off. A value that breaks
    its limit by no more than that decides nothing.
    """

    low: Array
    high: Array
    lower: bool = False
    rounding: Array | None = None

    @classmethod
    def of_computed(cls, values: Array, lower: bool) -> Enclosures:
        """Errors from float arithmetic, which may have been written to a few digits."""
        rounding = np.zeros_like(values)
        sizes = np.abs(values)
        usable = np.isfinite(sizes) & (sizes > 0)
        if (values[usable] % 1).any():  # Counts are exact.
            rounding[usable] = sizes[usable] * last_digit(sizes[usable])
        # An error is often a difference of numbers near 1, whose last bits are then its leading ones.
        cancelled = np.minimum(NEAR_FLOAT64, 1e-3 * sizes)
        return cls(values, values, lower, np.maximum(rounding, cancelled))

    @property
    def value(self) -> Array:
        return (self.low + self.high) / 2

    def against(self, limit: Array) -> Verdict:
        if not limit.size or np.isnan([self.low, self.high, limit]).any():
            return Verdict("inconclusive", "There is no measurement, or one is not a number.")
        with np.errstate(invalid="ignore"):  # An infinite value meets an infinite limit.
            least, most = (
                (limit - self.high, limit - self.low) if self.lower else (self.low - limit, self.high - limit)
            )
        broken, open_ = least > 0, most > 0
        if self.rounding is not None:
            open_ &= ~np.isclose(self.low, limit, rtol=ROUNDING, atol=0)
            broken = open_ & ~(np.isfinite(least) & (least <= self.rounding))
        cases = broken if broken.any() else np.full(len(limit), True)
        value, count = self.value, len(limit)
        worst = np.argmax(np.where(cases, _ratios(value, limit, self.lower), -np.inf))
        figures = _side_by_side(value[worst], limit[worst], must_differ=bool(broken.any()))
        if broken.any():
            side = "Below" if self.lower else "Above"
            return Verdict("violated", f"{side} the bound in {broken.sum()} of {count}; at worst {figures}.")
        if open_.any():
            return Verdict("inconclusive", f"Too close to call in {open_.sum()} of {count}: {figures}.")
        return Verdict("holds", f"Within the bound in {count} of {count}; at closest {figures}.")


def _ratios(value: Array, limit: Array, lower: bool) -> Array:
    """How near each value is to its limit. Above 1, it is beyond it."""
    small, large = (limit, value) if lower else (value, limit)
    return np.divide(small, large, out=np.where(small > large, np.inf, 0.0), where=large > 0)


def _side_by_side(value: float, limit: float, must_differ: bool) -> str:
    """To three digits, or to as many as show the difference."""
    telling = (digits for digits in range(3, 18) if f"{value:.{digits}g}" != f"{limit:.{digits}g}")
    digits = next(telling, 3) if must_differ else 3
    return f"{value:.{digits}g} against a bound of {limit:.{digits}g}"


@dataclass(frozen=True, eq=False)
class Means:
    """Runs and the case of each, judged by their mean.

    Cases without repeats are judged in pools: `pool` then gives the pool of each case.
    If `lower`, the means must not lie below their limits.
    """

    values: Array
    case: NDArray[np.intp]
    pool: NDArray[np.intp] | None = None
    lower: bool = False

    @classmethod
    def of(cls, values: ArrayLike, case: ArrayLike) -> Means:
        """From each run's value and the number of its case."""
        return cls(np.ravel(np.asarray(values, dtype=float)), np.ravel(case))

    @property
    def value(self) -> Array:
        return np.bincount(self.case, self.values) / np.bincount(self.case)

    def against(self, limit: Array) -> Verdict:
        values, group = self.values, self.case
        if diverged := int(np.sum(~np.isfinite(values))):
            return Verdict("inconclusive", f"{diverged} of {len(values)} runs diverged. Run them again.")
        if self.pool is not None:
            # Each run is scaled to the mean limit of its pool, which keeps its ratio to its own limit.
            group, own = self.pool[self.case], np.maximum(limit[self.case], 1e-100)
            limit = np.bincount(group, own) / np.bincount(group)
            values = values * limit[group] / own
        runs, cases = np.bincount(group), len(limit)
        if not runs.size or runs.min() < 2:
            return Verdict("inconclusive", ONE_SEED)

        mean = np.bincount(group, values) / runs
        error = np.sqrt(np.bincount(group, (values - mean[group]) ** 2) / (runs - 1) / runs)
        beyond = limit - mean if self.lower else mean - limit
        score = np.divide(beyond, error, out=np.where(beyond > 0, np.inf, -np.inf), where=error > 0)
        quantile = stdtrit(runs - 1, 1 - ONE_SIDED_LEVEL)
        worst = np.argmax(score / quantile)
        p_value = min(1.0, cases * float(stdtr(runs - 1, -score).min()))
        holds = score[worst] <= -quantile[worst]
        # Where every case is safe, the one to show is the nearest to its bound, as the slack is.
        shown = np.argmax(_ratios(mean, limit, self.lower)) if holds else worst
        spread = quantile[shown] * error[shown] * (error[shown] > ROUNDING * abs(mean[shown]))
        reason = f"Mean {mean[shown]:.3g} ± {spread:.2g}"
        reason += f" against a bound of {limit[shown]:.3g}"
        reason += f", the {'closest' if holds else 'worst'} of {cases} cases." if cases > 1 else "."
        if p_value < ONE_SIDED_LEVEL:
            return Verdict("violated", reason, p_value)
        if holds:
            return Verdict("holds", reason, p_value)
        if abs(score[worst]) < 0.5:
            return Verdict("inconclusive", f"{reason} Only many more seeds could part the two.", p_value)
        # The gap must grow to about three standard errors, or to four for a violation among many cases.
        factor = max(((3 if score[worst] < 0 else 4) / score[worst]) ** 2, 2)
        remedy = f"About {ceil(factor)} times as many seeds would settle it."
        return Verdict("inconclusive", f"{reason} {remedy}", p_value)


@dataclass(frozen=True, eq=False)
class Level:
    """Cases and their limits. Where known, also the statement and its symbols' values in each case.

    `by_term` sharpens the symbols that stand in only some of the statement's terms.
    """

    cases: Cases
    limit: Array
    judged: Bound | None = None
    symbols: Mapping[str, Array] = field(default_factory=dict)
    by_term: Sharpeners = field(default_factory=dict)

    @property
    def verdict(self) -> Verdict:
        return self.cases.against(self.limit).resting_on(self)

    @property
    def slack(self) -> float | None:
        value = self.cases.value
        comparable = (value > 0) & (self.limit > 0)
        if not comparable.any():
            return None
        ratios = self.limit[comparable] / value[comparable]
        return float(1 / ratios.max() if self.cases.lower else ratios.min())

    def sharpeners(self, statement: Bound) -> Sharpeners:
        if self.judged is None or not is_form_of(statement, self.judged):
            return {}
        if is_lower(statement) != self.cases.lower:
            return {}
        # To sharpen a fixed symbol, or one in an exponent, only shrinks the bound. The slack measures that.
        exponents = [power.exp for power in self.judged.expr.atoms(sp.Pow)]
        in_exponents = {symbol.name for exponent in exponents for symbol in exponent.free_symbols}
        return {
            name: self.by_term.get(name, partial(self._sharpened, as_size(x)))
            for name, x in self._varied.items()
            if name not in in_exponents
        }

    def moved_with(self, name: str) -> list[str]:
        """The other symbols that rise or fall whenever this one does, and only then."""
        ranks = {other: labels(x) for other, x in self._varied.items()}
        own = ranks.pop(name)
        return [other for other, x in ranks.items() if (x == own).all() or (x == own.max() - own).all()]

    @property
    def _varied(self) -> dict[str, Array]:
        values = {name: np.asarray(x, dtype=float) for name, x in self.symbols.items()}
        return {name: x for name, x in values.items() if ((x > 0) & np.isfinite(x)).all() and np.ptp(x) > 0}

    def _sharpened(self, size: Array, by: float) -> Verdict:
        with np.errstate(over="ignore", under="ignore", invalid="ignore"):
            factor = size ** (by if self.cases.lower else -by)
            return self.cases.against(np.where(self.limit > 0, self.limit * factor, self.limit))


def at_most(lower: ArrayLike, upper: ArrayLike, bound: ArrayLike) -> Verdict:
    """Judge `value <= bound` in every case, where each value is known to lie in `[lower, upper]`.

    Args:
        lower: The least that each value can be.
        upper: The most that it can be. For exact values, give the same array twice.
        bound: A number, or one for each case.

    Returns:
        `violated` if some enclosure lies above its bound, and `holds` if all lie within theirs.

    Examples:
        >>> [str(at_most(0.9, 1.1, bound)) for bound in (2, 1, 0.5)]
        ['holds', 'inconclusive', 'violated']
    """
    arrays = np.broadcast_arrays(*(np.asarray(part, dtype=float) for part in (lower, upper, bound)))
    low, high, limit = map(np.ravel, arrays)
    return Level(Enclosures(low, high), limit).verdict


def mean_at_most(samples: ArrayLike, bound: ArrayLike) -> Verdict:
    """Judge `expectation <= bound` by a one-sided t test.

    The cases share one false-alarm level (Bonferroni).

    Args:
        samples: Independent runs, of shape (seeds,) or (seeds, cases).
        bound: A number, or one for each case.

    Returns:
        `violated` if the test puts some mean above its bound, and `holds` if every upper confidence limit
        is within its bound.

    Examples:
        >>> [str(mean_at_most([0.9, 1.0, 1.1], bound)) for bound in (2, 1, 0.5)]
        ['holds', 'inconclusive', 'violated']
    """
    values = np.asarray(samples, dtype=float)
    seeds, cases = values.reshape(len(values), -1).shape
    limit = np.broadcast_to(np.asarray(bound, dtype=float), cases)
    return Level(Means.of(values, np.tile(np.arange(cases), seeds)), limit).verdict
