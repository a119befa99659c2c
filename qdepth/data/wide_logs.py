"""Logs with a row for each episode, as sequential trials keep them."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qdepth.data.coding import Coding, require_filled
from qdepth.data.logs import Layout, Logs, Roles, parse_roles, read_actions
from qdepth.data.outcomes import missing_note, require_outcomes
from qdepth.data.propensities import Choices, read_propensities
from qdepth.data.tables import absent, column, numeric_column, own_names, source, where
from qdepth.data.trajectories import CUT, ENDED, Stage, Trajectories

Columns = dict[str, list[str]]


def read_wide(
    frame: pd.DataFrame,
    stages: Sequence[Roles],
    *,
    categorical: Collection[str],
    history: bool,
    censored: bool,
    early_exit: bool,
    propensity: Sequence[str],
) -> Logs:
    """Read a wide table. A stage whose action is empty or NA was never reached."""
    specs = _columns(frame, stages, history)
    reached = _reached(frame, specs)
    rewards = _rewards(frame, specs, reached, early_exit)
    built, codings, arms = [], [], list(categorical)
    notes = missing_note(int(np.isnan(rewards).sum()))
    for t, spec in enumerate(specs):
        episodes = np.flatnonzero(reached[t])
        part = frame if len(episodes) == len(frame) else frame.iloc[episodes]
        codings.append(coding := Coding.of(part, spec["state"], arms))
        actions, labels = read_actions(part, spec["action"], categorical)
        if labels is not None and len(labels) > 2:
            arms += spec["action"]  # In a later state, arms 1, 2 and 3 are names and not amounts.
        last = t + 1 == len(specs)
        going = np.zeros(len(episodes), bool) if last else reached[t + 1][episodes]
        successors = np.where(going, np.cumsum(going) - 1, CUT if censored and not last else ENDED)
        states = coding.encode(part)
        choices = Choices(part, states, actions, labels, np.zeros_like(episodes))
        propensities, remarks = read_propensities(spec["propensity"] or propensity, choices)
        notes += [remark for remark in remarks if remark not in notes]
        missing = np.isnan(rewards[t, episodes])
        earned = np.where(missing, 0.0, rewards[t, episodes])
        stage = Stage(states, actions, earned, successors, labels, episodes)
        built.append(
            replace(stage, propensities=propensities, missing_rewards=missing if missing.any() else None)
        )
    short = int(np.count_nonzero(~reached[-1]))
    if censored and short:
        notes.append(f"{short:,} episodes are cut short; the others supply their sequel.")
    layout = Layout(tuple(codings), tuple(",".join(spec["action"]) for spec in specs), wide=True)
    rows, unmarked = [stage.episodes for stage in built], 0 if censored or early_exit else short
    return Logs(Trajectories(built), layout, frame, rows, tuple(notes), unmarked=unmarked)


def _columns(frame: pd.DataFrame, stages: Sequence[Roles], history: bool) -> list[Columns]:
    """The state, action and reward of each stage, by the table's own names, and its propensity."""
    specs: list[Columns] = []
    roles = ("state", "action", "reward")
    for number, stage in enumerate(stages, start=1):
        given = parse_roles(stage, (*roles, "propensity"), several=("state", "action", "propensity"))
        spec = {
            role: [str(column(frame, name).name) for name in own_names(frame, given.get(role, []))]
            for role in roles
        }
        spec["propensity"] = given.get("propensity", [])
        if not spec["action"]:
            raise ValueError(f"Stage {number} names no action. Add action=COLUMN.")
        past = specs[-1]["state"] + specs[-1]["action"] + specs[-1]["reward"] if history and specs else []
        specs.append(spec | {"state": list(dict.fromkeys(past + spec["state"]))})
    outcomes = [name for spec in specs for name in spec["action"] + spec["reward"]]
    if repeated := [name for name in outcomes if outcomes.count(name) > 1]:
        raise ValueError(
            f"{repeated[0]!r} is named twice as an action or a reward. Each belongs to one stage."
        )
    if not any(spec["reward"] for spec in specs):
        raise ValueError("No stage names a reward. Add reward=COLUMN, usually to the last.")
    for t, spec in enumerate(specs):
        future = {name for later in specs[t:] for name in later["action"] + later["reward"]}
        if leaked := [name for name in spec["state"] if name in future]:
            raise ValueError(
                f"The state of stage {t + 1} holds {leaked[0]!r}, which is not known before it acts."
            )
    return specs


def _reached(frame: pd.DataFrame, specs: list[Columns]) -> NDArray[np.bool_]:
    """Which episodes reach each stage, shape (T, m)."""
    require_filled(frame, specs[0]["action"][0])
    reached = np.array([~np.all([absent(frame, name) for name in spec["action"]], axis=0) for spec in specs])
    for t, spec in enumerate(specs[1:], start=1):
        if not reached[t].any():
            raise ValueError(f"No row reaches stage {t + 1}: the column {spec['action'][0]!r} is empty.")
        if (gap := reached[t] & ~reached[t - 1]).any():
            place = where(frame, int(gap.argmax()), specs[t - 1]["action"][0])
            raise ValueError(f"{place}: the action is empty or NA, but the next stage has one.")
    return reached


def _rewards(frame: pd.DataFrame, specs: list[Columns], reached: NDArray, early_exit: bool) -> NDArray:
    """Shape (T, m), with NaN for a missing outcome.

    With `early_exit`, a reward past the last stage reached counts at that stage.
    """
    rewards, last = np.zeros(reached.shape), reached.sum(axis=0) - 1
    for t, spec in enumerate(specs):
        for name in spec["reward"]:
            rewards[t, reached[t]] = numeric_column(frame[[name]][reached[t]], name, missing=True)
            require_outcomes(rewards[t, reached[t]], f"{source(frame)}: the reward {name!r}")
            left = np.flatnonzero(~reached[t] & ~absent(frame, name))
            late = numeric_column(frame[[name]].iloc[left], name)
            if len(left) and not early_exit:
                raise ValueError(
                    f"{where(frame, left[0], spec['action'][0])}: the action is empty or NA, but {name!r} is "
                    f"filled, as in {len(left):,} rows in all. Fill it in; or, if these episodes needed no "
                    "further action and their outcome still counts, declare an early exit."
                )
            rewards[last[left], left] += late
            # Where those who exit at a stage have this outcome, one who lacks it has not earned 0.
            lacking = np.flatnonzero(np.isin(last, last[left]) & absent(frame, name))
            rewards[last[lacking], lacking] = np.nan
    return rewards
