"""The studies of Q-learning refuse false statements, and a learner that ignores the data."""

from dataclasses import dataclass, replace
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
import sympy as sp

import verify
from bounds.language.symbols import symbol
from qdepth import studies
from qdepth.learn import recursion
from qdepth.studies.lin2023.learning import explicit, lock, theorem1, theorem5
from qdepth.studies.lin2023.learning._lines import one_constant

T, m, mu, N, s = map(symbol, ("T", "m", "mu", "N", "s"))


@dataclass(frozen=True)
class Brief(verify.Run):
    """Few seeds, and the three least values of each numeric setting that has at most five."""

    seeds: int = 2

    def sweep(self, trial, *, seeds=None, **settings):
        for name, values in settings.items():
            if isinstance(values, list) and len(values) <= 5 and not isinstance(values[0], str):
                settings[name] = values[:3]
        return super().sweep(trial, seeds=self.seeds, **settings)


@cache
def hardest(name):
    """The lines of a statement, by what they vary."""
    if name == "theorem1":
        lines = theorem1.lines_of(name, theorem1.hardest_sweeps(Brief(), name))
        return {line.against: line for line in lines}
    return theorem5.hardest_lines(name, smooth_sweeps())


@cache
def smooth_sweeps():
    return theorem5.hardest_sweeps(Brief())


def times(line, factor):
    return replace(line, statement=replace(line.statement, expr=line.statement.expr * factor))


@pytest.mark.parametrize("name", ["theorem5", "corollary3"])
@pytest.mark.parametrize(("varied", "factor"), [("mu", mu**-5), ("N", N**-5), ("N", s**-5)])
def test_a_false_power_of_mu_n_or_s_is_refuted(name, varied, factor):
    line = hardest(name)[varied]
    assert one_constant([line]) != "violated"
    assert one_constant([times(line, factor)]) == "violated"


@pytest.mark.parametrize("name", ["theorem1", "theorem5", "corollary3"])
def test_a_bound_that_falls_with_the_horizon_is_refuted(name):
    line = hardest(name)["T"]
    assert one_constant([line]) != "violated"
    assert one_constant([times(line, (3 * mu) ** (1 - T) * T**-5)]) == "violated"


def growing_as(line, power):
    """The line with a regret of this power, and so little noise that its two seeds decide."""
    noise = np.random.default_rng(0).lognormal(0, 1e-6, len(line.runs))
    return replace(line, runs=line.runs.assign(regret=line.runs[line.against] ** power * noise))


@pytest.mark.parametrize("name", ["theorem5", "corollary3"])
def test_the_power_of_n_is_tested_only_with_that_of_s(name):
    line = growing_as(hardest(name)["N"], 0.5)
    assert verify.sharpen(line.statement, one_constant([line]))["N"].moved_with == ("s",)


def test_a_ratio_that_plunges_with_the_horizon_gets_words_and_no_interval():
    verdict = one_constant([growing_as(hardest("theorem5")["T"], 0.5)])
    assert verdict.reason.startswith("In $T$ the bound outgrows the regret")


def test_theorem_5_with_its_power_of_m_wrong_by_a_tenth_is_refuted():
    line = theorem5.hardest_lines("theorem5", {"theorem5_m": theorem5.huge_sweep(verify.Run())})["m"]
    assert one_constant([line]) == "holds"
    assert one_constant([times(line, m ** -sp.Rational(4, 100))]) == "violated"


def test_g_divided_by_100_is_refuted():
    runs = verify.sweep(explicit.trial, seeds=2, problem="coarse class", episodes=0).query("bound == 'G'")
    assert [explicit.judge("G", runs, shrink) for shrink in (1, 100)] == ["holds", "violated"]


@pytest.fixture
def learner_returns_zero(monkeypatch):
    def fit_q(logs, *_, **__):
        def values(t, states):
            return np.zeros((len(states), logs.stages[0].n_actions))

        return SimpleNamespace(horizon=logs.horizon, values=values)

    monkeypatch.setattr(recursion, "fit_q", fit_q)
    monkeypatch.setattr(lock, "REPEATS", 4)


@pytest.mark.usefixtures("learner_returns_zero")
@pytest.mark.parametrize(
    ("study", "seeds", "refuted"),
    [
        ("theorem1", 2, {"theorem1", "corollary1"}),
        ("theorem4", 2, {"theorem4", "corollary2"}),
        ("theorem5", 2, {"theorem5", "corollary3"}),
        ("explicit", 6, {"S_regret", "H_regret", "G"}),
        ("lock", 3, {"corollary2"}),
        ("figure5", 12, {"H_regret"}),
        ("trained", 2, {"theorem4", "theorem5"}),
    ],
)
def test_a_learner_that_returns_zero_fails_every_study(study, seeds, refuted):
    _, findings = studies.get(study).examine(Brief(seeds=seeds))
    assert {claim.bound.name for claim in findings.claims if claim.verdict == "violated"} == refuted
