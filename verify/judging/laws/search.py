"""The robust fit of a model with no starting values: many fits advance together, as rows of arrays."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from verify.judging.laws.model import Model
from verify.judging.verdict import Array

HUBER = 0.5
"""Residuals beyond this many standard deviations count by their size, not by its square."""
STARTS = 1500
SCREENING_RUNS = 120
"""Starts are ranked on this many runs."""
MOST_STEPS = 200
LEAST_SCATTER = 1e-9
GROSS = 6
"""A run this many standard deviations from the law gets no weight, if such runs are a small minority."""
FEWEST_SPARE_RUNS = 30
"""With fewer runs beyond the parameters, the standard deviation is too uncertain to call any run gross."""
FEWEST_REPEATS = 5
"""A setting with this many runs shows its own scatter."""
EVIDENCE_FOR_A_SIGN = 12
"""Symbols are positive. One turns negative only if that gains this much in twice the log-likelihood."""


@dataclass(frozen=True, eq=False)
class Problem:
    """A model and the runs that it is to meet.

    Attributes:
        points: Shape (variables, runs).
        in_logs: Whether residuals are differences of logarithms. That needs every `y` to be positive.
        threshold: Where Huber's loss turns from a square into a line.
        kept: 0 for a run that is a gross outlier, and 1 for the others.
    """

    model: Model
    points: Array
    y: Array
    in_logs: bool
    threshold: float = np.inf
    kept: Array | float = 1.0

    def thinned(self, most: int, rng: np.random.Generator) -> Problem:
        """The same problem on a random part of its runs, if there are more than so many."""
        if len(self.y) <= most:
            return self
        rows = rng.choice(len(self.y), most, replace=False)
        return replace(self, points=self.points[:, rows], y=self.y[rows])

    def scaled(self, values: Array) -> Array:
        """Values on the scale of the residuals. NaN where the model has none there."""
        with np.errstate(all="ignore"):
            return np.log(values) if self.in_logs else values

    def fitted(self, coordinates: Array, signs: Array, points: Array | None = None) -> Array:
        parameters = self.model.parameters_at(coordinates, signs)
        return self.scaled(self.model.values(parameters, self.points if points is None else points))

    def residuals(self, coordinates: Array, signs: Array) -> Array:
        return self.scaled(self.y) - self.fitted(coordinates, signs)

    def loss(self, residuals: Array, weights: Array | float = 1.0) -> Array:
        """Huber's loss of each fit; infinite where the model has no value at some run."""
        with np.errstate(all="ignore"):
            size = np.abs(residuals)
            clipped = np.minimum(size, self.threshold)
            total = (weights * clipped * (size - clipped / 2)).sum(axis=-1)
        return np.where(np.isfinite(total), total, np.inf)

    @cached_property
    def units(self) -> Array:
        """A change of each coordinate that moves the model by about its own size."""
        units, count = np.ones(len(self.model.parameters)), len(self.model.parameters)
        for k in np.flatnonzero(self.model.is_plain):
            with_and_without = np.array([np.ones(count), 1 - np.eye(count)[k]])
            term = np.subtract(*self.model.values(with_and_without, self.points))
            with np.errstate(all="ignore"):
                sizes = np.abs(self.y / term)
            sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
            units[k] = (sizes.min() if self.in_logs else np.median(sizes)) if sizes.size else 1
        return units

    def slopes(self, coordinates: Array, signs: Array, fitted: Array) -> Array:
        """Forward differences in each coordinate, of shape (fits, coordinates, runs)."""
        steps = 1e-7 * self.units
        moved = [(self.fitted(coordinates + move, signs) - fitted) / move.sum() for move in np.diag(steps)]
        return np.nan_to_num(np.stack(moved, axis=1), nan=0, posinf=0, neginf=0)

    def exact_slopes(self, coordinates: Array, signs: Array, points: Array | None = None) -> Array:
        """Central differences for one fit, of shape (points, coordinates)."""
        moves = np.diag(1e-5 * self.units)
        ahead, behind = (self.fitted(coordinates + way * moves, signs, points) for way in (1, -1))
        return np.nan_to_num((ahead - behind).T / (2 * moves.diagonal()), nan=0, posinf=0, neginf=0)


def descend(
    problem: Problem, coordinates: Array, signs: Array, weights: Array | None = None, tolerance: float = 1e-9
) -> Array:
    """Levenberg and Marquardt's method from each row of coordinates, with Huber's loss by reweighting."""
    coordinates, signs = coordinates.copy(), np.broadcast_to(signs, coordinates.shape)
    weights = np.ones((len(coordinates), 1)) if weights is None else weights
    weights = weights * problem.kept
    target, is_plain = problem.scaled(problem.y), problem.model.is_plain
    residuals = problem.residuals(coordinates, signs)
    loss, damping = problem.loss(residuals, weights), np.full(len(coordinates), 1e-6)
    active = np.flatnonzero(np.isfinite(loss))
    for _ in range(MOST_STEPS):
        if not active.size:
            break
        here, sign, left, weight = coordinates[active], signs[active], residuals[active], weights[active]
        slopes = problem.slopes(here, sign, target - left)
        pull = weight * np.minimum(1, problem.threshold / np.maximum(np.abs(left), 1e-300))
        # A plain coefficient keeps its sign: at 0, it stays put while the runs pull it further down.
        is_pinned = is_plain & (here <= 0) & (np.einsum("fcr,fr->fc", slopes, pull * left) < 0)
        step = _damped_step(slopes * ~is_pinned[:, :, None], pull, left, damping[active])
        there = np.where(is_plain, np.maximum(here + step, 0), here + step)

        tried = problem.residuals(there, sign)
        tried_loss = problem.loss(tried, weight)
        gain = loss[active] - tried_loss
        is_better = gain > 0
        is_done = np.where(
            is_better, (gain < tolerance * loss[active]) & (damping[active] < 1e-3), damping[active] > 1e3
        )
        moved = active[is_better]
        coordinates[moved], residuals[moved], loss[moved] = (
            there[is_better],
            tried[is_better],
            tried_loss[is_better],
        )
        damping[active] = np.where(is_better, np.maximum(damping[active] / 5, 1e-11), damping[active] * 10)
        active = active[~is_done]
    return coordinates


def _damped_step(columns: Array, weights: Array, target: Array, damping: Array | float) -> Array:
    """Weighted least squares for each fit. The columns have shape (fits, unknowns, runs)."""
    with np.errstate(all="ignore"):
        weighted = columns * weights[:, None, :]
        normal = weighted @ columns.transpose(0, 2, 1)
        size = np.sqrt(np.einsum("fcc->fc", normal))
        size = np.where(size > 0, size, np.inf)
        normal = normal / size[:, :, None] / size[:, None, :]
        right = (weighted @ target[:, :, None]) / size[:, :, None]
        usable = np.isfinite(normal).all(axis=(1, 2), keepdims=True)
        ridge = np.reshape(damping, (-1, 1, 1)) * np.eye(columns.shape[1])
        return np.linalg.solve(np.where(usable, normal, 0) + ridge, right)[:, :, 0] / size


def scatter(residuals: Array, parameters: int) -> float:
    """A standard deviation that outliers cannot move. A fit may meet one run for each parameter."""
    return max(1.4826 * float(np.median(np.sort(np.abs(residuals))[parameters:])), LEAST_SCATTER)


def local_scatter(problem: Problem, residuals: Array) -> Array:
    """The scatter that each run is held to: that of all the runs, or of its own repeats if that is larger.

    Small sizes are often far noisier than large ones. To drop their ordinary runs would bend the law.
    """
    setting = list(problem.points)
    repeats = pd.Series(residuals).groupby(setting)
    own = 1.4826 * (residuals - repeats.transform("median")).abs().groupby(setting).transform("median")
    own = own.where(repeats.transform("size") >= FEWEST_REPEATS, 0)
    return np.maximum(own.to_numpy(), scatter(residuals, len(problem.model.parameters)))


def optima(problem: Problem, huber: float | None, rng: np.random.Generator) -> tuple[Problem, Array, Array]:
    """The problem with its threshold set, and the coordinates and signs of the fits that rival the best.

    The best comes first.
    """
    count = len(problem.model.parameters)
    coordinates, signs = _best_starts(problem.thinned(SCREENING_RUNS, rng), rng)
    part = problem.thinned(10 * SCREENING_RUNS, rng)
    for _ in range(3):  # The threshold follows the scatter, which shrinks as the fit improves.
        misses = _mean_miss(part.residuals(coordinates, signs))
        if not np.isfinite(misses).any():
            raise ValueError(
                f"No values of {', '.join(problem.model.parameters)} were found that give "
                f"{problem.model.formula} a{' positive' * problem.in_logs} value at every run."
            )
        best = [misses.argmin()]
        spread = scatter(part.residuals(coordinates[best], signs[best])[0], count)
        part = replace(part, threshold=huber or HUBER * spread)
        coordinates = descend(part, coordinates, signs, tolerance=1e-6)

    rivals = _rivalling(part, coordinates, signs)
    problem, coordinates, signs = (
        replace(problem, threshold=part.threshold),
        coordinates[rivals],
        signs[rivals],
    )
    if len(part.y) < len(problem.y):
        coordinates, signs = _still_rivals(problem, coordinates, signs)
    coordinates[:1] = descend(problem, coordinates[:1], signs[:1], tolerance=1e-12)
    if huber is None and len(problem.y) >= count + FEWEST_SPARE_RUNS:
        problem, coordinates = _without_gross_outliers(problem, coordinates, signs)
    return problem, coordinates, signs


def _without_gross_outliers(problem: Problem, coordinates: Array, signs: Array) -> tuple[Problem, Array]:
    """Huber's loss limits the pull of an outlier, but a few at the edge of the range still bend the law."""
    for _ in range(3):
        residuals = problem.residuals(coordinates[:1], signs[:1])[0]
        kept = np.abs(residuals) <= np.maximum(GROSS * local_scatter(problem, residuals), 1e-6)
        if kept.mean() < 0.85 or np.all(kept == problem.kept):
            break
        problem = replace(problem, kept=kept.astype(float))
        coordinates = descend(problem, coordinates, signs, tolerance=1e-12)
    return problem, coordinates


def _still_rivals(problem: Problem, coordinates: Array, signs: Array) -> tuple[Array, Array]:
    """A few optima of part of the runs, taken on to all of them. Those that fall behind are dropped."""
    distinct = np.sort(np.unique(np.round(coordinates / problem.units, 1), axis=0, return_index=True)[1])[:4]
    coordinates, signs = descend(problem, coordinates[distinct], signs[distinct]), signs[distinct]
    rivals = _rivalling(problem, coordinates, signs)
    return coordinates[rivals], signs[rivals]


def _rivalling(problem: Problem, coordinates: Array, signs: Array) -> NDArray[np.intp]:
    """The places of the best fit and of those whose likelihood is close to it, the best first."""
    misses = np.maximum(_mean_miss(problem.residuals(coordinates, signs)), LEAST_SCATTER)
    deviance = 2 * len(problem.y) * np.log(misses) + EVIDENCE_FOR_A_SIGN * (signs < 0).any(axis=1)
    order = np.argsort(deviance, kind="stable")
    return order[deviance[order] <= deviance.min() + 2]


def _mean_miss(residuals: Array) -> Array:
    with np.errstate(all="ignore"):
        return np.nan_to_num(np.abs(residuals).mean(axis=1), nan=np.inf, posinf=np.inf)


def _best_starts(problem: Problem, rng: np.random.Generator) -> tuple[Array, Array]:
    """Random values for the parameters that need them, the linear ones solved for, and the best few kept."""
    model = problem.model
    guesses = _guesses(problem, rng)[: 1 if model.is_linear.all() else None]
    free, positive = _with_linear_parts(problem, guesses)
    kept = []
    for parameters, count in ((positive, 16), (free, 8)):
        coordinates, signs = model.coordinates(parameters)
        misses = _mean_miss(problem.residuals(coordinates, signs))
        if parameters is positive:
            misses[(signs < 0).any(axis=1)] = np.inf
        # The very best tend to share one valley, so half of the places go to some further down the list.
        places = np.r_[: count // 2, count * np.arange(1, count // 2 + 1)]
        kept.append(parameters[np.argsort(misses)[places[places < len(misses)]]])
    return model.coordinates(np.concatenate(kept))


def _guesses(problem: Problem, rng: np.random.Generator) -> Array:
    """Shape (starts, parameters). Each is near 1, the size of a column or its inverse, or far off."""
    shape = (STARTS, len(problem.model.parameters))
    cells = np.abs(np.concatenate([problem.points.ravel(), problem.y]))
    cells = rng.choice(np.append(cells[cells > 0], 1), shape) * 10 ** rng.uniform(-1, 1, shape)
    kinds = [
        10 ** rng.uniform(-2, 2, shape),
        cells,
        1 / cells,
        1 - 10 ** rng.uniform(-5, -0.3, shape),
        10 ** rng.uniform(-15, 15, shape),
    ]
    scales = np.choose(rng.integers(len(kinds), size=shape), kinds)
    exponents = 10 ** rng.uniform(-1.7, 0.6, shape)
    return np.where(problem.model.is_exponent, exponents, scales) * rng.choice([1, -1], shape, p=[0.85, 0.15])


def _with_linear_parts(problem: Problem, guesses: Array) -> tuple[Array, Array]:
    """The guesses with their linear parameters solved for; and the same with those kept positive."""
    model, linear = problem.model, np.flatnonzero(problem.model.is_linear)
    if not linear.size:
        return guesses, guesses.copy()
    rest = np.where(model.is_linear, 0, guesses)
    base = model.values(rest, problem.points)
    with np.errstate(all="ignore"):
        units = np.eye(len(model.parameters))[linear]
        columns = np.stack([model.values(rest + unit, problem.points) - base for unit in units], axis=1)
        target, size = problem.y - base, problem.y if problem.in_logs else np.ones_like(problem.y)
        weights = np.broadcast_to(size**-2.0, base.shape)
        for _ in range(3):  # Reweighting by the residuals keeps an outlier from deciding the start.
            solved = _damped_step(columns, weights, target, 1e-12)
            fitted = np.einsum("fc,fcr->fr", solved, columns)
            misses = np.abs(target - fitted) / size
            weights = size**-2.0 / np.maximum(misses, np.median(misses, axis=1, keepdims=True) + 1e-12)
        # A coefficient that came out negative starts again as a small part of the least of the errors.
        small = 0.05 / np.abs(columns / np.maximum(np.abs(problem.y), 1e-300)).max(axis=2)
    free, positive = guesses.copy(), guesses.copy()
    free[:, linear], positive[:, linear] = solved, np.where(solved > 0, solved, small)
    return free, positive
