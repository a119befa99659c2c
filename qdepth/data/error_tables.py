"""A user's table of measured errors, arranged as `verify.fit_rate` takes it."""

from collections.abc import Mapping

import pandas as pd
from numpy.typing import NDArray

from qdepth.data.tables import column, find_column, fold, numeric_column
from verify import by_seed


def errors_by_seed(
    frame: pd.DataFrame, x: str, y: str, seed: str | None = None, only: Mapping[str, object] | None = None
) -> tuple[NDArray, NDArray]:
    """Sizes, and errors of shape (seeds, sizes), from a table with a row for each run.

    Args:
        seed: The column that tells runs apart. By default one named `seed`, if there is one.
        only: Keep the rows that have these values in these columns.
    """
    for name, value in (only or {}).items():
        frame = _matching(frame, name, value)
    runs = pd.DataFrame({x: numeric_column(frame, x), y: numeric_column(frame, y, missing=True)})
    if len(runs.columns) == 1:
        raise ValueError(f"Sizes and errors must be different columns; both are {x!r}.")
    others = frame.drop(columns=[find_column(frame, x), find_column(frame, y)])
    if seed is not None or find_column(frame, "seed") is not None:
        seeds = column(frame, seed or "seed")
        # Runs that each have a seed of their own are independent, so any pairing across sizes is valid.
        if not seeds.is_unique:
            _refuse_sparse(seeds, runs[x])
            arranged = by_seed(runs.assign(seed=seeds.to_numpy()), x, y)
            _refuse_groups_of_seeds(others, seeds)
            return arranged
    _refuse_mixed_settings(others, runs[x].to_numpy())
    return by_seed(runs, x, y)


def _matching(frame: pd.DataFrame, name: str, value: object) -> pd.DataFrame:
    cells = column(frame, name)
    if pd.api.types.is_numeric_dtype(cells):
        kept = cells == pd.to_numeric(str(value), errors="coerce")
    else:
        kept = cells.isin([cell for cell in cells.dropna().unique() if fold(cell) == fold(value)])
    if not kept.any():
        raise ValueError(f"No row has {name} = {value}. It has: {', '.join(map(str, cells.unique()[:10]))}.")
    return frame[kept]


def _refuse_sparse(seeds: pd.Series, sizes: pd.Series) -> None:
    """A column that is no seed would make a table of runs by sizes that is vast and nearly empty."""
    if seeds.nunique() * sizes.nunique() > 10 * len(seeds):
        raise ValueError(
            f"{seeds.nunique():,} values of {seeds.name!r} at {sizes.nunique():,} sizes have only "
            f"{len(seeds):,} rows. Every seed needs every size."
        )


def _refuse_groups_of_seeds(others: pd.DataFrame, seeds: pd.Series) -> None:
    """Two methods must not pass for one because each has seeds of its own."""
    for name, cells in others.items():
        if 1 < cells.nunique() <= seeds.nunique() / 2 and cells.groupby(seeds).nunique().max() == 1:
            raise ValueError(
                f"The column {name!r} divides the seeds into {cells.nunique()} groups. Select one of its "
                "values if it is a setting, or remove it if the groups are alike."
            )


def _refuse_mixed_settings(others: pd.DataFrame, sizes: NDArray) -> None:
    """Rows of two methods at one size must not pass for two seeds."""
    for name, cells in others.items():
        if cells.nunique() <= len(cells) / 2 and cells.groupby(sizes).nunique().max() > 1:
            raise ValueError(
                f"Sizes repeat, and the column {name!r} varies. Name it as the seed column if it tells runs "
                "apart, or select one of its values if it is a setting."
            )
