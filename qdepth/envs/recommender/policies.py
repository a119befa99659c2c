"""The baselines, and whole episodes of any policy. A policy maps an Observation to slates, shape (m, 2)."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from _qdepth_base.compiling import compiled
from approx.networks.layer import Array
from qdepth.envs.recommender import rules
from qdepth.envs.recommender.rules import chances
from qdepth.envs.recommender.users import Indices, Observation, Users, all_slates

SlateRule = Callable[[Observation], ArrayLike]

PRICES = {5: 1.0, 10: 1.25, 20: 1.75}
"""The far-sighted rule's price of a unit of budget in uncapped episodes, by the number of candidates."""


def random_policy(seed: int | np.random.Generator = 0) -> SlateRule:
    """The policy that shows two different candidates, uniformly.

    Args:
        seed: A seed or a generator.

    Returns:
        A function from an observation to slates.

    Examples:
        >>> random_policy(seed=0)(Users(3).observe()).shape
        (3, 2)
    """
    rng = np.random.default_rng(seed)

    def policy(seen: Observation) -> Indices:
        m, n = seen.topics.shape
        first, second = np.divmod(rng.integers(n * (n - 1), size=m), n - 1)
        return np.column_stack([first, second + (second >= first)])

    return policy


def myopic(seen: Observation) -> Indices:
    """The two candidates of highest interest, which maximise the expected watch time of this step.

    This is the ideal of the paper's Myopic, which is a network trained with γ = 0.

    Args:
        seen: The observation of m users.

    Returns:
        The positions of the two, shape (m, 2).

    Examples:
        >>> seen = Observation(np.linspace(-1, 1, 20)[None], np.array([[3, 17, 0, 9]]), np.array([200.0]))
        >>> sorted(myopic(seen)[0].tolist())
        [1, 3]
    """
    liking = np.take_along_axis(seen.interests, seen.topics, axis=1)
    first = liking.argmax(axis=1)
    liking[np.arange(len(first)), first] = -np.inf
    return np.column_stack([first, liking.argmax(axis=1)])


def far_sighted(seen: Observation, price: float | None = None) -> Indices:
    """The pair with the most expected watch time, less `price` times the budget it is expected to use.

    It knows each topic's mean quality, but sees neither the budget nor an item's own quality.

    It gains by showing topics that refund budget. With a cap of 50 steps, it has no advantage over `myopic`.

    Args:
        seen: The observation of m users.
        price: By default 1, 1.25 and 1.75 for 5, 10 and 20 candidates, interpolated between them and constant
            beyond. Capped episodes need a lower one, such as 0.5 for 100 steps.

    Returns:
        The positions of the two, shape (m, 2).

    Examples:
        >>> seen = Observation(np.zeros((1, 20)), np.array([[19, 0, 18, 1]]), np.array([200.0]))
        >>> sorted(far_sighted(seen)[0].tolist())  # The last topics have the best quality.
        [0, 2]
    """
    n = seen.topics.shape[1]
    if price is None:
        price = float(np.interp(n, list(PRICES), list(PRICES.values())))
    if not 0 <= price < np.inf:
        raise ValueError(f"The price of budget must be finite and at least 0; got {price!r}.")
    worth = rules.VIDEO_LENGTH * (1 - price * (1 - rules.REFUND * rules.MEAN_QUALITY))
    liking, slates = np.take_along_axis(seen.interests, seen.topics, axis=1), all_slates(n)
    best = np.zeros(len(liking), dtype=np.int64)
    _find_best(liking, worth[seen.topics], -price * rules.NO_CLICK_COST, slates, best)
    return slates[best]


@compiled(error_model="numpy")
def _find_best(liking: Array, worth: Array, unclicked: float, slates: Indices, best: Indices) -> None:
    for row in range(len(liking)):
        highest = -np.inf
        for index in range(len(slates)):
            i, j = slates[index, 0], slates[index, 1]
            first, second, neither = chances(liking[row, i], liking[row, j])
            value = first * worth[row, i] + second * worth[row, j] + neither * unclicked
            if value > highest:
                highest, best[row] = value, index


def play(policy: SlateRule, users: Users) -> pd.DataFrame:
    """Run each user's episode to its end.

    Args:
        policy: From an observation to slates. It is shown only the users who are still there.
        users: The users, who are stepped in place.

    Returns:
        A row for each user, with the totals `watch_time`, `steps` and `clicks`.

    Examples:
        >>> play(myopic, Users(2, max_steps=5)).steps.tolist()
        [5, 5]
    """
    if users.steps.any():
        raise ValueError("These users have already been played. Make new ones with the same seed.")
    watch_time, clicks = np.zeros(len(users)), np.zeros(len(users), dtype=np.int64)
    slates = np.tile([0, 1], (len(users), 1))
    while len(rows := np.flatnonzero(users.active)):
        slates[rows] = users.checked(policy(users.observe(rows)), len(rows))
        response = users.step(slates)
        watch_time += response.watch_time
        clicks += response.click != rules.NO_CLICK
    return pd.DataFrame({"watch_time": watch_time, "steps": users.steps, "clicks": clicks})
