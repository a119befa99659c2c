"""Learning among the actions that were on offer.

A trial often offers responders other treatments than the rest. A smooth model gives every action a value
in every state, and would take its maximum over treatments that no such patient can get.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qdepth.data.trajectories import States
from qdepth.learn.qfunction import QFunction
from qdepth.learn.regression import Model, Regression
from qdepth.offline.support import Support, withheld


def on_offer(values: NDArray, support: Support, states: States) -> NDArray:
    """Q-values, shape (n, n_actions), with NaN for each action that was `withheld` in such a state."""
    gaps = withheld(support)
    return np.where(gaps[support.locate(states)], np.nan, values) if gaps.any() else values


@dataclass(frozen=True, eq=False)
class Offered:
    """`model`, with no value for the actions that each stage's logs withheld."""

    model: Model
    supports: Sequence[Support]

    def fit(self, problem: Regression, later: Any = None) -> Any:
        fit, support = self.model.fit(problem, _bare(later)), self.supports[problem.stage]
        return _OfferedFit(fit, support) if withheld(support).any() else fit


def unrestricted(q: QFunction) -> QFunction:
    """The model's own fits, which can be saved."""
    return replace(q, fits=[_bare(fit) for fit in q.fits])


@dataclass(frozen=True, eq=False)
class _OfferedFit:
    fit: Any
    support: Support

    def predict(self, states: States) -> NDArray:
        return on_offer(self.fit.predict(states), self.support, states)


def _bare(fit: Any) -> Any:
    return fit.fit if isinstance(fit, _OfferedFit) else fit
