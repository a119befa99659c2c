"""What learning and evaluation return: a value, its interval, the checks, and the Q-values to look at."""

from __future__ import annotations

import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import verify
from qdepth.data.logs import Logs
from qdepth.learn.backup import best
from qdepth.learn.table import row_codes
from qdepth.offline.plots import q_figure
from qdepth.offline.policy import Policy, q_columns
from qdepth.offline.support import MAX_COLUMNS

WIDTH = 100
SHOWN_STAGES = 12
SHOWN_STATES = 30
SHOWN_PAIRS = 3


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    """A policy's mean total reward, or cost, from the logged first states. Print it for a summary.

    Attributes:
        value: The doubly robust estimate. With `against`, it is the difference from that policy.
        interval: At `level`. None with `splits=0` or under four episodes, and `value` is then `fitted`.
        fitted: The papers' plain value, on the state as named. A learned policy's is too hopeful.
        compared: With `against`, the two values whose difference is `value`.
        followers: How many episodes take only actions that the policy might. None for continuous actions.
        effective_episodes: How many equally weighted episodes the estimate rests on, at its weakest stage.
        history: Whether the state was not enough, so that the history was added.
        policy: The learned policy.
        model: Which model was fitted and, if it was chosen automatically, why.
        checks: By stage: rows, cells, the least probability of an action in a cell, unseen pairs, κ.
        unseen: The first hundred state-action pairs that were never logged.
        notes: What was assumed in reading the logs, and where the value is weak.
        level: That of the interval.
        logs: The logs as they were read.
        q_values: Given a stage, counted from 0, and its states, the fitted Q-value of each action.

    Examples:
        >>> import qdepth
        >>> trial = {"observations": [[0]] * 40, "actions": [[0], [1]] * 20}
        >>> trial["rewards"] = [[1], [2], [1], [4]] * 10
        >>> estimate = qdepth.evaluate_policy(trial, "action=1")
        >>> estimate, estimate.followers
        (Estimate(value=3, interval=[2.524, 3.476]), 20)
    """

    value: float
    fitted: float
    followers: int | None
    level: float
    model: str
    checks: pd.DataFrame
    unseen: pd.DataFrame
    notes: tuple[str, ...]
    logs: Logs
    q_values: Callable[[int, NDArray], NDArray] = field(repr=False)
    interval: tuple[float, float] | None = None
    compared: tuple[float, float] | None = None
    effective_episodes: float | None = None
    history: bool = False
    policy: Policy | None = None

    @property
    def held_out(self) -> float | None:
        """A learned policy's value on episodes that it was not learned from."""
        return (self.compared or [self.value])[0] if self.policy and self.interval else None

    @property
    def kappa(self) -> NDArray:
        """κ at each step. The κ of Ji et al.'s bound is its mean."""
        return self.checks["kappa"].to_numpy()

    def q_table(self) -> pd.DataFrame:
        """Each stage's logged states, with their `rows`, Q-values and, if learned, the `best` action."""
        states, results = zip(*map(self._stage_table, range(len(self.checks))), strict=True)
        left, right = pd.concat(states, ignore_index=True), pd.concat(results, ignore_index=True)
        left = left.rename(columns=lambda name: f"{name} (state)" if name in right else name)
        return pd.concat([right[["stage"]], left, right.drop(columns="stage")], axis=1)

    def q_figure(self) -> verify.Figure:
        """Q-values against the state, for up to six stages."""
        stages = np.unique(np.linspace(0, len(self.checks) - 1, 6).round().astype(int))
        return q_figure({t + 1: self._stage_table(t) for t in stages.tolist()})

    def to_dict(self) -> dict[str, Any]:
        """What the commands print with --json."""
        names = "value interval fitted compared level model history followers effective_episodes kappa notes"
        facts = {name: getattr(self, name) for name in names.split()}
        facts |= {"episodes": self.logs.trajectories.n_episodes, "stages": len(self.checks)}
        facts |= {
            "checks": self.checks.reset_index().to_dict("records"),
            "unseen": self.unseen.to_dict("records"),
        }
        if self.policy is not None:
            facts["held_out"] = self.held_out
        return facts | ({"q": self.q_table().to_dict("records")} if self._few_states else {})

    def __repr__(self) -> str:
        return f"Estimate(value={self.value:.6g}, interval={self._interval_text()})"

    def __str__(self) -> str:
        episodes, horizon = self.logs.trajectories.n_episodes, len(self.checks)
        whose = "the policy" if self.policy is None else "the learned policy"
        what = f"{'Cost' if self.policy and self.policy.minimise else 'Value'} of {whose}"
        if self.compared:
            what = f"{what}, {self.compared[0]:.6g}, less that of the other, {self.compared[1]:.6g}"
        lines = [f"{what}: {self.value:.6g}"]
        if self.interval is not None:
            lines.append(f"{100 * self.level:g}% interval: {self._interval_text()}")
            lines.append(
                f"Fitted value: {self.fitted:.6g}" + ", which flatters a learned policy" * bool(self.policy)
            )
        counts = {
            "Episodes": episodes,
            "Following the policy throughout": self.followers,
            "Effective": self.effective_episodes,
            "Stages": horizon,
        }
        lines.append(
            " ".join(f"{name}: {count:,.0f}." for name, count in counts.items() if count is not None)
        )
        lines.append(textwrap.fill(self.model, WIDTH))
        blocks = ["\n".join(lines)]
        if self._few_states:
            blocks += [verify.Table.from_frame("q", part).text(WIDTH) for part in self._q_blocks()]
        shown = self.checks.iloc[np.unique(np.linspace(0, horizon - 1, SHOWN_STAGES).round().astype(int))]
        blocks.append(
            verify.Table.from_frame("checks", shown.rename(columns=lambda c: c.replace("_", " "))).text(WIDTH)
        )
        notes = [textwrap.fill(f"Note: {note}", WIDTH) for note in (*self._check_notes(), *self.notes)]
        return "\n\n".join([*blocks, "\n".join(notes)]).rstrip()

    @property
    def _tabular(self) -> bool:
        stages = self.logs.trajectories.stages
        return all(
            stage.labels is not None and np.prod(stage.states.shape[1:]) <= MAX_COLUMNS for stage in stages
        )

    @property
    def _few_states(self) -> bool:
        if not self._tabular or self.checks["cells"].sum() > SHOWN_STATES:
            return False
        return sum(len(self._distinct(t)[0]) for t in range(len(self.checks))) <= SHOWN_STATES

    def _q_blocks(self) -> list[pd.DataFrame]:
        """The table of Q-values, parted where the actions change, as side by side they are too wide."""
        table, stages = self.q_table(), self.logs.trajectories.stages
        changes = np.cumsum([False, *(one.labels != other.labels for one, other in pairwise(stages))])
        parts = table.groupby(changes[table["stage"] - 1])
        return [part.dropna(axis=1, how="all").reset_index(drop=True) for _, part in parts]

    def _distinct(self, t: int) -> tuple[NDArray, NDArray]:
        """A row in each distinct state of a stage, and the number of rows in that state."""
        states = self.logs.trajectories.stages[t].states[:]
        codes = row_codes(states.reshape(len(states), int(np.prod(states.shape[1:]))))
        rows = np.empty(codes.max() + 1, np.intp)
        rows[codes] = np.arange(len(codes))
        return rows, np.bincount(codes)

    def _stage_table(self, t: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        if not self._tabular:
            raise ValueError("Q-values are shown only for finitely many actions, and not for images.")
        stage, (rows, counts) = self.logs.trajectories.stages[t], self._distinct(t)
        states = self.logs.layout.codings[t].frame(stage.states[rows])
        values, labels = self.q_values(t, rows), stage.labels or ()
        results = {"stage": t + 1, "rows": counts}
        if self.policy is not None:
            chosen = best(-values if self.policy.minimise else values)
            results["best"] = np.array([*labels, None], dtype=object)[chosen]
        order = states.sort_values(list(states)).index
        return states.loc[order].convert_dtypes(), pd.DataFrame(results | q_columns(labels, values)).loc[
            order
        ]

    def _interval_text(self) -> str:
        if self.interval is None:
            return "None"
        low, high = self.interval
        digits = (
            int(np.clip(3 + np.log10(max(abs(low), abs(high), 1e-300) / (high - low)), 4, 15))
            if high > low
            else 6
        )
        return f"[{low:.{digits}g}, {high:.{digits}g}]"

    def _check_notes(self) -> list[str]:
        notes = []
        if self.interval is not None and np.isclose(*self.interval, rtol=1e-12, atol=0):
            notes.append(
                "The logs show no variation, so the interval cannot allow for events too rare to be seen."
            )
        if len(self.checks) > SHOWN_STAGES:
            least = self.checks["least_probability"].min()
            notes.append(
                f"Over all {len(self.checks)} stages kappa has mean {self.kappa.mean():.3g} and maximum "
                f"{self.kappa.max():.3g}"
                + ("." if np.isnan(least) else f", and the least probability is {least:.3g}.")
            )
        if total := self.checks["unseen_pairs"].sum():
            pairs = [
                f"'{action}' at stage {stage} in {state}"
                for stage, state, action in self.unseen.to_numpy()[:SHOWN_PAIRS]
            ]
            more = f"; {total:,} pairs in all" if total > len(pairs) else ""
            notes.append(f"Never logged: {'; '.join(pairs).replace(' in near ', ' near ')}{more}.")
        return notes
