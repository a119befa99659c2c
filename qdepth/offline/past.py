"""What came before a state, and whether it predicts what the state cannot."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from qdepth.learn.regression import Regression
from qdepth.learn.span import Span
from qdepth.learn.splines import Splines
from qdepth.offline.chances import Record, action_columns

FALSE_ALARMS = 0.005
"""How often the history is added to a state that is enough."""

MOST_COLUMNS = 120

Past = tuple[NDArray, NDArray]
"""Columns of what came before each row, and of whether the actions then were the policy's."""


def histories(records: Sequence[Record], choices: Sequence[NDArray] | None = None) -> Iterator[Past | None]:
    """The past of each stage, or None if it has none.

    The past is the earlier states, actions and rewards. If those are too many for the rows, it is the last
    of them. Where the stages are alike, it ends with their sums so far, which hold a cumulative dose.
    """
    blocks = (_seen(record) for record in records)
    alike = len({(r.stage.states.shape[1:], action_columns(r.stage).shape[1]) for r in records}) == 1
    past, agreed, sums = np.zeros((len(records[0].stage), 0)), np.zeros((len(records[0].stage), 0)), 0
    yield None
    for t, (block, following) in enumerate(zip(blocks, records[1:], strict=False)):
        stage = records[t].stage
        parents = np.full(len(following.stage), -1)
        parents[stage.successors[stage.successors >= 0]] = np.flatnonzero(stage.successors >= 0)
        if (parents[following.stage.acted] < 0).any():  # Fresh transitions at each stage are no episodes.
            yield from [None] * (len(records) - t - 1)
            return
        if choices is not None and stage.labels is not None:
            agreed = np.column_stack([agreed, choices[t][np.arange(len(stage)), stage.actions]])
        past, agreed = np.hstack([past, block])[parents], agreed[parents]
        sums = (sums + block)[parents] if alike else past[:, :0]
        if alike and (t + 2) * (block.shape[1] + 1) > min(len(parents) // 4, MOST_COLUMNS):
            past = block[parents]
            agreed = np.column_stack([agreed[:, :-1].sum(axis=1), agreed[:, -1:]])
        yield np.hstack([past, sums]), agreed


def _seen(record: Record) -> NDArray:
    """What a stage adds to the past, unless the states hold it already."""
    if record.has_history:
        return record.points[:, :0]
    return np.column_stack([record.points, action_columns(record.stage), record.stage.rewards])


def effect_of_past(record: Record, past: Past, problem: Regression, rows: NDArray) -> NDArray:
    """What its past adds to the Q-values of each row, shape (n, n_actions). It is 0 on average in a state.

    `problem` is the regression on the state alone, of these `rows`.
    """
    d, points = record.points.shape[1], np.hstack([record.points, *past])
    fit = Splines(n_state=d).fit(replace(problem, states=points[rows]))
    of_state = (fit.terms.pieces[fit.terms.products[:, 1:], 0] < d).all(axis=1) & (d > 0)
    cells = record.cells if record.tabular else np.zeros(len(points), np.intp)
    states = Span.of(cells, cells.max() + 1).with_terms(fit.terms.shapes(points)[of_state])
    return states.residuals(np.nan_to_num(fit.predict(points)).T).T


def past_matters(
    records: Sequence[Record],
    choices: Sequence[NDArray] | None,
    fits: Sequence[tuple[NDArray, Span, NDArray]],
) -> bool:
    """Whether some column of the past predicts the residuals of `fits`, at one stage or over all of them.

    It is a score test, robust to unequal variances, with Bonferroni's allowance for the many columns.
    """
    pulls, spreads = [], []
    for past, (rows, span, targets) in zip(histories(records, choices), fits, strict=True):
        if past is None or len(targets) < span.size + 10:
            continue
        columns = np.column_stack([past[1], past[0], past[1].sum(axis=1), past[1][:, -1:]])[rows].T
        new, residuals = span.residuals(columns), span.residuals(targets)
        # What is left of a column that the state holds, or of a target that it fixes, is rounding.
        new[np.sum(new**2, axis=1) <= 1e-12 * np.sum(columns**2, axis=1)] = 0
        residuals *= residuals @ residuals > 1e-16 * (targets @ targets)
        pulls.append(new @ residuals)
        spreads.append(new**2 @ (residuals * span.held_out(targets)))
    if not pulls:
        return False
    # The last columns of every stage mean the same, so a small effect that recurs can be pooled.
    shared = min(map(len, pulls))
    pull, spread = (np.concatenate([*parts, sum(p[-shared:] for p in parts)]) for parts in (pulls, spreads))
    hurdle = -ndtri(FALSE_ALARMS / 2 / max(1, int(np.count_nonzero(spread))))
    return bool(np.any(pull**2 > hurdle**2 * spread))
