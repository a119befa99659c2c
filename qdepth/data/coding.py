"""Users' labels and categories as numbers, and back."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from qdepth.data.numerals import AS_TEXT, is_number
from qdepth.data.stages import Label
from qdepth.data.tables import absent, column, find_column, fold, numeric_column, own_names, source, where

Observations = ArrayLike | Sequence["Observations"] | dict[str, "Observations"]
"""An array with a row for each observation, or the parts of one."""

NewRows: TypeAlias = pd.DataFrame | pd.Series | Observations
"""States to encode: a table, a dict of columns, one row, or an array."""

UNKNOWN = -1
"""The code of a missing cell, or of a label that is not among the known ones."""

MISSING_LEVEL = "missing"
"""The category of the empty cells in a column of categories."""

MAX_INDICATORS = 2 * 10**8
"""The most entries that the indicators of one stage's categories may have."""

MAX_BANDS = 12
"""Up to this many cells such as "10 mg" are labels. More are amounts or dates, which no model can read."""

_MEASURED = re.compile(
    r"[-+−]?[$€£¥]? ?[-+−]?\d[\d.,' ]*(%|[$€£¥°]|°?[^\W\d_][^\d ]{0,6})?|\d+[-/.]\d+[-/.]\d+.*"
    r"|\([$€£¥]?\d[\d.,]*\)|\d[\d.,]*-"  # As accountants write losses.
)


def label_key(label: object) -> Label:
    """What makes two labels the same: 1, 1.0 and "+1" are one, and so are "Drug A" and "drug a."."""
    if isinstance(label, np.number | np.bool_):
        label = label.item()
    if isinstance(label, int | float):
        return label
    text = fold(label).replace("−", "-")
    if is_number(text) and not set(text) - set("0123456789+-.e"):
        return int(text) if text.lstrip("+-").isdigit() else float(text)
    text = text.removesuffix(".")
    return {"true": 1, "false": 0}.get(text, text)


def match(values: ArrayLike | Sequence[Label], labels: Sequence[Label]) -> NDArray[np.intp]:
    """The index of each value among the labels, or `UNKNOWN`."""
    codes, distinct = pd.factorize(pd.Series(values))
    index = {label_key(label): i for i, label in enumerate(labels)}
    return np.array([*(index.get(label_key(value), UNKNOWN) for value in distinct), UNKNOWN])[codes]


def distinct_labels(values: ArrayLike) -> tuple[Label, ...]:
    """The labels among the values, sorted, each in its commonest spelling."""
    spellings: dict[Label, Label] = {}
    for label, count in pd.Series(values).value_counts().items():
        if count:
            spellings.setdefault(label_key(label), _plain(label))
    return tuple(spellings[key] for key in sorted(spellings, key=lambda key: (isinstance(key, str), key)))


def require_filled(frame: pd.DataFrame, name: str) -> pd.Series:
    """A column with no empty cell."""
    if (missing := absent(frame, name)).any():
        raise ValueError(
            f"{where(frame, int(missing.argmax()), name)}: the cell is empty or NA "
            f"({missing.sum():,} in this column). Fill it in, or remove its episode."
        )
    return column(frame, name)


def holds_numbers(frame: pd.DataFrame, name: str, categorical: Collection[str] = ()) -> bool:
    """Whether a column is meant as numbers. If most cells are, the others are faults, not categories."""
    cells = column(frame, name)
    if cells.dtype == object and not cells.head(500).map(pd.api.types.is_hashable).all():
        raise ValueError(f"{source(frame)}: {name!r} holds lists or records. Give each entry its own column.")
    if isinstance(cells.dtype, pd.CategoricalDtype) or fold(name) in map(fold, categorical):
        return False
    if pd.api.types.is_numeric_dtype(cells):
        return True
    filled = cells[~absent(frame, name)]
    sample = [str(cell).strip().removeprefix(AS_TEXT) for cell in filled.iloc[:: max(1, len(filled) // 500)]]
    many = len(set(sample)) > MAX_BANDS
    numbers = [cell for cell in sample if is_number(cell) or (many and _MEASURED.fullmatch(cell))]
    # A measurement that was mostly "not done" still shows in its many different numbers.
    return 2 * len(numbers) > len(sample) or (many and 2 * len(set(numbers)) > len(set(sample)))


def checked_numbers(
    frame: pd.DataFrame,
    name: str,
    advice: str = "Write bare numbers and leave missing ones empty or, for labels, declare it categorical.",
    *,
    missing: bool = False,
) -> NDArray:
    """A column of numbers, with NaN if some may be `missing`. Whole numbers stay whole, for tables."""
    try:
        values = numeric_column(frame, name, missing=missing)
    except ValueError as fault:
        if pd.api.types.is_numeric_dtype(column(frame, name)):
            raise
        raise ValueError(f"{fault} {advice}") from None
    return whole_if_possible(values)


def whole_if_possible(values: NDArray) -> NDArray:
    """Floats as integers, if all are whole."""
    whole = np.all((values == np.rint(values)) & (np.abs(values) < 2**53))
    return values.astype(np.int64) if whole else values


def middle_value(values: NDArray) -> float:
    """A median that is one of the values, so that whole numbers stay whole. NaN is skipped."""
    return float(np.nanquantile(values, 0.5, method="lower"))


def observation_array(observations: Observations) -> NDArray:
    """Observations as one array, a row each. The parts of a tuple or a dict are laid side by side."""
    if isinstance(observations, dict):
        observations = tuple(observations[key] for key in sorted(observations))
    if not isinstance(observations, tuple):
        return np.asarray(observations)
    parts = [observation_array(part) for part in observations]
    if len({len(part) for part in parts}) != 1:
        raise ValueError(f"The parts of the observations differ in length: {[len(part) for part in parts]}.")
    return np.hstack([part.reshape(len(part), -1) for part in parts])


@dataclass(frozen=True)
class Coding:
    """How the states of one stage become numbers.

    Attributes:
        shape: The shape of one state, without the marks of its gaps.
        columns: The state's columns in a table. None for logs that came as arrays.
        levels: For each column, its categories, or None if it holds numbers.
        history: Whether the first columns are those of earlier stages.
        fills: For each column of numbers that had gaps in the logs, its position and the number that fills
            them. Each adds a last column to the coded state, which is 1 at a gap and 0 elsewhere.
    """

    shape: tuple[int, ...]
    columns: tuple[str, ...] | None = None
    levels: tuple[tuple[Label, ...] | None, ...] = ()
    history: bool = False
    fills: tuple[tuple[int, float], ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        """The columns or, for arrays, names that a written condition can use."""
        if self.columns is not None:
            return self.columns
        return tuple(f"state{j}" for j in range(int(np.prod(self.shape)))) if self.shape else ("state",)

    @property
    def gapped(self) -> list[str]:
        """The columns in which a cell may be empty."""
        filled = dict(self.fills)
        columns = enumerate(zip(self.names, self._levels, strict=True))
        return [name for j, (name, levels) in columns if j in filled or MISSING_LEVEL in (levels or ())]

    @property
    def _levels(self) -> tuple[tuple[Label, ...] | None, ...]:
        return self.levels or (None,) * len(self.names)

    @classmethod
    def of(cls, frame: pd.DataFrame, names: Sequence[str], categorical: Collection[str]) -> Coding:
        """The coding that suits these columns."""
        levels: list[tuple[Label, ...] | None] = []
        fills, declared = [], set(map(fold, categorical))
        for j, name in enumerate(names):
            gaps = absent(frame, name)
            if gaps.all():
                raise ValueError(f"{where(frame, 0, name)}: the column is empty. Leave it out of the state.")
            if fold(name) not in declared and holds_numbers(frame, name):
                levels.append(None)
                if gaps.any():
                    fills.append((j, middle_value(checked_numbers(frame, name, missing=True))))
                continue
            labels = distinct_labels(column(frame, name)[~gaps])
            if gaps.any():
                labels = (*(label for label in labels if label_key(label) != MISSING_LEVEL), MISSING_LEVEL)
            levels.append(labels)
        columns = tuple(str(column(frame, name).name) for name in names)
        return cls((len(names),), columns, tuple(levels), fills=tuple(fills))

    def encode(self, rows: NewRows, *, strict: bool = True) -> NDArray:
        """States as numbers, a row each. A new category is refused if `strict`, or else is `UNKNOWN`."""
        if self.columns is None:
            return self._marked(self._checked_array(observation_array(rows)))
        frame = self.table(rows)
        names = own_names(frame, self.columns)
        if self.history and (lacking := [name for name in names if find_column(frame, name) is None]):
            raise self._needs_history(f"These rows lack {listed(lacking)}.")
        coded, gapped = [np.empty((len(frame), 0), np.int64)], set(self.gapped)
        for name, logged_name, levels in zip(names, self.columns, self.levels, strict=True):
            may_be_empty = logged_name in gapped
            if levels is None:
                coded.append(checked_numbers(frame, name, missing=may_be_empty))
                continue
            codes = match(column(frame, name) if may_be_empty else require_filled(frame, name), levels)
            if may_be_empty:
                codes[absent(frame, name)] = levels.index(MISSING_LEVEL)
            if strict and codes.min(initial=0) == UNKNOWN:
                row = int(codes.argmin())
                raise ValueError(
                    f"{where(frame, row, name)}: the logs never show '{column(frame, name).iloc[row]}' "
                    f"there. They show {listed(levels)}."
                )
            coded.append(codes)
        return self._marked(np.column_stack(coded))

    def complete(self, frame: pd.DataFrame) -> NDArray[np.bool_]:
        """Which rows of a table have no empty cell in the state, but in columns that may have one."""
        needed = own_names(frame, set(self.names).difference(self.gapped))
        return np.all([np.ones(len(frame), bool), *(~absent(frame, name) for name in needed)], axis=0)

    def decode(self, states: NDArray) -> pd.DataFrame | NDArray:
        """Coded states as the user gave them."""
        states = self._unmarked(states)
        if self.columns is None:
            return states
        cells = {
            name: values if levels is None else pd.Series(levels).to_numpy()[values.astype(int)]
            for name, levels, values in zip(self.columns, self.levels, states.T, strict=True)
        }
        return pd.DataFrame(cells, index=range(len(states)))

    def frame(self, states: NDArray) -> pd.DataFrame:
        """Coded states as a table, whatever form the logs had."""
        if self.columns is not None:
            return self.decode(states)
        given = self._unmarked(states)
        return pd.DataFrame(given.reshape(len(states), int(np.prod(self.shape))), columns=self.names)

    def indicators(self, states: NDArray) -> NDArray:
        """Coded states with each category as indicators of all its levels but the first."""
        if not any(self.levels):
            return states
        if len(states) * sum(len(levels) for levels in self.levels if levels) > MAX_INDICATORS:
            size, name = max(
                zip((len(levels or ()) for levels in self.levels), self.columns or (), strict=True)
            )
            raise ValueError(f"{name!r} has {size:,} categories, too many for any model but the table.")
        return np.column_stack(
            [
                values if levels is None else values[:, None] == np.arange(1, len(levels))
                for levels, values in zip(self.levels + (None,) * len(self.fills), states.T, strict=True)
            ]
        ).astype(states.dtype)

    def table(self, rows: NewRows) -> pd.DataFrame:
        """New rows as a table: a DataFrame, a dict of columns, one row, or an array in the columns' order."""
        if isinstance(rows, pd.Series) or (isinstance(rows, dict) and all(map(np.isscalar, rows.values()))):
            return pd.DataFrame([rows])
        if isinstance(rows, pd.DataFrame):
            return rows
        if isinstance(rows, dict) or (isinstance(rows, list) and all(isinstance(row, dict) for row in rows)):
            return pd.DataFrame(rows)
        cells = self._checked_array(np.asarray(rows, dtype=None if isinstance(rows, np.ndarray) else object))
        return pd.DataFrame(cells, columns=self.columns).infer_objects()

    def _marked(self, states: NDArray) -> NDArray:
        """States with NaN at their gaps, as filled states followed by the marks of the gaps."""
        if not self.fills:
            return states
        positions, fills = map(list, zip(*self.fills, strict=True))
        filled = states.reshape(len(states), len(self.names)).astype(float)
        gaps = np.isnan(filled[:, positions])
        filled[:, positions] = np.where(gaps, fills, filled[:, positions])
        return whole_if_possible(np.hstack([filled, gaps]))

    def _unmarked(self, states: NDArray) -> NDArray:
        """The inverse of `_marked`."""
        if not self.fills:
            return states
        given, gaps = np.hsplit(states.astype(float), [len(self.names)])
        positions = [j for j, _ in self.fills]
        given[:, positions] = np.where(gaps == 1, np.nan, given[:, positions])
        return given.reshape(len(states), *self.shape)

    def _needs_history(self, fault: str) -> ValueError:
        return ValueError(
            "The policy was learned with history, so each row must also hold its episode's earlier stages "
            f"(@1 marks the first): {listed(self.names)}. {fault}"
        )

    def _checked_array(self, states: NDArray) -> NDArray:
        if not states.ndim or (
            states.shape[1:] != self.shape and states.size != len(states) * np.prod(self.shape)
        ):
            fault = f"Give a row for each state, each of shape {self.shape}; got {states.shape}."
            raise self._needs_history(fault) if self.history else ValueError(fault)
        if len(self.shape) > 1 and states.ndim > 2 and states.shape[1:] != self.shape:
            raise ValueError(f"The logged frames have the shape {self.shape}; got {states.shape[1:]}.")
        return states.reshape(len(states), *self.shape)


def listed(labels: Sequence[object], most: int = 12) -> str:
    """Labels for a message."""
    more = f" and {len(labels) - most:,} more" if len(labels) > most else ""
    return ", ".join(map(str, labels[:most])) + more


def _plain(label: object) -> Label:
    """A label that JSON can hold."""
    label = label.item() if isinstance(label, np.generic) else label
    if isinstance(label, float):
        return int(label) if label.is_integer() else label
    return label if isinstance(label, int) else str(label).strip()
