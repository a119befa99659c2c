"""Finite MDPs that are as hard as a bound allows: the needle, the outvoted state and the lock."""

import numpy as np
from numpy.typing import ArrayLike

from _qdepth_base.checks import whole_number
from qdepth.envs.finite import TERMINAL, Array, FiniteMDP, require_room, start_law
from qdepth.envs.sampling import Seed

WORST_SCORE = 0.7518
"""The z that maximises z Φ(-z): a gap of this many standard errors costs the most regret."""


def least_favourable_gap(samples_per_action: float) -> float:
    """The gap between two actions that costs most, when each is tried this often with unit noise.

    Args:
        samples_per_action: How often each action is tried.

    Returns:
        The gap, about 0.75 standard errors of the difference.

    Examples:
        >>> round(least_favourable_gap(200), 3)
        0.075
    """
    return WORST_SCORE * float(np.sqrt(2 / samples_per_action))


def with_sign_rewards(transitions: Array, mean_rewards: Array, start: Array) -> FiniteMDP:
    """An MDP that pays +1 or -1.

    Args:
        transitions: Shape (T or 1, S, K, S).
        mean_rewards: Shape (T, S, K), at most 1 in size.
        start: The law of the first state.

    Returns:
        The MDP.

    Examples:
        >>> with_sign_rewards(np.ones((1, 1, 2, 1)), np.array([[[0.0, 0.5]]]), np.ones(1)).optimal_value
        0.5
    """
    n_states, wins = len(start), _chance_of_winning(mean_rewards)
    return FiniteMDP(
        np.concatenate([transitions * wins, transitions * (1 - wins)], axis=-1),
        np.tile(np.arange(n_states), 2).reshape(1, 1, 1, -1),
        np.repeat([1.0, -1.0], n_states).reshape(1, 1, 1, -1),
        start,
        len(mean_rewards),
    )


def one_stage(mean_rewards: Array) -> FiniteMDP:
    """One choice from a uniform state, paid +1 or -1.

    No next state is drawn, so its size grows as S and not as S².

    Args:
        mean_rewards: Shape (S, K), at most 1 in size.

    Returns:
        The MDP.

    Examples:
        >>> one_stage(np.array([[0.0, 0.5], [1.0, 0.0]])).optimal_value
        0.75
    """
    wins = _chance_of_winning(mean_rewards[None])
    return FiniteMDP(
        np.concatenate([wins, 1 - wins], axis=-1),
        np.full((1, 1, 1, 2), TERMINAL),
        np.reshape([1.0, -1.0], (1, 1, 1, 2)),
        start_law(None, len(mean_rewards)),
        horizon=1,
    )


def with_q_star(q_star: ArrayLike, rng: Seed) -> FiniteMDP:
    """An MDP with rewards of ±1 whose Q* is the given array.

    The next state is uniform with probability 1/2, and otherwise follows a random permutation for
    each action. Uniform behaviour thus keeps the states uniform: μ = K and J = 1.

    Args:
        q_star: Shape (T, S, K).
        rng: A seed or a generator.

    Returns:
        The MDP.

    Examples:
        >>> q = np.linspace(0, 0.3, 12).reshape(2, 3, 2)
        >>> np.allclose(with_q_star(q, rng=0).q_star, q)
        True
    """
    q, rng = np.asarray(q_star, dtype=float), np.random.default_rng(rng)
    if q.ndim != 3:
        raise ValueError(f"Q* needs the axes (stage, state, action); got the shape {q.shape}.")
    T, S, K = q.shape
    if T == 1:
        return one_stage(q[0])
    require_room(2 * T * S * K * S, "The transition table")
    transitions = np.full((S, K, S), 0.5 / S)
    for action in range(K):
        transitions[np.arange(S), action, rng.permutation(S)] += 0.5
    later = np.vstack([q[1:].max(axis=2), np.zeros(S)])
    mean_rewards = q - np.einsum("sax,tx->tsa", transitions, later)
    return with_sign_rewards(transitions[None], mean_rewards, start_law(None, S))


def needle(
    n_states: int, horizon: int, gap: ArrayLike, rng: Seed, *, n_actions: int = 2, support: int | None = None
) -> FiniteMDP:
    """An MDP in which one hidden action is the best in each state. V* is drawn from [0.1, 0.3].

    Args:
        n_states: S.
        horizon: T.
        gap: The lead of that action: one number, or one for each state.
        rng: A seed or a generator.
        n_actions: K.
        support: If given, Q* is 0 outside that many states at each stage.

    Returns:
        The MDP, as from `with_q_star`.

    Examples:
        >>> round(needle(4, 3, gap=0.2, rng=0).regret(None), 6)  # Half the gap at each stage.
        0.3
    """
    whole_number(n_states, "n_states")
    whole_number(horizon, "horizon")
    whole_number(n_actions, "n_actions", least=2)
    next_states = n_states if horizon > 1 else 1
    require_room(2 * horizon * n_states * n_actions * next_states, "The transition table")
    gaps = np.asarray(gap, dtype=float).reshape(-1, 1)
    if len(gaps) not in (1, n_states):
        raise ValueError(f"Give one gap, or one for each of {n_states} states; got {len(gaps)}.")
    if not (gaps >= 0).all():
        raise ValueError(f"The gap must be at least 0; got {gaps.min()}.")
    rng, shape = np.random.default_rng(rng), (horizon, n_states, 1)
    q = rng.uniform(0.1, 0.3, shape) - gaps * (rng.integers(n_actions, size=shape) != np.arange(n_actions))
    if support is not None:
        q *= rng.random(shape).argsort(axis=1) < whole_number(support, "support", 1, n_states)
    return with_q_star(q, rng)


def outvoted(n_groups: int, gap: float, rng: Seed) -> FiniteMDP:
    """One stage, whose states come in threes. The third of each has the other best action.

    Q* is ± `gap` / 2. A class that cannot tell the three apart lies √2 `gap` / 3 from it, and with
    unlimited data has the regret `gap` / 3. So regret is in proportion to the approximation error.

    Args:
        n_groups: How many groups of three states there are.
        gap: The lead of the best action.
        rng: A seed or a generator.

    Returns:
        The MDP.

    Examples:
        >>> outvoted(2, gap=0.3, rng=0)
        FiniteMDP(6 states, 2 actions, 1 stages)
    """
    require_room(12 * whole_number(n_groups, "n_groups"), "The table of outcomes")
    majority = np.random.default_rng(rng).choice([-1.0, 1.0], size=n_groups)
    leads = gap * np.outer(majority, [1, 1, -1]).ravel()
    return one_stage(np.outer(leads, [0.5, -0.5]))


def lock(horizon: int, n_actions: int, rng: Seed, *, gap: float = 1.0, noisy: bool = False) -> FiniteMDP:
    """The combination lock: only one random sequence of actions earns a prize, at the end.

    State 0 is on that path, and state 1 is off it for good.

    Args:
        horizon: T.
        n_actions: K.
        rng: A seed or a generator.
        gap: The prize.
        noisy: Whether every reward is ±1, with the same mean.

    Returns:
        The MDP.

    Examples:
        >>> lock(3, 2, rng=0).value(None)
        0.125
    """
    whole_number(horizon, "horizon")
    whole_number(n_actions, "n_actions", least=2)
    require_room(8 * horizon * n_actions, "The transition table")
    key = np.random.default_rng(rng).integers(n_actions, size=horizon)
    stays = np.zeros((horizon, 2, n_actions))
    stays[np.arange(horizon), 0, key] = 1
    transitions, rewards = np.stack([stays, 1 - stays], axis=-1), np.zeros_like(stays)
    rewards[-1] = gap * stays[-1]
    if noisy:
        return with_sign_rewards(transitions, rewards, start_law(0, 2))
    return FiniteMDP.from_arrays(transitions, rewards, horizon=horizon, start=0)


def _chance_of_winning(mean_rewards: Array) -> Array:
    """The chance of +1 that gives a reward of ±1 these means, with a new last axis."""
    if (largest := np.abs(mean_rewards).max()) > 1:
        raise ValueError(f"Rewards of ±1 cannot have a mean of size {largest:.3g}. Choose a smaller gap.")
    return (1 + mean_rewards[..., None]) / 2
