"""The settings of the DQN. Importing them loads no torch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from _qdepth_base.checks import whole_number

MOST_LAYERS, MOST_UNITS = 64, 8192
_COUNTS = {
    "transitions": (1, 10**10),
    "warm_up": (0, 10**10),
    "play_per_update": (1, 10**6),
    "batch": (1, 2**14),
    "memory": (1, 10**9),
    "copy_every": (1, 10**10),
    "evaluations": (1, 10**5),
    "games": (1, 10**4),
}


def parameter_count(sizes: Sequence[int]) -> int:
    """The weights and biases of a dense network with these layer sizes, input and output included."""
    return sum((before + 1) * after for before, after in pairwise(sizes))


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How a DQN is built, trained and judged.

    Attributes:
        hidden: The width of each hidden layer.
        transitions: How many steps are played in all, rounded up to whole rounds of the task.
        warm_up: How many of them are played at random, before the first update.
        play_per_update: Steps played for each update after that. With `once` it is `batch`.
        batch: Transitions in one update.
        memory: How many of the latest transitions the replay keeps. With `once` it keeps all unused ones.
        once: Draw without replacement, so that each transition is used once and discarded.
        copy_every: Updates between copies of the network to the target network.
        gamma: The discount. 0 learns the myopic policy.
        rate: Adam's first step size.
        rate_decay: The last step size over the first. It falls geometrically.
        epsilon: The first and the least share of random actions. It falls by 1 over the whole training.
        evaluations: How many times the greedy policy is scored, evenly spaced, besides once at the start.
            It is scored at most once a round.
        games: How many validation games each score takes, and as many test games.

    Examples:
        The defaults are the gallery's for the beer game.

        >>> Settings(warm_up=1000, play_per_update=10).updates_by(2000)
        100
    """

    hidden: tuple[int, ...] = (64, 64, 64)
    transitions: int = 3_000_000
    warm_up: int = 50_000
    play_per_update: int = 32
    batch: int = 64
    memory: int = 400_000
    once: bool = False
    copy_every: int = 250
    gamma: float = 0.99
    rate: float = 1e-3
    rate_decay: float = 0.03
    epsilon: tuple[float, float] = (0.9, 0.1)
    evaluations: int = 48
    games: int = 100

    def __post_init__(self) -> None:
        if not isinstance(self.hidden, list | tuple) or len(self.hidden) > MOST_LAYERS:
            raise ValueError(f"hidden must list the widths of at most {MOST_LAYERS} layers, as in (64, 64).")
        widths = tuple(whole_number(width, "A width", 1, MOST_UNITS) for width in self.hidden)
        object.__setattr__(self, "hidden", widths)
        for name, (least, most) in _COUNTS.items():
            object.__setattr__(self, name, whole_number(getattr(self, name), name, least, most))
        if self.warm_up + self.period > self.transitions:
            raise ValueError(
                f"Nothing would be learned: warm_up takes {self.warm_up:,} of the {self.transitions:,} "
                "transitions. Play more, or shorten the warm-up."
            )
        if not 0 <= self.gamma <= 1:
            raise ValueError(f"gamma must lie in [0, 1]; got {self.gamma}.")
        if not (0 < self.rate < math.inf and 0 < self.rate_decay <= 1):
            raise ValueError(
                f"rate must be positive and rate_decay in (0, 1]; got {self.rate}, {self.rate_decay}."
            )
        pair = isinstance(self.epsilon, list | tuple) and len(self.epsilon) == 2
        if not (pair and 0 <= self.epsilon[1] <= self.epsilon[0] <= 1):
            raise ValueError(f"epsilon must be (first, least), falling within [0, 1]; got {self.epsilon}.")

    @property
    def period(self) -> int:
        """Steps played for each update."""
        return self.batch if self.once else self.play_per_update

    def updates_by(self, played: int) -> int:
        """How many updates are due once `played` steps have been played."""
        return max(played - self.warm_up, 0) // self.period

    def rate_at(self, updates: int) -> float:
        """The step size after so many updates."""
        return self.rate * self.rate_decay ** (updates / self.updates_by(self.transitions))

    def epsilon_at(self, played: int) -> float:
        """The share of random actions after so many steps."""
        if played < self.warm_up:
            return 1.0
        return max(self.epsilon[0] - (played - self.warm_up) / self.transitions, self.epsilon[1])
