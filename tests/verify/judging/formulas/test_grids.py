"""Claims in several symbols, on full grids and on both sides of 1."""

import itertools

import numpy as np
import pandas as pd
import pytest

import verify

AXES = {"n": 2.0 ** np.arange(10, 15), "d": [2, 4, 8, 16], "sigma": [1, 2, 4]}


def grid(law, noise, seed=0, **axes):
    runs = pd.DataFrame(itertools.product(range(10), *axes.values()), columns=["seed", *axes])
    return runs.assign(error=law(runs) * np.random.default_rng(seed).lognormal(0, noise, len(runs)))


def verdicts(law):
    return [verify.judge("C sigma^2 d/n", grid(law, 0.05, seed, **AXES)).verdict for seed in range(10)]


def test_the_noisiest_of_many_lines_does_not_decide():
    found = verdicts(lambda f: f.sigma**2 * f.d / f.n)

    assert found.count("holds") >= 8
    assert any("Parallel lines were pooled" in verdict.reason for verdict in found)


@pytest.mark.parametrize(
    "excess",
    [lambda f: f.n**0.1, lambda f: f.n ** (0.2 * (f.d == 16) * (f.sigma == 4))],
    ids=["a little on every line", "twice as much on one line"],
)
def test_pooling_passes_no_rate_that_it_says_it_rules_out(excess):
    assert "holds" not in verdicts(lambda f: f.sigma**2 * f.d / f.n * excess(f.assign(n=f.n / 2**12)))


def test_a_constant_that_serves_on_only_one_side_of_one_settles_nothing():
    runs = grid(lambda f: f.sigma / f.n**0.5, 0.02, n=AXES["n"], sigma=4.0 ** np.arange(-2, 3))
    variance = verify.judge("C sigma^2/sqrt(n)", runs).verdict

    assert variance == "inconclusive"
    assert "no constant serves as sigma shrinks" in variance.reason
    assert verify.judge("C sigma^2/sqrt(n)", runs.query("sigma >= 1")).verdict == "holds"
    assert verify.judge("C sigma^2/sqrt(n)", runs.query("sigma <= 1")).verdict == "violated"
    assert verify.judge("C sigma/sqrt(n)", runs).verdict == "holds"
