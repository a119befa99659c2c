"""Each half of the checker alone, on near misses. Each pair is a true claim and a false one beside it."""

import pytest
import sympy as sp

from bounds.claims.alone import proved_alone, refuted_alone
from bounds.claims.basis.budget import Budget
from bounds.claims.basis.facts import below
from bounds.claims.basis.setting import Setting
from bounds.claims.basis.terms import Total
from bounds.claims.exact.monotone import by_monotonicity
from bounds.claims.exact.search import Prover
from bounds.claims.exact.sums import closed_form
from bounds.claims.reading import questions

# A claim with a gap, what makes it true, what makes it false, hypotheses, integers.
PAIRS = [
    ("exp(x) <= 1 + x + {} x^2", "1", "0.7", ["x <= 1"], ""),
    ("log(1 + x) >= x - x^2/{}", "2", "2.01", [], ""),
    ("(1 + 1/H)^H <= {}", "e", "2.718", [], "H"),
    ("floor(x) >= x/{}", "2", "1.99", ["x >= 1"], ""),
    ("n^2 >= {} n - 2", "3", "3.1", [], "n"),
    ("x <= {} a log(2 a) + 2 b", "2", "1", ["x <= a log(x) + b"], ""),
    ("sum(1/t, t, 1, T) <= {} + log(T)", "1", "0.99", [], "T"),
    ("sum(g^t, t, 0, T) <= {}/(1 - g)", "1", "0.9", ["g < 1"], "T"),
    ("sum(t, t, 3, T) >= {}", "0", "1", [], "T"),
    ("binomial(n, k) <= ({} n/k)^k", "e", "1.5", [], "n k"),
    ("min(a, b) <= {} sqrt(a b)", "1", "0.99", [], ""),
    ("x^a <= x^({})", "a/2", "2 a", ["x <= 1"], ""),
    ("log(n)^12 <~ n^({})", "1/80", "0", ["n >= 1"], ""),
    ("x <~ a^{} + b", "3", "2", ["x <= a x^(2/3) + b"], ""),
    ("1 - sqrt(g) <~ (1 - g)^{}", "1", "2", ["g < 1"], ""),
    ("x <~ {}", "x + y", "y", ["x >= y"], ""),
    ("1 <~ log({}/delta)", "2", "1", ["delta < 1"], ""),
    ("({} x)^d <~ x^d", "0.5", "2", [], ""),
    ("log(n) d^({}) <~~ sqrt(d)", "1/2", "2/3", ["n >= 1", "d >= 1"], ""),
    ("2 a b {} a^2 + b^2", "<=", "<", [], ""),
    ("floor(x) {} x", "<=", "<", [], ""),
]
# A claim, a hypothesis with which it is true, and a weaker one with which it is false at the point given.
SIDE_CONDITIONS = [
    ("sum(binomial(n, k), k, 0, d) <= (e n/d)^d", "d <= n", "d >= 1"),  # n = 1, d = 3
    ("1/(1 - x) >= 1", "x < 1", "x != 1"),  # x = 2, beyond the pole
]


@pytest.mark.parametrize(("claim", "true", "false", "assume", "integers"), PAIRS)
def test_the_prover_proves_only_the_true_one(claim, true, false, assume, integers):
    assert proved_alone(questions(claim.format(true), assume, integers)[0], 2000)
    assert not proved_alone(questions(claim.format(false), assume, integers)[0], 150)


@pytest.mark.parametrize(("claim", "true", "false", "assume", "integers"), PAIRS)
def test_the_refuter_refutes_only_the_false_one(claim, true, false, assume, integers):
    assert refuted_alone(questions(claim.format(false), assume, integers)[0], 500)
    assert not refuted_alone(questions(claim.format(true), assume, integers)[0], 150)


@pytest.mark.parametrize(("claim", "enough", "too_weak"), SIDE_CONDITIONS)
def test_the_prover_needs_the_side_condition(claim, enough, too_weak):
    assert proved_alone(questions(claim, enough)[0], 2000)
    assert not proved_alone(questions(claim, too_weak)[0], 400)


def test_a_gap_too_small_for_the_first_precision_is_not_taken_for_zero():
    # exp(u) exceeds 1 + u by about u^2/2, which is 5e-61.
    assert proved_alone(questions("exp(10^-30) >= 1 + 10^-30")[0], 150)
    assert not proved_alone(questions("exp(10^-30) <= 1 + 10^-30")[0], 150)


def test_a_geometric_sum_has_a_closed_form_only_where_its_ratio_is_not_1():
    g, (t, T) = sp.Symbol("g", positive=True), sp.symbols("t T", positive=True, integer=True)
    total, holds = Total(g**t, t, sp.S.One, T), Prover(Budget()).holds

    assert closed_form(Setting(()), total, holds) is None
    assert closed_form(Setting((below(1, g),)), total, holds).subs({g: 2, T: 3}) == 2 + 4 + 8


@pytest.mark.parametrize(("assume", "is_valid"), [("x < 1", True), ("x != 1", False)])
def test_the_sign_of_a_derivative_says_nothing_across_a_pole(assume, is_valid):
    # 1/(1 - x) is 1 at x = 0 and rises wherever it has a value, yet it is -1 at x = 2.
    (question,) = questions("1/(1 - x) >= 1", assume)
    holds = Prover(Budget()).holds

    reductions = by_monotonicity(Setting(question.facts).sampled(*question.symbols), question.goal)

    assert any(all(holds(*side) for side in reduction.sides) for reduction in reductions) == is_valid
