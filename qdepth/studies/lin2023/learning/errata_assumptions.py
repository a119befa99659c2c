"""Cases that test the assumptions of both sources, and what is said to follow from them."""

from __future__ import annotations

import numpy as np

import bounds
from qdepth.envs.finite import FiniteMDP, greedy
from qdepth.envs.sampling import tally
from qdepth.learn.recursion import fit_q
from qdepth.studies.lin2023.learning._errata import CORRECTED, PRINTED, Erratum, errata_study
from qdepth.studies.lin2023.learning._one_function import theorem1_for_one_function

BRANCHES = np.array([[-1, 1, 1, 1], [-0.5, 1, 1, 0]])
"""The rewards along two branches, between which the first action chooses."""


def steady(reward: float, horizon: int) -> FiniteMDP:
    """One state and two actions that pay the same at every stage."""
    return FiniteMDP.from_arrays(np.ones((1, 2, 1)), np.full((1, 2), reward), horizon=horizon)


def branches() -> FiniteMDP:
    """The better branch starts lower, and catches up only through a value above 2U.

    The state here only remembers the first action. In the paper's terms the rewards read that action from
    the history and the states are uniform noise, so that J = 1 in either direction.
    """
    transitions, rewards = np.zeros((4, 2, 2, 2)), np.repeat(BRANCHES.T[:, :, None], 2, axis=2)
    transitions[0], transitions[1:], rewards[0] = np.eye(2), np.eye(2)[:, None], BRANCHES[:, 0]
    return FiniteMDP.from_arrays(transitions, rewards, horizon=4)


def spike_between_actions(reading: bounds.Bound, narrowness: float) -> tuple[float, float]:
    """Theorem 1 with actions of density 1, when Q*(a) = a and the class is Q* plus a spike at 0."""
    actions = np.linspace(0, 1, 101)
    spike = 2 * np.maximum(1 - actions * narrowness, 0)
    regret = actions.max() - actions[np.argmax(actions + spike)]
    # The spike is a triangle, whose square has mean 4/3 over its base.
    error = np.sqrt(4 / 3 / narrowness)
    return regret, theorem1_for_one_function(bounds.get("theorem1", form=reading.form), 1, error)


def narrow_indicator(bound: bounds.Bound, cells: int) -> tuple[float, float]:
    """The indicator of one of many equal cells, under the uniform law, with p = 4."""
    f = np.arange(cells) == 0
    lebesgue, weighted = np.mean(f**4) ** (1 / 4), np.mean(f**2) ** (1 / 2)
    return lebesgue / weighted if bound.superseded else weighted / lebesgue, bound.evaluate(J=1)


def largest_value(bound: bounds.Bound, horizon: int) -> tuple[float, float]:
    return np.abs(steady(1, horizon).q_star[0]).max(), bound.evaluate(U=1, T=horizon, t=1)


def clipped_learner(bound: bounds.Bound, m: int) -> tuple[float, float]:
    """Least squares over all tables within the clip. Nothing is noisy, so the seed makes no difference."""
    mdp = branches()
    clip = bounds.get("q_bound", form=bound.form).evaluate(U=mdp.reward_bound, T=mdp.horizon, t=1)
    q = fit_q(tally(mdp, m, rng=0), "table", clip=float(clip))
    regret = mdp.regret(greedy(mdp.tabulate(q)))
    # Each stage adds a state and an action to the history. A step function has every smoothness r.
    return regret, bound.evaluate(C=1, J=1, T=4, mu=2, m=m, p=2, N=2, d="2 t", s="4^t", r=4)


def inherited_steps(bound: bounds.Bound, n_cells: int) -> tuple[float, float]:
    """The sup distance of Q*_1 from the step functions, when stage 2 pays 1 on the upper half of the states.

    The chance of getting there is the state itself.
    """
    states = (np.arange(256) + 0.5) / 256
    upper = states >= 0.5
    transitions = np.where(upper, states[:, None], 1 - states[:, None]) / upper.sum()
    mdp = FiniteMDP.from_arrays(transitions[:, None], np.stack([0 * states, upper])[..., None], horizon=2)
    distance = np.ptp(mdp.q_star[0].reshape(n_cells, -1), axis=1).max() / 2
    omega = np.abs(transitions[0] - transitions[len(states) // n_cells - 1]).sum()
    return distance, bound.evaluate(U=1, T=2, t=1, omega=omega)


def inherited_support(bound: bounds.Bound, n_cells: int) -> tuple[float, float]:
    """The cells on which Q*_1 is nonzero, when two cells pay and the next state is uniform."""
    rewards = np.zeros((n_cells, n_cells))
    rewards[0, :2] = 1
    mdp = FiniteMDP.from_arrays(np.full((n_cells,) * 3, 1 / n_cells), rewards, horizon=2)
    return int(np.count_nonzero(mdp.q_star[0])), bound.evaluate(s=2, N=n_cells, d=2)


def rewards_above_one(bound: bounds.Bound, samples: int) -> tuple[float, float]:
    """FQE with magnitude V = H, on rewards of 2."""
    mdp = steady(2, horizon=3)
    magnitude = float(bounds.get("cnn_magnitude").evaluate(H=mdp.horizon))
    q = fit_q(tally(mdp, samples, rng=0), "table", policy=lambda t, states: 0, clip=magnitude)
    error = abs(q.value - mdp.value([0]))
    return error, bound.evaluate(C=1, H=mdp.horizon, kappa=np.sqrt(2), K=samples, alpha=1, d=1)


def one_stage_short(bound: bounds.Bound, horizon: int) -> tuple[float, float]:
    return largest_value(bound, horizon)[0], bound.evaluate(U=1, T=horizon, t=2)


SAMPLES = [10**k for k in range(9, 16, 2)]
ERRATA = [
    Erratum(
        "q_bound",
        "$Q^*$ stays within the bound when every stage pays $U$",
        "T",
        [3, 4, 8],
        largest_value,
        described="There is one state, and every action pays $U = 1$ at each of $T$ stages.",
        left="$Q^*$ at the first stage",
        unknown_constant=False,
        symbol="T",
    ),
    Erratum(
        "theorem5",
        "Regret is within the bound when $Q^*$ exceeds $2U$, the largest value of the networks",
        "m",
        SAMPLES,
        clipped_learner,
        described="There are four stages, two equally likely actions, and $U = 1$. The first action chooses "
        "between the rewards $({-1}, 1, 1, 1)$, worth 2, and $({-0.5}, 1, 1, 0)$, worth 1.5. The last three "
        "rewards of the better sequence add up to 3, which a fit bounded by $2U$ must put at 2. So the "
        "learner values that sequence at 1, and takes the worse one however many episodes it has, while the "
        "bound tends to 0. The hypotheses are met: the states are uniform noise, so $J = 1$ at $p = 2$, and "
        "$Q^*$ is constant on each cell.",
        forms=PRINTED,
    ),
    Erratum(
        "assumption5",
        "One finite $J$ serves for uniform data at $p = 4$, on indicators of ever narrower intervals",
        "1/w",
        [10, 10**3, 10**5],
        narrow_indicator,
        described="The data are uniform on $[0, 1]$, and $f$ is 1 on an interval of width $w$ and 0 "
        "elsewhere. Its $L^4$ norm is $w^{1/4}$, and its $L^2$ norm is $w^{1/2}$.",
        left="the ratio of the norms",
    ),
    Erratum(
        "assumption4",
        "If the probability of an action is read as a density, Theorem 1 extends to a continuum of actions",
        "1/w",
        [1e2, 1e4, 1e6],
        spike_between_actions,
        described="There is one stage, the actions are uniform on $[0, 1]$, and $Q^*(a) = a$. The class "
        "holds only $Q^*$ plus a spike of height 2 and width $w$ at $a = 0$, so the learner takes the worst "
        "action.",
        forms=PRINTED,
    ),
    Erratum(
        "inherited_constancy",
        "Read as a theorem, it covers transitions that vary within a cell",
        "N",
        [2, 4, 16],
        inherited_steps,
        described="The second stage pays 1 on the upper half of the states, and the chance of getting there "
        "equals the first state $s_1$. So $Q_1^* = s_1$, which is no step function on $N$ cells.",
        left="the distance from the step functions",
        unknown_constant=False,
    ),
    Erratum(
        "inherited_sparsity",
        "Read as a theorem, it covers a reward on two cells that can be reached from all the others",
        "N",
        [4, 8, 16],
        inherited_support,
        described="Two of $N^2$ cells have a reward, and the next state is uniform whatever the action. So "
        "a reward can be reached from every cell.",
        left="the number of cells on which $Q^*$ is not 0",
        unknown_constant=False,
        forms=PRINTED,
    ),
    Erratum(
        "fqe",
        "Read without the convention that rewards are at most 1, it covers rewards of 2",
        "K",
        SAMPLES,
        rewards_above_one,
        described="Each of $H = 3$ steps pays 2, so the value is 6. No network of the theorem exceeds $H$.",
        left="the error",
        forms=PRINTED,
    ),
]
CONTROL = Erratum(
    "q_bound",
    "A bound on $Q^*$ that counts one reward too few",
    "T",
    [3, 4, 8],
    one_stage_short,
    left="$Q^*$ at the first stage",
    unknown_constant=False,
    forms=CORRECTED,
)

STUDY = errata_study(
    "errata_assumptions",
    "Errata: the assumptions and what follows from them",
    "These small problems test two remarks of Lin et al.: that $|Q^*| \\le 2U$, on which Theorem 5 relies, "
    "and that uniform data meet Assumption 5. The others show why we read some hypotheses as we do.",
    ERRATA,
    CONTROL,
)
