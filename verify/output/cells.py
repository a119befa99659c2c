"""What a table's cell may hold, and how numbers read."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from verify.output.dollars import MATHS

DIGITS = 4


@dataclass(frozen=True)
class Formula:
    """Maths in a table's cell or heading.

    Attributes:
        latex: What is typeset, without dollar signs.
        text: What the terminal, CSV and JSON show.

    Examples:
        >>> verify.Table("rates", ["rate"], [[Formula("m^{-1}", "1/m")]]).csv().split()
        ['rate', '1/m']
    """

    latex: str
    text: str


@dataclass(frozen=True)
class Interval:
    """An interval, with the estimate that it surrounds if there is one.

    Attributes:
        low: The lower end.
        high: The upper end.
        centre: The estimate, or None.

    Examples:
        >>> verify.Table("fits", ["slope"], [[Interval(1.9, 2.1, 2.0)]]).markdown().splitlines()[-1]
        '| 2 [1.9, 2.1] |'
    """

    low: float
    high: float
    centre: float | None = None


class Slope(Interval):
    """The interval of an exponent. It prints with three decimals, since 1.003 must not read as 1."""


class Latex(str):
    r"""Text that its author wrote in LaTeX, such as a label with maths and a citation.

    A `.tex` table holds it unchanged. As a string, and so in other formats, it keeps its maths and shows a
    citation by its key.

    Args:
        source: The LaTeX, with maths between dollar signs.

    Examples:
        >>> print(Latex(r"UCB, $K \ge 2$~\cite{auer02}"))
        UCB, $K \ge 2$ [auer02]
    """

    source: str

    def __new__(cls, source: str) -> "Latex":
        bare = re.sub(r"\\.", "", source)
        is_matched = bare.count("{") == bare.count("}") and bare.count("$") % 2 == 0
        if not is_matched or re.search("[%#]", bare) or "&" in "".join(bare.split("$")[::2]):
            raise ValueError(
                f"The LaTeX {source} would break its table. Match its braces and dollar signs, "
                r"and write \%, \# and \& for those signs."
            )
        parts = (
            f"${part.text}$" if isinstance(part, Formula) else _untypeset(part)
            for part in split_maths(source)
        )
        text = super().__new__(cls, "".join(parts))
        text.source = source
        return text

    def __getnewargs__(self) -> tuple[str]:
        return (self.source,)


def _untypeset(latex: str) -> str:
    cited = re.sub(r"\\[a-z]*cite[a-z]*\*?(?:\[[^\]]*\])*\{([^}]*)\}", r"[\1]", latex)
    plain_text = re.sub(r"\\(?:text[a-z]{2}|emph|(?:eq|c|C)?ref)(?=\{)|(?<!\\)[{}]", "", cited)
    return re.sub(r"\\([%#&_${} ])", r"\1", plain_text).replace("~", " ")


Cell = str | float | Formula | Interval | None


def as_cell(value: object) -> Cell:
    """A cell from any value. What is neither a number nor maths becomes text."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real):
        return float(value)
    return value if value is None or isinstance(value, Formula | Interval | Latex) else str(value)


def number_text(value: float, digits: int = DIGITS) -> str:
    """Counts in full up to 10^15, and other numbers to `digits` significant figures."""
    if isinstance(value, int) and abs(value) < 10**15:
        return f"{value:,}" if abs(value) >= 10_000 else str(value)
    # Decimal, because a sample size can pass the largest float.
    text = f"{Decimal(value):.{digits - 1}e}" if isinstance(value, int) else f"{value:.{digits}g}"
    return re.sub(r"\.?0*e\+?(-?)0*", r"e\1", text)


def interval_texts(cell: Interval) -> list[str]:
    """Low, high and perhaps centre, with as many figures as it takes to tell the ends apart."""
    values = [float(v) for v in (cell.low, cell.high, cell.centre) if v is not None]
    if isinstance(cell, Slope):
        return [f"{value:z.3f}" for value in values]
    digits = next((n for n in range(3, 18) if f"{values[0]:.{n}g}" != f"{values[1]:.{n}g}"), 3)
    return [number_text(value, digits) for value in values]


def cell_text(cell: Cell) -> str:
    """A cell as people read it where nothing is typeset."""
    if isinstance(cell, Interval):
        low, high, *centre = interval_texts(cell)
        return " ".join([*centre, f"[{low}, {high}]"])
    if isinstance(cell, Formula):
        return cell.text
    if isinstance(cell, int | float):
        return number_text(cell)
    return cell or ""


def split_maths(prose: str) -> list[str | Formula]:
    """Split prose at its $maths$.

    A dollar sign is text if it opens before a space, never closes, or would enclose a bare % or #.
    """
    parts = MATHS.split(prose)
    return [Formula(part, part) if i % 2 else part for i, part in enumerate(parts) if part]


def plain(value: Any) -> Any:
    """`value` in the types of strict JSON: NaN becomes null, and infinity the text "inf" or "-inf"."""
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, Formula | Interval):
        return plain(vars(value))
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value
