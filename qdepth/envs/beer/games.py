"""Many games of one scenario, played in step."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qdepth.envs.beer import chain
from qdepth.envs.beer.chain import Integers
from qdepth.envs.beer.checks import MOST_PERIODS, number, numbers
from qdepth.envs.beer.scenario import Scenario

Floats = NDArray[np.float64]
Seed = int | np.random.SeedSequence | np.random.Generator

COST_SCALE = 200  # The reference divides costs by this, in rewards and in scores.
SHAPING_OFFSET = 0.1


class Games:
    """A batch of games at period `t`. Until `done`, call `observe` and then `step`.

    The records have the shape (games, t, 4), with the retailer first. A batch holds up to 5 million periods,
    at about 200 bytes each.

    Three quirks of the reference are kept. The retailer's next order always shows as 0, as does that of a
    stage whose customer has no order lead time. The first state shows nothing on order. `terminal_period` is
    the last period but one.

    Args:
        scenario: The rules and the players.
        games: How many games to draw, or their demand, shape (games, periods).
        seed: A seed gives the same demand whoever plays.

    Examples:
        >>> from qdepth.envs import beer
        >>> games = Games(beer.case("basic", learner="retailer"), 3)
        >>> games.observe().shape, games.step([2, 2, 2]).shape, games.t
        ((3, 50), (3,), 1)
    """

    def __init__(self, scenario: Scenario, games: int | ArrayLike = 1, *, seed: Seed = 0) -> None:
        self.scenario, self.t = scenario, 0
        rng = np.random.default_rng(seed)
        self.demand = _demand(scenario, games, rng)
        self._ledger, self._rules = chain.open_ledger(scenario, len(self))
        self._x = np.zeros((*self.demand.shape, 4), np.int64)
        for k in range(4):
            if scenario.policy[k] == "random":
                self._x[..., k] = rng.integers(*scenario.x_range, self.demand.shape, endpoint=True)
        if (stage := scenario.learner) is not None:
            self._rows = np.empty((len(self), scenario.history + scenario.periods, 5), np.int64)
            first, level = self._ledger[0, :, stage], scenario.initial_inventory[stage]
            # As in the reference, the first state shows nothing on order, even if the pipeline is full.
            row = max(-level, 0), max(level, 0), 0, first[0, chain.RECEIVED], first[1, chain.INCOMING]
            self._rows[:, : scenario.history] = row

    def __len__(self) -> int:
        return len(self.demand)

    @property
    def done(self) -> bool:
        """Whether every period has been played."""
        return self.t == self.scenario.periods

    def observe(self) -> NDArray[np.float32]:
        """The learner's state, shape (games, state_size): its last `history` observations, oldest first."""
        return self.observations(self.t).astype(np.float32).reshape(len(self), -1)

    def observations(self, start: int = 0) -> Integers:
        """The rows of every state from period `start` to now, shape (games, history + t - start, 5).

        A row is backorders, stock, units on order, the shipment just received and the next order, if known.
        """
        self._learner()
        return self._rows[:, start : self.t + self.scenario.history]

    def step(self, actions: ArrayLike) -> Floats:
        """Play one period with an action for each game, and return the learner's plain rewards."""
        scenario, stage, t = self.scenario, self._learner(), self.t
        if self.done:
            raise ValueError(f"All {t} periods have been played. Start new games.")
        chosen = numbers("An action", actions, 0, scenario.n_actions - 1)
        if chosen.shape not in ((), (len(self),)):
            raise ValueError(f"Give one action for each of the {len(self)} games; got shape {chosen.shape}.")
        self._x[:, t, stage] = scenario.x_range[0] + chosen
        self._advance(t + 1)
        row = self._rows[:, scenario.history + t]
        chain.look(self._ledger, stage, t, row)
        cost = scenario.backorder_cost[stage] * row[:, 0] + scenario.holding_cost[stage] * row[:, 1]
        return -cost / COST_SCALE

    @property
    def incoming_order(self) -> Integers:
        """The order that reached each stage; at the retailer, the demand."""
        return self._ledger[:, : self.t, :, chain.INCOMING]

    @property
    def order(self) -> Integers:
        """The order that each stage placed."""
        return self._ledger[:, : self.t, :, chain.ORDER]

    @property
    def received(self) -> Integers:
        """The shipment that reached each stage."""
        return self._ledger[:, : self.t, :, chain.RECEIVED]

    @property
    def inventory_level(self) -> Integers:
        """Stock at the end of each period. Backorders are negative."""
        return self._ledger[:, : self.t, :, chain.LEVEL]

    @property
    def on_order(self) -> Integers:
        """Units ordered and not yet received, at the end of each period."""
        return self._ledger[:, : self.t, :, chain.ON_ORDER]

    @property
    def cost(self) -> Floats:
        """Holding and backorder costs, undiscounted and unscaled."""
        level = self.inventory_level.astype(np.float64)
        return np.abs(level) * np.where(level < 0, self.scenario.backorder_cost, self.scenario.holding_cost)

    def cost_per_period(self) -> Floats:
        """Each stage's mean cost, shape (games, 4). The chain's is the sum over stages."""
        return np.ones(self._finished()) @ self.cost / self.t

    def reference_score(self) -> Floats:
        """The score that the reference reports, shape (games, 4).

        Its discount runs backwards: the last period weighs 1, and the first the least.
        """
        return self.scenario.gamma ** np.arange(self._finished())[::-1] @ self.cost / COST_SCALE

    def rewards(self) -> Floats:
        """The learner's plain rewards so far, which are its own costs over -200. Shape (games, t)."""
        return -self.cost[..., self._learner()] / COST_SCALE

    def shaped_rewards(self) -> Floats:
        """The rewards of SRDQN, shape (games, periods), which are known only when the games end.

        Every period but the first is charged an equal share of the other stages' scores.

        That share is (beta / 3) (0.1 - G) / (periods - 1), where G is the sum of those scores.
        """
        others = np.delete(self.reference_score(), self._learner(), axis=1).sum(axis=1, keepdims=True)
        rewards = self.rewards()
        rewards[:, 1:] += self.scenario.beta / 3 * (SHAPING_OFFSET - others) / max(self.t - 1, 1)
        return rewards

    @property
    def terminal_period(self) -> int:
        """The period that the reference's replay marks as terminal: the last but one."""
        return self.scenario.periods - 2

    def _advance(self, stop: int) -> None:
        chain.advance(self._ledger, self.demand, self._x, self.t, stop, *self._rules)
        self.t = stop

    def _learner(self) -> int:
        if (stage := self.scenario.learner) is None:
            raise ValueError('No stage is the learner. Seat one, as in case("basic", learner="retailer").')
        return stage

    def _finished(self) -> int:
        if not self.done:
            raise ValueError(f"Only {self.t} of {self.scenario.periods} periods have been played.")
        return self.t


def play(
    scenario: Scenario, games: int | ArrayLike = 1, *, seed: Seed = 0, learner_x: ArrayLike | None = None
) -> Games:
    """Play games to their end.

    Args:
        scenario: The rules and the players.
        games: How many games to draw, or their demand, shape (games, periods).
        seed: A seed gives the same demand whoever plays.
        learner_x: If the scenario has a learner, what it adds to each incoming order.

    Returns:
        The finished games.

    Examples:
        >>> from qdepth.envs import beer
        >>> round(float(play(beer.case("classic", policy="sterman")).cost_per_period().sum()), 2)
        59.38
    """
    if (scenario.learner is None) != (learner_x is None):
        raise ValueError("A scripted stage and learner_x, its moves, go together. Give both or neither.")
    batch = Games(scenario, games, seed=seed)
    if learner_x is None:
        batch._advance(scenario.periods)
        return batch
    script = numbers("learner_x, within x_range,", learner_x, *scenario.x_range)
    if script.ndim != 1 or len(script) < scenario.periods:
        raise ValueError(f"learner_x must list a number for each of the {scenario.periods} periods.")
    for x in script[: scenario.periods]:
        batch.step(x - scenario.x_range[0])
    return batch


def _demand(scenario: Scenario, games: int | ArrayLike, rng: np.random.Generator) -> Integers:
    drawn, periods = np.ndim(games) == 0, scenario.periods
    count = number("games", games, 1) if drawn else np.shape(games)[0]
    if count * (periods + scenario.history) > MOST_PERIODS + scenario.history:
        raise ValueError(
            f"{count:,} games of {periods:,} periods pass the limit of {MOST_PERIODS:,} periods in a batch, "
            f"counting {scenario.history} of history for each game. Play fewer at a time."
        )
    if drawn:
        return scenario.demand.draw(count, periods, rng)
    demand = numbers("demand", games, 0)
    if demand.shape[1:] != (periods,) or not count:
        raise ValueError(f"The games' demand must have shape (games, {periods}); got {demand.shape}.")
    return np.ascontiguousarray(demand)
