"""Cases that test the regret bounds of Lin et al., and their choices of τ and n."""

from __future__ import annotations

from functools import cache

import numpy as np

import approx
import bounds
import verify
from qdepth.envs.families import lock
from qdepth.envs.finite import FiniteMDP, greedy
from qdepth.studies.lin2023.learning._errata import CORRECTED, PRINTED, Erratum, errata_study
from qdepth.studies.lin2023.learning._one_function import AMPLE, theorem1_for_one_function

J = np.sqrt(2)
"""Assumption 5 as corrected: in the cases below the density of the data is at most 2."""


def dimension(bound: bounds.Bound, state_axes: int) -> int:
    """The d of this form. As printed it counts the action's axis too."""
    return state_axes + 1 if bound.superseded else state_axes


def never_seen(chance: float, m: float) -> float:
    """The chance that m episodes all miss a cell and action that each visits with this chance.

    If that action pays 1 there and the other pays 0, it is also the table learner's mean regret in the
    cell. Any other learner has at least half of it, as the action might as well pay -1.
    """
    return float(np.exp(m * np.log1p(-chance)))


THREE_ACTIONS = FiniteMDP.from_arrays(np.ones((1, 3, 1)), [[1, 0, 0]], horizon=1)
MIXED_UP = np.array([[[0.499, 0.501, 0]]])
"""The only function in the class. It mixes up the first two actions."""


def rare_actions(mu: float) -> np.ndarray:
    return np.array([[1 / mu, 1 / mu, 1 - 2 / mu]])


def two_rare_actions(mu: float) -> tuple[float, float]:
    """The regret and the L² error when the two actions that are mixed up have the chance 1/μ each."""
    return THREE_ACTIONS.regret(greedy(MIXED_UP)), THREE_ACTIONS.q_error(MIXED_UP, rare_actions(mu))[0]


def oracle_inequality(bound: bounds.Bound, mu: float) -> tuple[float, float]:
    regret, error = two_rare_actions(mu)
    return regret, theorem1_for_one_function(bound, mu, error)


def parametric_bound(bound: bounds.Bound, mu: float) -> tuple[float, float]:
    regret, error = two_rare_actions(mu)
    return regret, bound.evaluate(C=1, T=1, mu=mu, m=AMPLE, a=error, k=1)


def wrong_at_the_last_stage(bound: bounds.Bound, paths: int) -> tuple[float, float]:
    """A combination lock. Each class has one function: Q*, but with the last stage's actions exchanged."""
    mdp = lock(paths.bit_length() - 1, 2, rng=0)
    q = mdp.q_star.copy()
    q[-1] = q[-1, :, ::-1].copy()
    return mdp.regret(greedy(q)), bound.evaluate(C=1, mu=2, m=AMPLE, a=mdp.q_error(q).tolist(), k=1)


def rare_reward(bound: bounds.Bound, mu: float) -> tuple[float, float]:
    """Two equally likely cells, and an action of chance 1/μ that pays 1, tried once a cell on average."""
    m = 2 * mu
    return never_seen(1 / (2 * mu), m), bound.evaluate(C=1, J=J, T=1, mu=mu, m=m, N=2, d=dimension(bound, 1))


def fine_last_stage(bound: bounds.Bound, paths: int) -> tuple[float, float]:
    """A lock with N = 2, but N = 4 at the last stage, where each cell on the path is learned by itself.

    With d = 6T, that stage's 4^(d/2) outweighs every term that the printed index gives N = 2.
    """
    horizon = paths.bit_length() - 1
    state_axes = 6 * horizon - 1
    m = paths * 4.0**state_axes / 2  # Half of the cells are on the path.
    cells = [2] * (horizon - 1) + [4]
    return never_seen(1 / m, m), bound.evaluate(C=1, J=J, mu=2, m=m, N=cells, d=dimension(bound, state_axes))


def few_episodes(bound: bounds.Bound, m: int) -> tuple[float, float]:
    """Two cells and two equally likely actions, of which one pays 1."""
    return never_seen(1 / 4, m), bound.evaluate(C=1, J=1, T=1, mu=2, m=m, N=2, d=dimension(bound, 1))


def negative_factor(bound: bounds.Bound, m: int) -> tuple[float, float]:
    return never_seen(1 / 4, m), bound.evaluate(C=1, J=1, T=1, mu=2, m=m, N=2, d=2, s=2, r=1)


def many_tents(bound: bounds.Bound, m: int) -> tuple[float, float]:
    """One action pays 0, and the other a row of m tents of height 1 and random sign, so that c0 = 2m.

    A tent has mean height 1/2, and any learner misjudges an unseen one half of the time.
    """
    regret = never_seen(1 / (2 * m), m) / 4
    return regret, bound.evaluate(C=1, J=1, T=1, mu=2, m=m, p=2, N=2, d=2, s=2, r=1)


@cache
def _rate_of_theorem4() -> float:
    power, _ = bounds.get("theorem4").exponents("m", C=1, J=1, T=1, mu=2, N=3, d=2)
    return float(power)


def ramp_error(choice: bounds.Bound, m: int) -> tuple[float, float]:
    """The L⁴ error of Theorem 2's network at the widest τ allowed, against Theorem 4's power of m."""
    target = approx.PiecewiseConstant.from_cells(3, {(1, 1): 1.0})
    net = approx.two_layer(target, ramp=choice.evaluate(C=1, N=3, d=2, s=1, m=m, p=4))
    return verify.lp_error(net, target, p=4).value, m ** _rate_of_theorem4()


def whole_pieces(choice: bounds.Bound, m: int) -> tuple[float, float]:
    """A cube needs at least one piece."""
    setting = {"m": m, "s": 4, "N": 10, "d": 3, "dnext": 3, "r": 1, "p": 2}
    return 1, choice.evaluate(**{name: setting[name] for name in choice.free})


def fourth_root(bound: bounds.Bound, mu: float) -> tuple[float, float]:
    regret, allowed = oracle_inequality(bound, mu)
    return regret, allowed / mu**0.25


RARITY, PATHS = [1e2, 1e3, 1e4, 1e5, 1e6], [2**T for T in (6, 8, 10, 12)]
RARE_ACTIONS = (
    "There is one stage and one state, and three actions pay $(1, 0, 0)$. The data try each of the first "
    r"two with probability $1/\mu$. The class holds the one function $(0.499, 0.501, 0)$, so the learner "
    r"takes the second action and loses 1. Yet its $L^2$ error is only about $1/\sqrt{2\mu}$, and with ample "
    "data that is all that is left of the bound. Assumptions 1 and 2 hold with $U = 1$, and the entropy is "
    "0."
)
TWO_CELLS = "There is one stage, with two cells and two equally likely actions, of which one pays 1."
ERRATA = [
    Erratum(
        "theorem1",
        "One constant serves for every $\\mu$, with a class that mixes up two rarely tried actions",
        r"\mu",
        RARITY,
        oracle_inequality,
        described=RARE_ACTIONS,
        symbol="mu",
    ),
    Erratum(
        "corollary1",
        "One constant serves for every $\\mu$, with one function that mixes up two rarely tried actions",
        r"\mu",
        RARITY,
        parametric_bound,
        described=RARE_ACTIONS,
        symbol="mu",
    ),
    Erratum(
        "corollary1",
        "One constant serves for every horizon, with a class that errs at the last stage only",
        "2^T",
        PATHS,
        wrong_at_the_last_stage,
        described="Only one of the $2^T$ sequences of two actions pays, and it pays 1. Each stage's class "
        "holds one function: $Q^*$, but with the two actions exchanged at the last stage. That stage's $L^2$ "
        "error is of order $2^{-T/2}$, and the printed index gives it the weight 1.",
        finding="The bracket has the index $t$ where Theorem 1, from which it follows, has $j$.",
        kind="misprint",
    ),
    Erratum(
        "theorem4",
        "Regret is within the bound from a single episode on",
        "m",
        [1, 2, 4, 8],
        few_episodes,
        described=f"{TWO_CELLS} The learner misses it in each cell where it has not seen it.",
    ),
    Erratum(
        "theorem4",
        "With Assumption 5 reversed, one constant serves for every $\\mu$ when only a rare action pays",
        r"\mu",
        RARITY,
        rare_reward,
        described=r"There is one stage with two cells. Only an action of probability $1/\mu$ pays, and there "
        r"are $m = 2\mu$ episodes. So in each cell it goes unseen with a probability near $1/e$.",
        finding=r"Only because we reverse Assumption 5, our form needs the factor $\sqrt{\mu}$.",
        kind="reading",
        symbol="mu",
    ),
    Erratum(
        "theorem4",
        "With Assumption 5 reversed, one constant serves for every horizon when the last grid is the finest",
        "2^T",
        PATHS,
        fine_last_stage,
        described="Only one of the $2^T$ sequences of two actions pays. The grid has $N = 2$, but $N = 4$ at "
        "the last stage, whose states have $6T - 1$ axes. Each of its cells on the paying path is seen once "
        "on average, and must be learned by itself.",
        finding="Only because we reverse Assumption 5, our form needs $N_j$ in place of $N_t$.",
        kind="reading",
    ),
    Erratum(
        "theorem4_tau",
        "With the widest ramp allowed, our network's error at $p = 4$ falls as fast as Theorem 4's bound",
        "m",
        [10**k for k in range(2, 7)],
        ramp_error,
        described="The target is 1 on the middle one of 3 by 3 cells. Our network has ramps of width "
        r"$\tau$, with the constant in the paper's order put to 1.",
        left="the error",
        right="Theorem 4's power of $m$",
    ),
    Erratum(
        "theorem5",
        "One constant serves for every Hölder constant, when $Q^*$ is a row of ever steeper peaks",
        "m",
        [10**k for k in (6, 8, 10, 12)],
        many_tents,
        described="There is one stage. One action pays 0, and the other a row of $m$ triangular peaks of "
        "height 1 and random sign, so that $r = 1$ and the Hölder constant is $c_0 = 2m$. After $m$ episodes "
        "most peaks are unseen, and any learner must guess their signs. The printed hypotheses are met.",
        finding="The constant is said to depend on $r$, $p$ and $U$ only, but must depend on the Hölder "
        "constant $c_0$ too. We take that for a slip in the list: $c_0$ is fixed in Assumption 7, and the "
        "paper's own Theorem 3 and Corollary 3 let their constants depend on it.",
        kind="misprint",
        forms=PRINTED,
    ),
    *(
        Erratum(
            name,
            f"The size in {label} gives each cell at least one parameter, also for small samples",
            "m",
            [10**3, 10**4],
            whole_pieces,
            described="We put $s = 4$, $N = 10$, $d = 3$, $r = 1$ and $p = 2$ into the formula for the size.",
            left="the least size that a network can have",
            right="the prescribed size",
            unknown_constant=False,
            forms=PRINTED,
        )
        for name, label in (("theorem5_n", "Theorem 5"), ("corollary3_n", "Corollary 3"))
    ),
    Erratum(
        "corollary3",
        "Regret is within the bound in a problem with one stage and two cells",
        "m",
        [4, 8, 16, 32],
        negative_factor,
        described=rf"{TWO_CELLS} So $T = 1$ and $\mu = 2$, and the last factor is negative.",
        forms=PRINTED,
    ),
]
CONTROL = Erratum(
    "theorem1",
    "Theorem 1 with only the fourth root of $\\mu$ in place of its square root",
    r"\mu",
    RARITY,
    fourth_root,
    forms=CORRECTED,
)

STUDY = errata_study(
    "errata_regret",
    "Errata: the regret bounds",
    "These small problems test how the regret bounds of Lin et al. depend on the rarest action, the horizon "
    "and the grid, and how they behave on very small samples. No repair slows a rate in the sample size.",
    ERRATA,
    CONTROL,
)
