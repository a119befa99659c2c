"""How often a policy needs a Q-value for which the logs hold no data (Lin et al., Assumption 1)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from qdepth.data.trajectories import Stage, States, flat, take
from qdepth.learn.table import cell_means


@runtime_checkable
class Cellwise(Protocol):
    """A fit that learns about a state only from the rows in the same cell."""

    def locate(self, states: States) -> NDArray[np.intp]:
        """The number of each state's cell."""


@dataclass(frozen=True, eq=False)
class Visit:
    """What the policy does at one stage.

    Attributes:
        fitted: The rows that the stage was fitted on.
        cells: Each row's cell, shape (n,). A model without cells has one for all.
        chances: The policy's probabilities, shape (n, actions or draws).
        missing: Which of those have no data.
    """

    stage: Stage
    fitted: slice | NDArray
    cells: NDArray
    chances: NDArray
    missing: NDArray

    def advance(self, mass: NDArray, n_next: int) -> NDArray:
        """From the chance of being at each row, the chance of each row of the next stage.

        The mass that takes an action in a cell is shared among the rows that did so.
        """
        stage, flows = self.stage, mass[:, None] * self.chances * ~self.missing
        if stage.labels is None:
            flows, actions = flows.sum(axis=1, keepdims=True), np.zeros(len(stage), np.intp)[self.fitted]
        else:
            actions = stage.actions[self.fitted]
        demand = np.column_stack([np.bincount(self.cells, column) for column in flows.T])
        cells, successors = self.cells[self.fitted], stage.successors[self.fitted]
        weights = np.ones(len(cells)) if stage.weights is None else stage.weights[self.fitted]
        supply = cell_means(cells, actions, weights, weights, (len(demand), stage.n_actions))[1]
        sent = weights * demand[cells, actions] / supply[cells, actions]
        return np.bincount(successors[successors >= 0], sent[successors >= 0], n_next)

    def describe(self, t: int, lost: NDArray) -> str:
        """A sentence on the state and action that lose the most mass. `lost` is shaped like `chances`."""
        stage, action = self.stage, int(lost.sum(axis=0).argmax())
        what = "the policy's action" if stage.labels is None else f"action {stage.labels[action]!r}"
        if stage.labels is not None and not (stage.actions[self.fitted] == action).any():
            return f"No episode takes {what} at stage {t + 1}."
        worst = np.bincount(self.cells, lost[:, action]).argmax()
        state = flat(take(stage.states, (lost[:, action] * (self.cells == worst)).argmax(keepdims=True)))[0]
        parts = [f"{number:g}" for number in state]
        where = ", ".join(parts if len(parts) <= 8 else [*parts[:8], "..."])
        return f"No episode takes {what} at stage {t + 1} in the state ({where})."
