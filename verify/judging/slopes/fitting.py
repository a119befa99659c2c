"""The exponent at which errors fall, from runs on any sizes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from verify.judging.slopes.bend import heading
from verify.judging.slopes.estimates import ROUNDING, Estimate, FullSample, Labels, Sample, labels
from verify.judging.slopes.local_orders import DRIFT_ALLOWANCE, limiting_slopes, spread_out
from verify.judging.slopes.points import FullPoints, Points
from verify.judging.slopes.rate_fit import RESOLUTION, RateFit
from verify.judging.slopes.shifted_logarithm import least_slope
from verify.judging.verdict import ONE_SEED, Array

CURVATURE_LEVEL = 0.005
SLOW_TRANSIENT_REACH = 0.05
"""The interval allows for a transient of order 1 / sqrt(size) up to this far from the slope."""
TAILS = (0.15, 0.3, 0.501)
"""The shares of the range, on a logarithmic axis, that are looked at for a curve that flattens."""
FEWEST_SCATTERED = 12
"""Runs with no repeats give an estimate of the noise from this many on."""
MEANS_APART = 0.05
"""The mean is followed in place of the geometric mean if their slopes differ by this much, beyond noise."""
FEWEST_IN_MEAN = 4
"""A mean that rests on fewer runs than this, since they dwarf the others, has no interval to trust."""
NEAR_FLOAT64 = 1e-14


def fit_rate(
    sizes: ArrayLike,
    errors: ArrayLike,
    log_power: float = 0,
    *,
    transient: bool = True,
    deterministic: bool = False,
) -> RateFit:
    """Fit a slope to each seed's errors on log-log axes, and take a t interval over the seeds.

    A seed may reuse its data across sizes; only different seeds must be independent. The slope is that of the
    geometric mean over the seeds. If the mean has a clearly different slope, as when a share of the runs get
    stuck, the mean is followed. Where errors are often zero, average several runs inside each seed.

    1. The errors are divided by log(size)^log_power. That power is given and never fitted, because log m and
       log log m are nearly collinear over any range that can be run.
    2. Their logarithm is regressed on log m, a constant and, with four sizes or more, 1/m. The last term
       absorbs a small-sample transient. Leaving it out about halves the interval.
    3. The interval is a t interval over the seeds' slopes. With unequal or scattered runs it comes from the
       sandwich estimate by seed, with Satterthwaite's degrees of freedom. Runs without repeats count as
       independent, unless their residuals follow one another as those of one training curve do.
    4. It is stretched to take in that of a fit with 1/sqrt(m) in place of 1/m, but no further than 0.05 from
       the slope. With three sizes, its better end is stretched as far as either transient can excuse. It
       reaches at least 0.001 to either side.
    5. If a term in (log m)^2 is significant at 0.5%, the slope is still moving. The interval then extends
       that way by three times the change up to the largest size, less what noise explains. A slope that
       is clearly improving may also go on as it does, over as wide a range of sizes again.
    6. If the last 15, 30 or 50% of the range is flatter than the rest at the 0.5% level, and too slow by the
       margin, the rate does not hold. Nor does it if rare large errors make the mean fall too slowly.
    7. A rate with a logarithm is not violated if log(m / unit), for some unit below the smallest size, fits
       the errors as well as a worse power does.

    Without noise, the interval runs from the last local order to where the orders are heading: up to six
    more steps like the last, or fewer if the steps shrink. Orders that go to and fro give the range of their
    later half. The rounding of the errors' last digit is added.

    A zero, a NaN, one noisy seed, two sizes or a rounding floor makes every verdict `inconclusive`.

    Args:
        sizes: Shape (sizes,), in any order. If all are at most 1, they are steps that shrink to 0.
        errors: Shape (seeds, sizes), or (sizes,) for one run. Mask any that were never run (`numpy.ma`).
        log_power: The power of log(size) to divide out. Data cannot tell it from the slope.
        transient: With four sizes or more, allow a factor 1 + c / size that dies away.
        deterministic: The errors have no noise, so one run is enough. They are judged by their local orders.

    Returns:
        The slope, whose `verdict` judges an exponent.

    Examples:
        >>> fit = fit_rate([0.4, 0.2, 0.1], [0.16, 0.04, 0.01], deterministic=True)
        >>> round(fit.slope, 6), str(fit.verdict(2)), str(fit.verdict(3))
        (2.0, 'holds', 'violated')
    """
    x, grid = _checked(sizes, errors)
    shrinks = bool(x.max() <= 1)
    size = 1 / x if shrinks else x
    if not np.isfinite(log_power):
        raise ValueError(f"log_power must be a finite number; got {log_power}.")
    if log_power and size.min() <= 1:
        raise ValueError(f"Sizes must be above 1, for their logarithms to be positive; got {x.min():g}.")
    if len(grid) > 1 and not np.ma.is_masked(grid):
        points: Points = FullPoints.of_grid(size, np.asarray(grid))
    else:
        size, error, seed = in_rows(size, grid)
        setting = labels(size)
        points = Points.of(size, error, setting, independent_seeds(seed, setting))
    values = points.error / np.log(size) ** log_power if log_power else points.error
    fit = fit_points(
        points,
        values,
        lambda at: f"size {1 / at if shrinks else at:g}",
        transient=transient,
        deterministic=deterministic,
        log_power=log_power,
    )
    fit = replace(fit, log_power=log_power) if log_power else fit
    return fit.restated(reciprocal=shrinks)


def in_rows(sizes: ArrayLike, errors: ArrayLike) -> tuple[Array, Array, Labels | None]:
    """The size, the error and the seed of each run. A single row of errors has no seeds."""
    x, grid = _checked(sizes, errors)
    seed, column = np.nonzero(~np.ma.getmaskarray(grid))
    return x[column], np.asarray(grid)[seed, column], labels(seed) if len(grid) > 1 else None


def _checked(sizes: ArrayLike, errors: ArrayLike) -> tuple[Array, Array]:
    x = np.asarray(sizes, dtype=float)
    is_plain = type(errors) is np.ndarray  # A list may hold masked rows.
    grid = np.atleast_2d(np.asarray(errors, float) if is_plain else np.ma.asarray(errors, float))
    if x.ndim != 1 or grid.ndim != 2 or grid.shape[1] != len(x) or not grid.size:
        raise ValueError(f"errors must have shape (seeds, sizes), with {x.size} sizes; got {grid.shape}.")
    if (bad := x[~(np.isfinite(x) & (x > 0))]).size:
        raise ValueError(f"Sizes must be finite and above 0; got {bad[0]:g}.")
    if len(np.unique(x)) < max(len(x), 2):
        raise ValueError("A rate needs two or more sizes, each given once, with repeats as rows of errors.")
    return x, grid


def independent_seeds(seed: Labels | None, setting: Labels) -> Labels:
    """The seeds, or where no two runs share one, a numbering that is safe to treat as seeds."""
    if seed is not None and seed.max() + 1 < len(seed):
        return seed
    runs = np.bincount(setting)
    if runs.min() == 1:
        return np.arange(len(setting))
    # Any pairing of independent runs is valid, and this one is valid also if the k-th runs share their data.
    order = np.argsort(setting, kind="stable")
    place = np.empty_like(setting)
    place[order] = np.arange(len(setting)) - np.repeat(np.cumsum(runs) - runs, runs)
    return place


def fit_points(
    points: Points,
    values: Array,
    named: Callable[[float], str],
    *,
    transient: bool,
    deterministic: bool,
    lower: bool = False,
    log_power: float = 0,
    by_mean: bool = False,
) -> RateFit:
    """The slope of `values`, which are the runs' errors over whatever is to be divided out of them.

    Every allowance guards an upper bound. For a `lower` one, the reciprocals are fitted in the same way.

    Args:
        named: Puts a size in the user's terms.
        log_power: The power of log(size) in what was divided out.
        by_mean: Follow the mean at each setting, which must be positive. Single values need not be.
    """
    if problem := _unusable(points, values, named, by_mean):
        return RateFit(np.nan, (np.nan, np.nan), problem=problem)
    x = points.size
    sizes = np.unique(x)
    # Logarithms count from the largest size, so that the curved fit's slope is the slope there.
    others = () if points.others is None else points.others.T
    plain = np.column_stack([np.log(x / sizes[-1]), np.ones_like(x), *others])
    design = np.column_stack([plain, sizes[0] / x]) if transient and len(sizes) > 3 else plain
    weights = points.slope_weights(design)
    logs = _logs_of_means(points, values) if by_mean else np.log(values)
    slope = float(weights @ points.totals(logs))
    if len(sizes) < 3:
        problem = "Two sizes cannot show that errors follow a power law; measure at least three."
        return RateFit(slope, (np.nan, np.nan), problem=problem)

    repeated, of_mean = points.repeated, np.nan
    if repeated:
        of_mean = float((weights * points.repeats) @ np.log(points.totals(values) / points.repeats))
        if abs(of_mean - slope) > MEANS_APART and _mean_departs(points, values, weights):
            logs = _logs_of_means(points, values)
    if lower:
        logs, log_power = -logs, -log_power

    if repeated:
        sample, is_one_curve = points.sample(logs), False
    else:
        sample = _from_residuals(points, logs, design)
        is_one_curve = _is_one_curve(points, sample)
    main = sample.estimate(weights)
    is_exact = main.error <= ROUNDING if repeated else deterministic
    if points.others is None and (is_exact or is_one_curve):
        fit = _from_local_slopes(points, logs, main.value)
    else:
        fit = _from_noise(points, sample, main, weights, plain, design, transient, log_power)
    if log_power:
        fit = replace(fit, shifted=least_slope(points, logs, log_power))
    fit = fit.mirrored() if lower else fit
    problem = _rounding_floor(points, named) or (ONE_SEED if is_one_curve and not deterministic else None)
    return replace(fit, slope_of_mean=of_mean, problem=problem, runs=float(points.repeats.mean()))


def _logs_of_means(points: Points, values: Array) -> Array:
    """The logarithm of each setting's mean, linearised run by run so that it keeps the runs' noise."""
    mean = (points.totals(values) / points.repeats)[points.setting]
    return np.log(mean) + values / mean - 1


def _mean_departs(points: Points, values: Array, weights: Array) -> bool:
    """Whether the slope of the mean is surely not that of the geometric mean."""
    shares = values / points.totals(values)[points.setting]
    if points.totals(shares**2).max() > 1 / FEWEST_IN_MEAN:
        return False
    gap = points.sample(_logs_of_means(points, values) - np.log(values)).estimate(weights)
    return 2 * gap._replace(value=abs(gap.value)).chance_if_at_most(0) < CURVATURE_LEVEL


def _unusable(points: Points, values: Array, named: Callable[[float], str], by_mean: bool) -> str | None:
    if np.isfinite(values).all() and (by_mean or values.min() > 0):
        return None
    if not values.any():
        return (
            "Every error is zero, so there is no rate to measure. Judge the level, or take a harder problem."
        )
    if values.min() == 0 and (floor := _rounding_floor(points, named)):
        return floor
    x = np.broadcast_to(points.size[points.setting], values.shape)
    for bad, what in (
        (~np.isfinite(values), "not finite, as from a run that diverged or stopped. Run those again"),
        (values < 0, "negative; a rate is fitted to the sizes of errors"),
        (values == 0, "zero, which has no logarithm; average several runs, or drop the largest sizes"),
    ):
        if bad.any():
            return f"{bad.sum()} of {bad.size} errors (the first at {named(x[bad].min())}) are {what}."
    return None


def _curved(design: Array) -> Array:
    return np.column_stack([design, design[:, 0] ** 2])


def _from_residuals(points: Points, logs: Array, design: Array) -> Sample:
    curved = _curved(design)[points.setting]
    residuals = logs - curved @ (np.linalg.pinv(curved) @ logs)
    return replace(Sample.from_residuals(logs, residuals, curved, points.seed), setting=points.setting)


def _is_one_curve(points: Points, sample: Sample) -> bool:
    """Whether runs without repeats are too few, or follow one another too closely, to be independent."""
    runs, seeds = len(points.setting), points.seed.max() + 1
    if seeds == 1 or runs < FEWEST_SCATTERED:
        return True
    noise = sample.noise[np.argsort(points.size[points.setting])]
    # Under independence the correlation of neighbours has a standard deviation of 1 / sqrt(runs).
    return bool(seeds == runs and noise[1:] @ noise[:-1] > max(0.3, 3 / np.sqrt(runs)) * (noise @ noise))


def _from_local_slopes(points: Points, logs: Array, overall: float) -> RateFit:
    sizes, errors = points.by_size(points.error)
    kept = spread_out(sizes)
    kept = kept if len(kept) > 2 else [0, len(sizes) // 2, len(sizes) - 1]
    sizes, logs, errors = sizes[kept], points.by_size(logs)[1][kept], errors[kept]
    slopes = np.diff(logs) / np.diff(np.log(sizes))
    low, high = limiting_slopes(sizes, logs, errors)
    slope = overall if max(low, slopes.min()) <= overall <= min(high, slopes.max()) else float(slopes[-1])
    local = tuple(zip(sizes[1:].tolist(), slopes.tolist(), strict=True))
    return RateFit(slope, (low - RESOLUTION, high + RESOLUTION), curved=high - low > 0.02, local=local)


def _from_noise(
    points: Points,
    sample: Sample | FullSample,
    main: Estimate,
    weights: Array,
    plain: Array,
    design: Array,
    transient: bool,
    log_power: float,
) -> RateFit:
    """The interval round the `main` slope, which the design gives by these weights."""

    def slope_with(*terms: Array) -> Estimate:
        return sample.estimate(points.slope_weights(np.column_stack([plain, *terms])))

    fading = points.size.min() / points.size
    offsets = [-RESOLUTION, RESOLUTION]
    if design is not plain:
        # Noise seldom lets the two transients be told apart. The slower fit is twice as uncertain, so it
        # is followed only as far as leaves a rate worse by 0.1 detectable.
        slow = slope_with(np.sqrt(fading))
        ends = slow.value - main.value + np.array([-1, 1]) * slow.half_width
        offsets += np.clip(ends, -SLOW_TRANSIENT_REACH, SLOW_TRANSIENT_REACH).tolist()
    estimates = [main, *map(main.reaching, offsets)]
    if design is plain and transient:
        # Three sizes cannot tell a transient from a slower rate, so either transient may excuse the errors.
        for excused in (slope_with(fading), slope_with(np.sqrt(fading))):
            estimates.append(main.reaching(min(excused.value - excused.half_width - main.value, 0)))
            if excused.value < main.value:
                estimates.append(main._replace(value=excused.value))

    change = sample.estimate(points.slope_weights(_curved(design)) - weights)
    beyond_noise = abs(change.value) + stdtrit(change.degrees, CURVATURE_LEVEL / 2) * change.error
    if curved := bool(beyond_noise > 0):
        drift = float(np.sign(change.value) * beyond_noise)
        estimates.append(main._replace(value=main.value + DRIFT_ALLOWANCE * drift))
    limit = heading(points, sample, plain, design, log_power)
    if limit is not None and limit < main.value:
        curved = True
        estimates.append(main.reaching(limit - main.value))
    low = min(estimate.value - estimate.half_width for estimate in estimates)
    high = max(estimate.value + estimate.half_width for estimate in estimates)
    flattened = _flattened(points, sample, plain)
    return RateFit(main.value, (low, high), curved=curved, flattened=flattened, _estimates=tuple(estimates))


def _flattened(points: Points, sample: Sample | FullSample, plain: Array) -> float | None:
    """The slope of the end of the curve, if it lies above that of the rest by more than noise explains."""
    t = plain[:, 0]  # It rises to 0.
    first = t.min()
    tails = t >= first * np.array(TAILS)[:, None]
    joints = np.where(tails, t, 0).min(axis=1)
    parts = np.array([tails, t <= joints[:, None]])
    usable = (first < joints) & (joints < 0) & (parts.sum(axis=2).min(axis=0) >= plain.shape[1])
    if not usable.any():
        return None
    late, early = points.slope_weights(plain * parts[:, usable, :, None])
    chances = [sample.pooled_estimate(change).chance_if_at_most(0) for change in late - early]
    if min(chances) >= CURVATURE_LEVEL:
        return None
    return min(
        (chance, sample.estimate(weights).value) for chance, weights in zip(chances, late, strict=True)
    )[1]


def _rounding_floor(points: Points, named: Callable[[float], str]) -> str | None:
    """Errors that stop falling near the precision of float64 or float32 say nothing of the rate."""
    if points.error.min() >= 1e-6:
        return None
    sizes, mean = points.by_size(points.error)
    if mean.min() == 0 < mean[0]:  # Errors that come down to the last digit are often rounded to 0.
        clear = np.logical_and.accumulate(mean > NEAR_FLOAT64)
        if clear[0] and mean[mean > 0].min() < np.sqrt(NEAR_FLOAT64):
            return f"The errors fall to 0, perhaps by rounding. Fit them as far as {named(sizes[clear][-1])}."
    kept = spread_out(sizes)
    sizes, mean = sizes[kept], mean[kept]
    if len(kept) < 3 or not 0 < mean.min() < 1e-6:
        return None
    steps = np.diff(np.log(mean)) / np.diff(np.log(sizes))
    # Geometric decay steepens all the way, and errors that grow, however small, have met no floor.
    keeps_falling = steps.max() < 0 and (steps[-1] < steps.min() / 2 and steps[-2] < steps.min() / 4)
    keeps_growing = steps.min() > steps.max() / 2
    stalled = mean[0] > 100 * mean[-1] and steps[-2:].max() > np.median(steps[: len(steps) // 2]) / 4
    if stalled or (mean.min() < NEAR_FLOAT64 and not (keeps_falling or keeps_growing)):
        clear = np.logical_and.accumulate(mean > 10 * mean[-2:].max())
        remedy = f"Fit them as far as {named(sizes[clear][-1])}." if clear[0] else "Fit the sizes before it."
        return f"The errors level off near {mean.min():.1g}, perhaps a rounding floor. {remedy}"
    return None
