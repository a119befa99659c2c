"""How far a fit may be off: a bootstrap over the seeds, widened for what small samples hide."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri, stdtrit

from verify.intervals import ONE_SIDED_LEVEL
from verify.judging.laws.model import Mask
from verify.judging.laws.search import Problem, descend, local_scatter, scatter
from verify.judging.slopes.estimates import Labels, effective_seeds
from verify.judging.verdict import Array

DRAWS = 400
MOST_REFITTED_RUNS = 1500
"""With more runs the fit is close to linear, and the draws come from its normal limit."""
UNSEEN = 1e-7
"""A direction in which the fitted values move by less than this share is one that the runs do not see."""


@dataclass(frozen=True, eq=False)
class Fit:
    """The best fit, and the fits to the same runs under random weights (Rubin's Bayesian bootstrap).

    Attributes:
        setting: Equal for runs that repeat one another.
        seed: Equal for runs that may share their data. All the runs of a seed get one weight.
        rivals: The parameters of other optima that fit about as well, of shape (fits, parameters).
    """

    problem: Problem
    coordinates: Array
    signs: Array
    setting: Labels
    seed: Labels
    rivals: Array
    random_seed: int

    @property
    def parameters(self) -> Array:
        return self.problem.model.parameters_at(self.coordinates, self.signs)

    @cached_property
    def residuals(self) -> Array:
        return self.problem.residuals(self.coordinates[None], self.signs)[0]

    @cached_property
    def scatter(self) -> float:
        return scatter(self.residuals, len(self.coordinates))

    @cached_property
    def local_scatter(self) -> Array:
        return local_scatter(self.problem, self.residuals)

    @cached_property
    def slopes(self) -> Array:
        """How the fitted values move with each coordinate, of shape (runs, coordinates)."""
        return self.problem.exact_slopes(self.coordinates, self.signs)

    @cached_property
    def _directions(self) -> tuple[Array, Array, Array]:
        """The fitted values' directions; the moves that cause them; the moves that cause none."""
        lengths = np.linalg.norm(self.slopes, axis=0)
        # Differences of a coordinate that has no effect are only rounding, and must not be scaled up.
        has_effect = lengths * self.problem.units > 1e-9 * np.linalg.norm(
            1 + np.abs(self.problem.scaled(self.problem.y))
        )
        lengths = np.where(has_effect, lengths, 1)
        left, sizes, right = np.linalg.svd(self.slopes * has_effect / lengths, full_matrices=False)
        seen = sizes > UNSEEN
        return left[:, seen], right[seen] / sizes[seen, None] / lengths, right[~seen] / lengths

    @property
    def basis(self) -> Array:
        """Orthonormal columns that span every way in which the fitted values can move."""
        return self._directions[0]

    @cached_property
    def draws(self) -> Array:
        """Coordinates of shape (draws, parameters)."""
        rng, problem = np.random.default_rng(self.random_seed), self.problem
        if len(problem.y) <= MOST_REFITTED_RUNS:
            weights = rng.exponential(size=(DRAWS, self.seed.max() + 1))[:, self.seed]
            starts = np.tile(self.coordinates, (DRAWS, 1))
            return descend(problem, starts, self.signs, weights, tolerance=1e-3 / len(problem.y))
        basis, moves, _ = self._directions
        pull = problem.kept * np.clip(self.residuals, -problem.threshold, problem.threshold)
        by_seed = np.column_stack([np.bincount(self.seed, pull * column) for column in basis.T])
        inside = basis[np.abs(self.residuals) <= max(problem.threshold, self.scatter / 4)]
        curvature = inside.T @ inside * min(1, 4 * problem.threshold / self.scatter)
        pulls = rng.multivariate_normal(np.zeros(basis.shape[1]), by_seed.T @ by_seed, 10 * DRAWS)
        drawn = self.coordinates + pulls @ np.linalg.pinv(curvature) @ moves
        return np.where(problem.model.is_plain, np.maximum(drawn, 0), drawn)

    def is_unseen(self, gradients: Array) -> Mask:
        """Whether each quantity, given by its row of slopes, can change while no fitted value does."""
        unseen = self._directions[2]
        along = np.abs(gradients @ unseen.T)
        return (along > 1e-3 * np.abs(gradients) @ np.abs(unseen.T)).any(axis=1) & self._is_moved(gradients)

    def _is_moved(self, gradients: Array) -> Mask:
        """Whether each quantity depends on a coordinate that has a real part in an unseen move."""
        parts = np.abs(self._directions[2]) * np.maximum(np.linalg.norm(self.slopes, axis=0), 1e-300)
        involved = ((parts > 1e-3) | (np.linalg.norm(self.slopes, axis=0) < 1e-6)).any(axis=0)
        return np.abs(gradients[:, involved]).sum(axis=1) > 0

    def ends(self, estimates: Array, draws: Array, gradients: Array) -> Array:
        """The 95% interval of each quantity, of shape (2, quantities), from its draws and its slopes."""
        with np.errstate(all="ignore"):
            ends = np.nanquantile(draws, [ONE_SIDED_LEVEL, 1 - ONE_SIDED_LEVEL], axis=0)
        # A bootstrap of few runs is lopsided by chance, so neither side is shorter than their mean.
        reach = np.maximum(np.abs(ends - estimates), (ends[1] - ends[0]) / 2)
        widened = estimates + np.array([[-1], [1]]) * reach * [self._widening(row) for row in gradients]
        return np.where(self.is_unseen(gradients), [[-np.inf], [np.inf]], widened)

    def _widening(self, gradient: Array) -> float:
        """The draws miss the noise that the fit has absorbed, and the t distribution's tails."""
        basis, moves, _ = self._directions
        influence = basis @ (moves @ gradient)
        if not influence.any():
            return 1.0
        seeds, runs = self.seed.max() + 1, len(influence)
        kept = max(1 - (influence**2 @ (basis**2).sum(axis=1)) / (influence @ influence), 0.05)
        effective = min(effective_seeds(influence, self.seed), seeds)
        degrees = max(min(effective - (seeds < runs), runs - basis.shape[1]), 1)
        tails = stdtrit(degrees, 1 - ONE_SIDED_LEVEL) / ndtri(1 - ONE_SIDED_LEVEL)
        return float(tails * np.sqrt((seeds + 1) / seeds / min(kept, 1 - 1 / seeds)))
