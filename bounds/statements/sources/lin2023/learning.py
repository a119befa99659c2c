"""Lin et al. on the regret of Q-learning: Theorems 1, 4 and 5 and their corollaries.

A corrected form is the printed one with the changes that its note lists. docs/errata.md has the
cases behind them, and the docstrings here have the proofs, in the letters of docs/explicit.md. The
stage-dependent letters are written N_, d_ and so on.
"""

import sympy as sp

from bounds.language.stages import geometric_double_sum, later_stages
from bounds.language.symbols import j, staged, symbol, t
from bounds.statements.letters import C, Entry, J, N, T, d, each, larger, m, mu, p, r, s
from bounds.statements.sources.lin2023.paper import LIN, REGRET, assuming
from bounds.statements.statement import Form, Statement

N_, d_, s_, r_, a_, k_ = map(staged, "Ndsrak")
WEIGHT = (3 * mu) ** (j - t)
SAMPLED = each(mu, m, at_least=1)
FITTED = r"$\hat\pi$ is greedy for Q-functions fitted backwards by least squares to $m$ trajectories."
BOUNDED = r"$|Q^*| \le 2U$."
WITH_ACTIONS = "$d$ counts the axes of states and actions together."
# These take the place of Assumptions 4 and 5.
OUR_READING = (
    "The states fill a unit cube, and each of $K$ actions has its own network, clipped at $2U$.",
    "$d$ counts the axes of the states alone.",
    "Assumption 5 reversed: $J$ bounds the data's $L^2$ norm by the uniform $L^p$ norm.",
)
PRINTED_STEPS = (
    *assuming(4, 5),
    WITH_ACTIONS,
    r"The classes are the networks of Theorem 2, with $\tau = O(N^{d-1} s^{-1} m^{-1})$.",
)
CORRECTED_STEPS = (
    *OUR_READING,
    r"The classes are the networks of Theorem 2, with ramps of width $\tau = O(N^{d-1} s^{-1} m^{-p/2})$.",
    r"$C$ depends on $U$ and $d$, and grows as $\sqrt{K}$.",
)
CORRECTED_PIECES = (
    *OUR_READING,
    BOUNDED,
    r"$C$ depends on $U$, $d$ and $r$, and grows as $\sqrt{K} + c_0$ in the Hölder constant $c_0$.",
)
DEEP = "The classes are the networks of Theorem 3, bounded by $2U$, with $n_t$ parameters for each cell."
ALIKE = "All stages have the same dimensions and the same grid."
STAGE_WEIGHTS = r"\sum_{t=1}^{T} \sum_{j=t}^{T} (3\mu)^{j-t}"
STATE_AXES = {"d": "the dimension of the states that matter at a stage (as printed, with the actions)"}
DISTANCES = r"$a_j^2 = \min_h \mathrm{E}[(h - Q_j^*)^2]$, over the class of stage $j$."
COVERS = r"$e^{E_j}$ and $e^{F_j}$ are the covering numbers of stages $j$ and $j + 1$, at radius $C'\beta_j$."
SQUARED = r"Our form has $(1 - 3\mu)^2$ in the last denominator"
PER_ACTION = (
    "counts only the axes of the states in $d$, and lets $C$ grow as the root of the number of actions"
)
FROM_G = "Proved here, from our oracle inequality with entropies."


def _horizon_sum(power: int) -> sp.Expr:
    """The last factor of eq. (29), laid out as printed, so that its two forms differ in this power alone."""
    return T / (1 - 3 * mu) - 3 * mu * (1 - (3 * mu) ** T) / (1 - 3 * mu) ** power


# This is how the sums of Theorems 4 and 5 close, so that it cancels when a corollary is compared with them.
HORIZON_SUM = geometric_double_sum(3 * mu, T)
AS_IN_EQ29 = {HORIZON_SUM: _horizon_sum(2)}


def theorem1() -> Statement:
    Cprime, beta, E, F = symbol("Cprime"), staged("beta"), staged("E"), staged("F")
    tail = sp.exp(-Cprime * beta[j] * m) * (sp.exp(E[j]) + sp.exp(F[j])) / m
    total = later_stages(WEIGHT * sp.sqrt(a_[j] ** 2 + beta[j] + 1 / m + tail), T)
    return Statement(
        "Oracle inequality for batch Q-learning",
        "regret",
        source=LIN,
        label="Theorem 1",
        detail="eq. (13)",
        left=REGRET,
        hypotheses=(*assuming(1, 2), FITTED, "Each class is bounded by $2U$.", DISTANCES, COVERS),
        kind="error",
        finding=r"The constant is said to depend on $U$ only, but must grow as $\sqrt{\mu}$ when some "
        "actions are rarely tried.",
        difference=r"Our form has a further factor $\sqrt{\mu}$, and assumes $|Q^*| \le 2U$. The rate in $m$ "
        "is unchanged.",
        constants=["C", "Cprime"],
        stages="T",
        printed=Form(C * total, hypotheses=["$C$ and $C'$ depend on $U$ only."]),
        corrected=Form(
            C * sp.sqrt(mu) * total,
            r"This form with $\beta$ is not proved here. Our oracle inequality with entropies is.",
            hypotheses=[BOUNDED, "$C$ and $C'$ depend on $U$ only."],
        ),
        conditions=SAMPLED,
        notation={
            "beta": "a free positive parameter for each stage",
            "E": "the log covering number of the stage's class",
            "F": "the log covering number of the next stage's class (0 at the last stage)",
        },
        other_symbols=["U"],
    )


def corollary1() -> Statement:
    r"""Corollary 1. The corrected form follows from G, and so do those of Theorems 4 and 5.

    All three assume $|Q^*| \le 2U$ and classes clipped at $2U$. The proof of G uses $B_t$ only as a bound on
    these and on half the range of the noise, so it holds with $B_t = 3U$. Below, $\lesssim$ hides a factor
    that depends on $U$, $d$ and $r$. A bound with $K > m$ exceeds every regret, so $\log Km \lesssim \log
    2m$.

    G gives the terms $a_j$ and $u_j$ of stage $j$ a weight of order $3^j \mu^{j/2}$. The paper's weight is
    $W_j = \sum_{t \le j} (3\mu)^{j-t} \ge (3\mu)^{j-1}$, so

    $$\text{regret} \lesssim \sqrt\mu\, \sum_j W_j\, \mu^{-(j-1)/2}\, (a_j + u_j).$$

    For Corollary 1, eq. (14) gives $E_j \lesssim C_1 k_j \log 2m$.
    """

    def total(stage: sp.Expr) -> sp.Expr:
        capacity = larger(k_[stage], k_[stage + 1]) * sp.log(2 * m) / m
        return later_stages(WEIGHT * sp.sqrt(a_[stage] ** 2 + capacity), T)

    return Statement(
        "Q-learning with linear models or shallow nets",
        "regret",
        source=LIN,
        label="Corollary 1",
        left=REGRET,
        hypotheses=(
            *assuming(1, 2),
            FITTED,
            "Each class meets eq. (14), with $k = k_t$ and $M = 2U$.",
            DISTANCES,
        ),
        kind="error",
        finding=r"As in Theorem 1, the constant must grow as $\sqrt{\mu}$.",
        difference=r"Our form has a further factor $\sqrt{\mu}$, has $j$ for $t$ in the bracket, and assumes "
        r"$|Q^*| \le 2U$. The rate in $m$ is unchanged.",
        caused_by="theorem1",
        constants=["C"],
        stages="T",
        printed=Form(
            C * total(t),
            "The bracket carries the index $t$, where Theorem 1 has $j$.",
            hypotheses=["$C$ depends on $U$ only."],
        ),
        corrected=Form(
            C * sp.sqrt(mu) * total(j),
            FROM_G,
            hypotheses=[BOUNDED, "$C$ depends on $U$ and on the constant of eq. (14)."],
        ),
        conditions=SAMPLED,
        other_symbols=["U"],
    )


def theorem4() -> Statement:
    r"""Theorem 4. The proof of the corrected form goes on from that of `corollary1`.

    Here $d$ counts the axes of the states alone, and each of the at most $K^j$ sequences of actions has its
    own network. Their covers multiply, so $E_j \lesssim K^j N_j^{d_j} \log 2N_j \log 2m$ by Lemma 1. As
    $K^{j/2} \le \sqrt K \mu^{(j-1)/2}$, the actions cost a factor $\sqrt K$ in all. With $\tau \le
    N^{d-1}/(s\, m^{p/2})$, Theorem 2 gives $a_j \lesssim \mathcal J m^{-1/2}$. Also $\mathcal J \ge 1$. So
    the corrected bound holds with $C \lesssim \sqrt K$.
    """
    cells = larger(N_[j] ** d_[j], N_[j + 1] ** d_[j + 1])
    as_printed = N_[t] ** (larger(d_[j], d_[j + 1]) / 2) * sp.sqrt(sp.log(N_[j]))
    return Statement(
        "Deep Q-learning with a piecewise constant Q-function",
        "regret",
        source=LIN,
        label="Theorem 4",
        detail="eq. (28)",
        left=REGRET,
        hypotheses=(*assuming(1, 2, 6), FITTED),
        kind="edge",
        finding="The bound is 0 for a single trajectory, at $m = 1$; its rate in $m$ stands.",
        difference=r"Our form has $\log 2m$ and $\log 2N$. Only our reading adds a factor $\sqrt{\mu}$, "
        f"puts $N_j$ for $N_t$, {PER_ACTION}.",
        constants=["C"],
        stages="T",
        printed=Form(
            C * J * sp.sqrt(sp.log(m) / m) * later_stages(WEIGHT * as_printed, T),
            "It is 0 at $m = 1$.",
            hypotheses=PRINTED_STEPS,
        ),
        corrected=Form(
            C
            * J
            * sp.sqrt(mu * sp.log(2 * m) / m)
            * later_stages(WEIGHT * sp.sqrt(cells * sp.log(2 * N_[j])), T),
            FROM_G,
            each(p, at_least=2),
            hypotheses=CORRECTED_STEPS,
        ),
        conditions=(*SAMPLED, *each(N_[j], at_least=1)),
        notation=STATE_AXES,
        other_symbols=("U", "s"),
    )


def theorem4_tau() -> Statement:
    return Statement(
        "The ramp width in Theorem 4 and Corollary 2",
        "ramp width",
        source=LIN,
        label="Theorem 4",
        detail="the choice of tau",
        left=r"\tau",
        big_o=True,
        hypotheses=[
            r"$\tau$ is the parameter of Theorem 2's networks, which we read as the width of a ramp."
        ],
        kind="reading",
        finding=r"If $\tau$ is the width of our ramps, our proof needs a narrower one for $p > 2$.",
        difference=r"We take $m^{-p/2}$ for $m^{-1}$, which the paper's $O(\cdot)$ allows.",
        constants=["C"],
        printed=Form(
            C * N ** (d - 1) / (s * m), "The paper prints only an order, which allows every narrower ramp."
        ),
        corrected=Form(
            C * N ** (d - 1) / (s * m ** (p / 2)),
            "With our form of Theorem 2 it leaves an error of $m^{-1/2}$.",
        ),
        conditions=each(p, m, at_least=1),
    )


def corollary2() -> Statement:
    return Statement(
        "Theorem 4 when the stages are alike",
        "regret",
        source=LIN,
        label="Corollary 2",
        detail="eq. (29)",
        left=REGRET,
        hypotheses=(*assuming(1, 2, 3, 6), FITTED, ALIKE),
        kind="misprint",
        finding="A square is missing from the last factor, which makes the bound negative.",
        difference=f"{SQUARED}, and takes over our changes to Theorem 4. The rate in $m$ is unchanged.",
        constants=["C"],
        stages="T",
        printed=Form(
            C * J * sp.sqrt(N**d * sp.log(N) * sp.log(m) / m) * _horizon_sum(1),
            r"The last factor lacks a square, and is negative for every $\mu \ge 1$.",
            hypotheses=PRINTED_STEPS,
        ),
        corrected=Form(
            C * J * sp.sqrt(mu * N**d * sp.log(2 * N) * sp.log(2 * m) / m) * HORIZON_SUM,
            "It follows from the corrected Theorem 4.",
            each(p, at_least=2),
            rewritten=AS_IN_EQ29,
            hypotheses=CORRECTED_STEPS,
        ),
        conditions=(*SAMPLED, *each(N, at_least=1)),
        notation=STATE_AXES,
        other_symbols=("U", "s"),
    )


def horizon_sum() -> Statement:
    return Statement(
        "The closed form of the stage weights",
        "sum of the stage weights",
        source=LIN,
        label="Corollary 2",
        detail="the last factor of eq. (29)",
        left=STAGE_WEIGHTS,
        relation="=",
        kind="misprint",
        finding="The closed form of the sum lacks a square, which makes it negative.",
        difference=f"{SQUARED}.",
        stages="T",
        printed=Form(_horizon_sum(1), "The second denominator lacks a square."),
        corrected=Form(HORIZON_SUM, "Proved here, by summing the geometric series.", rewritten=AS_IN_EQ29),
        conditions=each(mu, at_least=1),
    )


def double_sum() -> Statement:
    return Statement(
        "The stage weights, summed one by one",
        "sum of the stage weights",
        source=LIN,
        label="eqs. (13) and (28)",
        left=r"\text{sum of the stage weights}",
        relation="=",
        stages="T",
        printed=Form(later_stages(WEIGHT, T)),
        conditions=each(mu, at_least=1),
    )


def theorem5() -> Statement:
    r"""Theorem 5. The proof of the corrected form goes on from that of `theorem4`.

    Likewise $u_j \lesssim K^{j/2} \sqrt{n_j N_j^{d_j}/m}\, \log(m N_j)$, and Theorem 3's network has $a_j
    \lesssim \mathcal J (1 + c_0)\, n_j^{-r_j/d_j} s_j N_j^{-d_j/p}$. Rounding up an $n_j \ge 1$ at most
    doubles it. At the paper's $n_j$ both are within the theorem's term for stage $j$, so the corrected bound
    holds with $C \lesssim \sqrt K + c_0$.
    """
    widest = larger(d_[j], d_[j + 1])

    def total(smooth: sp.Expr) -> sp.Expr:
        rate = m ** (-smooth / (2 * smooth + d_[j])) * s_[j] ** (d_[j] / (2 * smooth + d_[j]))
        cells = N_[j] ** ((p * smooth * widest - d_[j] ** 2) / ((2 * smooth + d_[j]) * p))
        return later_stages(WEIGHT * rate * cells * widest ** sp.Rational(3, 2) * sp.log(m * N_[j]), T)

    return Statement(
        "Deep Q-learning with a piecewise smooth Q-function",
        "regret",
        source=LIN,
        label="Theorem 5",
        left=REGRET,
        hypotheses=(*assuming(1, 2, 7), FITTED, DEEP),
        kind="error",
        finding="Its networks are bounded by $2U$, so where $Q^*$ is larger the regret need not fall to 0.",
        difference=r"Our form assumes $|Q^*| \le 2U$ and $n_t \ge 1$, and lets $C$ depend on the Hölder "
        rf"constant $c_0$. Only our reading adds a factor $\sqrt{{\mu}}$, {PER_ACTION}. The rate in $m$ is "
        "no slower.",
        caused_by="q_bound",
        constants=["C"],
        stages="T",
        printed=Form(
            C * J * total(r),
            "It has one $r$ for all stages.",
            hypotheses=(*assuming(4, 5), WITH_ACTIONS, "$C$ depends on $r$, $p$ and $U$ only."),
        ),
        corrected=Form(
            C * J * sp.sqrt(mu) * total(r_[j]),
            f"For the theorem's own choice of $n_t$, once each is at least 1. {FROM_G}",
            (*each(p, m, at_least=2), *each(m * s_[j] ** 2, at_least=N_[j] ** (widest + 2 * d_[j] / p))),
            hypotheses=CORRECTED_PIECES,
        ),
        conditions=(*SAMPLED, *each(p, N_[j], at_least=1), *each(s_[j], at_most=N_[j] ** d_[j])),
        notation=STATE_AXES,
        other_symbols=["U"],
    )


def _size(label: str, balanced: sp.Expr) -> Statement:
    return Statement(
        f"The network size in {label}",
        "parameters for each cell",
        source=LIN,
        label=label,
        detail="the choice of n",
        left="n",
        relation="=",
        hypotheses=["Each cell's piece is fitted by a network of Theorem 3 with $n$ parameters."],
        kind="edge",
        finding="For small samples the size of the network comes out below 1.",
        difference="Our form rounds the size up to a whole number, at least 1.",
        printed=Form(balanced, "It balances bias and variance, but is below 1 for small samples."),
        corrected=Form(larger(1, sp.ceiling(balanced)), "Rounded up to a whole number, at least 1."),
        notation=STATE_AXES | {"dnext": "the dimension at the next stage (0 at the last)"},
    )


def theorem5_n() -> Statement:
    return _size("Theorem 5", (m * s**2 / N ** (larger(d, symbol("dnext")) + 2 * d / p)) ** (d / (2 * r + d)))


def corollary3_n() -> Statement:
    return _size("Corollary 3", (m * s**2 / N ** (2 * d)) ** (d / (2 * r + d)))


def corollary3() -> Statement:
    cells = s ** (d / (2 * r + d)) * N ** ((2 * r - d) * d / (4 * r + 2 * d))
    rate = m ** (-r / (2 * r + d)) * sp.log(m * N) * cells
    return Statement(
        "Theorem 5 when the stages are alike, in the mean square norm",
        "regret",
        source=LIN,
        label="Corollary 3",
        left=REGRET,
        hypotheses=(*assuming(1, 2, 3, 7), FITTED, DEEP, ALIKE, "The norm has $p = 2$."),
        kind="misprint",
        finding="As in Corollary 2, the last factor lacks a square, which makes the bound negative.",
        difference=f"{SQUARED}. Like Theorem 5, it has the factor $J$ and no further sum over $t$. It takes "
        "over our changes to that theorem, and the rate in $m$ is no slower.",
        constants=["C"],
        stages="T",
        printed=Form(
            C * rate * T * _horizon_sum(1),
            "The factor $T$ is the printed sum over $t$. The last factor is negative, as in Corollary 2.",
            hypotheses=(*assuming(4, 5), WITH_ACTIONS, "$C$ is free of $N$, $s$, $m$ and $T$."),
        ),
        corrected=Form(
            C * J * sp.sqrt(mu) * rate * HORIZON_SUM,
            "For samples so large that $n$ is at least 1. It follows from the corrected Theorem 5.",
            (*each(m, at_least=2), *each(m * s**2, at_least=N ** (2 * d))),
            rewritten=AS_IN_EQ29,
            hypotheses=CORRECTED_PIECES,
        ),
        conditions=(*SAMPLED, *each(N, at_least=1), *each(s, at_most=N**d)),
        notation=STATE_AXES,
        other_symbols=["U"],
    )


STATEMENTS: dict[str, Entry] = {
    entry.__name__: entry
    for entry in (
        *(theorem1, corollary1, theorem4, theorem4_tau, corollary2, horizon_sum, double_sum),
        *(theorem5, theorem5_n, corollary3, corollary3_n),
    )
}
