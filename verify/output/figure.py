"""A figure fit for a paper, as PDF, SVG or PNG."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from _qdepth_base.files import StrPath, file_format, write_whole

if TYPE_CHECKING:
    import matplotlib.figure

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
# Without dates, the same numbers give the same bytes.
FORMATS: dict[str, dict[str, None]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}
STYLE: dict[Any, Any] = {
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 9,
    "font.size": 9,
    "image.cmap": "cividis",
    "legend.fontsize": 8,
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "savefig.dpi": 200,
    "svg.hashsalt": "qdepth",
}


@dataclass(frozen=True)
class Figure:
    """A drawing that is made when it is saved, in colour-blind-safe colours and fonts that publishers accept.

    Attributes:
        name: Names its files in a report.
        caption: Plain text, with maths between dollar signs.
        draw: Draws on an empty matplotlib figure.
        size: Width and height in inches.

    Examples:
        >>> figure = Figure("line", "The line $y = x$.", lambda canvas: canvas.subplots().plot([0, 1]))
        >>> figure.save("line.svg")
    """

    name: str
    caption: str
    draw: Callable[[matplotlib.figure.Figure], object] = field(repr=False)
    size: tuple[float, float] = (5.5, 3.6)

    def render(self, endings: Iterable[str] = FORMATS) -> dict[str, bytes]:
        """The contents of a file for each ending, from one drawing."""
        import matplotlib.figure
        import matplotlib.style

        files = {}
        with matplotlib.style.context(["default", STYLE]):
            canvas = matplotlib.figure.Figure(figsize=self.size, layout="constrained")
            self.draw(canvas)
            for ending in endings:
                content = io.BytesIO()
                canvas.savefig(content, format=ending, metadata=FORMATS[ending])
                # The first layout serves the other formats too. With "none", each would still be drawn twice.
                canvas.set_layout_engine(None)
                files[ending] = content.getvalue()
        return files

    def save(self, path: StrPath) -> None:
        """Write a .pdf, .svg or .png file."""
        ending = file_format(path, FORMATS, "a figure")
        write_whole(path, self.render([ending])[ending])

    def _repr_png_(self) -> bytes:
        return self.render(["png"])["png"]
