"""The recommender as a task for the DQN, with whole slates as actions or with SlateQ's item values."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from _qdepth_base.checks import whole_number
from qdepth.envs import recommender
from qdepth.envs.recommender import Observation, Users
from qdepth.envs.recommender.rules import BUDGET, TOPICS
from qdepth.learn.dqn.task import ActionChooser, Actions, Carried, Floats, Network, Transitions

REWARD_SCALE = 100
"""Watch time is divided by this in training, which brings Q near 1."""

SLATES_AT_ONCE = 4096
"""The inputs for about this many slates are built at a time, so that they stay in the cache."""

STEPS_A_ROUND = 5
USER_STATE = ("numbers", "steps", "interests", "budget")


@dataclass(frozen=True, kw_only=True)
class RecommenderTask:
    """Learn which two candidates to show. A score is the realised watch time of an episode.

    A state is a row of the user's interests, the budget if it is observed, and the candidates' topics.

    Attributes:
        reward: Train on the `standard` reward, the watch time, or on its `expected` value.
        method: `full` gives the network a user and a slate's topics, and takes one value. `slateq` gives
            it the user, takes a value for a click on each topic and for no click, and averages those over
            the user's known chances (Ie et al., 2019).
        observe_budget: Show the learner the time that the user has left, which RecSim hides.
        candidates: How many documents are on offer at each step.
        together: How many users are served at once. A round is five steps of each.

    Examples:
        >>> task = RecommenderTask(reward="standard", method="slateq", observe_budget=True)
        >>> task.sizes  # Inputs, outputs, slates.
        (21, 21, 45)
    """

    reward: Literal["standard", "expected"] = "expected"
    method: Literal["full", "slateq"] = "full"
    observe_budget: bool = False
    candidates: int = 10
    together: int = 32
    is_cost = False

    def __post_init__(self) -> None:
        if self.reward not in ("standard", "expected") or self.method not in ("full", "slateq"):
            raise ValueError(
                "reward is standard or expected, and method is full or slateq; "
                f"got {self.reward!r} and {self.method!r}."
            )
        if self.method == "slateq" and self.reward == "expected":
            raise ValueError('SlateQ takes the expectation itself, so it needs reward="standard".')
        whole_number(self.together, "together", 1, 10_000)
        recommender.all_slates(self.candidates)

    @property
    def sizes(self) -> tuple[int, int, int]:
        """The network's inputs and outputs, and the number of slates."""
        shape = (self._known + TOPICS, 1) if self.method == "full" else (self._known, TOPICS + 1)
        return *shape, len(self._slates)

    @property
    def round_size(self) -> int:
        """The transitions in a round."""
        return self.together * STEPS_A_ROUND

    def describe(self) -> dict[str, object]:
        """The settings, as JSON values."""
        return {"task": "recommender", **asdict(self)}

    def values(self, network: Network, states: Floats) -> Floats:
        """Q of every slate, shape (m, slates)."""
        users, topics = self._parts(states)
        if self.method == "full":
            values = np.empty((len(states), len(self._slates)), np.float32)
            step = max(SLATES_AT_ONCE // len(self._slates), 1)
            for start in range(0, len(states), step):
                rows = slice(start, start + step)
                values[rows] = self._slate_values(network, users[rows], topics[rows])
            return values
        worth = network(np.ascontiguousarray(users))
        liking, clicked = (np.take_along_axis(a, topics, axis=1).T[self._slates.T] for a in (users, worth))
        first, second, neither = recommender.chances(*liking)
        return (first * clicked[0] + second * clicked[1] + neither * worth[:, TOPICS]).T

    def player(self, policy: ActionChooser) -> Callable[[Observation], Actions]:
        """`policy` in the form that `recommender.play` takes."""
        return lambda seen: self._slates[policy(self._state(seen))]

    def explore(self, policy: ActionChooser, rng: np.random.Generator, carried: Carried) -> Transitions:
        """A few steps of each user. One who leaves is followed by a new one."""
        if not carried:
            carried["seed"] = rng.integers(2**63, size=1)
        users = Users(self.together, carried["seed"].item(), candidates=self.candidates)
        for name in USER_STATE:
            setattr(users, name, carried.setdefault(name, getattr(users, name)))
        steps = [self._step(users, policy) for _ in range(STEPS_A_ROUND)]
        return Transitions(*map(np.concatenate, zip(*steps, strict=True)))

    def score(self, policy: ActionChooser, games: int, seed: int) -> float:
        """The mean watch time of whole episodes."""
        return self._watch_time(self.player(policy), games, seed)

    def baselines(self, games: int, seed: int) -> dict[str, float]:
        """The same users under the random, the ideal myopic and the far-sighted rule."""
        rules = {
            "random": recommender.random_policy(seed),
            "myopic": recommender.myopic,
            "far_sighted": recommender.far_sighted,
        }
        return {name: self._watch_time(rule, games, seed) for name, rule in rules.items()}

    @cached_property
    def _slates(self) -> Actions:
        return recommender.all_slates(self.candidates)

    @property
    def _known(self) -> int:
        """How many numbers describe a user."""
        return TOPICS + self.observe_budget

    def _state(self, seen: Observation) -> Floats:
        left = [seen.budget[:, None] / BUDGET] if self.observe_budget else []
        return np.concatenate([seen.interests, *left, seen.topics], axis=1, dtype=np.float32)

    def _parts(self, states: Floats) -> tuple[Floats, Actions]:
        return states[:, : self._known], states[:, self._known :].astype(np.int64)

    def _slate_values(self, network: Network, users: Floats, topics: Actions) -> Floats:
        """The network sees only a slate's topics, so a user's slates of the same topics share one pass."""
        first, second = topics[:, self._slates[:, 0]], topics[:, self._slates[:, 1]]
        pairs = np.minimum(first, second) * TOPICS + np.maximum(first, second)
        keys = pairs + TOPICS**2 * np.arange(len(users))[:, None]
        places, distinct = pd.factorize(keys.ravel())
        user, pair = np.divmod(distinct, TOPICS**2)
        inputs = _with_slates(users, user, *np.divmod(pair, TOPICS))
        return network(inputs)[places, 0].reshape(keys.shape)

    def _step(self, users: Users, policy: ActionChooser) -> Transitions:
        state = self._state(users.observe())
        slates = self._slates[policy(state)]
        response = users.step(slates)
        next_state = self._state(users.observe())
        users.renew()
        known, topics = self._parts(state)
        if self.method == "full":
            inputs = _with_slates(known, np.arange(len(users)), *np.take_along_axis(topics, slates, axis=1).T)
            output = np.zeros(len(users), np.int64)
        else:
            clicked = topics[np.arange(len(users)), response.click]
            inputs, output = known, np.where(response.click == recommender.NO_CLICK, TOPICS, clicked)
        reward = response.watch_time if self.reward == "standard" else response.expected_watch_time
        return Transitions(
            inputs, output, (reward / REWARD_SCALE).astype(np.float32), next_state, response.terminated
        )

    def _watch_time(self, player: Callable[[Observation], ArrayLike], games: int, seed: int) -> float:
        episodes = recommender.play(player, Users(games, seed, candidates=self.candidates))
        return float(episodes["watch_time"].mean())


def _with_slates(users: Floats, user: Actions, first: Actions, second: Actions) -> Floats:
    """A row for each slate: row `user` of `users`, then how often each topic is its `first` or `second`."""
    padded = np.concatenate([users, np.zeros((len(users), TOPICS), np.float32)], axis=1)
    rows = padded.take(user, axis=0)
    starts = np.arange(users.shape[1], rows.size, rows.shape[1])
    for topic in (first, second):
        rows.reshape(-1)[starts + topic] += 1
    return rows
