"""Runs along one size, arranged for a regression on their settings."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from verify.judging.slopes.estimates import FullSample, Labels, Sample
from verify.judging.verdict import Array


@dataclass(frozen=True, eq=False)
class Points:
    """Runs along a size that grows.

    Attributes:
        size: Of each setting.
        repeats: How many runs each setting has.
        error: Of each run.
        setting: Of each run.
        seed: Equal for runs that may share their data.
        others: The logarithms of other symbols that vary at the same time, of shape (settings, symbols).
    """

    size: Array
    repeats: Labels
    error: Array
    setting: Labels
    seed: Labels
    others: Array | None = None

    @staticmethod
    def of(size: Array, error: Array, setting: Labels, seed: Labels, others: Array | None = None) -> Points:
        """From arrays that all have an entry for each run."""
        repeats = np.bincount(setting)
        a_run = np.empty_like(repeats)
        a_run[setting] = np.arange(len(setting))
        return Points(size[a_run], repeats, error, setting, seed, None if others is None else others[a_run])

    @property
    def repeated(self) -> bool:
        return bool(self.repeats.min() > 1)

    def totals(self, values: Array) -> Array:
        """The sum over the runs of each setting."""
        return np.asarray(np.bincount(self.setting, values), dtype=float)

    def by_size(self, values: Array) -> tuple[Array, Array]:
        """The distinct sizes, rising, and the mean over the runs of each."""
        sizes, at = np.unique(self.size, return_inverse=True)
        return sizes, np.bincount(at, self.totals(values)) / np.bincount(at, self.repeats)

    def sample(self, values: Array) -> Sample | FullSample:
        """These values, with the noise that the repeats show."""
        return replace(Sample.from_repeats(values, self.setting, self.seed), setting=self.setting)

    def slope_weights(self, design: Array) -> Array:
        """The weight of a run at each setting in the first coefficient of a design, or of each in a stack."""
        root = np.sqrt(self.repeats)
        return np.linalg.pinv(design * root[:, None])[..., 0, :] / root


class FullPoints(Points):
    """Every seed at every setting. The runs stay in the shape (seeds, settings), which is much faster."""

    @classmethod
    def of_grid(cls, size: Array, error: Array) -> FullPoints:
        seeds, settings = error.shape
        return cls(size, np.full(settings, seeds), error, np.arange(settings), np.arange(seeds)[:, None])

    def totals(self, values: Array) -> Array:
        return np.ones(len(values)) @ values

    def sample(self, values: Array) -> FullSample:
        return FullSample(values)
