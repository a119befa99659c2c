"""Known results: the rates that Lin et al. and Ji et al. compare with, and a bound that our proofs use."""

import sympy as sp

from bounds.bound import Source
from bounds.language.symbols import symbol
from bounds.statements.letters import C, Entry, d, each, eps, m, r
from bounds.statements.sources.ji2022 import JI
from bounds.statements.sources.lin2023.paper import LIN, REGRET
from bounds.statements.statement import Form, Statement


def murphy() -> Statement:
    return Statement(
        "Q-learning with a linear class that holds the optimal Q-function",
        "regret",
        source=Source("Murphy (2005)", "A generalization error for Q-learning", notation=LIN.notation),
        label="Theorem 1",
        detail="as quoted by Lin et al. after Corollary 1",
        left=REGRET,
        hypotheses=["Each class is linear, and holds $Q_t^*$."],
        printed=Form(C * m ** sp.Rational(-1, 4), "The rate only. Quoted, and not checked here."),
        conditions=each(m, at_least=1),
        constants=["C"],
    )


def stone() -> Statement:
    return Statement(
        "The minimax rate of smooth regression",
        "least worst-case L^2 error of any estimator",
        source=Source("Stone's minimax rate", notation=LIN.notation),
        detail="a textbook result",
        left=r"\inf_{\hat f} \sup_f \mathrm{E}\|\hat f - f\|_2",
        relation=">=",
        hypotheses=["The supremum is over a ball of $r$-smooth functions of $d$ variables, seen with noise."],
        printed=Form(C * m ** (-r / (2 * r + d)), "A lower bound, which is attained. Not proved here."),
        conditions=each(m, at_least=1),
        constants=["C"],
        notation={"m": "the number of samples", "r": "the smoothness"},
    )


def ope_lower() -> Statement:
    D, H = symbol("D"), symbol("H")
    return Statement(
        "Off-policy evaluation without completeness",
        "samples that any algorithm needs",
        source=Source("Wang et al. (2020)", notation=JI.notation),
        detail="as quoted on the slides of Ji et al.",
        left=r"\text{samples needed}",
        relation=">=",
        hypotheses=["The Q-function is linear in $D$ features, and the data cover them well."],
        printed=Form(C * (D / 2) ** H, "A lower bound, for constant error. Quoted, and not checked here."),
        constants=["C"],
        stages="H",
    )


def haussler_entropy(dimension: sp.Expr, size_over_radius: sp.Expr) -> sp.Expr:
    """Haussler's bound on the log covering number of a class of this pseudo-dimension."""
    return 1 + sp.log(dimension + 1) + dimension * sp.log(4 * sp.E * size_over_radius)


def haussler() -> Statement:
    B = symbol("B")
    note = "Haussler's textbook packing bound, rescaled to functions of size $B$. It is not reproved here."
    return Statement(
        "Haussler's bound on covering numbers",
        "log covering number",
        source=Source("A textbook result"),
        left=r"\log \mathcal{N}_1(\varepsilon, \mathcal{F})",
        hypotheses=[r"$\mathcal{F}$ has pseudo-dimension at most $V$, and is bounded by $B$."],
        derived=Form(haussler_entropy(symbol("V"), B / eps), note, each(eps, at_most=B)),
        notation={
            "V": "the pseudo-dimension of the class",
            "B": "the largest size of a function in the class",
            "eps": "the radius of the cover",
        },
    )


STATEMENTS: dict[str, Entry] = {entry.__name__: entry for entry in (murphy, stone, ope_lower, haussler)}
