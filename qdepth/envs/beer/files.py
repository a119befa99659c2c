"""A user's scenario, as JSON (docs/simulators.md#the-beer-game)."""

import json
from dataclasses import MISSING, dataclass, fields
from pathlib import Path
from typing import Any

from _qdepth_base.files import StrPath
from qdepth.data.toml_files import MOST_BYTES
from qdepth.envs.beer.cases import case
from qdepth.envs.beer.checks import choice
from qdepth.envs.beer.demand import Frequencies
from qdepth.envs.beer.long_run import STARTING_UNITS, fit_to_demand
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
    """Read a scenario from a JSON file, with the keys of docs/simulators.md.

    Args:
        path: The file.
        changes: Settings that take the place of the file's own.

    Returns:
        The `scenario`, with the file's `learner_x` and `learner_orders`, if it has them.

    Examples:
        >>> from pathlib import Path
        >>> _ = Path("game.json").write_text('{"case": "uniform", "ship_lead": 1}')
        >>> read_scenario("game.json").scenario.ship_lead
        (1, 1, 1, 1)
    """
    file = Path(path)
    try:
        if file.stat().st_size > MOST_BYTES:
            raise ValueError(f"It is over {MOST_BYTES // 10**6} MB, the limit. Give long demand as CSV.")
        spec = json.loads(file.read_bytes(), object_pairs_hook=_once_each)
        if not isinstance(spec, dict):
            raise ValueError('It must hold one object, such as {"case": "basic"}.')
        spec = {choice("key", key, _KEYS): value for key, value in spec.items()}
        if (found := spec.pop("version", VERSION)) != VERSION:
            raise ValueError(f"It has version {found!r}, and this qdepth reads version {VERSION}.")
        if "demand" in spec and "demand" not in changes:
            spec["demand"] = _demand(spec["demand"], file.parent)
        return build_scenario(spec | changes)
    except UnicodeDecodeError:
        raise ValueError(f"{file.name} is not valid JSON text. Save it as UTF-8.") from None
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"{file.name} is not valid JSON: {error}.") from None
    except ValueError as error:
        raise ValueError(f"{file.name}: {error}") from None


def _once_each(pairs: list[tuple[str, object]]) -> dict[str, object]:
    seen = set()
    for key, _ in pairs:
        if (letters := "".join(filter(str.isalnum, key.lower()))) in seen:
            raise ValueError(f"The key {key!r} is given twice.")
        seen.add(letters)
    return dict(pairs)


def build_scenario(spec: dict[str, Any]) -> ScenarioFile:
    """The scenario that a file's keys describe. Players that are not set are fitted to the user's demand."""
    script = spec.pop("learner_x", None), spec.pop("learner_orders", None)
    if "case" in spec:
        scenario, keep = case(spec.pop("case"), **spec), set(spec)
    else:
        if missing := [name for name, required in _SETTINGS.items() if required and name not in spec]:
            raise ValueError(f'It lacks {", ".join(missing)}. Add them, or start from "case": "basic".')
        if (learner := spec.pop("learner", None)) is not None:
            spec["policy"] = seat_learner(spec.get("policy", "base_stock"), learner)
        unfitted: dict[str, Any] = {"base_stock_level": 0, "sterman_a": 0}
        scenario, keep = Scenario(**unfitted | spec), {*spec, *STARTING_UNITS}
    if "base_stock" not in scenario.policy:
        keep.add("base_stock_level")
    return ScenarioFile(fit_to_demand(scenario, keep) if "demand" in spec else scenario, *script)


def _demand(given: object, folder: Path) -> object:
    if isinstance(given, str):
        from qdepth.envs.beer.demand_files import read_demand  # It loads pandas, which is slow.

        return read_demand(folder / given)
    if not isinstance(given, dict):
        return given
    parts = {key.strip().lower(): value for key, value in given.items()}
    if not {"weights"} <= parts.keys() <= {"weights", "values"}:
        raise ValueError('Random demand is written {"values": [3, 4, 5], "weights": [1, 2, 1]}.')
    return Frequencies(**parts)
