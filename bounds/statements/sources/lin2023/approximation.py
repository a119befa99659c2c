"""Lin et al. on capacity and approximation: eqs. (14) and (19), Lemma 1, Theorems 2 and 3, Table 2."""

import sympy as sp

from bounds.language.symbols import j, staged, symbol
from bounds.statements.letters import C, Entry, N, d, each, eps, k, n, p, r, s, tau
from bounds.statements.sources.lin2023.paper import DISTANCE, LIN
from bounds.statements.statement import OUR_FORMULA, Form, Statement

M, L, Dmax, C0 = map(symbol, ("M", "L", "Dmax", "C0"))
SMOOTH_PIECES = (
    "$Q^*$ is $r$-smooth on each of $N^d$ cells, and is 0 on all but $s$.",
    r"$\mathcal{N}$ is a suitable network with the depth of eq. (23) and $n N^d$ parameters.",
)
SPARSE_GRID = (*each(p, N, d, at_least=1), *each(s, at_most=N**d))


def eq14() -> Statement:
    return Statement(
        "Capacity of linear models and shallow nets",
        "log covering number",
        source=LIN,
        label="eq. (14)",
        left=r"\log \mathcal{N}_1(\varepsilon, \mathcal{G}_{k,M})",
        hypotheses=["The class is a linear model or a shallow net with $k$ parameters, bounded by $M$."],
        kind="edge",
        finding=r"The bound tends to 0 as the radius $\varepsilon$ nears $M$, where the paper never uses it.",
        difference=r"Our form has a factor $4e$ inside the logarithm, and takes $\varepsilon \le M$.",
        constants=["C"],
        printed=Form(
            C * k * sp.log(M / eps), r"It tends to 0 as $\varepsilon$ nears $M$, and is negative beyond."
        ),
        corrected=Form(
            C * k * sp.log(4 * sp.E * M / eps),
            "For linear models it follows from Haussler's bound on covering numbers.",
            each(eps, at_most=M),
        ),
        notation={"eps": "the radius of the cover"},
    )


def eq19() -> Statement:
    w = staged("w")
    return Statement(
        "Size of a fully connected network",
        "number of parameters",
        source=LIN,
        label="eq. (19)",
        left="n_L",
        relation="=",
        hypotheses=["The network is fully connected, with $L$ hidden layers of widths $w_j$."],
        stages="L",
        printed=Form(
            d * w[1] + sp.Sum(w[j] * w[j + 1] + w[j], (j, 1, L)) + w[L],
            "The paper's $d_0$ is $d$ and its $d_j$ is $w_j$, with $w_{L+1} = 0$.",
        ),
        notation={"w": "the width of each hidden layer"},
    )


def lemma1() -> Statement:
    return Statement(
        "Capacity of deep nets",
        "log covering number",
        source=LIN,
        label="Lemma 1",
        detail="eq. (21)",
        left=r"\log \mathcal{N}_1(\varepsilon, \mathcal{H}_{n,L,M})",
        hypotheses=["The class is the deep nets of $L$ layers and $n$ parameters that are bounded by $M$."],
        kind="edge",
        finding=r"The bound vanishes at width 1 and as the radius $\varepsilon$ nears $M$, where the paper "
        "never uses it.",
        difference="Our form has the factors $2L$ and $4e$ inside the logarithms, so that neither vanishes, "
        r"and takes $\varepsilon \le M$.",
        constants=["C"],
        printed=Form(
            C * L * n * sp.log(Dmax) * sp.log(M / eps), r"It is 0 at width 1 and at $\varepsilon = M$."
        ),
        corrected=Form(
            C * L * n * sp.log(2 * L * Dmax) * sp.log(4 * sp.E * M / eps),
            "For one fixed pattern of nonzero weights. It follows from Haussler's bound on covering numbers "
            "and the pseudo-dimension of a ReLU network.",
            each(eps, at_most=M),
        ),
        conditions=each(L, n, Dmax, at_least=1),
        notation={
            "n": "the number of parameters",
            "Dmax": "the largest width",
            "eps": "the radius of the cover",
        },
    )


def theorem2() -> Statement:
    ramp_volume = d * s * tau * N ** (1 - d)
    return Statement(
        "Two hidden layers approximate a sparse step function",
        "L^p error",
        source=LIN,
        label="Theorem 2",
        detail="eq. (22)",
        left=DISTANCE,
        hypotheses=[
            "$Q^*$ is constant on each of $N^d$ cells, is 0 on all but $s$, and is at most $C_0$ in size.",
        ],
        kind="reading",
        finding="The theorem is true as printed: it says that a network exists, and we build one.",
        difference=r"Our form takes $\tau$ for the width of our ramps, and then has the power $1/p$.",
        printed=Form(
            2 * C0 * ramp_volume,
            r"Proved here: our network meets it with ramps of width $\tau (d s \tau N^{1-d})^{p-1}$. "
            r"We take the printed condition $0 < \tau < 0$ for $\tau > 0$.",
            each(d, at_least=2),
            hypotheses=[r"$\mathcal{N}$ is some network with two hidden layers and $O(N^d)$ parameters."],
        ),
        corrected=Form(
            2 * C0 * ramp_volume ** (1 / p),
            "The error lives on the ramps, so their volume enters to the power $1/p$. Proved here.",
            each(d * N * tau, at_most=1),
            hypotheses=[r"$\mathcal{N}$ is our network of two hidden layers, with ramps of width $\tau$."],
        ),
        conditions=SPARSE_GRID,
        notation={"tau": "a positive parameter, which our form takes for the width of a ramp"},
    )


def theorem3() -> Statement:
    return Statement(
        "Deep nets approximate a sparse piecewise smooth function",
        "L^p error",
        source=LIN,
        label="Theorem 3",
        left=DISTANCE,
        hypotheses=SMOOTH_PIECES,
        constants=["C"],
        printed=Form(
            C * n ** (-r / d) * s * N ** (-d / p),
            "Stated for $r > 1$; it follows from our sharper form for every $r > 0$. "
            "$C$ depends on the size of the pieces as well as on their smoothness.",
        ),
        conditions=(*SPARSE_GRID, *each(n, at_least=1)),
    )


def theorem3_constant() -> Statement:
    c0, B = symbol("c0"), symbol("B")
    return Statement(
        "What the constant of Theorem 3 depends on",
        "the constant of Theorem 3",
        source=LIN,
        label="Theorem 3",
        detail="read as one constant for the whole class",
        left="C_2^*",
        hypotheses=SMOOTH_PIECES,
        kind="reading",
        finding="The theorem holds as printed. We asked more of it: whether the smoothness of the pieces "
        "alone sets its constant.",
        difference="In our form, one constant for the whole class also grows with the size $B$ of the "
        "pieces.",
        constants=["C"],
        printed=Form(
            C * c0,
            "The paper says only that the constant is free of $n$, $s$ and $N$.",
            hypotheses=[OUR_FORMULA],
        ),
        corrected=Form(C * (c0 + B), "$C$ depends on $d$ and $r$ only. Proved here, for our network."),
        notation={"c0": "the Hölder constant of the pieces", "B": "the largest size of a piece"},
    )


def eq23() -> Statement:
    u = sp.ceiling(r) - 1
    layers = 2 * (d + u) * sp.ceiling((r + 2 * d) / (2 * d)) + 8 * (d + u) + 3
    return Statement(
        "Depth of Theorem 3's network",
        "number of layers",
        source=LIN,
        label="Theorem 3",
        detail="eq. (23)",
        left="L",
        relation="=",
        hypotheses=["$L$ counts the layers of the network in Theorem 3."],
        printed=Form(
            layers + sp.ceiling((r * p + d + p + 1) / (2 * d)),
            r"The paper has $r = u + v$ with $0 < v \le 1$, so $u$ is the largest whole number below $r$.",
        ),
        conditions=each(p, d, at_least=1),
    )


def _table2(
    targets: str,
    reference: int,
    parameters: sp.Expr,
    depth: str,
    constants: tuple[str, ...] = (),
    **meanings: str,
) -> Entry:
    return lambda: Statement(
        f"Network size for {targets} targets",
        "number of parameters",
        source=LIN,
        label="Table 2",
        detail=f"from their reference [{reference}]",
        left="n",
        hypotheses=[rf"A deep net with $n$ parameters is within $\varepsilon$ of a {targets} target."],
        constants=constants,
        printed=Form(parameters, f"The depth is {depth}. Quoted; our own construction is measured."),
        notation=meanings,
    )


STATEMENTS: dict[str, Entry] = {
    **{entry.__name__: entry for entry in (eq14, eq19, lemma1, theorem2, theorem3)},
    **{entry.__name__: entry for entry in (theorem3_constant, eq23)},
    "table2_local": _table2("localised", 57, 4 * d + 1, "2"),
    "table2_sparse": _table2("spatially sparse", 57, k * (4 * d + 1), "2", k="the number of cells"),
    "table2_piecewise": _table2("piecewise smooth", 42, C * eps ** (-d / r), "set by $d$ and $r$", ("C",)),
    "table2_radial": _table2("radial smooth", 58, C * eps ** (-1 / r), "set by $d$ and $r$", ("C",)),
    "table2_frequency": _table2(
        "frequency-sparse",
        38,
        C * k * sp.log(1 / eps),
        r"of order $\log(1/\varepsilon)$",
        ("C",),
        k="the number of frequencies",
    ),
    "table2_manifold": _table2(
        "manifold", 37, C * eps ** (-d / r), "4", ("C",), d="the dimension of the manifold"
    ),
}
