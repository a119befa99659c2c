"""Logs with a row for each step of each episode, in any order."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qdepth.data.coding import (
    UNKNOWN,
    Coding,
    checked_numbers,
    holds_numbers,
    listed,
    match,
    require_filled,
)
from qdepth.data.dates import holds_dates, order_by_date
from qdepth.data.logs import Layout, Logs, Roles, Steps, parse_roles, read_actions, stages_of
from qdepth.data.propensities import PROPENSITY_NAMES, Choices, read_propensities
from qdepth.data.stages import Label
from qdepth.data.tables import absent, column, fold, numeric_column, own_names, source, where

USUAL_NAMES = {
    "episode": "episode(_id)?|trajectory(_id)?|traj(_id)?|ep|id|patient(_id)?|subject(_id)?|user(_id)?",
    "step": "step|timestep|time_step|t|stage|time|period|visit|week|day|date",
    "action": "action|actions|act|treatment|a",
    "reward": "reward|rewards|rew|costs?|outcome|r",
    "terminated": "terminated|terminations?|terminals?|dones?",
    "truncated": "truncated|truncations?|timeouts?|time_outs?|timed_out",
}
"""The names by which each role is found if it is not given, in order of preference."""

_STATE = re.compile(r"(state|obs|observation)s?(\W.*|_.*|\d+)?")
_NOT_STATE = re.compile(
    # What is known only after the action, then what merely identifies a row.
    r"next_.*|.*_next|propensity.*|pscore|(action_|log_?)?prob|"
    r"((total|episode)_)?(rewards?|return)|costs?|outcome|died|dead|death|"
    f"{USUAL_NAMES['terminated']}|{USUAL_NAMES['truncated']}|"
    r"column_\d+|\.\.\.\d+|unnamed:_\d+|index|((row|record|obs|observation)_)?id|name|(.*_)?date|datetime|timestamp"
)
_FLAGS: dict[Label, bool] = {
    0: False,
    "no": False,
    "n": False,
    "f": False,
    1: True,
    "yes": True,
    "y": True,
    "t": True,
}

FEWEST_NUMBERED = 10
"""In fewer rows than this, a state may well count them by chance."""

Columns = dict[str, list[str]]


def read_long(
    frame: pd.DataFrame,
    columns: Roles,
    *,
    categorical: Collection[str],
    ignore: Collection[str],
    horizon: int | None,
    censored: bool,
    propensity: Sequence[str],
) -> Logs:
    """Read a long table. An episode may end with a row that holds only its final state."""
    given = parse_roles(
        columns, (*USUAL_NAMES, "state", "propensity"), several=("state", "action", "propensity")
    )
    named = "propensity" in given or bool(propensity)
    usual = [name for name in frame.columns if _snake(name) in PROPENSITY_NAMES]
    chances = given.pop("propensity", list(propensity) or usual[:1])
    roles, notes = _roles(frame, given, ignore, chances)
    terminated, truncated = (_flag(frame, roles[role]) for role in ("terminated", "truncated"))
    order, episodes, step_values = _order(frame, roles, terminated | truncated)
    live, padding = _live(frame, roles, order, episodes, (terminated | truncated)[order])
    lengths, rows = np.bincount(episodes[live]), order[live]
    last, final_rows = _last_rows(order, episodes, live)
    if "state" not in given and lengths.max() > 1:
        _refuse_closing_columns(
            frame, roles["state"], last[lengths > 1], rows[np.repeat(lengths > 1, lengths)]
        )
    # An episode's final state, if it has a row, carries the flags in some files.
    ended, stopped = (flag[last] | flag[final_rows] for flag in (terminated, truncated))
    short = lengths < min(lengths.max(), horizon or np.inf)
    if roles["terminated"]:
        # Gym's `done` is set at either kind of end. Otherwise a failure at the time limit is a failure.
        timed_out = ~ended | (stopped & fold(roles["terminated"][0]).startswith("done"))
    else:
        timed_out = stopped | censored
    marked = censored or roles["terminated"] or roles["truncated"]
    part, needed = frame.iloc[rows], timed_out & short
    finals, own_rows = _final_states(frame, part, roles, last[needed], final_rows[needed])
    coding, states, final_states = _code_states(part[roles["state"]], finals, needed, categorical)
    actions, labels = read_actions(part, roles["action"], categorical)
    rewards = numeric_column(part, roles["reward"][0], missing=True)
    choices = Choices(part, states, actions, labels, stages_of(lengths))
    propensities, reading = read_propensities(chances, choices, named=named)
    steps = Steps(
        lengths,
        states,
        actions,
        labels,
        rewards,
        rows,
        timed_out,
        final_states,
        final_rows if own_rows else None,
        propensities,
    )
    trajectories, stage_rows, remarks = steps.arrange(
        horizon, f"{source(frame)}: the reward {roles['reward'][0]!r}"
    )
    T = trajectories.horizon
    step = roles["step"][0] if step_values else None
    if roles["step"] and not step_values:
        notes.append("The dates only order each episode's rows: its first is stage 1, whatever the gaps.")
    layout = Layout((coding,) * T, (",".join(roles["action"]),) * T, False, step, step_values[:T])
    costs = "reward" not in given and fold(roles["reward"][0]).startswith("cost")
    notes += padding + reading + remarks
    return Logs(
        trajectories, layout, frame, stage_rows, tuple(notes), costs, 0 if marked else int(short.sum())
    )


def _snake(name: str) -> str:
    return re.sub("[ -]", "_", fold(name))


def _roles(
    frame: pd.DataFrame, given: Columns, ignore: Collection[str], chances: list[str]
) -> tuple[Columns, list[str]]:
    """The columns of each role, given or found by their usual names, and a note that says which."""
    roles = {
        role: [str(column(frame, name).name) for name in own_names(frame, names)]
        for role, names in given.items()
    }
    taken = Counter(name for names in roles.values() for name in names)
    if clash := [name for name in roles.get("action", []) + roles.get("reward", []) if taken[name] > 1]:
        raise ValueError(f"{clash[0]!r} has two roles. An action or a reward can have no other.")
    # A state column may also tell the step.
    state = set(roles.get("state", []))
    free = {name: _snake(name) for name in frame.columns if name not in taken or name in state}
    for role, usual in USUAL_NAMES.items():
        found = [name for pattern in usual.split("|") for name in free if re.fullmatch(pattern, free[name])]
        if role == "episode" and len(found) > 1:  # Beside `patient`, an `id` that never repeats counts rows.
            found.sort(key=lambda name: column(frame, name).is_unique)
        roles.setdefault(role, [name for name in found if role == "step" or name not in taken][:1])
    lacking = [role for role in ("action", "reward") if not roles[role]]
    if not (roles["episode"] or roles["terminated"] or roles["truncated"]):
        lacking.insert(0, "episode")
    if lacking:
        raise ValueError(
            f"{source(frame)} has no column that is clearly the {' or the '.join(lacking)}; it has "
            f'{listed(list(frame.columns))}. If a row is a step, name them: --columns "episode=ID step=T '
            'state=X,Y action=A reward=R". If a row is a whole episode, give a --stage for each stage.'
        )
    counters: list[str] = []
    known = {fold(word) for part in chances for word in (part, part.rpartition(":")[2])}
    if "state" not in roles:
        spared = [name for name in ignore if not _STATE.fullmatch(_snake(name))]
        other = {fold(name) for names in (*roles.values(), spared) for name in names} | known
        rest = [name for name in free if fold(name) not in other and not _NOT_STATE.fullmatch(free[name])]
        rest = [name for name in rest if not absent(frame, name).all()]
        if named := [name for name in rest if _STATE.fullmatch(_snake(name))]:
            roles["state"] = named
            # A column of text called State may be an address.
            address = [*map(fold, named)] == ["state"] and not holds_numbers(frame, named[0])
            if others := [name for name in rest if address and holds_numbers(frame, name)]:
                raise ValueError(
                    f"{source(frame)}: the state may be {named[0]!r} alone, or include {listed(others)}. "
                    f'Name its columns, as in --columns "state={named[0]},{others[0]}".'
                )
        else:
            counters = [name for name in rest if _numbers_the_rows(frame, name)]
            roles["state"] = [name for name in rest if name not in counters]
    used = {name for names in roles.values() for name in names}
    unused = [name for name in frame.columns if name not in used and fold(name) not in known]
    read = " ".join(f"{role}={','.join(names)}" for role, names in roles.items() if names)
    notes = [f"Columns: {read}." + (f" Not used: {listed(unused)}." if unused else "")]
    notes += [f"{name!r} numbers the rows, so it is no state unless you name it as one." for name in counters]
    return roles, notes + ["No column tells the step, so rows are taken in order."] * (not roles["step"])


def _numbers_the_rows(frame: pd.DataFrame, name: str) -> bool:
    """Whether a column is a running number, such as the X that R adds to a table that it has saved."""
    cells = column(frame, name)
    if len(cells) < FEWEST_NUMBERED or cells.dtype.kind not in "iuf" or cells.hasnans:
        return False
    values = cells.to_numpy(dtype=float)
    if (values != np.rint(values)).any():
        return False
    if np.ptp(values) == len(values) - 1 and cells.is_unique:
        return True
    if (np.diff(values) > 0).all():
        raise ValueError(
            f"{source(frame)}: {name!r} rises in every row. It may be a state, or the row numbers of a table "
            'from which rows were removed. Name the state\'s columns, as in --columns "state=X,Y".'
        )
    return False


def _refuse_closing_columns(frame: pd.DataFrame, names: list[str], last: NDArray, rows: NDArray) -> None:
    """Ask about a column that only `last` steps fill, such as a cause of death. It may reveal the outcome."""
    earlier = np.setdiff1d(rows, last, assume_unique=True)
    for name in names:
        if not _STATE.fullmatch(_snake(name)) and absent(frame, name)[earlier].all():
            raise ValueError(
                f"{source(frame)}: {name!r} is filled only at the last step of an episode, so it may be "
                'known only after the action. Name the state\'s columns, as in --columns "state=X,Y".'
            )


def _flag(frame: pd.DataFrame, names: list[str]) -> NDArray[np.bool_]:
    """A column of yes and no. An empty cell is no."""
    if not names:
        return np.zeros(len(frame), bool)
    cells = column(frame, names[0])
    codes = match(cells, list(_FLAGS))
    if (bad := (codes == UNKNOWN) & ~absent(frame, names[0])).any():
        row = int(bad.argmax())
        raise ValueError(
            f"{where(frame, row, names[0])}: expected 0/1 or true/false; got '{cells.iloc[row]}'."
        )
    return np.array([*_FLAGS.values(), False])[codes]


def _order(frame: pd.DataFrame, roles: Columns, ends: NDArray) -> tuple[NDArray, NDArray, tuple[float, ...]]:
    """The rows by episode and step, the episode of each, and each stage's step if steps are numbered."""
    if roles["episode"]:
        episodes = pd.factorize(require_filled(frame, roles["episode"][0]), sort=True)[0]
    else:
        episodes = np.cumsum(ends) - ends
    if not roles["step"]:
        order = np.argsort(episodes, kind="stable")
        if (apart := (np.diff(episodes[order]) == 0) & (np.diff(order) != 1)).any():
            place = where(frame, order[apart.argmax() + 1], roles["episode"][0])
            raise ValueError(
                f"{place}: this episode's rows are scattered. Name the column of steps: step=NAME."
            )
        return order, episodes[order], ()
    if holds_dates(frame, name := roles["step"][0]):
        order = order_by_date(frame, name, episodes)
        return order, episodes[order], ()
    stages, values = pd.factorize(
        checked_numbers(frame, name, "Number the steps of each episode, or give their full dates."), sort=True
    )
    order = np.argsort(episodes * len(values) + stages, kind="stable")
    episodes, stages = episodes[order], stages[order]
    sizes = np.bincount(episodes)
    expected = np.arange(len(order)) - (np.cumsum(sizes) - sizes)[episodes]
    if (wrong := stages != expected).any():
        i = int(wrong.argmax())
        fault = (
            f"its episode has step {values[stages[i]]:g} twice, the other in row {frame.index[order[i - 1]]}"
            if stages[i] < expected[i]
            else f"its episode has step {values[stages[i]]:g} but lacks step {values[expected[i]]:g}"
        )
        raise ValueError(f"{where(frame, order[i], name)}: {fault}. Episodes must count their steps alike.")
    gaps = np.diff(values)
    if len(gaps) > 1 and np.median(gaps) <= 1.5 and gaps.min() == 1 and gaps.max() > 1:
        raise ValueError(
            f"{source(frame)}: no episode has step {values[(gaps > 1).argmax()] + 1:g}. If none is "
            f"missing, number the steps in {name!r} without gaps."
        )
    return order, episodes, tuple(values.tolist())


def _live(
    frame: pd.DataFrame, roles: Columns, order: NDArray, episodes: NDArray, ends: NDArray
) -> tuple[NDArray[np.bool_], list[str]]:
    """Which of the ordered rows are steps. The others follow an end flag, or have no action and reward."""
    action, reward = roles["action"][0], roles["reward"][0]
    rewards = numeric_column(frame, reward, missing=True)[order]
    idle = absent(frame, action)[order] & np.isnan(rewards)
    first = np.flatnonzero(np.diff(episodes, prepend=-1))
    flags_before = np.cumsum(ends) - ends
    after_end = flags_before > flags_before[first][episodes]
    if (paid := after_end & (np.nan_to_num(rewards) != 0)).any():
        place = where(frame, order[paid.argmax()], reward)
        raise ValueError(f"{place}: a reward follows the flag that ends its episode.")
    live = ~(after_end | idle)
    hole = ~live & np.append(live[1:] & (np.diff(episodes) == 0), False)
    hole[first] |= ~live[first]
    if hole.any():
        raise ValueError(
            f"{where(frame, order[hole.argmax()], action)}: the step has no action and no reward."
        )
    spare = int(np.count_nonzero(~live))
    return live, [f"{spare:,} rows follow their episode's last step, as final states or padding."] * (
        spare > 0
    )


def _last_rows(order: NDArray, episodes: NDArray, live: NDArray) -> tuple[NDArray, NDArray]:
    """The row of each episode's last step, and the row after it if the episode has one."""
    last = np.flatnonzero(live)[np.cumsum(np.bincount(episodes[live])) - 1]
    following = np.minimum(last + 1, len(order) - 1)
    return order[last], order[np.where(episodes[following] == episodes[last], following, last)]


def _final_states(
    frame: pd.DataFrame, steps: pd.DataFrame, roles: Columns, last: NDArray, final_rows: NDArray
) -> tuple[pd.DataFrame | None, bool]:
    """The states after these last steps, if the table has them all, and whether they have their own rows."""
    if not len(last):
        return None, False
    names, by_name = roles["state"], {_snake(name): name for name in frame.columns}
    nexts = [by_name.get(f"next_{_snake(name)}") or by_name.get(f"{_snake(name)}_next") for name in names]
    own_rows = not all(nexts)
    finals = frame[names].iloc[final_rows] if own_rows else frame[nexts].iloc[last].set_axis(names, axis=1)
    # A row that has an action is a step or padding, and the state of padding means nothing.
    if own_rows and not absent(frame, roles["action"][0])[final_rows].all():
        return None, False
    # A final state was not logged if it is wholly empty, or lacks what every step has.
    gaps = {name: absent(finals, name) for name in names}
    lacking = any(gaps[name].any() and not absent(steps, name).any() for name in names)
    if lacking or (names and np.all(list(gaps.values()), axis=0).any()):
        return None, False
    return finals, own_rows


def _code_states(
    states: pd.DataFrame, finals: pd.DataFrame | None, needed: NDArray, categorical: Collection[str]
) -> tuple[Coding, NDArray, NDArray | None]:
    """The coding, the steps' states, and the final states, which only the `needed` episodes have."""
    both = states if finals is None else pd.concat([states, finals])
    both.attrs = states.attrs
    coding = Coding.of(both, list(states), categorical)
    coded, rest = np.split(coding.encode(both), [len(states)])
    if finals is None:
        return coding, coded, None
    final_states = np.zeros((len(needed), coded.shape[1]), coded.dtype)
    final_states[needed] = rest
    return coding, coded, final_states
