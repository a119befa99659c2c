"""Two textbook estimates to measure ours against. They share no code with it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from qdepth.data.trajectories import CUT, flat
from qdepth.studies.calibration._known_values import Chooser, Problem

FOLDS = 5


def errors(problem: Problem, learning: bool) -> tuple[float, float]:
    """The errors of the two rivals. In learning, each is judged by the value of its own policy."""
    if not learning:
        found = np.array(
            [[f(problem, p) if p else 0 for p in (problem.target, problem.against)] for f in RIVALS]
        )
        first, second = found[:, 0] - found[:, 1] - problem.truth
        return first, second
    everyone, truths = np.ones(problem.logs.trajectories.n_episodes, bool), []
    for squares in (False, True):
        fits = _recursion(problem, None, everyone, squares)
        truths.append(problem.value_of(partial(_greedy, fits)))
    return least_squares(problem, None) - truths[0], doubly_robust(problem, None) - truths[1]


def least_squares(problem: Problem, policy: Chooser | None) -> float:
    """Fitted Q-evaluation, or Q-learning, with a straight line or a table for each action."""
    first = problem.logs.trajectories.stages[0]
    q = _recursion(problem, policy, np.ones(len(first), bool), squares=False)[0](first.states[:])
    return float(np.sum(q * _chances(policy, 0, first.states[:], q), axis=1).mean())


def doubly_robust(problem: Problem, policy: Chooser | None) -> float:
    """Five-fold cross-fitting of additive quadratics, with products of the true inverse propensities."""
    stages = problem.logs.trajectories.stages
    folds, total = stages[0].episodes % FOLDS, 0.0
    for fold in range(FOLDS):
        weights = 1.0 * (folds == fold)
        for t, fit in enumerate(_recursion(problem, policy, folds != fold, squares=True)):
            stage, q = stages[t], fit(stages[t].states[:])
            chances, taken = _chances(policy, t, stage.states[:], q), (np.arange(len(q)), stage.actions)
            total += weights @ np.sum(q * chances, axis=1)
            weights = weights * chances[taken] / problem.chances[t]
            total += weights @ (stage.rewards - q[taken])
            weights = (weights / (problem.staying or {}).get(t, 1))[stage.successors >= 0]
    return total / len(folds)


RIVALS = (least_squares, doubly_robust)


def _greedy(fits: list[Callable[..., NDArray]], t: int, states: NDArray) -> NDArray:
    return fits[t](states).argmax(axis=1)


def _chances(policy: Chooser | None, t: int, states: NDArray, q: NDArray) -> NDArray:
    return policy(t, states) if policy else np.eye(q.shape[1])[q.argmax(axis=1)]


def _recursion(
    problem: Problem, policy: Chooser | None, used: NDArray, squares: bool
) -> list[Callable[..., NDArray]]:
    """The Q-function of each stage, from the episodes that are `used`."""
    fits: list[Callable[..., NDArray]] = []
    values = np.zeros(0)
    for t, stage in reversed(list(enumerate(problem.logs.trajectories.stages))):
        features = _features(flat(stage.states), problem.discrete, squares)
        x, targets = features(stage.states[:]), stage.rewards + np.append(values, [0, 0])[stage.successors]
        levels, slopes = np.zeros(stage.n_actions), np.zeros((x.shape[1], stage.n_actions))
        for action in range(stage.n_actions):
            if (rows := used[stage.episodes] & (stage.actions == action) & (stage.successors != CUT)).any():
                centred = x[rows] - (centre := x[rows].mean(axis=0))
                gram = centred.T @ centred + 1e-6 * np.eye(x.shape[1])
                slopes[:, action] = np.linalg.solve(gram, centred.T @ targets[rows])
                levels[action] = targets[rows].mean() - centre @ slopes[:, action]
        fits.append(lambda states, f=features, levels=levels, slopes=slopes: levels + f(states) @ slopes)
        q = levels + x @ slopes
        values = np.sum(q * _chances(policy, t, stage.states[:], q), axis=1)
    return fits[::-1]


def _features(logged: NDArray, discrete: bool, squares: bool) -> Callable[[NDArray], NDArray]:
    if discrete:
        labels = np.unique(logged)
        return lambda states: 1.0 * (flat(states) == labels)
    centre, scale = logged.mean(axis=0), logged.std(axis=0) + 1e-12
    return lambda states: np.hstack([((flat(states) - centre) / scale) ** k for k in range(1, 2 + squares)])
