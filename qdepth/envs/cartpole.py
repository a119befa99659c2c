"""Gymnasium's CartPole-v1 for many carts at once, two target policies, and their values by Monte Carlo.

A state is (position, velocity, angle, angular velocity). Action 0 pushes left and action 1 right.
Every step pays 1, the failing one included, so a policy's value is its mean episode length.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from _qdepth_base.checks import whole_number
from qdepth.data.trajectories import ENDED, LazyStates, Stage, Trajectories
from qdepth.envs.finite import Array, require_room

PushRule = Callable[[Array], Array]

HORIZON = 100

GRAVITY = 9.8
POLE_MASS = 0.1
TOTAL_MASS = 1.1
HALF_POLE = 0.5
FORCE = 10.0
SECONDS_PER_STEP = 0.02
MAX_POSITION = 2.4
MAX_ANGLE = np.radians(12)
START_RANGE = 0.05


def step(states: Array, actions: NDArray[np.int64]) -> tuple[Array, NDArray[np.bool_]]:
    """One Euler step of many carts.

    Args:
        states: Shape (k, 4).
        actions: Shape (k,).

    Returns:
        The next states, and which carts have failed.

    Examples:
        >>> states, failed = step(np.zeros((1, 4)), np.array([1]))
        >>> states.round(3).tolist(), failed.tolist()
        ([[0.0, 0.195, 0.0, -0.293]], [False])
    """
    _, velocity, angle, spin = states.T
    cos, sin = np.cos(angle), np.sin(angle)
    push = (np.where(actions == 1, FORCE, -FORCE) + POLE_MASS * HALF_POLE * spin**2 * sin) / TOTAL_MASS
    spin_rate = (GRAVITY * sin - cos * push) / (HALF_POLE * (4 / 3 - POLE_MASS * cos**2 / TOTAL_MASS))
    acceleration = push - POLE_MASS * HALF_POLE * spin_rate * cos / TOTAL_MASS
    after = states + SECONDS_PER_STEP * np.column_stack([velocity, acceleration, spin, spin_rate])
    return after, (np.abs(after[:, 0]) > MAX_POSITION) | (np.abs(after[:, 2]) > MAX_ANGLE)


def soft_policy(states: Array) -> Array:
    """Push right with the probability sigmoid(4 (angle + spin / 4)).

    Args:
        states: Shape (k, 4).

    Returns:
        The probabilities of left and right, shape (k, 2).

    Examples:
        >>> soft_policy(np.zeros((1, 4))).tolist()
        [[0.5, 0.5]]
    """
    right = expit(4 * states[:, 2] + states[:, 3])
    return np.column_stack([1 - right, right])


def hard_policy(states: Array) -> Array:
    """Push right exactly when angle + 0.007 spin > 0. Its Q-function jumps, so it is harder to fit.

    Args:
        states: Shape (k, 4).

    Returns:
        The probabilities of left and right, shape (k, 2).

    Examples:
        >>> hard_policy(np.array([[0, 0, 0.1, 0]])).tolist()
        [[0.0, 1.0]]
    """
    right = states[:, 2] + 0.007 * states[:, 3] > 0
    return np.column_stack([~right, right]).astype(np.float64)


POLICIES: dict[str, PushRule] = {"soft": soft_policy, "hard": hard_policy}


@dataclass(frozen=True)
class Step:
    """One step of the episodes that are still running: their numbers, states, actions and failures."""

    episodes: NDArray[np.int64]
    states: Array
    actions: NDArray[np.int64]
    failed: NDArray[np.bool_]


def play(policy: PushRule, episodes: int, *, explore: float, horizon: int, seed: int) -> Iterator[Step]:
    """Run all the episodes side by side, taking a uniform action with probability `explore`."""
    whole_number(episodes, "episodes")
    whole_number(horizon, "horizon")
    if not 0 <= explore <= 1:
        raise ValueError(f"explore is a probability, so it must lie in [0, 1]; got {explore}.")
    rng = np.random.default_rng(seed)
    running = np.arange(episodes)
    states = rng.uniform(-START_RANGE, START_RANGE, (episodes, 4))
    for _ in range(horizon):
        chances = np.asarray(policy(states))
        if chances.shape != (len(states), 2) or not np.abs(chances[:, 0] + chances[:, 1] - 1).max() < 1e-6:
            raise ValueError("A policy must give the probabilities of (left, right), shape (k, 2).")
        right = (1 - explore) * chances[:, 1] + explore / 2
        actions = (rng.random(len(states)) < right).astype(np.int64)
        after, failed = step(states, actions)
        yield Step(running, states, actions, failed)
        if failed.all():
            return
        running, states = running[~failed], after[~failed]


def true_value(
    policy: PushRule, *, explore: float = 0.0, horizon: int = HORIZON, episodes: int = 400_000, seed: int = 0
) -> tuple[float, float]:
    """A policy's value, by Monte Carlo.

    Args:
        policy: From states to the probabilities of left and right.
        explore: The chance of a uniform action in place of the policy's.
        horizon: The most steps in an episode.
        episodes: How many episodes to play.
        seed: The seed.

    Returns:
        The mean length of an episode, and its standard error.

    Examples:
        >>> true_value(soft_policy, horizon=3, episodes=10)  # No pole falls so soon.
        (3.0, 0.0)
    """
    whole_number(episodes, "episodes", least=2)
    require_room(4 * episodes, "The carts' states")
    lengths = np.zeros(episodes)
    for now in play(policy, episodes, explore=explore, horizon=horizon, seed=seed):
        lengths[now.episodes] += 1
    return float(lengths.mean()), float(lengths.std(ddof=1) / np.sqrt(episodes))


def logs(
    policy: PushRule,
    episodes: int,
    *,
    explore: float = 0.2,
    horizon: int = HORIZON,
    resolution: str | None = None,
    seed: int = 0,
) -> Trajectories:
    """Whole episodes of a policy that sometimes explores.

    A frame has two channels, as one still picture hides the velocities: the pose now, and 0.1 s ahead. Frames
    are drawn when they are read, so they take no memory.

    Args:
        policy: From states to the probabilities of left and right.
        episodes: How many episodes to play. Times the horizon, they may be up to 10^8.
        explore: The chance of a uniform action in place of the policy's.
        horizon: The most steps in an episode.
        resolution: "high" or "low", to log frames in place of states.
        seed: The seed.

    Returns:
        The logs, as `fit_q` takes them.

    Examples:
        >>> logs(soft_policy, episodes=10, horizon=3).n_transitions
        30
    """
    require_room(episodes * horizon, "Each column of the logs")
    stages = []
    for number, now in enumerate(
        play(policy, episodes, explore=explore, horizon=horizon, seed=seed), start=1
    ):
        going = ~now.failed & (number < horizon)
        successors = np.where(going, np.cumsum(going) - 1, ENDED)
        stages.append(Stage(now.states, now.actions, np.ones(len(going)), successors, (0, 1), now.episodes))
    if resolution is None:
        return Trajectories(stages)
    from qdepth.envs.cartpole_frames import draw_frames

    draw = partial(draw_frames, resolution=resolution)
    shape = draw(np.zeros((1, 4))).shape[1:]
    return Trajectories(stages).map_states(lambda states: LazyStates(states, draw, shape))


def choices(policy: PushRule, logged: Trajectories) -> list[Array]:
    """The policy's probabilities at every logged row, stage by stage, as `fit_q` takes them.

    The policy acts on the state behind a frame. Only the learner is limited to pixels.

    Args:
        policy: From states to the probabilities of left and right.
        logged: What `logs` returned.

    Returns:
        For each stage, an array of shape (rows, 2).

    Examples:
        >>> choices(soft_policy, logs(soft_policy, episodes=10, horizon=3))[0].shape
        (10, 2)
    """
    return [policy(s.states.source if isinstance(s.states, LazyStates) else s.states) for s in logged.stages]
