import json
import math
import subprocess
import sys

import pytest
import sympy as sp

import bounds
from bounds import prove
from bounds.claims.relations import holds, is_dominated, prove_relation, sign_of
from qdepth.cli.main import main

DOUBLE_SUM = "sum(sum(x^(j - t), j, t, T), t, 1, T)"


def test_a_counterexample_is_round_and_comes_with_a_proved_repair():
    result = prove("(a + b)^2 <= a^2 + b^2")
    assert (result.status, result.counterexample, result.sides) == ("refuted", {"a": 1, "b": 1}, ("4", "2"))
    assert "constant 2" in result.repair
    assert not result


def test_a_counterexample_may_lie_beyond_all_floats():
    n = prove("log(n) <= 1000", integers="n").counterexample["n"]
    assert math.log(int(n)) > 1000


def test_the_sides_of_a_long_sum_show_their_uncertainty():
    result = prove("sum(1/t, t, 1, T) <= 20", integers="T")
    centre, radius = map(float, result.sides[0].split("±"))
    assert abs(math.log(result.counterexample["T"]) + 0.5772157 - centre) <= radius


def test_a_constant_is_at_least_the_largest_ratio():
    # The ratio is (1 + sqrt(gamma))^2.
    assert prove("1/(1 - sqrt(gamma))^2 <~ 1/(1 - gamma)^2", "gamma < 1").constant == 4


def test_a_constant_depends_only_on_what_is_named():
    assert prove("(2 x)^d <~ x^d", constant_may_depend_on="d").constant == 2 ** sp.Symbol("d", positive=True)
    assert prove("(2 x)^d <~ x^d").path["d"].free_symbols


def test_a_path_makes_the_ratio_diverge():
    path = prove("a^(2/3) b^(1/2) <~ a + b", ["a >= 1", "b >= 1"]).path
    a, b = path["a"], path["b"]
    (z,) = (a * b).free_symbols
    assert sp.limit(a ** sp.Rational(2, 3) * sp.sqrt(b) / (a + b), z, sp.oo) == sp.oo


def test_large_values_must_be_asked_for():
    assert prove("1 + log(n) <~ log(n)", integers="n").counterexample == {"n": 1}
    assert prove("1 + log(n) <~ log(n)", integers="n", for_large="n")
    assert prove("log(n)^2 <= sqrt(n)", for_large="n")
    assert prove("sqrt(n) <= log(n)^2", for_large="n").status == "refuted"


@pytest.mark.parametrize(
    ("claim", "options", "problem"),
    [
        ("log(n)/log(n) <= 1", {"integers": "n"}, "undefined"),
        ("sqrt(x)^2 == x", {"reals": "x"}, "undefined"),
        ("sum(t/t, t, 0, T) <= T + 1", {"integers": "T"}, "undefined"),
        ("1/0 <= 1", {}, "undefined"),
        ("x <= 0", {"assume": ["x < 1", "x > 2"]}, "contradictory"),
        ("n <= 1", {"assume": "n <= 1", "for_large": "n"}, "contradictory"),
    ],
)
def test_what_would_prove_anything_is_reported(claim, options, problem):
    result = prove(claim, **options)
    assert (result.status, result.problem) == ("unknown", problem)


def test_a_real_symbol_is_not_simplified_as_a_positive_one():
    assert prove("sqrt(x^2) == x")
    assert prove("sqrt(x^2) == x", reals="x").counterexample["x"] < 0
    assert prove("sum(abs(t), t, -1, 1) == 2")


def test_an_equation_among_the_hypotheses_leaves_the_index_of_a_sum_alone():
    assert prove("sum(k, k, 1, n) <= k", "k = n^2")
    assert prove("sum(x, t, 1, n) == n (n + 1)/2", "x = t").status == "unknown"


def test_a_hypothesis_with_a_whole_exponent_allows_a_negative_base():
    assert prove("x >= 0", ["x^p <= 4", "p = 2"], reals="x").status == "refuted"


def test_the_logarithm_of_a_defined_symbol_may_be_hidden_but_no_power():
    assert prove("log(N) <~~ 1", "N = 2^d")
    assert prove("d sqrt(T log(1 + T/d)) <~~ sqrt(d T)", integers="d T").status == "refuted"


def test_a_claim_is_shown_as_typed_with_its_hypotheses():
    shown = prove(r"n/n = \tilde O(n)", "n >= 1")._repr_html_()
    assert r"\frac{n}{n} = \tilde{O}" in shown
    assert r"\text{ if } n \ge 1" in shown


def test_a_plain_sum_may_stand_beside_a_latex_sign():
    assert prove(r"sum(2 t - 1, t, 1, T) \le T^2")


def test_a_chain_names_its_false_link():
    result = prove("a b <= (a^2 + b^2)/2 <= (a + b)^2/4 <~ a^2 + b^2")
    assert [step.status for step in result.steps] == ["proved", "refuted", "proved"]
    assert result.status == "refuted"
    assert r"\lesssim" in result._repr_html_()


def test_big_o_beside_a_main_term():
    assert prove("(1 + x)^2 = 1 + 2 x + O(x^2)").constant == 1
    assert prove("1 - x = 1 + O(x^2)").status == "refuted"
    assert prove("d/n <~ 1", assume="d <~ n")
    with pytest.raises(ValueError, match="larger side"):
        prove("O(n) <= n")


def test_a_misspelt_name_is_refused():
    with pytest.raises(ValueError, match="N is not a symbol"):
        prove("n >= 1", integers="N")


def test_equation_29_of_lin_et_al_as_printed_and_as_corrected():
    printed = f"{DOUBLE_SUM} == T/(1 - x) - x (1 - x^T)/(1 - x)"
    assert prove(printed, "x > 1", "T").status == "refuted"
    assert prove(printed + "^2", "x > 1", "T")


def test_questions_on_sympy_expressions():
    r, d, n = sp.symbols("r d n", positive=True)
    gap = r / (2 * r + d) - sp.Rational(1, 4)
    assert [sign_of(gap, given) for given in ([2 * r > d], [2 * r < d], [sp.Eq(2 * r, d)], [])] == [
        1,
        -1,
        0,
        None,
    ]
    assert sign_of(gap, [r > d, r < d]) is None
    assert holds(sp.Min(r, d), "<=", sp.sqrt(r * d))
    assert is_dominated(d / n, sp.sqrt(d / n), [d <= n])
    assert not is_dominated(d / n, sp.sqrt(d / n), [d >= n])
    assert is_dominated(sp.log(n) ** 3, n**r, constant_may_depend_on=[r], for_large=[n])


@pytest.mark.parametrize(("claim", "status"), [("n >= 1", 0), ("n >= 2", 1), ("1/log(n) >= 0", 2)])
def test_the_command_and_its_statuses(claim, status, capsys):
    with pytest.raises(SystemExit) as stop:
        main(["prove", claim, "--integer", "n", "--json"])
    assert stop.value.code == status
    assert {"status", "counterexample", "constant"} <= json.loads(capsys.readouterr().out).keys()


def test_the_solver_stays_out_of_the_callers_process():
    program = "import sys, bounds; assert bounds.prove('2 a <= a^2 + 1'); assert 'z3' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(("theorem", "corollary"), [("theorem4", "corollary2"), ("theorem5", "corollary3")])
def test_a_corollary_follows_from_its_theorem_when_all_stages_are_alike(theorem, corollary):
    mu, m, N, d, p, T = sp.symbols("mu m N d p T", positive=True)
    whole = {p: 2, T: sp.Symbol("T", positive=True, integer=True)}
    general = bounds.get(theorem).expr
    general = general.xreplace({staged: staged.base.label for staged in general.atoms(sp.Indexed)})
    general, special = general.xreplace(whole), bounds.get(corollary).expr.xreplace(whole)
    named = [d] if theorem == "theorem5" else []
    given = [mu >= 1, m >= 2, N >= 1]
    assert prove_relation(general, "<~", special, given, constant_may_depend_on=named, extras=False)


def test_a_declaration_that_the_search_would_ignore_gives_no_answer():
    x = sp.Symbol("x", negative=True)
    assert prove_relation(x, "<", 1).status == "unknown"


def test_a_threshold_also_covers_where_the_claim_has_a_value():
    assert "n >= 100" in prove("sqrt(n - 50) + 20000/n <= n + 2 log(n)^2 + 100", for_large="n").reason


@pytest.mark.parametrize(
    ("claim", "sides"),
    [
        ("sqrt(5) <= 129/64", ("2.23607", "2.015625")),
        ("0.4 <= 1/30", ("2/5", "1/30")),
        ("log(2) <= 1/3", ("0.693147", "0.333333")),
    ],
)
def test_the_sides_of_a_counterexample_are_both_fractions_or_both_decimals(claim, sides):
    assert prove(claim).sides == sides
