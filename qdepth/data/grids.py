"""A grid of values, from a table or a `.npy` file, as a piecewise-constant target."""

from os import PathLike
from pathlib import Path
from tokenize import TokenError

import numpy as np

from approx import PiecewiseConstant


def read_grid(path: str | PathLike[str]) -> PiecewiseConstant:
    """Axis i of the grid is coordinate i: in a table, x1 runs down the rows and x2 along them.

    A table of one row or one column is a function of one variable.
    """
    file = Path(path)
    values = _array(file) if file.suffix.lower() == ".npy" else _table(file)
    try:
        return PiecewiseConstant(values)
    except ValueError as error:
        raise ValueError(f"{file.name}: {error}") from None


def _table(file: Path) -> np.ndarray:
    from qdepth.data.tables import read_numbers

    values = read_numbers(file)
    rows, columns = values.shape
    if rows != columns and min(rows, columns) > 1:
        hint = " If one of them only numbers the others, remove it." if abs(rows - columns) == 1 else ""
        if columns == 2:
            hint = " For a function of one variable, keep only the column of values."
        raise ValueError(
            f"{file.name} has {rows} rows and {columns} columns, but a grid must be square.{hint}"
        )
    if columns == 1:
        _check_column(file, rows)
    return values if rows == columns else values.ravel()


def _check_column(file: Path, count: int) -> None:
    """Refuse what is plain in a wider table, but in one column of `count` values has two readings."""
    from qdepth.data.numerals import is_number
    from qdepth.data.sheets import open_sheet

    sheet = open_sheet(file)
    for number, row in enumerate(sheet.head, start=1):
        if len(row) == 1 and {",", " "} & set(row[0]) and is_number(row[0]):
            raise ValueError(
                f"{file.name}, row {number}: {row[0]!r} may be one number, or two in a ragged grid. "
                "Make the rows equally long, or write numbers with a decimal point alone."
            )
    blank = f' \t\r"{sheet.separator}'
    filled = np.flatnonzero([bool(line.strip(blank)) for line in sheet.text.split("\n")])[-count:]
    # An empty row after every value is only spacing.
    if len(set(steps := np.diff(filled))) > 1:
        raise ValueError(
            f"{file.name}, row {filled[steps.argmax()] + 2} is empty, and may be a missing value. "
            "Fill it or remove it: the number of values sets the grid."
        )


def _array(file: Path) -> np.ndarray:
    """Mapping the file checks its header against its length before anything is read, and never unpickles."""
    try:
        with np.errstate(over="raise"):
            return np.lib.format.open_memmap(file, mode="r")
    except (ValueError, ArithmeticError, TokenError) as error:
        raise ValueError(f"{file.name} is not a whole .npy file of numbers: {error}") from None
