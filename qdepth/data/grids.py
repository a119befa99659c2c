"""A grid of values, from a table or a `.npy` file, as a piecewise-constant target."""

from pathlib import Path
from tokenize import TokenError

import numpy as np

from _qdepth_base.files import StrPath
from approx import PiecewiseConstant

LABELS = ("none", "row", "column", "both")


def read_grid(path: StrPath, labels: str | None = None) -> PiecewiseConstant:
    """Axis i of the grid is coordinate i: in a table, x1 runs down the rows and x2 along them.

    A table of one row or one column is a function of one variable. `labels` says whether a table's
    first `row` of numbers, its first `column`, `both` or `none` only label the others.

    Without it, edges are dropped where they cannot be values: if they hold text, if they are R's or pandas'
    row names, or if the corner holds no number and both axes are the same, as in a pivot table. Evenly spaced
    edges beside a number are asked about, unless every line is evenly spaced, as those of x1 + x2 are. In
    Parquet, JSON lines and Stata every column holds values. A file of Octave's must hold one plain matrix.
    """
    if labels not in (None, *LABELS):
        raise ValueError(f"A grid's labels are one of {', '.join(LABELS)}; got {labels!r}.")
    file = Path(path)
    values = _array(file) if file.suffix.lower() == ".npy" else _table(file, labels)
    try:
        return PiecewiseConstant(values)
    except ValueError as error:
        raise ValueError(f"{file.name}: {error}") from None


def _table(file: Path, labels: str | None) -> np.ndarray:
    from qdepth.data.tables import read_numbers

    values = read_numbers(file, labels)
    rows, columns = values.shape
    if rows != columns and min(rows, columns) > 1:
        hint = ""
        if columns == 2:
            hint = " For a function of one variable, keep only the column of values, or give --labels column."
        elif abs(rows - columns) == 1:
            edge = "row" if rows > columns else "column"
            hint = f" If the first {edge} only labels the others, give --labels {edge}."
        raise ValueError(
            f"{file.name} has {rows} rows and {columns} columns, but a grid must be square.{hint}"
        )
    if columns == 1:
        _refuse_ragged(file)
    if labels is None and rows == columns and _may_have_coordinates(values):
        raise ValueError(
            f"{file.name}: the first row and the first column are evenly spaced. They may be coordinates "
            f"(N = {rows - 1}) or values (N = {rows}). Say which with --labels both or --labels none."
        )
    return values if rows == columns else values.ravel()


def _may_have_coordinates(values: np.ndarray) -> bool:
    """Whether both edges are evenly spaced beyond the corner, and not merely because every line is."""
    across, down = values[0, 1:], values[1:, 0]
    # Any two numbers are evenly spaced, so two must also be the same on both axes.
    if len(across) < 2 or (len(across) == 2 and not np.array_equal(across, down)):
        return False
    is_axis = all(edge[0] != edge[-1] and _evenly_spaced(edge) for edge in (across, down))
    return is_axis and not (_evenly_spaced(values) and _evenly_spaced(values.T))


def _evenly_spaced(lines: np.ndarray) -> bool:
    """Whether each line lies within a tenth of a step of even spacing, as rounded coordinates do."""
    even = np.linspace(lines[..., 0], lines[..., -1], lines.shape[-1], axis=-1)
    step = np.abs(even[..., 1:2] - even[..., :1])
    return bool((np.abs(lines - even) <= step / 10).all())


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
