"""Ji et al. on neural fitted Q-evaluation, arXiv 2206.02887. We hold their slides."""

import sympy as sp

from bounds.bound import Source
from bounds.language.symbols import staged, symbol
from bounds.statements.letters import C, Entry, d, each
from bounds.statements.sources.lin2023.paper import UNKNOWN
from bounds.statements.statement import Form, Statement

H, K, D, h, alpha, mismatch = map(symbol, ("H", "K", "D", "h", "alpha", "kappa"))
JI = Source(
    "Ji et al., slides",
    title="Sample Complexity of Nonparametric Off-Policy Evaluation on Low-Dimensional Manifolds "
    "Using Deep Networks",
    authors="Xiang Ji, Minshuo Chen, Mengdi Wang and Tuo Zhao",
    reference="arXiv 2206.02887",
    sample_size="K",
    caveat="We hold only the slides, which leave out proofs and some hypotheses by their nature. A slip may "
    "be our copy's.",
    notation={
        "C": UNKNOWN,
        "H": "the horizon",
        "K": "the number of samples at each step",
        "D": "the ambient dimension",
        "d": "the dimension of the manifold",
        "alpha": "the Besov smoothness",
        "kappa": "the mismatch between the target policy and the data",
    },
)


def fqe() -> Statement:
    error = C * H**2 * mismatch * K ** (-alpha / (2 * alpha + d)) * sp.log(K) ** sp.Rational(5, 2)
    return Statement(
        "Neural fitted Q-evaluation on a manifold",
        "error of the estimated value",
        source=JI,
        label="main theorem",
        detail="bound (1)",
        left=r"\mathrm{E}|\hat v^\pi - v^\pi|",
        hypotheses=[
            "States and actions lie on a compact manifold of dimension $d$.",
            r"The Bellman operator maps the networks to functions of Besov smoothness $\alpha$.",
            "The networks have the sizes of the main theorem.",
        ],
        kind="reading",
        finding="The bound stands under the usual convention of rewards in $[0, 1]$, which the slides leave "
        "unsaid. Our case with larger rewards shows why it matters.",
        difference="Our form is the same formula. It states that convention, and that each step has fresh "
        "data.",
        constants=["C"],
        stages="H",
        printed=Form(error, "The slides state no bound on the rewards.", each(K, at_least=1)),
        corrected=Form(
            error,
            "The slides do not say what $C$ depends on. We let it depend on the Besov norm, which can grow "
            "with $H$. Not proved here, and the power of the logarithm is unchecked.",
            each(K, at_least=2),
            hypotheses=["The rewards lie in $[0, 1]$.", "Each step has fresh data."],
        ),
        other_symbols=["D"],
    )


def kappa() -> Statement:
    ratio, chi2 = staged("ratio"), staged("chi2")
    return Statement(
        "The mismatch in the main theorem",
        "mismatch kappa",
        source=JI,
        label="definition of the mismatch",
        left=r"\kappa",
        relation="=",
        hypotheses=[r"$q_h^\pi$ is the target policy's law at step $h$, and $q_h^{\pi_0}$ that of the data."],
        kind="misprint",
        finding="The supremum stands over the numerator only, which leaves $f$ unbound in the denominator, "
        "so there is nothing to compute.",
        difference=r"In our form the supremum covers the whole ratio, which makes it $1 + \chi^2$.",
        seen_in_text=True,
        stages="H",
        printed=Form(
            sp.Sum(sp.sqrt(ratio[h]), (h, 1, H)) / H,
            "The supremum is printed over the numerator only, and over a restricted class.",
            hypotheses=[
                r"$\mathrm{ratio}_h$ stands for "
                r"$\frac{\sup_{f \in \mathcal{G}} \mathrm{E}_{q_h^\pi}[f]^2}{\mathrm{E}_{q_h^{\pi_0}}[f^2]}$."
            ],
        ),
        corrected=Form(
            sp.Sum(sp.sqrt(1 + chi2[h]), (h, 1, H)) / H,
            r"The class is dense and the ratio ignores scale, so the supremum is $1 + \chi^2$. Proved here.",
            hypotheses=[r"$\chi^2_h$ is the chi-square divergence of $q_h^\pi$ from $q_h^{\pi_0}$."],
        ),
        notation={
            "ratio": "a function's squared mean under the target, over its mean square under the data",
            "chi2": "the chi-square divergence of the target's occupancy from the data's",
        },
    )


def _cnn(
    quantity: str,
    letter: str,
    size: sp.Expr,
    note: str,
    constants: tuple[str, ...] = ("C",),
    stages: str | None = None,
) -> Entry:
    return lambda: Statement(
        f"The CNN's {quantity} {letter}",
        f"{quantity} {letter}",
        source=JI,
        label="main theorem",
        left=letter,
        relation="<=" if constants else "=",
        big_o=bool(constants),
        hypotheses=["This is one of the sizes of the networks for which the main theorem is stated."],
        constants=constants,
        stages=stages,
        printed=Form(size, note),
    )


STATEMENTS: dict[str, Entry] = {
    "fqe": fqe,
    "kappa": kappa,
    "cnn_blocks": _cnn(
        "number of blocks",
        "M",
        C * K ** (d / (2 * alpha + d)),
        "The slides say $M$ layers; we read blocks. It balances $M^{-2\\alpha/d}$ and $M/K$.",
    ),
    "cnn_depth": _cnn(
        "layers in a block",
        "L",
        C * (sp.log(K) + D),
        "The slides say $L$ filters in each of $M$ layers. Quoted, and not checked here.",
    ),
    "cnn_channels": _cnn("number of channels", "J", C * D, "Quoted, and not checked here."),
    "cnn_magnitude": _cnn(
        "largest output", "V", H, "It presumes rewards of size at most 1.", constants=(), stages="H"
    ),
}
