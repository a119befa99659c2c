"""The checks that every setting of the game passes once, where it enters."""

import re
import reprlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

# With these limits and the ceiling on orders, every sum fits in 64 bits.
LARGEST = 10**8
MOST_PERIODS = 5 * 10**6


def numbers(name: str, value: object, low: float, high: float = LARGEST, *, whole: bool = True) -> NDArray:
    """`value` as an array of integers, or of floats, between `low` and `high`."""
    try:
        array = np.asarray(value)
    except ValueError:  # Lists of unequal lengths.
        array = np.asarray(None)
    if array.dtype.kind not in "iuf":
        raise ValueError(f"{name} must hold plain numbers; got {reprlib.repr(value)}.")
    good = (array >= low) & (array <= high)
    if whole and array.dtype.kind == "f":
        good &= array == np.floor(array)
    if not good.all():
        kind = "whole numbers" if whole else "numbers"
        raise ValueError(f"{name} takes {kind} from {low:,} to {high:,}; got {array[~good][0]}.")
    return array.astype(np.int64 if whole else np.float64)


def number(name: str, value: object, low: float, high: float = LARGEST, *, whole: bool = True) -> Any:
    """As `numbers`, for one number."""
    array = numbers(name, value, low, high, whole=whole)
    if array.ndim:
        raise ValueError(f"{name} must be one number; got {reprlib.repr(value)}.")
    return array.item()


def choice(name: str, value: object, known: Sequence[str]) -> str:
    """The member of `known` that `value` spells, in any letter case and with any spacing."""
    for candidate in known:
        if re.sub(r"[\s_-]", "", str(value).lower()) == candidate.replace("_", ""):
            return candidate
    raise ValueError(f"Unknown {name} {reprlib.repr(value)}. Choose from: {', '.join(known)}.")
