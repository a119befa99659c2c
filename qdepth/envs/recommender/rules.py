"""The rules of RecSim's interest evolution, and the compiled loops that apply them to many users.

Each random number is a hash of its user, its step and its purpose. So a user meets the same
candidates and the same luck under every policy, in a batch of any size.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from _qdepth_base.compiling import compiled

TOPICS = 20
VIDEO_LENGTH = 4.0
BUDGET = 200.0
NO_CLICK_COST = 0.5
NO_CLICK_WEIGHT = 2.0
REFUND = 0.9 / 3.4
INTEREST_STEP = 0.3
QUALITY_SD = 0.1
MEAN_QUALITY = np.concatenate([np.linspace(-3, 0, 14), np.linspace(0, 3, 6)])

NO_CLICK = -1
MAX_CANDIDATES = 100

# Where each purpose's numbers lie among those of one step. Candidate i has three, from _CANDIDATES + 3 i.
_CHOICE, _DRIFT, _INTERESTS, _CANDIDATES = 0, 1, 2, 2 + TOPICS
_DRAWS_A_STEP = _CANDIDATES + 3 * MAX_CANDIDATES


@register_jitable
def chances(first: Any, second: Any) -> tuple[Any, Any, Any]:
    """The chances of a click on the first item, on the second and on neither.

    Args:
        first: The user's interest in the first item's topic: a number, an array or a tensor.
        second: The same for the second item.

    Returns:
        The three chances.

    Examples:
        >>> chances(0.0, 0.0)
        (0.25, 0.25, 0.5)
    """
    share = 1 / (NO_CLICK_WEIGHT + (1 + first) + (1 + second))
    return (1 + first) * share, (1 + second) * share, NO_CLICK_WEIGHT * share


@register_jitable
def respond(
    interests: NDArray,
    budget: float,
    topics: tuple[int, int],
    qualities: tuple[float, float],
    choice: float,
    drift: float,
) -> tuple[int, float, float, float]:
    """One user's step, given two uniform draws. Moves `interests` in place.

    Returns the item clicked (0, 1 or NO_CLICK), the watch time, its expectation and the new budget.
    """
    first, second, _ = chances(interests[topics[0]], interests[topics[1]])
    watched = min(budget, VIDEO_LENGTH)
    expected = (first + second) * watched
    if choice >= first + second:
        return NO_CLICK, 0.0, expected, budget - NO_CLICK_COST
    item = 0 if choice < first else 1
    x = interests[topics[item]]
    # Less than the distance to either end, so interests stay in [-1, 1] without clipping.
    move = INTEREST_STEP * (1 - abs(x)) * (1 - x)
    interests[topics[item]] = x + move if drift < (1 + x) / 2 else x - move
    return item, watched, expected, budget - watched + REFUND * watched * qualities[item]


@register_jitable
def _hash(key: np.uint64, index: int) -> np.uint64:
    """Output `index` of the SplitMix64 generator that starts from `key`."""
    z = key + np.uint64(index + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@register_jitable
def _uniform(user: np.uint64, step: int, purpose: int) -> Any:
    return np.int64(_hash(user, step * _DRAWS_A_STEP + purpose) >> np.uint64(11)) * 2.0**-53


@register_jitable
def _topic(user: np.uint64, step: int, candidate: int) -> int:
    return int(TOPICS * _uniform(user, step, _CANDIDATES + 3 * candidate))


@register_jitable
def _document(user: np.uint64, step: int, candidate: int) -> tuple[int, float]:
    """A candidate's topic and quality. The noise is normal by the Box-Muller transform."""
    topic, start = _topic(user, step, candidate), _CANDIDATES + 3 * candidate
    radius = np.sqrt(-2 * np.log(1 - _uniform(user, step, start + 1)))
    noise = radius * np.cos(np.pi * _uniform(user, step, start + 2))
    return topic, MEAN_QUALITY[topic] + QUALITY_SD * noise


@compiled()
def draw_interests(keys: NDArray, numbers: NDArray, interests: NDArray) -> None:
    """Fill `interests`, shape (m, 20), with those that the users arrive with."""
    for row in range(len(keys)):
        user = _hash(keys[row], numbers[row])
        for topic in range(TOPICS):
            interests[row, topic] = 2 * _uniform(user, 0, _INTERESTS + topic) - 1


@compiled()
def draw_topics(keys: NDArray, numbers: NDArray, steps: NDArray, topics: NDArray) -> None:
    """Fill `topics`, shape (m, n), with those of the candidates now on offer."""
    for row in range(len(keys)):
        user = _hash(keys[row], numbers[row])
        for candidate in range(topics.shape[1]):
            topics[row, candidate] = _topic(user, steps[row], candidate)


@compiled()
def advance(
    keys: NDArray,
    numbers: NDArray,
    steps: NDArray,
    interests: NDArray,
    budget: NDArray,
    active: NDArray,
    slates: NDArray,
    click: NDArray,
    watched: NDArray,
    expected: NDArray,
    quality: NDArray,
) -> None:
    """Step the `active` users in place, and fill their rows of the last four arrays."""
    for row in range(len(keys)):
        if not active[row]:
            continue
        user, step = _hash(keys[row], numbers[row]), steps[row]
        # The lower position goes first, so the order within a slate changes nothing.
        low = int(slates[row, 1] < slates[row, 0])
        shown = slates[row, low], slates[row, 1 - low]
        t0, q0 = _document(user, step, shown[0])
        t1, q1 = _document(user, step, shown[1])
        choice, drift = _uniform(user, step, _CHOICE), _uniform(user, step, _DRIFT)
        item, watched[row], expected[row], budget[row] = respond(
            interests[row], budget[row], (t0, t1), (q0, q1), choice, drift
        )
        if item != NO_CLICK:
            click[row] = shown[item]
        quality[row, low], quality[row, 1 - low] = q0, q1
        steps[row] += 1
