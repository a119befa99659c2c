"""The ten cases of Oroojlooyjadid, Nazari, Snyder and Takáč, with the settings of their program."""

from dataclasses import replace
from typing import Any

from qdepth.envs.beer.checks import MOST_PERIODS, choice, number
from qdepth.envs.beer.demand import Frequencies, rounded_normal
from qdepth.envs.beer.scenario import PERIODS, Scenario, seat_learner

# How often demand is 0, 1, ..., 10, counted in the data of github.com/OptMLGroup/DeepBeerInventory-RL
# (BSD 3-Clause, copyright 2020 Optimization and Machine Learning Group @ Lehigh). These are rescaled
# sales that games resample, and no time series. docs/simulators.md gives their origin and its doubts.
ITEM_COUNTS = {
    "forecast5": (67, 4155, 18758, 27855, 24163, 15469, 7475, 2895, 896, 243, 24),
    "forecast34": (34, 4628, 24255, 33771, 23126, 11406, 3837, 826, 99, 11, 7),
    "forecast46": (0, 1226, 13902, 28165, 27029, 18444, 8988, 3296, 843, 95, 12),
    "basket6": (47, 115, 114, 68, 63, 29, 17, 13, 3, 4, 2),
    "basket13": (41, 120, 116, 68, 56, 36, 14, 13, 4, 5, 2),
    "basket22": (20, 170, 101, 55, 22, 13, 6, 0, 0, 1, 1),
}
# Holding and backorder costs.
_A = (2, (2, 0, 0, 0))
_B = (0.5, 1)
_C = ((1, 0.75, 0.5, 0.25), (10, 0, 0, 0))
# Costs, greatest x, base-stock levels, starting stock, starting flow, Sterman's a.
_SETTINGS = {
    "basic": (_A, 2, (8, 8, 0, 0), 0, 0, 1.5),
    "uniform": (_B, 8, (19, 20, 20, 14), 12, 4, 4.5),
    "normal": (_C, 5, (48, 43, 41, 30), 10, 10, 10),
    "classic": (_B, 8, (32, 32, 32, 24), 12, 4, 8),
    "forecast5": (_C, 5, (21, 16, 16, 11), 4, 4, 4),
    "forecast34": (_C, 5, (18, 15, 14, 10), 4, 4, 4),
    "forecast46": (_C, 5, (21, 16, 18, 12), 4, 4, 4),
    "basket6": (_C, 5, (19, 12, 12, 8), 3, 3, 3),
    "basket13": (_C, 5, (19, 13, 11, 8), 3, 3, 3),
    "basket22": (_C, 5, (14, 9, 9, 5), 2, 2, 2),
}
_UNIFORM = {"basic": (1,) * 3, "uniform": (1,) * 9}
CASES = tuple(_SETTINGS)


def case(name: str, *, learner: int | str | None = None, **changes: Any) -> Scenario:
    """One of the reference's ten cases.

    The frequencies of the forecast items are estimates from 102,000 draws, and those of the basket items are
    exact counts. Both are sales rescaled to 0 to 10. FoodMart is a demonstration database. That Lin et al.
    use forecast items 5, 34 and 46 is our inference, as they name only item 34.

    The published base-stock levels are kept, though `best_levels` betters those of `forecast46` and
    `uniform`. The reference's cap on orders suits its own demand, so other demand has no cap unless one is
    given.

    Args:
        name: One of `CASES`.
        learner: The stage at which a learner plays, by name or from 0.
        changes: Settings of `Scenario` to change. Nothing is fitted to them; see `fit_to_demand`.

    Returns:
        The scenario.

    Examples:
        >>> case("basic", learner="warehouse").policy
        ('base_stock', 'learner', 'base_stock', 'base_stock')
    """
    name = choice("case", name, CASES)
    (holding, backorder), x, levels, stock, flow, a = _SETTINGS[name]
    settings: dict[str, Any] = {
        "order_lead": 2 if name == "basic" else (2, 2, 2, 1),
        "ship_lead": 2,
        "holding_cost": holding,
        "backorder_cost": backorder,
        "initial_inventory": stock,
        "initial_order": flow,
        "initial_shipment": flow,
        "policy": "base_stock",
        "base_stock_level": levels,
        "sterman_a": a,
        "x_range": (-x, x),
        **changes,
    }
    if "demand" not in changes:
        settings["demand"] = _demand(name, changes.get("periods"))
    if learner is not None:
        settings["policy"] = seat_learner(settings["policy"], learner)
    scenario = Scenario(**settings)
    derived: dict[str, Any] = {}
    if not {"demand", "order_cap"} & changes.keys():
        multiple = 3 if name in _UNIFORM else 7
        derived["order_cap"] = max(
            30 * x, 30 * scenario.x_range[1], multiple * sum(scenario.base_stock_level) - 1
        )
    if name == "classic" and not {"sterman_a", "sterman_b"} & changes.keys():
        leads = zip(scenario.order_lead, scenario.ship_lead, strict=True)
        derived["sterman_b"] = [6 * (order + ship) for order, ship in leads]
    return replace(scenario, **derived)


def _demand(name: str, periods: object) -> Frequencies | list[int]:
    if name == "classic":
        count = PERIODS if periods is None else number("periods", periods, 1, MOST_PERIODS)
        return [4] * 4 + [8] * (count - 4)
    return rounded_normal(10, 2) if name == "normal" else Frequencies((_UNIFORM | ITEM_COUNTS)[name])
