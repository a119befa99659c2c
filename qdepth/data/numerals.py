"""Numbers as people type them: decimal points or commas, grouped thousands, typographic minus signs."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

# "None" is not among them: it is the usual name of the arm without treatment.
MISSING = ("", ".", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "NULL", "null", "<NA>")

AS_TEXT = "'"
"""Put before a workbook's text that has two readings as a number, as a spreadsheet itself marks text."""

_SPACES = "\u00a0\u202f\u2009 '’"


def _pattern(mark: str, group: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{group}{_SPACES}][0-9]{{3}})+(?:[{mark}][0-9]*)?"
    plain = rf"(?:[0-9]+(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+−]?[0-9]+)?"
    return rf"^[-+−–]?(?:{plain}|{grouped})$"


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_EITHER = re.compile("|".join(_PATTERNS.values()))
_TWO_READINGS = r"^[-+−–]?[1-9][0-9]{0,2}[.,][0-9]{3}$"


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return _EITHER.match(cell) is not None


def is_ambiguous(cell: str) -> bool:
    """Whether a cell, like 1.234, is a different number under each decimal mark."""
    return re.match(_TWO_READINGS, cell) is not None


def _matches(cells: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return pc.match_substring_regex(cells, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def decimal_mark(columns: Sequence[pa.Array]) -> str | None:
    """The mark that most cells demand, of those that can be read in one way only. Early rows come first."""
    for rows in (1 + 5000 // len(columns), None):
        cells = pa.concat_arrays([column[:rows] for column in columns])
        point, comma = (_matches(cells, pattern) for pattern in _PATTERNS.values())
        if (point != comma).any():
            return "," if comma.sum() > point.sum() else "."
    return None


def has_point(cells: pa.Array) -> bool:
    """Whether any cell holds a full stop."""
    return bool(pc.any(pc.match_substring(cells, ".")).as_py())


def plain_numbers(cells: pa.Array) -> NDArray | None:
    """The quick way, for cells that are all written as Python writes numbers. Nulls give NaN."""
    # Arrow reads 0x1F as an integer but not as a float, so floats go first.
    try:
        pc.cast(cells[:100], pa.float64())  # A cast that fails is slow on every cell.
        values = pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    largest = max(-values.min(initial=0), values.max(initial=0))
    if not largest < 2.0**63 or (values[:100] % 1).any():
        return values
    if not np.array_equal(whole := values.astype(np.int64), values):
        return values
    if largest < 2.0**53:
        return whole
    try:
        return pc.cast(cells, pa.int64()).to_numpy()  # Long identifiers lose digits as floats.
    except pa.ArrowInvalid:
        return values


def typed_numbers(cells: pa.Array, mark: str | None) -> NDArray:
    """The cells as numbers, with NaN for any that is none. Without a mark, 1.234 and 1,234 are none."""
    if mark == "," and not has_point(cells):
        quick = plain_numbers(pc.replace_substring(cells, ",", "."))
        if quick is not None:
            return quick
    valid = _matches(cells, _PATTERNS[mark or "."])
    if mark is None:
        valid = valid & ~_matches(cells, _TWO_READINGS)
    cells = pc.if_else(valid, cells, None)
    cells = pc.replace_substring_regex(cells, f"[{'.' if mark == ',' else ','}{_SPACES}]", "")
    for typed, plain in ((",", "."), ("−", "-"), ("–", "-")):
        cells = pc.replace_substring(cells, typed, plain)
    values = plain_numbers(cells)
    assert values is not None
    return values
