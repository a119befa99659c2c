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
        _refuse_ragged(file)
    return values if rows == columns else values.ravel()


def _refuse_ragged(file: Path) -> None:
    """What reads as one column with decimal commas may be a grid whose rows differ in length."""
    from qdepth.data.numerals import is_number
    from qdepth.data.sheets import open_sheet

    for number, row in enumerate(open_sheet(file).head, start=1):
        if len(row) == 1 and {",", " "} & set(row[0]) and is_number(row[0]):
            raise ValueError(
                f"{file.name}, row {number}: {row[0]!r} may be one number, or two in a ragged grid. "
                "Make the rows equally long, or write numbers with a decimal point alone."
            )


def _array(file: Path) -> np.ndarray:
    """Mapping the file checks its header against its length before anything is read, and never unpickles."""
    try:
        with np.errstate(over="raise"):
            return np.lib.format.open_memmap(file, mode="r")
    except (ValueError, ArithmeticError, TokenError) as error:
        raise ValueError(f"{file.name} is not a whole .npy file of numbers: {error}") from None
