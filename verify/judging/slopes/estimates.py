"""Weighted sums of measurements, with standard errors that assume only that seeds are independent."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import copysign, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from verify.intervals import ONE_SIDED_LEVEL
from verify.judging.verdict import Array

Labels = NDArray[np.intp]
"""The number of each row's group, counted from 0 with none left out."""

ROUNDING = 1e-9


@lru_cache(maxsize=64)
def _quantile(degrees: float) -> float:
    return float(stdtrit(degrees, 1 - ONE_SIDED_LEVEL))


class Estimate(NamedTuple):
    """A value with its standard error, and the degrees of freedom of its t distribution."""

    value: float
    error: float
    degrees: float

    @property
    def half_width(self) -> float:
        return _quantile(self.degrees) * self.error

    def reaching(self, offset: float) -> Estimate:
        """Moved, if need be, until its interval reaches `offset` from where it is now."""
        move = copysign(max(abs(offset) - self.half_width, 0), offset)
        return Estimate(self.value + move, self.error, self.degrees)

    def chance_if_at_most(self, limit: float) -> float:
        return float(stdtr(self.degrees, (limit - self.value) / self.error))


@dataclass(frozen=True, eq=False)
class Sample:
    """Measurements, the noise in each, and the seed that each came from.

    Weights are given for each run. With `setting`, they are given for each setting, and its runs share one.
    """

    values: Array
    noise: Array
    seed: Labels
    most_degrees: float = np.inf
    setting: Labels | None = None

    @classmethod
    def from_repeats(cls, values: Array, setting: Labels, seed: Labels) -> Sample:
        """With the noise taken from the scatter of two or more runs at each setting."""
        runs = np.bincount(setting)[setting]
        scatter = values - means(values, setting)[setting]
        return cls(values, scatter * np.sqrt(runs / (runs - 1)), seed)

    @classmethod
    def from_residuals(cls, values: Array, residuals: Array, design: Array, seed: Labels) -> Sample:
        """With the noise taken from the residuals of a fit, which has used up part of it."""
        used = np.minimum(leverages(design), 0.99)
        seeds = seed.max() + 1
        noise = residuals * np.sqrt(seeds / max(seeds - 1, 1) / (1 - used))
        return cls(values, noise, seed, max(len(values) - used.sum(), 1))

    def estimate(self, weights: Array) -> Estimate:
        """The sum of the measurements under these weights."""
        weights = self._of_runs(weights)
        error = np.linalg.norm(np.bincount(self.seed, weights * self.noise))
        degrees = min(effective_seeds(weights, self.seed) - 1, self.most_degrees)
        return Estimate(float(weights @ self.values), max(float(error), ROUNDING), max(degrees, 1))

    def pooled_estimate(self, weights: Array) -> Estimate:
        """The same for weights that sum to 0, borrowing degrees of freedom from all the settings."""
        own = self.estimate(weights)
        seeds, rows = self.seed.max() + 1, len(self.values)
        if rows < 2 * seeds:
            return own
        within = self.noise - means(self.noise, self.seed)[self.seed]
        error = np.linalg.norm(within) / np.sqrt(rows - seeds) * np.linalg.norm(self._of_runs(weights))
        return _pooled(own, float(error), rows, seeds)

    def _of_runs(self, weights: Array) -> Array:
        return weights if self.setting is None else weights[self.setting]


@dataclass(frozen=True, eq=False)
class FullSample:
    """A `Sample` in which every seed ran every setting. An estimate is the t interval over the seeds' own.

    Attributes:
        values: Shape (seeds, settings).
    """

    values: Array

    def estimate(self, weights: Array) -> Estimate:
        """The sum of the measurements under these weights."""
        seeds = len(self.values)
        own = self.values @ weights
        total = float(own.sum())
        own -= total / seeds
        return Estimate(total, max(sqrt(own @ own * seeds / (seeds - 1)), ROUNDING), seeds - 1)

    def pooled_estimate(self, weights: Array) -> Estimate:
        """The same for weights that sum to 0, borrowing degrees of freedom from all the settings."""
        seeds = len(self.values)
        error = sqrt(self._variance * seeds * (weights @ weights))
        return _pooled(self.estimate(weights), error, self.values.size, seeds)

    @cached_property
    def _variance(self) -> float:
        """Of what neither the setting nor the seed explains."""
        seeds, settings = self.values.shape
        scatter = self.values - np.ones(seeds) @ self.values / seeds
        of_seeds = scatter @ np.ones(settings)
        squares = np.vdot(scatter, scatter) - of_seeds @ of_seeds / settings
        return max(float(squares), 0) / ((seeds - 1) * (settings - 1))


def _pooled(own: Estimate, error: float, rows: int, seeds: int) -> Estimate:
    return Estimate(own.value, max(own.error, error), max((rows - seeds) * (1 - 1 / seeds), 1))


def labels(values: Array | Labels) -> Labels:
    """The rank of each value among the distinct ones."""
    if values.dtype == np.intp and values.size and 0 <= values.min() <= values.max() < 4 * len(values):
        # Small whole numbers are counted, which is several times faster than sorting them.
        return (np.cumsum(np.bincount(values) > 0) - 1)[np.asarray(values, np.intp)]
    return np.unique(values, return_inverse=True)[1]


def means(values: Array, group: Labels) -> Array:
    """The mean of each group."""
    return np.bincount(group, values) / np.bincount(group)


def leverages(design: Array) -> Array:
    """The share that each row has in its own fitted value."""
    return np.einsum("ij,ji->i", design, np.linalg.pinv(design))


def effective_seeds(weights: Array, seed: Labels) -> float:
    """How many equal seeds would estimate the variance of this sum as well (Satterthwaite)."""
    shares = np.bincount(seed, weights**2)
    return float(shares.sum() ** 2 / (shares @ shares)) if shares.any() else 1.0
