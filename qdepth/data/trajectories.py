"""Logged episodes, from their usual layouts to the stages that the backward recursion reads."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from qdepth.data.stages import (
    CUT,
    ENDED,
    Label,
    LazyStates,
    Stage,
    States,
    are_indices,
    flat,
    stage_fault,
    survivor_weights,
    take,
)

__all__ = [
    "CUT",
    "ENDED",
    "MAX_LEVELS",
    "MAX_NUMBERS",
    "LazyStates",
    "Stage",
    "States",
    "Trajectories",
    "flat",
    "survivor_weights",
    "take",
]

MAX_LEVELS = 30
"""Fractional actions with more distinct values than this are continuous."""

MAX_NUMBERS = 2**28
"""The most numbers that histories, or one array of a model, may hold: 2 GB of them."""

Labels = int | Sequence[Label] | None


@dataclass(frozen=True, eq=False)
class Trajectories:
    """Logged episodes. State dimension and action set may differ from stage to stage.

    Attributes:
        stages: The rows logged at each stage. The methods `from_arrays`, `from_rows` and `from_transitions`
            build them from the usual layouts.

    Examples:
        >>> states, actions, rewards = [[0, 1], [1, 1]], [[0, 1], [1, 0]], [[0, 2], [1, 1]]
        >>> Trajectories.from_arrays(states, actions, rewards)
        Trajectories(2 episodes, 2 stages)
    """

    stages: Sequence[Stage]

    def __post_init__(self) -> None:
        if not self.stages:
            raise ValueError("The logs hold no transitions.")
        following = [*map(len, self.stages[1:]), 0]
        for number, (stage, n_next) in enumerate(zip(self.stages, following, strict=True), start=1):
            if fault := stage_fault(stage, n_next):
                raise ValueError(f"Stage {number} of the logs {fault}.")

    def __repr__(self) -> str:
        return f"Trajectories({self.n_episodes} episodes, {self.horizon} stages)"

    @property
    def horizon(self) -> int:
        return len(self.stages)

    @cached_property
    def n_episodes(self) -> int:
        return 1 + max(int(stage.episodes.max()) for stage in self.stages)

    @property
    def n_transitions(self) -> int:
        return sum(int(np.count_nonzero(stage.successors != CUT)) for stage in self.stages)

    @cached_property
    def reward_bound(self) -> float:
        """The largest |reward| logged, which stands in for U of Lin et al., Assumption 2."""
        return max(stage.reward_bound for stage in self.stages)

    def reweighted(self, weights: ArrayLike) -> Trajectories:
        """The same logs with episode i counted `weights[i]` times, as in a bootstrap or a fold."""
        counts = np.asarray(weights, dtype=float)
        if counts.shape != (self.n_episodes,):
            raise ValueError(f"Give one weight for each of {self.n_episodes} episodes; got {counts.shape}.")
        return Trajectories(
            [
                replace(
                    stage, weights=counts[stage.episodes] * (1 if stage.weights is None else stage.weights)
                )
                for stage in self.stages
            ]
        )

    def map_states(self, change: Callable[..., States]) -> Trajectories:
        """The same logs with `change` applied to the states of each stage."""
        return Trajectories([replace(stage, states=change(stage.states)) for stage in self.stages])

    def with_history(self) -> Trajectories:
        """The same logs with each state preceded by its episode's earlier states and actions.

        A finite action enters as indicators of all labels but the first.
        """
        widths = np.cumsum([np.prod(stage.states.shape[1:]) + stage.n_actions for stage in self.stages])
        if widths @ [*map(len, self.stages)] > MAX_NUMBERS:
            raise ValueError(
                f"The histories of {self.horizon} stages would hold more than the limit of {MAX_NUMBERS:,} "
                "numbers. Put what matters of the past into the state instead."
            )
        stages = [self.stages[0]]
        for number, stage in enumerate(self.stages[1:], start=2):
            earlier = stages[-1]
            going = np.flatnonzero(earlier.successors >= 0)
            parents = np.full(len(stage), -1)
            parents[earlier.successors[going]] = going
            if parents.min() < 0:
                raise ValueError(f"Stage {number} has rows that follow no earlier row, so have no history.")
            acted = earlier.actions[parents]
            if earlier.labels is not None:
                acted = acted[:, None] == np.arange(1, earlier.n_actions)
            history = np.hstack([flat(earlier.states)[parents], acted, flat(stage.states)])
            stages.append(replace(stage, states=history))
        return Trajectories(stages)

    @classmethod
    def from_arrays(
        cls,
        states: ArrayLike,
        actions: ArrayLike,
        rewards: ArrayLike,
        *,
        labels: Labels = None,
        lengths: ArrayLike | None = None,
        timed_out: ArrayLike | None = None,
    ) -> Trajectories:
        """Episodes padded to one length.

        Args:
            states: Shape (m, T, ...), or (m, T + 1, ...) with the state after the last step.
            actions: Shape (m, T), or (m, T, k) for continuous actions.
            rewards: Shape (m, T).
            labels: The actions on offer, or their number; `actions` then holds indices into them.
                By default they are the distinct values in `actions`, unless those are many and fractional.
            lengths: The number of steps of each episode, shape (m,). The padding is never read.
            timed_out: Which episodes were cut short rather than terminated, shape (m,).
        """
        states, actions, rewards = np.asarray(states), np.asarray(actions), np.asarray(rewards, dtype=float)
        if rewards.ndim != 2 or actions.shape[:2] != rewards.shape:
            raise ValueError(
                "Actions and rewards need a row per episode and a column per stage; "
                f"got shapes {actions.shape} and {rewards.shape}."
            )
        m, horizon = rewards.shape
        if states.shape[:2] not in ((m, horizon), (m, horizon + 1)):
            raise ValueError(f"States need shape ({m}, {horizon}, ...) like the rewards; got {states.shape}.")
        if lengths is None:
            actions, names = _code_actions(actions, labels, continuous=actions.ndim > 2)
            rows, last = np.arange(m, dtype=np.int32), np.full(m, ENDED, np.int32)
            # Copying is most of a table's cost, and a byte is enough for the index of an action.
            small = names is not None and len(names) <= 128 and (labels is None or are_indices(actions, 128))
            actions = _by_stage(actions, np.int8 if small else None)
            columns = zip(_by_stage(states[:, :horizon]), actions, _by_stage(rewards), strict=True)
            return cls(
                [
                    Stage(s, a, r, rows if t < horizon - 1 else last, names, rows)
                    for t, (s, a, r) in enumerate(columns)
                ]
            )
        steps = np.asarray(lengths)
        if steps.shape != (m,) or steps.max() > horizon:
            raise ValueError(f"Give {m} lengths, one for each episode, of at most {horizon} steps.")
        live = np.arange(horizon) < steps[:, None]
        return cls.from_rows(
            steps,
            states[:, :horizon][live],
            actions[live],
            rewards[live],
            labels=labels,
            timed_out=timed_out,
            final_states=states[np.arange(m), steps] if states.shape[1] > horizon else None,
        )

    @classmethod
    def from_rows(
        cls,
        lengths: ArrayLike,
        states: ArrayLike,
        actions: ArrayLike,
        rewards: ArrayLike,
        *,
        labels: Labels = None,
        timed_out: ArrayLike | None = None,
        final_states: ArrayLike | None = None,
        horizon: int | None = None,
    ) -> Trajectories:
        """Episodes laid end to end, a row a step. `labels` and `timed_out` are as in `from_arrays`.

        Args:
            lengths: The number of steps of each episode, shape (m,).
            states: Shape (n, ...), where n is the sum of the lengths.
            actions: Shape (n,), or (n, k) for continuous actions.
            rewards: Shape (n,).
            final_states: The state after each episode's last step, shape (m, ...). Without it the
                last step of a time-out cannot be fitted.
            horizon: Later steps are left out. By default it is the longest episode.
        """
        steps, states, actions = np.asarray(lengths), np.asarray(states), np.asarray(actions)
        rewards = np.asarray(rewards, dtype=float)
        if not steps.size or steps.min() < 1:
            raise ValueError("The logs need at least one episode, and every episode at least one step.")
        if {len(states), len(actions), len(rewards)} != {steps.sum()}:
            raise ValueError(
                f"The episodes have {steps.sum()} steps in all, but there are {len(states)} states, "
                f"{len(actions)} actions and {len(rewards)} rewards."
            )
        actions, names = _code_actions(actions, labels, continuous=actions.ndim > 1)
        cut = np.zeros(len(steps), bool) if timed_out is None else np.asarray(timed_out, dtype=bool)
        if horizon is not None and horizon > steps.max() and cut.any():
            raise ValueError(
                f"The horizon is {horizon}, but the logs time out by step {steps.max()}, so nothing is "
                "known of later rewards. Shorten the horizon."
            )
        horizon = int(steps.max() if horizon is None else min(horizon, steps.max()))
        # A time-out's final state becomes one more row, which is valued but not fitted.
        extents = steps if final_states is None else steps + cut
        starts, episodes, stages = np.cumsum(steps) - steps, np.arange(len(steps)), []
        for t in range(horizon):
            beyond = steps[episodes] == t
            rows = starts[episodes] + t - beyond
            seen = states[rows]
            if final_states is not None:
                seen[beyond] = np.asarray(final_states)[episodes[beyond]]
            going = (extents[episodes] > t + 1) & (t + 1 < horizon)
            unknown = beyond | (cut[episodes] & (t + 1 < horizon))
            successors = np.where(going, np.cumsum(going) - 1, np.where(unknown, CUT, ENDED))
            weights = survivor_weights(successors, lost=unknown & ~going & ~beyond)
            stage = Stage(seen, actions[rows], rewards[rows], successors, names, episodes, weights)
            stages.append(replace(stage, state_only=beyond) if beyond.any() else stage)
            episodes = episodes[going]
        return cls(stages)

    @classmethod
    def from_transitions(
        cls, samples: Sequence[tuple[NDArray, NDArray, NDArray, NDArray]], labels: Labels
    ) -> Trajectories:
        """Fresh transitions at each stage, as Ji et al. assume: (states, actions, rewards, next states).

        Each transition is an episode of its own. The last stage's next states are not read.
        """
        stages, first = [], 0
        arrivals, senders = samples[0][0][:0], np.arange(0)
        for t, (states, actions, rewards, next_states) in enumerate(samples):
            actions, names = _code_actions(actions, labels, continuous=actions.ndim > 1)
            n, extra = len(states), len(arrivals)
            episodes = first + np.arange(n)
            successors = len(samples[t + 1][0]) + np.arange(n) if t + 1 < len(samples) else np.full(n, ENDED)
            stages.append(
                Stage(
                    np.concatenate([states, arrivals]),
                    np.concatenate([actions, np.zeros((extra, *actions.shape[1:]), actions.dtype)]),
                    np.concatenate([rewards, np.zeros(extra)]),
                    np.concatenate([successors, np.full(extra, CUT)]),
                    names,
                    np.concatenate([episodes, senders]),
                    state_only=np.arange(n + extra) >= n if extra else None,
                )
            )
            arrivals, senders, first = next_states, episodes, first + n
        return cls(stages)


def _by_stage(values: NDArray, dtype: type | None = None) -> NDArray:
    """Shape (m, T, ...) to (T, m, ...), copied in blocks that stay in the cache if that pays."""
    swapped = np.swapaxes(values, 0, 1)
    if swapped.flags.c_contiguous or (dtype is None and len(swapped) <= 2):
        return swapped
    arranged = np.empty(swapped.shape, dtype or values.dtype)
    for start in range(0, len(values), block := 4096):
        arranged[:, start : start + block] = swapped[:, start : start + block]
    return arranged


def _code_actions(actions: NDArray, labels: Labels, continuous: bool) -> tuple[NDArray, tuple | None]:
    """The actions as indices, and the labels that they index."""
    if continuous:
        return actions.astype(float), None
    if labels is None:
        # Large logs mostly show all their actions early, as 0, 1, 2, ..., which spares a sort and a search.
        early = np.unique(actions[:1000])
        if early.dtype.kind in "iu" and are_indices(early, len(early)) and are_indices(actions, len(early)):
            return actions, tuple(range(len(early)))
        codes, names = pd.factorize(actions.ravel(), sort=True)
        if (codes < 0).any():
            raise ValueError("Some actions are missing. Give `lengths` if they are padding.")
        if len(names) > MAX_LEVELS and names.dtype.kind == "f" and (names % 1).any():
            return actions[..., None].astype(float), None
        return codes.reshape(actions.shape), tuple(names.tolist())
    return actions, tuple(range(labels) if isinstance(labels, int | np.integer) else labels)
