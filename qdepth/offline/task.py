"""What learning and evaluation share: the logs as a model sees them, and the fits and estimates from them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from qdepth.data.coding import listed
from qdepth.data.logs import Logs
from qdepth.data.trajectories import CUT, Trajectories, take
from qdepth.learn.backup import back_up, best, filled, undecided_as_uniform
from qdepth.learn.linear import Polynomial
from qdepth.learn.models import ModelLike, resolve
from qdepth.learn.qfunction import QFunction, q_values
from qdepth.learn.recursion import clipping_bounds, fit_q, fit_stage, named_by_fits, regression
from qdepth.learn.regression import Fit, Model
from qdepth.learn.splines import Splines
from qdepth.learn.table import Blind, Table
from qdepth.offline.chances import Record
from qdepth.offline.codes import find_codes
from qdepth.offline.intervals import Value, value_of
from qdepth.offline.past import effect_of_past, histories, past_matters
from qdepth.offline.robust import Estimator, Offsets, Scores, Step
from qdepth.offline.support import Support, is_cellwise, support_of

MIN_EPISODES = 4
FOLDS, TRAINED_FOLDS, MOST_FOLDS = 5, 3, 20


@dataclass(frozen=True)
class Settings:
    """The arguments of `learn_policy`."""

    model: ModelLike
    minimise: bool
    discount: float
    extrapolate: bool
    level: float
    splits: int | None
    device: str
    seed: int

    def __post_init__(self) -> None:
        if not 0.5 <= self.level < 1:
            raise ValueError(f"The level must be at least 0.5 and below 1, such as 0.95; got {self.level}.")
        if self.splits is not None and (self.splits < 0 or self.splits == 1):
            raise ValueError(f"Give 2 splits or more, or 0 for no interval; got {self.splits}.")


@dataclass(frozen=True, eq=False)
class Task:
    """Logs and their model. `inputs` are the logs as the model sees them, with costs negated by `sign`."""

    logs: Logs
    inputs: Trajectories
    model: Model
    reason: str
    sign: int
    settings: Settings

    @classmethod
    def of(cls, logs: Logs, settings: Settings) -> Task:
        """Choose the model, and read whole numbers that act as labels as if they were text."""
        model, device, sign = settings.model, settings.device, -1 if settings.minimise else 1
        chosen, reason = resolve(
            model, logs.trajectories, device, any(any(c.levels) for c in logs.layout.codings)
        )
        if not is_cellwise(chosen) and (codes := find_codes(logs)):
            note = f"The numbers in {listed(codes)} act as labels, so they are read as categories."
            logs = replace(coded := logs.with_categories(codes), notes=(*coded.notes, note))
            chosen, reason = resolve(model, logs.trajectories, device, categories=True)
        stages = [
            replace(
                stage,
                states=coding.indicators(stage.states[:])
                if any(coding.levels) and sees_indicators(chosen)
                else stage.states,
                rewards=stage.rewards if sign > 0 else -stage.rewards,
            )
            for stage, coding in zip(logs.trajectories.stages, logs.layout.codings, strict=True)
        ]
        return cls(logs, Trajectories(stages), chosen, reason, sign, settings)

    @cached_property
    def supports(self) -> list[Support]:
        return [support_of(stage, self.model) for stage in self.inputs.stages]

    @cached_property
    def records(self) -> list[Record]:
        table = isinstance(self.model, Table)
        return [
            Record(stage, support, table and stage.labels is not None, self.logs.has_history)
            for stage, support in zip(self.inputs.stages, self.supports, strict=True)
        ]

    @cached_property
    def completed(self) -> Trajectories:
        """The inputs, with the rows that were lost or have no reward made up for."""
        return Trajectories([record.fitted_stage for record in self.records])

    @cached_property
    def estimators(self) -> list[Estimator]:
        """One without the history, and one with it."""
        discount, extrapolate = self.settings.discount, self.settings.extrapolate
        return [Estimator(self.records, discount, history, extrapolate) for history in (False, True)]

    @cached_property
    def folds(self) -> list[NDArray[np.bool_]]:
        """The episodes of each fold. There are none if no interval is wanted, or possible."""
        m = self.inputs.n_episodes
        if self.settings.splits == 0 or m < MIN_EPISODES:
            return []
        usual = TRAINED_FOLDS if hasattr(self.model, "training") else FOLDS
        count = min(self.settings.splits or usual, MOST_FOLDS, m)
        places = np.random.default_rng(self.settings.seed).permutation(m) % count
        return [places == fold for fold in range(count)]

    def fit(self, logs: Trajectories, choices: Sequence[NDArray], max_uncovered: float = np.inf) -> QFunction:
        """Fitted Q-evaluation."""
        return fit_q(
            logs,
            self.model,
            policy=choices,
            discount=self.settings.discount,
            reward_bound=self.inputs.reward_bound or None,
            max_uncovered=max_uncovered,
            seed=self.settings.seed,
        )

    def learn(self, logs: Trajectories, history: bool = False) -> tuple[QFunction, list[NDArray]]:
        """Q-learning among the actions on offer, and what its policy does in each row.

        The `history` credits a late reward to the action that caused it. The policy still looks only at the
        state, so it is saved and asked like any other. Its action is best on average over a state's pasts.
        """
        pasts = list(histories(self.records)) if history else [None] * logs.horizon
        bounds = clipping_bounds(logs, self.settings.discount, self.inputs.reward_bound or None, None)
        fits: list[Fit] = []
        choices, values = [], np.zeros(0)
        for t, stage in reversed(list(enumerate(logs.stages))):
            rows, record = np.flatnonzero(stage.usable), self.records[t]
            problem = regression(stage, rows, values, self.settings.discount)
            problem = replace(
                problem, bound=bounds[t], stage=t, horizon=logs.horizon, seed=self.settings.seed
            )
            effects = np.zeros((1, 1))
            if (past := pasts[t]) and len(rows):
                effects = effect_of_past(record, past, problem, rows)
                problem = replace(problem, targets=problem.targets - effects[rows, problem.actions])
            fits.append(fit_stage(self.model, problem, fits[-1] if fits else None))
            q = q_values(fits[-1], bounds[t], stage.states)
            chosen = best(q if self.settings.extrapolate else np.where(record.withheld, np.nan, q))
            choices.append(undecided_as_uniform(chosen, stage.n_actions))
            values = filled(back_up(q + effects, choices[-1]), stage.weights)
        value, labels = float(np.mean(values)), [stage.labels for stage in logs.stages]
        reason = named_by_fits(self.reason, fits)
        learned = QFunction(fits[::-1], bounds, labels, value, 0.0, self.settings.discount, reason)
        return learned, choices[::-1]

    def needs_history(self, choices: Sequence[NDArray] | None, steps: Sequence[Step]) -> bool:
        fits = [(step.rows, step.span, step.targets) for step in steps]
        return past_matters(self.records, choices, fits)

    def evaluate(self, choices: Sequence[NDArray] | None) -> tuple[Value, bool]:
        """The value of a policy, or of the logged one, and whether the history was needed."""
        offsets = None
        if choices and self._needs_refits:
            fits = [self.fit(self.completed.reweighted(~fold), choices) for fold in self.folds]
            offsets = self._offsets(list(zip(self.folds, fits, strict=True)), choices)
        steps = self.estimators[False].fit(choices, offsets)
        # The logged policy's value is the mean return, unless some episodes were lost.
        estimated = bool(choices) or any((stage.successors == CUT).any() for stage in self.inputs.stages)
        if history := estimated and self.needs_history(choices, steps):
            steps = self.estimators[True].fit(choices, offsets)
        return self._value(self.estimators[history].scores(steps, offsets is not None)), history

    def evaluate_learning(self, history: bool) -> Value:
        """Each episode scores the policy that was learned without its fold, so no maximum flatters itself."""
        estimator, scores, everyone = self.estimators[history], [], np.ones(self.inputs.n_episodes, bool)
        for fold in self.folds:
            q, choices = self.learn(self.completed.reweighted(~fold), history)
            offsets = self._offsets([(everyone, q)], choices) if self._needs_refits else None
            scores.append(estimator.scores(estimator.fit(choices, offsets), self._needs_refits))
        return self._value(Scores.held_out(scores, self.folds))

    @property
    def _needs_refits(self) -> bool:
        """Whether the model lies outside what the estimator fits itself, leaving out a row at a time."""
        if self.settings.model in (None, "auto"):  # Short of images, a network made the estimate no better.
            return self.inputs.stages[0].states.ndim > 2 and not isinstance(self.model, Splines | Table)
        return not (isinstance(self.model, Splines | Table | Blind) or self.model == Polynomial(1))

    def _offsets(self, fits: Sequence[tuple[NDArray, QFunction]], choices: Sequence[NDArray]) -> Offsets:
        """Each row's values by the fit that goes with its episode."""
        offsets = []
        for t, (stage, choice) in enumerate(zip(self.inputs.stages, choices, strict=True)):
            logged, wanted = np.zeros((2, len(stage)))
            for fold, q in fits:
                if len(rows := np.flatnonzero(fold[stage.episodes])):
                    states, actions = take(stage.states, rows), stage.actions[rows]
                    wanted[rows] = q.state_values(t, states, choice[rows])
                    own = actions if stage.labels is None else np.eye(stage.n_actions)[actions]
                    logged[rows] = q.state_values(t, states, own)
            offsets.append((logged, wanted))
        return offsets

    def _value(self, scores: Scores) -> Value:
        trusted = all(record.tabular and record.stage.propensities is None for record in self.records)
        return value_of(scores, self.settings.level, self._limits, trusted)

    @cached_property
    def _limits(self) -> tuple[float, float] | None:
        """The least and the largest return, if every reward is 0 or 1."""
        events, weights = np.zeros(self.inputs.n_episodes), []
        for t, stage in enumerate(self.logs.trajectories.stages):
            if not np.isin(stage.rewards, (0, 1)).all():
                return None
            events[stage.episodes] += stage.rewards
            weights += [self.settings.discount**t] * bool(stage.rewards.any())
        # An event that no episode has twice is taken to happen at most once.
        most = (sum(weights) if events.max() > 1 else max(weights, default=1)) or 1
        return (0, most) if self.sign > 0 else (-most, 0)


def sees_indicators(model: Model) -> bool:
    """Whether a model needs categories as indicators."""
    return not isinstance(model, Table | Blind)
