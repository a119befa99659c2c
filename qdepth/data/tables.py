"""The one reader of users' tables. What is unclear is refused, with the file's own row and column."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Hashable
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from qdepth.data.numerals import (
    AS_TEXT,
    MISSING,
    decimal_mark,
    has_point,
    is_ambiguous,
    is_number,
    plain_numbers,
    typed_numbers,
)
from qdepth.data.sheets import Rows, Sheet, open_sheet, usual_width
from qdepth.data.single_columns import refuse_unclear

_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|mean|average):?", re.IGNORECASE)
_SPLIT = re.compile(r"-?\d+(,\d+)?")
_BROKEN_NUMBER = re.compile(r"[-+−]?inf(inity)?|#[A-Z/0]+[!?]|[^\w#]*\d[\W\d]*", re.IGNORECASE)


def read_table(path: str | PathLike[str], sheet: str | None = None) -> pd.DataFrame:
    """Read a CSV file or a workbook that has a row of column names.

    A column whose filled cells are all numbers holds numbers, and any other holds text. Empty cells
    and NA are missing. The index is the row's number in the file, counted from 1. `sheet` is the title
    of a workbook's sheet, which is needed if several hold numbers.
    """
    return _frame(_open(path, sheet))


def read_numbers(path: str | PathLike[str]) -> NDArray[np.float64]:
    """Read a block of finite numbers, shape (rows, columns), without the titles and labels around it."""
    sheet = _open(path)
    top = next((i for i, row in enumerate(sheet.head) if any(map(_meant_as_number, row))), None)
    if top is None:
        raise ValueError(f"{sheet.name} holds no numbers.")
    joined = [sheet.separator.join(row) for row in sheet.head[top:] if any(row)]
    if (
        top
        and len(sheet.head[top - 1]) == 1
        and sheet.separator == ","
        and all(map(_SPLIT.fullmatch, joined))
    ):
        raise ValueError(
            f"{sheet.name}, row {top + 1}: {joined[0]!r} under one name may be one number or two. "
            "Use a decimal point, or name both columns."
        )
    rows, columns = sheet.body(top, usual_width(sheet.head[top:]))
    _refuse_totals(sheet, rows, columns)
    used = [j for j, cells in enumerate(columns) if _has_content(cells)]
    places = list(range(used[0], used[-1] + 1))
    if len(places) > 1 and len(rows) > 1 and _are_labels(columns[places[0]]):
        corner = columns[places.pop(0)][0].as_py()
        if not corner:  # Then the first row labels the columns.
            rows, columns = rows[1:], [cells[1:] for cells in columns]
    (values,), mark = _convert(sheet, [pa.concat_arrays([columns[j] for j in places])])
    numbers = _floats(pd.Series(values), mark).reshape(len(places), len(rows)).T
    if not np.isfinite(numbers).all():
        i, j = np.argwhere(~np.isfinite(numbers))[0]
        cell = columns[places[j]][i].as_py()
        raise ValueError(f"{sheet.name}, row {rows[i]}, column {places[j] + 1}: {_complaint(cell)}")
    if len(used) == 1:
        refuse_unclear(sheet, rows, columns[used[0]])
    return np.ascontiguousarray(numbers)


def fold(name: Hashable) -> str:
    """A name without its letter case, its spacing and the way its accents are encoded."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


def find_column(frame: pd.DataFrame, name: Hashable) -> Hashable | None:
    """The label of the column called `name`, in any letter case, or None."""
    found = [label for label in frame.columns if label == name]
    found = found or [label for label in frame.columns if fold(label) == fold(name)]
    if len(found) > 1:
        raise ValueError(f"{source(frame)} has {len(found)} columns called {name!r}. Rename all but one.")
    return found[0] if found else None


def column(frame: pd.DataFrame, name: Hashable) -> pd.Series:
    """The column called `name`, in any letter case."""
    if (label := find_column(frame, name)) is None:
        listed = ", ".join(map(str, frame.columns[:30])) + (", ..." if frame.shape[1] > 30 else "")
        raise ValueError(f"{source(frame)} has no column {name!r}. Its columns are: {listed}.")
    return frame[label]


def numeric_column(frame: pd.DataFrame, name: Hashable, *, missing: bool = False) -> NDArray[np.float64]:
    """A column of finite numbers. With `missing`, empty cells are allowed and give NaN."""
    cells = column(frame, name)
    values = _floats(cells, frame.attrs.get("decimal", "."))
    bad = ~np.isfinite(values)
    if missing:
        bad &= cells.notna().to_numpy()
    if bad.any():
        first, others = int(bad.argmax()), int(bad.sum()) - 1
        more = f" The column has {others} more like it." if others else ""
        raise ValueError(f"{where(frame, first, name)}: {_complaint(cells.iloc[first])}{more}")
    return values


def source(frame: pd.DataFrame) -> str:
    """What to call a table in a message."""
    return frame.attrs.get("source", "The table")


def where(frame: pd.DataFrame, position: int, name: Hashable) -> str:
    """A cell's place in the user's own terms. `position` counts the frame's rows from 0."""
    return f"{source(frame)}, row {frame.index[position]}, column {column(frame, name).name!r}"


def _open(path: str | PathLike[str], title: str | None = None) -> Sheet:
    sheet = open_sheet(Path(path), title)
    if not any(map(any, sheet.head)):
        raise ValueError(f"{sheet.name} is empty.")
    return sheet


def _frame(sheet: Sheet) -> pd.DataFrame:
    top = _header_row(sheet)
    header, below = sheet.head[top], [row for row in sheet.head[top + 1 :] if any(row)]
    fits = not below or any(len(row) == len(header) for row in below)
    rows, columns = sheet.body(top + 1, len(header) if fits else usual_width(below))
    if not len(rows):
        raise ValueError(f"{sheet.name} has column names but no rows below them.")
    _refuse_totals(sheet, rows, columns)
    named = _name_columns(sheet, header, rows, columns)
    values, mark = _convert(sheet, list(named.values()))
    frame = pd.DataFrame(dict(zip(named, values, strict=True)), copy=False).set_axis(
        pd.Index(rows, name="row")
    )
    if len(named) == 1 and pd.api.types.is_numeric_dtype(frame.iloc[:, 0]):
        refuse_unclear(sheet, rows, *named.values())
    frame.attrs.update(source=sheet.name, decimal=mark)
    return frame


def _header_row(sheet: Sheet) -> int:
    """The fullest row above the data. Titles, notes and names of groups of columns fill fewer cells."""
    rows: Rows = sheet.head
    filled = {i: {j for j, cell in enumerate(row) if cell} for i, row in enumerate(rows) if any(row)}
    lower = list(filled.values())[len(filled) // 2 :]
    used = {j for j in set().union(*lower) if 2 * sum(j in cells for cells in lower) > len(lower)}
    data = next((i for i in filled if used <= filled[i] and any(map(is_number, rows[i]))), None)
    above = [i for i in filled if data is None or i < data]
    if not above:
        if all(is_number(cell) or cell in MISSING for cell in rows[min(filled)]):
            raise ValueError(f"{sheet.name} starts with numbers. Add a row of column names above them.")
        return min(filled)
    if data is None:
        return max(above, key=lambda i: len(filled[i] & used))
    if len(used) == 1:
        return next((i for i in reversed(above) if not any(map(_meant_as_number, rows[i]))), above[0])

    def rank(i: int) -> tuple[bool, int, bool, int]:
        gaps_above = i - above.index(i)
        return not any(map(is_number, rows[i])), len(filled[i] & used), rows[i][0][:1] != "#", gaps_above

    return max(above, key=rank)


def _name_columns(
    sheet: Sheet, header: list[str], rows: NDArray, columns: list[pa.Array]
) -> dict[str, pa.Array]:
    if any(header[len(columns) :]) or any(map(_has_content, columns[len(header) :])):
        raise ValueError(
            f"{sheet.name}, row {rows[0]}: found {len(columns)} cells under {len(header)} column names. "
            "Name every column, and put a cell that holds the separator in quotes."
        )
    named: dict[str, pa.Array] = {}
    for j, (name, cells) in enumerate(zip(header, columns, strict=False), start=1):
        if name in named:
            raise ValueError(f"{sheet.name} has two columns called {name!r}. Rename one.")
        if name or _has_content(cells):
            named[name.removeprefix("# ") or f"column {j}"] = cells
    return named


def _refuse_totals(sheet: Sheet, rows: NDArray, columns: list[pa.Array]) -> None:
    for cells in columns:
        last = cells[-1].as_py()
        if len(rows) > 2 and _TOTAL.fullmatch(last) and pc.index(cells, last).as_py() == len(rows) - 1:
            raise ValueError(f"{sheet.name}, row {rows[-1]}: {last!r} looks like a row of totals. Remove it.")


def _convert(sheet: Sheet, cells_by_column: list[pa.Array]) -> tuple[list[NDArray | pd.Series], str | None]:
    """Each column as numbers if it can be, or else as text; and the decimal mark of the file."""
    columns, plain = zip(*map(_read_plainly, cells_by_column), strict=True)
    # Only a fraction or a cell that Python cannot read can tell which mark the file uses.
    odd = [
        values is None and _starts_with_numbers(cells) for cells, values in zip(columns, plain, strict=True)
    ]
    mark = decimal_mark([cells if whole else cells[:1000] for cells, whole in zip(columns, odd, strict=True)])
    # Where semicolons separate, commas are decimal, and a point may well group thousands.
    points_are_safe = sheet.is_workbook or mark == "." or (mark is None and sheet.separator != ";")
    if mark == "," == sheet.separator:  # A quoted "1,2" may be a list, so it settles only its own column.
        mark = None
    converted: list[NDArray | pd.Series] = []
    for cells, values in zip(columns, plain, strict=True):
        if values is not None and (points_are_safe or not has_point(cells)):
            converted.append(values)
            continue
        if values is not None or _starts_with_numbers(cells):
            commas = sheet.separator == ";" and values is None
            values = typed_numbers(cells, decimal_mark([cells]) or mark or ("," if commas else None))
        whole = values is not None and np.count_nonzero(np.isnan(values)) == cells.null_count
        converted.append(values if whole else cells.to_pandas())
    return converted, mark


def _read_plainly(cells: pa.Array) -> tuple[pa.Array, NDArray | None]:
    """The cells, with nulls for the missing ones, and their `plain_numbers`."""
    if (values := plain_numbers(cells)) is None and (
        missing := pc.is_in(cells, pa.array(MISSING))
    ).true_count:
        cells = pc.if_else(missing, None, cells)
        values = plain_numbers(cells)
    return cells, values


def _floats(cells: pd.Series, mark: str | None) -> NDArray[np.float64]:
    """Cells as floats, with NaN for any that is no number."""
    if pd.api.types.is_numeric_dtype(cells):
        return cells.to_numpy(dtype=float, na_value=np.nan, copy=True)
    text = pc.utf8_trim_whitespace(pa.array(cells.astype(str), pa.large_string(), from_pandas=True))
    return typed_numbers(text, decimal_mark([text]) or mark).astype(float)


def _complaint(cell: object) -> str:
    if pd.isna(cell) or cell in MISSING:
        return "the cell is empty or NA, and a number is needed."
    text = str(cell)
    if is_ambiguous(bare := text.removeprefix(AS_TEXT)):
        advice = "Save with commas between cells, and no grouping" if bare == text else "Store it as a number"
        return f"{bare!r} may mean {bare.replace(',', '.')} or {re.sub('[.,]', '', bare)}. {advice}."
    if is_number(text):
        return f"{text!r} has another decimal mark than the other cells, or is out of range."
    return f"{text[:40]!r} is not a finite number."


def _has_content(cells: pa.Array) -> bool:
    return bool(pc.any(pc.not_equal(cells, "")).as_py())


def _starts_with_numbers(cells: pa.Array) -> bool:
    return all(map(is_number, cells.drop_null()[:20].to_pylist()))


def _meant_as_number(cell: str) -> bool:
    """Whether a cell is a number, or what stands where one has failed. Such a cell is no label."""
    return bool(cell) and (is_number(cell) or cell in MISSING or bool(_BROKEN_NUMBER.fullmatch(cell)))


def _are_labels(cells: pa.Array) -> bool:
    """Whether a first column names the rows: by text, or by counting them below an empty corner."""
    first, *others = cells[:1000].to_pylist()
    counted = any(others == [str(start + i) for i in range(len(others))] for start in (0, 1))
    if not first and counted and len(others) > 1:
        return True
    return all(others) and not any(map(_meant_as_number, [first, *others]))
