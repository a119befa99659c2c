"""Where the slope of a curve that is still bending may end up.

Many true rates begin with a slower phase. An error of 1 / (m + 500) is level at first, and a bandit's regret
is linear until the arms can be told apart. Sizes that span the change give a slope between the two.
"""

from __future__ import annotations

import numpy as np

from verify.intervals import ONE_SIDED_LEVEL
from verify.judging.slopes.estimates import Estimate, FullSample, Sample
from verify.judging.slopes.points import Points
from verify.judging.verdict import Array

SMALL_BEND = 0.3
"""A transient of order 1 / size, which the fit allows for, may change the slope by this much in all."""


def heading(
    points: Points, sample: Sample | FullSample, plain: Array, design: Array, log_power: float
) -> float | None:
    """The slope after as wide a range of sizes again, if it is clearly falling and keeps doing so.

    Args:
        plain: The design of a straight line, whose first column is log(size / largest size).
        design: The same with the transient's column, if there is one.
        log_power: The power of log(size) that was divided out.
    """
    t = plain[:, 0]
    span = -t.min()
    # Where other symbols vary too, a bend may only show that one of their terms has taken over.
    if points.others is not None or len(t) < 4:
        return None

    def fall(others: Array) -> Estimate:
        """How far the slope of a parabola falls over the range, beside these other terms."""
        parabola = -(t**2) / (2 * span)
        return sample.pooled_estimate(points.slope_weights(np.column_stack([parabola, others])))

    in_all = fall(plain)
    if not _is_clear(in_all):
        return None
    # A logarithm changes so slowly that even a small bend beside it may be a slower phase ending.
    is_transient = not log_power and in_all.value <= SMALL_BEND and not _is_clear(fall(design))
    if is_transient:
        return None
    # With the parabola's vertex at t = span, the first coefficient is the slope there.
    return sample.estimate(points.slope_weights(np.column_stack([design, (t - span) ** 2]))).value


def _is_clear(fall: Estimate) -> bool:
    return fall.chance_if_at_most(0) < ONE_SIDED_LEVEL
