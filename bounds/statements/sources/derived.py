"""Our own statements: explicit constants, each with its proof, and two sharper rates.

docs/explicit.md states them, and defines the letters of the proofs.
"""

from collections.abc import Callable
from functools import partial

import sympy as sp

from bounds.bound import Source
from bounds.language.stages import later_stages
from bounds.language.symbols import j, staged, symbol, t
from bounds.statements.letters import C, Entry, N, T, U, d, each, eps, k, m, mu, n, p, r, s
from bounds.statements.sources.lin2023.approximation import SMOOTH_PIECES, SPARSE_GRID
from bounds.statements.sources.lin2023.paper import DISTANCE, LIN, REGRET, assuming
from bounds.statements.sources.quoted import haussler_entropy
from bounds.statements.statement import Form, Statement

a_, b_, c_, e_, k_, E_, V_ = map(staged, "abcekEV")
B, K = symbol("B"), symbol("K")
MEANINGS = {
    "e": "the root mean square error of each stage's Q-function",
    "eps": "the root mean square Bellman residual of each stage",
    "enext": "the root mean square error of the next stage's Q-function",
    "c": "the largest ratio of a policy's state law to the data's",
    "b": "the largest distance from a Bellman backup to the class",
    "k": "the number of cells, over states and actions together",
    "sigma": "the largest standard deviation of a response within a cell",
    "B": "the largest size of a response or a function",
    "pmin": "the least positive probability of a cell",
    "osc": "the largest oscillation of the optimal Q-function within a cell",
    "eta": "the mean excess of the fit's training loss over the comparator's (0 for least squares)",
    "E": "the log covering number of each stage's class, on any set of points",
    "K": "the number of actions",
    "V": "the pseudo-dimension of the class",
    "L": "the number of layers, with the output layer",
    "W": "the sum over the layers of the parameters up to and in each",
    "R": "the sum over the layers of each one's depth times its units",
}
LOOSE_G = "It covers reused data and gradient training. Its noise terms are loose by hundreds of times."


DERIVED = Source("Derived here; not peer reviewed", "Statements derived in qdepth", notation=LIN.notation)
PATHWISE_REGRET = r"\mathrm{E}_{S_1}\left[V^*(S_1) - V_{\hat\pi}(S_1)\right]"
FIRST_ERROR = r"\mathrm{E}\|\hat Q_1 - Q_1^*\|"
MARKOV_ESTIMATE = "The dynamics are Markov, and the estimate depends on the present state and action only."
CLIPPED = "Each class is clipped at $(T - t + 1) U$."
COVERS = "With $K$ actions, the covers behind $E_t$ have the radius $(T - t + 1) U/(K m)$."

_derived = partial(Statement, source=DERIVED, notation=MEANINGS)
_regret_bound = partial(_derived, quantity="regret", left=REGRET, stages="T")


def _size_of_q(stage: sp.Expr) -> sp.Expr:
    """B_t, the largest size of Q* at a stage. It is 0 after the last."""
    return (T - stage + 1) * U


def R1() -> Statement:
    r"""From errors to regret. This proves R1 to R4.

    By eq. (6) of Lin et al., regret is the sum over stages of $V^*_t - Q^*_t(\hat a)$ along the learned
    policy. As $\hat a$ maximises $\hat Q_t$, that loss is at most the error at $a^*$ plus the error at $\hat
    a$, which gives R4. The two actions differ whenever there is a loss, so it is at most $\sqrt2$ times the
    root of the sum of squared errors over all actions. Passing from that sum to the data's law of actions
    costs $\mu$, and from the policy's law of histories to the data's costs $\mu^{t-1}$. If the errors depend
    on the history only through the present state, the law of that state is enough, which costs $c_t$.
    Jensen's inequality gives R1 and R2. For R3, telescope $\hat Q$ once along $\pi^*$ and once along
    $\hat\pi$, and change measure in each sum.
    """
    total = sp.sqrt(2) * sp.Sum(mu ** (t / 2) * e_[t], (t, 1, T))
    note = "For any estimate, with histories. The factor $\\sqrt{2}$ is sharp."
    return _regret_bound(
        "From Q-errors to regret",
        derived=Form(total, note, each(mu, at_least=1)),
        hypotheses=assuming(1),
        left=PATHWISE_REGRET,
    )


def R2() -> Statement:
    total = sp.sqrt(2) * sp.Sum(sp.sqrt(mu * c_[t]) * e_[t], (t, 1, T))
    note = "Each $c_t$ is at most $\\mu^{t-1}$. The factor $\\sqrt{2}$ is sharp."
    return _regret_bound(
        "From Q-errors to regret, with Markov dynamics",
        derived=Form(total, note, each(mu, c_[j], at_least=1)),
        hypotheses=(*assuming(1), MARKOV_ESTIMATE),
        left=PATHWISE_REGRET,
    )


def R3() -> Statement:
    total = 2 * sp.Sum(sp.sqrt(mu * c_[t]) * staged("eps")[t], (t, 1, T))
    note = "For any Markov estimate, with Markov dynamics. For histories put $c_t = \\mu^{t-1}$."
    return _regret_bound(
        "From Bellman residuals to regret",
        derived=Form(total, note, each(mu, c_[j], at_least=1)),
        hypotheses=(*assuming(1), MARKOV_ESTIMATE),
        left=PATHWISE_REGRET,
    )


def R4() -> Statement:
    total = 2 * sp.Sum(e_[t], (t, 1, T))
    meaning = "the largest error of each stage's Q-function"
    return _regret_bound(
        "From largest Q-errors to regret",
        derived=Form(total, "For any estimate."),
        hypotheses=[r"$\hat\pi$ is greedy for the estimate."],
        left=PATHWISE_REGRET,
        notation={"e": meaning},
    )


def propagation() -> Statement:
    r"""One backward step.

    Since $\max_a f^2 \le \mu\, \mathrm E_a f^2$, one backward step obeys $e_t \le \varepsilon_t + \sqrt\mu\,
    e_{t+1}$.
    """
    step = eps + sp.sqrt(mu) * symbol("enext")
    return _derived(
        "One backward step",
        "L^2 error of one stage",
        left=r"\|\hat Q_t - Q_t^*\|_2",
        hypotheses=assuming(1),
        derived=Form(step, "It can be attained.", each(mu, at_least=1)),
    )


def _histogram_variance(sigma: sp.Expr, size: sp.Expr, cells: sp.Expr, samples: sp.Expr) -> sp.Expr:
    return (2 * sigma**2 + size**2 / sp.E) * cells / samples


def H() -> Statement:
    r"""One histogram regression.

    A cell of probability $p$ gets $n \sim \mathrm{Bin}(m, p)$ points. It adds $p\,\sigma^2\,\mathrm
    E[1_{n>0}/n] \le 2\sigma^2/(m+1)$, because $1/n \le 2/(n+1)$, and at most $p\,B^2 (1-p)^m \le B^2/(em)$
    for being empty.
    """
    risk = symbol("a") ** 2 + _histogram_variance(symbol("sigma"), B, k, m)
    note = r"Empty cells predict 0. With no bias and full cells, it is loose by $2 + B^2/(e \sigma^2)$."
    meanings = {
        "m": "the number of samples",
        "a": "the root mean square distance from the regression function to the class",
    }
    return _derived(
        "One histogram regression",
        "mean squared error",
        left=r"\mathrm{E}\|\hat f - f\|_2^2",
        hypotheses=[r"$\hat f$ is the mean response in each cell, from independent samples."],
        derived=Form(risk, note, each(m, k, at_least=1)),
        notation=MEANINGS | meanings,
    )


def H_regret() -> Statement:
    residual = sp.sqrt(b_[t] ** 2 + _size_of_q(t) ** 2 * _histogram_variance(1, 1, k_[t], sp.floor(m / T)))
    return _regret_bound(
        "Regret of histograms, with fresh data at each stage",
        derived=Form(
            2 * sp.Sum(sp.sqrt(mu * c_[t]) * residual, (t, 1, T)),
            "It puts the error of one histogram regression, with the largest possible noise, into our bound "
            "by Bellman residuals.",
            (*each(mu, c_[j], k_[j], at_least=1), *each(m, at_least=T)),
        ),
        hypotheses=(*assuming(1, 2), MARKOV_ESTIMATE, "Each stage has its own trajectories."),
    )


def _sup_step() -> sp.Expr:
    visits = m * staged("pmin")[j]
    noise = sp.sqrt(sp.log(2 * k_[j]) / visits) + k_[j] * sp.exp(-visits / 8)
    return staged("osc")[j] + 2 * _size_of_q(j) * noise


def _sup_conditions() -> tuple[sp.Rel, ...]:
    return (*each(m, k_[j], at_least=1), *each(staged("pmin")[j], at_most=1))


def S() -> Statement:
    r"""Histograms in the sup norm.

    Averages and maxima do not expand the sup norm, so stage $j$ adds only its oscillation and the noise of
    the targets $R + V^*$, which are independent. By Chernoff's bound a cell has fewer than $m p_j/2$ points
    with probability at most $e^{-m p_j/8}$, and the error is then at most $2B_j$. Otherwise its mean is
    sub-Gaussian with variance $2B_j^2/(m p_j)$, and the largest of $2k$ such has mean at most $\sqrt{2 \log
    2k}$ deviations.
    """
    total, note = sp.Sum(_sup_step(), (j, 1, T)), "Markov dynamics; the stages may share their data."
    return _derived(
        "Histograms in the sup norm",
        "largest error of the first stage",
        left=FIRST_ERROR + r"_\infty",
        hypotheses=(*assuming(2), MARKOV_ESTIMATE),
        derived=Form(total, note, _sup_conditions()),
        stages="T",
    )


def S_regret() -> Statement:
    total, note = (
        2 * sp.Sum(j * _sup_step(), (j, 1, T)),
        "It puts the largest error of histograms into our bound by largest Q-errors.",
    )
    return _regret_bound(
        "Regret of histograms, with reused data",
        derived=Form(total, note, _sup_conditions()),
        hypotheses=(*assuming(2), MARKOV_ESTIMATE),
    )


def _own_error(entropy: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
    """What stage j adds to the error in G, beside the error that it inherits."""

    def u(stage: sp.Expr) -> sp.Expr:
        return _size_of_q(stage) * sp.sqrt((1 + entropy(stage)) / m)

    bias = sp.Rational("1.37") * (a_[j] + sp.sqrt(staged("eta")[j]))
    return bias + sp.Rational("14.7") * u(j) + sp.Rational("13.5") * u(j + 1)


def _regret(weight: sp.Expr, entropy: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
    return sp.sqrt(2) * later_stages(weight * (3 * sp.sqrt(mu)) ** (j - t) * _own_error(entropy), T)


def G() -> Statement:
    r"""The oracle inequality with entropies.

    Write $P$ and $P_m$ for the true and the empirical mean, and $\|f\|_m^2 = \mathrm E\, P_m f^2$. Steps 1
    and 2 use Hoeffding's lemma, and that $\mathrm E \max_{i \le n} X_i \le \log(n)/\lambda$ if every $\mathrm
    E\, e^{\lambda X_i} \le 1$.

    1. Take $n$ functions $g$ with values in $[0, b]$. With a second sample $P'_m$, the mean of $\max\,(Pg -
        1.2 P_m g)$ is at most that of $\max\,(1.1\,(P'_m - P_m) g - 0.1\,(P'_m + P_m) g)$. Swap the two
        samples' points at random. As $(g - g')^2 \le b\,(g + g')$, the choice $\lambda = m/(6.05\,b)$ gives
        the bound $6.05\, b \log(n)/m$, and likewise for $P_m g - 1.2 Pg$. Now let $g = (q - Q^*_t)^2$ for $q$
        in the class, so that $b = 4B_t^2$. Passing to a cover of both samples costs $9.6\,B_t^2/m$, and the
        total is $A_t \le 24.2\, u_t^2$. The same holds for $g = (\max_a q - \max_a Q^*_t)^2$, by a cover of
        both samples under all $K$ actions. That is what divides the radius by $K$.
    2. The noise $\xi = R_t + V^*_{t+1} - Q^*_t$ involves no fit. Given the stage's inputs it is centred, with
        range $2B_t$. So $\lambda = m/(50 B_t^2)$ gives $\mathrm E \max\,(2 P_m \xi f - P_m f^2/25) \le 50
        B_t^2 \log(n)/m$ over $n$ functions $f = q - Q^*_t$. The cover costs $4.16\,B_t^2/m$, and the total is
        $Z_t \le 50\, u_t^2$.
    3. The regression target is $Q^*_t + \xi + \Delta$, where $\Delta = \max \hat Q_{t+1} - \max Q^*_{t+1}$.
        Put $f = \hat Q_t - Q^*_t$, $f_h = h - Q^*_t$, $x = \|f\|_m$ and $\delta = \|\Delta\|_m$. Expanding
        the two training losses gives

        $$x^2 \le a_t^2 + \eta_t + 2\,\mathrm E P_m \xi f - 2\,\mathrm E P_m \xi f_h + 2\,\mathrm E P_m \Delta
        (f - f_h).$$

        The third term is at most $x^2/25 + Z_t$, by step 2. The fourth is 0, as $h$ is fixed. The fifth is at
        most $2\delta\,(x + a_t)$, by Cauchy–Schwarz. The larger root of this quadratic in $x$ is at most
        $\frac{25}{24}\,(\delta + \sqrt{(\delta + a_t)^2 + \eta_t + Z_t})$, so $x \le 1.25\,(a_t +
        \sqrt{\eta_t} + 2\delta + \sqrt{Z_t})$, with room to spare.

    4. By step 1, $e_t \le \sqrt{1.2}\,x + \sqrt{A_t}$. By its last case and $\max_a f^2 \le \mu\, \mathrm E_a
        f^2$, also $\delta \le \sqrt{1.2\mu}\, e_{t+1} + \sqrt{A_{t+1}}$. Collect the terms: $2.5 \cdot 1.2 =
        3$, $1.25\sqrt{1.2} < 1.37$, $2.5\sqrt{1.2} < 2.74$, $1.37\sqrt{50} + \sqrt{24.2} < 14.7$ and
        $2.74\sqrt{24.2} < 13.5$.
    """
    total = _regret(mu ** (t / 2), E_.__getitem__)
    note = f"The repaired Theorem 1, proved here. {LOOSE_G}"
    return _regret_bound(
        "Oracle inequality with entropies",
        derived=Form(total, note, each(mu, m, at_least=1)),
        hypotheses=(*assuming(1, 2), CLIPPED, COVERS),
    )


def G_error() -> Statement:
    total = sp.Sum((3 * sp.sqrt(mu)) ** (j - 1) * _own_error(E_.__getitem__), (j, 1, T))
    note = "The stages may share their data."
    return _derived(
        "Oracle inequality for the first Q-function",
        "L^2 error of the first stage",
        left=FIRST_ERROR + "_2",
        hypotheses=(*assuming(1, 2), CLIPPED, COVERS),
        derived=Form(total, note, each(mu, m, at_least=1)),
        stages="T",
    )


def G_markov() -> Statement:
    total = _regret(sp.sqrt(mu * c_[t]), E_.__getitem__)
    return _regret_bound(
        "Oracle inequality with Markov dynamics",
        derived=Form(
            total,
            f"Proved here, as the inequality with entropies is. {LOOSE_G}",
            each(mu, m, c_[j], at_least=1),
        ),
        hypotheses=(*assuming(1, 2), CLIPPED, COVERS, MARKOV_ESTIMATE),
    )


def G_network() -> Statement:
    total = _regret(mu ** (t / 2), lambda stage: haussler_entropy(V_[stage], K * m))
    note = f"It has Haussler's bound for each entropy. {LOOSE_G}"
    conditions = (*each(mu, m, K, at_least=1), *each(K, at_most=mu))
    return _regret_bound(
        "Oracle inequality for a class of known pseudo-dimension",
        derived=Form(total, note, conditions),
        hypotheses=(*assuming(1, 2), CLIPPED),
    )


def pseudo_dimension() -> Statement:
    r"""The pseudo-dimension of a ReLU network.

    Number the layers $i = 1, \dots, L$, the output included. Layer $i$ has $k_i$ units, and layers 1 to $i$
    have $W_i$ parameters. By Warren's lemma, $n \ge W$ polynomials of degree $i$ in $W$ variables take at
    most $2(2eni/W)^W$ sign patterns. On each region where the earlier units keep their signs, the inputs of
    layer $i$ are such polynomials. So, by the argument of Bartlett, Harvey, Liaw and Mehrabian, $n$ points
    are shattered only if

    $$n \le \sum_i 1 + W_i \log_2 \frac{2 e n k_i i}{W_i}.$$

    `bounds.pseudo_dimension(widths)` is the largest such $n$. This entry is a closed form that is slightly
    larger. With $W = \sum_i W_i$, $R = \sum_i i k_i$ and $y = n/W$, the logarithm's concavity gives $y \le
    L/W + \log_2 (2eRy)$. A hidden layer makes $R \ge 3$, and then $y \le 2 \log_2 2eR$. Putting that into the
    right side gives the entry.
    """
    L, W, R = map(symbol, "LWR")
    count = L + W * sp.log(4 * sp.E * R * sp.log(2 * sp.E * R, 2), 2)
    note = (
        "From Warren's count of sign patterns, layer by layer, after Bartlett, Harvey, Liaw and Mehrabian. "
        "On small networks it is 16 to 45 times the number of parameters."
    )
    return _derived(
        "Pseudo-dimension of a ReLU network",
        "pseudo-dimension",
        left=r"\mathrm{Pdim}(\mathcal{F})",
        hypotheses=[r"$\mathcal{F}$ is the ReLU networks of one fixed structure."],
        derived=Form(count, note, each(L, W, R, at_least=1)),
    )


def theorem3_sharp() -> Statement:
    return Statement(
        "A sharper form of Theorem 3",
        "L^p error",
        source=DERIVED,
        detail="after Lin et al., Theorem 3",
        left=DISTANCE,
        hypotheses=SMOOTH_PIECES,
        constants=["C"],
        derived=Form(
            C * n ** (-r / d) * s ** (1 / p) * N ** (-d / p - r),
            "Proved here, for our network. $C$ depends on $d$, $r$ and the pieces.",
        ),
        conditions=(*SPARSE_GRID, *each(n, at_least=1)),
    )


def corollary3_sharp() -> Statement:
    return Statement(
        "A sharper form of Corollary 3",
        "L^2 error of one stage",
        source=DERIVED,
        detail="after Lin et al., Corollary 3",
        left=r"\mathrm{E}\|\hat Q - Q^*\|_2",
        hypotheses=(
            SMOOTH_PIECES[0],
            "$d$ counts the axes of the states alone, and $C$ depends on the actions.",
        ),
        constants=["C"],
        derived=Form(
            C * m ** (-r / (2 * r + d)) * (s / N**d) ** (d / (4 * r + 2 * d)),
            r"It balances our sharper Theorem 3 against $\sqrt{n N^d/m}$, and leaves out logarithms. "
            "The condition says that the balancing $n$ is at least 1.",
        ),
        conditions=(
            *each(N, at_least=1),
            *each(s, at_most=N**d),
            *each(m * s, at_least=N ** (2 * r + 2 * d)),
        ),
        notation={"d": "the dimension of a state"},
    )


STATEMENTS: dict[str, Entry] = {
    entry.__name__: entry
    for entry in (
        *(R1, R2, R3, R4, propagation, H, H_regret, S, S_regret),
        *(G, G_error, G_markov, G_network, pseudo_dimension),
        *(theorem3_sharp, corollary3_sharp),
    )
}
