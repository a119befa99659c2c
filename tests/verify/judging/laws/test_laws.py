"""Laws fitted with no starting values."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from scipy import optimize

import bounds
import verify

N = np.geomspace(10, 1e5, 40)
SCALING = "E + A N^(-a) + B D^(-b)"


def noisy(values, noise=0.02):
    return values * np.random.default_rng(0).lognormal(0, noise, len(values))


@pytest.mark.parametrize(
    ("formula", "errors", "truth"),
    [
        ("E + A n^(-a)", 1e-9 * (2 + 30 * N**-0.4), {"E": 2e-9, "A": 3e-8, "a": 0.4}),
        ("(c/n)^a", (8.8e13 / N) ** 0.076, {"c": 8.8e13, "a": 0.076}),
        ("A n^b", 3 * N**-0.7, {"A": 3, "b": -0.7}),
        ("E + A exp(-n/tau)", 0.1 + 2 * np.exp(-N / 3000), {"E": 0.1, "A": 2, "tau": 3000}),
        ("A rho^n", 5 * 0.9999**N, {"A": 5, "rho": 0.9999}),
        ("a + b log(n)", 5 - np.log(N), {"a": 5, "b": -1}),
        ("min(A, B n^(-a))", np.minimum(2, 90 * N**-0.6), {"A": 2, "B": 90, "a": 0.6}),
    ],
)
def test_exact_runs_give_back_their_parameters(formula, errors, truth):
    law = verify.fit_law(formula, {"n": N, "error": errors})

    assert law.estimates == pytest.approx(truth, rel=1e-4)
    assert law.evaluate(n=N[7]) == pytest.approx(errors[7], rel=1e-4)


def test_the_fit_is_scipys_from_a_good_start_and_outliers_do_not_move_it():
    errors = noisy(1 + 20 * N**-0.5)
    theirs = optimize.least_squares(
        lambda p: np.log(errors / (p[0] + p[1] * N ** -p[2])),
        [1, 20, 0.5],
        loss="huber",
        f_scale=0.01,
        xtol=1e-14,
    ).x
    ours = verify.fit_law("E + A n^(-a)", {"n": N, "error": errors}, huber=0.01)
    errors[[0, 1, 30]] *= 4
    spoiled = pickle.loads(pickle.dumps(verify.fit_law("E + A n^(-a)", {"n": N, "error": errors})))

    assert [ours.estimates[name] for name in ("E", "A", "a")] == pytest.approx(theirs, rel=1e-3)
    assert spoiled.outliers == [0, 1, 30]
    assert spoiled.estimates["a"] == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("runs", [300, 3000])
def test_the_interval_is_close_to_that_of_linear_regression(runs):
    n = np.geomspace(10, 1e5, runs)
    low, high = verify.fit_law("A n^(-a)", {"n": n, "error": noisy(n**-0.5, 0.1)}).intervals["a"]
    width = 2 * 1.96 * 0.1 / np.sqrt(runs) / np.log(n).std()

    # Huber's loss at half a standard deviation has an efficiency of 0.79, so it is wider by 1.12.
    assert low < 0.5 < high
    assert high - low == pytest.approx(1.12 * width, rel=0.25)


def test_what_the_runs_cannot_determine_is_named_and_not_predicted():
    law = verify.fit_law("A n^(-a) d^b", {"n": N, "d": 4.0, "error": noisy(N**-0.5)})
    near, other = law.predict(n=100, d=4), law.predict(n=100, d=8)

    assert law.undetermined == ["A", "b"]
    assert near.low < 0.1 < near.high < 0.11
    assert (other.low, other.high) == (0, np.inf)
    assert verify.fit_law("E + A n^(-a)", {"n": N, "error": noisy(N**-0.5)}).undetermined == ["E"]


def test_a_law_of_the_wrong_form_fails_its_check_and_loses_to_its_rival():
    rivals = verify.compare_laws(["A n^(-a)", "E + A n^(-a)"], {"n": N, "error": noisy(1 + 20 * N**-0.5)})
    band, new_run = (rivals.best.predict(flag, n=1e6) for flag in (False, True))

    assert [(len(law.estimates), law.check) for law in rivals.laws] == [(3, "holds"), (2, "violated")]
    assert rivals.standings == ["best", "worse"]
    assert new_run.low < band.low < 1.02 < band.high < new_run.high


def test_a_law_is_a_bound_that_can_be_balanced_under_a_budget():
    runs = pd.DataFrame({"N": N, "D": np.random.default_rng(0).permutation(N)})
    law = verify.fit_law(SCALING, runs.eval("error = 1 + 8 * N**-0.3 + 20 * D**-0.5"))
    best = law.subs(D="F/N").balance("N")
    direct = optimize.minimize_scalar(
        lambda t: 1 + 8 * np.exp(-0.3 * t) + 20 * (1e9 / np.exp(t)) ** -0.5, (0, 20)
    )

    assert isinstance(law, bounds.Bound)
    assert best.attained.evaluate(F=1e9) == pytest.approx(direct.fun, rel=1e-5)
    assert best.choice.evaluate(F=1e9) == pytest.approx(np.exp(direct.x), rel=1e-4)
    uneven = law.subs(D="(F/N)^0.987654321").balance("N")
    assert not re.search(r"\d{8}|\d/\d", f"{uneven} {uneven.rate} {uneven.regimes}")
    with pytest.raises(ValueError, match="after it was fitted"):
        law.subs(D=100).predict(N=1, D=1)


def test_besiroglu_et_als_fit_is_reproduced_within_its_standard_errors(reference):
    runs = pd.read_csv(reference("laws/chinchilla.csv")).rename(columns={"Model Size": "N"})
    runs["D"] = runs["Training FLOP"] / (6 * runs["N"])
    published = {
        "E": (1.8172, 0.03),
        "A": (482, 125),
        "B": (2085, 1293),
        "a": (0.3478, 0.02),
        "b": (0.3658, 0.02),
    }

    for table in (runs.nsmallest(240, "loss"), runs):
        estimates = verify.fit_law(SCALING, table, "loss").estimates
        assert all(abs(estimates[name] - value) < error for name, (value, error) in published.items())


@pytest.mark.parametrize(
    ("formula", "errors", "message"),
    [
        ("A k^(-a)", [3, 2, 1], "None of the symbols"),
        ("1/n", [3, 2, 1], "nothing is left to fit"),
        ("E + A n^(-a)", [3, 2, 1], "more than 3 runs"),
        ("A/n", [3, np.nan, 1], "1 of 3 runs have no finite error"),
        ("A/n", [3, "failed", 1], "'failed'"),
    ],
)
def test_bad_input_is_refused(formula, errors, message):
    with pytest.raises(ValueError, match=message):
        verify.fit_law(formula, {"n": [1, 2, 3], "error": errors})


def test_ordinary_runs_of_a_noisy_setting_are_no_outliers():
    n = np.repeat(4.0 ** np.arange(1, 7), 15)
    error = (1 + 8 / n) * np.exp(np.tile(np.linspace(-1, 1, 15), 6) / n)
    error[-1] *= 2

    assert verify.fit_law("E + A/n", {"n": n, "error": error}).outliers == [89]
