"""Customer demand: a series that every game replays, or independent draws."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qdepth.envs.beer.checks import numbers


class Series:
    """One demand a period, in order. A shorter game plays its beginning.

    Args:
        values: Whole numbers, none negative.

    Examples:
        >>> Series([4, 4, 8]).draw(1, 2, np.random.default_rng(0)).tolist()
        [[4, 4]]
    """

    def __init__(self, values: ArrayLike) -> None:
        self.values = numbers("demand", values, 0)
        if self.values.ndim != 1 or not self.values.size:
            raise ValueError("demand must be a list with one number for each period.")

    def draw(self, games: int, periods: int, rng: np.random.Generator) -> NDArray[np.int64]:
        """Shape (games, periods), with equal rows."""
        return np.tile(self.values[:periods], (games, 1))

    def resampled(self) -> Frequencies:
        """Independent draws from these values. Their order, trend and season are lost."""
        values, counts = np.unique(self.values, return_counts=True)
        return Frequencies(counts, values)

    def __repr__(self) -> str:
        return f"Series({len(self.values)} periods, mean {self.values.mean():.4g})"


@dataclass(init=False, eq=False)
class Frequencies:
    """Demand that is drawn independently in each period.

    Args:
        weights: How often each value comes, up to a factor.
        values: The demands. By default they are 0, 1, 2 and so on.

    Examples:
        >>> Frequencies([1, 3], values=[5, 6]).probabilities.tolist()
        [0.25, 0.75]
    """

    values: NDArray[np.int64]
    probabilities: NDArray[np.float64]

    def __init__(self, weights: ArrayLike, values: ArrayLike | None = None) -> None:
        shares = numbers("weights", weights, 0, whole=False)
        self.values = np.arange(shares.size) if values is None else numbers("values", values, 0)
        if shares.ndim != 1 or shares.shape != self.values.shape or not shares.any():
            raise ValueError("weights must be a list with one number for each value, and not all zero.")
        self.probabilities = shares / shares.sum()

    def draw(self, games: int, periods: int, rng: np.random.Generator) -> NDArray[np.int64]:
        """Shape (games, periods). Asking for more games leaves the first ones as they were."""
        return rng.choice(self.values, (games, periods), p=self.probabilities)


def rounded_normal(mean: float, sd: float) -> Frequencies:
    """A normal variable rounded to the nearest whole number, and to 0 where it is negative."""
    edges = np.arange(math.ceil(mean + 9 * sd)) + 0.5
    return Frequencies(np.diff([0, *(math.erfc((mean - edge) / (sd * math.sqrt(2))) for edge in edges)]))
