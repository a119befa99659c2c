"""A batch of simulated users, who are observed and shown slates together."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from _qdepth_base.checks import whole_number
from approx.networks.layer import Array
from qdepth.envs.finite import require_room
from qdepth.envs.recommender import rules

Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]

MAX_STEPS = 27_000
"""RecSim's cap on the length of an episode."""


class Observation(NamedTuple):
    """What a policy sees of m users.

    Attributes:
        interests: Each user's interest in each topic, shape (m, 20).
        topics: The topic of each candidate, shape (m, candidates).
        budget: The time that each user has left, shape (m,). RecSim hides it.

    Examples:
        >>> Users(3).observe().features().shape
        (3, 220)
    """

    interests: Array
    topics: Indices
    budget: Array

    def features(self, observe_budget: bool = False) -> NDArray[np.float32]:
        """A row a user: interests, each candidate's topic one-hot and, if asked, the budget over 200."""
        one_hot = np.eye(rules.TOPICS, dtype=np.float32)[self.topics].reshape(len(self.topics), -1)
        left = [np.clip(self.budget / rules.BUDGET, 0, 1)[:, None]] if observe_budget else []
        return np.concatenate([self.interests, one_hot, *left], axis=1, dtype=np.float32)


class Response(NamedTuple):
    """What one step gave, with a row for each user.

    Attributes:
        click: The position of the candidate that was clicked, or NO_CLICK.
        watch_time: The standard reward.
        expected_watch_time: Its mean over the user's choice.
        quality: The quality of the two items shown, shape (m, 2).
        terminated: Whether the user's budget is spent.
        truncated: Whether the episode has reached `max_steps`.

    Examples:
        >>> Users(2, max_steps=1).step([[0, 1], [0, 1]]).truncated.tolist()
        [True, True]
    """

    click: Indices
    watch_time: Array
    expected_watch_time: Array
    quality: Array
    terminated: Mask
    truncated: Mask


def all_slates(candidates: int) -> Indices:
    """Every unordered pair of positions.

    Args:
        candidates: n, the number of candidates.

    Returns:
        Shape (n (n - 1) / 2, 2).

    Examples:
        >>> all_slates(3).tolist()
        [[0, 1], [0, 2], [1, 2]]
    """
    return np.column_stack(np.triu_indices(_candidate_count(candidates), 1))


class Users:
    """A batch of simulated users, one in each row.

    A seed names an endless list of users, and `numbers` holds each row's place in that list. A user's first
    interests, candidates and luck depend on the seed and that number alone, so comparisons of policies are
    paired. Use different seeds for training, validation and testing. The arrays `numbers`, `steps`,
    `interests` and `budget` are the whole state.

    Unlike in RecSim, the seed covers clicks and interest moves too, and a slate with a repeated or missing
    item is refused.

    Args:
        count: How many users of each seed there are.
        seed: One seed or several. Their users stand seed after seed.
        candidates: How many videos are on offer at each step, from 2 to 100.
        max_steps: The step at which an episode is truncated.

    Examples:
        >>> users = Users(4, seed=[0, 1])
        >>> response = users.step(np.tile([0, 1], (8, 1)))  # Show everyone the first two candidates.
        >>> following = users.observe()  # Before renewing, to bootstrap a truncated episode.
        >>> users.renew()
        >>> response.watch_time.shape
        (8,)
    """

    def __init__(
        self, count: int, seed: int | Sequence[int] = 0, *, candidates: int = 10, max_steps: int = MAX_STEPS
    ) -> None:
        seeds = np.array(seed, dtype=object).ravel()
        whole_number(count, "The number of users")
        whole_number(len(seeds), "The number of seeds")
        whole_number(max_steps, "max_steps")
        for each in seeds:
            whole_number(each, "A seed", least=0)
        self.count, self.candidates, self.max_steps = int(count), _candidate_count(candidates), max_steps
        rows = self.count * len(seeds)
        require_room(rows * (rules.TOPICS + self.candidates), "An observation of these users")
        keys = [np.random.SeedSequence(each).generate_state(1, np.uint64)[0] for each in seeds]
        self._keys = np.repeat(keys, count)
        self.numbers = np.tile(np.arange(self.count), len(seeds))
        self.steps = np.zeros(rows, dtype=np.int64)
        self.budget = np.full(rows, rules.BUDGET)
        self.interests = np.empty((rows, rules.TOPICS))
        rules.draw_interests(self._keys, self.numbers, self.interests)

    def __len__(self) -> int:
        return len(self._keys)

    @property
    def active(self) -> Mask:
        """The rows whose episodes go on."""
        return (self.budget > 0) & (self.steps < self.max_steps)

    def observe(self, rows: Mask | Indices | slice = slice(None)) -> Observation:
        """What a policy sees of `rows`, in arrays that later steps leave alone."""
        keys, numbers, steps = self._keys[rows], self.numbers[rows], self.steps[rows]
        topics = np.empty((len(keys), self.candidates), dtype=np.int64)
        rules.draw_topics(keys, numbers, steps, topics)
        return Observation(self.interests[rows].copy(), topics, self.budget[rows].copy())

    def step(self, slates: ArrayLike) -> Response:
        """Show each row its slate: two different candidate positions, shape (m, 2).

        A row whose episode has ended stays as it is: no click, zero rewards and a quality of NaN.
        """
        slates, active, m = self.checked(slates, len(self)), self.active, len(self)
        if not active.any():
            raise ValueError("Every episode has ended. Start new ones before the next step.")
        outcome = np.full(m, rules.NO_CLICK), np.zeros(m), np.zeros(m), np.full((m, 2), np.nan)
        state = self.numbers, self.steps, self.interests, self.budget
        rules.advance(self._keys, *state, active, slates, *outcome)
        terminated = self.budget <= 0
        return Response(*outcome, terminated, ~terminated & (self.steps >= self.max_steps))

    def renew(self, rows: Mask | Indices | slice | None = None) -> None:
        """Give `rows`, by default those that have ended, their next users: after j comes j + count."""
        rows = np.flatnonzero(~self.active) if rows is None else np.arange(len(self))[rows]
        self.numbers[rows] += self.count
        interests = np.empty((len(rows), rules.TOPICS))
        rules.draw_interests(self._keys[rows], self.numbers[rows], interests)
        self.interests[rows], self.budget[rows], self.steps[rows] = interests, rules.BUDGET, 0

    def checked(self, slates: ArrayLike, m: int) -> Indices:
        """`slates` as an array, if they are m slates that these users can be shown."""
        slates = np.asarray(slates)
        if slates.shape != (m, 2) or slates.dtype.kind not in "iu":
            raise ValueError(
                f"Slates must be whole numbers of shape ({m}, 2), two candidate positions a user; "
                f"got {slates.dtype} of shape {slates.shape}."
            )
        repeated = slates[:, 0] == slates[:, 1]
        if repeated.any() or slates.min() < 0 or slates.max() >= self.candidates:
            row = np.argmax(repeated | ((slates < 0) | (slates >= self.candidates)).any(axis=1))
            raise ValueError(
                f"A slate must be two different positions from 0 to {self.candidates - 1}; "
                f"row {row} has {slates[row].tolist()}."
            )
        return np.ascontiguousarray(slates, dtype=np.int64)


def _candidate_count(candidates: int) -> int:
    return whole_number(candidates, "The number of candidates", 2, rules.MAX_CANDIDATES)
