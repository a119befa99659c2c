"""The model for logs whose owner names none."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from qdepth.data.trajectories import ENDED, LazyStates, Stage, Trajectories, flat
from qdepth.learn.regression import Regression
from qdepth.learn.selection import select
from qdepth.learn.span import Span
from qdepth.learn.table import Table, row_codes

POOLED_ROWS, EARLY_ENDS, LONG = 4000, 0.1, 20
"""A network is chosen from this many rows in all, if this share of the episodes ends before so many stages.

Q is steep at the edge of failure, where one stage has too few rows to show it, and the biases of many stages
add up. A network carries its features from each stage to the one before.
"""

SAMPLE, MAX_COLUMNS = 5000, 20
"""The rows of a stage that tell labels from amounts, and the widest state that may be a label."""


def choose(logs: Trajectories, categories: bool = False) -> tuple[str, str]:
    """A name from `models.NAMES`, and the reason. `categories` says that some columns are known labels."""
    if all(stage.labels is not None for stage in logs.stages):
        if all(_holds_images(stage) for stage in logs.stages):
            return "cnn", f"because the states are images, of shape {logs.stages[0].states.shape[1:]}"
        if why := _why_table(logs, categories):
            return "table", why
    ended = sum(int(np.count_nonzero(stage.successors == ENDED)) for stage in logs.stages[:-1])
    alike = len({stage.states.shape[1:] for stage in logs.stages}) == 1
    if (
        alike
        and logs.horizon >= LONG
        and logs.n_transitions >= POOLED_ROWS
        and ended >= EARLY_ENDS * logs.n_episodes
    ):
        return "mlp", "because long episodes that end early make Q too steep to fit stage by stage"
    return "splines", "by cross-validation"


def spread_returns(logs: Trajectories) -> Iterator[tuple[int, Regression]]:
    """Some rows of up to ten stages, with their next few rewards, each weighing half the last."""
    for t in _spread(logs):
        first = logs.stages[t]
        rows = np.flatnonzero(first.rewarded)
        if len(rows) < 2 or first.states.shape[1:] == (0,):
            continue
        rows = rows[:: -(-len(rows) // SAMPLE)]
        returns, at = np.zeros(len(rows)), rows.copy()
        for k, stage in enumerate(logs.stages[t : t + 8]):
            going = at >= 0
            returns[going] += 0.5**k * stage.rewards[at[going]]
            at[going] = stage.successors[at[going]]
        actions = (
            np.zeros(len(rows), np.intp) if first.labels is None else first.actions[rows].astype(np.intp)
        )
        yield t, Regression(flat(first.states[rows]), actions, returns, first.n_actions)


def _spread(logs: Trajectories) -> list[int]:
    return np.unique(np.linspace(0, logs.horizon - 1, 10).astype(int)).tolist()


def _holds_images(stage: Stage) -> bool:
    shape = stage.states.shape[1:]
    return len(shape) in (2, 3) and sorted(shape)[-2] >= 12


def _why_table(logs: Trajectories, categories: bool) -> str | None:
    """Why a table suits the logs, if it does. Ten stages, evenly spread, stand for all."""
    stages = [logs.stages[t] for t in _spread(logs)]
    if any(isinstance(stage.states, LazyStates) for stage in stages):
        return None
    if (widest := max(np.prod(stage.states.shape[1:]) for stage in stages)) > 10 * MAX_COLUMNS:
        return None
    tables = [_pair_counts(stage) for stage in stages]
    counts, most = np.concatenate([table.ravel() for table in tables]), max(map(len, tables))
    once, often = (counts[chosen].sum() / max(1, counts.sum()) for chosen in (counts == 1, counts >= 10))
    repeating = f"because the states repeat: a stage has at most {most:,} of them"
    full = once <= 0.1 and often >= 0.5
    # Over many stages a smooth model's small biases add up, which the error of one stage does not show.
    if (most <= 8 and once <= 0.5) or (full and (counts.min() > 0 or logs.horizon > 2)):
        return repeating
    if not full and (widest > MAX_COLUMNS or not all(map(_holds_whole_numbers, stages))):
        return None
    if (full or not categories) and (better := _table_predicts_better(logs)) is not None:
        return "by cross-validation: the states act as labels" if better else None
    # The rewards do not tell. In a short trial a whole number is rather an age.
    finite = widest == 1 and logs.horizon > 2
    return "because each state is one whole number, which may be a mere label" if finite else None


def _holds_whole_numbers(stage: Stage) -> bool:
    return np.asarray(stage.states).dtype.kind in "biu" or not (flat(stage.states[:SAMPLE]) % 1).any()


def _table_predicts_better(logs: Trajectories) -> bool | None:
    """Whether a table beats splines on held-out rows. None if neither finds anything in the states."""
    errors = []
    for _, problem in spread_returns(logs):
        points, actions, returns = flat(problem.states), problem.actions, problem.targets
        blind, pairs = Span.of(actions, problem.n_actions), row_codes(np.column_stack([points, actions]))
        smooth = blind.with_terms(select(points, returns, actions, blind).at(points, actions))
        errors.append([span.errors(returns) for span in (blind, smooth, Span.of(pairs, pairs.max() + 1))])
    if not errors:
        return None
    blind_error, smooth_error, table_error = np.hstack(errors)
    if table_error.sum() <= smooth_error.sum():
        return True
    gains = blind_error - smooth_error
    return (
        False
        if gains.mean() > max(2 * gains.std() / np.sqrt(len(gains)), 0.02 * blind_error.mean())
        else None
    )


def _pair_counts(stage: Stage) -> NDArray:
    """How often each state and action was logged, shape (states, actions)."""
    rows = stage.usable
    weights = None if stage.weights is None else np.maximum(1, stage.weights[rows].round())
    problem = Regression(
        stage.states[rows], stage.actions[rows], stage.rewards[rows], stage.n_actions, weights
    )
    counts = Table().fit(problem).counts
    return counts[:, counts.any(axis=0)]
