"""The one reader of users' tables. What is unclear is refused, with the file's own row and column."""

import io
import re
import unicodedata
from collections.abc import Hashable, Iterable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from _qdepth_base.files import StrPath
from qdepth.data import numerals
from qdepth.data.numerals import MISSING, decimal_mark, is_number, plain_numbers, typed_numbers
from qdepth.data.sheets import PROBE, WORKBOOKS, Sheet, file_bytes, open_sheet, usual_width
from qdepth.data.single_columns import refuse_unclear

# By default pandas rounds the floats of JSON, and guesses at its types.
_read_lines = partial(pd.read_json, lines=True, precise_float=True, dtype=False, encoding="utf-8-sig")
_TYPED = {".parquet": pd.read_parquet, ".dta": pd.read_stata, ".jsonl": _read_lines, ".ndjson": _read_lines}

_CORNER = " If the first row and column only label the others, give --labels both."
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|mean|average):?", re.IGNORECASE)
_SPLIT = re.compile(r"-?\d+(,\d+)?")
_BROKEN_NUMBER = re.compile(r"[-+−]?inf(inity)?|#[A-Z/0]+[!?]|[^\w#]*\d[\W\d]*", re.IGNORECASE)


def read_table(path: StrPath, sheet: str | None = None) -> pd.DataFrame:
    """Read a table with named columns: separated text, a workbook, Parquet, JSON lines or Stata.

    The file's ending gives its format. In text, the separator, the decimal mark and the encoding are found
    from the content. The header must be among the first 200 rows after any comments.

    Lines that start with `#` above the table are comments. The last of them names the columns if no other
    row does. Further down, a line that starts with `# ` is skipped unless it has the table's cells. A header
    that is one cell short has R's row names below it, if those are quoted numbers or, with a separator other
    than the comma, if they count three rows or more.

    A workbook's formulas give their saved values. A named index in Parquet becomes a column, and Stata's
    value labels become categories. A packed or binary file that was cut short is refused, but a CSV file is
    refused only if the cut leaves its last row short of cells.

    A single column of numbers has no neighbour to mark its rows, so three things are refused in it. One is an
    empty row between values, unless one follows every value. Another is a name that may be a mistyped value,
    such as `l.5` or `2 kg`. The third is a first cell that may be either, such as pandas' `0` or a year.

    Args:
        path: The file.
        sheet: The title of a workbook's sheet, which is needed if several hold numbers.

    Returns:
        The table. A column whose filled cells are all numbers holds numbers, and any other holds text. Empty
            cells and NA are missing. The index is the row's number in the file, counted from 1.

    Examples:
        >>> from pathlib import Path
        >>> _ = Path("doses.csv").write_text("Pilot trial\\n\\narm;dose\\ndrug;2,5\\nplacebo;NA\\n")
        >>> read_table("doses.csv")["dose"].to_dict()
        {4: 2.5, 5: nan}
    """
    path = Path(path)
    if sheet is not None and path.suffix.lower() not in WORKBOOKS:
        raise ValueError(f"{path.name} is not an .xlsx workbook, so it has no sheet {sheet!r}.")
    frame = _typed_frame(path, keep_index=True)
    return _frame(open_sheet(path, sheet)) if frame is None else frame


def read_numbers(path: StrPath, labels: str | None = None) -> NDArray[np.float64]:
    """Read a block of finite numbers, shape (rows, columns), without the titles and labels around it."""
    if (frame := _typed_frame(Path(path), keep_index=False)) is not None:
        names = frame.columns[1:] if labels in ("column", "both") else frame.columns
        return np.column_stack([numeric_column(frame, name) for name in names])
    sheet = open_sheet(Path(path))
    head = sheet.head
    top = next((i for i in range(sheet.comments, len(head)) if any(map(_meant_as_number, head[i]))), None)
    if top is None:
        raise ValueError(f"{sheet.name} holds no numbers.")
    names = head[top - 1] if top > sheet.comments else []
    joined = [",".join(row) for row in head[top:] if any(row)]
    if len(names) == 1 and sheet.separator == "," and all(map(_SPLIT.fullmatch, joined)):
        raise ValueError(
            f"{sheet.name}, row {top + 1}: {joined[0]!r} under one name may be one number or two. "
            "Use a decimal point, or name both columns."
        )
    rows, columns = sheet.body(top, usual_width(head[top:]))
    _refuse_totals(sheet, rows, columns)
    used = [j for j, cells in enumerate(columns) if _has_content(cells)]
    if len(used) == 1:
        refuse_unclear(sheet, rows, columns[used[0]], is_value=labels is not None)
    block = columns[used[0] : used[-1] + 1]
    labels = labels or _labels(sheet, names[used[0] : used[-1] + 1], block)
    down, across = int(labels in ("row", "both")), int(labels in ("column", "both"))
    if len(rows) == down or len(block) == across:
        raise ValueError(f"{sheet.name} holds nothing but its labels.")
    cells = pa.concat_arrays([cells[down:] for cells in block[across:]])
    (values,), mark = _convert(sheet, [cells])
    numbers = _floats(pd.Series(values), mark).reshape(-1, len(rows) - down).T
    if not np.isfinite(numbers).all():
        i, j = np.argwhere(~np.isfinite(numbers))[0] + (down, used[0] + across)
        fault = f"{sheet.name}, row {rows[i]}, column {j + 1}: {_complaint(columns[j][i].as_py())}"
        raise ValueError(fault + (_CORNER if i == j == 0 and len(block) > 1 else ""))
    return np.ascontiguousarray(numbers)


def fold(name: Hashable) -> str:
    """A name without its letter case, its spacing and the way its accents are encoded."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


def find_column(frame: pd.DataFrame, name: Hashable) -> Hashable | None:
    """The label of the column called `name`, in any letter case, or None."""
    if frame.columns.is_unique and name in frame.columns:  # A search would be quadratic in the columns.
        return name
    found = [label for label in frame.columns if label == name]
    found = found or [label for label in frame.columns if fold(label) == fold(name).lstrip("# ")]
    if len(found) > 1:
        raise ValueError(f"{source(frame)} has {len(found)} columns called {name!r}. Rename all but one.")
    return found[0] if found else None


def column(frame: pd.DataFrame, name: Hashable) -> pd.Series:
    """The column called `name`, in any letter case."""
    if (label := find_column(frame, name)) is None:
        listed = ", ".join(map(str, frame.columns[:30])) + (", ..." if frame.shape[1] > 30 else "")
        raise ValueError(f"{source(frame)} has no column {name!r}. Its columns are: {listed}.")
    return frame[label]


def own_names(frame: pd.DataFrame, names: Iterable[str]) -> list[str]:
    """The names as the table spells them, where that is clear. It takes one pass, however many they are."""
    spellings: dict[str, list[str]] = {}
    for label in frame.columns:
        spellings.setdefault(fold(label), []).append(label)
    return [found[0] if len(found := spellings.get(fold(name), [])) == 1 else name for name in names]


def absent(frame: pd.DataFrame, name: Hashable) -> NDArray[np.bool_]:
    """Which cells of a column are empty or NA."""
    cells = column(frame, name)
    missing = cells.isna() if pd.api.types.is_numeric_dtype(cells) else cells.isna() | cells.isin(MISSING)
    return missing.to_numpy(dtype=bool)


def numeric_column(frame: pd.DataFrame, name: Hashable, *, missing: bool = False) -> NDArray[np.float64]:
    """A column of finite numbers. With `missing`, empty cells are allowed and give NaN."""
    cells = column(frame, name)
    values = _floats(cells, frame.attrs.get("decimal", "."))
    bad = ~np.isfinite(values)
    if missing and bad.any():
        bad &= ~absent(frame, name)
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


def _typed_frame(path: Path, keep_index: bool) -> pd.DataFrame | None:
    """The table in a format that records its own names and types, or None for any other."""
    if (read := _TYPED.get(Path(path.name.lower().removesuffix(".gz")).suffix)) is None:
        return None
    content = io.BytesIO(file_bytes(path))
    try:
        frame = read(content)
    except Exception as error:  # These parsers meet a damaged file with errors of many kinds.
        raise ValueError(f"{path.name} is damaged, or is not what its ending says: {error}") from None
    if frame.empty:
        raise ValueError(f"{path.name} is empty.")
    if keep_index:
        frame = frame.reset_index([name for name in frame.index.names if name and name not in frame])
    frame.index = pd.RangeIndex(1, len(frame) + 1, name="row")
    frame.attrs = {"source": path.name}
    return frame


def _frame(sheet: Sheet) -> pd.DataFrame:
    top = _header_row(sheet)
    rows, columns = sheet.body(top + 1, usual_width(sheet.head[top:]))
    if not len(rows):
        raise ValueError(f"{sheet.name} has column names but no rows below them.")
    _refuse_totals(sheet, rows, columns)
    named = _name_columns(sheet, _with_row_names(sheet, sheet.head[top], columns), rows, columns)
    values, mark = _convert(sheet, list(named.values()))
    frame = pd.DataFrame(dict(zip(named, values, strict=True)), copy=False)
    frame.index = pd.Index(rows, name="row")
    if len(named) == 1 and pd.api.types.is_numeric_dtype(frame.iloc[:, 0]):
        refuse_unclear(sheet, rows, *named.values())
    frame.attrs.update(source=sheet.name, decimal=mark)
    return frame


def _header_row(sheet: Sheet) -> int:
    """The fullest row above the data. Titles, notes and names of groups of columns fill fewer cells."""
    rows = sheet.head
    filled = {i: {j for j, cell in enumerate(row) if cell} for i, row in enumerate(rows) if any(row)}
    lower = list(filled.values())[len(filled) // 2 :]
    used = {j for j in set().union(*lower) if 2 * sum(j in cells for cells in lower) > len(lower)}
    full = (i for i in filled if i >= sheet.comments and used <= filled[i])
    data = next((i for i in full if any(map(is_number, rows[i]))), None)
    above = [i for i in filled if data is None or i < data]
    if not above:
        if all(is_number(cell) or cell in MISSING for cell in rows[min(filled)]):
            raise ValueError(f"{sheet.name} starts with numbers. Add a row of column names above them.")
        return min(filled)
    if len(used) == 1 and data is not None:
        return next((i for i in reversed(above) if not any(map(_meant_as_number, rows[i]))), above[0])

    def rank(i: int) -> tuple[bool, bool, int, int]:
        gaps_above = 0 if data is None else i - above.index(i)
        return not any(map(is_number, rows[i])), i >= sheet.comments, len(filled[i] & used), gaps_above

    return max(above, key=rank)


def _with_row_names(sheet: Sheet, header: list[str], columns: list[pa.Array]) -> list[str]:
    """The header, with the cell that R's write.table leaves out above its row numbers."""
    # R quotes a row's number but no other. Unquoted, the spare cell could come from a decimal comma.
    mark = re.escape(sheet.separator)
    quoted = re.search(rf'[\r\n]"\d+"{mark}([^\r\n]*{mark})?-?\d', sheet.text[:PROBE])
    numbered = quoted or (mark != "," and len(columns[0]) > 2 and _counts(columns[0][:1000].to_pylist()))
    lacks_one = len(header) == len(columns) - 1 and _has_content(columns[-1])
    return ["", *header] if numbered and lacks_one else header


def _with_orders_apart(header: list[str]) -> list[str]:
    """A table of convergence has a column `rate` after each error. Each is named after that error."""
    repeated = {
        name for name in header if name.lower() in ("rate", "order", "eoc") and header.count(name) > 1
    }
    pairs = zip(["", *header], header, strict=False)
    return [f"{name} of {before}" if name in repeated and before else name for before, name in pairs]


def _name_columns(
    sheet: Sheet, header: list[str], rows: NDArray, columns: list[pa.Array]
) -> dict[str, pa.Array]:
    if any(header[len(columns) :]) or any(map(_has_content, columns[len(header) :])):
        raise ValueError(
            f"{sheet.name}, row {rows[0]}: found {len(columns)} cells under {len(header)} column names. "
            "Name every column, and put a cell that holds the separator in quotes."
        )
    named: dict[str, pa.Array] = {}
    for j, (name, cells) in enumerate(zip(_with_orders_apart(header), columns, strict=False), start=1):
        if name.lstrip("# ") in named:
            raise ValueError(f"{sheet.name} has two columns called {name!r}. Rename one.")
        if name or _has_content(cells):
            named[name.lstrip("# ") or f"column {j}"] = cells
    return named


def _refuse_totals(sheet: Sheet, rows: NDArray, columns: list[pa.Array]) -> None:
    for cells in columns:
        last = cells[-1].as_py()
        if len(rows) > 2 and _TOTAL.fullmatch(last) and pc.index(cells, last).as_py() == len(rows) - 1:
            raise ValueError(f"{sheet.name}, row {rows[-1]}: {last!r} looks like a row of totals. Remove it.")


def _convert(sheet: Sheet, cells_by_column: list[pa.Array]) -> tuple[list[NDArray | pd.Series], str | None]:
    """Each column as numbers if it can be, or else as text; and the decimal mark of the file."""
    columns = [pc.if_else(pc.is_in(cells, pa.array(MISSING)), None, cells) for cells in cells_by_column]
    plain = [plain_numbers(cells) for cells in columns]
    numeric = [all(map(is_number, cells.drop_null()[:20].to_pylist())) for cells in columns]
    # Only a fraction, or a number that Python cannot read, can tell which mark the file uses.
    odd = [starts_so and values is None for starts_so, values in zip(numeric, plain, strict=True)]
    mark = decimal_mark([cells if whole else cells[:1000] for cells, whole in zip(columns, odd, strict=True)])
    # Where semicolons separate, commas are decimal, and a point may well group thousands.
    points_are_safe = sheet.is_workbook or mark == "." or (mark is None and sheet.separator != ";")
    if mark == "," == sheet.separator:  # A quoted "1,2" may be a list, so it settles only its own column.
        mark = None
    converted: list[NDArray | pd.Series] = []
    for cells, values, is_odd in zip(columns, plain, odd, strict=True):
        may_be_grouped = values is not None and not points_are_safe
        if is_odd or (may_be_grouped and pc.match_substring(cells, ".").true_count):
            commas = sheet.separator == ";" and is_odd
            typed = typed_numbers(cells, decimal_mark([cells]) or mark or ("," if commas else None))
            values = typed if np.count_nonzero(np.isnan(typed)) == cells.null_count else None
        converted.append(cells.to_pandas() if values is None else values)
    return converted, mark


def _floats(cells: pd.Series, mark: str | None) -> NDArray[np.float64]:
    """Cells as floats, with NaN for any that is no number."""
    if pd.api.types.is_numeric_dtype(cells):
        return cells.to_numpy(dtype=float, na_value=np.nan, copy=True)
    text = pc.utf8_trim_whitespace(pa.array(cells.astype(str), pa.large_string(), from_pandas=True))
    return typed_numbers(text, decimal_mark([text]) or mark).astype(float)


def _complaint(cell: object) -> str:
    if pd.api.types.is_scalar(cell) and (pd.isna(cell) or cell in MISSING):
        return "the cell is empty or NA, and a number is needed."
    text = str(cell)
    if re.match(numerals.TWO_READINGS, bare := text.removeprefix(numerals.AS_TEXT)):
        readings = f"{bare.replace(',', '.')} or {re.sub('[.,]', '', bare)}"
        return f"{bare!r} may mean {readings}. Store it as a number, or save with commas and no grouping."
    if is_number(text):
        return f"{text!r} has another decimal mark than the other cells, or is out of range."
    return f"{text[:40]!r} is not a finite number."


def _has_content(cells: pa.Array) -> bool:
    return bool(pc.any(pc.not_equal(cells, "")).as_py())


def _meant_as_number(cell: str) -> bool:
    """Whether a cell is a number, or what stands where one has failed. Such a cell is no label."""
    return bool(cell) and (is_number(cell) or cell in MISSING or bool(_BROKEN_NUMBER.fullmatch(cell)))


def _counts(cells: list[str]) -> bool:
    """Whether the cells number the rows, from 0 or from 1."""
    return len(cells) > 1 and any(cells == [str(i + start) for i in range(len(cells))] for start in (0, 1))


def _labels(sheet: Sheet, names: list[str], block: list[pa.Array]) -> str:
    """The edges that cannot be values, as they hold text, or lie beside or under a cell with no number."""
    corner, *down = block[0][:1000].to_pylist()
    across = [cells[0].as_py() for cells in block[1:1000]]
    if not down or not across:
        return "none"
    if all(down) and not any(map(_meant_as_number, [corner, *down])):
        return "column" if corner else "both"
    same_axes = down == across and len(set(down)) == len(down) > 1
    if not _meant_as_number(corner) and (same_axes or (not corner and _counts(down))):
        return "both"
    unnamed = [bool(name) for name in _with_row_names(sheet, names, block)] == [False] + [True] * len(across)
    return "column" if unnamed else "none"
