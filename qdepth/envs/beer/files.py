"""Users' files: a scenario as JSON, and a demand series as a table (docs/beer.md)."""

import json
from contextlib import suppress
from dataclasses import MISSING, dataclass, fields
from pathlib import Path
from typing import Any

from approx.files import StrPath
from qdepth.envs.beer.cases import case
from qdepth.envs.beer.checks import LARGEST, choice
from qdepth.envs.beer.demand import Frequencies, Series
from qdepth.envs.beer.scenario import Scenario, seat_learner

VERSION = 1
_SETTINGS = {field.name: field.default is MISSING for field in fields(Scenario)}  # Whether each is required.
_KEYS = (*_SETTINGS, "case", "learner", "learner_x", "learner_orders", "version")


@dataclass(frozen=True)
class ScenarioFile:
    """A scenario, with the moves of its scripted stage and the orders that the file expects of them."""

    scenario: Scenario
    learner_x: Any = None
    learner_orders: Any = None


def read_scenario(path: StrPath, **changes: Any) -> ScenarioFile:
    """Read a JSON object of settings. `changes` take the place of the file's own."""
    file = Path(path)
    try:
        spec = json.loads(file.read_bytes(), object_pairs_hook=_once_each)
        if not isinstance(spec, dict):
            raise ValueError('It must hold one object, such as {"case": "basic"}.')
        return _build({choice("key", key, _KEYS): value for key, value in spec.items()}, changes)
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ValueError(f"{file.name} is not valid JSON: {error}.") from None
    except ValueError as error:
        raise ValueError(f"{file.name}: {error}") from None


def read_demand(path: StrPath, column: str | None = None) -> Series:
    """A table's `column`, or the one called demand, or its only one: a period a row, in the file's order."""
    from qdepth.data import tables  # pandas would double the time that a scenario takes to play.

    try:
        frame = tables.read_table(path)
    except ValueError as error:
        # One bare column or row of numbers needs no name.
        with suppress(ValueError):
            if column is None and 1 in (block := tables.read_numbers(path)).shape:
                return Series(block.ravel())
        raise error from None
    if column is None:
        first = frame.iloc[:, 0]
        counts_rows = len(first) > 2 and first.dtype.kind in "if" and (first.diff().iloc[1:] == 1).all()
        column = first.name if frame.shape[1] == 1 and not counts_rows else "demand"
    values = tables.numeric_column(frame, column)
    if (bad := (values < 0) | (values > LARGEST) | (values % 1 != 0)).any():
        raise ValueError(
            f"{tables.where(frame, int(bad.argmax()), column)}: demand must be a whole number from 0 to "
            f"{LARGEST:,}; got {values[bad][0]:g}. Round it, or count in other units."
        )
    return Series(values)


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    seen = set()
    for key, _ in pairs:
        if (letters := "".join(filter(str.isalnum, key.lower()))) in seen:
            raise ValueError(f"The key {key!r} is given twice.")
        seen.add(letters)
    return dict(pairs)


def _build(spec: dict[str, Any], changes: dict[str, Any]) -> ScenarioFile:
    if (found := spec.pop("version", VERSION)) != VERSION:
        raise ValueError(f"It has version {found!r}, and this qdepth reads version {VERSION}.")
    if isinstance(spec.get("demand"), dict):
        if not {"weights"} <= spec["demand"].keys() <= {"weights", "values"}:
            raise ValueError('Random demand is written {"values": [3, 4, 5], "weights": [1, 2, 1]}.')
        spec["demand"] = Frequencies(**spec["demand"])
    spec |= changes
    script = spec.pop("learner_x", None), spec.pop("learner_orders", None)
    if "case" in spec:
        return ScenarioFile(case(spec.pop("case"), **spec), *script)
    if missing := [name for name, required in _SETTINGS.items() if required and name not in spec]:
        raise ValueError(f'It lacks {", ".join(missing)}. Add them, or start from "case": "basic".')
    if (learner := spec.pop("learner", None)) is not None:
        spec["policy"] = seat_learner(spec.get("policy", "base_stock"), learner)
    return ScenarioFile(Scenario(**spec), *script)
