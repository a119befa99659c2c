"""A target from a file: a grid of values, or TOML with a formula for each cell (docs/approximation.md)."""

import re
import tomllib
from os import PathLike
from pathlib import Path
from typing import Any

import approx
from qdepth.data.grids import read_grid

VERSION = 1
_LAYOUT = 'Write N = 4, then under [cells] lines such as "0, 1" = "sin(x1) + x2".'


def read_target(path: str | PathLike[str]) -> approx.Target:
    """The target in a table, a `.npy` file or a `.toml` file."""
    file = Path(path)
    if file.suffix.lower() != ".toml":
        return read_grid(file)
    try:
        return _target(tomllib.loads(file.read_text(encoding="utf-8-sig")))
    except UnicodeDecodeError:
        raise ValueError(f"{file.name} is not UTF-8 text, as TOML must be. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{file.name} is not valid TOML: {error}. {_LAYOUT}") from None
    except ValueError as error:
        raise ValueError(f"{file.name}: {error}") from None


def _target(document: dict[str, Any]) -> approx.Target:
    spec = {key.lower(): value for key, value in document.items()}
    if len(spec) < len(document):
        raise ValueError("A key is given twice, in different letter case.")
    if unknown := [key for key in document if key.lower() not in ("n", "cells", "version")]:
        raise ValueError(f"Unknown key {unknown[0]!r}. {_LAYOUT}")
    if spec.get("version", VERSION) != VERSION:
        raise ValueError(f"It has version {spec['version']!r}, and this qdepth reads version {VERSION}.")
    if "n" not in spec or not isinstance(spec.get("cells"), dict) or not spec["cells"]:
        raise ValueError(f"It needs N and at least one cell. {_LAYOUT}")
    pieces: dict[tuple[int, ...], Any] = {}
    for key, value in spec["cells"].items():
        if (cell := _cell(key)) in pieces:
            raise ValueError(f"Cell {cell} is given twice.")
        pieces[cell] = _piece(value, cell)
    if all(isinstance(piece, int | float) for piece in pieces.values()):
        return approx.PiecewiseConstant.from_cells(spec["n"], pieces)
    return approx.PiecewiseSmooth(spec["n"], pieces)


def _cell(key: str) -> tuple[int, ...]:
    """The indices in "0,1", "0 1", "(0, 1)" or "[0; 1]"."""
    parts = re.split(r"\s*[,;]\s*|\s+", key.strip(" ()[],"))
    if not all(re.fullmatch(r"-?[0-9]{1,10}", part) for part in parts):
        raise ValueError(f"{key!r} under [cells] does not name a cell. {_LAYOUT}")
    return tuple(map(int, parts))


def _piece(value: Any, cell: tuple[int, ...]) -> Any:
    """A number, or a sympy expression. A formula with no coordinate in it, such as "1/3", is a number."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value
    if not isinstance(value, str):
        raise ValueError(f"Cell {cell} needs a number, or a formula in quotes. {_LAYOUT}")
    import sympy

    import bounds

    try:
        formula = bounds.parse(value).expr
    except ValueError as error:
        raise ValueError(f"Cell {cell}: {error}") from None
    formula = formula.xreplace({symbol: sympy.E for symbol in formula.free_symbols if str(symbol) == "e"})
    return float(formula) if formula.is_number and formula.is_real else formula
