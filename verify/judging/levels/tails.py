"""Claims that hold with probability 1 - delta, judged from trials by an exact binomial test."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from math import ceil

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtr, bdtrc

from verify.intervals import ONE_SIDED_LEVEL
from verify.judging.levels.level import Level
from verify.judging.slopes.estimates import Labels
from verify.judging.verdict import Array, Verdict

MOST_TRIALS = 10**9


@dataclass(frozen=True, eq=False)
class Trials:
    """Independent trials, the case of each, and the chance with which each case may pass its limit.

    If `lower`, a trial passes its limit by lying below it.
    """

    values: Array
    case: Labels
    delta: Array
    lower: bool = False

    @property
    def side(self) -> str:
        """Where a trial must not lie."""
        return "below" if self.lower else "above"

    @cached_property
    def value(self) -> Array:
        """The measured 1 - delta quantile of each case, or for lower limits the delta quantile."""
        ordered, trials = self.values[np.lexsort([self.values, self.case])], np.bincount(self.case)
        rank = np.clip(np.ceil(trials * (1 - self.delta) - 1e-9), 1, trials).astype(int)
        ends = np.cumsum(trials)
        return ordered[ends - rank if self.lower else ends - trials + rank - 1]

    def beyond(self, limit: Array) -> Labels:
        """How many trials of each case pass its limit."""
        passes = self.values < limit[self.case] if self.lower else self.values > limit[self.case]
        return np.bincount(self.case, passes).astype(int)

    def against(self, limit: Array) -> Verdict:
        if failed := int(np.isnan(self.values).sum()):
            return Verdict(
                "inconclusive", f"{failed} of {len(self.values)} trials gave no number. Run them again."
            )
        trials, beyond, delta = np.bincount(self.case), self.beyond(limit), np.minimum(self.delta, 1)
        so_many = np.where(beyond > 0, bdtrc(beyond - 1, trials, delta), 1.0)
        so_few = np.where(delta < 1, bdtr(beyond, trials, delta), 0.0)
        p_value = min(1.0, len(trials) * float(so_many.min()))
        violated = p_value < ONE_SIDED_LEVEL
        worst = so_many.argmin() if violated else so_few.argmax()
        share = delta[worst] if self.lower else 1 - delta[worst]
        reason = (
            f"{beyond[worst]:,} of {trials[worst]:,} trials are {self.side} the bound, where a share of "
            f"{delta[worst]:.3g} may be. Their {share:.6g} quantile is {self.value[worst]:.3g} "
            f"against a bound of {limit[worst]:.3g}"
        )
        reason += f", the worst of {len(trials)} cases." if len(trials) > 1 else "."
        if violated or so_few[worst] <= ONE_SIDED_LEVEL:
            return Verdict("violated" if violated else "holds", reason, p_value)
        needed = trials_needed(beyond[worst] / trials[worst], delta[worst], len(trials))
        if needed is None:
            return Verdict("inconclusive", f"{reason} That is too close for any number of trials.", p_value)
        remedy = f"At this share, a verdict needs about {max(needed, trials[worst] + 1):,} trials"
        return Verdict("inconclusive", f"{reason} {remedy}{' of each case' * (len(trials) > 1)}.", p_value)


def trials_needed(share: float, delta: float, cases: int = 1) -> int | None:
    """How many trials give a verdict if this share of them pass the bound, or None past a billion.

    Examples:
        >>> trials_needed(0, 0.05)
        72
    """

    def decides(trials: int) -> bool:
        if share < delta:
            return bool(bdtr(ceil(share * trials), trials, delta) <= ONE_SIDED_LEVEL)
        return bool(cases * bdtrc(int(share * trials) - 1, trials, delta) < ONE_SIDED_LEVEL)

    least = 1 + bisect_left(range(1, MOST_TRIALS), True, key=decides)
    return least if least < MOST_TRIALS else None


def checked_delta(delta: ArrayLike, cases: int) -> Array:
    """A chance of failure for each case. A tail bound may give one above 1, which claims nothing."""
    chances = np.broadcast_to(np.asarray(delta, dtype=float), cases)
    if not (chances >= 0).all():
        raise ValueError(f"delta is the chance that the bound fails, such as 0.05; got {chances.min():g}.")
    return chances


def probably_at_most(samples: ArrayLike, bound: ArrayLike, delta: ArrayLike) -> Verdict:
    """Judge `value <= bound with probability at least 1 - delta` by an exact binomial test.

    The claim is violated if too many trials pass the bound, and holds if so few do that a chance of
    `delta` is ruled out. The cases share one false-alarm level (Bonferroni).

    Args:
        samples: Independent trials, of shape (trials,) or (trials, cases).
        bound: A number, or one for each case.
        delta: The same.

    Returns:
        The verdict, whose reason gives the measured quantile, or the trials that are still needed.

    Examples:
        >>> [str(probably_at_most(range(100), bound, 0.05)) for bound in (99, 95, 80)]
        ['holds', 'inconclusive', 'violated']
    """
    values = np.asarray(samples, dtype=float)
    if not values.size:
        return Verdict("inconclusive", "There is no trial.")
    trials, cases = values.reshape(len(values), -1).shape
    limit = np.broadcast_to(np.asarray(bound, dtype=float), cases)
    if np.isnan(limit).any():
        raise ValueError("The bound is not a number.")
    case = np.tile(np.arange(cases), trials)
    return Level(Trials(values.ravel(), case, checked_delta(delta, cases)), limit).verdict
