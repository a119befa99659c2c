"""Reading formulas, and proving claims, chains and LaTeX files."""

from functools import partial
from pathlib import Path

import bounds

# Five steps: one rests on an expectation, three are true and one has a slip. Each copy has its own numbers.
LEMMA = r"""
\begin{lemma}
Let $f$ be $L$-smooth, and let $0 < \eta \le 1/L$ and $T \ge #$.
\end{lemma}
\begin{proof}
The iterates $x_t$ stay in the domain, and the noise $\xi_t$ has mean zero. By smoothness,
\begin{align}
  \mathbb{E} f(x_{t+1}) &\le f(x_t) - \eta\|g_t\|^2 + \frac{L\eta^2}{2}(\|g_t\|^2 + #\sigma^2) \\
    &\le f(x_t) - \frac{\eta}{2}\|g_t\|^2 + \frac{#L\eta^2\sigma^2}{2}.
\end{align}
Next, we bound the terms that remain:
\[ \frac{#}{T} + \frac{1}{\sqrt T} \le \frac{1 + \sqrt{#}}{\sqrt T}, \qquad \log(1 + #T) \le #T. \]
Finally,
\[ \sqrt{# + T} \le \sqrt{#} + \frac{\sqrt T}{2}. \]
\end{proof}
"""


def parsing(n_terms):
    text = " + ".join(f"n^(-{i}r/d) log(m)/m^{i}" for i in range(1, n_terms + 1))
    return partial(bounds.parse, text), f"bound '{text}'"


def pasting(n_terms):
    text = "+".join(rf"\sqrt{{\frac{{d^{{{i}}}}}{{m+{i}}}}}" for i in range(1, n_terms + 1))
    return partial(bounds.parse, text), f"bound '{text}'"


def cauchy_schwarz(n_symbols):
    names = [f"x_{i}" for i in range(n_symbols)]
    return f"({' + '.join(names)})^2", " + ".join(f"{name}^2" for name in names)


def proving(n_symbols):
    claim = "{} <~ {}".format(*cauchy_schwarz(n_symbols))
    return partial(bounds.prove, claim), f"prove '{claim}'"


def refuting(n_symbols):
    square, squares = cauchy_schwarz(n_symbols)
    claim = f"{square} <= {n_symbols - 0.5} ({squares})"
    return partial(bounds.prove, claim), f"prove '{claim}'"


def chaining(n_links):
    claim = " <= ".join(f"{i} log(1+x/{i})" for i in range(1, n_links + 2))
    return partial(bounds.prove, claim), f"prove '{claim}'"


def checking(n_steps):
    Path("paper.tex").write_text("".join(LEMMA.replace("#", str(i + 2)) for i in range(n_steps // 5)))
    return partial(bounds.prove_file, "paper.tex"), "prove paper.tex"


FEATURES = {
    "read a formula of so many terms": (parsing, (1, 3, 30)),
    "read pasted LaTeX of so many terms": (pasting, (1, 3, 30)),
    "prove a claim up to a constant, in so many symbols": (proving, (2, 3, 30)),
    "refute a claim in so many symbols": (refuting, (2, 3, 30)),
    "prove a chain of so many links": (chaining, (2, 4, 40)),
    "check a LaTeX file of so many steps": (checking, (5, 50, 500)),
}
