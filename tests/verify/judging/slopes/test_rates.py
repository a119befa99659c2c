import numpy as np
import pytest
from scipy import stats

import verify

M = 2.0 ** np.arange(7, 15)


def noisy(truth, rng, seeds=10, noise=0.15, offset=0.0):
    return truth * np.exp(rng.normal(0, noise, (seeds, len(truth))) + rng.normal(0, offset, (seeds, 1)))


@pytest.mark.parametrize(
    ("log_power", "transient", "offset"), [(0, 0, 0), (1, 0, 0), (1, 30, 0.5), (0, -30, 0.5), (2.5, -30, 0)]
)
def test_the_interval_and_the_verdict_keep_their_promises(log_power, transient, offset):
    rng = np.random.default_rng(0)
    truth = M ** (-1 / 3) * np.log(M) ** log_power * (1 + transient / M)
    fits = [verify.fit_rate(M, noisy(truth, rng, offset=offset), log_power) for _ in range(400)]

    assert np.mean([fit.interval[0] <= -1 / 3 <= fit.interval[1] for fit in fits]) >= 0.93
    assert np.mean([fit.verdict(-1 / 3) == "violated" for fit in fits]) <= 0.05
    assert np.mean([fit.verdict(-1 / 3 - 0.1) == "holds" for fit in fits]) <= 0.05
    # A constant inside a logarithm can pass for a small power, and the more so the higher its own power is.
    assert np.mean([fit.verdict(-1 / 3 - 0.1 * (1 + log_power)) == "violated" for fit in fits]) >= 0.90


def test_without_a_transient_it_is_a_t_interval_on_each_seeds_slope():
    errors = noisy(M**-0.5, np.random.default_rng(1))
    slopes = [stats.linregress(np.log(M), np.log(row)).slope for row in errors]

    fit = verify.fit_rate(M[::-1], errors[:, ::-1], transient=False)

    assert fit.slope == pytest.approx(np.mean(slopes))
    assert fit.interval == pytest.approx(stats.ttest_1samp(slopes, 0).confidence_interval())
    assert fit.verdict(-0.51).p_value == pytest.approx(
        stats.ttest_1samp(slopes, -0.51, alternative="greater").pvalue
    )


def test_a_bound_is_one_sided():
    fit = verify.fit_rate(M, noisy(M**-0.5, np.random.default_rng(2), seeds=30))

    assert [(v, v.attained) for v in map(fit.verdict, (-0.5, -0.25, -0.75))] == [
        ("holds", True),
        ("holds", False),
        ("violated", False),
    ]


def test_exponential_decay_holds_and_a_plateau_is_violated():
    rng = np.random.default_rng(3)

    assert verify.fit_rate(M, noisy(np.exp(-M / 1000), rng)).verdict(-0.5) == "holds"
    assert verify.fit_rate(M, noisy(M**-0.5 + 0.05, rng)).verdict(-0.5) == "violated"


def test_a_slow_transient_is_not_taken_for_a_violation_when_noise_is_low():
    errors = noisy(M**-0.5 * (1 - 3 / np.sqrt(M)), np.random.default_rng(4), noise=0.01)

    assert verify.fit_rate(M, errors).verdict(-0.5) == "holds"


def test_rare_errors_that_do_not_fall_keep_a_rate_from_holding():
    errors = noisy(M**-0.5, np.random.default_rng(5), seeds=200)
    errors[:3] = 5.0

    assert verify.fit_rate(M, errors).verdict(-0.5) != "holds"


def test_heavy_noise_is_inconclusive():
    errors = noisy(M**-0.5, np.random.default_rng(6), seeds=3, noise=2)

    assert verify.fit_rate(M, errors).verdict(-0.5) == "inconclusive"


@pytest.mark.parametrize("scale", [1, 1e-30])
@pytest.mark.parametrize("seeds", [1, 5])
def test_exact_errors_are_judged_without_noise(scale, seeds):
    fit = verify.fit_rate(M, np.tile(scale * M**-2, (seeds, 1)), deterministic=True)

    assert (fit.verdict(-2), fit.verdict(-2.01)) == ("holds", "violated")


def spoiled(value):
    errors = noisy(M**-0.5, np.random.default_rng(7))
    errors[2, 3] = value
    return errors


@pytest.mark.parametrize(
    ("sizes", "errors", "cause"),
    [
        (M, spoiled(0), "size 1024) are zero"),
        (M, spoiled(np.nan), "diverged"),
        (M, spoiled(-1), "negative"),
        (M, spoiled(1)[0], "One seed"),
        (1 / M, noisy(1 / M, np.random.default_rng(8)), "the size is 1/h"),
        (M[:2], spoiled(1)[:, :2], "Two sizes"),
        (M, noisy(np.maximum(M**-5, 2e-16), np.random.default_rng(8)), "rounding floor"),
        (M, noisy(np.maximum(M**-2, 1e-7), np.random.default_rng(8)), "rounding floor"),
        (M, noisy(np.full(8, 1e-16), np.random.default_rng(8)), "rounding floor"),
    ],
)
def test_errors_that_cannot_decide_say_why(sizes, errors, cause):
    verdict = verify.fit_rate(sizes, errors).verdict(-0.5)

    assert verdict == "inconclusive"
    assert cause in verdict.reason


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((M, np.ones((8, 3))), "shape"),
        (([0, 1, 2], [1, 1, 1]), "above 0"),
        (([1, 2, 3], [1, 1, 1], 1), "above 1"),
        (([2, 2, 3], [1, 1, 1]), "each given once"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        verify.fit_rate(*arguments)


@pytest.mark.parametrize("floor", [0, 0.02])
def test_a_full_grid_gives_the_fit_that_its_rows_give(floor):
    sizes = 2.0 ** np.arange(7, 15)
    errors = np.maximum(sizes**-0.5, floor) * np.random.default_rng(0).lognormal(0, 0.1, (6, 8))
    errors *= np.log(sizes)
    with_idle_seed = np.ma.vstack([errors, np.ma.masked_all(8)])
    grid, rows = (verify.fit_rate(sizes, given, 1) for given in (errors, with_idle_seed))
    assert (grid.slope_of_mean, *grid.interval) == pytest.approx((rows.slope_of_mean, *rows.interval))
    assert grid.flattened == pytest.approx(rows.flattened)
    assert (grid.flattened is not None) == bool(floor)


@pytest.mark.parametrize(
    ("truth", "claim", "is_true"),
    [
        (10 * np.log(M) - 35, "O(log n)", True),
        (2 * M * np.log(M) - 2.85 * M, "C n log(n)", True),  # Quicksort's comparisons.
        (np.log(M) + 4, "Omega(log n)", True),
        (np.log(M) * M**0.1, "O(log n)", False),
        (np.log(M) ** 2, "O(log n)", False),
        (np.ones(8), "Omega(log n)", False),
    ],
)
def test_a_constant_inside_a_logarithm_is_no_violation_but_a_power_is(truth, claim, is_true):
    errors = noisy(truth, np.random.default_rng(9), noise=0.01)
    verdict = verify.judge(claim, {"n": np.tile(M, 10), "error": errors.ravel()}).verdict

    assert (verdict != "violated") == is_true


def test_the_mean_is_followed_when_a_share_of_the_runs_get_stuck():
    regret = noisy(np.ones(8), np.random.default_rng(10), seeds=40)
    regret[:8] *= M  # As a greedy player's regret does, once it has settled on the worse arm.

    fit = verify.fit_rate(M, regret)

    assert fit.interval[0] < 1 < fit.interval[1]
    assert fit.verdict(0.5) == "violated"


def test_errors_that_are_rounded_to_zero_name_the_last_good_step():
    h = 2.0 ** -np.arange(2, 15)
    error = (1 + 0.01 * h**4) - 1

    verdict = verify.judge("h^4", {"h": h, "error": error}, deterministic=True).verdict

    assert verdict == "inconclusive"
    assert "by rounding. Fit them as far as h = 0.00195312." in verdict.reason  # 0.01 h^4 is 1.5e-13 there.
