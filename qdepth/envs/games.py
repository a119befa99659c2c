"""The finite games of Lin et al., Table 1, which are examples in Sutton and Barto (2018).

A discount γ enters as rewards γ^(t-1) R_t. Where the book forbids an action, it acts as an allowed one.

The tests hold `gridworld` against the book's values, `gambler` against bold play, `blackjack` against play in
Gymnasium, and the two mazes against their shortest paths. The other three are checked by closed forms and
simple limits only.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from math import comb

import numpy as np
from numpy.typing import NDArray

from qdepth.envs.finite import FiniteMDP
from qdepth.envs.toy_text import toy_text

State = tuple[int, ...]
Outcomes = Iterable[tuple[float, State | None, float]]
"""(probability, next state, reward), where a next state of None ends the episode."""

MOVES = ((-1, 0), (0, 1), (1, 0), (0, -1))
CARDS = {card: (4 if card == 10 else 1) / 13 for card in range(1, 11)}
HARD, SOFT, NATURAL = range(3)

TRACK = (
    "###......F",
    "##.......F",
    "#........F",
    "#....#####",
    "....######",
    "....######",
    "....######",
    "#...######",
    "#...######",
    "#SSS######",
)


@dataclass(frozen=True, eq=False)
class Game:
    """An MDP whose states lie at whole-number points.

    Attributes:
        mdp: The MDP.
        coordinates: The point of each state, shape (S, d).

    Examples:
        >>> gridworld(horizon=2).coordinates[7].tolist()
        [1, 2]
    """

    mdp: FiniteMDP
    coordinates: NDArray[np.int64]


def recycling_robot(horizon: int = 20) -> Game:
    """Example 3.3. The battery is low (0) or high (1); the robot searches, waits or recharges.

    The book leaves the numbers open. Here α = 0.7 and β = 0.4; searching earns 2 and waiting 1/2.

    Args:
        horizon: The number of stages.

    Returns:
        The game.

    Examples:
        >>> recycling_robot(horizon=2).mdp.n_actions
        3
    """

    def step(state: State, action: int) -> Outcomes:
        if action == 0:
            return [(0.7, (1,), 2), (0.3, (0,), 2)] if state[0] else [(0.4, (0,), 2), (0.6, (1,), -3)]
        return [(1, (1,), 0)] if action == 2 and not state[0] else [(1, state, 0.5)]

    return _explore([(1,)], 3, step, horizon)


def gridworld(horizon: int = 100) -> Game:
    """Example 3.5, with γ = 0.9, from a uniform start. States are (row, column).

    Args:
        horizon: The number of stages.

    Returns:
        The game.

    Examples:
        >>> gridworld(horizon=2).mdp.n_actions
        4
    """
    jumps: dict[State, tuple[State, float]] = {(0, 1): ((4, 1), 10), (0, 3): ((2, 3), 5)}

    def step(state: State, action: int) -> Outcomes:
        if state in jumps:
            return [(1, *jumps[state])]
        moved = _move(state, action, (5, 5))
        return [(1, moved, -1 if moved == state else 0)]

    return _discounted(_explore(product(range(5), repeat=2), 4, step, horizon), 0.9)


def gambler(horizon: int = 40) -> Game:
    """Example 4.3 at p = 0.4, from a uniform capital of 1 to 99. Action a stakes a + 1, or all it may.

    Args:
        horizon: The number of stages.

    Returns:
        The game.

    Examples:
        >>> gambler(horizon=2).mdp.n_actions
        50
    """

    def step(state: State, action: int) -> Outcomes:
        stake = min(action + 1, state[0], 100 - state[0])
        for chance, capital in ((0.4, state[0] + stake), (0.6, state[0] - stake)):
            yield chance, (capital,) if 0 < capital < 100 else None, capital == 100

    return _explore([(capital,) for capital in range(1, 100)], 50, step, horizon)


def blackjack(horizon: int = 20) -> Game:
    """Example 5.1. States are (sum, dealer's card, hard 0, soft 1 or natural 2); stick is 0 and hit is 1.

    Args:
        horizon: The number of stages.

    Returns:
        The game.

    Examples:
        >>> blackjack(horizon=2).mdp.n_actions
        2
    """

    def step(state: State, action: int) -> Outcomes:
        total, shown, kind = state
        if action == 1:
            for card, chance in CARDS.items():
                after, soft = _add_card(total, min(kind, SOFT), card)
                yield (chance, (after, shown, soft), 0) if after <= 21 else (chance, None, -1)
        elif kind == NATURAL:
            tie = CARDS[11 - shown] if shown in (1, 10) else 0
            yield from [(tie, None, 0), (1 - tie, None, 1)]
        else:
            for final, chance in _dealer(*_add_card(0, HARD, shown)).items():
                yield chance, None, 1 if final > 21 else np.sign(total - final)

    start: dict[State, float] = {}
    for first, second, shown in product(CARDS, repeat=3):
        total, kind = _add_card(*_add_card(0, HARD, first), second)
        hand = (total, shown, NATURAL if total == 21 else kind)
        start[hand] = start.get(hand, 0) + CARDS[first] * CARDS[second] * CARDS[shown]
    return _explore(start, 2, step, horizon)


def cliff_walking(horizon: int = 20) -> Game:
    """Example 6.6, from Gymnasium's table. States are (row, column).

    Args:
        horizon: The number of stages.

    Returns:
        The game.

    Examples:
        >>> cliff_walking(horizon=2).mdp.n_actions
        4
    """
    return Game(toy_text("CliffWalking-v1", horizon), np.argwhere(np.ones((4, 12))))


def dyna_maze(horizon: int = 20) -> Game:
    """Example 8.1, with γ = 0.95. States are (row, column).

    Args:
        horizon: The number of stages.

    Returns:
        The game.

    Examples:
        >>> dyna_maze(horizon=2).mdp.n_actions
        4
    """
    walls = {(1, 2), (2, 2), (3, 2), (4, 5), (0, 7), (1, 7), (2, 7)}

    def step(state: State, action: int) -> Outcomes:
        moved = _move(state, action, (6, 9))
        return [(1, None, 1)] if moved == (0, 8) else [(1, state if moved in walls else moved, 0)]

    return _discounted(_explore([(2, 0)], 4, step, horizon), 0.95)


def racetrack(horizon: int = 12) -> Game:
    """Example 8.6, on a small right turn of our own. States are (row, column, speed up, speed right).

    Each speed changes by -1, 0 or 1 within 0 to 4, and one time in ten not at all. A car that leaves
    the track starts again. Every step costs 1.

    Args:
        horizon: The number of stages.

    Returns:
        The game.

    Examples:
        >>> racetrack(horizon=2).mdp.n_actions
        9
    """
    ground = {(i, j): mark for i, row in enumerate(TRACK) for j, mark in enumerate(row)}
    line = [(*place, 0, 0) for place, mark in ground.items() if mark == "S"]

    def drive(row: int, column: int, up: int, right: int, chance: float) -> Outcomes:
        steps = max(up, right)
        for k in range(1, steps + 1):
            mark = ground.get((row - round(up * k / steps), column + round(right * k / steps)), "#")
            if mark == "F":
                return [(chance, None, -1)]
            if mark == "#":
                return [(chance / len(line), state, -1) for state in line]
        return [(chance, (row - up, column + right, up, right), -1)]

    def step(state: State, action: int) -> Outcomes:
        row, column, up, right = state
        speeds = min(max(up + action // 3 - 1, 0), 4), min(max(right + action % 3 - 1, 0), 4)
        yield from drive(row, column, *(speeds if any(speeds) else (up, right)), 0.9)
        yield from drive(row, column, up, right, 0.1)

    return _explore(line, 9, step, horizon)


def access_control(horizon: int = 40) -> Game:
    """Example 10.2. States are (free servers of 10, log₂ of the priority); reject is 0 and accept is 1.

    Args:
        horizon: The number of stages.

    Returns:
        The game.

    Examples:
        >>> access_control(horizon=2).mdp.n_actions
        2
    """

    def step(state: State, action: int) -> Outcomes:
        served = action == 1 and state[0] > 0
        busy = 10 - state[0] + served
        for freed, priority in product(range(busy + 1), range(4)):
            chance = comb(busy, freed) * 0.06**freed * 0.94 ** (busy - freed) / 4
            yield chance, (10 - busy + freed, priority), served * 2 ** state[1]

    return _explore([(10, priority) for priority in range(4)], 2, step, horizon)


GAMES: Mapping[str, Callable[[], Game]] = {
    "Recycling robot": recycling_robot,
    "Gridworld": gridworld,
    "Gambler": gambler,
    "Blackjack": blackjack,
    "Cliff walking": cliff_walking,
    "Dyna maze": dyna_maze,
    "Racetrack": racetrack,
    "Access-control queue": access_control,
}


def _explore(
    start: Mapping[State, float] | Iterable[State],
    n_actions: int,
    step: Callable[[State, int], Outcomes],
    horizon: int,
) -> Game:
    """The game on all states that can be reached from `start`, in the order of their coordinates."""
    weights = dict(start) if isinstance(start, Mapping) else dict.fromkeys(start, 1.0)
    rules, waiting = {}, set(weights)
    while waiting:
        state = waiting.pop()
        rules[state] = [list(step(state, action)) for action in range(n_actions)]
        waiting |= {to for row in rules[state] for _, to, _ in row if to is not None and to not in rules}
    index = {state: i for i, state in enumerate(sorted(rules))}
    table = [
        [[(p, 0 if to is None else index[to], r, to is None) for p, to, r in row] for row in rules[state]]
        for state in index
    ]
    law = np.array([weights.get(state, 0) for state in index])
    return Game(FiniteMDP.from_table(table, horizon=horizon, start=law / law.sum()), np.array(list(index)))


def _discounted(game: Game, discount: float) -> Game:
    factors = discount ** np.arange(game.mdp.horizon).reshape(-1, 1, 1, 1)
    return replace(game, mdp=replace(game.mdp, rewards=factors * game.mdp.rewards))


def _move(state: State, action: int, shape: tuple[int, int]) -> State:
    """One step up, right, down or left. An edge stops it."""
    return tuple(min(max(x + dx, 0), n - 1) for x, dx, n in zip(state, MOVES[action], shape, strict=True))


def _add_card(total: int, soft: int, card: int) -> tuple[int, int]:
    """A hand's sum after one more card, and whether it counts an ace as 11."""
    hard = total - 10 * soft + card
    return (hard + 10, SOFT) if (soft or card == 1) and hard <= 11 else (hard, HARD)


@cache
def _dealer(total: int, soft: int) -> Mapping[int, float]:
    """The law of the dealer's final sum. The dealer sticks on 17 or more."""
    if total >= 17:
        return {total: 1.0}
    law: dict[int, float] = {}
    for card, chance in CARDS.items():
        for final, later in _dealer(*_add_card(total, soft, card)).items():
            law[final] = law.get(final, 0) + chance * later
    return law
