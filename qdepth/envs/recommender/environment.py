"""One user at a time, behind Gymnasium's interface."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from _qdepth_base.checks import whole_number
from qdepth.envs.recommender.users import MAX_STEPS, Users, all_slates
from qdepth.envs.rendering import refuse_rendering

REWARDS = {"standard": "watch_time", "expected": "expected_watch_time"}


class RecommenderEnv(gymnasium.Env):
    """The recommender as the Gymnasium environment "qdepth.envs.recommender:Recommender-v0".

    An observation is the user's interests, and then each candidate's topic, one-hot. Action a shows
    `all_slates(candidates)[a]`. After `reset(seed=s)` the episodes are those of users 0, 1, ... of seed s.
    Score an agent by `info["watch_time"]`, whichever reward it trains on.

    Args:
        candidates: How many videos are on offer at each step.
        reward: "standard" for the watch time, or "expected" for its mean over the user's choice.
        observe_budget: Whether the observation ends with the budget over 200, which RecSim hides.
        max_steps: The step at which an episode is truncated.
        render_mode: None, as nothing is drawn.

    Examples:
        >>> state, _ = RecommenderEnv(observe_budget=True).reset(seed=0)
        >>> state.shape, float(state[-1])
        ((221,), 1.0)
    """

    def __init__(
        self,
        candidates: int = 10,
        reward: str = "standard",
        observe_budget: bool = False,
        max_steps: int = MAX_STEPS,
        render_mode: None = None,
    ) -> None:
        if reward not in REWARDS:
            raise ValueError(f"reward must be 'standard' or 'expected'; got {reward!r}.")
        refuse_rendering(render_mode)
        self._reward, self._observe_budget = REWARDS[reward], observe_budget
        self._users, self._started = Users(1, candidates=candidates, max_steps=max_steps), False
        self.slates = all_slates(candidates)
        self.action_space = gymnasium.spaces.Discrete(len(self.slates))
        self.observation_space = gymnasium.spaces.Box(-1, 1, self._features().shape, np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[np.float32], dict[str, Any]]:
        """Meet the next user, or the first of `seed`."""
        super().reset(seed=seed)
        if seed is None and self._started:
            self._users.renew(slice(None))
        else:
            seed = int(self.np_random.integers(2**63)) if seed is None else seed
            self._users = Users(1, seed, candidates=self._users.candidates, max_steps=self._users.max_steps)
        self._started = True
        return self._features(), {}

    def step(self, action: Any) -> tuple[NDArray[np.float32], float, bool, bool, dict[str, Any]]:
        """Show the slate `slates[action]`."""
        index = whole_number(np.asarray(action).tolist(), "The action", 0, len(self.slates) - 1)
        response = self._users.step(self.slates[index, None])
        info = {name: column[0].tolist() for name, column in response._asdict().items()}
        terminated, truncated = info.pop("terminated"), info.pop("truncated")
        return self._features(), info[self._reward], terminated, truncated, info

    def _features(self) -> NDArray[np.float32]:
        return self._users.observe().features(self._observe_budget)[0]
