"""What the results of judging and of fitting share when they are printed or saved."""

from collections.abc import Callable, Iterable

from _qdepth_base.files import StrPath, file_format
from verify.output import figure as figures
from verify.output import table as tables


def labelled(lines: Iterable[tuple[str, str | None]]) -> str:
    """Each text beside its label, in two columns. An empty text is left out."""
    indent = "\n" + " " * 9
    return "\n".join(f"{label:<8} {indent.join(text.splitlines())}" for label, text in lines if text)


def save_exhibit(
    path: StrPath, figure: Callable[[], figures.Figure], table: Callable[[], tables.Table], what: str
) -> None:
    """Write the figure or the table, according to the file's ending."""
    ending = file_format(path, [*figures.FORMATS, *tables.FORMATS], what)
    (figure() if ending in figures.FORMATS else table()).save(path)
