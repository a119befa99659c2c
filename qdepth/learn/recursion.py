"""The backward recursion: Q-learning (Lin et al., eqs. 10 and 11) and fitted Q-evaluation (Ji et al.)."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qdepth.data.trajectories import CUT, Stage, Trajectories, flat, take
from qdepth.learn.backup import TargetPolicy, back_up, choice_at, filled
from qdepth.learn.models import resolve
from qdepth.learn.qfunction import QFunction, inputs, q_values
from qdepth.learn.regression import Fit, Regression
from qdepth.learn.table import Blind, TableFit, cell_means

Rows = slice | NDArray


def fit_q(
    logs: Trajectories,
    model: Any = None,
    *,
    policy: TargetPolicy | None = None,
    discount: float = 1.0,
    split: bool = False,
    reward_bound: float | None = None,
    clip: float | None = None,
    max_uncovered: float = 0.01,
    seed: int = 0,
) -> QFunction:
    """Fit each stage, from the last, by least squares on the reward plus the value of the next state.

    Args:
        logs: For Q-functions of the whole history, pass `logs.with_history()`.
        model: A `Model`, a name from `models.NAMES` or a scikit-learn style regressor. By default
            one is chosen to suit the logs.
        policy: The policy to evaluate; see `backup.choice_at`. By default the best is learned.
        split: Whether each stage is fitted on a share of the episodes that no other stage uses.
        reward_bound: U, the largest size of a reward. By default it is the largest logged.
        clip: One size at which to clip every stage. The default is (T - t + 1)U, discounted: the
            paper's 2U cuts true values once T > 2 (docs/errata.md).
        max_uncovered: A `policy` is refused if its chance of needing a Q-value without data is higher.
    """
    _check(logs, policy, discount, split)
    model, reason = resolve(model, logs)
    bounds = _bounds(logs, discount, reward_bound, clip)
    shares = np.random.default_rng(seed).permutation(logs.n_episodes) % logs.horizon if split else None
    fits: list[Fit] = []
    later, gap = _Outlook(np.zeros(0), None), ""
    for t, stage in reversed(list(enumerate(logs.stages))):
        rows = _fitted_rows(stage, None if shares is None else shares[stage.episodes] == t)
        targets = _following(discount * later.values, stage.successors[rows])
        targets += stage.rewards[rows]
        problem = replace(
            _regression(stage, rows, targets), bound=bounds[t], stage=t, horizon=logs.horizon, seed=seed
        )
        fit = model.fit(problem, fits[-1] if fits else None) if len(targets) else Blind().fit(problem)
        fits.append(fit)
        choice = None if policy is None else choice_at(policy, t, stage)
        later, found = _look_back(fit, problem, stage, rows, choice, later)
        gap = found or gap
    first = logs.stages[0].weights
    uncovered = 0.0 if later.risks is None else float(np.average(later.risks, weights=first))
    if policy is not None and uncovered > max_uncovered:
        raise ValueError(
            f"The policy takes actions that the logs never show, in about {uncovered:.1%} of its episodes, so "
            f"its value would be a guess. {gap} Log more exploration, or evaluate a policy nearer the logs."
        )
    value = float(np.average(later.values, weights=first))
    return QFunction(
        fits[::-1], bounds, [s.labels for s in logs.stages], value, uncovered, discount, reason, model
    )


@dataclass(frozen=True, eq=False)
class _Outlook:
    """For each row of a stage, its value and the chance of running out of data from there on."""

    values: NDArray
    risks: NDArray | None


def _check(logs: Trajectories, policy: TargetPolicy | None, discount: float, split: bool) -> None:
    if not 0 <= discount <= 1:
        raise ValueError(f"The discount must be from 0 to 1; got {discount}.")
    if policy is None and any(stage.labels is None for stage in logs.stages):
        raise ValueError(
            "Q-learning needs finitely many actions, but these are continuous. Round them to a few "
            "levels, or give a policy to evaluate."
        )
    if policy is not None and not callable(policy) and len(policy) != logs.horizon:
        raise ValueError(f"The policy has {len(policy)} stages, but the logs have {logs.horizon}.")
    if split and logs.n_episodes < logs.horizon:
        raise ValueError(f"{logs.n_episodes} episodes cannot be split among {logs.horizon} stages.")


def _bounds(
    logs: Trajectories, discount: float, reward_bound: float | None, clip: float | None
) -> list[float]:
    """The size at which each stage is clipped."""
    if any(size is not None and not size > 0 for size in (reward_bound, clip)):
        raise ValueError(f"reward_bound and clip must be positive; got {reward_bound} and {clip}.")
    if clip is not None:
        return [float(clip)] * logs.horizon
    steps_left = np.cumsum(float(discount) ** np.arange(logs.horizon))[::-1]
    return (steps_left * (reward_bound or logs.reward_bound)).tolist()


def _fitted_rows(stage: Stage, share: NDArray | None) -> Rows:
    """The rows that a stage is fitted on; a slice where that is all of them, which saves copying."""
    if share is None and stage.weights is None and stage.successors.min() > CUT:
        return slice(None)
    return np.flatnonzero(stage.usable if share is None else stage.usable & share)


def _following(values: NDArray, successors: NDArray) -> NDArray:
    """The value of each row's successor. `ENDED` is -1, and so picks the 0 that is appended."""
    return np.append(values, 0.0)[successors]


def _regression(stage: Stage, rows: Rows, targets: NDArray) -> Regression:
    states, actions = take(stage.states, rows), stage.actions[rows]
    if stage.labels is None:
        states, actions = inputs(states, actions), np.zeros(len(targets), np.intp)
    return Regression(
        states, actions, targets, stage.n_actions, None if stage.weights is None else stage.weights[rows]
    )


def _look_back(
    fit: Fit, problem: Regression, stage: Stage, rows: Rows, choice: NDArray | None, later: _Outlook
) -> tuple[_Outlook, str]:
    """The outlook from a stage's rows, and a sentence on its most used gap in the data."""
    finite = stage.labels is not None
    if isinstance(fit, TableFit) and choice is None:
        # The maximum is taken once for each cell, not once for each row.
        cells, table = fit.locate(stage.states), np.clip(fit.lookup, -problem.bound, problem.bound)
        values = back_up(table, None)[cells]
        if later.risks is None and not np.isnan(values).any():
            return _Outlook(values, None), ""
    q = q_values(fit, problem.bound, stage.states, None if finite else choice)
    chances = choice if finite else np.full(q.shape, 1 / q.shape[1])
    values = filled(back_up(q, chances), stage.weights)
    missing = np.isnan(q)
    if later.risks is None and not missing.any():
        return _Outlook(values, None), ""
    if chances is None:
        chances = np.eye(q.shape[1])[np.where(missing, -np.inf, q).argmax(axis=1)]
    onward = (
        0.0
        if later.risks is None
        else _carried(fit, problem, stage, _following(later.risks, stage.successors[rows]))
    )
    risks = np.einsum("na,na->n", chances, np.where(missing, 1.0, onward))
    return _Outlook(values, risks if risks.any() else None), _gap(problem.stage, stage, chances * missing)


def _carried(fit: Fit, problem: Regression, stage: Stage, risks: NDArray) -> NDArray:
    """Later risks, averaged by action and, where the fit is a table, by cell. Shape (n or 1, n_actions)."""
    if not isinstance(fit, TableFit) or stage.labels is None:
        return Blind(empty=0.0).fit(replace(problem, targets=risks)).lookup[:1]
    cells = fit.locate(problem.states)
    return cell_means(cells, problem.actions, risks, problem.weights, fit.lookup.shape)[0][
        fit.locate(stage.states)
    ]


def _gap(t: int, stage: Stage, needs: NDArray) -> str:
    """A sentence on one state and action that the policy needs and the logs lack."""
    if not needs.any():
        return ""
    action = int(needs.sum(axis=0).argmax())
    what = "the policy's action" if stage.labels is None else f"action {stage.labels[action]!r}"
    if stage.labels is not None and not (stage.actions[stage.usable] == action).any():
        return f"No episode takes {what} at stage {t + 1}."
    state = flat(take(stage.states, needs[:, action].argmax(keepdims=True)))[0]
    names = [f"{name} = " for name in stage.features] if stage.features else [""] * len(state)
    where = ", ".join(f"{name}{number:g}" for name, number in zip(names[:8], state, strict=False))
    return f"For example, no episode takes {what} at stage {t + 1} in the state ({where})."
