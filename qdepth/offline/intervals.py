"""From doubly robust scores to a value and its interval, and to the difference of two values."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, stdtrit

from qdepth.offline.robust import Scores

INSURANCE = 1.1
"""Weights that need no model are used while they raise the standard error by less than this factor."""

FEW_EVENTS = 10
"""With fewer expected events than this, their own spread is no guide to the variance."""


@dataclass(frozen=True, eq=False)
class Value:
    """An estimate, each episode's part of its error, the episodes it rests on, and whether it is a guess."""

    value: float
    interval: tuple[float, float]
    errors: NDArray
    rows: float
    guessed: bool

    def minus(self, other: Value) -> Value:
        """The difference. Each end combines those of the two intervals that push it out (MOVER)."""
        sizes = np.linalg.norm(self.errors) * np.linalg.norm(other.errors)
        correlation = self.errors @ other.errors / sizes if sizes else 0.0
        own = np.abs(np.subtract(self.interval, self.value))
        others = np.abs(np.subtract(other.interval, other.value))[::-1]
        below, above = np.sqrt(np.maximum(0, own**2 + others**2 - 2 * correlation * own * others)).tolist()
        value = self.value - other.value
        rows, guessed = min(self.rows, other.rows), self.guessed or other.guessed
        return Value(value, (value - below, value + above), self.errors - other.errors, rows, guessed)


@np.errstate(over="ignore", invalid="ignore")
def value_of(scores: Scores, level: float, limits: tuple[float, float] | None, trusted: bool) -> Value:
    """The estimate with the memory that the data call for.

    Args:
        limits: The least and the largest return, if rewards are events.
        trusted: Whether the model cannot be wrong, as a table cannot, unless the scores show it.
    """
    values = scores.start + scores.shares.sum(axis=1)
    errors = scores.shares - scores.shares.mean(axis=1, keepdims=True)
    memory = _memory(values, errors, scores, trusted)
    value, rows = float(values[memory]), float(scores.rows[memory])
    parts = errors[memory] ** 2 + scores.unseen[memory]
    # A few rows may agree by chance, so the fewer they are, the more the spread of all the rows counts.
    parts += max(0, scores.expected[memory] / (1 + rows / 5) - parts.sum()) / len(parts)
    # Fitted weights have faults too, so what they had to correct hints at what they left.
    parts += min((value - values[0]) ** 2, parts.sum() / 2) / len(parts)
    # Satterthwaite's degrees of freedom are few if a few episodes hold most of the variance.
    variance = float(parts.sum())
    freedom = (
        np.clip(2 / max(np.var(parts / variance) * len(parts), 1e-12), 2, len(parts) - 1) if variance else 2
    )
    margin = float(stdtrit(freedom, (1 + level) / 2) * np.sqrt(variance))
    bias, rest = float(scores.optimism + scores.guess), (errors[memory], rows, bool(scores.guess))
    if limits is None:
        return Value(value, (value - margin - bias, value + margin + bias), *rest)
    low, span = limits[0], limits[1] - limits[0]
    share = float(np.clip((value - low) / span, 0, 1))
    below, above = _binomial_interval(share, variance / span**2, rows, level)
    below, above = max(0.0, below - bias / span), min(1.0, above + bias / span)
    return Value(low + span * share, (low + span * below, low + span * above), *rest)


def _memory(values: NDArray, errors: NDArray, scores: Scores, trusted: bool) -> int:
    """The longest memory that costs little, or a longer one if that shows a plain bias."""
    costs = np.maximum(1, scores.expected / max(scores.expected[0], 1e-300))
    cheap = 0 if trusted else int(np.cumprod(costs <= INSURANCE**2).sum()) - 1
    # Rare large weights seldom show in the spread, so what they should add counts if that is more.
    noise = np.fmax(np.sum((errors - errors[cheap]) ** 2, axis=1), scores.expected - scores.expected[cheap])
    # A false alarm costs more the noisier the estimate that it leads to, so it must be rarer.
    hurdles = (12 if trusted else 6) + 3 * np.log(costs)
    biased = (values - values[cheap]) ** 2 > hurdles * noise + 1e-18 * values[cheap] ** 2
    # Weights that rest on a handful of rows neither prove a bias nor mend one.
    sound = scores.rows >= min(FEW_EVENTS, scores.rows[0] / 3)
    return int(np.flatnonzero(sound)[-1]) if (biased & sound)[cheap:].any() else cheap


def _binomial_interval(share: float, variance: float, rows: float, level: float) -> tuple[float, float]:
    """Jeffreys' interval for the number of trials that gives this variance; the exact one at the ends."""
    trials = share * (1 - share) / variance if variance and 0 < share < 1 else rows
    if min(share, 1 - share) * rows < FEW_EVENTS:
        trials = min(trials, rows)
    events, misses, tail = trials * share, trials * (1 - share), (1 - level) / 2
    if not (events and misses):
        return (tail ** (1 / trials), 1.0) if events else (0.0, 1 - tail ** (1 / trials))
    below, above = betaincinv(events + 0.5, misses + 0.5, [tail, 1 - tail]).tolist()
    return min(below, share), max(above, share)
