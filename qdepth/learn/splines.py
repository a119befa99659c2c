"""The default model for states that seldom repeat: least squares or splines, as cross-validation decides."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from qdepth.data.trajectories import States, flat
from qdepth.learn.linear import least_squares
from qdepth.learn.regression import Arrays, Fit, Regression
from qdepth.learn.selection import select
from qdepth.learn.span import Span
from qdepth.learn.terms import ANY_ACTION, Terms

KINDS = ("least squares", "additive splines", "splines with products")


@dataclass(frozen=True, eq=False)
class SplineFit:
    """A level for each action, or NaN if it had no row, plus `slopes` times `terms` of `width` columns."""

    terms: Terms
    levels: NDArray
    slopes: NDArray
    width: int

    def predict(self, states: States) -> NDArray:
        points, actions = flat(states), self.terms.products[:, :1]
        if points.shape[1] != self.width:
            raise ValueError(f"The model's states have {self.width} columns; got {points.shape[1]}.")
        slopes = self.slopes[:, None] * ((actions == ANY_ACTION) | (actions == np.arange(len(self.levels))))
        blocks = np.array_split(points, 1 + len(points) * len(slopes) // 2**20)
        return np.vstack([self.terms.shapes(block).T @ slopes for block in blocks]) + self.levels

    def to_arrays(self) -> dict[str, NDArray]:
        return vars(self.terms) | {
            "levels": self.levels,
            "slopes": self.slopes,
            "width": np.array(self.width),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        terms = Terms(arrays["pieces"], arrays["products"])
        return cls(terms, arrays["levels"], arrays["slopes"], int(arrays["width"]))


@dataclass(frozen=True)
class Splines:
    """Least squares, additive splines, or splines with products: whichever predicts held-out rows best.

    The choice is made anew at each stage. No coefficient is shrunk.

    Args:
        n_state: Only so many leading columns get a slope for each action without proving that they need
            it. By default all do.

    Examples:
        >>> x = np.linspace(-1, 1, 101)
        >>> fit = Splines().fit(Regression(x, np.zeros(101, int), x**2, n_actions=1))
        >>> fit.predict(np.array([0.5])).round(3).item(), describe([fit.terms])
        (0.25, 'additive splines')
    """

    n_state: int | None = None

    def fit(self, problem: Regression, later: Fit | None = None) -> SplineFit:
        points, actions = flat(problem.states), problem.actions.astype(np.intp)
        terms = select(
            points, problem.targets, actions, Span.of(actions, problem.n_actions), n_state=self.n_state
        )
        weights = np.ones(len(points)) if problem.weights is None else problem.weights
        totals = np.bincount(actions, weights, problem.n_actions)
        values = np.vstack([problem.targets, terms.at(points, actions)])
        sums = np.array([np.bincount(actions, weights * row, problem.n_actions) for row in values])
        means = sums / np.where(totals > 0, totals, np.nan)
        centred = values - means[:, actions]
        # A term that is constant for each action leaves only rounding, which must get no slope.
        centred[np.abs(centred).max(axis=1) <= 1e-10 * np.abs(values).max(axis=1)] = 0
        slopes = least_squares(centred[1:].T, centred[0], weights)[0][1:]
        return SplineFit(terms, means[0] - slopes @ means[1:], slopes, points.shape[1])


def describe(chosen: Iterable[Terms]) -> str:
    """The kinds of model that the stages got, such as "least squares (3 stages) and additive splines (1)"."""
    counts = Counter(KINDS[terms.kind] for terms in chosen).most_common()
    if len(counts) == 1:
        return counts[0][0]
    return " and ".join(f"{kind} ({count} stage{'s' * (count > 1)})" for kind, count in counts)
