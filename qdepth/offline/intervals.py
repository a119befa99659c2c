"""Intervals for a value, from refits on random halves of the episodes.

An estimate from half the episodes differs from the full one by about as much as the full one differs
from the truth. Unlike a bootstrap, halving errs on the wide side in small cells, never shows a model
the same row twice, and counts the noise of training a network once.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from qdepth.data.trajectories import Trajectories, take
from qdepth.learn.backup import NO_ACTION
from qdepth.learn.qfunction import QFunction

MIN_EPISODES = 4
MOST_SPLITS = 100
ROW_BUDGET = 2_000_000

Refit = Callable[[Trajectories, Sequence[NDArray] | None], QFunction]
"""Fits the model to some logs: for a policy, given by stage, or for the best one."""


@dataclass(frozen=True)
class Precision:
    """How an interval is made.

    Attributes:
        level: The share of data sets in which it should hold the truth.
        splits: How many times the episodes are halved.
        effective_rows: The fewest rows that a step of the policy rests on.
    """

    level: float
    splits: int
    effective_rows: float
    seed: int

    def margin(self, deviations: NDArray) -> float:
        """Student's half-width. Both the few splits and the few rows blur the standard error."""
        freedom = 1 / (1 / self.splits + 1 / max(2, self.effective_rows - 1))
        return float(stdtrit(freedom, (1 + self.level) / 2) * np.sqrt(np.mean(deviations**2)))

    def halves(self, logs: Trajectories) -> Iterator[tuple[NDArray, NDArray]]:
        """Each split, as the episodes in one half and those in the other."""
        rng = np.random.default_rng(self.seed)
        for _ in range(self.splits):
            chosen = rng.permutation(logs.n_episodes) % 2 == 0
            yield chosen, ~chosen


def default_splits(logs: Trajectories, trains: bool) -> int:
    """Many where a fit is cheap, and few where it is not. Student's t pays for the difference."""
    cost = logs.n_transitions + 2000 * logs.horizon
    return 5 if trains else int(np.clip(ROW_BUDGET // cost, 10, MOST_SPLITS))


def policy_interval(
    logs: Trajectories, choices: Sequence[NDArray], value: float, refit: Refit, precision: Precision
) -> tuple[float, float]:
    """An interval for the value of a fixed policy. What halving does to the bias widens it too."""
    values = []
    for pair in precision.halves(logs):
        for half, rows in (_subset(logs, chosen) for chosen in pair):
            values.append(
                refit(half, [choice[kept] for choice, kept in zip(choices, rows, strict=False)]).value
            )
    margin = precision.margin(np.array(values) - value)
    return value - margin, value + margin


def learned_interval(
    logs: Trajectories, value: float, refit: Refit, precision: Precision
) -> tuple[tuple[float, float], float]:
    """An interval for both the learned policy's true value and the best policy's, and the held-out value.

    The fitted value is a maximum over noisy estimates, so it is too high: it gives the upper end. A
    policy learned on one half and valued on the other is too low, if anything: it gives the lower.
    """
    fitted, held_out = [], []
    for pair in precision.halves(logs):
        one, other = (_subset(logs, chosen)[0] for chosen in pair)
        for seen, unseen in ((one, other), (other, one)):
            fitted.append((q := refit(seen, None)).value)
            held_out.append(refit(unseen, greedy_choices(q, unseen)).value)
    honest = float(np.mean(held_out))
    # If halving lowers the fitted value, gaps in the data outweigh the maximum, and that bias counts.
    high = max(value, honest) + precision.margin(np.array(fitted) - max(value, float(np.mean(fitted))))
    low = min(value, honest) - precision.margin(np.array(held_out) - honest)
    return (low, high), honest


def greedy_choices(q: QFunction, logs: Trajectories) -> list[NDArray]:
    """The learned policy in each logged row."""
    return [
        undecided_as_uniform(
            q.greedy(t, stage.states) if t < q.horizon else np.full(len(stage), NO_ACTION), stage.n_actions
        )
        for t, stage in enumerate(logs.stages)
    ]


def undecided_as_uniform(chosen: NDArray, n_actions: int) -> NDArray:
    """Indices of actions; or, if some row has `NO_ACTION`, probabilities that are equal in such rows."""
    if chosen.min() > NO_ACTION:
        return chosen
    return np.vstack([np.eye(n_actions), np.full(n_actions, 1 / n_actions)])[chosen]


def _subset(logs: Trajectories, chosen: NDArray) -> tuple[Trajectories, list[NDArray]]:
    """Some episodes, and their rows at each stage that any of them reaches."""
    masks = [chosen[stage.episodes] for stage in logs.stages]
    stages, kept, numbers = [], [], np.cumsum(chosen) - 1
    for stage, mask, following in zip(logs.stages, masks, [*masks[1:], masks[-1][:1]], strict=True):
        if not len(rows := np.flatnonzero(mask)):
            break
        successors, weights = stage.successors[rows], None if stage.weights is None else stage.weights[rows]
        kept.append(rows)
        stages.append(
            replace(
                stage,
                states=take(stage.states, rows),
                actions=stage.actions[rows],
                rewards=stage.rewards[rows],
                successors=np.where(successors < 0, successors, np.cumsum(following)[successors.clip(0)] - 1),
                episodes=numbers[stage.episodes[rows]],
                weights=weights if weights is not None and weights.any() else None,
            )
        )
    return Trajectories(stages), kept
