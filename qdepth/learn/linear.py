"""Least squares on a fixed basis, separately for each action."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Self

import numpy as np
from numpy.typing import NDArray

from _qdepth_base.checks import whole_number
from qdepth.data.trajectories import States, flat
from qdepth.learn.box import Box
from qdepth.learn.regression import Arrays, Fit, Regression, prefixed, require_size, unprefixed

MAX_TERMS = 5000
"""The most functions in a dense basis. Solving costs the cube of their number."""

PENALTIES = np.concatenate([[0], np.logspace(-5, 2, 15)])
"""The ridge penalties that leave-one-out chooses from, relative to the variance of a term."""


def legendre(unit: NDArray, degree: int) -> NDArray:
    """Products of Legendre polynomials on the unit cube, of total degree 1 to `degree`, lowest first.

    They span the same space as monomials, and keep the normal equations well conditioned.
    """
    (n, d), terms = unit.shape, math.comb(unit.shape[1] + degree, degree) - 1
    if terms > MAX_TERMS:
        raise ValueError(
            f"Polynomials of degree {degree} in {d} variables have more than the limit of {MAX_TERMS:,} "
            "terms. Lower the degree, or use a network."
        )
    require_size(n * terms, f"A basis of {terms:,} terms on {n:,} rows")
    by_axis = np.polynomial.legendre.legvander(2 * unit.T - 1, degree)
    basis = np.ones((n, terms), order="F")
    products = (axes for k in range(1, degree + 1) for axes in combinations_with_replacement(range(d), k))
    for column, axes in zip(basis.T, products, strict=True):
        for axis in sorted(set(axes)):
            column *= by_axis[axis, :, axes.count(axis)]
    return basis


def require_degree(degree: int) -> None:
    whole_number(degree, "The degree", 0, 100)


def least_squares(
    basis: NDArray, targets: NDArray, weights: NDArray | None, penalties: NDArray | None = None
) -> tuple[NDArray, float]:
    """The intercept and coefficients, and their leave-one-out squared error if `penalties` are tried.

    Terms are standardised, and collinear ones share their coefficient, so the answer does not depend
    on units. Leaving a row out removes all its weight, so a bootstrap copy cannot vouch for itself.
    """
    share = np.full(len(targets), 1 / len(targets)) if weights is None else weights / weights.sum()
    centre, level = share @ basis, share @ targets
    design, wanted = (basis - centre) * np.sqrt(share)[:, None], (targets - level) * np.sqrt(share)
    gram = design.T @ design
    spread = np.sqrt(np.diag(gram))
    spread = np.where(spread > 1e-10 * np.abs(centre), spread, np.inf)  # Constant but for rounding.
    variances, axes = np.linalg.eigh(gram / spread / spread[:, None])
    kept = variances > 1e-12 * variances.max(initial=0)
    variances, axes = variances[kept], axes[:, kept] / spread[:, None]
    pulls, penalty, error = wanted @ design @ axes, 0.0, np.nan
    if penalties is not None:
        scores, inverses = design @ axes, 1 / (variances[:, None] + penalties)
        residuals = wanted[:, None] - scores @ (pulls[:, None] * inverses)
        slack = 1 - share[:, None] - scores**2 @ inverses
        errors = np.sum(np.where(slack > 1e-8, residuals / np.maximum(slack, 1e-8), np.inf) ** 2, axis=0)
        penalty, error = penalties[errors.argmin()], errors.min()
    slopes = axes @ (pulls / (variances + penalty))
    return np.append(level - centre @ slopes, slopes), error


def _solve_by_action(problem: Regression, solve: Callable[[NDArray, NDArray | None], NDArray]) -> NDArray:
    """A column of coefficients for each action, padded with zeros. An action without rows has NaN."""
    columns = {
        action: solve(rows, None if problem.weights is None else problem.weights[rows])
        for action, rows in problem.by_action()
    }
    coefficients = np.zeros((max(map(len, columns.values())), problem.n_actions))
    coefficients[0] = np.nan
    for action, column in columns.items():
        coefficients[: len(column), action] = column
    return coefficients


@dataclass(frozen=True, eq=False)
class PolynomialFit:
    """`coefficients`, shape (1 + terms, n_actions), of 1 and of the `legendre` basis on `box`."""

    box: Box
    degree: int
    coefficients: NDArray

    def predict(self, states: States) -> NDArray:
        unit = self.box.scaled(flat(states))
        blocks = np.array_split(unit, 1 + len(unit) * len(self.coefficients) // 2**20)
        slopes = np.vstack([legendre(block, self.degree) @ self.coefficients[1:] for block in blocks])
        return slopes + self.coefficients[0]

    def to_arrays(self) -> dict[str, NDArray]:
        return {"degree": np.array(self.degree), "coefficients": self.coefficients} | prefixed(
            "box", self.box.to_arrays()
        )

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(Box.from_arrays(unprefixed("box", arrays)), int(arrays["degree"]), arrays["coefficients"])


@dataclass(frozen=True)
class Polynomial:
    """A polynomial of the state for each action, by ordinary least squares.

    With `degree=None`, leave-one-out error chooses a degree and a ridge penalty for each action.

    Args:
        degree: The total degree. The basis may have up to 5,000 terms.

    Examples:
        >>> x = np.linspace(0, 1, 40)
        >>> problem = Regression(x, np.zeros(40, int), x**2, n_actions=1)
        >>> Polynomial(2).fit(problem).predict(np.array([0.5])).round(2).ravel().tolist()
        [0.25]
    """

    degree: int | None = 1

    def __post_init__(self) -> None:
        if self.degree is not None:
            require_degree(self.degree)

    def fit(self, problem: Regression, later: Fit | None = None) -> PolynomialFit:
        box = Box.around(points := flat(problem.states))
        unit, degrees = box.scaled(points), []

        def solve(rows: NDArray, weights: NDArray | None) -> NDArray:
            degree, coefficients = self._solve(unit[rows], problem.targets[rows], weights)
            degrees.append(degree)
            return coefficients

        coefficients = _solve_by_action(problem, solve)
        return PolynomialFit(box, max(degrees), coefficients)

    def _solve(self, unit: NDArray, targets: NDArray, weights: NDArray | None) -> tuple[int, NDArray]:
        if self.degree is not None:
            return self.degree, least_squares(legendre(unit, self.degree), targets, weights)[0]
        tried: list[tuple[float, int, NDArray]] = []
        for degree in range(1, 13):
            if degree > 1 and math.comb(unit.shape[1] + degree, degree) > min(len(unit) / 4, 300):
                break
            coefficients, error = least_squares(legendre(unit, degree), targets, weights, PENALTIES)
            tried.append((error, degree, coefficients))
            # An even or odd function gains nothing from every other degree, so wait for two failures.
            if degree >= min(tried)[1] + 2:
                break
        return min(tried)[1:]


@dataclass(frozen=True, eq=False)
class BasisFit:
    """`coefficients`, shape (1 + k, n_actions), of 1 and of `features`."""

    features: Callable[[NDArray], NDArray]
    coefficients: NDArray

    def predict(self, states: States) -> NDArray:
        return _evaluate(self.features, states) @ self.coefficients[1:] + self.coefficients[0]


@dataclass(frozen=True)
class Basis:
    """An intercept and the user's `features`, which map states (n, d) to (n, k), for each action.

    Args:
        features: Your own function. A fit that holds it cannot be saved.

    Examples:
        >>> x = np.linspace(0, 1, 40)
        >>> problem = Regression(x, np.zeros(40, int), 2 * np.exp(x), n_actions=1)
        >>> Basis(np.exp).fit(problem).predict(np.array([0.0])).round(2).ravel().tolist()
        [2.0]
    """

    features: Callable[[NDArray], NDArray]

    def fit(self, problem: Regression, later: Fit | None = None) -> BasisFit:
        basis = _evaluate(self.features, problem.states)
        coefficients = _solve_by_action(
            problem, lambda rows, weights: least_squares(basis[rows], problem.targets[rows], weights)[0]
        )
        return BasisFit(self.features, coefficients)


def _evaluate(features: Callable[[NDArray], NDArray], states: States) -> NDArray:
    basis = np.asarray(features(flat(states)), dtype=float)
    if basis.ndim != 2 or len(basis) != len(states) or basis.shape[1] > MAX_TERMS:
        raise ValueError(f"Features need shape ({len(states)}, k) with k ≤ {MAX_TERMS:,}; got {basis.shape}.")
    if not np.isfinite(basis).all():
        raise ValueError("The features of some states are missing or infinite.")
    return basis
