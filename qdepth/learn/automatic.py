"""The model for logs whose owner names none."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from qdepth.data.trajectories import LazyStates, Stage, Trajectories, flat
from qdepth.learn.regression import Regression
from qdepth.learn.table import Table

NETWORK_ROWS = 1000
"""From this many rows at a stage a network is chosen. On fewer, a penalised polynomial does as well."""


def choose(logs: Trajectories) -> tuple[str, str]:
    """A name from `models.NAMES`, and the reason for it."""
    if all(stage.labels is not None for stage in logs.stages):
        if all(_holds_images(stage) for stage in logs.stages):
            return "cnn", f"the states are images, of shape {logs.stages[0].states.shape[1:]}"
        if why := _why_table(logs):
            return "table", why
        kind = "the states repeat too seldom for a table"
    else:
        kind = "the actions are continuous"
    rows = max(int(stage.usable.sum()) for stage in logs.stages)
    if rows >= NETWORK_ROWS:
        return "mlp", f"{kind}, and {rows:,} rows a stage are enough for a network"
    return "polynomial", f"{kind}, and {rows:,} rows a stage are few for a network"


def _holds_images(stage: Stage) -> bool:
    shape = stage.states.shape[1:]
    return len(shape) in (2, 3) and sorted(shape)[-2] >= 12


def _why_table(logs: Trajectories) -> str | None:
    """Why a table suits the logs, if it does. Ten stages, evenly spread, stand for all."""
    stages = [logs.stages[t] for t in np.unique(np.linspace(0, logs.horizon - 1, 10).astype(int))]
    if any(isinstance(stage.states, LazyStates) for stage in stages):
        return None
    if all(_holds_codes(stage, logs.horizon) for stage in stages):
        return "each state is one whole number, which may be a mere label"
    tables = [_pair_counts(stage) for stage in stages]
    counts, most = np.concatenate([table.ravel() for table in tables]), max(map(len, tables))
    once, often = (counts[chosen].sum() / counts.sum() for chosen in (counts == 1, counts >= 10))
    if (once <= 0.1 and often >= 0.5) or (most <= 8 and once <= 0.5):
        return f"the states repeat: a stage has at most {most:,} of them"
    return None


def _holds_codes(stage: Stage, horizon: int) -> bool:
    """Whether states look like those of a finite MDP. In a short trial one whole number is rather an age."""
    if horizon <= 2 or np.prod(stage.states.shape[1:]) != 1:
        return False
    return np.asarray(stage.states).dtype.kind in "biu" or not (flat(stage.states) % 1).any()


def _pair_counts(stage: Stage) -> NDArray:
    """How often each state and action was logged, shape (states, actions)."""
    rows = stage.usable
    weights = None if stage.weights is None else np.maximum(1, stage.weights[rows].round())
    problem = Regression(
        stage.states[rows], stage.actions[rows], stage.rewards[rows], stage.n_actions, weights
    )
    return Table().fit(problem).counts
