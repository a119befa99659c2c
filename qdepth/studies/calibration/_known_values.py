"""Problems in which the value of every policy is known, for measuring intervals."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from qdepth.data.logs import Logs
from qdepth.data.sources import read_logs
from qdepth.data.trajectories import ENDED, Stage, Trajectories
from qdepth.envs import cartpole
from qdepth.envs.embedded import EmbeddedMDP, equal_edges
from qdepth.envs.families import needle
from qdepth.envs.finite import FiniteMDP, greedy
from qdepth.envs.sampling import sample
from qdepth.envs.toy_text import toy_text
from qdepth.studies.calibration import _trials as trials
from qdepth.studies.calibration._trials import Cohort, Rule

Chooser = Callable[[int, NDArray], NDArray]
Design = Callable[[Cohort], None]


@dataclass(frozen=True)
class Problem:
    """Logs, and all that is hidden from their analysis.

    Attributes:
        target: The policy to evaluate, as the probabilities of the actions.
        truth: Its value, less that of `against` if there is one.
        value_of: The true value of a choice of actions, in which the first stands in for none.
        chances: By stage, the true chance of each logged action.
        staying: For stages that episodes leave, the true chance that each does not.
        discrete: Whether the states are labels.
    """

    logs: Logs
    target: Chooser
    truth: float
    value_of: Callable[[Chooser], float]
    chances: Sequence[NDArray]
    staying: dict[int, NDArray] | None = None
    against: Chooser | None = None
    discrete: bool = False


def finite(mdp: FiniteMDP, behaviour: NDArray | None, m: int, rng: np.random.Generator) -> Problem:
    """The target is the best policy."""
    best, states, logs = greedy(mdp.q_star), np.arange(mdp.n_states), sample(mdp, m, rng, behaviour)
    return Problem(
        read_logs(logs),
        lambda t, seen: np.eye(mdp.n_actions)[best[t, seen]],
        mdp.optimal_value,
        lambda choose: mdp.value(
            np.array([choose(min(t, logs.horizon - 1), states).clip(0) for t in range(mdp.horizon)])
        ),
        [table[s.states, s.actions] for table, s in zip(mdp.chances(behaviour), logs.stages, strict=False)],
        discrete=True,
    )


def gaps(m: int, rng: np.random.Generator) -> Problem:
    """Five states and three stages, with one action better by 0.2."""
    return finite(needle(5, 3, 0.2, rng), None, m, rng)


def ties(m: int, rng: np.random.Generator) -> Problem:
    """Four actions that are all equally good: the worst case for the bias of a maximum."""
    return finite(needle(5, 3, 0.0, rng, n_actions=4), None, m, rng)


def lopsided(m: int, rng: np.random.Generator) -> Problem:
    """A two-stage trial in which one arm gets a tenth of the people, so that some cells hold two or three."""
    return finite(needle(4, 2, 0.3, rng), np.tile([0.9, 0.1], (4, 1)), m, rng)


def lake(m: int, rng: np.random.Generator) -> Problem:
    """FrozenLake for 16 steps: episodes end early, and few earn anything. The logs explore half the time."""
    mdp = toy_text("FrozenLake-v1", horizon=16)
    return finite(mdp, 0.5 * np.eye(4)[greedy(mdp.q_star)] + 0.5 / 4, m, rng)


def boxes(m: int, rng: np.random.Generator) -> Problem:
    """Two stages on the unit square, where Q jumps between four boxes that the model is not told of."""
    world = EmbeddedMDP(needle(4, 2, 0.5, rng), equal_edges(2, 2), resolution=24)
    best, value = greedy(world.mdp.q_star), world.mdp.optimal_value
    return Problem(
        read_logs(world.sample(m, rng)),
        lambda t, seen: np.eye(2)[best[t, (seen > 0.5) @ [2, 1]]],
        value,
        lambda choose: value - world.regret([choose(t, world.nodes).clip(0) for t in range(2)]),
        [np.full(m, 0.5)] * 2,
    )


def pole(m: int, rng: np.random.Generator) -> Problem:
    """CartPole's hard policy, from logs that follow it but for a random action a fifth of the time."""
    logs = cartpole.logs(cartpole.hard_policy, m, seed=int(rng.integers(2**31)))
    agreed = [cartpole.hard_policy(s.states[:])[np.arange(len(s)), s.actions] for s in logs.stages]
    return Problem(
        read_logs(logs),
        lambda t, seen: cartpole.hard_policy(seen),
        _pole_value(),
        lambda choose: np.nan,
        [0.1 + 0.8 * same for same in agreed],
    )


def simulated(design: Design, rule: Rule, other: Rule | None, m: int, rng: np.random.Generator) -> Problem:
    """Logs of a design. True values come from 400 times as many episodes."""
    design(cohort := Cohort(m, rng))
    present, lengths = np.ones(m, bool), np.zeros(m, int)
    chances, staying = [], {}
    for t, chance in enumerate(cohort.chances):
        lengths += present
        chances.append(chance[present])
        if t in cohort.staying:
            staying[t] = cohort.staying[t][present]
            present = present & (rng.random(m) < cohort.staying[t])
    truth = _played(design, rule, 400 * m) - (_played(design, other, 400 * m) if other else 0)

    def value_of(choose: Chooser) -> float:
        # The two policies meet the same luck, so their difference needs fewer episodes.
        learned = _played.__wrapped__(design, lambda t, seen: choose(t, seen).clip(0), 20 * m)
        return _played(design, rule, 400 * m) + learned - _played(design, rule, 20 * m)

    against = partial(_probabilities, other) if other else None
    return Problem(
        _logs(cohort, lengths), partial(_probabilities, rule), truth, value_of, chances, staying, against
    )


def _probabilities(rule: Rule, t: int, states: NDArray) -> NDArray:
    chance = np.broadcast_to(rule(t, states), len(states)).astype(float)
    return np.column_stack([1 - chance, chance])


def _logs(cohort: Cohort, lengths: NDArray) -> Logs:
    """Arrays, as a user would have them, or stages if the states differ in width."""
    if len({states.shape for states in cohort.states}) == 1:
        parts = {"observations": cohort.states, "actions": cohort.actions, "rewards": cohort.rewards}
        logged = np.arange(len(cohort.states)) < lengths[:, None]
        arrays = {name: np.stack(part, axis=1)[logged] for name, part in parts.items()}
        return read_logs(arrays | {"lengths": lengths}, censored=bool(cohort.staying))
    rows = np.arange(cohort.n)
    successors = [rows] * (len(cohort.states) - 1) + [np.full(cohort.n, ENDED)]
    columns = zip(cohort.states, cohort.actions, cohort.rewards, successors, strict=True)
    return read_logs(Trajectories([Stage(*stage, (0, 1), rows) for stage in columns]))


@cache
def _played(design: Design, rule: Rule, episodes: int) -> float:
    """A policy's mean return, in batches that bound the memory."""
    means = []
    for batch in range(-(-episodes // 20_000)):
        design(cohort := Cohort(min(episodes, 20_000), np.random.default_rng([1, batch]), rule))
        means.append(np.sum(cohort.rewards, axis=0).mean())
    return float(np.mean(means))


@cache
def _pole_value() -> float:
    return cartpole.true_value(cartpole.hard_policy, episodes=200_000)[0]


def always(t: int, states: NDArray) -> int:
    return 1


def never(t: int, states: NDArray) -> int:
    return 0


def _of(
    design: Design, rule: Rule = always, other: Rule | None = None, **settings: float
) -> partial[Problem]:
    return partial(simulated, partial(design, **settings), rule, other)


PROBLEMS: dict[str, Callable[[int, np.random.Generator], Problem]] = {
    "gaps": gaps,
    "ties": ties,
    "lopsided": lopsided,
    "lake": lake,
    "linear": _of(trials.linear),
    "boxes": boxes,
    "delayed harm": _of(trials.delayed_harm),
    "curved confounder": _of(trials.curved_confounder),
    "ten stages": _of(trials.ten_stages, lambda t, s: s[:, 0] > 5 / 9),
    "chronic": _of(trials.chronic),
    "chronic trial": _of(trials.chronic, confounding=0),
    "dropout": _of(trials.dropout),
    "informed dropout": _of(trials.dropout, after_bad_outcome=True),
    "hospitals": _of(trials.hospitals),
    "rare event": _of(trials.rare_event),
    "no effect": _of(trials.no_effect),
    "CartPole": pole,
    "Kang-Schafer": _of(trials.kang_schafer),
    "non-regular": _of(trials.non_regular),
    "cell counts": _of(trials.cell_counts, lambda t, s: s[:, -1] < (400, 500)[t]),
    "targeted selection": _of(trials.targeted_selection, always, never),
    "exponential surface": _of(trials.exponential_surface, always, never),
    "ModelWin": _of(trials.model_win, lambda t, s: 0.73),
    "ModelFail": _of(trials.model_fail, lambda t, s: 0.12),
    "drifting state": _of(trials.drifting_state, lambda t, s: 0.9 * expit(0.1 * s[:, 0]) + 0.2),
    "feedback": _of(trials.feedback, always, never),
    "Friedman": _of(trials.friedman, always, never),
    "ring": _of(trials.ring, lambda t, s: s[:, 0] ** 2 + s[:, 1] ** 2 < 0.6),
}
