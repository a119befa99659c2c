"""The policy to evaluate, however it is given, as what it does in each logged row."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from qdepth.data.coding import UNKNOWN, label_key, listed, match
from qdepth.data.logs import Logs
from qdepth.data.tables import fold
from qdepth.learn.backup import NO_ACTION, undecided_as_uniform
from qdepth.offline.policy import Policy, load_policy
from qdepth.offline.rules import Rule, action_indices, apply_rule, parse_rules, source_values

ReadPolicy: TypeAlias = Policy | Callable[..., object] | ArrayLike
"""A learned policy, a function, written rules or a column's name, or an action for each stage."""
PolicyLike: TypeAlias = ReadPolicy | PathLike[str] | Mapping[str, object]
"""Also a policy's file, or actions by the name of their column."""

BY_ROW = "To choose by row or by state, give the name of a column of the logs, or a function."

ROUNDING = 0.00501
"""How far a written probability may be off: half its second decimal."""


def resolve_policy(policy: PolicyLike) -> ReadPolicy:
    """A file's policy in place of its name, and written rules in place of a dict by action column."""
    if isinstance(policy, Mapping):
        return " ".join(f"{name}={_written(value)}" for name, value in policy.items())
    if isinstance(policy, PathLike) or (isinstance(policy, str) and policy.lower().endswith(".npz")):
        return load_policy(Path(policy))
    return policy


def mentioned_columns(policy: ReadPolicy) -> list[str]:
    """The words of a written policy that may name columns, which then are no part of the state."""
    if not isinstance(policy, str):
        return []
    bare = re.sub(r"\[[^\]]*\]", "", policy)
    return [word.strip() for word in re.split(r"(?:^|\s)[^\s=]*=|[,:]", bare)]


def read_choices(policy: ReadPolicy, logs: Logs) -> tuple[list[NDArray], list[str]]:
    """For each stage, an array with a row for each logged row, as `fit_q` takes them; and notes.

    A row for which a column of the logs says nothing is NaN.
    """
    stages = range(logs.trajectories.horizon)
    if isinstance(policy, Policy):
        return _learned(policy, logs)
    if callable(policy):
        return [_called(policy, logs, t) for t in stages], []
    if isinstance(policy, str) and "=" in policy:
        return [_ruled(rule, logs, t) for t, rule in enumerate(parse_rules(policy, logs))], []
    if isinstance(policy, str):
        if source_values(logs, policy, 0) is None and not _is_action(policy, logs):
            example = " ".join(f"{name}=1" for name in dict.fromkeys(logs.layout.actions))
            raise ValueError(
                f"The policy {policy!r} is no column of the logs, no logged action and no .npz file. Write "
                f'fixed actions as in "{example}".'
            )
        return [_ruled([([], policy)], logs, t) for t in stages], []
    by_stage = [policy] * len(stages) if np.isscalar(policy) else policy
    if not isinstance(by_stage, Sequence | np.ndarray):
        raise ValueError(
            "A policy is text, a list by stage, a function or a learned Policy; "
            f"got {type(policy).__name__}. {BY_ROW}"
        )
    if len(by_stage) != len(stages):
        raise ValueError(
            f"The policy has {len(by_stage):,} actions, one a stage, but the logs have {len(stages)}. "
            + BY_ROW
        )
    return [
        _given(np.array([action]).repeat(len(logs.rows[t]), 0), logs, t) for t, action in enumerate(by_stage)
    ], []


def _written(value: Any) -> str:
    """The right side of a rule: probabilities from a dict, or actions by stage from a list."""
    if isinstance(value, Mapping):
        return ",".join(f"{label}:{chance}" for label, chance in value.items())
    return ",".join(map(str, np.ravel(value)))


def _ruled(rule: Rule, logs: Logs, t: int) -> NDArray:
    """A rule's choices. Probabilities that miss a sum of 1 by rounding alone are rescaled."""
    choice = apply_rule(rule, logs, t)
    if logs.trajectories.stages[t].labels is None:
        return choice
    totals = choice.sum(axis=1, keepdims=True)
    rounded = np.abs(totals - 1) <= ROUNDING * np.count_nonzero(choice, axis=1, keepdims=True)
    return choice / np.where(rounded, totals, 1)


def _is_action(word: str, logs: Logs) -> bool:
    labels = {label_key(label) for stage in logs.trajectories.stages for label in stage.labels or ()}
    return label_key(word) in labels or not isinstance(label_key(word), str)


def _states(logs: Logs, t: int) -> Any:
    """A copy, since a user's function may well rescale its input in place."""
    return logs.layout.codings[t].decode(np.array(logs.trajectories.stages[t].states[:]))


def _called(policy: Callable[..., Any], logs: Logs, t: int) -> NDArray:
    parameters = inspect.signature(policy).parameters.values()
    needed = sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters)
    states = _states(logs, t)
    try:
        answer = policy(states) if needed < 2 else policy(t, states)
    except KeyError as error:
        raise ValueError(
            f"The policy asked for {error} at stage {t + 1} (t = {t}), where the state is: "
            f"{listed(logs.layout.codings[t].columns or ()) or 'no column'}."
        ) from error
    if isinstance(answer, Mapping | pd.DataFrame) and logs.trajectories.stages[t].labels is not None:
        chances = np.zeros((len(states), logs.trajectories.stages[t].n_actions))
        for label, chance in answer.items():
            if np.any(chance):
                chances[:, action_indices([label], logs, t)[0]] = chance
        return chances
    answer = np.asarray(answer)
    return _given(answer if answer.ndim else np.full(len(states), answer), logs, t)


def _given(answer: NDArray, logs: Logs, t: int) -> NDArray:
    """Labels (n,), probabilities (n, n_actions), or continuous actions."""
    stage = logs.trajectories.stages[t]
    if len(answer) != len(stage):
        raise ValueError(f"At stage {t + 1} the policy gave {len(answer)} answers for {len(stage)} states.")
    if stage.labels is None:
        return answer.astype(float)
    if answer.size == len(answer) and (answer.ndim == 1 or stage.n_actions > 1):
        return action_indices(answer.ravel(), logs, t)
    if answer.shape[1:] != (stage.n_actions,):
        raise ValueError(
            f"At stage {t + 1} the policy must give an action for each state, or a probability for each "
            f"of the logged actions {listed(stage.labels)}; got the shape {answer.shape}."
        )
    if all(isinstance(label, str) for label in stage.labels) and sorted(stage.labels) != list(stage.labels):
        raise ValueError(
            f"The order of the actions {listed(stage.labels)} depends on whether letter case counts, so an "
            "array of their probabilities is ambiguous. Give a dict by action."
        )
    return answer.astype(float)


def _learned(policy: Policy, logs: Logs) -> tuple[list[NDArray], list[str]]:
    stages, choices, undecided = logs.trajectories.stages, [], 0
    if policy.q.horizon < len(stages):
        raise ValueError(f"The policy has {policy.q.horizon} stages, but the logs have {len(stages)}.")
    for t, stage in enumerate(stages):
        known = set(map(fold, logs.layout.codings[t].names))
        if lacking := [name for name in policy.layout.codings[t].columns or () if fold(name) not in known]:
            raise ValueError(
                f"At stage {t + 1} the policy looks at {listed(lacking)}. Add that to the state."
            )
        if stage.labels is None:
            raise ValueError("The policy chooses among a few actions, but those of the logs are continuous.")
        chosen, labels = policy.choose(t, _states(logs, t)), policy.q.labels[t] or ()
        action_indices([labels[i] for i in np.unique(chosen) if i != NO_ACTION], logs, t)
        undecided += int(np.count_nonzero(chosen == NO_ACTION))
        choices.append(
            undecided_as_uniform(np.append(match(labels, stage.labels), UNKNOWN)[chosen], stage.n_actions)
        )
    note = f"The policy has no action for {undecided:,} rows, and is taken to choose at random there."
    return choices, [note] * (undecided > 0)
