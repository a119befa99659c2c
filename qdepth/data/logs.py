"""A user's logs: the trajectories, and what ties them to the user's own rows, columns and labels."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qdepth.data.coding import Coding, checked_numbers, distinct_labels, holds_numbers, match, require_filled
from qdepth.data.outcomes import missing_note, require_outcomes, unpaid_steps
from qdepth.data.stages import Label, flat
from qdepth.data.trajectories import MAX_LEVELS, Trajectories

Roles = str | Mapping[str, str | float | Sequence[str]]
"""Columns by role: "state=A1,O2 action=A2 reward=Y", or a dict of the same."""

NO_ROW = -1
"""The source row of a state that has none of its own, such as a time-out's next observation."""

MAX_ACTIONS = 1000
"""The most labels that an action may have."""

MAX_CODES, ROWS_PER_CODE = 200, 4
"""Whole numbers may be codes if a stage has at most so many different ones, with so many rows for each."""


@dataclass(frozen=True)
class Layout:
    """What a policy must know to read new rows.

    Attributes:
        codings: The coding of each stage's states.
        actions: The name of each stage's action.
        wide: Whether a row is a whole episode.
        step: The column of a long table that tells the stage.
        steps: Its value at each stage.
    """

    codings: tuple[Coding, ...]
    actions: tuple[str, ...]
    wide: bool = False
    step: str | None = None
    steps: tuple[float, ...] = ()

    @classmethod
    def from_json(cls, facts: dict[str, list]) -> Layout:
        """The layout that `dataclasses.asdict` described."""
        codings = [
            Coding(**{key: _tuples(value) for key, value in part.items()}) for part in facts["codings"]
        ]
        return cls(**{key: _tuples(value) for key, value in (facts | {"codings": codings}).items()})


@dataclass(frozen=True, eq=False)
class Logs:
    """Logged episodes, with the names and rows that they had in their source. `read_logs` makes them.

    Attributes:
        trajectories: The episodes, with categories as whole numbers.
        layout: The user's names and categories.
        source: The table or the arrays that were read, where a target policy may have columns.
        rows: For each stage, the position in `source` of each of its rows, or `NO_ROW`.
        notes: Whatever was assumed or left out in reading.
        costs: Whether the rewards were found under the name of costs.
        unmarked: How many episodes stop early with nothing to tell why. They are read as finished.
        reader: `read_logs` with the source and the keywords that gave these logs.

    Examples:
        >>> import qdepth
        >>> steps = {"observations": [0, 1, 0], "actions": [1, 0, 0], "rewards": [5, 2, 3], "lengths": [2, 1]}
        >>> logs = qdepth.read_logs(steps)
        >>> logs.unmarked
        1
        >>> logs.reread(censored=True).trajectories.stages[0].lost.tolist()
        [False, True]
    """

    trajectories: Trajectories
    layout: Layout = field(repr=False)
    source: pd.DataFrame | Mapping[str, NDArray] = field(repr=False)
    rows: Sequence[NDArray] = field(repr=False)
    notes: tuple[str, ...] = ()
    costs: bool = False
    unmarked: int = 0
    reader: partial[Logs] | None = field(default=None, repr=False)

    @property
    def has_history(self) -> bool:
        """Whether each stage also sees all that came before it."""
        return self.reader is not None and self.reader.keywords["history"]

    @cached_property
    def possible_codes(self) -> tuple[str, ...]:
        """The state's columns of whole numbers that may be labels, as hospitals 1 to 20 are."""
        if self.reader is None or isinstance(self.reader.args[0], Trajectories):
            return ()
        found: dict[str, None] = {}
        for stage, coding in zip(self.trajectories.stages, self.layout.codings, strict=True):
            if len(coding.shape) > 1:
                continue
            states, names = flat(stage.states), coding.names
            most = min(MAX_CODES, len(stage) / ROWS_PER_CODE)
            for j in np.flatnonzero((states == np.rint(states)).all(axis=0)[: len(names)]):
                earlier = coding.history and "@" in names[j]
                category = bool(coding.levels and coding.levels[j])
                if (
                    not (earlier or category or names[j] in found)
                    and 3 <= len(pd.unique(states[:, j])) <= most
                ):
                    found[names[j]] = None
        return tuple(found)

    def reread(self, **changes: object) -> Logs:
        """The same source, read with some keywords of `read_logs` changed."""
        if self.reader is None:
            raise ValueError("These logs did not come from read_logs, so they cannot be read again.")
        return self.reader(**changes)

    def with_categories(self, names: Collection[str]) -> Logs:
        """The same logs with these columns coded as if their numbers were text."""
        declared = self.reader.keywords["categorical"] if self.reader else ()
        return self.reread(categorical=(*declared, *names))


@dataclass(frozen=True, eq=False)
class Steps:
    """Episodes laid end to end: n steps of m episodes. Long tables and arrays both come to this.

    Attributes:
        rewards: Shape (n,), with NaN where the cell is empty.
        rows: Each step's position in the source, shape (n,).
        timed_out: Which episodes were cut short, shape (m,).
        final_states: The state after each episode's last step, if the logs give it.
        final_rows: Its position in the source, if it has a row there.
        propensities: The chance of each step's action, if it is known.
    """

    lengths: NDArray
    states: NDArray
    actions: NDArray
    labels: tuple[Label, ...] | None
    rewards: NDArray
    rows: NDArray
    timed_out: NDArray[np.bool_]
    final_states: NDArray | None = None
    final_rows: NDArray | None = None
    propensities: NDArray | None = None

    def arrange(self, horizon: int | None, reward: str) -> tuple[Trajectories, list[NDArray], list[str]]:
        """The trajectories, their rows in the source, and notes. `reward` is what messages call it."""
        rewards, missing, notes = self._outcomes(reward)
        trajectories = Trajectories.from_rows(
            self.lengths,
            self.states,
            self.actions,
            rewards,
            labels=self.labels,
            timed_out=self.timed_out,
            final_states=self.final_states,
            horizon=horizon,
        )
        starts, rows = np.cumsum(self.lengths) - self.lengths, []
        final_rows = np.full(len(starts), NO_ROW) if self.final_rows is None else self.final_rows
        stages = list(trajectories.stages)
        for t, stage in enumerate(stages):
            beyond = ~stage.acted
            steps = starts[stage.episodes] + t - beyond
            rows.append(np.where(beyond, final_rows[stage.episodes], self.rows[steps]))
            if self.propensities is not None:
                stages[t] = replace(stages[t], propensities=self.propensities[steps])
            if missing is not None and (unknown := missing[steps] & ~beyond).any():
                stages[t] = replace(stages[t], missing_rewards=unknown)
        if self.propensities is not None or missing is not None:
            trajectories = Trajectories(stages)
        last = trajectories.horizon
        if late := int(np.maximum(self.lengths - last, 0).sum()):
            notes.append(f"{late:,} steps lie past the horizon of {last} and are left out.")
        if cut := int(np.count_nonzero(self.timed_out & (self.lengths < last))):
            lost = " Their last steps have no next state." * (self.final_states is None)
            notes.append(
                f"{cut:,} episodes time out before step {last}; the others supply their sequel.{lost}"
            )
        return trajectories, rows, notes

    def _outcomes(self, reward: str) -> tuple[NDArray, NDArray | None, list[str]]:
        """The rewards with 0 in their empty cells, which of those are missing outcomes, and notes."""
        empty = np.isnan(self.rewards)
        if not empty.any():
            return self.rewards, None, []
        unpaid = unpaid_steps(self.rewards, self.lengths, stages_of(self.lengths))
        require_outcomes(self.rewards[~unpaid], reward)
        missing = empty & ~unpaid
        notes = missing_note(int(missing.sum()))
        if unpaid.any():
            notes.append(f"{unpaid.sum():,} empty rewards count as 0, as no episode has one at that point.")
        return np.where(empty, 0.0, self.rewards), missing, notes


def stages_of(lengths: NDArray) -> NDArray:
    """The stage, counted from 0, of each step of episodes that are laid end to end."""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)


def parse_roles(roles: Roles, known: Collection[str], several: Collection[str]) -> dict[str, list[str]]:
    """The columns that have each role. Only the roles in `several` may have more than one."""
    if isinstance(roles, str):
        lead, *parts = re.split(r"(?:^|[\s;]+)(\w+)\s*=", roles.strip())
        if lead:
            raise ValueError(f'Name columns by role, as in "state=x,y action=a reward=r"; got {roles!r}.')
        pairs = [(role, names.split(",")) for role, names in zip(parts[::2], parts[1::2], strict=True)]
    else:
        pairs = [(role, np.ravel(names).tolist()) for role, names in roles.items()]
    parsed: dict[str, list[str]] = {}
    for given, names in pairs:
        role = given.lower() if given.lower() in known else given.lower().removesuffix("s")
        if role not in known or role in parsed:
            raise ValueError(f"{given!r} is repeated or is no role. The roles are: {', '.join(known)}.")
        parsed[role] = [bare for name in names if (bare := str(name).strip(" '\""))]
        if len(parsed[role]) > 1 and role not in several:
            raise ValueError(f"Give one column as the {role}; got {', '.join(parsed[role])}.")
    return parsed


def read_actions(
    frame: pd.DataFrame, names: Sequence[str], categorical: Collection[str] = ()
) -> tuple[NDArray, tuple[Label, ...] | None]:
    """Indices into the labels, and the labels; or continuous actions, shape (n, k), and None."""
    if len(names) > 1:
        return np.column_stack([checked_numbers(frame, name) for name in names]).astype(float), None
    values = require_filled(frame, names[0])
    if holds_numbers(frame, names[0], categorical):
        values = pd.Series(checked_numbers(frame, names[0]))
        if values.dtype.kind == "f" and values.nunique() > MAX_LEVELS:
            return values.to_numpy()[:, None], None
    if (count := values.nunique()) > MAX_ACTIONS:
        raise ValueError(f"{names[0]!r} has {count:,} different actions, and the limit is {MAX_ACTIONS:,}.")
    labels = distinct_labels(values)
    return match(values, labels), labels


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
