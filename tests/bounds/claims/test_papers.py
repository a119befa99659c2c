"""Whole LaTeX files: the steps that are found, their lines, and above all no false alarm."""

import pytest

import bounds

PAPER = r"""\documentclass{article}
\newcommand{\sq}[1]{\left(#1\right)^2}
\def\half#1{\frac{#1}{2}}
\DeclareMathOperator{\Var}{Var}
\begin{document}
% \[ 1 \le 0 \]
\begin{align}
  \sq{a + b} &= a^2 + 2ab \nonumber \\
    &\qquad + b^2 \label{eq:one} \\
  &\overset{(i)}{\le} 2a^2 + 2b^2 && \text{(AM--GM)} \\
  &\le \half{3}\sq{a + b}. \tag{$*$}
\end{align}
\begin{eqnarray*} \Var(X) + 1 & > & \Var(X) \end{eqnarray*}
\[ \mathbb{E}[X^2] \ge \mathbb{E}[X]^2 \]
\begin{gather} x \le x + 1 \\ 2y \ge y \end{gather}
\end{document}
\[ 1 \le 0 \]
"""


@pytest.fixture
def check(tmp_path):
    def steps(text, **options):
        (tmp_path / "paper.tex").write_text(text)
        return bounds.prove_file(tmp_path / "paper.tex", **options).steps

    return steps


def test_each_step_has_its_line_and_its_verdict(check):
    steps = check(PAPER)
    assert [(step.line, step.status) for step in steps] == [
        (8, "proved"), (10, "proved"), (11, "refuted"), (13, "proved"),
        (14, "not checked"), (15, "proved"), (15, "proved"),
    ]  # fmt: skip
    a, b = steps[2].counterexample.values()
    assert 2 * a**2 + 2 * b**2 > 3 * (a + b) ** 2 / 2


@pytest.mark.parametrize(
    "text",
    [
        r"\[ \eta = \frac{1}{\sqrt T} \]",
        r"\[ x + y := 2x \]",
        r"\[ R_T \le 2\sqrt{T} \]",
        r"Suppose that \[ x^2 + y \le xy. \]",
        r"\begin{assumption} \[ x^2 + y \le xy \] \end{assumption}",
        r"\[ \|x + y\| \le \|x\| + \|y\| \]",
        r"\[ f(x) \le f(x)^2 \]",
        r"\[ \frac{1}{n^2} \le \frac1n \]",
        r"By Lemma~\ref{small}, \[ x^2 \le x. \]",
        r"\[ 100 n \le n^2 \] for large enough $n$.",
        r"\[ a_{t+1} + 2a_t \le 2a_{t+1} + a_t \]",
        r"\[ \sqrt{d/n} + d/n = O(\sqrt{d/n}) \]",
        r"\[ \sqrt2 = 1.414 \]",
        r"\[ y \le \begin{cases} x & 0 < x < 1 \\ x^2 & x \ge 1 \end{cases} \]",
        r"\[ x^2 \le x \iff x \le 1 \]",
        r"\begin{lemma} Let $x < 1$. \end{lemma} \begin{lemma} \[ x^2 \le x \] \end{lemma}",
        r"Let $K$ count the arms, of which there are at least two. \[ 2 + K \le 2K \]",
        r"Let $u, v$ be negative. Then \[ 2u \le u. \]",
        r"Let $u$ be a negative number. Then \[ u \le 2u. \]",
        r"We do not assume that $x \le 1$. Then \[ x^2 \le x. \]",
        r"\[ Cx + Cx \le Cx \]",
        r"Then \[ 2x \le x, \] a contradiction.",
        r"Solving for $x$, we get \[ x^2 + 1 = 3x. \]",
        r"Let $x < y$ and $y < 1$. Then \[ x^2 \le x. \]",
        r"\[ Var[X]^2 \le Var[X] \]",
        r"The minimum is at $x = e^e$. Hence \[ x \le x^2. \]",
        "We set $n = 1000$." + "\n" * 20 + r"\[ 10 \log n \le n \]",
        "% qdepth: skip\n" + r"\[ 2x \le x \]",
    ],
)
def test_a_step_that_may_be_right_is_not_checked(check, text):
    assert {step.status for step in check(text)} == {"not checked"}


@pytest.mark.parametrize(
    "text",
    [
        r"Let $d \le n$. Then \[ d/n \le \sqrt{d/n}. \]",
        r"\[ d/n \le \sqrt{d/n}, \] where we used $d \le n$.",
        r"\begin{align} d/n &\le \sqrt{d/n} && \text{(as $d \le n$)} \end{align}",
        r"\[ x^2 \le x, \quad \forall x \in [0, 1] \]",
        r"\[ x^2 \le x \quad \text{for all } 0 \le x \le 1. \]",
        r"Let $x \ge 0$. Then \[ x \le 2x. \]",
        r"Let $p < 1$ and $q = 1 - p$. Then \[ q \le 2q. \]",
        r"Let $a, b \ge 1$. Then \[ a + b \le 2ab. \]",
        r"For $t = 1, \dots, T$, \[ t^2 \le tT. \]",
        r"\begin{lemma} Let $x < 1$. \end{lemma} \begin{proof} \[ x^2 \le x \] \end{proof}",
        r"For $p \in (0, 1)$, \[ p^2 < p. \]",
        r"Set \[ \eta = 1/\sqrt{T}. \] Then \[ 1/\eta + \eta T = 2\sqrt T. \]",
        "% qdepth: assume d <= n\n" + r"\[ d/n \le \sqrt{d/n} \]",
    ],
)
def test_a_step_is_proved_from_what_the_paper_states(check, text):
    assert check(text)[-1].status == "proved"


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (r"\[ d/n \le \sqrt{d/n} \]", {}),
        (r"If $d \le n$, then \[ \sqrt{d/n} \le d/n. \]", {}),
        (r"Set \[ \eta = 1/\sqrt{T}. \] Then \[ 1/\eta + \eta T = \sqrt T. \]", {}),
        (r"For $x \in \mathbb{R}$, \[ x \le 2x. \]", {}),
        (r"\[ x \le 2x \quad \forall x \in \mathbb{R} \]", {}),
        (r"For any real $x$, \[ x \le 2x. \]", {}),
        (r"By Lemma 2, \[ (a + b)^2 \le a^2 + b^2. \]", {}),
        (r"By Young's inequality, \[ \mathbb{E} X \le 3ab \le a^2 + b^2, \] which proves the lemma.", {}),
        (r"By convexity, \[ (\|u\| + \|v\|)^2 \le \|u\|^2 + \|v\|^2. \]", {}),
        (r"We have \[ f(x) + 3ab \le f(x) + a^2 + b^2. \]", {}),
        (r"The gap is $g$. Tuning gives \[ \sqrt{g} + \sqrt{g} = \sqrt{2g}. \]", {}),
        ("Rewards are clipped.\n% qdepth: assume x < 2\n" + r"\[ x^2 \le x \]", {}),
        (r"\begin{lemma} We have $3x \le x^2 + 1$. \end{lemma} \begin{proof} \[ 3x \le x^2 + 1 \]", {}),
        (r"\begin{align} a &\le 2a & b &\le b/2 \end{align}", {}),
        (r"\begin{align*} & 2ab \\ \le{} & a^2 + b^2 \\ \le{} & (a + b)^2/2 \end{align*}", {}),
        (r"\[ \log n = O(1) \]", {"assume": "n >= 2"}),
        (r"\[ \frac{1}{n^2} \le \frac1n \]", {"strict": True}),
        (
            "\\begin{lem}\n% qdepth: assume x < 1\n\\end{lem}\\begin{lem} \\[ x^2 \\le x \\] \\end{lem}",
            {},
        ),
    ],
)
def test_a_slip_is_refuted(check, text, options):
    assert check(text, **options)[-1].status == "refuted"


@pytest.mark.parametrize(
    "text",
    [
        r"Let $x_i \le 1$ for all $i$. Then \[ x_j^2 \le x_j. \]",
        r"Let $0 < a, b < 1$. Then \[ a^2 + b^2 \le a + b. \]",
        r"\begin{lemma}[Small rewards] Let $r > 0$. \end{lemma} \begin{proof} \[ r^2 \le r \] \end{proof}",
        r"\[ x^2 \le x \quad \text{on } [0, 1]. \]",
        r"Let $q$ be a probability. Then \[ q^2 \le q. \]",
        r"We work in the overparametrised regime. Then \[ n/d \le \sqrt{n/d}. \]",
        r"Here $x$ never goes past one. Thus \[ x^2 \le x. \]",
        r"\[ x^2 \le x. \] The last step uses that rewards are normalised.",
        r"Let $\theta$ be the cosine of the angle. We have \[ \theta^2 \le \theta. \]",
        r"Sei $x$ h\"ochstens eins. Dann gilt \[ x^2 \le x. \]",
        r"Let $x \sim U[0,1]$. Then \[ x^2 \le x. \]",
        r"Let $x \in \{0, 1\}$. Then \[ x^2 = x. \]",
        r"Let $(a, b) \in \Delta_2$. Then \[ a^2 + b^2 \le a + b. \]",
        r"Let $a$ and $b$ have opposite signs. Then \[ (a+b)^2 \le a^2 + b^2. \]",
        r"Let $u$ and $v$ be orthogonal. Then \[ (u+v)^2 = u^2 + v^2. \]",
        r"Let $P$ be a projection. Then \[ P^2 + P = 2P. \]",
        r"\begin{assumption} The gaps are normalised. \end{assumption} We have \[ \Delta^2 \le \Delta. \]",
        r"Let $x \ll 1$. Then \[ x^2 \le x. \]",
        r"\[ x^2 + \|y\| \le x \] Hence \[ x^2 \le x. \]",
        r"\begin{align} x^2 &\le x && \text{(rewards are clipped)} \end{align}",
        r"For $x \in \{0, 1/8, \dots, 1\}$, \[ x \le x^2. \]",
        r"By Lemma 2, \[ \mathbb{E} X \le 3ab \le a^2 + b^2. \]",
        r"Let $x$ be $1/2$. Then \[ x^2 \le x. \]",
        r"\[ x^2 \le x \tag{clipping} \]",
    ],
)
def test_a_counterexample_that_unread_words_may_exclude_makes_a_step_suspect(check, text):
    step = check(text)[-1]

    assert (step.status, step.is_suspect) == ("not checked", True)
    assert step.counterexample


@pytest.mark.parametrize(
    "text",
    [
        r"Let $y = u - v$. Then \[ y \le 2y. \]",
        r"Let $y \le 1$ be the label. Then \[ y \le 2y. \]",
        r"Let $y \ge 0$. Then \[ y < 2y. \]",
        r"Suppose for contradiction that $x \le 1$. This is absurd. Then \[ x^2 \le x. \]",
        r"The indices with $x \le 1$ are few. Then \[ x^2 \le x. \]",
        r"Assume $x \le 1$ for now. This proves the first part. For the second part, \[ x^2 \le x. \]",
        r"Let $z \in \mathbb{C}$. Then \[ z \le z^2 + z. \]",
        r"Let $X$ be a standard Gaussian. Then \[ X \le 2X. \]",
        r"Let $\xi$ be Rademacher. Then \[ \xi \le 2\xi. \]",
        r"Let $A, B \in \mathbb{R}^{d \times d}$. Then \[ AB = BA. \]",
        r"For matrices $A$ and $B$, \[ (A+B)^2 = A^2 + 2AB + B^2. \]",
        r"If $x \le 1$, we are done. Otherwise, \[ x^2 \le x. \]",
        r"The case $x \le 1$ is trivial. In the remaining case, \[ x^2 \le x. \]",
        r"Unless $x \le 1$, we have \[ x^2 \le x. \]",
        r"It is tempting to believe $x \le 1$. Then \[ x^2 \le x. \]",
        r"Either $x \le 1$ or $y \le 1$. Then \[ x^2 \le x. \]",
        r"Prior work needs $d \le n$. We drop this. Then \[ d/n \le \sqrt{d/n}. \]",
        r"When $x \le 1$ the claim is clear. For every $x > 0$, \[ x^2 \le x. \]",
        r"First suppose $x \le 1$. Then all is well. Now suppose the opposite. Then \[ x^2 \le x. \]",
        r"With probability one half, $x \le 1$. Always, \[ x^2 \le x. \]",
        r"Let $z \sim N(0,1)$. Then \[ z \le 2z. \]",
        r"Let $x \le 1$. Now let $x > 0$ be arbitrary. Then \[ x^2 \le x. \]",
        r"Let $Z$ be the increment. Then \[ Z \le 2Z. \]",
        r"\[ \mathbf{A}\mathbf{B} = \mathbf{B}\mathbf{A} \]",
        r"\[ x^2 \le x. \] Let $x \le 1$.",
    ],
)
def test_no_proof_rests_on_a_hypothesis_that_the_text_does_not_grant(check, text):
    assert check(text)[-1].status in ("not checked", "refuted")


def test_a_suspect_step_quotes_the_sentence_and_is_listed_at_the_end(tmp_path):
    lines = ["Let $q$ be a", "probability.", r"\[ q^2 \le q \]", r"\[ 2\|u\|\|v\| \le \|u\|^2 + \|v\|^2/2 \]"]
    (tmp_path / "paper.tex").write_text("\n".join(lines))

    answer = bounds.prove_file(tmp_path / "paper.tex")

    assert '"Let $q$ be a probability" (line 1)' in answer.steps[0].reason
    u, v = (answer.steps[1].counterexample[rf"$\|{name}\|$"] for name in "uv")
    assert 2 * abs(u * v) > u**2 + v**2 / 2
    assert answer.reason.endswith("Suspect: lines 3, 4.")
    assert answer.counterexample is None


def test_a_file_in_utf16_reads_as_in_utf8(tmp_path):
    (tmp_path / "paper.tex").write_text("Let $x ≤ 1$.\r\n\\[ x^2 \\le x \\]", encoding="utf-16")
    assert [(step.line, step.status) for step in bounds.prove_file(tmp_path / "paper.tex").steps] == [
        (2, "proved")
    ]

    (tmp_path / "paper.tex").write_text(r"\[ x^2 \le x \]", encoding="utf-16-le")
    with pytest.raises(ValueError, match="Save it as UTF-8"):
        bounds.prove_file(tmp_path / "paper.tex")


def test_an_input_file_is_read_with_the_macros_of_the_main_one(check, tmp_path):
    (tmp_path / "appendix.tex").write_text("\n\\[ \\twice{x} \\le x \\]")
    (step,) = check(r"\newcommand{\twice}[1]{2#1} \input{appendix}")
    assert (step.status, step.line, step.file) == ("refuted", 2, str(tmp_path / "appendix.tex"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("No maths.", "nothing to check"),
        ("\n% qdepth: asume n > 1", "line 2"),
        ("% qdepth: assume n >", "line 1"),
        pytest.param(r"\[ x < 2x \]" * 2001, "2,000 displays", id="too many displays"),
        pytest.param("\n" * 20_000, "20,000 lines", id="too many lines"),
    ],
)
def test_a_file_that_cannot_be_checked_says_why(check, text, cause):
    with pytest.raises(ValueError, match=cause):
        check(text)


def test_a_single_claim_about_norms_is_not_refuted_either():
    assert bounds.prove(r"\|x + y\| \le \|x\| + \|y\|").status == "not checked"
    assert bounds.prove(r"\mathbb{E}[X] \le 2\mathbb{E}[X]").status == "not checked"
    assert bounds.prove(r"\|x\| \le 2\|x\|").status == "proved"


@pytest.mark.parametrize(("words", "status"), [(r"Let $\eta > 0$.", "refuted"), ("", "not checked")])
def test_a_slip_with_a_new_parameter_is_found_if_its_range_is_stated(tmp_path, words, status):
    (tmp_path / "proof.tex").write_text(words + r" Then \[ 2ab \le \eta a^2 + \frac{b^2}{2\eta}. \]")

    assert bounds.prove_file(tmp_path / "proof.tex").steps[0].status == status


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("Let $R$ be the number of rounds.", "proved"),
        ("Throughout, $M$ denotes the number of clients, $R$ the number of rounds and $d$ a gap.", "proved"),
        ("Recall that $R$ is the dimension, and let $T$ be the horizon.", "proved"),
        ("Let $R$ be the number of rounds with a mistake.", "not checked"),
        ("Let $R$ be the number of rounds, up to now, with a mistake.", "not checked"),
        ("The inverse of $R$ is the number of rounds.", "not checked"),
        ("The product of $a$ and $R$ is the number of rounds.", "not checked"),
        ("Let $R$ be the time horizon.", "not checked"),
    ],
)
def test_a_size_of_the_problem_counts_from_one(check, words, status):
    assert check(words + r" Then \[ R + 1 \le 2R. \]")[-1].status == status


def test_a_relation_that_something_satisfies_is_suspect_if_nothing_can(check):
    harmonic = r"\[ \sum_{t=1}^T \frac1t \le \log T \]"
    assert check(f"The step sizes satisfy {harmonic}")[0].is_suspect
    assert not check(f"Suppose that the step sizes satisfy {harmonic}")[0].is_suspect
    assert check(r"The step size satisfies \[ \eta^2 \le \eta \]")[0].reason.startswith("It is stated as")


@pytest.mark.parametrize(
    ("part", "is_a_size"),
    [
        (r"\mathbb{E}\|x_t - x^*\|_2^2", True),
        (r"\mathbb{E}_t\left[\|g\|^2 \mid \mathcal{F}_t\right]", True),
        (r"\mathbb{E}[(X - Y)^2]", True),
        (r"\mathbb{E}[|X|]", True),
        (r"\mathrm{Var}(X)", True),
        (r"\mathrm{Var}[X - Y]", True),
        (r"\mathbb{E}[\|x\|^2 - \|y\|^2]", False),
        (r"\mathbb{E}[-X^2]", False),
        (r"\mathbb{E}[X^3]", False),
        (r"\mathbb{E}[X_2]", False),
        (r"\mathbb{E}[\|x\| Y]", False),
        (r"\mathbb{E}[X \mid Y^2]", False),
        (r"\mathrm{Cov}(X, Y)", False),
    ],
)
def test_the_mean_of_a_norm_or_a_square_is_never_negative(part, is_a_size):
    assert bool(bounds.prove(rf"{part} \le 1 + 2{part}")) == is_a_size


def test_a_claim_is_echoed_without_sizes_of_brackets_or_the_spaces_of_macros(check):
    assert bounds.prove(r"\left(a+b\right)^2 \le 2\bigl(a^2+b^2\bigr)").claim == r"(a+b)^2 \le 2(a^2+b^2)"
    (step,) = check(r"\newcommand{\lr}{\eta}\newcommand{\p}[1]{\left(#1\right)} \[ \p{\lr^2}^2 \ge 0. \]")
    assert step.claim == r"(\eta^2)^2 \ge 0"
