"""A user's demand series, as a table (docs/simulators.md#the-beer-game)."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from _qdepth_base.files import StrPath
from qdepth.data import dates, tables
from qdepth.envs.beer.checks import LARGEST
from qdepth.envs.beer.demand import Series

_CLOCKS = ("t", "time", "period", "step", "hour", "day", "week", "month", "quarter", "year")


def read_demand(path: StrPath, column: str | None = None, sheet: str | None = None) -> Series:
    r"""Read a demand series from a table with one row for each period.

    Rows are played in the order of their dates, or else in the file's order. A period that comes twice is
    refused, and so are numbered periods that run backwards.

    Args:
        path: A CSV file or a workbook.
        column: The column to read. By default it is the one called demand, or the only one.
        sheet: The title of a workbook's sheet.

    Returns:
        The series.

    Examples:
        >>> from pathlib import Path
        >>> _ = Path("sales.csv").write_text("date,demand\n2024-01-02,5\n2024-01-01,3\n")
        >>> read_demand("sales.csv").values.tolist()
        [3, 5]
    """
    try:
        frame = tables.read_table(path, sheet)
    except ValueError as error:
        # One bare column or row of numbers needs no name.
        bare = column is None and sheet is None and "starts with numbers" in str(error)
        if bare and 1 in (block := tables.read_numbers(path)).shape:
            return Series(block.ravel())
        raise
    if column is None:
        column = frame.columns[0] if frame.shape[1] == 1 and _may_be_demand(frame.iloc[:, 0]) else "demand"
    values = tables.numeric_column(frame, column)
    if (bad := (values < 0) | (values > LARGEST) | (values % 1 != 0)).any():
        raise ValueError(
            f"{tables.where(frame, int(bad.argmax()), column)}: demand must be a whole number from 0 to "
            f"{LARGEST:,}; got {values[bad][0]:g}. Round it, or count in other units."
        )
    return Series(
        values[_in_time(frame, [name for name in frame if name != tables.column(frame, column).name])]
    )


def _may_be_demand(cells: pd.Series) -> bool:
    """A column that counts the rows is not, nor one whose name may be a mistyped number under a header."""
    counts_rows = len(cells) > 2 and cells.dtype.kind in "if" and (cells.diff().iloc[1:] == 1).all()
    return not counts_rows and not (cells.index[0] > 2 and any(map(str.isdigit, str(cells.name))))


def _in_time(frame: pd.DataFrame, others: list[str]) -> NDArray | slice:
    """The rows from first to last. Numbered periods may start again each year, so they are never sorted."""
    dated = [
        name for name in others if frame[name].dtype.kind not in "biuf" and dates.holds_dates(frame, name)
    ]
    clocks = [name for name in others if tables.fold(name) in _CLOCKS]
    numbered = [name for name in clocks if frame[name].dtype.kind in "if"]
    if not dated and not numbered:
        return slice(None)
    name = (dated + numbered)[0]
    if (again := frame.duplicated(dated + clocks).to_numpy()).any():
        raise ValueError(
            f"{tables.where(frame, int(again.argmax()), name)}: this period has an earlier row too, as if "
            "there were several series. Keep one item and place, or number the periods from first to last."
        )
    if dated and frame[name].is_unique:
        return dates.order_by_date(frame, name, np.zeros(len(frame), int))
    for name in numbered:
        if np.sign(frame[name].diff()).sum() < -len(frame) / 2:
            raise ValueError(f"{tables.source(frame)}: {name!r} runs backwards. Put the first period first.")
    return slice(None)
