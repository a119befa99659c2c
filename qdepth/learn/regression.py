"""What the backward recursion asks of a hypothesis space."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from qdepth.data.trajectories import MAX_NUMBERS, States, flat

__all__ = ["Arrays", "Fit", "Model", "Regression", "flat", "prefixed", "require_size", "unprefixed"]

Arrays = Mapping[str, NDArray]


@dataclass(frozen=True, eq=False)
class Regression:
    """The least squares problem of one stage: Lin et al., eq. (10).

    Attributes:
        states: Shape (n,) or (n, ...).
        actions: Indices below `n_actions`, shape (n,).
        targets: Shape (n,).
        n_actions: How many Q-values a state has. Some actions may have no row.
        weights: Positive, shape (n,). None means equal weights.
        bound: Predictions will be clipped to this size.
        stage: Counted from 0, up to `horizon` - 1.

    Examples:
        >>> problem = Regression(np.zeros(3), np.array([1, 0, 1]), np.ones(3), n_actions=2)
        >>> [(action, rows.tolist()) for action, rows in problem.by_action()]
        [(0, [1]), (1, [0, 2])]
    """

    states: States
    actions: NDArray
    targets: NDArray
    n_actions: int
    weights: NDArray | None = None
    bound: float = np.inf
    stage: int = 0
    horizon: int = 1
    seed: int = 0

    def by_action(self) -> Iterator[tuple[int, NDArray]]:
        """Each action that has rows, with the indices of those rows."""
        for action in range(self.n_actions):
            if (rows := np.flatnonzero(self.actions == action)).size:
                yield action, rows


class Fit(Protocol):
    """A fitted function of state and action.

    Examples:
        >>> from qdepth.learn.table import Table
        >>> problem = Regression(np.zeros(2), np.zeros(2, int), np.array([1.0, 3.0]), n_actions=2)
        >>> Table().fit(problem).predict(np.zeros(1))
        array([[ 2., nan]])
    """

    def predict(self, states: States) -> NDArray:
        """Values of shape (n, n_actions), with NaN where the data say nothing."""

    def to_arrays(self) -> dict[str, NDArray]:
        """All that `from_arrays` needs, with no Python objects among it."""

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        """The fit that `to_arrays` described."""


class Model(Protocol):
    """A hypothesis space, and a way of fitting it by least squares.

    Examples:
        >>> from qdepth.learn.table import Table
        >>> problem = Regression(np.zeros(2), np.zeros(2, int), np.array([1.0, 3.0]), n_actions=2)
        >>> Table().fit(problem, later=None).counts
        array([[2., 0.]])
    """

    def fit(self, problem: Regression, later: Fit | None = None) -> Fit:
        """Solve one stage. `later` is the next stage's fit, which a model may start from but not change."""


def require_size(numbers: float, what: str) -> None:
    """Refuse a model that is too large, before anything is allocated."""
    if numbers > MAX_NUMBERS:
        raise ValueError(
            f"{what} needs more than the limit of {MAX_NUMBERS:,} numbers. Choose a smaller model."
        )


def prefixed(prefix: str, arrays: Arrays) -> dict[str, NDArray]:
    """The arrays of one part, named so that they can be stored beside those of others."""
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def unprefixed(prefix: str, arrays: Arrays) -> dict[str, NDArray]:
    """The arrays that were stored under `prefix`."""
    return {name.removeprefix(f"{prefix}/"): arrays[name] for name in arrays if name.startswith(f"{prefix}/")}
