"""From Q-values to the value of a state: the best action's, or the mean under a target policy."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qdepth.data.trajectories import Stage

NO_ACTION = -1
"""The greedy action in a state where no action has data."""

TargetPolicy = Callable[[int, Any], ArrayLike] | Sequence[ArrayLike]
"""`policy(t, states)`, or one array a stage, in a form that `choice_at` reads. t counts from 0."""


def sampled(
    draw: Callable[[int, Any, np.random.Generator], ArrayLike], draws: int = 16, seed: int = 0
) -> TargetPolicy:
    """The policy over continuous actions that `draw(t, states, rng)`, shape (n, k), samples from.

    The mean over `draws` actions a state stands for the integral in Ji et al.'s algorithm.

    Args:
        draw: Gives one action for each state.
        draws: How many actions are drawn for a state.
        seed: With the stage, it fixes the draws.

    Returns:
        A policy for `fit_q`, which gives actions of shape (n, draws, k).

    Examples:
        >>> sampled(lambda t, states, rng: rng.normal(states), draws=4)(0, np.zeros(3)).shape
        (3, 4, 1)
    """

    def policy(t: int, states: Any) -> NDArray:
        rng = np.random.default_rng([seed, t])
        return np.stack([np.reshape(draw(t, states, rng), (len(states), -1)) for _ in range(draws)], axis=1)

    return policy


def choice_at(policy: TargetPolicy, t: int, stage: Stage) -> NDArray:
    """What the policy does in each row: probabilities (n, n_actions), or continuous actions (n, draws, k).

    The policy may give whole numbers, which are indices of actions: one, or one a row. It may give
    probabilities: one vector, or one a row. Continuous actions have shape (n, k) or (n, draws, k).
    """
    given = np.asarray(policy(t, stage.states) if callable(policy) else policy[t])
    try:
        if given.dtype.kind not in "biuf" or not np.isfinite(given).all():
            raise ValueError("must give finite numbers")
        return _draws(given, stage) if stage.labels is None else _probabilities(given, stage)
    except ValueError as fault:
        raise ValueError(f"At stage {t + 1} the policy {fault}.") from None


def _draws(given: NDArray, stage: Stage) -> NDArray:
    n, k = len(stage), stage.actions[0].size
    if given.shape in ((), (k,)):
        given = np.broadcast_to(given, (n, k))
    if given.shape != (n,) * (k == 1) and (given.shape[0], given.shape[-1]) != (n, k):
        raise ValueError(f"must give actions of shape ({n}, {k}) or ({n}, draws, {k}); got {given.shape}")
    return given.reshape(n, -1, k)


def _probabilities(given: NDArray, stage: Stage) -> NDArray:
    shape = len(stage), stage.n_actions
    if given.dtype.kind in "biu" and given.shape in ((), shape[:1]):
        if given.min() < 0 or given.max() >= shape[1]:
            raise ValueError(f"must give indices of actions, from 0 to {shape[1] - 1}")
        return np.broadcast_to(given[..., None] == np.arange(shape[1]), shape).astype(float)
    if given.shape not in (shape, shape[1:]):
        raise ValueError(
            f"must give {shape[0]} whole-number indices of actions, or probabilities of shape {shape}; "
            f"got {given.dtype} of shape {given.shape}"
        )
    totals = np.atleast_2d(given) @ np.ones(shape[1])
    if given.min() < 0 or np.abs(totals - 1).max() > 1e-3:
        raise ValueError("gives probabilities that are negative or do not sum to 1")
    return np.broadcast_to(given / totals[:, None], shape)


def best(q: NDArray) -> NDArray[np.intp]:
    """For each row of Q-values, the index of the largest that has data, or `NO_ACTION`."""
    missing = np.isnan(q)
    return np.where(missing.all(axis=1), NO_ACTION, np.where(missing, -np.inf, q).argmax(axis=1))


def undecided_as_uniform(chosen: NDArray, n_actions: int) -> NDArray:
    """Indices of actions as probabilities, which are equal where there is `NO_ACTION`."""
    return np.where(chosen[:, None] == NO_ACTION, 1 / n_actions, chosen[:, None] == np.arange(n_actions))


def back_up(q: NDArray, chances: NDArray | None) -> NDArray:
    """Each state's value: the largest of its Q-values, or their mean under `chances`.

    An action without data is never the largest. Under `chances` it counts as the mean of the others.
    A state with no data at all has the value NaN.
    """
    if chances is None:
        return np.fmax.reduce(np.asfortranarray(q), axis=1)
    if (missing := np.isnan(q)).any():
        with np.errstate(invalid="ignore"):
            q = np.where(missing, (np.nansum(q, axis=1) / np.sum(~missing, axis=1))[:, None], q)
    return np.einsum("na,na->n", q, chances)


def filled(values: NDArray, weights: NDArray | None = None) -> NDArray:
    """The values, with each NaN replaced by the mean of the rest, or by 0 if there is no rest."""
    if not (missing := np.isnan(values)).any():
        return values
    known = ~missing * (1.0 if weights is None else weights)
    return np.where(missing, np.nansum(values * known) / known.sum() if known.any() else 0.0, values)
