"""One stage of the beer game, as a task for the DQN."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from _qdepth_base.checks import whole_number
from qdepth.envs import beer
from qdepth.learn.dqn.task import ActionChooser, Carried, Floats, Network, Transitions


@dataclass(frozen=True)
class BeerTask:
    """Learn to order at the learner's stage. A score is the whole chain's plain cost per period.

    A state is a row of `Games.observe()`. The inputs are scaled by the number of actions, so give your own
    scenario an `x_range` about as wide as its demand's spread. The base-stock baseline is not held to that
    range.

    Attributes:
        scenario: A game with a learner, such as `beer.case("basic", learner="retailer")`.
        shaped: Train on SRDQN's shaped rewards, and not on the stage's own costs alone.
        terminal: Mark a game's last period but one as terminal, as the reference does. The state does not
            show the time, so that is noise in the targets. By default a game is taken to be cut short.
        together: How many games make a round, between which the network learns.
        same_game: Allow training on a demand series, as the reference does in the `classic` case. Every game
            then has that demand, so the `test` score is a training score.

    Examples:
        Learn from the earlier part of a series, resampled, and play the later part.

        >>> from qdepth import agents
        >>> sales = [1, 0, 2, 2, 1, 0, 1, 1, 2, 0] * 3  # Or beer.read_demand("sales.csv").values.
        >>> past, future = beer.Series(sales[:20]).resampled(), sales[20:]
        >>> task = BeerTask(beer.case("basic", learner="retailer", demand=past), together=2)
        >>> brief = agents.Settings(hidden=(4,), transitions=400, warm_up=200, evaluations=1, games=2)
        >>> policy = agents.train(task, brief).policy(0)
        >>> held_out = BeerTask(beer.case("basic", learner="retailer", demand=future))
        >>> held_out.play(policy, games=1, seed=0).order.shape  # Games, periods, stages.
        (1, 10, 4)
    """

    scenario: beer.Scenario
    shaped: bool = True
    terminal: bool = False
    together: int = 50
    same_game: bool = False
    is_cost = True

    def __post_init__(self) -> None:
        if getattr(self.scenario, "learner", None) is None:
            raise ValueError('Give a scenario with a learner, as in beer.case("basic", learner="retailer").')
        whole_number(self.together, "together", 1, 10_000)

    @property
    def sizes(self) -> tuple[int, int, int]:
        """The network's inputs and outputs, and the number of actions."""
        return self.scenario.state_size, self.scenario.n_actions, self.scenario.n_actions

    @property
    def round_size(self) -> int:
        """The transitions in a round."""
        return self.together * self.scenario.periods

    def describe(self) -> dict[str, object]:
        """The settings, as JSON values."""
        demand = {name: values.tolist() for name, values in vars(self.scenario.demand).items()}
        rules = {
            f"scenario.{name}": value for name, value in (vars(self.scenario) | {"demand": demand}).items()
        }
        return {
            "task": "beer",
            "shaped": self.shaped,
            "terminal": self.terminal,
            "together": self.together,
            **rules,
        }

    def values(self, network: Network, states: Floats) -> Floats:
        """The network has an output for each action."""
        return network(self._inputs(states))

    def explore(self, policy: ActionChooser, rng: np.random.Generator, carried: Carried) -> Transitions:
        """Whole games, so that each reward is shaped before it is replayed."""
        if isinstance(self.scenario.demand, beer.Series) and not self.same_game:
            raise ValueError(
                "This demand is a series, so the test games would be the training game. Train on "
                "demand.resampled(), or pass same_game=True to learn this one game by heart."
            )
        games = beer.Games(self.scenario, self.together, seed=rng)
        states, actions = [games.observe()], []
        while not games.done:
            actions.append(policy(states[-1]))
            games.step(actions[-1])
            states.append(games.observe())
        rewards = games.shaped_rewards() if self.shaped else games.rewards()
        terminal = np.repeat(self.terminal & (np.arange(games.t) == games.terminal_period), len(games))
        seen, count = np.concatenate(states), len(games)
        reward = rewards.T.ravel().astype(np.float32)
        return Transitions(
            self._inputs(seen[:-count]), np.concatenate(actions), reward, seen[count:], terminal
        )

    def play(self, policy: ActionChooser, games: int, seed: int) -> beer.Games:
        """Finished games, with all their records."""
        batch = beer.Games(self.scenario, games, seed=seed)
        while not batch.done:
            batch.step(policy(batch.observe()))
        return batch

    def score(self, policy: ActionChooser, games: int, seed: int) -> float:
        """The chain's mean cost per period."""
        return _cost(self.play(policy, games, seed))

    def baselines(self, games: int, seed: int) -> dict[str, float]:
        """The same games with a base-stock player in the learner's seat, if the scenario has levels."""
        if not any(self.scenario.base_stock_level):
            return {}
        players = [name.replace("learner", "base_stock") for name in self.scenario.policy]
        return {"base_stock": _cost(beer.play(replace(self.scenario, policy=players), games, seed=seed))}

    @cached_property
    def _steady(self) -> Floats:
        """The state of a stage with no stock, through which the mean demand flows."""
        scenario, demand = self.scenario, self.scenario.demand
        mean = np.average(demand.values, weights=getattr(demand, "probabilities", None))
        lead = np.add(scenario.order_lead, scenario.ship_lead)[scenario.learner]
        return np.tile(np.array([0, 0, lead * mean, mean, 0], np.float32), scenario.history)

    def _inputs(self, states: Floats) -> Floats:
        """Departures from a steady flow, over twice the number of actions, which keeps them below about 1."""
        if np.shape(states)[1:] != self._steady.shape:
            raise ValueError(
                f"This policy takes states of shape (games, {len(self._steady)}); got {np.shape(states)}."
            )
        inputs = np.subtract(states, self._steady, dtype=np.float32)
        return np.divide(inputs, 2 * self.scenario.n_actions, out=inputs)


def _cost(games: beer.Games) -> float:
    return float(games.cost_per_period().sum(axis=1).mean())
