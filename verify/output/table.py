"""The one table type, for the terminal, Markdown, CSV, JSON, HTML and LaTeX."""

from __future__ import annotations

import csv
import io
import json
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from _qdepth_base.files import StrPath, file_format, write_whole
from verify.output.cells import Cell, Formula, Interval, Latex, as_cell, cell_text, plain, split_maths

if TYPE_CHECKING:
    import pandas as pd

FORMATS = {"tex": "latex", "md": "markdown", "csv": "csv", "html": "page", "json": "json", "txt": "text"}


@dataclass(frozen=True)
class Table:
    """Rows of cells under named columns.

    A cell is text, a number, None, a `Formula`, an `Interval` or `Latex`. Text stays text in every format.
    CSV and JSON keep every digit; the other formats round to four. In CSV, text that a spreadsheet
    would run gets a leading apostrophe.

    Attributes:
        name: Names its files in a report.
        columns: The headings.
        rows: A cell for each column in each row.
        caption: Plain text, with maths between dollar signs.
        keys: How many leading columns identify a row. LaTeX repeats them if it must split the table.

    Examples:
        >>> print(Table("errors", ["m", "error"], [[100, 1 / 3]]).markdown(), end="")
        | m | error |
        | --: | --: |
        | 100 | 0.3333 |
    """

    name: str
    columns: Sequence[str | Formula]
    rows: Sequence[Sequence[Any]]
    caption: str = ""
    keys: int = 1

    def __post_init__(self) -> None:
        object.__setattr__(
            self, "columns", [c if isinstance(c, Formula | Latex) else str(c) for c in self.columns]
        )
        object.__setattr__(self, "rows", [[as_cell(value) for value in row] for row in self.rows])
        if not self.columns:
            raise ValueError(f"The table {self.name!r} has no columns.")
        for number, row in enumerate(self.rows, start=1):
            if len(row) != len(self.columns):
                raise ValueError(
                    f"Row {number} of {self.name!r} has {len(row)} cells for {len(self.columns)} columns."
                )

    @classmethod
    def from_frame(cls, name: str, frame: pd.DataFrame, caption: str = "") -> Table:
        """The columns of a DataFrame, and its index if that has a name. Missing values are left blank."""
        frame = frame.reset_index() if any(frame.index.names) else frame
        return cls(name, list(frame.columns), frame.astype(object).where(frame.notna(), None).values, caption)

    def _numeric(self) -> list[bool]:
        return [
            not any(isinstance(row[i], str | Formula) for row in self.rows) for i in range(len(self.columns))
        ]

    def text(self, width: int | None = None) -> str:
        """Aligned columns for a terminal, wrapped to `width` or to the terminal's own."""
        from rich import box, console, table

        grid = table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for column, numeric in zip(self.columns, self._numeric(), strict=True):
            grid.add_column(_one_line(column), justify="right" if numeric else "left", overflow="fold")
        for row in self.rows:
            grid.add_row(*map(_one_line, row))
        page = io.StringIO()
        width = width or terminal_width()
        screen = console.Console(
            file=page, width=width, color_system=None, markup=False, emoji=False, force_jupyter=False
        )
        screen.print(grid)
        if self.caption:
            screen.print("\n" + "".join(map(cell_text, split_maths(self.caption))))
        return "\n".join(line.rstrip() for line in page.getvalue().splitlines())

    def markdown(self) -> str:
        """A pipe table, with maths between dollar signs."""
        rule = ["--:" if numeric else ":--" for numeric in self._numeric()]
        header, *rows = ([_markdown(cell) for cell in row] for row in [self.columns, *self.rows])
        grid = "".join(f"| {' | '.join(row)} |\n" for row in [header, rule, *rows])
        return grid + (f"\n{''.join(map(_markdown, split_maths(self.caption)))}\n" if self.caption else "")

    def csv(self) -> str:
        """Comma-separated values. A column of intervals is followed by columns for their two ends."""
        ranged = [any(isinstance(row[i], Interval) for row in self.rows) for i in range(len(self.columns))]
        names = zip(map(cell_text, self.columns), ranged, strict=True)
        lines: list[list[Cell]]
        lines = [[name + end for name, wide in names for end in ("", " low", " high")[: 1 + 2 * wide]]]
        for row in self.rows:
            lines.append([v for cell, wide in zip(row, ranged, strict=True) for v in _fields(cell, wide)])
        page = io.StringIO()
        csv.writer(page, lineterminator="\n").writerows([_inert(value) for value in line] for line in lines)
        return page.getvalue()

    def to_dict(self) -> dict[str, Any]:
        """What `json` writes."""
        columns = [cell_text(column) for column in self.columns]
        return {"name": self.name, "caption": self.caption, "columns": columns, "rows": plain(self.rows)}

    def json(self) -> str:
        """One object with `name`, `caption`, `columns` and `rows`."""
        return json.dumps(self.to_dict(), ensure_ascii=False, allow_nan=False) + "\n"

    def html(self) -> str:
        """A `<table>` element with its maths typeset."""
        from verify.output.pages import render

        return render("table.html", table=self, numeric=self._numeric())

    def page(self) -> str:
        """A whole web page that holds the table."""
        from verify.output.pages import render

        return render("table_page.html", table=self)

    def latex(self) -> str:
        r"""A fragment for \input that needs only booktabs and amsmath, and fits an article's text width.

        To fit, it shrinks the type, wraps text, and if need be carries columns over to a second block.
        A character that LaTeX's standard fonts lack prints as its code point.
        """
        from verify.output.latex_table import latex_table

        return latex_table(self.columns, self.rows, self._numeric(), self.caption, self.keys)

    def render(self, ending: str) -> bytes:
        """The contents of a file with this ending."""
        return getattr(self, FORMATS[ending])().encode()

    def save(self, path: StrPath) -> None:
        """Write a .tex, .md, .csv, .html, .json or .txt file."""
        write_whole(path, self.render(file_format(path, FORMATS, "a table")))

    def __str__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        return self.html()


def terminal_width() -> int:
    """In columns. Output that goes to no terminal is set wide."""
    return shutil.get_terminal_size((160, 24)).columns


def _one_line(cell: Cell) -> str:
    """Control characters become spaces, so that no text can break a row or steer a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", cell_text(cell))


def _markdown(cell: Cell) -> str:
    if isinstance(cell, Formula):
        return "$" + cell.latex.replace(r"\|", r"\Vert ").replace("|", r"\vert ").strip() + "$"
    if isinstance(cell, Latex):
        return "".join(
            _markdown(part if isinstance(part, Formula) else str(part)) for part in split_maths(cell)
        )
    if not isinstance(cell, str):
        return cell_text(cell)
    text = re.sub(r"([\\`*_\[\]|$~])", r"\\\1", _one_line(cell))
    return text.replace("&", "&amp;").replace("<", "&lt;")


def _fields(cell: Cell, wide: bool) -> Sequence[Cell]:
    if isinstance(cell, Interval):
        return plain([cell.centre, cell.low, cell.high])
    return [cell.text if isinstance(cell, Formula) else cell, None, None][: 1 + 2 * wide]


def _inert(value: Cell) -> Cell:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    if not isinstance(value, str) or re.fullmatch(r"[-+]([\d.]+|inf)", value):
        return value
    return "'" + value if re.match(r"\s*[-=+@]", value) else value
