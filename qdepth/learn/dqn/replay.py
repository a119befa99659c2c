"""One seed's memory of transitions, with their regression targets cached between target copies."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qdepth.learn.dqn.task import Actions, Floats, Transitions

Batch = tuple[Floats, Actions, Floats]


class Replay:
    """The last `capacity` transitions. With `once`, a transition leaves when it is drawn."""

    def __init__(self, capacity: int, once: bool) -> None:
        self.capacity, self.once = capacity, once
        self.size = self.cursor = 0
        self._columns: dict[str, NDArray] = {}

    def add(self, new: Transitions) -> None:
        """Store transitions in place of the oldest."""
        self._write({**new._asdict(), "target": np.full(len(new.reward), np.nan, np.float32)})

    def forget_targets(self) -> None:
        """The target network has changed."""
        self._columns["target"][: self.size] = np.nan

    def draw(self, count: int, rng: np.random.Generator, future: Callable[[Floats], Floats]) -> Batch:
        """Inputs, output numbers and targets of `count` transitions, drawn uniformly.

        `future` gives the discounted value of next states. It is asked only for those not yet known.
        """
        rows = rng.choice(self.size, count, replace=not self.once)
        inputs, output, reward, next_state, terminal, target = self._columns.values()
        stale = pd.unique(rows[np.isnan(target[rows])])
        target[stale] = reward[stale] + np.where(terminal[stale], 0, future(next_state.take(stale, axis=0)))
        batch = inputs.take(rows, axis=0), output[rows], target[rows]
        if self.once:
            self._discard(rows)
        return batch

    def state(self) -> dict[str, Any]:
        """What `restore` needs."""
        return {"cursor": self.cursor} | {name: column[: self.size] for name, column in self._columns.items()}

    def restore(self, state: dict[str, Any]) -> None:
        """Take up the contents of another memory, if this one is empty."""
        self._write({name: state[name] for name in (*Transitions._fields, "target")})
        self.cursor = int(state["cursor"])

    def _write(self, new: dict[str, NDArray]) -> None:
        if not self._columns:
            self._columns = {k: np.empty((self.capacity, *v.shape[1:]), v.dtype) for k, v in new.items()}
        count = len(new["reward"])
        fitting = min(count, self.capacity - self.cursor)
        for name, values in new.items():
            column = self._columns[name]
            column[self.cursor : self.cursor + fitting] = values[:fitting]
            column[: count - fitting] = values[fitting:]
        self.cursor, self.size = (self.cursor + count) % self.capacity, min(self.size + count, self.capacity)

    def _discard(self, rows: Actions) -> None:
        """Fill the gaps with the survivors from the end."""
        left = self.size - len(rows)
        gaps, survivors = (
            rows[rows < left],
            np.setdiff1d(np.arange(left, self.size), rows, assume_unique=True),
        )
        for column in self._columns.values():
            column[gaps] = column[survivors]
        self.size = self.cursor = left
