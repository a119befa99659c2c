"""Tuning, against linear programming and brute force."""

import json
import math

import numpy as np
import pytest
import sympy as sp
from scipy.optimize import linprog

from bounds import BrokenCondition, parse
from bounds.values.assignment import inequalities


def log_of(expr, point):
    """The logarithm of a formula, at the logarithms of its symbols. Extended floats reach 1e4900."""
    function = sp.lambdify([sp.Symbol(name, positive=True) for name in point], expr, "numpy")
    with np.errstate(all="ignore"):
        return np.log(function(*(np.exp(np.longdouble(value)) for value in point.values())))


def meets(conditions, point):
    return all(log_of(c.lts, point) <= log_of(c.gts, point) + 1e-9 for c in conditions)


def test_each_of_many_regimes_is_where_its_term_is_the_largest():
    """With 9 terms the regimes are left unsimplified. The term for a_i and b_j is their weighted mean."""
    best = parse("a_1/x + a_2/x^2 + a_3/x^3 + b_1 x + b_2 x^2 + b_3 x^3").balance("x")
    assert len(best.regimes) == 9
    for logs in np.random.default_rng(0).uniform(-5, 5, (4, 6)):
        point = dict(zip(("a_1", "a_2", "a_3", "b_1", "b_2", "b_3"), logs, strict=True))
        means = [(j * logs[i - 1] + i * logs[j + 2]) / (i + j) for i in (1, 2, 3) for j in (1, 2, 3)]
        (regime,) = [regime for regime in best.regimes if meets(regime.conditions, point)]
        assert log_of(regime.rate.expr, point) == pytest.approx(max(means))


def random_programme(rng):
    """Exponents of x, y, z, a and b in some terms and constraints, which keep x, y and z within a box."""
    terms = rng.integers(-2, 3, (rng.integers(3, 5), 5))
    terms[0, :3] = rng.choice([-1, 1, 2], 3)
    box = [[sign * (i == k) for i in range(3)] + [0, -1] for k in range(3) for sign in (1, -1)]
    return terms, np.array([*box, [*rng.integers(-1, 2, 3), -1, 0]])


@pytest.mark.parametrize("seed", range(3))
def test_random_programmes_agree_with_linear_programming_far_out(seed):
    rng = np.random.default_rng(seed)
    terms, constraints = random_programme(rng)
    written = [
        [" ".join(f"{x}^({a})" for x, a in zip("xyzab", row, strict=True)) for row in rows]
        for rows in (terms, constraints)
    ]
    best = parse(" + ".join(written[0])).balance(["x", "y", "z"], assume=[f"{c} <= 1" for c in written[1]])
    for a, b in rng.uniform(-60, 60, (12, 2)):
        rows = np.vstack([terms, constraints])
        top = np.r_[-np.ones(len(terms)), np.zeros(len(constraints))]
        truth = linprog([0, 0, 0, 1], np.c_[rows[:, :3], top], -rows[:, 3:] @ [a, b], bounds=(None, None))
        point = {"a": a, "b": b}
        assert meets(best.conditions, point) == truth.success
        if truth.success:
            regime = next(regime for regime in best.regimes if meets(regime.conditions, point))
            # Like terms are gathered, so the choices may be off by their number.
            assert log_of(best.rate.expr, point) == pytest.approx(truth.fun, abs=2)
            assert log_of(regime.rate.expr, point) == pytest.approx(truth.fun, abs=2)
            for choices in (best.choices, regime.choices):
                chosen = [*(float(log_of(choices[x].expr, point)) for x in "xyz"), a, b]
                assert (constraints @ chosen).max() < 1e-6
                assert (terms @ chosen).max() == pytest.approx(truth.fun, abs=2)


ONE_SYMBOL = [
    ("x + T exp(-x Delta^2/4)", []),
    ("exp(-x mu T) D + x s/mu", ["x <= 1/L"]),
    ("(D/x) exp(-x T) + x s", ["x <= 1/L"]),
    ("D exp(-x) + log(2 + x)/n", ["x <= L"]),
    ("x^2 + exp(d/x^2)/n", []),
    ("1/(x + 1)^2 + x/n", []),
    ("x^2 + log(1/x)/(n x)", []),
    ("x + sqrt(d log(1 + R/x)/n)", []),
    ("1/x + sqrt(x log(x)/n) + s", ["x >= 2"]),
    ("D/(x (1 - L x/2) T) + x L s", ["x <= 1/L"]),
    ("x + (x^(-1/2) - 1)/sqrt(n)", ["x <= 1"]),
    ("min(1/x, 1/sqrt(x d)) + x/n", []),
]


@pytest.mark.parametrize(("formula", "constraints"), ONE_SYMBOL)
def test_the_rate_follows_the_true_minimum_far_out(formula, constraints):
    bound, rng = parse(formula), np.random.default_rng(0)
    best = bound.balance("x", assume=constraints)
    point = {name: rng.uniform(-40, 40, (150, 1)) for name in sorted({*bound.free, "L"} - {"x"})}
    grid = point | {"x": np.arange(-170, 170, 0.4)}
    values = log_of(bound.expr, grid).astype(float)
    positive = [log.args[0] >= 2 for log in bound.expr.atoms(sp.log) if not log.args[0].is_Add]
    for c in (*inequalities(constraints), *positive):
        values = np.where(log_of(c.lts, grid) <= log_of(c.gts, grid), values, np.inf)
    valid = np.ones((150, 1), dtype=bool)
    for c in best.conditions:
        valid &= log_of(c.lts, point) <= log_of(c.gts, point)
    # Where an exponential is held back by a constraint, the grid's step would count in its exponent.
    attained = log_of(best.attained.expr, point)[valid]
    least = np.minimum(np.nanmin(values, axis=1, keepdims=True)[valid], attained)
    assert valid.sum() > 20
    # The parameters range over 35 orders of magnitude, so a lost logarithm would exceed these factors.
    assert np.abs(log_of(best.rate.expr, point)[valid] - least).max() < math.log(15)
    assert (attained - least).max() < math.log(5)


@pytest.mark.parametrize(
    ("formula", "tuned", "assume", "rate", "choice"),
    [
        ("D^2/(2 eta T) + eta G^2/2", "eta", [], "D G/sqrt(T)", "D/(G sqrt(T))"),
        ("m + T exp(-m Delta^2/4)", "m", [], "log(T Delta^2)/Delta^2", "4 log(T Delta^2/4)/Delta^2"),
        ("2^(-2 j s) + 2^(j d)/n", "j", [], "n^(-2s/(2s + d))", "log(n)/((2s + d) log(2))"),
        ("1/(k+1)^2 + k/n", "k", [], "n^(-2/3)", "n^(1/3)"),
        ("1/((1 - g) T) + (1 - g) H", "g", ["H T >= 1"], "sqrt(H/T)", "1 - 1/sqrt(H T)"),
        ("k^(-2) + 2^d k/n", "k", [], "(2^d/n)^(2/3)", "(n/2^d)^(1/3)"),
    ],
)
def test_textbook_balances(formula, tuned, assume, rate, choice):
    best = parse(formula).balance(tuned, assume=assume)
    for found, expected in ((best.rate, parse(rate)), (best.choice, parse(choice))):
        values = dict(zip(expected.free, (7, 3, 5), strict=False))
        assert found.evaluate(**values) == pytest.approx(expected.evaluate(**values))


@pytest.mark.parametrize("as_condition", [False, True])
def test_a_constraint_holds_the_step_size_back(as_condition):
    bound = parse("Delta/(eta T) + eta L sigma^2", conditions=["eta <= 1/L"] * as_condition)
    best = bound.balance("eta", assume=iter(["eta <= 1/L"] * (not as_condition)))
    assert best.attained.samples("T", epsilon=0.1, Delta=1, L=1, sigma=0.001) == 11


def test_a_symbol_that_nothing_holds_back_goes_only_as_far_as_it_helps():
    best = parse("1/(eta T) + eta (1 + T/n^2)").balance(["eta", "T"])
    assert (best.rate.text(), best.choices["T"].text()) == ("1/n", "n^2")


def test_several_symbols_have_their_exact_minimisers():
    best = parse("A N^(-1/2) + B/D + E").balance("N, D", assume="6 N D <= C", A=400, B=900, E=2, C=6e6)
    N = np.geomspace(1, 1e6, 200_000)
    loss = 400 / np.sqrt(N) + 900 * N / 1e6 + 2
    assert best.minimisers["N"].evaluate() == pytest.approx(N[loss.argmin()], rel=1e-4)  # The grid's step.
    assert best.attained.evaluate() == pytest.approx(loss.min())
    with pytest.raises(ValueError, match="choices"):
        _ = best.choice


@pytest.mark.parametrize(
    "formula",
    [
        "alpha + (alpha^(1 - p/2) - 1)/((p/2 - 1) sqrt(n))",
        r"\inf_{\alpha > 0} \left(4\alpha + \frac{12}{\sqrt{n}} \int_\alpha^1 \sqrt{u^{-p}}\,du\right)",
    ],
)
def test_dudleys_integral_has_three_regimes(formula):
    best = parse(formula).balance("alpha")
    assert len(best.regimes) == 3
    expected = [1e-3, 1e-3 * math.log(1e6), 1e-2]
    assert [best.rate.evaluate(n=1e6, p=p) for p in (1, 2, 3)] == pytest.approx(expected)
    assert best.rate.subs(p=4).exponents("n") == (sp.Rational(-1, 4), 0)
    assert best.rate.complexity("n").evaluate(p=3, epsilon=0.1) == pytest.approx(1000)
    with pytest.raises(ValueError, match="by setting p"):
        best.rate.evaluate(n=100)
    with pytest.raises(BrokenCondition):
        best.rate.evaluate(n=0.5, p=3)


def test_the_reference_problems(reference):
    rng = np.random.default_rng(0)
    for problem in json.loads(reference("claims/tuning.json").read_text()):
        bound, expected = parse(problem["bound"]), parse(problem["rate"])
        rate = bound.balance(problem["tune"], assume=problem["constraints"] + problem["given"]).rate
        point = {name: rng.uniform(-30, 30, 200) for name in sorted({*rate.free, *expected.free})}
        point |= {name: rng.uniform(-1, 1, 200) for name in problem["constant_may_depend_on"]}
        valid = np.ones(200, dtype=bool)
        for c in inequalities(problem["given"]):
            valid &= log_of(c.lts, point) <= log_of(c.gts, point)
        assert np.abs((log_of(rate.expr, point) - log_of(expected.expr, point))[valid]).max() < 1e-9, problem[
            "id"
        ]


def test_an_order_opens_a_bracket_in_which_symbols_combine():
    """Private SGD. The minimum of a/eta + b eta is 2 sqrt(a b)."""
    best = parse("D^2/(2 eta T) + eta (G^2 + 8 d G^2 T log(1/delta)/n^2)/2").balance("eta")

    assert best.rate.expr == parse("D G/sqrt(T) + D G sqrt(d) sqrt(log(1/delta))/n").expr
    assert list(map(str, best.conditions)) == ["delta <= 1"]


@pytest.mark.parametrize("bracket", ["d + 1", "G + G d - G^2"])
def test_an_order_keeps_a_difference_and_a_bracket_that_combines_with_nothing(bracket):
    assert not parse(f"1/(eta T) + eta ({bracket})").balance("eta").rate.expr.is_Add
