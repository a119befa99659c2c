"""The model for logs whose owner names none."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from qdepth.data.trajectories import ENDED, LazyStates, Stage, Trajectories, flat
from qdepth.learn.linear import Polynomial
from qdepth.learn.regression import Regression
from qdepth.learn.table import Blind, Table, row_codes

NETWORK_ROWS = 1000
"""From this many rows at a stage a network is chosen. On fewer, a penalised polynomial does as well."""

POOLED_ROWS, EARLY_ENDS = 4000, 0.1
"""A network is also chosen from this many rows in all, if this share of the episodes ends early.

Q is steep at the edge of failure, where a stage has too few rows to raise a polynomial's degree, and the
biases of many stages add up. A network carries its features from each stage to the one before.
"""

SAMPLE, MAX_COLUMNS = 5000, 20
"""The rows of a stage that tell labels from amounts, and the widest state that may be a label."""


def choose(logs: Trajectories, categories: bool = False) -> tuple[str, str]:
    """A name from `models.NAMES`, and the reason. `categories` says that some columns are known labels."""
    if all(stage.labels is not None for stage in logs.stages):
        if all(_holds_images(stage) for stage in logs.stages):
            return "cnn", f"the states are images, of shape {logs.stages[0].states.shape[1:]}"
        if why := _why_table(logs, categories):
            return "table", why
        kind = "the states repeat too seldom for a table"
    else:
        kind = "the actions are continuous"
    rows = max(int(stage.usable.sum()) for stage in logs.stages)
    if rows >= NETWORK_ROWS:
        return "mlp", f"{kind}, and {rows:,} rows a stage are enough for a network"
    ended = sum(int(np.count_nonzero(stage.successors == ENDED)) for stage in logs.stages[:-1])
    alike = len({stage.states.shape[1:] for stage in logs.stages}) == 1
    if alike and logs.n_transitions >= POOLED_ROWS and ended >= EARLY_ENDS * logs.n_episodes:
        return "mlp", f"{kind}, and episodes that end early make Q too steep for a polynomial"
    return "polynomial", f"{kind}, and {rows:,} rows a stage are few for a network"


def _holds_images(stage: Stage) -> bool:
    shape = stage.states.shape[1:]
    return len(shape) in (2, 3) and sorted(shape)[-2] >= 12


def _why_table(logs: Trajectories, categories: bool) -> str | None:
    """Why a table suits the logs, if it does. Ten stages, evenly spread, stand for all."""
    spread = np.unique(np.linspace(0, logs.horizon - 1, 10).astype(int))
    stages = [logs.stages[t] for t in spread]
    if any(isinstance(stage.states, LazyStates) for stage in stages):
        return None
    whole, widest = all(map(_holds_whole_numbers, stages)), max(np.prod(s.states.shape[1:]) for s in stages)
    tables = [_pair_counts(stage) for stage in stages]
    counts, most = np.concatenate([table.ravel() for table in tables]), max(map(len, tables))
    once, often = (counts[chosen].sum() / counts.sum() for chosen in (counts == 1, counts >= 10))
    if (once <= 0.1 and often >= 0.5) or (most <= 8 and once <= 0.5):
        return f"the states repeat: a stage has at most {most:,} of them"
    if not whole or widest > MAX_COLUMNS:
        return None
    if not categories and (labels := _act_as_labels(logs, spread, once)) is not None:
        return "the states act as labels: no smooth curve follows their rewards" if labels else None
    # The rewards do not tell. In a short trial one whole number is rather an age.
    finite = widest == 1 and logs.horizon > 2
    return "each state is one whole number, which may be a mere label" if finite else None


def _holds_whole_numbers(stage: Stage) -> bool:
    return np.asarray(stage.states).dtype.kind in "biu" or not (flat(stage.states[:SAMPLE]) % 1).any()


def _act_as_labels(logs: Trajectories, spread: NDArray, once: float) -> bool | None:
    """Whether whole numbers are labels, as in a maze, or amounts, as ages are. None if it is unclear.

    A test of lack of fit. Rows with the same state and action share what a polynomial has missed, but
    not their noise, so the mean product of their residuals estimates the variance that only a table finds.
    A table has nothing to say of a new row about as often as `once`, the share of pairs seen only once.
    """
    sums = np.zeros(6)
    for t in spread:
        rows = np.flatnonzero(logs.stages[t].usable)
        if len(rows) > 1 and logs.stages[t].states.shape[1:] != (0,):
            sums += _lack_of_fit(_near_returns(logs, t, rows[:: -(-len(rows) // SAMPLE)]))
    n, total, found, by_chance, products, pairs = map(float, sums)
    missed = n * products / max(pairs, 1)
    if (1 - once) * missed > once * found and missed * np.sqrt(pairs) > 3 * (total - found):
        return True
    return False if found > max(0.02 * total, by_chance, missed) else None


def _near_returns(logs: Trajectories, t: int, rows: NDArray) -> Regression:
    """These rows with their next few rewards, each weighing half the last, so that noise does not pile up."""
    first = logs.stages[t]
    returns, at = np.zeros(len(rows)), rows.copy()
    for k, stage in enumerate(logs.stages[t : t + 8]):
        going = at >= 0
        returns[going] += 0.5**k * stage.rewards[at[going]]
        at[going] = stage.successors[at[going]]
    return Regression(flat(first.states[rows]), first.actions[rows], returns, first.n_actions)


def _lack_of_fit(problem: Regression) -> tuple[float, ...]:
    """The rows; the squares left by a mean for each action; those of them that a polynomial removes, and
    more than it would of mere noise; the sum of products of its residuals in like rows, and their number.
    """
    n, states = len(problem.targets), flat(problem.states)
    plain, left = (
        problem.targets - model.fit(problem).predict(states)[np.arange(n), problem.actions]
        for model in (Blind(), Polynomial(max(1, 4 - states.shape[1])))
    )
    like = row_codes(np.column_stack([states, problem.actions]))
    sizes, total = np.bincount(like), plain @ plain
    by_chance = total * 3 * (1 + states.shape[1]) * problem.n_actions / n
    products = (np.sum(np.bincount(like, left) ** 2) - left @ left) / 2
    return n, total, total - left @ left, by_chance, products, float(sizes @ (sizes - 1)) / 2


def _pair_counts(stage: Stage) -> NDArray:
    """How often each state and action was logged, shape (states, actions)."""
    rows = stage.usable
    weights = None if stage.weights is None else np.maximum(1, stage.weights[rows].round())
    problem = Regression(
        stage.states[rows], stage.actions[rows], stage.rewards[rows], stage.n_actions, weights
    )
    return Table().fit(problem).counts
