"""The studies of Ji et al. can fail: with a false bound in the catalogue, and with a useless learner."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import bounds
import verify
from qdepth.studies.ji2022 import _manifold, cartpole, fqe_dimension, fqe_kappa, fqe_rate, fqe_shift
from qdepth.studies.ji2022._hard_cases import Ledge, on_the_ledge
from qdepth.studies.ji2022._judging import judge_rate

PLANTED = "C H^(-3) kappa^(-3) K^(-5 - alpha/d)"


def plant(monkeypatch, formula, name="fqe"):
    false = replace(bounds.get(name), expr=bounds.parse(formula).expr)
    monkeypatch.setattr(bounds, "get", lambda _: false)


def runs_in_k(slopes):
    """Six seeds of errors whose powers of K scatter round the given one, for each (d, alpha)."""
    rows = [
        {"d": d, "alpha": alpha, "K": K, "seed": seed, "q_error": K ** (slope + offset)}
        for (d, alpha), slope in slopes.items()
        for K in (64, 256, 1024, 4096)
        for seed, offset in enumerate(np.linspace(-0.01, 0.01, 6))
    ]
    return pd.DataFrame(rows).assign(kappa=1.2, H=2)


@pytest.fixture(scope="module")
def in_k():
    """Measurements for `fqe_rate` that have the slopes of the bound."""
    trained = runs_in_k({(1, 0.5): -1 / 4, (4, 1.0): -1 / 6})
    fixed = pd.concat([trained.assign(model="MLP"), runs_in_k({(1, 0.5): 0}).assign(model="blind")])
    return {
        "fixed": fixed.assign(field="random", value_error=fixed.q_error),
        "oscillating": trained.rename(columns={"q_error": "value"}),
    }


@pytest.fixture(scope="module")
def on_ledges():
    """The runs of `fqe_shift` with a linear model, which misses the wave as the network does."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_manifold, "network", lambda *_: "linear")
        return fqe_shift.measure(verify.Run())


def test_the_ledge_s_value_and_kappa_match_simulated_walks():
    ledge, rng, walks = Ledge(periods=16, arcs=4, horizon=3), np.random.default_rng(0), 100_000
    points, standing, returns, kappas = rng.random(walks) / 4, np.ones(walks, int), 0, []
    for t in range(3):
        actions = (rng.random(walks) < ledge.policy(t, ledge.embed(points, standing))[:, 1]).astype(int)
        # The logs are uniform on 256 places, two circles and two actions.
        shares = np.bincount(4 * (256 * points).astype(int) + 2 * standing + actions) / walks
        kappas.append(np.sqrt(1024 * np.sum(shares**2)))
        rewards, points, standing = ledge.step(points, standing, actions, rng)
        returns += rewards

    assert returns.mean() == pytest.approx(ledge.value, abs=4 * returns.std() / walks**0.5)
    assert np.mean(kappas) == pytest.approx(ledge.kappa, rel=0.01)


def test_a_network_on_the_ledge_errs_as_one_that_sees_only_the_mean_risk():
    # The risk is 1/4 for the fit and 1/8 under the policy. Two steps are worth (1 - p/2)(2 - p).
    expected = (1 - 1 / 16) * (2 - 1 / 8) - (1 - 1 / 8) * (2 - 1 / 4)
    found = on_the_ledge(K=4096, H=2, arcs=64, most_updates=64, seed=0, device="cpu")
    assert found["value_error"] == pytest.approx(expected, rel=0.3)


def test_the_ledge_attains_and_tests_the_powers_of_kappa_and_h(on_ledges):
    findings = fqe_shift.summarise(on_ledges)

    assert ["Besov norm" in claim.proviso for claim in findings.claims] == [False, True]
    for claim, symbol in zip(findings.claims, ("kappa", "H"), strict=True):
        outcomes = verify.sharpen(claim.bound, claim.verdict)
        assert (claim.verdict, claim.verdict.attained) == ("holds", True)
        assert [name for name in outcomes if outcomes[name].tested] == [symbol]
    assert {control.verdict for control in findings.controls} == {"violated"}


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        (PLANTED, ["violated", "violated"]),
        ("C H^2 K^(-1/4)", ["violated", "holds"]),
        ("C H^(3/2) kappa K^(-1/4)", ["holds", "violated"]),
    ],
)
def test_a_false_power_of_kappa_or_h_in_the_catalogue_is_caught(on_ledges, monkeypatch, formula, words):
    plant(monkeypatch, formula)
    assert [claim.verdict for claim in fqe_shift.summarise(on_ledges).claims] == words


@pytest.mark.parametrize(
    ("formula", "word"),
    [
        ("C H^2 kappa K^(-alpha/(2 alpha + d)) log(K)^(5/2)", "holds"),
        (PLANTED, "violated"),
        ("C H^2 kappa K^(-alpha/(2 alpha + 1))", "violated"),
        ("C H^2 kappa K^(-alpha/(alpha + d))", "violated"),
        ("C H^2 kappa K^(-alpha/(2 alpha + 1)) log(K)^(5/2)", "inconclusive"),
    ],
)
def test_a_false_power_of_k_in_the_catalogue_never_holds(in_k, monkeypatch, formula, word):
    plant(monkeypatch, formula)
    assert [claim.verdict for claim in fqe_rate.summarise(in_k).claims] == [word, word]


def test_no_sharper_power_of_k_is_refuted_that_the_logarithm_would_excuse():
    verdict = judge_rate(runs_in_k({(1, 0.5): -1 / 4}), "q_error", ["d", "alpha"])
    # From K = 64 to 4,096, log^2.5 K grows as K^0.42.
    assert verify.sharpen(bounds.get("fqe"), verdict)["K"].caught_at == 0.5


def test_a_false_kappa_in_the_catalogue_is_caught(monkeypatch):
    measured = {
        "covered": pd.DataFrame({"degree": [1, 256], "value": [2.6, 3.99]}),
        "uncovered": pd.DataFrame({"degree": [32], "value": [1e6]}),
        "torus": pd.DataFrame([fqe_kappa.on_the_torus(0.5, 50_000, seed=0)]).assign(rare=0.5),
    }
    assert {claim.verdict for claim in fqe_kappa.summarise(measured).claims} == {"holds"}

    squared = replace(bounds.get("kappa"), expr=bounds.get("kappa").expr ** 2)
    monkeypatch.setattr(bounds, "get", lambda _: squared)
    assert {claim.verdict for claim in fqe_kappa.summarise(measured).claims} == {"violated"}


class Brief(verify.Run):
    def sweep(self, trial, *, seeds=None, **settings):
        return super().sweep(trial, seeds=seeds and 2, **settings)


@pytest.mark.parametrize("study", [fqe_rate, fqe_shift, fqe_dimension, cartpole])
def test_a_learner_that_returns_zero_fails_a_claim_or_passes_a_control(monkeypatch, study):
    zero = SimpleNamespace(
        values=lambda t, states: np.zeros((len(states), 2)),
        state_values=lambda t, states, choice: np.zeros(len(states)),
    )
    for name in ("fitted", "evaluated"):
        monkeypatch.setattr(_manifold, name, lambda *_: zero)
    monkeypatch.setattr(_manifold, "quadrature", lambda d, rng: rng.random((64, d)))
    if study is cartpole:
        estimates = pd.DataFrame({"sees": ["low", "state", "blind"] * 2, "seed": [0] * 3 + [1] * 3})
        measured = {
            "truth": pd.DataFrame([cartpole.truth(x, 200) | {"explore": x} for x in (0.0, cartpole.EXPLORE)]),
            "estimates": pd.concat(estimates.assign(K=50, value=0.0, explore=x) for x in (0.0, 0.2)),
        }
    else:
        measured = study.measure(Brief())

    findings = study.summarise(measured)

    # A report calls nothing in a study `holds` once one of its controls has passed.
    is_blind = any(control.verdict != "violated" for control in findings.controls)
    assert is_blind or "holds" not in [claim.verdict for claim in findings.claims]
