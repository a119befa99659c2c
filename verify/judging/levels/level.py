"""Exact values and means, each held against the value of a bound."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from math import ceil
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtr, stdtrit

from verify.intervals import ONE_SIDED_LEVEL
from verify.judging.symbols import as_size, is_form_of, is_lower
from verify.judging.verdict import ONE_SEED, Array, Verdict

if TYPE_CHECKING:
    from bounds import Bound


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
    """Values that are each known to lie between two ends. If `lower`, their limits are lower ones."""

    low: Array
    high: Array
    lower: bool = False

    @property
    def value(self) -> Array:
        return (self.low + self.high) / 2

    def against(self, limit: Array) -> Verdict:
        if not limit.size or np.isnan([self.low, self.high, limit]).any():
            return Verdict("inconclusive", "There is no measurement, or one is not a number.")
        if self.lower:
            broken, open_ = self.high < limit, self.low < limit
        else:
            broken, open_ = self.low > limit, self.high > limit
        cases = broken if broken.any() else np.full(len(limit), True)
        value, count = self.value, len(limit)
        small, large = (limit, value) if self.lower else (value, limit)
        excess = np.divide(small, large, out=np.where(small > large, np.inf, 0.0), where=large > 0)
        worst = np.argmax(np.where(cases, excess, -np.inf))
        figures = f"{value[worst]:.3g} against a bound of {limit[worst]:.3g}"
        if broken.any():
            side = "Below" if self.lower else "Above"
            return Verdict("violated", f"{side} the bound in {broken.sum()} of {count}; at worst {figures}.")
        if open_.any():
            return Verdict("inconclusive", f"Too close to call in {open_.sum()} of {count}: {figures}.")
        return Verdict("holds", f"Within the bound in {count} of {count}; at closest {figures}.")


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
        reason = f"Mean {mean[worst]:.3g} ± {quantile[worst] * error[worst]:.2g}"
        reason += f" against a bound of {limit[worst]:.3g}"
        reason += f", the worst of {cases} cases." if cases > 1 else "."
        if p_value < ONE_SIDED_LEVEL:
            return Verdict("violated", reason, p_value)
        if score[worst] <= -quantile[worst]:
            return Verdict("holds", reason, p_value)
        if abs(score[worst]) < 0.5:
            return Verdict("inconclusive", f"{reason} Only many more seeds could part the two.", p_value)
        # The gap must grow to about three standard errors, or to four for a violation among many cases.
        factor = max(((3 if score[worst] < 0 else 4) / score[worst]) ** 2, 2)
        remedy = f"About {ceil(factor)} times as many seeds would settle it."
        return Verdict("inconclusive", f"{reason} {remedy}", p_value)


@dataclass(frozen=True, eq=False)
class Level:
    """Cases and their limits. Where known, also the statement and its symbols' values in each case."""

    cases: Cases
    limit: Array
    judged: Bound | None = None
    symbols: Mapping[str, Array] = field(default_factory=dict)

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

    def sharpeners(self, statement: Bound) -> dict[str, Callable[[float], Verdict]]:
        if self.judged is not None:
            is_ours = is_form_of(statement, self.judged)
        else:
            is_ours = not statement.free and np.allclose(self.limit, float(statement.evaluate()), 1e-9, 0)
        if not is_ours or is_lower(statement) != self.cases.lower:
            return {}
        given = (self.judged or statement).given
        single = {name: value for name, value in given.items() if not isinstance(value, tuple)}
        fixed = {name: float(value) for name, value in single.items() if value.is_number}
        values = {name: np.asarray(x) for name, x in {**fixed, **self.symbols}.items()}
        return {
            name: partial(self._sharpened, as_size(x))
            for name, x in values.items()
            if ((x > 0) & np.isfinite(x)).all() and (x != 1).any()
        }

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
