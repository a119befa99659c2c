"""Least squares as a projection, which gives the error of leaving each row out without a refit."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

ALONE = 1e-6
"""A row whose leverage is this near to 1 is fitted exactly, so the other rows cannot predict it."""


@dataclass(frozen=True, eq=False)
class Span:
    """The functions of n rows that are a level for each group plus a sum of terms.

    Functions lie along the last axis: k of them have shape (k, n).

    Attributes:
        groups: Each row's group, shape (n,).
        counts: The rows of each group.
        means: The matrix (n, groups) that takes a function to its mean in each group.
        basis: The terms, orthonormal and with mean 0 in each group, shape (p, n).
    """

    groups: NDArray
    counts: NDArray
    means: NDArray | csr_array
    basis: NDArray

    @classmethod
    def of(cls, groups: NDArray, n_groups: int) -> Self:
        """The functions that are constant in each group."""
        n, counts = len(groups), np.bincount(groups, minlength=n_groups)
        if n_groups <= 4:
            return cls(groups, counts, (np.eye(n_groups) / np.maximum(counts, 1))[groups], np.empty((0, n)))
        means = csr_array((1 / counts[groups], groups, np.arange(n + 1)), shape=(n, n_groups))
        return cls(groups, counts, means, np.empty((0, n)))

    @property
    def size(self) -> int:
        return int(np.count_nonzero(self.counts)) + len(self.basis)

    @cached_property
    def leverages(self) -> NDArray:
        """The weight of each row's own target in its fitted value."""
        return 1 / self.counts[self.groups] + np.einsum("pn,pn->n", self.basis, self.basis)

    def residuals(self, values: NDArray) -> NDArray:
        """What least squares leaves of each function."""
        centred = values - (values @ self.means).take(self.groups, axis=-1)
        return centred - (centred @ self.basis.T) @ self.basis if len(self.basis) else centred

    def held_out(self, targets: NDArray) -> NDArray:
        """Each row's residual from the fit to the other rows, or 0 if those cannot predict it."""
        slack = 1 - self.leverages
        return self.residuals(targets) / np.where(slack > ALONE, slack, np.inf)

    def errors(self, targets: NDArray) -> NDArray:
        """The leave-one-out squared errors. A row that cannot be predicted is given the mean of all."""
        alone = self.leverages >= 1 - ALONE
        return np.where(alone, targets - targets.mean(), self.held_out(targets)) ** 2

    def with_terms(self, terms: NDArray) -> Span:
        """The span of these terms too, shape (k, n)."""
        new = self.residuals(terms)
        return replace(self, basis=np.vstack([self.basis, whitening(new, terms) @ new]))


def whitening(centred: NDArray, terms: NDArray) -> NDArray:
    """The matrix that makes `centred` orthonormal. It drops what is mere rounding of the `terms`."""
    gram = centred @ centred.T
    squares = np.diag(gram)
    sizes = np.sqrt(np.where(squares > 1e-14 * np.einsum("pn,pn->p", terms, terms), squares, np.inf))
    variances, axes = np.linalg.eigh(gram / sizes / sizes[:, None])
    kept = variances > 1e-9
    return (axes[:, kept] / np.sqrt(variances[kept])).T / sizes
