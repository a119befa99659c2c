"""What Lin et al. assume or infer on the way to their theorems, where our form differs."""

from bounds.language.symbols import symbol, t
from bounds.statements.letters import Entry, J, N, T, U, d, each, p, s
from bounds.statements.sources.lin2023.paper import LIN, assuming
from bounds.statements.statement import OUR_FORMULA, Form, Statement

STAGE = (*each(t, at_least=1), *each(t, at_most=T))


def q_bound() -> Statement:
    return Statement(
        "The size of the optimal Q-function",
        "largest size of Q* at stage t",
        source=LIN,
        label="Remark after Assumption 2",
        left=r"\|Q_t^*\|_\infty",
        hypotheses=assuming(2),
        kind="error",
        finding="From three stages on, $Q^*$ can exceed $2U$: a reward of $U$ at every stage is worth $TU$.",
        difference="Our form allows $U$ for each of the $T - t + 1$ rewards that remain.",
        stages="T",
        printed=Form(2 * U, r"It holds for $T \le 2$."),
        corrected=Form((T - t + 1) * U, "Proved here: $T - t + 1$ rewards remain."),
        conditions=STAGE,
    )


def assumption4() -> Statement:
    ds, da = symbol("ds"), symbol("da")
    return Statement(
        "The set of actions, and the dimension in the rates",
        "dimension in the rates",
        source=LIN,
        label="Assumptions 1 and 4",
        left="d",
        relation="=",
        hypotheses=assuming(1, 3),
        kind="reading",
        finding=r"Assumption 4 has a whole cube of actions, while Assumption 1 allows at most $\mu$ of them.",
        difference="Like the paper's own remarks, we take finitely many actions, so only the state's "
        "dimension enters the rates.",
        printed=Form(ds + da, "The dimension for one stage.", hypotheses=assuming(4)),
        corrected=Form(
            ds,
            r"Each action has its own network. With $K$ actions, the constants gain a factor $\sqrt{K}$.",
            hypotheses=["The states fill a unit cube, and there are finitely many actions."],
        ),
        notation={"ds": "the dimension of a state", "da": "the dimension of an action"},
    )


def assumption5() -> Statement:
    uniform, data = r"\|f\|_{L^p}", r"\|f\|_{L^2(P_t)}"
    return Statement(
        "The direction of the distortion",
        "ratio of two norms of a function",
        source=LIN,
        label="Remark on Assumption 5",
        left=rf"\frac{{{uniform}}}{{{data}}}",
        hypotheses=[
            "$f$ is any function, $P_t$ is the data's law, and $L^p$ has the Lebesgue measure.",
            r"The remark: one finite $J$ serves for all $f$ when $P_t$ is uniform and $p \ge 2$.",
        ],
        kind="error",
        finding="Uniform data are said to meet the assumption for all $p \\ge 2$, but do so only at $p = 2$.",
        difference="In our form the two norms change places, which makes the remark true.",
        printed=Form(J, "It bounds the Lebesgue $L^p$ norm by the data's $L^2$ norm.", each(p, at_least=1)),
        corrected=Form(
            J,
            "It bounds the data's $L^2$ norm by the Lebesgue $L^p$ norm, as our proofs of Theorems 4 and 5 "
            "need. $J^2$ is the $L^{p/(p-2)}$ norm of the data's density.",
            each(p, at_least=2),
            left=rf"\frac{{{data}}}{{{uniform}}}",
        ),
    )


def inherited_constancy() -> Statement:
    return Statement(
        "Piecewise constant rewards give a piecewise constant Q-function",
        "sup distance from Q* at stage t to a step function",
        source=LIN,
        label="Section 4.1",
        left=r"\inf_{g \text{ a step function}} \|Q_t^* - g\|_\infty",
        hypotheses=["The mean rewards are constant on each cell."],
        kind="reading",
        finding="Whether $Q^*$ inherits steps from the rewards depends on the transitions; the paper says "
        "this only as motivation, and no theorem rests on it.",
        difference=r"Our form bounds the gap by $\omega$, the variation of the transitions within a cell.",
        stages="T",
        printed=Form(0, "This is motivating prose.", hypotheses=[OUR_FORMULA]),
        corrected=Form(
            U * symbol("omega") * (T - t) * (T - t + 1) / 4,
            r"Proved here: stage $t$ adds $(T - t) U \omega/2$.",
        ),
        conditions=STAGE,
        notation={
            "omega": "twice the largest total variation between the next-cell laws of two states in a cell"
        },
    )


def inherited_sparsity() -> Statement:
    return Statement(
        "Sparse rewards give a sparse Q-function",
        "number of cells on which Q* is not zero",
        source=LIN,
        label="Section 4.1",
        left=r"\#\{\text{cells on which } Q^* \ne 0\}",
        hypotheses=["Only $s$ cells have a reward."],
        kind="reading",
        finding="Whether $Q^*$ inherits sparsity from the rewards depends on the transitions; the paper says "
        "this only as motivation, and no theorem rests on it.",
        difference="We assume sparsity of $Q^*$ itself, as the paper's theorems do.",
        printed=Form(s, "This is motivating prose.", hypotheses=[OUR_FORMULA]),
        corrected=Form(N**d, "Transitions can spread $Q^*$ to every cell."),
        notation={"s": "the number of cells with a reward"},
    )


STATEMENTS: dict[str, Entry] = {
    entry.__name__: entry
    for entry in (q_bound, assumption4, assumption5, inherited_constancy, inherited_sparsity)
}
