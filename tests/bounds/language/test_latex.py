"""LaTeX as papers write it. Expected values are worked out here with the math module."""

import math
import pickle

import pytest
import sympy as sp

import bounds

POINT = {
    "n": 50,
    "m": 7,
    "d": 3,
    "t": 0.2,
    "h": 0.4,
    "k": 2,
    "W": 5,
    "L": 6,
    "S": 4,
    "A": 9,
    "beta": 1.5,
    "delta": 0.05,
}
n, m, d, t, h, k, W, L, S, A, beta, delta = POINT.values()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"2\exp(-2nt^2)", 2 * math.exp(-2 * n * t**2)),
        (r"e^{-nt}", math.exp(-n * t)),
        (r"\sqrt{h^4 SAt}", math.sqrt(h**4 * S * A * t)),
        (r"WL\log(W)", W * L * math.log(W)),
        (r"\log(em/d)", math.log(math.e * m / d)),
        (r"h^{2\beta} + \frac{1}{nh^d}", h ** (2 * beta) + 1 / (n * h**d)),
        (r"\frac1n + \frac12 + \tfrac d{m} + {k \over n}", 1 / n + 0.5 + d / m + k / n),
        (r"\sqrt[3]{n} \sqrt2 \sqrt m", n ** (1 / 3) * math.sqrt(2 * m)),
        (r"\binom{m}{k} d! {m \choose d}", math.comb(m, k) * 6 * math.comb(m, d)),
        (r"3\times10^{-3} + \ln2", 0.003 + math.log(2)),
        (r"\log 1/\delta", math.log(1 / delta)),
        (r"\sqrt{\log d/n}", math.sqrt(math.log(d) / n)),
        (r"\log 2SA + \log_2 n \log_d^2 m", math.log(2 * S * A) + math.log2(n) * math.log(m, d) ** 2),
        (r"\sin^{-1}(1/m) + \log^{-1} n", math.asin(1 / m) + 1 / math.log(n)),
        (r"(1 \wedge nt) + (d \vee m \vee k)", 1 + m),
        (r"n2^k + 2^dm + n^\frac12", n * 2**k + 2**d * m + n**0.5),
        (r"|t - 1| + (t - 1)_+ + \lfloor \beta \rfloor", 0.8 + 0 + 1),
        (r"n(1 + t) + m^2(d - k) + L(SA)^{1/2}", n * (1 + t) + m**2 * (d - k) + L * 6),
        (r"d\,ln(nL) + nlogn", d * math.log(n * L) + n * math.log(n)),
        (r"\underbrace{d/n}_{\text{noise}} \\ &\quad + t, \qquad \forall t > 0 \label{eq:a}", d / n + t),
        (r"\newcommand{\pair}[2]{\left(#1 + #2\right)} \def\dim{d} \pair{n}\dim^2", (n + d) ** 2),
        ("\\frac{d}{n} % was 2d\n + t", d / n + t),
    ],
)
def test_latex_means_what_a_reader_takes_it_for(text, expected):
    bound = bounds.parse(text)
    assert bound.evaluate(**bound.takes(POINT)) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("text", "keyword"),
    [
        (r"\hat{\sigma}", "hat_sigma"),
        (r"\alpha^*", "alpha_star"),
        (r"|\mathcal{F}|", "F"),
        (r"\|x_0 - x^*\|", "||x0-x*||"),
        (r"\|f\|_{\mathcal{H}}", r"\lVert f\rVert_\mathcal H"),
        (r"x^{(k)}", "x^(k)"),
        (r"\mathbb{E}[X^2]", "E[X^2]"),
        (r"\epsilon", "eps"),
        (r"\varphi", "phi"),
    ],
)
def test_a_decorated_name_is_one_symbol_and_prints_as_typed(text, keyword):
    bound = bounds.parse(rf"\frac{{{text}}}{{n}}")
    assert bound.latex() == rf"\frac{{{text}}}{{n}}"
    assert bound.evaluate(**{keyword: 6, "n": 4}) == 1.5


@pytest.mark.parametrize(
    ("text", "count"),
    [
        (r"\sigma^2_t + \sigma_t + {\sigma}_{t}", 1),
        (r"\hat\sigma \widehat{\sigma} + \|x^\star\| ||x^{*}||", 2),
        (r"\epsilon/\varepsilon + \phi + \varphi", 4),
        (r"x_i + \xi + n_u + \nu", 4),
        (r"\|x_{t+1}\| - \|x_t + 1\| + \|x_t\|_1 - \|x_t\|_2", 4),
        (r"|S||A| + S", 3),
    ],
)
def test_two_names_are_one_symbol_only_if_they_look_alike(text, count):
    assert len(bounds.parse(text).free) == count


def test_two_epsilons_take_a_value_each():
    bound = bounds.parse(r"\epsilon/\varepsilon")
    assert bound.evaluate(epsilon=6, varepsilon=2) == 3
    assert bound.latex() == r"\frac{\epsilon}{\varepsilon}"


def test_e_is_a_symbol_in_plain_text_or_on_request():
    assert bounds.parse("e/n").free == ("e", "n")
    assert bounds.parse(r"\frac{e}{n}").free == ("n",)
    assert bounds.parse(r"\frac{e}{n}", symbols=["e"]).free == ("e", "n")


@pytest.mark.parametrize(
    ("text", "readings"),
    [
        (r"\sqrt{\frac{\log 2/\delta}{2m}}", [r"\log(2/\delta)", r"\log(2)/\delta"]),
        (r"\log T/\delta", [r"\log(T/\delta)", r"\log(T)/\delta"]),
        (r"\log n \, d", [r"\log(n d)", r"\log(n) d"]),
        (r"e^{-t^2/2\sigma^2}", [r"/(2\sigma^2)", r"/2)\sigma^2"]),
        (r"N(\epsilon/2)", [r"N \cdot (\epsilon/2)", "the function N"]),
        (r"\sum_{i=1}^n a_i + b_i", [r"(\sum_{i=1}^n a_i) + b_i", "runs through"]),
        (r"\prod_{t=1}^T (1 - a_t) D", ["in each factor", "follows the product"]),
        (r"a + b \wedge c", [r"(a + b) \wedge (c)", "beside it"]),
        (r"\frac{width}{n}", ["w i d t h", r"\mathrm{width}"]),
        (r"\frac{x^{(t+1)}}{n}", ["a power", "a label"]),
    ],
)
def test_text_with_two_readings_is_refused_with_both(text, readings):
    with pytest.raises(ValueError, match="ambiguous") as refusal:
        bounds.parse(text)
    assert all(reading in str(refusal.value) for reading in readings)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (r"\Lip/n", "newcommand"),
        (r"\|\input{secret}\|", "not a known letter"),
        (r"n \text{ if } d", "the words 'if'"),
        (r"\begin{cases} 1 & n < d \end{cases}", "one case at a time"),
        (r"a \le b \le c", "one side only"),
        (r"\int_0^1 x", "differential"),
        (r"N(x, y) + N", "both for a number and for a function"),
        (r"\def\a{\b\b\b\b\b\b\b\b}\def\b{\a x}" + r"\a" * 200, "at most"),
    ],
)
def test_a_refusal_names_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        bounds.parse(text)


def test_a_name_made_in_sympy_cannot_carry_latex_into_a_document():
    assert bounds.Bound(sp.Symbol(r"\input{x}$")).latex() == r"\mathrm{inputx}"


def test_a_pasted_inequality_keeps_its_left_side():
    bound = bounds.parse(r"R_T \lesssim \sqrt{KT}.")
    assert bound.inequality() == r"R_T \le C_{O} \sqrt{K T}"
    assert bound.constants == ("C_O",)


@pytest.mark.parametrize("name", ["O", r"\mathcal O", r"\tilde O", r"\widetilde{\mathcal{O}}", r"\Theta"])
def test_each_big_o_hides_a_constant_of_its_own(name):
    bound = bounds.parse(f"{name}(1/sqrt(n)) - {name}(1/sqrt(n))")
    first, second = bound.constants
    assert bound.evaluate(n=4, **{first: 3, second: 1}) == 1
    assert bounds.compare(f"{name}(1/n)", f"{name}(2/n)", "n").winner is None


@pytest.mark.parametrize(
    ("text", "latex", "plain"),
    [
        (r"\sqrt{HSAT}", r"\sqrt{H S A T}", "sqrt(A H S T)"),
        (
            r"\sqrt{\frac{\log(2/\delta)}{2n}}",
            r"\sqrt{\frac{\log(2/\delta)}{2 n}}",
            "sqrt(log(2/delta)/(2 n))",
        ),
        (
            r"\frac{SA}{(1-\gamma)^3\epsilon^2}",
            r"\frac{S A}{\epsilon^{2} \left(1 - \gamma\right)^{3}}",
            "A S/(epsilon^2 (1 - gamma)^3)",
        ),
        (r"\frac{\hat\sigma}{\sqrt{nh}}", r"\frac{\hat{\sigma}}{\sqrt{n h}}", r"$\hat{\sigma}$/sqrt(h n)"),
    ],
)
def test_output_is_fit_to_paste(text, latex, plain):
    assert (bounds.parse(text).latex(), bounds.parse(text).text()) == (latex, plain)


def test_a_bound_with_functions_and_ranges_can_go_to_a_worker():
    bound = bounds.parse(r"\inf_{a>0} a + \int_a^1 N(x) dx + \max_{i : x_i > 0} x_i")
    assert pickle.loads(pickle.dumps(bound)) == bound


@pytest.mark.parametrize(
    ("typed", "shown"), [("x/32", "x/32"), ("3x/16", "3 x/16"), ("0.05x", "0.05 x"), ("1.375x", "11 x/8")]
)
def test_a_number_is_a_fraction_unless_its_decimal_is_shorter(typed, shown):
    assert bounds.parse(typed).text() == shown
