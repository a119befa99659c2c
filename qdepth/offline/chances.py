"""What the logs say whatever the policy: the chance of each action, of staying, and of a recorded reward."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from qdepth.data.trajectories import Stage, flat
from qdepth.learn.regression import Regression
from qdepth.learn.selection import select
from qdepth.learn.span import Span
from qdepth.learn.splines import Splines
from qdepth.offline.support import Support, counts_at, sketch, withheld

MODELLED_ACTIONS = 8
"""Up to this many actions get a logistic model each. More get their shares in each region of states."""


@dataclass(frozen=True, eq=False)
class Record:
    """One stage of the logs, whose chances are fitted when first needed.

    Attributes:
        tabular: Whether the cells of `support` are the states.
        has_history: Whether the states hold their past already.
    """

    stage: Stage
    support: Support
    tabular: bool
    has_history: bool

    @cached_property
    def points(self) -> NDArray:
        """The states as columns. Images are too wide for splines, which get a few projections of them."""
        return flat(self.stage.states) if self.stage.states.ndim <= 2 else sketch(self.stage.states)

    @cached_property
    def cells(self) -> NDArray:
        return self.support.locate(self.stage.states)

    @cached_property
    def withheld(self) -> NDArray[np.bool_]:
        """Which actions were not on offer in each row, shape (n, n_actions)."""
        return withheld(self.support)[self.cells]

    def presence(self, points: NDArray) -> NDArray:
        """The chance that a row has an action at all, which the final state of a time-out has not."""
        return _chance_of(self.stage.acted, points)

    def propensities(self, points: NDArray) -> tuple[NDArray, NDArray]:
        """The chance that each row would show the action that it does, given `points` if it is not known.

        Also which actions are too rare in each row for weights to check a model, shape (n, n_actions).
        """
        stage, n = self.stage, len(self.stage)
        taken = stage.acted & (stage.actions == np.arange(min(stage.n_actions, MODELLED_ACTIONS))[:, None])
        pair, unknown = stage.n_actions == 2 and stage.acted.all(), np.zeros((1, 1), bool)
        if stage.propensities is not None:
            if not pair:
                return stage.propensities * self.presence(points), unknown
            chances = np.where(taken, stage.propensities, 1 - stage.propensities)
        elif (self.tabular and points is self.points) or stage.n_actions > MODELLED_ACTIONS:
            cells, counts = counts_at(self.support, stage.states)
            shares = np.maximum(counts[cells, stage.actions], 1) / np.maximum(counts.sum(axis=1), 1)[cells]
            return shares * self.presence(points), unknown
        elif pair and taken.any(axis=1).all():
            chances = np.array([first := _chance_of(taken[0], points), 1 - first])
        else:
            chances = np.array([_chance_of(event, points) for event in taken])
        floors = np.array([_least_chance(event) for event in taken])
        rare = chances.transpose() <= 1.001 * floors
        return np.where(stage.acted, chances[stage.actions, np.arange(n)], 1), rare & (not self.tabular)

    @cached_property
    def rewards(self) -> NDArray:
        """The rewards, with doubly robust stand-ins if some are missing."""
        stage = self.stage
        if not (stage.acted & ~stage.rewarded).any():
            return stage.rewards.astype(float)
        return self._completed(
            stage.rewards, self._stand_ins(stage.rewarded, stage.acted, self._seen), self._seen
        )

    @cached_property
    def stayers(self) -> NDArray:
        """How many rows each stands for at the next stage: over 1 if its like were lost, 0 if it stops."""
        going = self.stage.successors >= 0
        if not self.stage.lost.any():
            return 1.0 * going
        return self._stand_ins(going, going | self.stage.lost, self._seen_last)

    def sequels(self, later: NDArray) -> NDArray:
        """The value of each row's next state, from those of the next stage's rows."""
        stage = self.stage
        values = np.append(later, [0, 0])[stage.successors]  # ENDED and CUT count from the end.
        if not stage.lost.any():
            return values
        return self._completed(values, self.stayers, self._seen_last) * (stage.lost | (stage.successors >= 0))

    @property
    def fitted_stage(self) -> Stage:
        """The stage for Q-learning, in which those who stayed count for those who left."""
        stage = replace(self.stage, rewards=self.rewards, missing_rewards=None)
        weights = np.where(stage.successors >= 0, self.stayers, 1.0 - stage.lost)
        return replace(stage, weights=weights) if stage.lost.any() else stage

    @cached_property
    def _seen(self) -> NDArray:
        return np.hstack([self.points, action_columns(self.stage)])

    @cached_property
    def _seen_last(self) -> NDArray:
        """Leaving may depend on all that a row shows, its reward included."""
        return np.column_stack([self._seen, self.stage.rewards, self.stage.rewarded])

    def _stand_ins(self, known: NDArray, at_risk: NDArray, points: NDArray) -> NDArray:
        weights = np.zeros(len(known))
        weights[at_risk] = known[at_risk] / _chance_of(known[at_risk], points[at_risk])
        return weights

    def _completed(self, values: NDArray, weights: NDArray, points: NDArray) -> NDArray:
        """Each row's prediction plus its weighted residual: unbiased if either of the two is right."""
        if not (known := weights > 0).any():
            return values
        problem = Regression(points[known], np.zeros(known.sum(), np.intp), values[known], 1)
        predicted = Splines().fit(problem).predict(points)[:, 0]
        return predicted + weights * (values - predicted)


def action_columns(stage: Stage) -> NDArray:
    """Continuous actions, or indicators of the commonest few."""
    if stage.labels is None:
        return stage.actions
    common = np.argsort(-np.bincount(stage.actions), kind="stable")[1:MODELLED_ACTIONS]
    return 1.0 * (stage.actions[:, None] == np.sort(common))


def _chance_of(event: NDArray, points: NDArray) -> NDArray:
    """A logistic regression for the event, or its share if nothing plainly predicts it, as in a trial."""
    n, zeros = len(event), np.zeros(len(event), np.intp)
    if event.all() or not event.any():
        return np.ones(n)
    levels = Span.of(zeros, 1)
    if not len(select(points, 1.0 * event, zeros, levels, sparse=True)):
        return np.full(n, event.mean())
    # Many weak confounders add up to a bias, though none would prove by itself that it needs a slope.
    terms = select(points, 1.0 * event, zeros, levels)
    design = np.vstack([np.ones(n), np.sqrt(n) * levels.with_terms(terms.shapes(points)).basis])
    slopes, ridge = np.zeros(len(design)), 0.5 * np.eye(len(design))  # It keeps the slopes finite.
    for _ in range(12):
        chances = expit(slopes @ design)
        curvature = (design * chances * (1 - chances)) @ design.T + ridge
        slopes += (step := np.linalg.solve(curvature, design @ (event - chances) - ridge @ slopes))
        if np.abs(step).max() < 1e-3:
            break
    return expit(slopes @ design).clip(least := _least_chance(event), 1 - least)


def _least_chance(event: NDArray) -> float:
    """No row may stand for more than the root of their number, unless the event itself is that rare."""
    return min(len(event) ** -0.5, event.mean() / 2, (1 - event.mean()) / 2)
