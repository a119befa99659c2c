import math

import numpy as np
import pytest
from hypothesis import strategies as st

import approx
import bounds
import verify
from verify.search.cases import Case
from verify.search.confirmation import confirm

PRINTED = bounds.get("theorem2", form="printed")
HALF = approx.PiecewiseConstant([1.0, 0.0])


@pytest.mark.parametrize("seed", range(3))
def test_finds_the_fault_of_eq_22_unaided_and_shrinks_it_to_one_cell(seed):
    found = verify.falsify(PRINTED, approx.two_layer, seed=seed).counterexample

    assert (
        found.case.code() == "target=approx.PiecewiseConstant.from_cells(2, {(0, 0): 1.0}), p=2.0, ramp=0.01"
    )
    # Two ramps of length 0.49 with mean square 1/3, and a corner with mean square 3/4.
    truth = math.sqrt(2 * 0.49 * 0.01 / 3 + 0.75 * 0.01**2)
    assert found.error == pytest.approx(truth, rel=0.05)
    assert found.claimed < found.confirmation.lower <= truth
    assert found.confirmation.method == "proved"


def test_the_corrected_bound_and_the_printed_one_at_p_1_survive():
    corrected = verify.falsify("theorem2", approx.two_layer, examples=40)
    printed = verify.falsify(PRINTED, approx.two_layer, examples=20, p=1)

    assert corrected.verdict == printed.verdict == "holds"
    assert corrected.passed >= 35
    assert 0.2 < corrected.tightest < 1
    assert printed.skipped and "d >= 2" in printed.first_refusal


def test_a_counterexample_replays_from_the_object_and_from_its_text():
    found = verify.falsify(PRINTED, approx.two_layer).counterexample
    again = verify.falsify(PRINTED, approx.two_layer, **eval(f"dict({found.case.code()})"))

    assert again.counterexample.error == found.replay().counterexample.error == found.error
    assert found.replay("theorem2").verdict == "holds"
    assert (
        found.replay(construction=lambda target, ramp: approx.two_layer(target, ramp**2)).verdict == "holds"
    )


def test_weights_near_1e7_are_confirmed_by_proof():
    found = verify.falsify(PRINTED, approx.two_layer, ramp=1e-7).counterexample
    assert found.confirmation.method == "proved"
    assert found.confirmation.lower == pytest.approx(math.sqrt(1e-7 / 3), rel=0.002)


def cancelling(target):
    """Exactly the constant 1, but floating point loses it in (2^60 + 1) - 2^60."""
    hidden = approx.Layer([[0.0]] * 3, [2.0**60, 1, 2.0**60])
    return approx.ReluNetwork((hidden, approx.Layer([[1.0, 1.0, -1.0]])))


def test_an_error_that_is_only_rounding_is_not_shown_as_a_counterexample():
    one = approx.PiecewiseConstant([1.0])
    assert cancelling(one).layerwise([0.5]) == 0

    result = verify.falsify("1/2", cancelling, target=one, p=2)

    assert (result.verdict, result.counterexample, result.undecided) == ("inconclusive", None, 1)


def test_a_users_own_bound_construction_and_strategies():
    def shrunken(target, ramp, share):
        return approx.scale(approx.two_layer(target, ramp), 1 - share)

    claim = "K share C0 (s/N^d)^(1/p) + 2 C0 (d s tau N^(1-d))^(1/p)"
    settings = {"share": st.sampled_from([0.1, 0.5]), "d": 1, "examples": 25}

    assert verify.falsify(claim, shrunken, K=1.1, **settings).verdict == "holds"
    assert verify.falsify(claim, shrunken, K=0.5, **settings).verdict == "violated"


def test_a_bound_may_be_a_function_or_count_the_weights():
    assert verify.falsify(lambda target, ramp: ramp, approx.two_layer).verdict == "violated"
    assert verify.falsify("C0 (W tau)^(1/p)", approx.two_layer, examples=8).verdict == "holds"


@pytest.mark.parametrize(
    ("bound", "settings", "message"),
    [
        ("C tau", {}, "value or a strategy for C"),
        ("tau", {"rampp": 0.1}, "has a use for rampp"),
        ("1/n", {}, "no argument 'n'"),
        ("tau", {"target": HALF, "d": 2}, "leave them out"),
        ("tau", {"target": np.ones(2)}, "PiecewiseConstant or a PiecewiseSmooth"),
        ("tau", {"target": HALF, "ramp": 0.9}, "No case could be tried. The ramp 0.9 is too wide"),
        ("tau", {"d": 1, "N": 2, "s": 3}, "No target fits"),
        ("tau", {"p": math.inf}, "p must be finite"),
        ("tau", {"p": 0.5}, "at least 1"),
        ("tau", {"examples": 0}, "examples must be"),
    ],
)
def test_a_question_that_cannot_be_tested_gets_a_message(bound, settings, message):
    with pytest.raises(ValueError, match=message):
        verify.falsify(bound, approx.two_layer, **settings)


@pytest.mark.parametrize("p", [1, 2, 3.5])
@pytest.mark.parametrize("ramp", [0.25, 2.0**-50])
def test_the_proved_limit_is_just_below_the_closed_form(p, ramp):
    net, truth = approx.two_layer(HALF, ramp), (ramp / (p + 1)) ** (1 / p)

    assert 0.999 * truth < confirm(net, HALF, p, above=0).lower <= truth
    assert confirm(net, HALF, p, above=1.2 * truth) is None


def test_a_few_cubes_are_confirmed_among_many_empty_blocks(monkeypatch):
    monkeypatch.setattr("verify.search.confirmation.MAX_BOXES", 400)
    target = approx.PiecewiseConstant.from_cells(20, {(k,) * 4: 1.0 for k in (7, 15)})
    # Each cube has eight faces, and a ramp has a mean square error of 1/3.
    truth = math.sqrt(2 * 8 * 1e-6 / 20**3 / 3)
    assert 0.98 * truth < confirm(approx.two_layer(target, 1e-6), target, 2, above=truth / 2).lower <= truth


@pytest.mark.parametrize("arguments", [(0.01, approx.two_layer), (approx.two_layer, "theorem2")])
def test_arguments_of_the_wrong_kind_get_a_message(arguments):
    with pytest.raises(ValueError, match="a bound and then a construction"):
        verify.falsify(*arguments)


def test_a_smooth_target_is_confirmed_by_exact_samples():
    line = approx.ReluNetwork((approx.Layer.identity(1), approx.Layer.identity(1)))
    square, truth = approx.PiecewiseSmooth(1, {(0,): lambda x: x[:, 0] ** 2}), math.sqrt(1 / 30)

    found = confirm(line, square, 2, above=0.95 * truth)

    assert found.method == "sampled"
    assert 0.95 * truth < found.lower <= truth
    assert confirm(line, square, 2, above=1.05 * truth) is None


def test_the_explicit_bound_of_theorem_3_survives():
    def explicit(target, smoothness, n, p):
        return approx.deep_bound(target, smoothness, n, p).value

    result = verify.falsify(explicit, approx.deep, examples=15)
    assert (result.verdict, result.skipped) == ("holds", 0)


def test_a_constant_that_depends_on_c0_alone_fails_on_a_polynomial_and_not_on_rounding():
    found = verify.falsify("100 c0 n^(-r/d)", approx.deep, d=1, N=1, p=2, smoothness=3).counterexample
    replayed = verify.falsify("100 c0 n^(-r/d)", approx.deep, **eval(f"dict({found.case.code()})"))

    assert found.claimed == 0 and found.error > 1e-6
    assert replayed.counterexample.error == found.error


@pytest.mark.parametrize("p", [1, 2, 3, 5])
@pytest.mark.parametrize("mirrored", [False, True])
def test_samples_never_confirm_more_than_the_truth(monkeypatch, p, mirrored):
    monkeypatch.setattr("verify.search.confirmation.MAX_PRODUCTS", 20_000)
    zero = approx.ReluNetwork([approx.Layer([[0.0]])])
    line = approx.PiecewiseSmooth(1, {0: lambda x: 1 - x if mirrored else x})

    assert confirm(zero, line, p, above=(p + 1) ** (-1 / p)) is None


def test_each_symbol_is_read_from_the_case():
    target = approx.PiecewiseConstant([[0, 0, 0], [0, -7, 0], [0, 0, 0]])
    # Four hinges with a weight and a bias each, a gate on those with a bias, and one output weight.
    expected = {"d": 2, "N": 3, "s": 1, "C0": 7, "L": 2, "W": 14, "tau": 0.01}

    assert Case(target, {"ramp": 0.01}).symbols(expected, approx.two_layer(target, 0.01)) == expected


def test_a_setting_that_the_construction_always_refuses_ends_the_search_soon():
    calls = []

    def deep(target, smoothness, n):
        calls.append(n)
        return approx.deep(target, smoothness, n)

    with pytest.raises(ValueError, match=r"No case could be tried\. The smoothness 1000"):
        verify.falsify("n^(-r/d)", deep, r=1000, target=verify.strategies.piecewise_constant())
    assert len(calls) <= 25


def test_exact_arithmetic_decides_where_rounding_widens_the_interval():
    width = 2.0**-30
    builder = approx.Builder(1)
    (x,) = builder.inputs
    layers = builder.layers((builder.relu(x - 1 + width) - builder.relu(x - 1)) / width)
    step = approx.as_target(lambda x: 1.0 * (x[:, 0] >= 1), (-2, 5), jumps=[(0, 1)])
    too_bold = approx.Guarantee(0.9 * (width / 3) ** 0.5, p=2)

    assert verify.falsify(approx.Construction(layers, target=step, declares=too_bold)).verdict == "violated"


@pytest.mark.parametrize(
    ("declared", "message"),
    [({"relation": ">="}, "lower bound"), ({"constants": ["L"]}, "Give a value or a strategy for L")],
)
def test_what_a_statement_declares_counts_before_its_spelling(declared, message):
    statement = bounds.Statement(source="Notes", left="e", printed="L tau", **declared)

    with pytest.raises(ValueError, match=message):
        verify.falsify(statement.forms("mine")["printed"], approx.two_layer)


def test_a_range_is_a_choice_and_a_setting_in_the_targets_place_is_named():
    target, seen = approx.PiecewiseConstant([1.0, 0.0]), set()

    def build(target, k):
        seen.add(k)
        return approx.two_layer(target, ramp=2.0**-k)

    assert verify.falsify("2^(-k)", build, target=target, k=range(2, 5), p=1).verdict == "holds"
    assert seen == {2, 3, 4}
    with pytest.raises(ValueError, match="first argument receives the target"):
        verify.falsify("2^(-k)", lambda k: build(target, k), target=target, k=3, p=1)
