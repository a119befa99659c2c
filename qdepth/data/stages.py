"""The rows logged at one stage, and what makes them sound."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Label = str | int | float
"""The user's own name for an action or a category."""

ENDED = -1
"""The successor of a row after which nothing more is earned: a termination, or the last stage."""

CUT = -2
"""The successor of a row whose sequel was not logged. Its state is valued, but the row is not fitted."""


@dataclass(frozen=True, eq=False)
class LazyStates:
    """States too large to hold, such as frames, drawn on demand: `lazy[rows]` is `draw(source[rows])`."""

    source: NDArray
    draw: Callable[[NDArray], NDArray]
    frame_shape: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.source)

    def __getitem__(self, rows: slice | NDArray) -> NDArray:
        return self.draw(self.source[rows])

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self), *self.frame_shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def subset(self, rows: slice | NDArray) -> LazyStates:
        """Some of the rows, still undrawn."""
        return replace(self, source=self.source[rows])


States = NDArray | LazyStates


def take(states: States, rows: slice | NDArray) -> States:
    """Some rows of `states`. Lazy ones stay lazy."""
    return states.subset(rows) if isinstance(states, LazyStates) else states[rows]


def flat(states: States) -> NDArray[np.float64]:
    """States of any shape as a matrix of shape (n, d)."""
    return np.asarray(states[:], dtype=float).reshape(len(states), int(np.prod(states.shape[1:])))


@dataclass(frozen=True, eq=False)
class Stage:
    """The n rows logged at one stage.

    Attributes:
        states: Numbers, shape (n,) or (n, ...).
        actions: Indices into `labels`, shape (n,); or continuous actions, shape (n, k).
        rewards: Shape (n,).
        successors: For each row, its row in the next stage, or `ENDED`, or `CUT`.
        labels: The actions on offer, logged or not. None when actions are continuous.
        episodes: For each row, the index of its episode.
        weights: How many times each row counts. None means once.
        propensities: The chance that each row's action had of being taken. None if it is unknown.
        missing_rewards: Which rows have an unknown reward, held as 0. None means none.
        state_only: Which rows hold only a state that an earlier row led to. None means none.
    """

    states: States
    actions: NDArray
    rewards: NDArray
    successors: NDArray
    labels: tuple[Label, ...] | None
    episodes: NDArray
    weights: NDArray | None = None
    propensities: NDArray | None = None
    missing_rewards: NDArray | None = None
    state_only: NDArray | None = None

    def __len__(self) -> int:
        return len(self.rewards)

    @property
    def n_actions(self) -> int:
        """The number of Q-values a state has. A continuous action is an input, which leaves one."""
        return 1 if self.labels is None else len(self.labels)

    @cached_property
    def reward_bound(self) -> float:
        """The largest |reward|, in one pass over blocks that stay in the cache."""
        starts = range(0, len(self), block := 2**17)
        return float(np.max([np.abs(self.rewards[i : i + block]).max() for i in starts]))

    @cached_property
    def successor_range(self) -> tuple[int, int]:
        return int(self.successors.min()), int(self.successors.max())

    @cached_property
    def in_step(self) -> bool:
        """Whether each row leads to the row of the same number, as it does while no episode ends."""
        whole = self.successor_range == (0, len(self) - 1)
        return whole and bool((self.successors[1:] > self.successors[:-1]).all())

    @property
    def acted(self) -> NDArray[np.bool_]:
        """Which rows have an action of their own."""
        return np.ones(len(self), bool) if self.state_only is None else ~self.state_only

    @property
    def rewarded(self) -> NDArray[np.bool_]:
        """Which rows have an action and a known reward."""
        return self.acted if self.missing_rewards is None else self.acted & ~self.missing_rewards

    @property
    def lost(self) -> NDArray[np.bool_]:
        """Which rows are the last that is known of an episode that went on. Their reward is kept."""
        return self.acted & (self.successors == CUT)

    @property
    def usable(self) -> NDArray[np.bool_]:
        """Which rows can be fitted, as their reward and their sequel are both known."""
        complete = self.rewarded & (self.successors != CUT)
        return complete if self.weights is None else complete & (self.weights > 0)

    def subset(self, rows: slice | NDArray) -> Stage:
        """Some of the rows. Their successors still count the rows of the whole next stage."""
        by_row = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "labels"}
        kept: dict = {name: take(values, rows) for name, values in by_row.items() if values is not None}
        return replace(self, **kept)


def survivor_weights(successors: NDArray, lost: NDArray) -> NDArray | None:
    """Let the rows that go on stand in for those `lost` to a time-out without a final state.

    The lost rows did not terminate, so dropping them alone would overstate the chance of termination.
    """
    going = successors >= 0
    if not (lost.any() and going.any() and (successors == ENDED).any()):
        return None
    return np.where(going, 1 + lost.sum() / going.sum(), 1.0 - lost)


def are_indices(values: NDArray, count: int) -> bool:
    """Whether all are whole numbers from 0 to count - 1. Read as unsigned, a negative number is huge."""
    if values.dtype.kind not in "iu":
        return False
    largest = values.view(values.dtype.str.replace("i", "u")).max(initial=0)
    return int(largest) < min(count, np.iinfo(values.dtype).max + 1)


def stage_fault(stage: Stage, n_next: int) -> str | None:
    """What is wrong with a stage, if anything."""
    columns = (stage.states, stage.actions, stage.successors, stage.episodes, stage.weights)
    marks = (stage.propensities, stage.missing_rewards, stage.state_only)
    if not len(stage):
        return "has no rows"
    if any(column is not None and len(column) != len(stage) for column in columns + marks):
        return "has states, actions and rewards in unequal numbers"
    numbers = {
        "reward": stage.rewards,
        "action": stage.actions,
        "state": stage.states,
        "weight": stage.weights,
    }
    for name, values in numbers.items():
        if not isinstance(values, np.ndarray) or values.dtype.kind in "biu":
            continue
        if values.dtype.kind != "f":
            return f"has {name}s that are not numbers; code them as numbers first"
        if not np.isfinite(stage.reward_bound if name == "reward" else values).all():
            row = np.argwhere(~np.isfinite(values))[0, 0]
            return f"has a missing or infinite {name} in episode {stage.episodes[row]}, counted from 0"
    if stage.labels is not None and not are_indices(stage.actions, stage.n_actions):
        return f"needs actions that are whole numbers from 0 to {stage.n_actions - 1}, one for each label"
    if stage.successor_range[0] < CUT or stage.successor_range[1] >= n_next:
        return f"has a successor that is none of the next stage's {n_next} rows"
    if stage.weights is not None and stage.weights.min() < 0:
        return "has a negative weight"
    if stage.propensities is not None and not ((stage.propensities > 0) & (stage.propensities <= 1)).all():
        return "needs propensities above 0 and at most 1"
    return None
