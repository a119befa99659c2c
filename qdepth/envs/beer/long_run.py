"""Four base-stock players in the long run: their cost, by convolution, and the levels that lower it.

It shares no code with the simulator.
"""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache, reduce
from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qdepth.envs.beer.demand import Frequencies, Series
from qdepth.envs.beer.scenario import Scenario

STARTING_UNITS = ("initial_inventory", "initial_order", "initial_shipment")

_MOST_UNITS = 20_000
_SEARCHED_UNITS = 4000
# Stock is added to a stage, taken from it, or moved from one stage to another.
_MOVES = [more - less for more, less in permutations(np.eye(5, 4, dtype=int), 2)]


def long_run_cost(scenario: Scenario) -> float:
    """The chain's exact cost per period if all play base stock, with no cap on orders.

    From the manufacturer down, a stage's inventory level is its base-stock level, less its supplier's
    backorders, less the demand over its lead time (Clark and Scarf's recursion, without transit costs).

    Args:
        scenario: Its demand, lead times, costs and base-stock levels are used.

    Returns:
        The mean cost per period.

    Examples:
        >>> from qdepth.envs import beer
        >>> round(long_run_cost(beer.case("forecast34")), 4)
        8.0155
    """
    demand, leads = scenario.demand, _leads(scenario)
    if not isinstance(demand, Frequencies):
        raise ValueError("The long-run cost needs independent demand. For a series, use its resampled().")
    levels = scenario.base_stock_level + _owed(scenario)
    if (reach := max(demand.values.max(), 1) * max(leads.sum(), 1) - levels.clip(max=0).sum()) > _MOST_UNITS:
        raise ValueError(f"Backorders may reach {reach:,} units, and the limit is {_MOST_UNITS:,}.")
    return _cost_of_levels(scenario, np.bincount(demand.values, demand.probabilities))(tuple(levels))


def best_levels(scenario: Scenario) -> tuple[int, ...]:
    """Base-stock levels that no small move betters in `long_run_cost`. A series counts as resampled.

    Where the range of demand times the chain's lead time passes 4,000, units are counted in lots.

    The search is local, but it finds the optimum in all nine cases that have random demand.

    Args:
        scenario: Its demand, lead times and costs are used.

    Returns:
        The four levels, the retailer's first.

    Examples:
        >>> from qdepth.envs import beer
        >>> best_levels(beer.case("forecast46"))
        (21, 18, 16, 12)
    """
    demand, leads = _independent(scenario), _leads(scenario)
    if leads.sum() > _SEARCHED_UNITS // 10:
        raise ValueError(
            f"Levels are fitted for lead times of up to {_SEARCHED_UNITS // 10} periods in all; "
            f"got {leads.sum():,}. Give base_stock_level."
        )
    # Demand that comes every period only shifts the levels.
    least = demand.values.min()
    lot = max(1.0, np.ptp(demand.values) * max(leads.sum(), 1) / _SEARCHED_UNITS)
    whole, part = np.divmod((demand.values - least) / lot, 1)
    lots = np.concatenate([whole, whole + 1]).astype(int)  # Rounded both ways, which keeps the mean.
    one_period = np.bincount(lots, np.tile(demand.probabilities, 2) * np.concatenate([1 - part, part]))
    cost = _cost_of_levels(scenario, one_period)
    levels, stride = np.rint(leads * (one_period @ np.arange(len(one_period)))).astype(int), len(one_period)
    while stride := stride // 2:
        while True:
            best = min(
                (np.maximum(levels + stride * move, 0) for move in _MOVES), key=lambda s: cost(tuple(s))
            )
            if cost(tuple(best)) >= cost(tuple(levels)) * (1 - 1e-12):
                break
            levels = best
    return tuple((np.rint(lot * levels).astype(int) + least * leads - _owed(scenario)).tolist())


def fit_to_demand(scenario: Scenario, keep: Collection[str] = ()) -> Scenario:
    """Fit the players to a scenario's demand.

    Args:
        scenario: A scenario whose demand has been replaced.
        keep: The names of settings that stay as they are.

    Returns:
        The scenario with `best_levels`, and with the mean demand as Sterman's a and as every starting
        quantity.

    Examples:
        >>> from qdepth.envs import beer
        >>> fit_to_demand(beer.case("basic", demand=[4, 6, 8])).initial_order
        (6, 6, 6, 6)
    """
    demand = _independent(scenario)
    mean = float(demand.values @ demand.probabilities)
    fitted: dict[str, Any] = {"sterman_a": mean, "sterman_b": None, "order_cap": None}
    fitted |= dict.fromkeys(STARTING_UNITS, round(mean))
    scenario = replace(scenario, **{name: value for name, value in fitted.items() if name not in keep})
    return (
        scenario if "base_stock_level" in keep else replace(scenario, base_stock_level=best_levels(scenario))
    )


def _cost_of_levels(scenario: Scenario, one_period: NDArray) -> Callable[[tuple[int, ...]], float]:
    """`one_period[i]` is the chance that a period's demand is i."""
    over_lead = [reduce(np.convolve, [one_period] * lead, np.ones(1)) for lead in _leads(scenario)]

    @cache
    def cost(levels: tuple[int, ...]) -> float:
        shortfall: NDArray = np.ones(1)  # The chance of each number of units.
        total = 0.0
        for k in (3, 2, 1, 0):
            shortfall = np.convolve(shortfall, over_lead[k])
            level = levels[k] - np.arange(len(shortfall))
            stock, backorders = np.maximum(level, 0), np.maximum(-level, 0)
            total += shortfall @ (scenario.holding_cost[k] * stock + scenario.backorder_cost[k] * backorders)
            shortfall = np.bincount(backorders, shortfall)
        return float(total)

    return cost


def _independent(scenario: Scenario) -> Frequencies:
    demand = scenario.demand
    return Series(demand.values[: scenario.periods]).resampled() if isinstance(demand, Series) else demand


def _leads(scenario: Scenario) -> NDArray:
    return np.add(scenario.order_lead, scenario.ship_lead)


def _owed(scenario: Scenario) -> NDArray:
    """Backorders that a supplier starts with are shipped although they were never counted as on order."""
    return np.maximum(np.negative([*scenario.initial_inventory[1:], 0]), 0)
