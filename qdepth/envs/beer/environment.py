"""One game at a time, as the Gymnasium environment "qdepth.envs.beer:BeerGame-v0"."""

from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from qdepth.envs.beer.cases import case as named_case
from qdepth.envs.beer.checks import choice
from qdepth.envs.beer.games import Games
from qdepth.envs.beer.scenario import Scenario, seat_learner
from qdepth.envs.rendering import refuse_rendering

State = NDArray[np.float32]


class BeerGame(gymnasium.Env):
    """The beer game as the Gymnasium environment "qdepth.envs.beer:BeerGame-v0".

    The state holds no clock, so the last period truncates the episode. Its info has the chain's
    `cost_per_period` and `reference_score`.

    Args:
        case: A case's name, or a `Scenario`.
        learner: The agent's stage. It is the retailer, unless the scenario seats a learner elsewhere.
        reward: "plain" or "shaped". Shaping is known only at the end, so the last step pays all of it, and
            its info has `shaped_rewards`, period by period.
        render_mode: None, as nothing is drawn.
        changes: Settings of `Scenario` to change.

    Examples:
        >>> state, _ = BeerGame("basic").reset(seed=0)
        >>> state.shape
        (50,)
    """

    def __init__(
        self,
        case: str | Scenario = "basic",
        learner: int | str | None = None,
        reward: str = "plain",
        render_mode: None = None,
        **changes: Any,
    ) -> None:
        refuse_rendering(render_mode)
        scenario = replace(case, **changes) if isinstance(case, Scenario) else named_case(case, **changes)
        seat = (scenario.learner or 0) if learner is None else learner
        self.scenario = replace(scenario, policy=seat_learner(scenario.policy, seat))
        self._shaped = choice("reward", reward, ("plain", "shaped")) == "shaped"
        self.action_space = gymnasium.spaces.Discrete(self.scenario.n_actions)
        # Units on order fall below zero if the supplier starts with backorders. The top is that of int64.
        low = np.zeros((self.scenario.history, 5), np.float32)
        low[:, 2] = min((*self.scenario.initial_inventory, 0)[self.scenario.policy.index("learner") + 1], 0)
        self.observation_space = gymnasium.spaces.Box(low.ravel(), np.full(low.size, 2.0**63, np.float32))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[State, dict[str, Any]]:
        """Start a game, with new demand."""
        super().reset(seed=seed)
        self.games = Games(self.scenario, seed=self.np_random)
        return self.games.observe()[0], {}

    def step(self, action: Any) -> tuple[State, float, bool, bool, dict[str, Any]]:
        """Play a period. The last info has the chain's `cost_per_period` and `reference_score`."""
        games = self.games
        reward = games.step(action)[0]
        info: dict[str, object] = {}
        if games.done:
            info["cost_per_period"] = float(games.cost_per_period().sum())
            info["reference_score"] = float(games.reference_score().sum())
            if self._shaped:
                info["shaped_rewards"] = games.shaped_rewards()[0]
                reward += (info["shaped_rewards"] - games.rewards()[0]).sum()
        return games.observe()[0], float(reward), False, games.done, info
