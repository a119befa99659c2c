"""Logs with a row for each step, whose states also hold all that came before."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qdepth.data.coding import Coding, whole_if_possible
from qdepth.data.logs import Logs
from qdepth.data.stages import Label, Stage, flat
from qdepth.data.trajectories import Trajectories

Levels = list[tuple[str, tuple[Label, ...] | None]]
"""Columns by name, each with its categories or None."""


def add_history(logs: Logs) -> Logs:
    """Each state preceded by the earlier states, actions and rewards: `x@1, action@1, reward@1, x`."""
    stages, layout = logs.trajectories.stages, logs.layout
    if any(len(coding.shape) > 1 for coding in layout.codings):
        raise ValueError("A history of images would lose their shape. Stack earlier frames in each instead.")
    # As a continuous action, the action's index and the reward enter the history unchanged.
    outcomes = [replace(stage, actions=_outcomes(stage), labels=None) for stage in stages]
    histories = Trajectories(outcomes).with_history().stages
    past = _Columns([], [], [])
    built, codings = [], []
    for t, (stage, coding) in enumerate(zip(stages, layout.codings, strict=True)):
        own: Levels = list(zip(coding.names, coding.levels or [None] * len(coding.names), strict=True))
        now = past.followed_by(own, coding.fills)
        names, levels = tuple(name for name, _ in now.named), tuple(levels for _, levels in now.named)
        codings.append(Coding((len(names),), names, levels, history=t > 0, fills=tuple(now.fills)))
        states = flat(histories[t].states)
        if now.fills:  # A coded state has the marks of its gaps last.
            states = states[:, np.argsort(now.is_mark, kind="stable")]
        built.append(replace(stage, states=whole_if_possible(states)))
        outcome = [*_action_columns(stage, layout.actions[t]), ("reward", None)]
        reward_fill = [] if stage.missing_rewards is None else [(len(outcome) - 1, 0.0)]
        past = past.followed_by(_dated(own, t), coding.fills).followed_by(_dated(outcome, t), reward_fill)
    return replace(logs, trajectories=Trajectories(built), layout=replace(layout, codings=tuple(codings)))


class _Columns(NamedTuple):
    """The named columns of a history, their `Coding.fills`, and which of its numbers mark a gap."""

    named: Levels
    fills: list[tuple[int, float]]
    is_mark: list[bool]

    def followed_by(self, named: Levels, fills: Sequence[tuple[int, float]]) -> _Columns:
        shifted = [(len(self.named) + j, fill) for j, fill in fills]
        is_mark = [False] * len(named) + [True] * len(fills)
        return _Columns(self.named + named, self.fills + shifted, self.is_mark + is_mark)


def _dated(columns: Levels, t: int) -> Levels:
    return [(f"{name}@{t + 1}", levels) for name, levels in columns]


def _outcomes(stage: Stage) -> NDArray:
    marks = [] if stage.missing_rewards is None else [stage.missing_rewards]
    return np.column_stack([stage.actions, stage.rewards, *marks])


def _action_columns(stage: Stage, name: str) -> Levels:
    if stage.labels is not None:
        return [(name, stage.labels)]
    names, k = name.split(","), stage.actions.shape[1]
    return [(part, None) for part in (names if len(names) == k else [f"{name}{j}" for j in range(k)])]
