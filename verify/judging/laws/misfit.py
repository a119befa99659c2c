"""Whether a law fits: its residuals must follow no smooth pattern in the variables."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from verify.intervals import ONE_SIDED_LEVEL
from verify.judging.laws.uncertainty import Fit
from verify.judging.slopes.estimates import Sample
from verify.judging.verdict import Array, Verdict

OUTLYING = 4
"""A run is an outlier if it lies this many standard deviations from the law."""
EXACT = 1e-7


def misfit(fit: Fit) -> Verdict:
    """`violated` if the residuals follow a low power of some variable's logarithm, or a product of two."""
    size = f"{fit.scatter:.2%}" if fit.problem.in_logs else f"{fit.scatter:.3g}"
    unit = 1 if fit.problem.in_logs else np.abs(fit.problem.y).max()
    if fit.scatter < EXACT * unit:
        return Verdict("holds", "The law meets the runs to within rounding.")
    # Each pattern is tested for what it adds to the law and to the patterns before it.
    basis, tests = fit.basis, []
    for name, pattern in _patterns(fit):
        new = pattern - basis @ (basis.T @ pattern)
        if np.linalg.norm(new) > 1e-4 * np.linalg.norm(pattern) and basis.shape[1] + 2 < len(pattern):
            tests.append((name, new / np.linalg.norm(new)))
            basis = np.column_stack([basis, tests[-1][1]])
    if not tests:
        return Verdict(
            "inconclusive", "The law has a parameter for almost every setting. More sizes would settle it."
        )

    clipped = np.clip(fit.residuals, -2 * fit.scatter, 2 * fit.scatter)
    if np.bincount(fit.setting).min() > 1:
        sample = Sample.from_repeats(clipped, fit.setting, fit.seed)
    else:
        sample = Sample.from_residuals(clipped, clipped - basis @ (basis.T @ clipped), basis, fit.seed)
    estimates = [sample.estimate(pattern) for _, pattern in tests]
    chances = [2 * found._replace(value=abs(found.value)).chance_if_at_most(0) for found in estimates]
    p_value = min(1.0, len(tests) * min(chances))
    if p_value < ONE_SIDED_LEVEL:
        name = tests[int(np.argmin(chances))][0]
        reason = f"The residuals, of about {size}, follow a pattern in {name} (p = {p_value:.1g})."
        return Verdict(
            "violated", f"{reason} Beyond the runs, the law may be further off than its band.", p_value
        )
    return Verdict("holds", f"The residuals, of about {size}, follow no pattern.", p_value)


def _patterns(fit: Fit) -> Iterator[tuple[str, Array]]:
    axes = {}
    for name, values in zip(fit.problem.model.variables, fit.problem.points, strict=True):
        axis = np.log(values) if values.min() > 0 else values
        if np.ptp(axis) > 0:
            axes[name] = (axis - axis.mean()) / axis.std()
    # The lowest three powers that the law itself cannot follow.
    for name, axis in axes.items():
        own = fit.basis.shape[1] // max(len(axes), 1)
        for power in range(min(own + 2, 6)):
            yield name, axis**power
    for (first, one), (second, other) in combinations(axes.items(), 2):
        yield f"{first} and {second}", one * other
