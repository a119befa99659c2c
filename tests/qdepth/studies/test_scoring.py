"""The figures that studies report, from inputs for which they can be worked out by hand."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from qdepth.envs import beer
from qdepth.envs.beer.report import cost_table
from qdepth.envs.finite import FiniteMDP
from qdepth.studies.calibration import interval_coverage
from qdepth.studies.ji2022 import _manifold
from qdepth.studies.lin2023.learning import architectures, theorem1
from qdepth.studies.lin2023.learning._scores import score


def test_errors_on_the_torus_are_means_under_the_target_policy_and_its_start(monkeypatch):
    nodes = (np.arange(499)[:, None] + 0.5) / 499
    excess = (1 + np.cos(2 * np.pi * nodes)) * [0, 1]

    def fitted(torus, *_):
        return SimpleNamespace(values=lambda t, states: torus.q_values(t, nodes) + excess)

    monkeypatch.setattr(_manifold, "quadrature", lambda *_: nodes)
    monkeypatch.setattr(_manifold, "fitted", fitted)

    found = _manifold.evaluation(1, 1, 2, 2, 0, "cpu", field="additive", rare=0.3)

    # The target takes action 1 with chance 0.8, and starts from the density 1 + 0.8 cos(2πs).
    assert found["q_error"] == pytest.approx((0.8 * (1.5 + 0.8)) ** 0.5)
    assert found["value_error"] == pytest.approx(0.8 * (1 + 0.8 / 2))


def test_a_score_has_the_first_stage_s_error_and_the_greedy_policy_s_regret():
    mdp = FiniteMDP.from_arrays(np.ones((1, 2, 1)), [[0, 0.25]], horizon=2)

    found = score(mdp, mdp.q_star + np.array([[[0.5, -0.5]], [[2, 2]]]))

    assert found.pop("zero_q_error") == pytest.approx(((0.25**2 + 0.5**2) / 2) ** 0.5)
    assert found == {"q_error": 0.5, "regret": 0.25, "first_action_regret": 0.5, "random_regret": 0.25}


def test_the_best_size_is_found_between_those_tried():
    sizes = 2.0 ** np.arange(1, 9)
    errors = np.exp(np.log(sizes / [[11], [23]]) ** 2)
    assert theorem1.lowest(sizes, errors) == pytest.approx([11, 23])


def test_errors_and_widths_are_set_against_the_better_rival_and_a_normal_interval():
    ours = {"covered": [1, 0, np.nan], "error": [1, -7, np.nan], "width": [19.6, 39.2, np.nan]}
    rivals = {"least_squares": [10, -10, np.nan], "plain": [4, 4, np.nan]}
    trials = pd.DataFrame({"command": "evaluate", "case": "a", "refused": [0, 0, 1], **ours, **rivals})

    found = interval_coverage.coverage(trials).iloc[0]

    # Our root mean square error is 5, so a normal interval for it is 19.6 wide.
    assert found[["intervals", "refused", "covered"]].tolist() == [2, 1, 1]
    assert found[["error_ratio", "width_ratio"]].tolist() == pytest.approx([5 / 4, 29.4 / 19.6])


def test_coverage_is_judged_by_the_exact_binomial_tails():
    counts = np.arange(75, 101)
    words = np.select(
        [stats.binom.cdf(counts, 100, 0.9) < 0.025, stats.binom.sf(counts - 1, 100, 0.9) < 0.025],
        ["violated", "holds"],
        "inconclusive",
    )
    assert [interval_coverage.judge(count, 100) for count in counts.tolist()] == words.tolist()


def test_architectures_are_compared_by_a_t_interval_of_paired_log_ratios():
    errors = pd.DataFrame(np.random.default_rng(0).lognormal(size=(5, 4)), columns=architectures.MODELS)
    frame = errors.reset_index(names="seed").melt("seed", var_name="model", value_name="q_error")
    ends = stats.ttest_rel(np.log(errors["deep"]), np.log(errors["shallow"])).confidence_interval()

    sentence = architectures.comparison(frame.assign(grid="known"), "known")

    ratio, (low, high) = stats.gmean(errors["deep"] / errors["shallow"]), np.exp(ends)
    assert f"{ratio:.2f} [{low:.2f}, {high:.2f}] times the shallow net's" in sentence


def test_the_chain_s_cost_has_the_t_interval_over_games():
    games = beer.play(beer.case("basic"), 4)
    totals = games.cost.sum(axis=(1, 2))

    cell = cost_table(games).rows[-1][3]

    ends = stats.ttest_1samp(totals, 0).confidence_interval()
    assert (cell.low, cell.high, cell.centre) == pytest.approx((*ends, totals.mean()))
