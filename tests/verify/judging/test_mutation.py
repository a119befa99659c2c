"""Sharpened statements are caught where the measurements can tell, and are shown as untested elsewhere."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest

import bounds
import verify

SIZES = 2.0 ** np.arange(7, 15)


def noisy(law, seeds=10, **axes):
    """Runs on a full grid, with 5% noise."""
    rows = itertools.product(range(seeds), *axes.values())
    frame = pd.DataFrame(rows, columns=["seed", *axes])
    noise = np.random.default_rng(0).normal(0, 0.05, len(frame))
    return frame.assign(error=law(frame) * np.exp(noise))


def caught(statement, verdict):
    return {
        name: found.caught_at for name, found in verify.sharpen(statement, verdict).items() if found.tested
    }


def test_a_study_gets_its_size_tested_and_its_fixed_symbols_untested():
    claim = bounds.parse("C sqrt(d) m^(-1/3)", name="claim")
    points = verify.by_seed(noisy(lambda f: f.m**-0.5, m=SIZES), "m", "error")
    verdict = pickle.loads(pickle.dumps(verify.RateCheck.against(claim.subs(d=4), *points).verdict))

    assert list(verify.sharpen(claim, verdict)) == ["d", "m"]
    assert caught(claim, verdict) == {"m": 0.2}  # The first amount above the slack of 1/2 - 1/3.
    assert caught(claim, verdict.reworded("Fine.")) == {"m": 0.2}
    assert not caught(bounds.parse("C/m^(1/4)"), verdict)


def test_a_bare_exponent_tests_only_the_one_symbol_that_has_it():
    verdict = verify.fit_rate(*verify.by_seed(noisy(lambda f: f.m**-0.5, m=SIZES), "m", "error")).verdict(
        -0.5
    )

    assert list(caught(bounds.parse("C sqrt(d/m)"), verdict)) == ["m"]
    assert not caught(bounds.parse("C/sqrt(n m)"), verdict)
    assert not caught(bounds.parse("C/m"), verdict)


def test_a_level_is_sharpened_towards_the_stronger_claim_on_both_sides_of_one():
    claim = bounds.parse("3 s tau N").subs(s=1)
    runs = pd.DataFrame(itertools.product([0.1, 0.01], [2, 10]), columns=["tau", "N"]).eval(
        "error = 1.2 * tau * N"
    )
    verdict = verify.judge(claim, runs, deterministic=True).verdict

    # The slack is 2.5, which is 10^0.398 and 100^0.199.
    assert caught(claim, verdict) == {"N": 0.4, "tau": 0.2}
    assert verify.sharpen(claim, verdict)["s"].slack == pytest.approx(2.5)
    assert not caught(claim, verify.at_most(0.12, 0.12, 0.3))
    assert not caught(claim, verify.check(True, "By computation."))


@pytest.mark.parametrize("text", ["C (1/sqrt(m) + b/m)", "2 (1/sqrt(m) + b/m)", "C sqrt(1/m + b^2/m^2)"])
def test_a_symbol_is_tested_only_where_its_own_term_matters(text):
    claim = bounds.parse(text)

    def tested(**axes):
        runs = noisy(lambda f: f.m**-0.5 + f.b / f.m, **axes)
        return set(caught(claim, verify.judge(claim, runs).verdict))

    assert tested(m=1e4 * SIZES, b=[2, 4, 8, 16]) == {"m"}  # The term in b is under 2% of the bound.
    assert tested(m=SIZES, b=[1e3, 1e4, 1e5, 1e6]) == {"m", "b"}


@pytest.mark.parametrize("text", ["C d^(3/2)/m", "2 d^(3/2)/m"])
def test_symbols_that_move_together_are_said_to(text):
    claim = bounds.parse(text)
    together = noisy(lambda f: f.m**-0.25, m=SIZES).eval("d = m ** 0.5")
    apart = noisy(lambda f: f.d**1.5 / f.m, m=SIZES, d=[2, 4, 8, 16])

    found = verify.judge(claim, together)
    assert verify.sharpen(claim, found.verdict)["d"].moved_with == ("m",)
    assert "d and m moved together" in str(found)
    assert verify.sharpen(claim, verify.judge(claim, apart).verdict)["d"].moved_with == ()
    assert "untested" not in str(verify.judge(claim, apart))


def test_without_a_constant_the_level_is_judged_and_a_fixed_symbol_shows_only_slack():
    runs = noisy(lambda f: 5 / np.sqrt(f.m), m=SIZES).assign(T=10)
    claim = bounds.parse("2 T/sqrt(m)")
    found = verify.judge(claim, runs)

    assert set(caught(claim, found.verdict)) == {"m"}
    assert verify.sharpen(claim, found.verdict)["T"].slack == pytest.approx(4, rel=0.05)
    assert "would not refute a sharper power of T" in str(found)
    assert verify.judge("0.4 T/sqrt(m)", runs).verdict == "violated"
