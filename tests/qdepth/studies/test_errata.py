import itertools
import math
import re

import numpy as np
import pytest

import bounds
import verify
from qdepth.envs.coverage import distortion
from qdepth.envs.finite import FiniteMDP, greedy
from qdepth.envs.sampling import sample
from qdepth.learn.recursion import fit_q
from qdepth.studies.lin2023.approximation import lemma1
from qdepth.studies.lin2023.learning import errata_assumptions, errata_regret
from qdepth.studies.lin2023.learning._errata import some_constant


@pytest.mark.parametrize(
    ("happens", "allowed", "verdict"),
    [
        (lambda x: x**0.2, np.ones_like, "violated"),
        (lambda x: 1e6 - 1 / x, np.ones_like, "holds"),
        (lambda x: 1 / np.log(x), np.ones_like, "holds"),
        (np.ones_like, lambda x: x - 100, "violated"),
        (np.zeros_like, np.zeros_like, "inconclusive"),
        (np.zeros_like, np.negative, "violated"),
    ],
)
def test_a_large_constant_is_no_fault_but_a_growing_one_is(happens, allowed, verdict):
    sizes = np.array([1e2, 1e3, 1e4, 1e5])
    assert some_constant(sizes, happens(sizes), allowed(sizes), "x") == verdict


def test_the_closed_form_regret_is_that_of_the_real_learner():
    mu, m, runs = 4, 8, 300
    mdp = FiniteMDP.from_arrays(np.full((2, 2, 2), 0.5), [[0, 1], [0, 1]], horizon=1)
    behaviour, rng = np.array([[1 - 1 / mu, 1 / mu]] * 2), np.random.default_rng(0)

    regrets = [
        mdp.regret(greedy(mdp.tabulate(fit_q(sample(mdp, m, rng, behaviour), "table").values)))
        for _ in range(runs)
    ]

    expected = errata_regret.rare_reward(bounds.get("theorem4"), mu)[0]
    assert np.mean(regrets) == pytest.approx(expected, abs=3.3 * np.std(regrets) / math.sqrt(runs))


def test_the_papers_clip_costs_one_half_on_a_problem_that_meets_its_hypotheses():
    mdp = errata_assumptions.branches()
    assert mdp.reward_bound == 1
    assert distortion(mdp, p=2) == distortion(mdp, p=2, form="printed") == pytest.approx(1)
    regrets = [
        errata_assumptions.clipped_learner(form, 1000)[0] for form in bounds.forms("theorem5").values()
    ]
    assert regrets == [0.5, 0]


def test_each_row_of_the_errata_says_why_it_fails_and_no_reading_is_called_violated():
    measured, findings = errata_assumptions.STUDY.examine(verify.Run())
    (table,) = findings.tables
    rows = {claim.bound.name: row for claim, row in zip(findings.claims, table.rows, strict=True)}
    (clipped,) = (claim for claim in findings.claims if claim.bound.name == "theorem5")

    assert rows["theorem5"][-1].startswith("error: no constant serves")
    assert "the regret stays at $0.5$, while the bound (with $C = 1$) goes from" in clipped.verdict.reason
    stated = re.findall(r"\$\(\{(\S+)\}, (\d), (\d), (\d)\)\$", clipped.case)
    assert np.array_equal(np.array(stated, float), errata_assumptions.BRANCHES)
    assert (rows["fqe"][1], rows["fqe"][-1].split(":")[0]) == ("our reading", "reading")
    assert not re.search("violated|corrected", table.csv() + findings.summary + measured["cases"].to_csv())


def test_the_case_against_theorem1_meets_its_hypotheses():
    assert errata_regret.THREE_ACTIONS.reward_bound == 1
    assert np.abs(errata_regret.MIXED_UP).max() <= 2
    assert all(errata_regret.rare_actions(mu).min() >= 1 / mu for mu in errata_regret.RARITY)


def test_the_square_root_of_mu_is_tested_and_a_finding_under_our_reading_says_so():
    rarity = [erratum for erratum in errata_regret.ERRATA if erratum.symbol == "mu"]
    claims = [erratum.claims(erratum.measure()) for erratum in rarity]

    found = {printed.bound.name: (printed.verdict, printed.kind) for printed, _ in claims}
    assert found == {
        "theorem1": ("violated", "error"),
        "corollary1": ("violated", "error"),
        "theorem4": ("violated", "reading"),
    }
    for _, corrected in claims:
        assert verify.sharpen(corrected.bound, corrected.verdict)["mu"].caught_at <= 0.1


@pytest.mark.parametrize(("cells", "eps", "levels"), [(2, 0.1, 21), (3, 0.125, 9), (4, 0.2, 7)])
def test_a_greedy_packing_is_separated_and_reaches_the_counted_size(cells, eps, levels):
    tables = np.array(list(itertools.product(np.linspace(-1, 1, levels), repeat=cells)))
    kept = lemma1.greedy_packing(tables, eps)

    assert min(np.abs(a - b).mean() for a, b in itertools.combinations(kept, 2)) > 2 * eps
    assert 0 < lemma1.counted_packing(cells, eps, levels) <= math.log(len(kept))


def test_the_lattice_ball_is_counted_exactly():
    ball = sum(np.abs(point).sum() <= 6 for point in itertools.product(range(-6, 7), repeat=3))
    assert lemma1.counted_packing(3, eps=0.1, levels=21) == pytest.approx(math.log(21**3 / ball))
