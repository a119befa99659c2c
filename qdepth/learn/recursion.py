"""The backward recursion: Q-learning (Lin et al., eqs. 10 and 11) and fitted Q-evaluation (Ji et al.)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qdepth.data.trajectories import CUT, Stage, Trajectories, take
from qdepth.learn.backup import TargetPolicy, back_up, best, choice_at, filled
from qdepth.learn.gaps import Cellwise, Visit
from qdepth.learn.models import resolve
from qdepth.learn.qfunction import QFunction, inputs, weighed
from qdepth.learn.regression import Fit, Model, Regression
from qdepth.learn.splines import SplineFit, describe
from qdepth.learn.table import Blind, TableFit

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

    After a termination the value is 0, and after a time-out it is that of the final state. A step whose
    sequel or reward was not logged is left out. Where `policy` needs a Q-value without data, the mean of
    the state's other values stands in, or else that of the stage.

    Returns:
        The Q-function of each stage, and the mean value of the logged first states.

    Examples:
        >>> logs = Trajectories.from_arrays([[0], [0]], [["a"], ["b"]], [[1], [3]])
        >>> fit_q(logs, "table").value, fit_q(logs, "table", policy=[0]).value
        (3.0, 1.0)
    """
    check_request(logs, policy, discount, split)
    model, reason = resolve(model, logs)
    bounds = clipping_bounds(logs, discount, reward_bound, clip)
    shares = np.random.default_rng(seed).permutation(logs.n_episodes) % logs.horizon if split else None
    fits: list[Fit] = []
    values, weights, complete = np.zeros(0), logs.stages[0].weights, True
    for t, stage in reversed(list(enumerate(logs.stages))):
        rows = _fitted_rows(stage, t, shares)
        problem = regression(stage, rows, values, discount)
        problem = replace(problem, bound=bounds[t], stage=t, horizon=logs.horizon, seed=seed)
        fit = fit_stage(model, problem, fits[-1] if fits else None)
        fits.append(fit)
        del problem, values  # The next values then reuse this memory, which is faster than fresh pages.
        if t == 0 and policy is None and isinstance(fit, TableFit) and isinstance(rows, slice):
            # The table has counted every first state, so none need be looked up.
            values, weights = back_up(np.clip(fit.means, -bounds[0], bounds[0]), None), fit.counts.sum(axis=1)
            break
        choice = None if policy is None else choice_at(policy, t, stage)
        values, covered = _state_values(fit, bounds[t], stage, choice, all_fitted=isinstance(rows, slice))
        complete &= covered
    value = float(np.average(values, weights=weights))
    reason = named_by_fits(reason, fits)
    q = QFunction(fits[::-1], bounds, [s.labels for s in logs.stages], value, 0.0, discount, reason, model)
    if complete:
        return q
    uncovered, example = _uncovered(q, logs, policy, shares)
    if policy is not None and uncovered > max_uncovered:
        raise ValueError(
            f"The policy takes actions that the logs never show, in about {uncovered:.1%} of its episodes, "
            f"so its value would be a guess. {example} Log more exploration, or evaluate a policy nearer "
            "the logs."
        )
    return replace(q, uncovered=uncovered)


def fit_stage(model: Model, problem: Regression, later: Fit | None) -> Fit:
    """The model's fit. Without rows, or without columns, every model comes down to a mean for each action."""
    return (Blind(getattr(model, "empty", np.nan)) if 0 in problem.states.shape else model).fit(
        problem, later
    )


def named_by_fits(reason: str, fits: Sequence[Fit]) -> str:
    """The sentence on the model, with what cross-validation chose in place of "splines"."""
    chosen = [fit.terms for fit in fits if isinstance(fit, SplineFit)]
    return reason.replace("splines", describe(chosen), 1) if chosen else reason


def check_request(logs: Trajectories, policy: TargetPolicy | None, discount: float, split: bool) -> None:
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


def clipping_bounds(
    logs: Trajectories, discount: float, reward_bound: float | None, clip: float | None
) -> list[float]:
    """The size at which each stage is clipped."""
    if any(size is not None and not size > 0 for size in (reward_bound, clip)):
        raise ValueError(f"reward_bound and clip must be positive; got {reward_bound} and {clip}.")
    if clip is not None:
        return [float(clip)] * logs.horizon
    steps_left = np.cumsum(float(discount) ** np.arange(logs.horizon))[::-1]
    return (steps_left * (reward_bound or logs.reward_bound)).tolist()


def _fitted_rows(stage: Stage, t: int, shares: NDArray | None) -> Rows:
    """The rows that a stage is fitted on; a slice where that is all of them, which saves copying."""
    whole = stage.missing_rewards is None and stage.successor_range[0] > CUT
    if shares is None and stage.weights is None and whole:
        return slice(None)
    return np.flatnonzero(stage.usable if shares is None else stage.usable & (shares[stage.episodes] == t))


def regression(stage: Stage, rows: Rows, next_values: NDArray, discount: float) -> Regression:
    """Eq. (10): the target is the reward plus the value of the next row. `next_values` is overwritten."""
    if discount != 1:
        next_values *= discount
    targets = np.asarray(stage.rewards[rows], dtype=float)
    if len(next_values):
        # ENDED is -1, and so picks the 0.
        later = (
            next_values[: len(stage)][rows]
            if stage.in_step
            else np.append(next_values, 0.0)[stage.successors[rows]]
        )
        targets = np.add(later, targets, out=later)
    states, actions = take(stage.states, rows), stage.actions[rows]
    if stage.labels is None:
        states, actions = inputs(states, actions), np.zeros(len(targets), np.intp)
    weights = None if stage.weights is None else stage.weights[rows]
    return Regression(states, actions, targets, stage.n_actions, weights)


def _state_values(
    fit: Fit, bound: float, stage: Stage, choice: NDArray | None, all_fitted: bool
) -> tuple[NDArray, bool]:
    """The value of each row of a stage, and whether every Q-value that it needs has data."""
    if choice is None and isinstance(fit, TableFit):
        # The maximum is taken once for each cell, not once for each row.
        values = fit.gather(back_up(np.clip(fit.lookup, -bound, bound), None), stage.states)
        covered = all_fitted or not np.isnan(values.sum())
        return values if covered else filled(values, stage.weights), covered
    fitted = getattr(fit, "fitted", None)  # A network keeps the values that it ended its training on.
    if fitted is not None and stage.labels is not None and len(fitted) == len(stage):
        q, chances = np.clip(fitted, -bound, bound), choice
    else:
        q, chances = weighed(fit, bound, stage.states, choice, continuous=stage.labels is None)
    values = back_up(q, chances)
    covered = not (np.isnan(values) if chances is None else np.isnan(q) & (chances > 0)).any()
    return filled(values, stage.weights), covered


def _uncovered(
    q: QFunction, logs: Trajectories, policy: TargetPolicy | None, shares: NDArray | None
) -> tuple[float, str]:
    """Follow the policy forward through the logs: its chance of meeting a gap, and the likeliest gap."""
    first = logs.stages[0]
    mass = (
        np.full(len(first), 1 / len(first)) if first.weights is None else first.weights / first.weights.sum()
    )
    losses = []
    for t, (stage, fit) in enumerate(zip(logs.stages, q.fits, strict=True)):
        choice, finite = None if policy is None else choice_at(policy, t, stage), stage.labels is not None
        values, chances = weighed(fit, q.bounds[t], stage.states, choice, continuous=not finite)
        if chances is None:
            chances = best(values).clip(0)[:, None] == np.arange(stage.n_actions)
        cells = (
            fit.locate(stage.states) if finite and isinstance(fit, Cellwise) else np.zeros(len(stage), int)
        )
        visit = Visit(stage, _fitted_rows(stage, t, shares), cells, chances, np.isnan(values))
        if (lost := mass[:, None] * chances * visit.missing).any():
            losses.append((float(lost.sum()), visit.describe(t, lost)))
        if t + 1 < logs.horizon:
            mass = visit.advance(mass, len(logs.stages[t + 1]))
    return min(1.0, sum(loss for loss, _ in losses)), max(losses, default=(0, ""))[1]
