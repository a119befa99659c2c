"""A text file or a workbook as rows of cells, each row with its number in the file."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from bs4.dammit import UnicodeDammit
from numpy.typing import NDArray

from qdepth.data.numerals import is_number

HEAD_ROWS = 200
"""The separator and the header are judged from this many rows."""

Rows = list[list[str]]


@dataclass(frozen=True)
class Sheet:
    """Separated text, and its first rows as stripped cells. A workbook is brought to the same form."""

    name: str
    text: str
    separator: str
    head: Rows
    is_workbook: bool = False

    def body(self, start: int, width: int) -> tuple[NDArray[np.int64], list[pa.Array]]:
        """The numbers, counted from 1, and the columns of the filled rows from `head[start]` on."""
        skipped: list[pyarrow.csv.InvalidRow] = []
        ragged: list[pyarrow.csv.InvalidRow] = []

        def sort_out(row: pyarrow.csv.InvalidRow) -> str:
            empty = not row.text.replace(self.separator, "").replace('"', "").strip()
            (skipped if row.number <= start or empty else ragged).append(row)
            return "error" if ragged else "skip"

        names, data = [str(j) for j in range(width)], (self.text + "\n").encode()
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                # Arrow numbers the rows only when it reads on one thread.
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=sort_out,
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
            )
        except pa.ArrowInvalid as error:
            raise ValueError(self._ragged(ragged[0]) if ragged else f"{self.name}: {error}") from None
        numbers = np.delete(np.arange(1, len(table) + len(skipped) + 1), [row.number - 1 for row in skipped])
        if len(table) and table[-1][-1].as_py().endswith("\n") and self.text.count('"') % 2:
            raise ValueError(f"{self.name}, row {numbers[-1]}: a quotation mark opens and never closes.")
        columns = [pc.utf8_trim_whitespace(cells).combine_chunks() for cells in table.columns]
        if f'{self.separator} "' in self.text:
            columns = [pc.replace_substring_regex(cells, r'^"\s*(.*?)\s*"$', r"\1") for cells in columns]
        filled = sum(pc.binary_length(cells).to_numpy() for cells in columns) > 0
        kept = (numbers > start) & filled
        return numbers[kept], [cells.filter(kept) for cells in columns]

    def _ragged(self, row: pyarrow.csv.InvalidRow) -> str:
        if row.text.count('"') % 2:
            return f"{self.name}, row {row.number}: a quotation mark opens and never closes."
        split = row.actual_columns > row.expected_columns and self.separator == ","
        advice = "Put a cell that holds a comma in quotes." if split else "Mend or remove the row."
        return (
            f"{self.name}, row {row.number}: expected {row.expected_columns} cells but found "
            f"{row.actual_columns}, in {row.text[:60]!r}. {advice}"
        )


def open_sheet(path: Path) -> Sheet:
    """Read a workbook, or text separated by commas, semicolons, tabs, bars or spaces."""
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        text = _workbook_text(path)
        return Sheet(path.name, text, ",", _head(text, ","), is_workbook=True)
    # A byte-order mark decides; otherwise it is UTF-8 if it can be, or what Excel writes on Windows.
    decoded = UnicodeDammit(path.read_bytes() or b"\n", user_encodings=["utf-8", "cp1252"]).unicode_markup
    if decoded is None or "\0" in decoded:
        raise ValueError(f"{path.name} is not a table that can be read. Save it as CSV (UTF-8) or .xlsx.")
    # Excel's hint and a Markdown fence become empty rows, so that the others keep their numbers.
    text = re.sub(r"\A(sep=.|```\w*)(?=[\r\n])", "", decoded).rstrip("\r\n").removesuffix("```")
    try:
        heads = {separator: _head(text, separator) for separator in "\t;,|"}
    except csv.Error as error:
        raise ValueError(f"{path.name} is not a table: {error}. Is a quotation mark left open?") from None
    if splitting := [separator for separator, head in heads.items() if usual_width(head) > 1]:
        separator = max(splitting, key=lambda separator: _plausibility(heads[separator]))
        return Sheet(path.name, text, separator, heads[separator])
    spaced = [row[0].split(" ") for row in heads["\t"] if row]
    if usual_width(spaced) > 1 and any(sum(map(is_number, row)) > 1 for row in spaced):
        text = re.sub(" +", "\t", re.sub(r"(?m)^(# )? *| +(?=\r?$)", "", text))
    return Sheet(path.name, text, "\t", _head(text, "\t"))


def usual_width(rows: Rows) -> int:
    """The commonest number of cells in a filled row. Later rows win a tie, as titles come first."""
    widths = Counter(len(row) for row in reversed(rows) if any(row))
    return widths.most_common(1)[0][0] if widths else 0


def _head(text: str, separator: str) -> Rows:
    lines = (line.group() for line in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in islice(rows, HEAD_ROWS)]


def _plausibility(rows: Rows) -> tuple[float, int]:
    """The wrong separator leaves numbers stuck to their neighbours, and rows of many widths."""
    cells = [cell for row in rows for cell in row[:50] if cell]
    width = usual_width(rows)
    return sum(map(is_number, cells)) / len(cells), sum(len(row) == width for row in rows)


def _workbook_text(path: Path) -> str:
    """The one sheet that holds a table, as CSV. Formulas give the values that were saved with them."""
    import openpyxl

    sheets = {}
    with path.open("rb") as file:
        try:
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # Some programs record a range that is too small.
                if sheet.sheet_state == "visible":
                    sheets[sheet.title] = list(sheet.values)
        except (BadZipFile, KeyError, ParseError, OSError):
            raise ValueError(f"{path.name} is damaged, or is not an .xlsx workbook.") from None
    tables = [
        title
        for title, rows in sheets.items()
        if any(is_number(str(cell)) for row in rows[:HEAD_ROWS] for cell in row)
    ]
    if len(tables) > 1:
        raise ValueError(
            f"{path.name} has numbers on several sheets: {', '.join(tables)}. Save one by itself."
        )
    rows = sheets[tables[0]] if tables else max(sheets.values(), key=len, default=[])
    width, text = max(map(len, rows), default=0), io.StringIO()
    csv.writer(text).writerows([*row, *[None] * (width - len(row))] for row in rows)
    return text.getvalue()
