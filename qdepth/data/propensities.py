"""Known chances of the logged actions.

Trials often record the chance of treatment, and bandit logs the chance of the action that was taken. Read
one as the other, every weight of the untreated is wrong. So each reading is tested against the actions.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qdepth.data.coding import UNKNOWN, listed, match
from qdepth.data.stages import Label
from qdepth.data.tables import column, find_column, fold, numeric_column, source, where

PROPENSITY_NAMES = ("propensity", "propensities", "propensity_score", "pscore", "action_prob")
"""The names by which a long table's column, or an array, is found if none is given."""

LOGGED = "logged"
"""Written in place of an action, as in `logged:P`, it says that P is the chance of whichever was taken."""

CONTRADICTED = 25.0
"""A right reading exceeds this chi-square, of two degrees of freedom, less than once in 100,000 times."""

NEGLIGIBLE = 0.002
"""The chi-square a row of chances that are off by two points, as rounded or fitted ones may be."""

CLEAR_LEAD = 12.0
"""A wrong reading leads the right one by this much chi-square less than once in 200 times."""

MAX_COVARIATES = 30
"""So many of the state's columns help to test a reading."""

ROUNDING = 0.011
"""Chances that were rounded to two decimals may miss their sum, or each other, by this much."""


@dataclass(frozen=True, eq=False)
class Choices:
    """The n steps whose propensities are wanted.

    Attributes:
        frame: Their rows of the table.
        states: Their coded states, shape (n, ...).
        actions: Indices into `labels`, shape (n,).
        labels: The actions on offer. None if they are continuous.
        stages: The stage of each step, shape (n,).
    """

    frame: pd.DataFrame
    states: NDArray
    actions: NDArray
    labels: tuple[Label, ...] | None
    stages: NDArray


def read_propensities(
    parts: Sequence[str], choices: Choices, *, named: bool = True
) -> tuple[NDArray | None, list[str]]:
    """The chance of each step's logged action, if it is known, and notes on how it was read.

    Args:
        parts: A column or a number, alone or after `logged:`; or some of them, each after its action.
        named: Whether the user named them. A column that was merely found by its usual name may mean
            something else, so it is left unused where a named one would be refused.
    """
    if not parts:
        return None, []
    try:
        return _read(parts, choices)
    except ValueError as fault:
        if named:
            raise
        return None, [f"{parts[0]!r} is not used as the known propensity. {fault}"]


def _read(parts: Sequence[str], choices: Choices) -> tuple[NDArray, list[str]]:
    frame, labels, written = choices.frame, choices.labels, ",".join(parts)
    if labels is None:
        raise ValueError("A propensity is the chance of one of a few actions, but these are continuous.")
    action, _, word = written.rpartition(":")
    stated = bool(action) and find_column(frame, written) is None
    if not stated:
        values = _chances(frame, written)
        readings = {LOGGED: values}
        if len(labels) == 2:
            for index, label in enumerate(labels):
                readings[str(label)] = np.where(choices.actions == index, values, 1 - values)
    elif fold(action) == LOGGED:
        readings = {LOGGED: _chances(frame, word)}
    else:
        readings = {action: _by_action(parts, choices)}
    meaning = _meaning(readings, written, choices, stated)
    whose = "the logged action" if meaning == LOGGED else f"the action {meaning}"
    plain = stated or (meaning == LOGGED and find_column(frame, written) is None)
    return readings[meaning], [] if plain else [f"{written!r} is read as the chance of {whose}."]


def _chances(frame: pd.DataFrame, word: str) -> NDArray:
    """A column or a constant, as numbers from 0 to 1. Percentages may have their sign or not."""
    word = word.strip()
    if find_column(frame, word) is None:
        return np.full(len(frame), _constant(frame, word))
    cells, percent = column(frame, word), False
    if not pd.api.types.is_numeric_dtype(cells):
        text = cells.astype("string").str.strip()
        percent = bool(text.str.endswith("%").all())
        if percent:
            frame = frame.assign(**{str(cells.name): text.str.rstrip("% \u00a0\u202f")})
    values = numeric_column(frame, word)
    # A lone 5 among fractions is a slip, and does not make percentages of the others.
    scale = 100 if percent or np.median(values) > 1 else 1
    if (bad := (values < 0) | (values > scale)).any():
        row = int(bad.argmax())
        raise ValueError(f"{where(frame, row, word)}: a chance is from 0 to {scale}; got {values[row]:g}.")
    return values / scale


def _constant(frame: pd.DataFrame, word: str) -> float:
    try:
        chance = float(Fraction(word.removesuffix("%"))) / (100 if word.endswith("%") else 1)
    except (ValueError, ZeroDivisionError, OverflowError):
        raise ValueError(
            f"The propensity {word!r} is neither a number such as 0.5, 1/3 or 50% nor a column. "
            f"{source(frame)} has {listed(list(frame.columns))}."
        ) from None
    if not 0 <= chance <= 1:
        raise ValueError(f"A propensity is from 0 to 1, or a percentage such as 50%; got {word}.")
    return chance


def _by_action(parts: Sequence[str], choices: Choices) -> NDArray:
    """From `action:chance` for each action. One action may be left out, and then has the rest."""
    frame, labels = choices.frame, choices.labels or ()
    chances, total, left = np.zeros(len(frame)), np.zeros(len(frame)), set(range(len(labels)))
    for action, _, word in (part.rpartition(":") for part in parts):
        index = int(match([action], labels)[0])
        if index == UNKNOWN or index not in left:
            raise ValueError(
                f"In the propensity, {action!r} is repeated or is no action. The logs show {listed(labels)}."
            )
        left.remove(index)
        values = _chances(frame, word)
        chances = np.where(choices.actions == index, values, chances)
        total += values
    if len(left) > 1:
        raise ValueError(f"The propensity gives no chance for {listed([labels[i] for i in sorted(left)])}.")
    if left:
        rest = np.maximum(1 - total, 0)
        chances = np.where(choices.actions == left.pop(), rest, chances)
        total += rest
    if (bad := np.abs(total - 1) > ROUNDING * len(labels) / 2).any():
        row = int(bad.argmax())
        raise ValueError(
            f"{source(frame)}, row {frame.index[row]}: the propensities add up to {total[row]:g}, not to 1."
        )
    return chances


def _meaning(readings: dict[str, NDArray], written: str, choices: Choices, stated: bool) -> str:
    """The one reading that the logged actions bear out."""
    frame, labels = choices.frame, choices.labels or ()
    possible = {meaning: chances for meaning, chances in readings.items() if chances.min() > 0}
    if not possible:
        row = frame.index[next(iter(readings.values())).argmin()]
        raise ValueError(f"{source(frame)}, row {row}: by {written!r}, the logged action had no chance.")
    contradiction = f"The logged actions contradict the propensity {written!r}"
    if len(labels) != 2:
        ((meaning, chances),) = possible.items()
        if (label := _miscounted(chances, choices, everywhere=not stated)) is not None:
            raise ValueError(
                f"{contradiction}: the action {label} is taken too often or too seldom for it. Give each "
                f"action's chance, as in propensity={labels[0]}:0.2,{labels[-1]}:P. If it is the chance of "
                f"the logged action, and some states rule actions out, write propensity={LOGGED}:NAME."
            )
        if not stated and (label := _fixed_action(chances, choices)) is not None:
            raise ValueError(
                f"The logs cannot tell whether {written!r} is the chance of the logged action or always that "
                f"of {label}. Write propensity={LOGGED}:{written}, or give each action's chance, as in "
                f"propensity={labels[0]}:0.2,{labels[-1]}:P."
            )
        return meaning
    second = choices.actions == 1
    misfits = {
        meaning: _misfit(second, np.where(second, chances, 1 - chances), choices.states)
        for meaning, chances in possible.items()
    }
    best = min(misfits, key=misfits.__getitem__)
    if misfits[best] > max(CONTRADICTED, NEGLIGIBLE * len(frame)):
        raise ValueError(
            f"{contradiction}: they are not taken as often as it says. Correct it, or leave it out to have "
            "the propensities fitted."
        )
    rivals = [meaning for meaning in possible if misfits[meaning] < misfits[best] + CLEAR_LEAD]
    if any(np.abs(possible[meaning] - possible[best]).max() > ROUNDING for meaning in rivals):
        raise ValueError(
            f"The logs cannot tell whether {written!r} is the chance of the logged action or of one fixed "
            f"action. Write propensity={LOGGED}:{written}, or name the action, as in "
            f"propensity={labels[1]}:{written}."
        )
    return rivals[0]


def _fixed_action(chances: NDArray, choices: Choices) -> Label | None:
    """One of several actions, if any, whose own chance these may be, whichever action was taken."""
    labels, actions, stages = choices.labels or (), choices.actions, choices.stages
    shown = np.zeros((stages.max() + 1, len(labels)), bool)
    shown[stages, actions] = True
    for count in (len(labels), shown.sum(axis=1)[stages]):
        if np.abs(chances * count - 1).max() <= 2 * ROUNDING:
            return None  # Equal chances mean the same either way.
    by_stage = np.column_stack([np.bincount(stages, values) for values in (chances, chances * (1 - chances))])
    expected, variances = (shown.T @ by_stage).T
    # The count alone rules out most actions.
    for index in np.flatnonzero(
        (np.bincount(actions, None, len(labels)) - expected) ** 2 < CONTRADICTED * variances
    ):
        rows = shown[stages, index]
        if _misfit(actions[rows] == index, chances[rows], choices.states[rows]) < CONTRADICTED:
            return labels[index]
    return None


def _misfit(taken: NDArray[np.bool_], implied: NDArray, states: NDArray) -> float:
    """How far an action is from being taken as often as is implied, as a chi-square of two degrees."""
    level_and_slope, _ = _score_test(taken, implied, implied[:, None])
    if states.ndim > 2:
        return level_and_slope
    # A wrong reading can have the right level and slope, as when the log-odds are N(1/2, 1). It is still
    # wrong within states.
    covariates = states.reshape(len(taken), -1)[:, : min(MAX_COVARIATES, len(taken) // 20)]
    score, degrees = _score_test(taken, implied, np.column_stack([implied, covariates]))
    if not 0 < degrees < score:
        return level_and_slope
    # By Chernoff's bound, the tail of this quantity is no heavier than that of two degrees.
    return max(level_and_slope, score - degrees - degrees * np.log(score / degrees))


def _score_test(taken: NDArray[np.bool_], implied: NDArray, covariates: NDArray) -> tuple[float, int]:
    """The chi-square, and its degrees, of the claim that no covariate predicts `taken - implied`."""
    varying = covariates[:, np.ptp(covariates, axis=0) > 1e-9]
    design = np.column_stack([np.ones(len(implied)), (varying - varying.mean(axis=0)) / varying.std(axis=0)])
    score = design.T @ (taken - implied)
    # With the implied variance alone, one rare action would be taken for overwhelming evidence.
    variances = (implied * (1 - implied) + (taken - implied) ** 2) / 2
    information = design.T @ (design * variances[:, None])
    solution, _, degrees, _ = np.linalg.lstsq(information, score, rcond=1e-10)
    return float(score @ solution), int(degrees)


def _miscounted(chances: NDArray, choices: Choices, everywhere: bool) -> Label | None:
    """An action, if any, whose inverse chances do not add up to the number of steps that offered it.

    The sum is never more than all the steps. If the action is on offer `everywhere` in the stages that show
    it, the sum is no less than their steps.
    """
    labels, actions, stages = choices.labels or (), choices.actions, choices.stages
    counts = np.bincount(actions, minlength=len(labels))
    sums = np.bincount(actions, 1 / chances, len(labels))
    spreads = np.sqrt(np.bincount(actions, (1 - chances) / chances**2, len(labels)))
    stage, action = np.divmod(np.unique(stages * len(labels) + actions), len(labels))
    offered = np.bincount(action, np.bincount(stages)[stage], len(labels))
    too_often = sums - len(actions) > np.maximum(4 * spreads, 0.1 * len(actions))
    # Steps with huge weights are mostly unseen, so a sum with any large weight may well fall short.
    steady = (counts >= 20) & (np.bincount(actions, chances < 0.15, len(labels)) == 0)
    too_seldom = everywhere & steady & (offered - sums > np.maximum(5 * spreads, 0.2 * offered))
    wrong = np.flatnonzero(too_often | too_seldom)
    return labels[wrong[0]] if len(wrong) else None
