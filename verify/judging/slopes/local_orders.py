"""The order of errors that have no noise, from the slopes between neighbouring sizes."""

from __future__ import annotations

import numpy as np

from verify.judging.verdict import Array

DRIFT_ALLOWANCE = 3.0
"""A slope that is still moving at the largest size may move this many times as far again."""
MOST_SIZES = 12
"""More sizes are thinned, since the slope between two close ones shows little but their rounding."""


def spread_out(sizes: Array) -> list[int]:
    """The places of at most `MOST_SIZES` of the rising sizes, about evenly apart on a logarithmic axis."""
    if len(sizes) <= MOST_SIZES:
        return list(range(len(sizes)))
    marks = np.geomspace(sizes[0], sizes[-1], MOST_SIZES)
    return sorted({int(np.abs(np.log(sizes / mark)).argmin()) for mark in marks})


def limiting_slopes(sizes: Array, logs: Array, errors: Array) -> tuple[float, float]:
    """The range in which the local slopes of `logs` may end up. `errors` show how many digits were kept."""
    widths = np.diff(np.log(sizes))
    slopes = np.diff(logs) / widths
    blur = last_digit(errors)[-2:].sum() / widths[-1]
    later = slopes[min(len(slopes) // 2, max(len(slopes) - 3, 0)) :]
    steps = np.diff(later)
    if not ((steps >= 0).all() or (steps <= 0).all()):
        # Slopes that go to and fro, as those of a staircase do, end up somewhere between their extremes.
        return float(later.min() - blur), float(later.max() + blur)

    allowance = DRIFT_ALLOWANCE * max(1, np.log(2) / widths[-1])
    if len(steps) > 1:
        # Several steps the same way are a surer trend than one.
        allowance *= 2
    if len(steps) > 1 and abs(steps[-1]) < abs(steps[-2]):
        # Steps that shrink by this ratio add up to ratio / (1 - ratio) more (Aitken). Allow 1.5 times that.
        ratio = steps[-1] / steps[-2]
        allowance = min(allowance, 1.5 * ratio / (1 - ratio))
    low, high = sorted([slopes[-1], slopes[-1] + allowance * steps[-1]])
    return float(low - blur), float(high + blur)


def last_digit(errors: Array) -> Array:
    """The relative rounding of errors that were written to a few digits. Three are taken for granted."""
    scale = 10 ** np.floor(np.log10(errors))
    for digits in range(3, 7):
        if np.allclose(np.round(errors / scale, digits - 1), errors / scale, rtol=1e-12, atol=0):
            return 0.5 * 10.0 ** (1 - digits) * scale / errors
    return np.zeros_like(errors)
