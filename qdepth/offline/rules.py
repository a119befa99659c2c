"""Policies written as text, such as "A1=1 A2[O2=0]=0 A2[O2=1]=1".

The right side of a rule is an action, a column of actions, or probabilities as in `0:0.2,1:0.8`, each a
number or a column. Where all stages share one action column, a list such as `1,0,1` goes by stage.
"""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qdepth.data.coding import UNKNOWN, label_key, listed, match, require_filled
from qdepth.data.logs import NO_ROW, Logs
from qdepth.data.tables import column, find_column, fold, numeric_column

COMPARISONS = {
    "=": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}

Conditions = list[tuple[str, str, str]]
"""Each is a column of the state, one of `COMPARISONS`, and a number or a label."""

Rule = list[tuple[Conditions, str]]
"""The cases of one stage: conditions on the state, and what to do where they hold."""


def parse_rules(text: str, logs: Logs) -> list[Rule]:
    """The rule of each stage."""
    names = logs.layout.actions
    known = "|".join(map(re.escape, dict.fromkeys(names)))
    lead, *parts = re.split(
        rf"(?:^|[\s;,]+)({known}|\w+)\s*(?:\[([^\]]*)\])?\s*=(?![^\[]*\])", text.strip(), flags=re.I
    )
    rules: list[Rule] = [[] for _ in names]
    for name, conditions, value in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        stages = [t for t, action in enumerate(names) if fold(action) == fold(name)]
        if not stages:
            raise ValueError(
                f"The policy sets {name!r}, but the actions are {listed(list(dict.fromkeys(names)))}."
            )
        listing = len(stages) > 1 and "," in value and ":" not in value and "," not in name
        values = value.split(",") if listing and logs.trajectories.stages[0].labels else [value] * len(stages)
        if len(values) != len(stages):
            raise ValueError(
                f"The policy lists {len(values)} actions, but the logs have {len(stages)} stages."
            )
        for t, choice in zip(stages, values, strict=True):
            rules[t].append((_conditions(conditions or ""), choice.strip(" '\"")))
    if lead:
        raise ValueError(f'Write the policy as in "{names[0]}=1"; got {text!r}.')
    if lacking := [name for name, rule in zip(names, rules, strict=True) if not rule]:
        raise ValueError(f"The policy does not say what to do for {lacking[0]!r}.")
    return rules


def apply_rule(rule: Rule, logs: Logs, t: int) -> NDArray:
    """Probabilities (n, n_actions), or continuous actions (n, k). The case with the most conditions wins."""
    stage = logs.trajectories.stages[t]
    choice = np.zeros((len(stage), stage.n_actions if stage.labels else stage.actions.shape[1]))
    decided = np.full(len(stage), -1)
    for conditions, value in sorted(rule, key=lambda case: -len(case[0])):
        holds = _holds(conditions, logs, t)
        rows = np.flatnonzero(holds & (decided <= len(conditions)))
        answer = (_chances if stage.labels else _amounts)(value, logs, t, rows)
        # Cases that overlap and agree are how "this or that" is written.
        if (clash := (decided[rows] >= 0) & (np.abs(choice[rows] - answer) > 1e-9).any(axis=1)).any():
            raise ValueError(
                f"The policy says twice what to do for {logs.layout.actions[t]!r} "
                f"in the state {describe_state(logs, t, rows[clash.argmax()])}."
            )
        decided[rows], choice[rows] = len(conditions), answer
    if decided.min() < 0:
        raise ValueError(
            f"The policy does not say what to do for {logs.layout.actions[t]!r} "
            f"in the state {describe_state(logs, t, int(decided.argmin()))}."
        )
    return choice


def action_indices(actions: Any, logs: Logs, t: int) -> NDArray[np.intp]:
    """Labels as indices. One that the logs never show is refused."""
    labels = logs.trajectories.stages[t].labels or ()
    indices = match(actions, labels)
    if indices.min(initial=0) == UNKNOWN:
        raise ValueError(
            f"At stage {t + 1} the policy takes the action '{np.asarray(actions)[indices.argmin()]}', which "
            f"the logs never show, so its value would be a guess. They show {listed(labels)}."
        )
    return indices


def describe_state(logs: Logs, t: int, row: int) -> str:
    """A logged state in the user's own words."""
    table = logs.layout.codings[t].frame(logs.trajectories.stages[t].states[row : row + 1])
    cells = [(name, values.iloc[0]) for name, values in table.iloc[:, :8].items()]
    parts = [f"{name}={cell:.4g}" if isinstance(cell, float) else f"{name}={cell}" for name, cell in cells]
    return f"({', '.join(parts + ['...'] * (table.shape[1] > 8))})"


def source_values(logs: Logs, name: str, t: int) -> pd.DataFrame | None:
    """A column or array of the logs, as a table with a row for each row of a stage."""
    rows = logs.rows[t].clip(0)
    if isinstance(logs.source, pd.DataFrame):
        label = find_column(logs.source, name)
        return None if label is None else logs.source[[label]].iloc[rows]
    if name not in logs.source or len(values := logs.source[name]) <= rows.max():
        return None
    return pd.DataFrame(values[rows].reshape(len(rows), -1), index=rows).add_prefix(f"{name}:")


def _conditions(text: str) -> Conditions:
    conditions = []
    for part in filter(str.strip, text.split(",")):
        if not (found := re.fullmatch(r"\s*([^<>=!]+?)\s*(!=|<=|>=|<|>|=)=?\s*([^<>=]+?)\s*", part)):
            raise ValueError(f"Write conditions as in [O2=1, age>=65]; got {part!r}.")
        conditions.append((found[1], found[2], found[3]))
    return conditions


def _holds(conditions: Conditions, logs: Logs, t: int) -> NDArray[np.bool_]:
    """Which rows of a stage meet the conditions. A level that cannot occur is taken for a slip."""
    stage, coding = logs.trajectories.stages[t], logs.layout.codings[t]
    holds = np.ones(len(stage), bool)
    if not conditions:
        return holds
    states = coding.frame(stage.states[:])
    states.attrs["source"] = f"The state of stage {t + 1}"
    categories = dict(zip(coding.columns or (), coding.levels, strict=True))
    last = logs.layout.codings[-1]
    for name, sign, level in conditions:
        if last.history and find_column(states, name) is None and fold(name) in map(fold, last.names):
            holds[:] = False  # The stage that it asks about is yet to come.
            continue
        cells = column(states, name)
        levels = categories.get(cells.name)
        if levels and sign in ("=", "!=") and match([level], levels)[0] != UNKNOWN:
            holds &= COMPARISONS[sign](match(cells, [level]), 0)
        elif levels or isinstance(label_key(level), str):
            held = f"the categories {listed(levels)}" if levels else "numbers"
            raise ValueError(f"The policy has a case for {name}{sign}{level}, but {name!r} holds {held}.")
        else:
            holds &= COMPARISONS[sign](cells.to_numpy(), label_key(level))
    return holds


def _from_column(name: str, logs: Logs, t: int, rows: NDArray) -> tuple[pd.DataFrame, NDArray] | None:
    """The cells of a column in these rows of a stage, and which of the rows have a cell."""
    if (table := source_values(logs, name, t)) is None:
        return None
    known = logs.rows[t][rows] != NO_ROW
    # A final state has no action of its own, so its cell may be empty.
    known &= logs.trajectories.stages[t].usable[rows] | table.iloc[rows].notna().all(axis=1).to_numpy()
    return table.iloc[rows[known]], known


def _numbers(word: str, logs: Logs, t: int, rows: NDArray) -> NDArray:
    """A number, or a column of them: shape (rows, k)."""
    if not isinstance(number := label_key(word), str):
        return np.full((len(rows), 1), float(number))
    if (found := _from_column(word.strip(), logs, t, rows)) is None:
        raise ValueError(f"In the policy, {word.strip()!r} is neither a number nor a column of the logs.")
    table, known = found
    values = np.full((len(rows), table.shape[1]), np.nan)
    values[known] = np.column_stack([numeric_column(table, name) for name in table])
    return values


def _amounts(value: str, logs: Logs, t: int, rows: NDArray) -> NDArray:
    amounts = np.hstack([_numbers(word, logs, t, rows) for word in value.split(",")])
    if amounts.shape[1] != (k := logs.trajectories.stages[t].actions.shape[1]):
        raise ValueError(f"An action is {k} numbers, but the policy gives {amounts.shape[1]}.")
    return amounts


def _chances(value: str, logs: Logs, t: int, rows: NDArray) -> NDArray:
    labels = logs.trajectories.stages[t].labels or ()
    chances, certain = np.zeros((len(rows), len(labels))), np.eye(len(labels))
    found = None if match([value], labels)[0] != UNKNOWN else _from_column(value, logs, t, rows)
    if found is not None:
        table, known = found
        if table.shape[1] == len(labels) > 1:
            return _numbers(value, logs, t, rows)
        chances[known] = certain[action_indices(require_filled(table, table.columns[0]), logs, t)]
        return np.where(known[:, None], chances, np.nan)
    if ":" not in value or match([value], labels)[0] != UNKNOWN:
        return chances + certain[action_indices([value], logs, t)]
    named, seen = [], set()
    for label, _, word in (part.rpartition(":") for part in value.split(",")):
        if label and label_key(label) in seen:
            raise ValueError(f"The policy names the action {label.strip()!r} twice in {value!r}.")
        seen.add(label_key(label))
        if (chance := _numbers(word, logs, t, rows)[:, 0]).any() or match([label], labels)[0] != UNKNOWN:
            named.append(action_indices([label.strip()], logs, t)[0])
            chances[:, named[-1]] = chance
    if len(rest := np.setdiff1d(range(len(labels)), named)) == 1:
        chances[:, rest[0]] = np.maximum(0, 1 - chances.sum(axis=1))
    return chances
