"""The stationary cost of four base-stock players, by convolution. It shares no code with the simulator."""

import numpy as np

from qdepth.envs.beer.demand import Frequencies
from qdepth.envs.beer.scenario import Scenario

_MOST_UNITS = 20_000


def long_run_cost(scenario: Scenario) -> float:
    """The chain's exact cost per period if all play base stock, with no cap on orders.

    From the manufacturer down, a stage's inventory level is its base-stock level, less its supplier's
    backorders, less the demand over its lead time (Clark and Scarf's recursion, without transit costs).
    """
    demand, leads = scenario.demand, np.add(scenario.order_lead, scenario.ship_lead)
    if not isinstance(demand, Frequencies):
        raise ValueError("The long-run cost needs independent demand. For a series, use its resampled().")
    # Backorders that a supplier starts with are shipped although they were never counted as on order.
    levels = np.add(
        scenario.base_stock_level, np.maximum(np.negative([*scenario.initial_inventory[1:], 0]), 0)
    )
    if (reach := max(demand.values.max(), 1) * max(leads.sum(), 1) - levels.clip(max=0).sum()) > _MOST_UNITS:
        raise ValueError(f"Backorders may reach {reach:,} units, and the limit is {_MOST_UNITS:,}.")
    one_period = np.bincount(demand.values, demand.probabilities)
    shortfall: np.ndarray = np.ones(1)  # The chance of each number of units.
    cost = 0.0
    for k in (3, 2, 1, 0):
        for _ in range(leads[k]):
            shortfall = np.convolve(shortfall, one_period)
        level = levels[k] - np.arange(len(shortfall))
        stock, backorders = np.maximum(level, 0), np.maximum(-level, 0)
        cost += shortfall @ (scenario.holding_cost[k] * stock + scenario.backorder_cost[k] * backorders)
        shortfall = np.bincount(backorders, shortfall)
    return float(cost)
