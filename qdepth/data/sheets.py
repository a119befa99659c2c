"""A text file or a workbook as rows of cells, each row with its number in the file."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from bs4.dammit import UnicodeDammit
from numpy.typing import NDArray

from qdepth.data.limits import MAX_TABLE_BYTES, require_bytes, require_shape
from qdepth.data.numerals import is_number
from qdepth.data.workbooks import workbook_text

HEAD_ROWS = 200
"""The separator and the header are judged from this many rows."""

PROBE = 10_000
"""The separator is judged from this many characters of each line."""

WORKBOOKS = (".xlsx", ".xlsm")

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
        require_shape(self.name, 1 + (self.text.count("\n") or self.text.count("\r")), width)
        numbers, table = self._parse(start, width)
        first = int(numbers.searchsorted(start, side="right"))
        numbers, columns = numbers[first:], [_bare(cells.combine_chunks()) for cells in table[first:].columns]
        if f'{self.separator} "' in self.text:
            columns = [pc.replace_substring_regex(cells, r'^"\s*(.*?)\s*"$', r"\1") for cells in columns]
        filled = np.zeros(len(numbers), bool)
        for cells in columns:
            filled |= pc.binary_length(cells).to_numpy() > 0
            if filled.all():
                return numbers, columns
        return numbers[filled], [cells.filter(filled) for cells in columns]

    def _parse(self, start: int, width: int) -> tuple[NDArray[np.int64], pa.Table]:
        """The rows that have `width` cells, with their numbers. Others must be titles, or empty."""
        skipped: list[int] = []
        ragged: list[pyarrow.csv.InvalidRow] = []

        def sort_out(row: pyarrow.csv.InvalidRow) -> str:
            if row.number > start and row.text.replace(self.separator, "").replace('"', "").strip():
                ragged.append(row)
                return "error"
            skipped.append(row.number - 1)
            return "skip"

        names = [str(j) for j in range(width)]
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader((self.text + "\n").encode()),
                # Arrow numbers the rows only when it reads on one thread.
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=sort_out,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False
                ),
            )
        except pa.ArrowInvalid as error:
            raise ValueError(self._ragged(ragged[0]) if ragged else f"{self.name}: {error}") from None
        numbers = np.delete(np.arange(1, len(table) + len(skipped) + 1), skipped)
        if len(table) and table[-1][-1].as_py().endswith("\n") and self.text.count('"') % 2:
            raise ValueError(f"{self.name}, row {numbers[-1]}: a quotation mark opens and never closes.")
        return numbers, table

    def _ragged(self, row: pyarrow.csv.InvalidRow) -> str:
        if row.text.count('"') % 2:
            return f"{self.name}, row {row.number}: a quotation mark opens and never closes."
        split = row.actual_columns > row.expected_columns and self.separator == ","
        advice = "Put a cell that holds a comma in quotes." if split else "Mend or remove the row."
        return (
            f"{self.name}, row {row.number}: expected {row.expected_columns} cells but found "
            f"{row.actual_columns}, in {row.text[:60]!r}. {advice}"
        )


def open_sheet(path: Path, title: str | None = None) -> Sheet:
    """Read a workbook's sheet, or text separated by commas, semicolons, tabs, bars or spaces."""
    if path.suffix.lower() in WORKBOOKS:
        text, separator = workbook_text(path, title), ","
    elif title is not None:
        raise ValueError(f"{path.name} is not an .xlsx workbook, so it has no sheet {title!r}.")
    else:
        text, separator = _text(path), None
    try:
        text, separator = (text, separator) if separator else _separated(text)
        head = _head(_lines(text), separator)
    except csv.Error as error:
        raise ValueError(f"{path.name} is not a table: {error}. Is a quotation mark left open?") from None
    return Sheet(path.name, text, separator, head, path.suffix.lower() in WORKBOOKS)


def usual_width(rows: Rows) -> int:
    """The commonest number of cells in a filled row. Later rows win a tie, as titles come first."""
    widths = Counter(len(row) for row in reversed(rows) if any(row))
    return widths.most_common(1)[0][0] if widths else 0


def _text(path: Path) -> str:
    require_bytes(path.name, path.stat().st_size, MAX_TABLE_BYTES)
    if not (content := path.read_bytes()):
        raise ValueError(f"{path.name} is empty.")
    # A byte-order mark decides; otherwise it is UTF-8 if it can be, or what Excel writes on Windows.
    text = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup
    if text is None or "\0" in text:
        raise ValueError(f"{path.name} is not a table that can be read. Save it as CSV (UTF-8) or .xlsx.")
    # Excel's hint and a Markdown fence become empty rows, so that the others keep their numbers.
    hint = re.match(r"(sep=.|```\w*)(?=[\r\n])", text)
    return text[hint.end() if hint else 0 :].rstrip("\r\n").removesuffix("```")


def _separated(text: str) -> tuple[str, str]:
    """The text and its separator. Runs of spaces between numbers become tabs."""
    lines = [line[:PROBE] for line in islice(_lines(text), HEAD_ROWS)]
    heads = {separator: _head(lines, separator) for separator in "\t;,|"}
    if splitting := [separator for separator, head in heads.items() if usual_width(head) > 1]:
        return text, max(splitting, key=lambda separator: _plausibility(heads[separator]))
    spaced = [row[0].split(" ") for row in heads["\t"] if row]
    if usual_width(spaced) > 1 and any(sum(map(is_number, row)) > 1 for row in spaced):
        text = re.sub(" +", "\t", re.sub(r"(?m)^(# )? *| +(?=\r?$)", "", text))
    return text, "\t"


def _lines(text: str) -> Iterator[str]:
    return (line.group() for line in re.finditer(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n", text))


def _head(lines: Iterable[str], separator: str) -> Rows:
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [list(map(str.strip, row)) for row in islice(rows, HEAD_ROWS)]


def _bare(cells: pa.Array) -> pa.Array:
    """Cells without the spaces round them. Read as signed, a byte of any kind of space is at most 32."""
    spaced = np.frombuffer(cells.buffers()[2] or b"", np.int8).min(initial=127) <= 32
    return pc.utf8_trim_whitespace(cells) if spaced else cells


def _plausibility(rows: Rows) -> tuple[int, int]:
    """The wrong separator leaves digits stuck to their neighbours, and rows of many widths."""
    width = usual_width(rows)
    in_numbers = sum(len(cell) for row in rows for cell in row[:50] if is_number(cell))
    return in_numbers, sum(len(row) == width for row in rows)
