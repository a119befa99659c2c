"""Simulated trials and observational studies with two actions, for measuring intervals.

A design is a function that plays a `Cohort` through its stages. The same function thus gives logs and, when a
policy chooses the actions, that policy's true value. A design "in the manner of" a paper follows its outline
and not its every constant.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, ndtr

Rule = Callable[[int, NDArray], ArrayLike]
"""The chance of action 1, from the stage and the states, shape (n, d)."""


@dataclass
class Cohort:
    """n episodes in play. Without a `rule`, the design's own chances choose the actions, and people leave."""

    n: int
    rng: np.random.Generator
    rule: Rule | None = None
    states: list[NDArray] = field(default_factory=list)
    actions: list[NDArray] = field(default_factory=list)
    chances: list[NDArray] = field(default_factory=list)
    rewards: list[NDArray] = field(default_factory=list)
    staying: dict[int, NDArray] = field(default_factory=dict)

    def normal(self, *columns: int) -> NDArray:
        return self.rng.standard_normal((*columns, self.n))

    def uniform(self, *columns: int) -> NDArray:
        return self.rng.random((*columns, self.n))

    def coin(self, chance: ArrayLike = 0.5) -> NDArray:
        return (self.uniform() < chance).astype(int)

    def act(self, columns: ArrayLike, chance: ArrayLike = 0.5) -> NDArray:
        """Begin a stage with these columns of the state, shape (d, n), and return its actions."""
        self.states.append(states := np.reshape(columns, (-1, self.n)).T.copy())
        self.actions.append(
            actions := self.coin(self.rule(len(self.actions), states) if self.rule else chance)
        )
        self.chances.append(np.where(actions, chance, np.subtract(1, chance)))
        self.rewards.append(np.zeros(self.n))
        return actions

    def earn(self, rewards: NDArray, staying: ArrayLike | None = None) -> None:
        """The stage's rewards, and the chance of being seen again."""
        self.rewards[-1] += rewards
        if staying is not None:
            self.staying[len(self.rewards) - 1] = np.broadcast_to(staying, self.n)


def linear(c: Cohort) -> None:
    """Three stages in which Q is linear. Action 1 earns z more, and adds 0.3 to the next x."""
    x = c.normal()
    for _ in range(3):
        a = c.act([x, z := c.normal()], 0.5 - 0.3 * np.tanh(x))
        c.earn(x + a * z + c.normal())
        x = x / 2 + 0.3 * a + c.normal()


def delayed_harm(c: Cohort) -> None:
    """Four randomised visits. Each dose pays 1 at once and costs 2 at the last visit."""
    for t in range(4):
        dose = c.act(x := c.normal())
        c.earn(dose + x + c.normal() - 2 * sum(c.actions) * (t == 3))


def curved_confounder(c: Cohort) -> None:
    """One of ten covariates drives treatment and outcome through its square. The treatment does nothing."""
    x = c.normal(10)
    c.act(x, 0.15 + 0.7 * expit(1.5 * (x[0] ** 2 - 1)))
    c.earn(x[0] ** 2 - 1 + c.normal())


def ten_stages(c: Cohort) -> None:
    """In the manner of Murphy (2003): each wrong step of ten costs, but only the final outcome is seen."""
    total, expected = 30 + 0.8 * c.normal(), 0.5
    for _ in range(10):
        s = expected + 0.1 * (surprise := c.normal())
        a = c.act(s)
        total -= surprise / 2 + 6 * (a != (s > 5 / 9)) * np.abs(s - 5 / 9)
        expected = 0.5 + 0.2 * s - 0.07 * a
    c.earn(total)


def chronic(c: Cohort, confounding: float = 1.0) -> None:
    """Twenty linear stages with twenty covariates, and an effect that is small beside the noise."""
    x = c.normal(20)
    for _ in range(20):
        a = c.act(x, expit(confounding * x[0]))
        c.earn(3 * c.normal() - x[0])
        x = 0.8 * x + 0.6 * c.normal(20)
        x[0] -= 0.2 * a


def dropout(c: Cohort, after_bad_outcome: bool = False) -> None:
    """Six randomised visits. After each, a tenth leave, or else 30% of those who have just done badly."""
    for _ in range(6):
        y = 5 + c.act(x := c.normal()) + x + 2 * c.normal()
        c.earn(y, staying=1 - 0.3 * (y < 5) if after_bad_outcome else 0.9)


def hospitals(c: Cohort) -> None:
    """Twenty hospitals are coded by number. The better ones treat more, and the treatment does nothing."""
    site, age = c.rng.integers(20, size=c.n), (60 + 10 * c.normal()).round()
    quality = np.random.default_rng(7).permutation(np.linspace(-1.5, 1.5, 20))[site]
    c.act([site + 1, age], expit(quality))
    c.earn(quality + (age - 60) / 20 + c.normal())


def rare_event(c: Cohort) -> None:
    """Two randomised stages, and an event whose chance is 0.02 whatever is done."""
    c.act([c.act([]), c.coin()])
    c.earn(c.coin(0.02))


def no_effect(c: Cohort) -> None:
    """Two randomised stages with five covariates each, in which nothing matters."""
    c.act(c.normal(5))
    c.act(c.normal(5))
    c.earn(c.normal())


def kang_schafer(c: Cohort) -> None:
    """In the manner of Kang and Schafer (2007): both models are linear in causes that are seen distorted."""
    z = c.normal(4)
    seen = [np.exp(z[0] / 2), 10 + z[1] / (1 + np.exp(z[0])), (z[0] * z[2] / 25 + 0.6) ** 3]
    c.act([*seen, (z[1] + z[3] + 20) ** 2], expit([-1, 0.5, -0.25, -0.1] @ z))
    c.earn(210 + [27.4, 13.7, 13.7, 13.7] @ z + c.normal())


def non_regular(c: Cohort) -> None:
    """In the manner of Chakraborty, Murphy and Strecher (2010): for half, the second action is a tie."""
    o1 = 2 * c.coin() - 1
    a1 = 2 * c.act(o1) - 1
    o2 = 2 * c.coin(expit((o1 + a1) / 2)) - 1
    a2 = 2 * c.act([o1, a1, o2]) - 1
    c.earn((a2 + a1 * a2 - a1) / 2 + c.normal())


def cell_counts(c: Cohort) -> None:
    """In the manner of Zhang et al. (2013): two confounded stages, with a loss for each wrong treatment."""
    first = 450 + 100 * c.normal()
    a1 = c.act(first, expit(2 - 0.006 * first))
    second = 1.25 * first + 60 * c.normal()
    a2 = c.act([first, a1, second], expit(0.8 - 0.004 * second + 1.5 * a1))
    regrets = np.abs(400 - first) * (a1 != (first < 400)) + np.abs(1000 - 2 * second) * (a2 != (second < 500))
    c.earn(400 + 1.6 * first - regrets + 60 * c.normal())


def targeted_selection(c: Cohort) -> None:
    """In the manner of Hahn, Murray and Carvalho (2020): a curved prognosis guides treatment."""
    x, flag, group = c.normal(3), c.coin(), c.rng.integers(3, size=c.n)
    prognosis = np.array([-4, -7, -10])[group] + 6 * np.abs(x[2] - 1)
    a = c.act([*x, flag, group], 0.1 + 0.8 * ndtr(prognosis / 2 - x[0] / 2))
    c.earn(prognosis + a * (1 + 2 * x[1] * flag) + c.normal())


def exponential_surface(c: Cohort) -> None:
    """In the manner of Hill (2011), surface B: 25 covariates, few treated, and an exponential control arm."""
    x = np.vstack([c.normal(6), c.uniform(19) < 0.4])
    score = np.random.default_rng(7).choice([0, 0.1, 0.2, 0.3, 0.4], 25, p=[0.6, 0.1, 0.1, 0.1, 0.1]) @ x
    a = c.act(x, expit(score - 2 + x[0] / 2))
    c.earn(np.where(a, score + 6, np.exp(score + 1)) + c.normal())


def model_win(c: Cohort) -> None:
    """In the manner of Thomas and Brunskill (2016): twenty Markov steps among three states."""
    for _ in range(10):
        won = c.coin(0.4 + 0.2 * c.act(np.zeros(c.n), 0.27))
        c.earn(2 * won - 1)
        c.act(1 + won)


def model_fail(c: Cohort) -> None:
    """In the manner of the same: the first action decides the second reward, but all states look alike."""
    first = c.act(np.zeros(c.n), 0.88)
    c.act(np.zeros(c.n), 0.88)
    c.earn(2 * first - 1 + c.normal() / 2)


def drifting_state(c: Cohort) -> None:
    """In the manner of Kallus and Uehara (2020): thirty steps of one state, under a nearby random policy."""
    s = 0.5 + 0.2 * c.normal()
    for t in range(30):
        a = c.act(s, 0.2 * expit(0.1 * s) + 0.4)
        c.earn(0.9 * s + 0.3 * a - 0.02 * (t % 2) + 0.2 * c.normal())
        s = 0.02 * (t % 2) + s - 0.3 * (a - 0.5) + 0.2 * c.normal()


def feedback(c: Cohort) -> None:
    """In the manner of Robins, Hernán and Brumback (2000): treatment moves the marker that guides it."""
    frailty, a = c.normal(), np.zeros(c.n)
    for _ in range(3):
        marker = frailty - 0.8 * a + c.normal()
        a = c.act(marker, expit(0.8 * marker + a - 0.5))
    c.earn(0.5 * sum(c.actions) - frailty + c.normal())


def friedman(c: Cohort) -> None:
    """In the manner of Nie and Wager (2021), setup A: the sine of a product drives treatment and outcome."""
    x = c.uniform(6)
    wave = np.sin(np.pi * x[0] * x[1])
    a = c.act(x, wave.clip(0.1, 0.9))
    c.earn(wave + 2 * (x[2] - 0.5) ** 2 + x[3] + x[4] / 2 + (a - 0.5) * (x[0] + x[1]) / 2 + c.normal())


def ring(c: Cohort) -> None:
    """In the manner of Zhao et al. (2012): ten covariates, and a treatment that helps inside a disc."""
    x = 2 * c.uniform(10) - 1
    a = 2 * c.act(x) - 1
    c.earn(1 + 2 * x[0] + x[1] + x[2] / 2 + a * (0.6 - x[0] ** 2 - x[1] ** 2) + c.normal())
