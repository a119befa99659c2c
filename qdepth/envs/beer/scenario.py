"""The rules of a game: the chain, its costs, its players and its demand."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from qdepth.envs.beer.checks import LARGEST, MOST_PERIODS, choice, number, numbers
from qdepth.envs.beer.demand import Frequencies, Series

STAGES = ("retailer", "warehouse", "distributor", "manufacturer")
POLICIES = ("base_stock", "sterman", "random", "learner")
PERIODS = 101  # The reference plays t = 0..100.
# For each setting with a value per stage: its least value, and whether it is whole.
_PER_STAGE = {
    "order_lead": (0, True),
    "ship_lead": (0, True),
    "holding_cost": (0, False),
    "backorder_cost": (0, False),
    "initial_inventory": (-LARGEST, True),
    "initial_order": (0, True),
    "initial_shipment": (0, True),
    "base_stock_level": (-LARGEST, True),
    "sterman_a": (-LARGEST, False),
    "sterman_b": (-LARGEST, False),
}


@dataclass(frozen=True, kw_only=True)
class Scenario:
    """The rules of a game: the chain, its costs, its players and its demand.

    The settings from `order_lead` to `sterman_b` take one value for all stages or four, the retailer's first,
    and are stored as tuples of four. No setting may exceed 10^8.

    Attributes:
        demand: A `Series`, `Frequencies`, or a list, which becomes a series.
        order_lead: The periods that a stage's orders take.
        ship_lead: The periods that shipments to it take.
        holding_cost: The cost of a unit in stock for a period.
        backorder_cost: The cost of a unit of backorders for a period.
        initial_inventory: The first inventory level, negative for backorders.
        initial_order: The units in each period of the first pipeline of orders.
        initial_shipment: The same for shipments.
        policy: "base_stock", "sterman", "random" or "learner".
        base_stock_level: The level that a base-stock player orders up to.
        sterman_a: The inventory level that Sterman's rule aims at.
        sterman_b: The units on order that it aims at. By default, a times both lead times together.
        periods: The length of a game. By default that of the series, or 101.
        order_cap: The greatest base-stock or Sterman order.
        x_range: The least and greatest x that a learner or a random player adds to the incoming order.
        history: The periods in the learner's state.
        beta: The weight of reward shaping.
        gamma: The discount of the reference score.

    Examples:
        >>> game = Scenario(demand=[4, 4, 8], order_lead=1, ship_lead=2, holding_cost=0.5,
        ...                 backorder_cost=1, base_stock_level=20)
        >>> game.periods, game.ship_lead
        (3, (2, 2, 2, 2))
    """

    demand: Series | Frequencies
    order_lead: Any
    ship_lead: Any
    holding_cost: Any
    backorder_cost: Any
    initial_inventory: Any = 0
    initial_order: Any = 0
    initial_shipment: Any = 0
    policy: Any = "base_stock"
    base_stock_level: Any = None
    sterman_a: Any = None
    sterman_b: Any = None
    periods: Any = None
    order_cap: int | None = None
    x_range: tuple[int, int] = (-2, 2)
    history: int = 10
    beta: float = 20.0
    gamma: float = 0.99

    def __post_init__(self) -> None:
        store = partial(object.__setattr__, self)
        store("policy", _policies(self.policy))
        for policy, needed in (("base_stock", "base_stock_level"), ("sterman", "sterman_a")):
            if getattr(self, needed) is None:
                if policy in self.policy:
                    raise ValueError(f"A {policy} player needs {needed}.")
                store(needed, 0)
        for name, (low, whole) in _PER_STAGE.items():
            if name == "sterman_b" and self.sterman_b is None:
                store(name, np.multiply(self.sterman_a, np.add(self.order_lead, self.ship_lead)))
            store(name, _four(name, numbers(name, getattr(self, name), low, whole=whole).tolist()))
        if not isinstance(self.demand, Series | Frequencies):
            store("demand", Series(self.demand))
        store("periods", _periods(self.periods, self.demand))
        if self.order_cap is not None:
            store("order_cap", number("order_cap", self.order_cap, 0, 10**12))
        ends = numbers("x_range", self.x_range, -LARGEST)
        if ends.shape != (2,) or ends[0] > ends[1]:
            raise ValueError(f"x_range must be [least, greatest]; got {ends.tolist()}.")
        store("x_range", tuple(ends.tolist()))
        store("history", number("history", self.history, 1, 1000))
        store("beta", number("beta", self.beta, 0, whole=False))
        store("gamma", number("gamma", self.gamma, 0, 1, whole=False))

    @property
    def learner(self) -> int | None:
        """The stage that plays the actions given to `Games.step`."""
        return self.policy.index("learner") if "learner" in self.policy else None

    @property
    def n_actions(self) -> int:
        """Action i orders the incoming order plus `x_range[0] + i`, or nothing if that is negative."""
        return self.x_range[1] - self.x_range[0] + 1

    @property
    def state_size(self) -> int:
        """How many numbers the learner sees: five for each period of its history."""
        return 5 * self.history


def seat_learner(policy: object, stage: int | str) -> tuple[str, ...]:
    """The players, with the learner in place of the one at `stage`, a name or a number from 0."""
    if isinstance(stage, str):
        stage = STAGES.index(choice("stage", stage, STAGES))
    seat, players = number("learner", stage, 0, 3), _policies(policy)
    if "learner" in players and players[seat] != "learner":
        raise ValueError(f"learner is stage {seat}, but policy puts it at stage {players.index('learner')}.")
    return (*players[:seat], "learner", *players[seat + 1 :])


def _policies(policy: object) -> tuple[str, ...]:
    """A learner whose moves are written down is called scripted."""
    names = (choice("policy", name, (*POLICIES, "scripted")) for name in _four("policy", policy))
    players = tuple(name.replace("scripted", "learner") for name in names)
    if players.count("learner") > 1:
        raise ValueError("Only one stage can be the learner, or scripted.")
    return players


def _four(name: str, value: object) -> tuple[object, ...]:
    values = tuple(value) if isinstance(value, list | tuple) else (value,) * 4
    if len(values) != 4 or any(isinstance(item, list) for item in values):
        raise ValueError(f"{name} needs one value, or a list of four: {', '.join(STAGES)}.")
    return values


def _periods(periods: object, demand: Series | Frequencies) -> int:
    length = len(demand.values) if isinstance(demand, Series) else None
    count = number("periods", (length or PERIODS) if periods is None else periods, 1, MOST_PERIODS)
    if length is not None and length < count:
        raise ValueError(f"periods is {count}, but demand has only {length} values.")
    return count
