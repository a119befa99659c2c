"""True rates that begin with a slower phase are not called violated."""

import numpy as np
import pytest

import verify

M = 2.0 ** np.arange(7, 15)


def share_violated(truth, exponent, noise):
    rng = np.random.default_rng(0)
    fits = [verify.fit_rate(M, truth * rng.lognormal(0, noise, (10, len(M)))) for _ in range(200)]
    return np.mean([fit.verdict(exponent) == "violated" for fit in fits])


@pytest.mark.parametrize(
    ("truth", "exponent", "noise"),
    [
        (1 / (M + 500), -1, 0.15),
        (1 / (M + 3000), -1, 0.15),
        (1 / (30 + np.sqrt(M)), -0.5, 0.03),
        (np.minimum(M, 40 * np.sqrt(M)), 0.5, 0.15),
    ],
)
def test_a_rate_that_is_reached_late_is_not_violated(truth, exponent, noise):
    assert share_violated(truth, exponent, noise) <= 0.05


def test_a_bend_that_has_settled_short_of_the_claim_is_still_violated():
    assert share_violated((M + 100) ** -0.5, -1, 0.05) >= 0.95


def test_the_same_holds_for_a_lower_bound_and_for_a_step_that_shrinks():
    scatter = np.random.default_rng(1).lognormal(0, 0.15, 10 * len(M))
    n = np.tile(M, 10)
    above = verify.judge("Omega(1/n)", {"n": n, "error": (1 + 500 / n) / n * scatter}).verdict
    by_step = verify.judge("C h", {"h": 1 / n, "error": scatter / (n + 500)}).verdict

    for verdict in above, by_step:
        assert verdict == "inconclusive"
        assert "still changing too fast" in verdict.reason


def test_local_orders_that_improve_ever_faster_do_not_violate_the_rate():
    assert verify.fit_rate(M, 1 / (100 + np.sqrt(M)), deterministic=True).verdict(-0.5) == "inconclusive"


def test_the_logarithmic_regret_of_ucb1_is_not_violated():
    """Auer, Cesa-Bianchi and Fischer (2002) prove it. Regret is nearly linear over the first rounds."""
    rng, means, games = np.random.default_rng(0), np.array([0.9, 0.8, 0.7, 0.6, 0.5]), np.arange(200)
    pulls, wins = np.ones((len(games), 5)), 1.0 * (rng.random((len(games), 5)) < means)
    horizons, regret = M[:-1], []
    for t in range(6, int(horizons[-1]) + 1):
        arm = (wins / pulls + np.sqrt(2 * np.log(t) / pulls)).argmax(axis=1)
        pulls[games, arm] += 1
        wins[games, arm] += rng.random(len(games)) < means[arm]
        if t in horizons:
            regret.append(pulls @ (means.max() - means))
    fits = [verify.fit_rate(horizons, runs, log_power=1) for runs in np.split(np.transpose(regret), 20)]

    # Twenty experiments of ten seeds, each with a false-alarm chance of a few per cent.
    assert sum(fit.verdict(0) == "violated" for fit in fits) <= 2
