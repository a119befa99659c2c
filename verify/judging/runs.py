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
        frame = self.frame.iloc[rows].reset_index(drop=True)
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
        return self.frame.iloc[np.unique(self.case, return_index=True)[1]].reset_index(drop=True)

    @cached_property
    def seeds(self) -> Labels:
        """Equal for runs that must not be taken as independent."""
        return independent_seeds(self.seed, self.case)

    @cached_property
    def varying(self) -> list[str]:
        """The symbols that take more than one value."""
        return [name for name in self.settings if name not in self.by and self.settings[name].nunique() > 1]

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
        settings = np.bincount(group[np.unique(self.case, return_index=True)[1]])
        for number in np.flatnonzero(settings >= fewest):
            yield self[np.flatnonzero(group == number)]

    def positive(self, names: Sequence[str]) -> Runs:
        """The runs at which these symbols have logarithms."""
        kept = (self.frame[list(names)] > 0).all(axis=1).to_numpy()
        return self if kept.all() else self[np.flatnonzero(kept)]

    def where(self, names: Sequence[str]) -> str:
        """The first run's values in these columns, in words."""
        cells = {name: self.frame[name].iloc[0] for name in names}
        return ", ".join(f"{k} = {v:g}" if isinstance(v, float) else f"{k} = {v}" for k, v in cells.items())

    def values_of(self, bound: Bound) -> Array:
        """The bound at each setting."""
        settings = self.settings[[name for name in self.settings if name in bound.accepts]]
        if bound.staged or bound.stages:  # A list would be read as one value for each stage.
            rows = settings.to_dict("records") or [{}] * len(settings)
            return np.array([float(bound.evaluate(**row)) for row in rows])
        found = bound.evaluate(**{name: settings[name].to_numpy() for name in settings})
        return np.broadcast_to(np.asarray(found, dtype=float), len(settings))

    def by_setting(self) -> np.ma.MaskedArray:
        """The errors, of shape (repeats, settings), masked where a setting has fewer runs than another."""
        repeat = pd.Series(self.case).groupby(self.case).cumcount().to_numpy()
        grid = np.ma.masked_all((repeat.max() + 1, len(self.settings)))
        grid[repeat, self.case] = self.error
        return grid

    def _numbered(self, names: list[str]) -> Labels:
        if not names:
            return np.zeros(len(self.frame), dtype=np.intp)
        return self.frame.groupby(names, dropna=False, observed=True).ngroup().to_numpy()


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
    return pd.factorize(frame[seed], sort=True, use_na_sentinel=False)[0] if seed in frame else None


def refuse_repeated_seeds(runs: Runs, frame: pd.DataFrame, seed: str) -> None:
    """Rows of two methods must not pass for runs of one."""
    if runs.seed is None or not len(runs.frame.columns):
        return
    pairs = pd.DataFrame({"seed": runs.seed, "case": runs.case})
    if (repeated := pairs.duplicated(keep=False)).any():
        first = int(repeated.to_numpy().argmax())
        count = (pairs == pairs.iloc[first]).all(axis=1).sum()
        where = replace(runs, frame=runs.frame.iloc[[first]]).where(list(runs.frame))
        raise ValueError(
            f"There are {count} rows for {seed} {frame[seed][first]} at {where}. "
            "Select one setting of the other columns, or name the one that tells them apart as by (--by)."
        )
