"""A polynomial in each cell of a grid: the linear model that attains Theorem 5's rate on a known grid."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from approx.targets.grid import cell_of
from qdepth.data.trajectories import States
from qdepth.learn.box import Limits, require_cells
from qdepth.learn.linear import legendre, require_degree
from qdepth.learn.regression import Arrays, Fit, Regression, prefixed, require_size, unprefixed
from qdepth.learn.table import Histogram, TableFit


def _local_basis(table: TableFit, states: States, degree: int) -> NDArray:
    """The `legendre` basis of each state's own cell."""
    unit = table.unit(states)
    return legendre(unit * table.n_cells - cell_of(unit, table.n_cells), degree)


@dataclass(frozen=True, eq=False)
class PiecewiseFit:
    """`table` holds the cells and their means; `coefficients` has shape (cells + 1, n_actions, 1 + terms)."""

    table: TableFit
    degree: int
    coefficients: NDArray

    def locate(self, states: States) -> NDArray[np.intp]:
        return self.table.locate(states)

    def predict(self, states: States) -> NDArray:
        cells = self.locate(states)
        values = self.coefficients[cells, :, 0]
        for term, column in enumerate(_local_basis(self.table, states, self.degree).T, start=1):
            values += self.coefficients[:, :, term][cells] * column[:, None]
        return values

    def to_arrays(self) -> dict[str, NDArray]:
        arrays = {"degree": np.array(self.degree), "coefficients": self.coefficients}
        return arrays | prefixed("table", self.table.to_arrays())

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        table = TableFit.from_arrays(unprefixed("table", arrays))
        return cls(table, int(arrays["degree"]), arrays["coefficients"])


@dataclass(frozen=True)
class PiecewisePolynomial:
    """For each action and cell, the least squares polynomial of that total degree.

    A pair with fewer than two rows a coefficient gets its mean, since a polynomial through so few points
    swings wildly. `box` and `empty` are as for `Histogram`.

    Args:
        n_cells: The cells on each axis.
        degree: The total degree in each cell.

    Examples:
        >>> x = np.linspace(0, 1, 40)
        >>> problem = Regression(x, np.zeros(40, int), np.abs(x - 0.5), n_actions=1)
        >>> PiecewisePolynomial(2).fit(problem).predict(np.array([0.1, 0.7])).round(2).ravel().tolist()
        [0.4, 0.2]
    """

    n_cells: int
    degree: int = 1
    box: Limits = None
    empty: float = np.nan

    def __post_init__(self) -> None:
        require_cells(self.n_cells)
        require_degree(self.degree)

    def fit(self, problem: Regression, later: Fit | None = None) -> PiecewiseFit:
        table = Histogram(self.n_cells, self.box, self.empty).fit(problem)
        means, terms = table.lookup.ravel(), math.comb(table.keys.shape[1] + self.degree, self.degree) - 1
        require_size(len(means) * terms**2, f"A polynomial of {terms + 1:,} terms in each of these cells")
        pairs = table.locate(problem.states) * problem.n_actions + problem.actions
        share = 1 / table.counts.ravel()[pairs] * (1.0 if problem.weights is None else problem.weights)

        def average(values: NDArray) -> NDArray:
            return np.bincount(pairs, share * values, len(means))

        basis = _local_basis(table, problem.states, self.degree).T
        centres, pulls = np.zeros((2, len(means), terms))
        grams, residuals = np.zeros((len(means), terms, terms)), problem.targets - means[pairs]
        for i, term in enumerate(basis):
            centres[:, i] = average(term)
            term -= centres[pairs, i]
            pulls[:, i] = average(term * residuals)
            for j in range(i + 1):
                grams[:, i, j] = grams[:, j, i] = average(term * basis[j])
        # Terms are of size 1 in a cell, so this ridge only settles directions in which no state varies.
        slopes = np.linalg.solve(grams + 1e-12 * np.eye(terms), pulls[..., None])[..., 0]
        slopes[np.bincount(pairs, minlength=len(means)) < 2 * (terms + 1)] = 0
        coefficients = np.column_stack([means - np.sum(centres * slopes, axis=1), slopes])
        return PiecewiseFit(table, self.degree, coefficients.reshape(*table.lookup.shape, terms + 1))
