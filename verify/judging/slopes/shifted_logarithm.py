"""The slope that is left once log(size) may be log(size / unit).

The two have the same order, but their ratio settles only as fast as 1 / log(size). Regret of 10 log T - 50
thus outgrows log T by a small power over any range that can be run. Only the bend of the curve tells that
from a true power.
"""

from __future__ import annotations

import numpy as np

from verify.judging.slopes.points import Points
from verify.judging.verdict import Array

SHIFTS = 1 - np.geomspace(0.95, 0.005, 60)
"""The logarithms of the units that are tried, as shares of that of the smallest size."""
MOST_SIZES = 50
"""More sizes are pooled with their neighbours."""


def least_slope(points: Points, logs: Array, log_power: float) -> float | None:
    """The least slope that, with a shifted logarithm, fits as well as the best slope does without one.

    `logs` are those of the errors over log(size)^log_power. The answer is None if no shift helps.
    """
    sizes, by_size = points.by_size(logs)
    if not log_power or len(sizes) < 4 or sizes[0] <= 1:
        return None
    pool = np.arange(len(sizes)) * min(len(sizes), MOST_SIZES) // len(sizes)
    t, y = (np.bincount(pool, values) / np.bincount(pool) for values in (np.log(sizes), by_size))

    # Each shift goes the way that makes the claim looser at large sizes. The first row has none.
    shifts = np.sign(log_power) * t[0] * np.append(0, SHIFTS)
    rest = y - log_power * np.log1p(-shifts[:, None] / t)
    rest, t = rest - rest.mean(axis=1, keepdims=True), t - t.mean()
    slopes = rest @ t / (t @ t)
    misfits = ((rest - slopes[:, None] * t) ** 2).sum(axis=1)

    # A slope that is off its best value by s adds s^2 (t @ t) to the misfit.
    gains = misfits[0] - misfits
    helps = gains > 0
    return float((slopes[helps] - np.sqrt(gains[helps] / (t @ t))).min()) if helps.any() else None
