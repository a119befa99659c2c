"""Errors held against a whole formula, on tables as users have them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bounds
import verify
from verify.judging.levels.tails import trials_needed

SIZES = 2.0 ** np.arange(7, 15)


def runs_of(law, sizes=SIZES, seeds=10, noise=0.05, rng=0):
    n = np.tile(sizes, seeds)
    scatter = np.random.default_rng(rng).lognormal(0, noise, len(n))
    return pd.DataFrame({"n": n, "seed": np.repeat(range(seeds), len(sizes)), "error": law(n) * scatter})


@pytest.mark.parametrize(
    ("claim", "law", "word"),
    [
        ("1.69 + 400 n^(-0.9)", lambda n: 1.69 + 4 * n**-0.2, "violated"),
        ("1.69 + C n^(-0.9)", lambda n: 1.69 + 4 * n**-0.2, "violated"),
        ("1.69 + C n^(-0.2)", lambda n: 1.69 + 40 * n**-0.2, "holds"),
        ("1.69 + C n^(-0.9)", lambda n: 1 + 0 * n, "holds"),
        ("sqrt(log(40)/(2n))", lambda n: 1000 / n**0.5, "violated"),
        ("3/sqrt(n) - 1/n", lambda n: 4 / n**0.5, "violated"),
        ("n^(-1/2)", lambda n: 1000 / n**0.5, "holds"),
        ("min(1, 100/sqrt(n))", lambda n: np.minimum(1, 100 / n**0.5) / 2, "holds"),
        ("sqrt(50 log(exp(1) n/50)/n)", lambda n: np.sqrt(50 * np.log(np.e * n / 50) / n) / 2, "holds"),
        ("min(1, C/sqrt(n))", lambda n: np.minimum(0.9, 3 / n**0.5), "holds"),
        ("min(1, C/sqrt(n))", lambda n: 40 / n**0.5, "violated"),
        ("C (1/sqrt(n) + 100/n)", lambda n: 1 / n**0.5, "holds"),
        ("C/sqrt(n) + 1/n", lambda n: 1 / n**0.4, "violated"),
        ("C sqrt(log(log(n))/n)", lambda n: np.sqrt(np.log(np.log(n)) / n), "holds"),
        ("C sqrt(log(log(n))/n)", lambda n: np.log(n) / n**0.5, "violated"),
        ("C 0.999^n", lambda n: 0.999**n, "holds"),
        ("C 0.999^n", lambda n: 0.9991**n, "violated"),
        ("C exp(-c n)", lambda n: 5 * np.exp(-n / 200), "holds"),
        ("C exp(-c n)", lambda n: 1 / n, "violated"),
        ("A log(n N)/n", lambda n: np.log(n) / n, "holds"),
    ],
)
def test_the_whole_formula_is_judged(claim, law, word):
    assert verify.judge(claim, runs_of(law)).verdict == word


def test_a_statement_with_unset_symbols_is_judged_by_its_order_in_the_size():
    sizes, errors = verify.by_seed(runs_of(lambda n: n**-0.3), "n", "error")
    check = verify.RateCheck.against("theorem4", sizes, errors)

    assert (check.exponent, check.log_power, check.verdict) == (-0.5, 0.5, "violated")


def test_a_variable_in_the_exponent_has_a_constant_of_its_own_and_each_value_counts():
    def table(slowest):
        parts = [runs_of(lambda n, d=d: 9**d * n ** (-2 / (2 + d))).assign(d=d) for d in (1, 2, 3)]
        return pd.concat([*parts, runs_of(lambda n: n**slowest).assign(d=6)])

    assert verify.judge("n^(-2/(2+d))", table(-0.25)).verdict == "holds"
    assert "at d = 6" in (wrong := verify.judge("n^(-2/(2+d))", table(-0.15)).verdict).reason
    assert wrong == "violated"


def test_a_step_that_shrinks_has_its_leading_term_at_zero():
    runs = runs_of(lambda h: h**2, 1 / SIZES).eval("h = n")

    assert verify.judge("C (h^2 + 1000 h^3)", runs).verdict == "holds"
    assert verify.judge("C (h^3 + 1000 h^4)", runs).verdict == "violated"


def test_a_discount_goes_to_one():
    runs = runs_of(lambda gamma: (1 - gamma) ** -2, np.array([0.5, 0.9, 0.99, 0.999])).eval("gamma = n")

    assert [verify.judge(f"C/(1 - gamma)^{k}", runs).verdict for k in (1, 3)] == ["violated", "holds"]


def test_scattered_runs_in_two_variables_are_judged_in_each():
    rng = np.random.default_rng(1)
    runs = pd.DataFrame({"n": np.exp(rng.uniform(3, 10, 90)), "d": 2.0 ** rng.integers(1, 12, 90)})
    runs["error"] = np.sqrt(runs["d"] / runs["n"]) * rng.lognormal(0, 0.05, 90)
    claims = ("C sqrt(d/n)", "C d^0.4/sqrt(n)", "C sqrt(d)/n^0.6", "1.2 sqrt(d/n)", "0.8 sqrt(d/n)")

    assert [verify.judge(claim, runs).verdict == "holds" for claim in claims] == [1, 0, 0, 1, 0]


def test_terms_of_unlike_weight_do_not_pass_for_a_constant_that_grows():
    rng = np.random.default_rng(2)
    runs = pd.DataFrame(np.exp(rng.uniform(2, 10, (150, 2))), columns=["n", "k"])
    runs["error"] = (runs["n"] ** -0.5 + 10 * runs["k"] ** -0.5) * rng.lognormal(0, 0.05, 150)

    assert verify.judge("C (n^(-1/2) + k^(-1/2))", runs).verdict == "holds"
    assert verify.judge("C (1/n + 1/k)", runs).verdict == "violated"


def test_unequal_runs_give_the_least_squares_slope_and_a_single_curve_gives_no_verdict():
    runs = runs_of(lambda n: n**-0.5).query("seed < 3 or n < 2000")
    (series,) = verify.judge(-0.5, runs, x="n", transient=False).series
    steps = np.arange(1.0, 200)
    wander = np.exp(np.cumsum(np.random.default_rng(0).normal(0, 0.02, 199)))

    assert series.fit.slope == pytest.approx(stats.linregress(np.log(runs["n"]), np.log(runs["error"])).slope)
    assert "One seed" in verify.judge(-0.5, {"n": steps, "error": wander / steps**0.5}, x="n").verdict.reason


def test_a_curve_that_has_flattened_does_not_hold_and_three_sizes_do_not_accuse():
    rng, three = np.random.default_rng(0), np.array([100, 1000, 10_000])
    flat = [1 / np.minimum(SIZES, SIZES[-3]) * rng.lognormal(0, 0.3, (3, 8)) for _ in range(100)]
    bent = [(1 - 30 / three) / three**0.5 * rng.lognormal(0, 0.05, (10, 3)) for _ in range(100)]

    assert sum(verify.fit_rate(SIZES, errors).verdict(-0.5) == "holds" for errors in flat) <= 5
    assert sum(verify.fit_rate(three, errors).verdict(-0.5) == "violated" for errors in bent) <= 5


def test_an_inconclusive_verdict_says_how_many_seeds_would_settle_it():
    verdict = verify.judge("C/sqrt(n)", runs_of(lambda n: n**-0.5, seeds=4, noise=0.6)).verdict
    seeds = int(verdict.reason.split("About ")[1].split()[0])

    assert verdict == "inconclusive"
    assert verify.judge("C/sqrt(n)", runs_of(lambda n: n**-0.5, seeds=seeds, noise=0.6)).verdict == "holds"


def test_a_table_without_noise_is_judged_by_its_local_orders_as_the_step_shrinks():
    h = 0.5 ** np.arange(2, 8)
    # The central difference of exp at 0, which is of second order.
    runs = {"h": h, "error": np.sinh(h) / h - 1}
    second, third = (verify.judge(order, runs, x="h", deterministic=True) for order in (2, "h^2.1"))
    orders = [row["order"] for row in second.to_dict()["series"][0]["local_orders"]]

    assert (second.verdict, second.verdict.attained, third.verdict) == ("holds", True, "violated")
    assert orders == pytest.approx(np.log2(runs["error"][:-1] / runs["error"][1:]))
    from_above = [8.925e-2, 4.408e-2, 2.192e-2, 1.094e-2, 5.470e-3]
    assert verify.fit_rate([8, 16, 32, 64, 128], from_above, deterministic=True).verdict(-1) == "holds"


def test_hoeffdings_bound_holds_and_is_refuted_with_eight_in_its_exponent():
    n = np.repeat([50, 200], 500)
    runs = {"n": n, "error": np.abs(np.random.default_rng(0).binomial(n, 0.5) / n - 0.5)}

    for k, word in ((2, "holds"), (8, "violated")):
        assert (
            verify.judge(bounds.parse(f"sqrt(log(2/delta)/({k} n))").subs(delta=0.05), runs).verdict == word
        )
        assert verify.judge(0.06, runs, delta=f"2 exp(-{k} n 0.06^2)").verdict == word


def test_the_binomial_test_is_exact_and_says_how_many_trials_it_needs():
    verdict = verify.probably_at_most(np.arange(100), 89.5, 0.05)
    few = verify.probably_at_most(np.zeros(10), 1, 0.05)

    assert verdict.p_value == pytest.approx(stats.binomtest(10, 100, 0.05, alternative="greater").pvalue)
    assert "0.95 quantile is 94" in verdict.reason
    assert trials_needed(0, 0.05) == np.ceil(np.log(0.025) / np.log(0.95))
    assert (few, "72 trials" in few.reason) == ("inconclusive", True)
    assert verify.probably_at_most([0] * 99 + [np.nan], 1, 0.05) == "inconclusive"


@pytest.mark.parametrize("claim", ["C/sqrt(n)", "2/sqrt(n)", "1 + C/n"])
def test_a_run_that_failed_is_never_dropped(claim):
    runs = runs_of(lambda n: n**-0.5)
    runs.loc[5, "error"] = np.nan

    assert verify.judge(claim, runs).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("claim", "options", "message"),
    [
        ("C n^(-r)", {}, "set r"),
        ("C/k", {}, "No column is named"),
        ("C/n", {"level": True}, "without a value for C"),
        ("1/n", {"delta": -1}, "chance"),
        ("1/n", {"y": "loss"}, "no column 'loss'"),
    ],
)
def test_bad_input_is_refused(claim, options, message):
    with pytest.raises(ValueError, match=message):
        str(verify.judge(claim, runs_of(lambda n: 1 / n), **options))


def lower_bound(text):
    return replace(bounds.parse(text), relation=">=")


@pytest.mark.parametrize(
    ("claim", "law", "word"),
    [
        ("C/sqrt(n)", lambda n: 1 / n**0.4, "holds"),
        ("C/sqrt(n)", lambda n: 1 / n**0.6, "violated"),
        ("2/sqrt(n)", lambda n: 3 / n**0.5, "holds"),
        ("2/sqrt(n)", lambda n: 1 / n**0.5, "violated"),
        ("0.01 + C/n", lambda n: 0.01 + 9 / n**0.5, "holds"),
        ("0.1 + C/n", lambda n: 1 / n**0.5, "violated"),
        ("C (1/sqrt(n) + 1/n)", lambda n: 1 / n, "violated"),
        ("C exp(-c n)", lambda n: 1 / n, "holds"),
    ],
)
def test_errors_must_lie_above_a_lower_bound(claim, law, word):
    assert verify.judge(lower_bound(claim), runs_of(law)).verdict == word
    exact = runs_of(law, seeds=1, noise=0)
    assert verify.judge(lower_bound(claim), exact, deterministic=True).verdict == word


@pytest.mark.parametrize("claim", ["Omega(1/n)", r"R_n = \Omega(1/n)", r"R_n \gtrsim \frac1n"])
def test_a_typed_lower_bound_is_one(claim):
    words = [verify.judge(claim, runs_of(lambda n, a=a: n**-a)).verdict for a in (0.5, 1.5)]
    assert words == ["holds", "violated"]


def test_an_omega_above_a_floor_is_a_lower_bound():
    tables = [runs_of(lambda n, a=a: n**-a).eval("error = error + 0.5") for a in (0.5, 1.5)]
    words = [verify.judge("1/2 + Omega(1/n)", runs).verdict for runs in tables]
    assert words == ["holds", "violated"]


def test_a_theta_is_judged_from_both_sides():
    words = [verify.judge("Theta(1/n)", runs_of(lambda n, a=a: n**-a)).verdict for a in (0.5, 1, 1.5)]
    assert words == ["violated", "holds", "violated"]


def test_a_lower_bound_is_sharpened_upwards():
    stone, errors = bounds.get("stone").subs(r=1, d=2), runs_of(lambda n: n**-0.05).error.to_numpy()
    check = verify.RateCheck.against(stone, SIZES, errors.reshape(10, -1))
    assert (check.verdict, check.verdict.attained) == ("holds", False)
    assert "≥" in str(check)
    assert 0.2 < verify.sharpen(stone, check.verdict)["m"].caught_at <= 0.4  # It is m^(-1/4).

    level = lower_bound("0.5/sqrt(n)")
    found = verify.sharpen(level, verify.judge(level, runs_of(lambda n: n**-0.5)).verdict)["n"]
    assert found.caught_at == 0.1  # At n = 2^14, the factor of 2 is n^(1/14).
    assert found.slack == pytest.approx(2, rel=0.05)


def test_a_lower_bound_may_fail_with_a_stated_chance():
    runs = {"n": [10] * 1000, "error": np.arange(1000) / 1000}
    words = [verify.judge(lower_bound(f"{top}/n"), runs, delta=0.1).verdict for top in (0.5, 2)]
    assert words == ["holds", "violated"]
    with pytest.raises(ValueError, match="probability delta, or with 1 - delta"):
        verify.judge(lower_bound("log(1/delta)/n").subs(delta=0.1), runs)


def test_hidden_logarithms_are_not_taken_for_a_constant():
    laws = [np.sqrt, lambda n: np.sqrt(n) * np.log(n), lambda n: n**1.5]
    words = [verify.judge("Õ(sqrt(n))", runs_of(law)).verdict for law in laws]
    assert words == ["holds", "inconclusive", "violated"]


def test_lines_at_a_clip_leave_the_verdict_to_the_others():
    runs = pd.DataFrame([(n, d) for n in 16 ** np.arange(1, 6) for d in (2, 8, 32)], columns=["n", "d"])
    runs["error"] = np.minimum(0.5, 3 * np.sqrt(runs.d / runs.n))
    claims = ["min(1, C sqrt(d/n))", "min(1, C d^0.3/sqrt(n))"]
    assert [verify.judge(claim, runs, deterministic=True).verdict for claim in claims] == [
        "holds",
        "violated",
    ]


def test_errors_in_space_and_time_meet_the_sum_of_their_orders():
    steps = 0.25 / 2 ** np.arange(5)
    runs = pd.DataFrame([(h, dt / 10) for h in steps for dt in steps], columns=["h", "dt"])
    runs["error"] = 0.7 * runs.h**2 + 0.2 * runs.dt
    assert verify.judge("C (h^2 + dt)", runs, deterministic=True).verdict == "holds"


def test_a_constant_that_is_set_sets_the_level():
    claims = [bounds.parse("C/n").subs(C=value) for value in (2, 4)]
    assert [verify.judge(claim, runs_of(lambda n: 3 / n)).verdict for claim in claims] == [
        "violated",
        "holds",
    ]


def test_chebyshevs_bound_is_judged_by_its_level():
    runs = {"n": [100] * 200, "error": np.linspace(0, 1, 200)}  # The bound is 0.5, which half of them pass.
    assert verify.judge("1/sqrt(n delta)", runs, delta=0.04).verdict == "violated"


def test_a_rate_that_the_interval_excludes_is_not_attained():
    # Errors may be too slow for the exponent -0.375, as here, or too fast, as for its mirror image.
    fit = verify.RateFit(-0.331, (-0.362, -0.300))
    assert (fit.verdict(-0.375), fit.verdict(-0.375).attained) == ("violated", False)
    assert not fit.verdict(-0.275).attained


def test_a_violation_that_chance_can_explain_is_not_attained_either():
    # Among many lines, one whose interval just misses the exponent is no violation.
    sizes = np.log(SIZES) - np.log(SIZES).mean()
    spread = stats.norm.ppf(np.linspace(0.05, 0.95, 10))
    spread *= 0.031 * np.sqrt(10) / stats.t.ppf(0.975, 9) / spread.std(ddof=1)
    line = runs_of(lambda n: np.exp(np.outer(-0.331 + spread, sizes)).ravel(), noise=0)
    better = [runs_of(lambda n: n**-0.5, rng=k).assign(problem=k) for k in range(1, 9)]
    runs = pd.concat([line.assign(problem=0), *better])
    check = verify.judge("C n^(-0.375)", runs, by="problem", transient=False)
    assert check.series[0].fit.interval == pytest.approx((-0.362, -0.300))
    assert (check.verdict, check.verdict.attained) == ("holds", False)
    assert "a little worse" in check.verdict.reason


@pytest.mark.parametrize(
    ("entry", "law", "word"),
    [
        ({"bound": "1.69 + 400 n^(-0.9)"}, lambda n: 1.69 + 4 * n**-0.2, "violated"),
        ({"bound": "sqrt(log(40)/(2n))"}, lambda n: 1000 / n**0.5, "violated"),
        ({"bound": "min(1, 100/sqrt(n))"}, lambda n: np.minimum(1, 100 / n**0.5) / 2, "holds"),
        ({"bound": "C 0.999^n"}, lambda n: 0.999**n, "holds"),
        ({"bound": "Omega(1/n)"}, lambda n: n**-0.5, "holds"),
        ({"bound": "1/k + k/n", "balance": "k"}, lambda n: 9 / n**0.5, "holds"),
        ({"bound": "4/k + k/n", "balance": "k"}, lambda n: 9 / n**0.5, "violated"),
        ({"bound": "C (1/k + k/n)", "balance": "k"}, lambda n: 9 / n**0.5, "holds"),
    ],
)
def test_a_rate_table_judges_the_whole_formula(entry, law, word):
    errors = runs_of(law).error.to_numpy().reshape(10, -1)
    row = verify.RateEntry(**entry, measured=lambda _: (SIZES, errors))
    assert verify.rate_table([row], size="n", columns=["measured", "verdict"]).rows[0][-1] == word
