"""A table of runs, arranged by the settings of a statement's symbols."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from verify.judging.slopes.estimates import Labels, labels
from verify.judging.slopes.fitting import independent_seeds
from verify.judging.verdict import Array

if TYPE_CHECKING:
    from bounds import Bound

Columns: TypeAlias = pd.DataFrame | Mapping[str, ArrayLike]


@dataclass(frozen=True, eq=False)
class Runs:
    """An entry for each run.

    Attributes:
        frame: The values of the symbols, and the columns in `by`.
        low: The error, or the lower end of its enclosure.
        high: The error, or the upper end.
        seed: Equal for runs that may share their data; None if the table names no seeds.
        by: The columns that tell problems or methods apart.
    """

    frame: pd.DataFrame
    low: Array
    high: Array
    seed: Labels | None
    by: Sequence[str] = ()

    def __getitem__(self, rows: NDArray[np.intp]) -> Runs:
        seed = None if self.seed is None else labels(self.seed[rows])
        frame = self.frame.take(rows).reset_index(drop=True)
        return replace(self, frame=frame, low=self.low[rows], high=self.high[rows], seed=seed)

    @property
    def error(self) -> Array:
        return self.low if self.low is self.high else (self.low + self.high) / 2

    @cached_property
    def case(self) -> Labels:
        """The number of each run's setting."""
        return self._numbered(list(self.frame))

    @cached_property
    def settings(self) -> pd.DataFrame:
        """A row for each setting."""
        return self.frame.take(self._one_run_each).reset_index(drop=True)

    @cached_property
    def seeds(self) -> Labels:
        """Equal for runs that must not be taken as independent."""
        return independent_seeds(self.seed, self.case)

    @cached_property
    def varying(self) -> list[str]:
        """The symbols that take more than one value."""
        return [name for name, ranks in self._ranks.items() if name not in self.by and ranks.any()]

    def column(self, name: str) -> Array:
        return self.frame[name].to_numpy(dtype=float)

    def groups(self, names: Sequence[str], fewest: int = 1) -> Iterator[Runs]:
        """The runs that agree in these columns, wherever they have at least so many settings."""
        if not len(self.frame):
            return
        group = self._numbered(list(names))
        if not group.any():
            yield from [self] * (len(self.settings) >= fewest)
            return
        order, runs = np.argsort(group, kind="stable"), np.bincount(group)
        ends, settings = np.cumsum(runs), np.bincount(group[self._one_run_each])
        for number in np.flatnonzero(settings >= fewest):
            yield self[order[ends[number] - runs[number] : ends[number]]]

    def positive(self, names: Sequence[str]) -> Runs:
        """The runs at which these symbols have logarithms."""
        kept = np.all([self.column(name) > 0 for name in names], axis=0)
        return self if kept.all() else self[np.flatnonzero(kept)]

    def where(self, names: Sequence[str]) -> str:
        """The first run's values in these columns, in words."""
        cells = {name: self.frame[name].iloc[0] for name in names}
        return ", ".join(f"{k} = {v:g}" if isinstance(v, float) else f"{k} = {v}" for k, v in cells.items())

    def values_of(self, bound: Bound) -> Array:
        """The bound at each setting."""
        names = [name for name in self.settings if name in bound.accepts]
        if bound.staged or bound.stages:  # A list would be read as one value for each stage.
            rows = self.settings[names].to_dict("records") or [{}] * len(self.settings)
            return np.array([float(bound.evaluate(**row)) for row in rows])
        found = bound.evaluate(**{name: self.settings[name].to_numpy() for name in names})
        return np.broadcast_to(np.asarray(found, dtype=float), len(self.settings))

    def by_setting(self) -> np.ma.MaskedArray:
        """The errors, of shape (repeats, settings), masked where a setting has fewer runs than another."""
        repeat = pd.Series(self.case).groupby(self.case).cumcount().to_numpy()
        grid = np.ma.masked_all((repeat.max() + 1, len(self.settings)))
        grid[repeat, self.case] = self.error
        return grid

    def _numbered(self, names: list[str]) -> Labels:
        """Equal for the runs that agree in these columns, and in their sorted order."""
        number = np.zeros(len(self.frame), dtype=np.intp)
        for name in names:
            ranks = self._ranks[name]
            number = labels(number * (ranks.max(initial=0) + 1) + ranks)
        return number

    @cached_property
    def _ranks(self) -> dict[str, Labels]:
        return {name: _ranked(self.frame[name]) for name in self.frame}

    @cached_property
    def _one_run_each(self) -> Labels:
        """A run of each setting."""
        runs = np.empty(self.case.max(initial=-1) + 1, dtype=np.intp)
        runs[self.case] = np.arange(len(self.case))
        return runs


def _ranked(column: pd.Series) -> Labels:
    """The rank of each value among the distinct ones. Missing values come last."""
    return pd.factorize(column, sort=True, use_na_sentinel=False)[0]


def as_frame(runs: Columns, needed: Sequence[str]) -> pd.DataFrame:
    """The table with its rows counted from 0, after a check that it has rows and these columns."""
    frame = pd.DataFrame(runs).reset_index(drop=True)
    if missing := [name for name in needed if name not in frame]:
        raise ValueError(f"There is no column {missing[0]!r}. The columns are {', '.join(map(str, frame))}.")
    if not len(frame):
        raise ValueError("The table has no rows.")
    return frame


def numbers(frame: pd.DataFrame, name: str, *, missing: bool = False) -> Array:
    """A column of finite numbers. With `missing`, runs that failed may have left NaN or infinity."""
    values = pd.to_numeric(frame[name], errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    bad = np.isnan(values) & frame[name].notna().to_numpy() if missing else ~np.isfinite(values)
    if bad.any():
        raise ValueError(f"The column {name!r} must hold numbers; it has {frame[name][bad].tolist()[0]!r}.")
    return values


def seed_labels(frame: pd.DataFrame, seed: str) -> Labels | None:
    """The number of each run's seed, or None if there is no such column."""
    return _ranked(frame[seed]) if seed in frame else None


def refuse_repeated_seeds(runs: Runs, frame: pd.DataFrame, seed: str) -> None:
    """Rows of two methods must not pass for runs of one."""
    if runs.seed is None or not len(runs.frame.columns):
        return
    pair = labels(runs.seed * len(runs.settings) + runs.case)
    copies = np.bincount(pair)[pair]
    if copies.max() > 1:
        first = int(np.argmax(copies > 1))
        count = copies[first]
        where = replace(runs, frame=runs.frame.iloc[[first]]).where(list(runs.frame))
        raise ValueError(
            f"There are {count} rows for {seed} {frame[seed][first]} at {where}. "
            "Select one setting of the other columns, or name the one that tells them apart as by (--by)."
        )
