import contextlib
import math
import re
import time

import pytest
import sympy as sp
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import bounds

m, n, N, d, r, s, p, mu, K = sp.symbols("m n N d r s p mu K", positive=True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("n^(-2r/d) s^2 N^(-2d/p) + n N^d/m", n ** (-2 * r / d) * s**2 * N ** (-2 * d / p) + n * N**d / m),
        ("N^d/m", N**d / m),
        ("N**d/m", N**d / m),
        ("nN^d/m", n * N**d / m),
        ("-m^2", -(m**2)),
        ("2^n^d", 2 ** (n**d)),
        ("m^-2", m**-2),
        ("m^2/3", m**2 / 3),
        ("n/m*d", n * d / m),
        ("n/m/d", n / (m * d)),
        ("n/-m", -n / m),
        ("1e-3 m + .5", m / 1000 + sp.Rational(1, 2)),
        ("3μ(m+1)", 3 * mu * (m + 1)),
        ("m² − √n", m**2 - sp.sqrt(n)),
        ("log N log m/m", sp.log(N) * sp.log(m) / m),
        ("log 2m", sp.log(2 * m)),
        ("log log m", sp.log(sp.log(m))),
        ("log^2.5 K", sp.log(K) ** sp.Rational(5, 2)),
        ("log^2(m) n", sp.log(m) ** 2 * n),
        ("Log(mN)^2", sp.log(m * N) ** 2),
        ("log2(m) + log_{10}(n)", sp.log(m, 2) + sp.log(n, 10)),
        ("max(m, n, 1) min(d, r)", sp.Max(m, n, 1) * sp.Min(d, r)),
        ("sin(2 pi m) + abs(n - 1)", sp.sin(2 * sp.pi * m) + abs(n - 1)),
        (r"$\frac{\mu \cdot N^{d}}{\sqrt{m}} \log\left(m\right)$", mu * N**d / sp.sqrt(m) * sp.log(m)),
        (r"\max\{d, r\} \left\lceil m \right\rceil", sp.Max(d, r) * sp.ceiling(m)),
        (
            r"\displaystyle \Bigl(\frac{d}{m}\Bigr)^{r} \quad \log\bigl(2m\bigr)\,.",
            (d / m) ** r * sp.log(2 * m),
        ),
        (r"$\mathrm{e}^{-m} \operatorname{log}(n) + \big\{d\big\},$", sp.exp(-m) * sp.log(n) + d),
        ("s^2N + 10^-3m + 10^-3/n", s**2 * N + m / 1000 + 1 / (1000 * n)),
    ],
)
def test_a_formula_reads_as_it_would_in_a_paper(text, expected):
    assert bounds.parse(text).expr == expected


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("N^d/m", {"N", "d", "m"}),
        ("S*Q*O", {"S", "Q", "O"}),
        ("E*I*m", {"E", "I", "m"}),
        ("lambda*beta/(1-gamma)", {"lambda", "beta", "gamma"}),
        ("C_0 C0 D_max N_{t+1} ε eps width", {"C_0", "D_max", "N_t+1", "epsilon", "width"}),
        (
            r"R_{\mathrm{max}} \ell \varepsilon_\text{opt} \mathrm{gap}^2",
            {"R_max", "ell", "varepsilon_opt", "gap"},
        ),
        (r"\log(mN_j) 2dC_0s \log D_{\max}", {"m", "N_j", "d", "C_0", "s", "D_max"}),
    ],
)
def test_every_name_is_a_plain_positive_symbol(text, names):
    symbols = bounds.parse(text).expr.free_symbols
    assert symbols == {sp.Symbol(name, positive=True) for name in names}


def test_the_echo_keeps_a_subscript_apart_from_a_sum():
    bound = bounds.parse("k_{t+1} C_{2d} + k_t")
    assert bounds.parse(bound.text()).expr == bound.expr


def test_a_chain_of_values_cannot_blow_a_formula_up():
    with pytest.raises(ValueError, match="over 2,000 symbols"):
        bounds.parse("a0").subs(**{f"a{i}": f"log(a{i + 1}) + a{i + 1}" for i in range(40)})


def test_any_spelling_of_a_name_sets_it():
    bound = bounds.parse("λ C_0 ε/(1-γ)")
    assert bound.evaluate(lambda_=2, C0=3, eps=5, γ=0.5) == 60


@pytest.mark.parametrize(
    "text", ["__import__('math').sqrt(49)", "m.__class__", "lambda: 1", "m; n", "open('x','w')"]
)
def test_python_is_refused_and_never_run(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="at column"):
        bounds.parse(text)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "readings"),
    [
        ("1/2r", ["1/(2r)", "(1/2)r"]),
        ("1/m log(m)", ["1/(m log(m))", "(1/m) log(m)"]),
        ("1/mN", ["1/(mN)", "(1/m)N"]),
        ("m^-1/3", ["m^(-1/3)", "(m^-1)/3"]),
        ("m^1/2", ["m^(1/2)", "(m^1)/2"]),
        ("2^dN", ["2^(dN)", "2^d N"]),
        ("log m N", ["log(m N)", "log(m) N"]),
        ("rd + r", ["r d", "r_d"]),
        ("SAH^3 + H", ["S A H", "S_AH"]),
        ("log(dnm)/m", ["d n m", "d_nm"]),
        ("n^-2r", ["n^(-2r)", "n^-2 r"]),
        ("m^-r/d", ["m^(-r/d)", "(m^-r)/d"]),
        ("√2 m", ["√(2 m)", "√(2) m"]),
    ],
)
def test_an_ambiguous_formula_is_refused_with_both_readings(text, readings):
    with pytest.raises(ValueError, match="ambiguous") as refusal:
        bounds.parse(text)
    assert all(reading in str(refusal.value) for reading in readings)


@pytest.mark.parametrize(
    ("text", "column", "cause"),
    [
        ("m + * n", 5, "cannot stand here"),
        ("log(m", 6, "ends too early"),
        ("m + airy(2n)", 5, "not one of the functions"),
        ("m + 1/(n - n)", 5, "divides by zero"),
        ("m sqrt(-1)", 3, "no value"),
        ("log(m, 2)", 1, "one argument"),
        ("(0,5) m", 3, "decimal point"),
        ("\frac{1}{m}", 1, "backslash"),
        ("d \tau", 3, "backslash"),
        ("m" + " + m" * 250, 1001, "1000 characters"),
        ("(" * 21 + "m" + ")" * 21, 21, "20 deep"),
        ("log(" * 9 + "m" + ")" * 9, 1, "8 deep"),
        ("2 3", 3, "two numbers"),
        ("1/inf", 3, "not a finite number"),
        ("binomial(n)", 1, "2 arguments"),
        ("n!!", 3, "cannot stand here"),
        *((f"d {word}", 3, "write logarithms") for word in ("lg m", "loglog m", "nlogn", "log2m")),
    ],
)
def test_a_refusal_points_at_the_place(text, column, cause):
    with pytest.raises(ValueError, match=f"column {column}: .*{cause}") as refusal:
        bounds.parse(text)
    assert str(refusal.value).splitlines()[-1] == " " * (min(column, 61) + 1) + "^"


def answers_quickly(text):
    """Parse and print, or refuse at a place. These inputs take sympy minutes or for ever, not a second."""
    start = time.process_time()
    try:
        bound = bounds.parse(text)
        assert bound.text() and bound.latex()
    except ValueError as error:
        assert re.search(r"column \d+", str(error)) or not text.strip()
    assert time.process_time() - start < 1


@pytest.mark.parametrize(
    "text",
    [
        "9^9^9^9",
        "9^9^9",
        "(9m)^9^9",
        "(" * 10_000 + "m" + ")" * 10_000,
        "m + " * 10**6,
        "-" * 900 + "m",
        "m^" * 400 + "m",
        "log " * 240 + "m",
        "1/-(" * 19 + "m" + ")" * 19,
        "1e999999999999",
        "1e999*" * 100 + "m",
        "1e999 m " * 9,
        "123456789^0.123456789",
        "exp(9^9 log(9) + m)",
        "sin(9^9^9)",
        "m exp(m + 9^9^9)/n",
        "exp(exp(exp(exp(9))))",
        "acos(floor(n^(123456789^2)))",
        "max(" + ",".join(f"m^{i}+n" for i in range(100)) + ")",
    ],
    ids=lambda text: text[:20],
)
def test_a_monstrous_formula_gets_an_answer_or_a_refusal(text):
    answers_quickly(text)


PIECES = [
    *"mnN129()^*/+-,._{} ",
    "**",
    "log",
    "exp",
    "max(",
    "sqrt(",
    "sin ",
    "1e300",
    "0.5",
    "μ",
    "\\",
    "²",
    "'",
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join) | st.text(max_size=12))
def test_any_text_gets_an_answer_or_a_message_with_a_place(text):
    answers_quickly(text)


def grow(parts):
    def binary(sign, operation):
        return st.builds(
            lambda a, b: (f"({a[0]}{sign}{b[0]})", lambda: operation(a[1](), b[1]())), parts, parts
        )

    def unary(name, function):
        return parts.map(lambda a: (f"{name}({a[0]})", lambda: function(a[1]())))

    return st.one_of(
        binary("+", lambda a, b: a + b),
        binary("-", lambda a, b: a - b),
        binary("*", lambda a, b: a * b),
        binary("/", lambda a, b: a / b),
        binary("^", math.pow),
        *(unary(name, getattr(math, name)) for name in ("log", "exp", "sqrt", "sin", "tanh")),
        unary("abs", abs),
    )


POINT = {"m": 2.31, "mu": 0.73, "C_0": 1.19}
LEAVES = [
    *((name, lambda v=v: v) for name, v in POINT.items()),
    *((str(v), lambda v=v: v) for v in (2, 3, 0.3, 1.37)),
]


@settings(max_examples=150)
@given(st.recursive(st.sampled_from(LEAVES), grow, max_leaves=7))
def test_the_parser_agrees_with_python_and_reads_back_what_the_printer_writes(formula):
    text, python_value = formula
    expected = bound = None
    with contextlib.suppress(ArithmeticError, ValueError):
        expected, bound = python_value(), bounds.parse(text)
    assume(bound is not None and 1e-6 < abs(expected) < 1e6)
    again = bounds.parse(bound.text())
    for read in (bound, again):
        # The floats on Python's side lose digits in differences; a misreading would change the first.
        assert read.evaluate(**read.takes(POINT)) == pytest.approx(expected, rel=1e-6)


def test_the_catalogue_reads_back_from_its_own_text():
    closed = [b for listed in bounds.catalogue() for b in bounds.forms(listed.name).values() if not b.staged]
    for bound in (b for b in closed if not b.expr.has(sp.Sum)):
        point = {name: 2 + sp.Rational(i, 7) for i, name in enumerate(bound.free)}
        below_one = [str(c.lhs) for c in bound.conditions if c.rel_op == "<" and c.rhs == 1]
        point |= {name: 1 / point[name] for name in below_one if name in point}
        direct = bound.expr.evalf(subs={sp.Symbol(name, positive=True): x for name, x in point.items()})
        assert bounds.parse(bound.text()).evaluate(**point) == pytest.approx(float(direct)), bound.name


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("m^(-1/3) log(m)^2.5", r"m^{-1/3} \log^{5/2}(m)"),
        ("C_0 eps/(1-gamma)^2", r"\frac{C_{0} \varepsilon}{\left(1 - \gamma\right)^{2}}"),
        ("3.2e-8 width D_max", r"3.2 \cdot 10^{-8} D_{\mathrm{max}} \, \mathrm{width}"),
        ("2 * 3^m", r"2 \cdot 3^{m}"),
    ],
)
def test_latex_is_written_as_in_a_paper(text, latex):
    assert bounds.parse(text).latex() == latex
