"""The doubly robust estimate: fitted Q-evaluation, plus the weighted sum of its held-out Bellman residuals.

The weight of a row is the chance of meeting it under the policy. Two estimates of that are at hand. Marginal
ratios are the smallest weights that give each term of the model its mean under the policy: they are stable
over any horizon, but repeat the model's faults. Products of inverse propensities need no model, but their
variance grows exponentially. A `memory` from 0 to 1 leads from the first to the second. At each step it is
the share of the product that is kept, of the part which the model's terms do not explain.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from qdepth.learn.selection import select
from qdepth.learn.span import Span, whitening
from qdepth.offline.chances import Record
from qdepth.offline.past import Past, histories
from qdepth.offline.support import ranges_of

MEMORIES = np.array([0, 0.3, 0.5, 0.7, 0.85, 0.95, 1])

FEW_STRAYS = 0.2
"""If under this share of the rows stray from the policy, they would add more misfit than precision."""

FEW_STATES = 50
"""Fewer rows than this do not show how far the states range."""

UNSEEN_FAULT = 0.2
"""The least share of the residuals that counts as misfit where neighbours cannot show it: with a history, as
no two are alike, and with another model, whose faults differ by fold."""

Offsets = Sequence[tuple[NDArray, NDArray]]
"""By stage, another model's cross-fitted Q-value of each row's action, and its value of each row's state."""


@dataclass(frozen=True, eq=False)
class Step:
    """The regression of one stage. Of its n rows, k are fitted.

    Attributes:
        rows: Their indices.
        reach: The policy's chance of each group of `span` in each row, shape (n, groups).
        shadow: The mean of the basis of `span` under the policy, shape (terms, n).
        targets: What was fitted, shape (k,).
        values: The value of each row's state, shape (n,).
        ratios: The policy's chance of each logged action over the logs' chance, shape (k,).
        unchecked: Its chance of an action that is too rare in the row for any weight, shape (n,).
    """

    rows: NDArray
    span: Span
    reach: csr_array
    shadow: NDArray
    targets: NDArray
    values: NDArray
    ratios: NDArray
    unchecked: NDArray


@dataclass(frozen=True, eq=False)
class Scores:
    """An estimate for each of `MEMORIES`, as a sum over episodes.

    Attributes:
        start: The mean fitted value of the first states.
        shares: What each episode adds to it, shape (memories, episodes).
        unseen: The variance that the shares cannot show: that of tiny cells, and of the model's faults.
        expected: By memory, the variance if all the residuals of a stage were equally large.
        rows: By memory, how many equally weighted rows the weights are worth at the weakest step.
        leverage: The share of a Q-value that one row decides, where the policy goes.
        guess: By how much the value may be off, if the policy leaves the logged states.
        optimism: By how much the undoing of a learned policy's optimism may be off.
    """

    start: float
    shares: NDArray
    unseen: NDArray
    expected: NDArray
    rows: NDArray
    leverage: float
    guess: float
    optimism: float = 0.0

    @classmethod
    def held_out(cls, scores: Sequence[Scores], folds: Sequence[NDArray]) -> Scores:
        """The scores of several policies as one, with each episode's taken from the policy of its fold."""
        every = np.array([part.start / part.shares.shape[1] + part.shares for part in scores])
        own = np.array(folds)[:, None]
        # The folds' policies share most of their episodes, so their errors are not independent. The
        # covariance goes with the variance of the part of a score that changes from policy to policy.
        unseen = np.sum(own * [part.unseen for part in scores], axis=0) + 2 * every.var(axis=0, ddof=1)
        names = "expected", "rows", "leverage", "guess"
        expected, rows, leverage, guess = (np.mean([getattr(s, name) for s in scores], 0) for name in names)
        # In tiny cells the held-out rows are too few or too many, so the optimism is undone only roughly.
        shares = np.sum(own * every, axis=0)
        optimism = every[:, 0].sum(axis=1).mean() - shares[0].sum()
        return cls(0.0, shares, unseen, expected, rows, leverage, guess, leverage * max(0.0, float(optimism)))


@dataclass(frozen=True, eq=False)
class Estimator:
    """Estimates the values of policies from one set of logs, whose chances it fits only once."""

    records: Sequence[Record]
    discount: float
    history: bool = False
    extrapolate: bool = False
    _propensities: dict[int, tuple[NDArray, NDArray]] = field(default_factory=dict, init=False)

    def fit(self, choices: Sequence[NDArray] | None, offsets: Offsets | None = None) -> list[Step]:
        """The backward recursion for a policy, or for the logged one, on top of any `offsets`."""
        pasts = list(histories(self.records, choices)) if self.history else [None] * len(self.records)
        steps: list[Step] = []
        for t, record in reversed(list(enumerate(self.records))):
            logged, wanted = offsets[t] if offsets else (0, 0)
            later = record.sequels(steps[-1].values if steps else np.zeros(0))
            targets = record.rewards + self.discount * later - logged
            step = self._step(t, targets, choices[t] if choices else None, pasts[t])
            steps.append(replace(step, values=step.values + wanted))
        return steps[::-1]

    @np.errstate(over="ignore", invalid="ignore")  # A long memory may overflow, and is then not used.
    def scores(self, steps: Sequence[Step], refitted: bool = False) -> Scores:
        """Carry the weights forward, and credit each weighted residual to its episode."""
        first, m = self.records[0].stage, 1 + max(int(r.stage.episodes.max()) for r in self.records)
        shares, unseen = np.zeros((2, len(MEMORIES), m))
        mass, rows = np.full((len(MEMORIES), len(first)), 1 / len(first)), np.full(len(MEMORIES), 1.0 * m)
        start = steps[0].values.mean()
        shares[:, first.episodes] = mass * (steps[0].values - start)
        expected = np.sum(shares**2, axis=1)
        spreads, leverages, guess = [], np.zeros(2), 0.0
        for t, (record, step) in enumerate(zip(self.records, steps, strict=True)):
            stage, span, acted = record.stage, step.span, step.rows
            if not (guess or self.extrapolate or record.tabular) and _leaves_logs(record.points, mass[0]):
                guess = self.discount**t * mass[0].sum() * np.ptp(step.targets)
            weights = (mass @ step.reach / np.maximum(span.counts, 1)).take(span.groups, axis=1)
            weights += mass @ step.shadow.T @ span.basis
            weights += MEMORIES[:, None] * span.residuals(mass[:, acted] * step.ratios)
            # Leaving a row out moves the value of its own state too.
            own = np.einsum("pn,pn->n", step.shadow[:, acted], span.basis)
            episodes, held_out = stage.episodes[acted], span.held_out(step.targets)
            shares[:, episodes] += self.discount**t * (weights - own * mass[:, acted]) * held_out
            noise = np.sum(span.residuals(step.targets) ** 2) / max(1, len(acted) - span.size)
            unseen[:, episodes] += noise * (self.discount**t * weights * span.leverages) ** 2
            # Where no weight can check the model, it may be off by as much as a residual.
            unseen += noise * (self.discount**t * mass[0] @ step.unchecked) ** 2 / m
            leverages += weights[0] ** 2 @ span.leverages, weights[0] @ weights[0]
            squares = np.sum(weights**2, axis=1)
            spreads.append(self.discount**t * np.sqrt(noise * squares))
            rows = np.minimum(rows, 1 / np.maximum(squares, 1 / m))
            if t + 1 < len(steps):
                going = stage.successors[acted] >= 0
                mass = np.zeros((len(MEMORIES), len(self.records[t + 1].stage)))
                mass[:, stage.successors[acted[going]]] = (weights * record.stayers[acted])[:, going]
        # Noise is fresh at each stage, but a model's fault recurs, so its effects add up in full. Only the
        # weights' memory removes it.
        apart, together = np.sum(np.square(spreads), axis=0), np.sum(spreads, axis=0) ** 2
        fault = max(_misfit_share(self.records, steps), UNSEEN_FAULT * (self.history or refitted))
        unseen += (fault * (1 - MEMORIES) * (together - apart) / m)[:, None]
        return Scores(
            float(start), shares, unseen, expected + apart, rows, leverages[0] / leverages[1], guess
        )

    def _step(self, t: int, targets: NDArray, choice: NDArray | None, past: Past | None) -> Step:
        record = self.records[t]
        stage, acted = record.stage, record.stage.acted
        state = record.points[:, : 0 if record.tabular else None]
        columns, actions = [state, *(past or ())], np.zeros(len(stage), np.intp)
        draws, seen = [], np.hstack([record.points, past[0]]) if past else record.points
        rare = np.zeros((1, 1), bool)
        if choice is None:
            # The logged policy is the only one that there is, if all its actions count as one.
            choice, ratios = np.ones((len(stage), 1)), 1 / record.presence(seen)
        elif stage.labels is None:
            # A continuous action is more columns of the state. Its density is not estimated.
            draws = [np.hstack([drawn, *columns]) for drawn in choice.swapaxes(0, 1)]
            columns = [stage.actions, *columns]
            choice, ratios = np.ones((len(stage), 1)), np.zeros(len(stage))
        else:
            if t not in self._propensities:
                self._propensities[t] = record.propensities(seen)
            actions, (propensities, rare) = stage.actions, self._propensities[t]
            ratios = choice[np.arange(len(stage)), actions] / propensities
        agreed = choice[np.arange(len(stage)), actions]
        if not record.tabular and np.mean(agreed[acted] == 0) < FEW_STRAYS:
            acted = acted & (agreed > 0)
        rows = np.flatnonzero(acted)
        targets = targets[rows]
        points, n_actions = np.hstack(columns), choice.shape[1]
        cells = record.cells if record.tabular else np.zeros(len(stage), np.intp)
        levels = Span.of((cells * n_actions + actions)[acted], (cells.max() + 1) * n_actions)
        # Q often jumps where the policy changes its mind, so agreeing with the policy is always a term.
        agreed, n_kept = agreed[None, acted], past[1].shape[1] if past else 0
        known = levels.with_terms(agreed)
        terms = select(points[acted], targets, actions[acted], known, n_state=state.shape[1], n_kept=n_kept)
        logged, reach = terms.at(points[acted], actions[acted]), _reach(cells, choice, levels)
        wanted = sum(terms.under(drawn, choice) for drawn in draws or [points]) / max(1, len(draws))
        if not record.tabular:
            logged, wanted = np.vstack([logged, agreed]), np.vstack([wanted, np.sum(choice**2, axis=1)])
        white = whitening(centred := levels.residuals(logged), logged)
        span = Span(levels.groups, levels.counts, levels.means, white @ centred)
        shadow = white @ (wanted - (logged @ levels.means) @ reach.T)
        values = reach @ (targets @ levels.means) + (span.basis @ targets) @ shadow
        return Step(rows, span, reach, shadow, targets, values, ratios[acted], np.sum(choice * rare, axis=1))


def _leaves_logs(points: NDArray, mass: NDArray) -> bool:
    """Whether the policy's mean of a column is beyond all rows but two, as a dose that nobody built up is.

    Only weights of both signs can put it there, and they extend a line to where nothing can contradict it.
    """
    if len(mass) < FEW_STATES or mass.min() >= 0 or mass.sum() < 0.1:
        return False
    points, mass = np.hstack([points, -points]), mass / mass.sum()
    spread = points.std(axis=0)
    edges = np.maximum(np.partition(points, -3, axis=0)[-3], points.mean(axis=0) + 2 * spread)
    return bool(np.any(mass @ points - edges > np.linalg.norm(mass) * spread + 1e-6 * np.abs(edges)))


def _misfit_share(records: Sequence[Record], steps: Sequence[Step]) -> float:
    """The part of the residuals' variance that is the model's fault. Neighbours share faults, not noise."""
    products, total = [np.zeros(1)], 1e-300
    for record, step in list(zip(records, steps, strict=True))[:: 1 + len(steps) // 100]:
        if record.tabular or not 0 < record.points.shape[1] <= 8 or len(steps) == 1 or len(step.targets) < 20:
            continue
        points = record.points[step.rows[:2000]]
        points = np.column_stack([points / ranges_of(points), 2 * step.span.groups[:2000]])
        pairs, residuals = KDTree(points).query(points, 2)[1], step.span.residuals(step.targets)[:2000]
        nearest = np.where(pairs[:, 0] == np.arange(len(points)), pairs[:, 1], pairs[:, 0])
        products.append(residuals * residuals[nearest])
        total += residuals @ residuals
    shared = np.concatenate(products)
    # Neighbours share only the smooth part of a fault: a tenth or so on CartPole, which has no noise at all.
    return min(1.0, 10 * max(0, shared.sum() - 2.5 * np.linalg.norm(shared)) / total)


def _reach(cells: NDArray, choice: NDArray, levels: Span) -> csr_array:
    """The policy's chance of each pair of cell and action. Pairs with data share that of those without."""
    n, n_actions = choice.shape
    seen = levels.counts.reshape(-1, n_actions) > 0
    if not seen.all():
        # A cell without any data borrows from the fullest one.
        cells = np.where(seen[cells].any(axis=1), cells, levels.counts.argmax() // n_actions)
        spare = np.sum(choice * ~seen[cells], axis=1) / np.maximum(seen.sum(axis=1), 1)[cells]
        choice = (choice + spare[:, None]) * seen[cells]
    rows, actions = np.nonzero(choice)
    return csr_array((choice[rows, actions], (rows, cells[rows] * n_actions + actions)), (n, seen.size))
