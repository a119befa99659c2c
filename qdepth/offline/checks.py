"""What the logs say of the assumptions, and the notes and refusals that follow from it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qdepth.data.coding import listed
from qdepth.data.logs import Logs
from qdepth.data.trajectories import Trajectories, take
from qdepth.learn.table import TableFit, row_codes
from qdepth.offline.rules import describe_state
from qdepth.offline.shift import Gap, Shift
from qdepth.offline.support import SAMPLE, Support, sketch

MAX_UNCOVERED = 0.01
"""A table's value is refused if the policy is likelier than this to need a pair without data."""

MAX_EXTRAPOLATED = 0.1
"""A smooth model's is refused if, at some step, it is likelier than this to need a firm gap."""

FEW_ROWS = 10
MAX_LISTED = 100


def check_table(logs: Trajectories, supports: Sequence[Support], shift: Shift) -> pd.DataFrame:
    """By stage: Assumption 1 of Lin et al., and κ of Ji et al."""
    rows = []
    for t, (stage, support) in enumerate(zip(logs.stages, supports, strict=True)):
        counts = support.counts[support.counts.any(axis=1)]
        finite = stage.labels is not None and counts.size > 0
        rows.append(
            {
                "stage": t + 1,
                "rows": int(counts.sum()),
                "cells": len(counts),
                "least_probability": (counts / counts.sum(axis=1, keepdims=True)).min() if finite else np.nan,
                "unseen_pairs": int(np.count_nonzero(counts == 0)),
                "kappa": shift.kappa[t],
            }
        )
    return pd.DataFrame(rows).set_index("stage")


def unseen_pairs(logs: Logs, inputs: Trajectories, supports: Sequence[Support]) -> pd.DataFrame:
    """The first pairs that were never logged, in states or regions that were."""
    pairs: list[tuple] = []
    for t, (stage, support) in enumerate(zip(inputs.stages, supports, strict=True)):
        counts = support.counts
        pairs += [
            (t + 1, "any state", stage.labels[a]) for a in np.flatnonzero(~counts.any(axis=0)) if stage.labels
        ]
        unseen = np.argwhere((counts == 0) & counts.any(axis=0) & counts.any(axis=1, keepdims=True))
        if len(unseen := unseen[: max(0, MAX_LISTED - len(pairs))]) and stage.labels is not None:
            cells, near = support.locate(stage.states), _near(support)
            for cell, action in unseen:
                state = describe_state(logs, t, int(np.argmax(cells == cell)))
                pairs.append((t + 1, near + state, stage.labels[action]))
    return pd.DataFrame(pairs[:MAX_LISTED], columns=["stage", "state", "action"], dtype=object)


def refuse_gaps(
    logs: Logs, supports: Sequence[Support], shift: Shift, cellwise: bool, extrapolate: bool
) -> None:
    """Refuse a policy whose value would rest on actions that the logs never show."""
    if not shift.gaps:
        return
    never = [g for g in shift.gaps if g.action is not None and not supports[g.t].counts[:, g.action].any()]
    guessed = list(shift.gaps) if cellwise else never
    remedy = "Log more exploration, or evaluate a policy nearer the logs."
    if sum(gap.chance for gap in guessed) > MAX_UNCOVERED:
        worst, chance = max(guessed, key=lambda gap: gap.chance), sum(gap.chance for gap in guessed)
        remedy += " A smoother model may bridge scattered gaps." * (worst not in never and not worst.firm)
    else:
        worst = max(shift.gaps, key=lambda gap: gap.firm)
        if extrapolate or (chance := worst.firm) <= MAX_EXTRAPOLATED:
            return
        remedy += " To trust the model there, allow it to extrapolate."
    raise ValueError(
        f"The policy takes actions that the logs never show, in about {chance:.0%} of its episodes, so its "
        f"value would be a guess. {_example(logs, supports, worst)} {remedy}"
    )


def gap_notes(logs: Logs, supports: Sequence[Support], shift: Shift) -> list[str]:
    """A warning of gaps that the policy meets."""
    if not shift.gaps:
        return []
    chance, worst = sum(gap.chance for gap in shift.gaps), max(shift.gaps, key=lambda gap: gap.chance)
    return [
        f"In about {100 * chance:.2g}% of its episodes the policy takes an action without data, whose "
        f"value is a guess. {_example(logs, supports, worst)}"
    ]


def followers(logs: Trajectories, choices: Sequence[NDArray]) -> int | None:
    """How many episodes take only actions that the policy might. None for continuous actions."""
    strayed = np.zeros(logs.n_episodes, bool)
    for stage, choice in zip(logs.stages, choices, strict=True):
        if stage.labels is None:
            return None
        strayed[stage.episodes] |= stage.acted & (choice[np.arange(len(stage)), stage.actions] == 0)
    return int(np.count_nonzero(~strayed))


def typo_notes(logs: Logs) -> list[str]:
    """A warning of labels that occur once among a few common ones, as slips of the keyboard do."""
    uses: dict[str, Counter] = defaultdict(Counter)
    for stage, coding, action in zip(
        logs.trajectories.stages, logs.layout.codings, logs.layout.actions, strict=True
    ):
        labelled = [(action, stage.labels, stage.actions)] if stage.labels else []
        for j, (name, levels) in enumerate(zip(coding.columns or (), coding.levels, strict=True)):
            labelled += [(name, levels, stage.states[:][:, j].astype(int))] if levels else []
        for name, labels, codes in labelled:
            uses[name].update(dict(zip(labels, np.bincount(codes), strict=False)))
    rare = [
        f"'{label}' in {name!r}"
        for name, counts in uses.items()
        for label, count in counts.items()
        if count == 1 and counts.total() >= 2 * FEW_ROWS * len(counts)
    ]
    return [f"Seen only once, so check the spelling: {listed(rare, 5)}."] if rare else []


def sparse_notes(supports: Sequence[Support]) -> list[str]:
    """A warning if a table has little to compare, as when the states are continuous."""
    alone = sum(np.count_nonzero(support.counts.sum(axis=1) == 1) for support in supports)
    if 2 * alone <= (rows := sum(support.counts.sum() for support in supports)) or rows < 2 * FEW_ROWS:
        return []
    return [f"{alone / rows:.0%} of the rows are alone in their cell. Such logs need a smoother model."]


def hidden_input_notes(logs: Trajectories, choices: Sequence[NDArray]) -> list[str]:
    """A warning if the policy does different things in one state, as a column of the logs can."""
    for t, (stage, choice) in enumerate(zip(logs.stages, choices, strict=True)):
        codes = row_codes(sketch(take(stage.states, slice(SAMPLE))))
        first = np.unique(codes, return_index=True)[1]
        if stage.labels is not None and not np.allclose(choice[:SAMPLE], choice[first[codes]], atol=1e-3):
            return [
                f"At stage {t + 1} the policy acts differently in rows with the same state, and is valued as "
                "if by chance. If it looks at something else, add that to the state, or the value is wrong."
            ]
    return []


def _near(support: Support) -> str:
    return "" if isinstance(support, TableFit) and support.box is None else "near "


def _example(logs: Logs, supports: Sequence[Support], gap: Gap) -> str:
    labels, support = logs.trajectories.stages[gap.t].labels, supports[gap.t]
    if labels is None or gap.action is None:
        return f"At stage {gap.t + 1} its actions lie outside the logged range."
    never = f"At stage {gap.t + 1} no episode takes '{labels[gap.action]}'"
    if not support.counts[:, gap.action].any():
        return f"{never}."
    return f"{never} {_near(support) or 'in '}the state {describe_state(logs, gap.t, gap.row)}."
