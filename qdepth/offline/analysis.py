"""Learn a policy from logs, or evaluate one: the Python twins of `qdepth learn` and `qdepth evaluate`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qdepth.data.logs import Logs
from qdepth.data.sources import read_logs
from qdepth.data.trajectories import CUT, Trajectories, survivor_weights
from qdepth.learn.backup import choice_at
from qdepth.learn.models import ModelLike
from qdepth.learn.qfunction import QFunction
from qdepth.learn.recursion import check_request, named_by_fits
from qdepth.offline import checks
from qdepth.offline.estimate import Estimate
from qdepth.offline.intervals import Value
from qdepth.offline.policy import Policy, logged_range
from qdepth.offline.shift import Shift, measure_shift
from qdepth.offline.support import is_cellwise, on_offer
from qdepth.offline.targets import PolicyLike, ReadPolicy, mentioned_columns, read_choices, resolve_policy
from qdepth.offline.task import MIN_EPISODES, Settings, Task, sees_indicators

if TYPE_CHECKING:
    import pandas as pd
    from minari import MinariDataset

    from _qdepth_base.files import StrPath
    from qdepth.data.coding import Observations

LogsLike: TypeAlias = (
    "StrPath | pd.DataFrame | Mapping[str, Observations] | MinariDataset | Trajectories | Logs"
)
"""Whatever `read_logs` takes."""


def learn_policy(
    logs: LogsLike,
    *,
    model: ModelLike = None,
    minimise: bool = False,
    discount: float = 1.0,
    extrapolate: bool = False,
    level: float = 0.95,
    splits: int | None = None,
    device: str = "cpu",
    seed: int = 0,
    **reading: Any,
) -> Estimate:
    """Learn the best policy by backward Q-learning (Lin et al., eqs. 10 and 11), and estimate its value.

    Each episode scores a policy that was learned without it, so the value is free of the maximum's optimism.

    Args:
        logs: Whatever `read_logs` takes, or its result.
        model: A name such as "table", "linear" or "mlp", a qdepth model or a scikit-learn style
            regressor. By default one is chosen to suit the logs.
        minimise: Whether the rewards are costs.
        discount: A reward k steps later counts `discount**k`.
        extrapolate: Whether a smooth model may choose an action where the logs never take it.
        level: That of the interval for the learned policy's true value.
        splits: The folds for whatever must be refitted: 5 by default, 3 for a network, and at most
            20. With 0 there is no interval, and the value is the fitted one.
        device: Where networks train.
        seed: It decides the folds and the training of networks.
        reading: Keywords for `read_logs`, such as `stages` or `propensity`.

    Returns:
        The value and its interval, with the `policy`.

    Examples:
        >>> trial = {"observations": [[0], [1]] * 20, "actions": [[0], [0], [1], [1]] * 10}
        >>> learned = learn_policy(trial | {"rewards": [[2], [0], [0], [4]] * 10})
        >>> round(learned.value, 6), learned.policy(0, [0, 1]).tolist()
        (3.0, [0, 1])
    """
    settings = Settings(model, minimise, discount, extrapolate, level, splits, device, seed)
    read = read_logs(logs, **reading)
    if read.costs and not minimise:
        raise ValueError(
            "The logs hold costs. Ask to minimise them or, to maximise, name them as the reward."
        )
    return _unless_endings_matter(read, partial(_learn, settings))


def evaluate_policy(
    logs: LogsLike,
    policy: PolicyLike,
    *,
    against: PolicyLike | None = None,
    model: ModelLike = None,
    discount: float = 1.0,
    extrapolate: bool = False,
    level: float = 0.95,
    splits: int | None = None,
    device: str = "cpu",
    seed: int = 0,
    **reading: Any,
) -> Estimate:
    """Estimate a policy's value: fitted Q-evaluation (Ji et al.), with a doubly robust correction.

    Args:
        logs: Whatever `read_logs` takes, or its result.
        policy: Rules such as "A1=1 A2=0"; a list with an action for each stage; a column of the logs;
            a learned `Policy` or its file; or `policy(t, states)`, with t counted from 0, which gives
            an action or the probabilities of the actions for each state.
        against: Another such policy, or "logged" for whatever chose the logged actions.
        model: As for `learn_policy`. By default one is chosen to suit the logs.
        discount: What a reward is multiplied by for each step that it lies ahead.
        extrapolate: Whether to trust a smooth model in regions where the logs never take an action.
        level: That of the interval.
        splits: The number of folds, as for `learn_policy`. With 0 the value is the fitted one.
        device: Where networks train.
        seed: It decides the folds and the training of networks.
        reading: Keywords for `read_logs`, such as `stages` or `propensity`.

    Returns:
        The value and its interval or, with `against`, those of the difference.

    Examples:
        >>> trial = {"observations": [[0]] * 40, "actions": [[0], [1]] * 20}
        >>> trial["rewards"] = [[1], [2], [1], [4]] * 10
        >>> round(evaluate_policy(trial, "action=1", against="logged").value, 6)
        1.0
    """
    settings = Settings(model, False, discount, extrapolate, level, splits, device, seed)
    policies = [resolve_policy(policy)]
    logged = isinstance(against, str) and against.strip().lower() == "logged"
    policies += [] if against is None or logged else [resolve_policy(against)]
    read = read_logs(logs, **{"ignore": [name for p in policies for name in mentioned_columns(p)], **reading})
    return _unless_endings_matter(read, partial(_evaluate, settings, policies, logged))


def _learn(settings: Settings, logs: Logs) -> Estimate:
    check_request(logs.trajectories, None, settings.discount, split=False)
    task = Task.of(logs, settings)
    q, choices = task.learn(task.inputs)
    fitted = q.value
    history = bool(task.folds) and task.needs_history(choices, task.estimators[False].fit(choices))
    if history or not all((stage.usable == stage.acted).all() for stage in task.inputs.stages):
        q, choices = task.learn(task.completed, history)
    ranges, indicators = [logged_range(s.states) for s in task.inputs.stages], sees_indicators(task.model)
    policy = Policy(
        q, task.logs.layout, task.supports, ranges, indicators, settings.minimise, settings.extrapolate
    )
    shift = measure_shift(task.inputs, task.supports, choices, is_cellwise(task.model))
    estimate = replace(_fitted(task, replace(q, value=fitted), choices, shift), policy=policy)
    return (
        _corrected(estimate, task.evaluate_learning(history), history, task.sign) if task.folds else estimate
    )


def _evaluate(settings: Settings, policies: Sequence[ReadPolicy], logged: bool, logs: Logs) -> Estimate:
    given = [read_choices(policy, logs) for policy in policies]
    for choices, _ in given:
        logs = _without_unknown_choices(logs, choices)
    task, estimates, values = Task.of(logs, settings), [], []
    for policy, (answers, notes) in zip(policies, given, strict=True):
        choices = [choice_at(answers, t, stage) for t, stage in enumerate(task.inputs.stages)]
        shift = measure_shift(task.inputs, task.supports, choices, is_cellwise(task.model))
        checks.refuse_gaps(task.logs, task.supports, shift, is_cellwise(task.model), settings.extrapolate)
        if not callable(policy) and any(np.ptp(choice, axis=0).any() for choice in choices):
            notes += checks.hidden_input_notes(task.logs.trajectories, choices)
        # A piecewise model, or a table of continuous actions, has gaps of its own, which only its fit knows.
        q = task.fit(task.inputs, choices, max_uncovered=checks.MAX_UNCOVERED)
        estimates.append(
            _fitted(task, replace(q, reason=named_by_fits(task.reason, q.fits)), choices, shift, notes)
        )
        values += [task.evaluate(choices)] if task.folds else []
    estimate, fitted = estimates[0], [one.fitted for one in estimates]
    if logged:
        values.append(task.evaluate(None))
        fitted.append(values[-1][0].value)
    if len(fitted) == 1:
        return _corrected(estimate, *values[0]) if task.folds else estimate
    every_note = tuple(dict.fromkeys(note for one in estimates for note in one.notes))
    gap = fitted[0] - fitted[1]
    estimate = replace(estimate, value=gap, fitted=gap, compared=(fitted[0], fitted[1]), notes=every_note)
    if not task.folds:
        return estimate
    (own, other), histories = zip(*values, strict=True)
    return _corrected(replace(estimate, compared=(own.value, other.value)), own.minus(other), any(histories))


def _fitted(
    task: Task, q: QFunction, choices: Sequence[NDArray], shift: Shift, notes: Sequence[str] = ()
) -> Estimate:
    """All but the correction and the interval."""
    logs, inputs, supports = task.logs, task.inputs, task.supports
    notes = [*logs.notes, *notes, *checks.gap_notes(logs, supports, shift), *checks.typo_notes(logs)]
    notes += checks.sparse_notes(supports) if is_cellwise(task.model) else []
    notes += [f"An interval needs at least {MIN_EPISODES} episodes."] * (inputs.n_episodes < MIN_EPISODES)

    def shown(t: int, rows: NDArray) -> NDArray:
        values = task.sign * q.values(t, states := inputs.stages[t].states[rows])
        return values if task.settings.extrapolate else on_offer(values, supports[t], states)

    return Estimate(
        value=task.sign * q.value + 0.0,
        fitted=task.sign * q.value + 0.0,
        followers=checks.followers(inputs, choices),
        level=task.settings.level,
        model=q.reason,
        checks=checks.check_table(inputs, supports, shift),
        unseen=checks.unseen_pairs(logs, inputs, supports),
        notes=tuple(notes),
        logs=logs,
        q_values=shown,
    )


def _corrected(estimate: Estimate, found: Value, history: bool, sign: int = 1) -> Estimate:
    low, high = sorted(sign * end + 0.0 for end in found.interval)
    notes = list(estimate.notes)
    if history and not estimate.logs.has_history:
        notes.append("The past predicts rewards that the state does not, so the estimate uses the history.")
        notes[-1] += " The policy looks only at the state; declare the history to let it see more." * bool(
            estimate.policy
        )
    if found.guessed:
        notes.append(
            "The policy leads to states that two episodes at most reach, so the interval allows for any of "
            "the logged returns there. To trust the model instead, allow it to extrapolate."
        )
    elif found.rows < checks.FEW_ROWS:
        notes.append(f"The value rests on an effective sample of {found.rows:.0f}, so its interval is wide.")
    estimate = replace(estimate, effective_episodes=found.rows, history=history, notes=tuple(notes))
    return replace(estimate, value=sign * found.value + 0.0, interval=(low, high))


def _unless_endings_matter(logs: Logs, analyse: Callable[[Logs], Estimate]) -> Estimate:
    """The analysis, or a question if it depends on whether episodes that stop early finished or were lost."""
    estimate = analyse(logs)
    if not logs.unmarked or estimate.interval is None:
        return estimate
    try:
        other = analyse(logs.reread(censored=True)).value
    except ValueError:
        other = np.nan
    if abs(other - estimate.value) <= np.ptp(estimate.interval) / 4 + 1e-9 * abs(other):
        return estimate
    sequel = "If they were lost, the value " + ("cannot be told." if np.isnan(other) else f"is {other:.4g}.")
    raise ValueError(
        f"{logs.unmarked:,} episodes stop early with no mark of their end. Had they finished, or were they "
        f"lost? If they had finished, the value is {estimate.value:.4g}. {sequel} Say which, with "
        "--finished or --censored (finished=True or censored=True)."
    )


def _without_unknown_choices(logs: Logs, choices: list[NDArray]) -> Logs:
    """A column gives no action for a time-out's final state, so the step that led there cannot be fitted."""
    stages, lost = list(logs.trajectories.stages), 0
    for t, choice in enumerate(choices[1:], start=1):
        stage = stages[t]
        unknown = np.isnan(choice).reshape(len(choice), -1).any(axis=1) & ~stage.usable
        if unknown.any():
            choice[unknown] = 1 / stage.n_actions if stage.labels else stage.actions.mean(axis=0)
            before = stages[t - 1].successors
            leads_there = (before >= 0) & unknown[before.clip(0)]
            successors = np.where(leads_there, CUT, before)
            weights = survivor_weights(successors, leads_there)
            stages[t - 1] = replace(stages[t - 1], successors=successors, weights=weights)
            lost += int(leads_there.sum())
    if not lost:
        return logs
    note = f"The policy gives no action after {lost:,} time-outs, so their sequels are taken from the others."
    return replace(logs, trajectories=Trajectories(stages), notes=(*logs.notes, note))
