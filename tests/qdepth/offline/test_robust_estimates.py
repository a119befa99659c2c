"""Ordinary trials and observational logs on which fitted Q-evaluation alone is wrong.

Tolerances are about three standard errors unless they are said to be rounding.
"""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import beta

import qdepth
from qdepth.envs import cartpole
from qdepth.offline.chances import _chance_of
from qdepth.studies.calibration import interval_coverage
from qdepth.studies.calibration._known_values import PROBLEMS

ONE_STAGE = ["state=x action=A reward=Y"]


def visits(**columns):
    """A long table from arrays of shape (patients, visits)."""
    patient, visit = np.indices(columns["outcome"].shape)
    return pd.DataFrame(
        {name: c.ravel() for name, c in (columns | {"patient": patient, "visit": visit}).items()}
    )


def holds(estimate, truth, width):
    low, high = estimate.interval
    return low < truth < high and high - low < width


def toxic(n=600):
    """Each dose pays 1 at once, and costs 2 at the last of four visits."""
    rng = np.random.default_rng(0)
    dose, x = rng.integers(2, size=(n, 4)), rng.normal(size=(n, 4))
    outcome = dose + x + rng.normal(size=(n, 4))
    outcome[:, -1] -= 2 * dose.sum(axis=1)
    return visits(x=x, treatment=dose, outcome=outcome)


def test_a_delayed_harm_brings_in_the_history_and_says_so():
    estimate = qdepth.evaluate_policy(table := toxic(), "treatment=1", level=0.997)
    assert holds(estimate, -4, width=2)
    assert estimate.fitted == pytest.approx(
        -1, abs=0.6
    )  # It charges the logs' earlier doses, and not its own.
    assert estimate.history and "uses the history" in str(estimate)
    assert estimate.followers == table.groupby("patient")["treatment"].all().sum()


def test_a_policy_learned_with_the_history_needs_only_the_state(tmp_path):
    learned = qdepth.learn_policy(toxic(), level=0.997)
    learned.policy.save(tmp_path / "p.npz")
    policy = qdepth.load_policy(tmp_path / "p.npz")
    assert [policy(t, {"x": [-1, 0, 1]}).tolist() for t in range(4)] == [[0, 0, 0]] * 4
    assert learned.history and holds(learned, 0, width=2)


def test_a_small_lagged_effect_is_found_by_pooling_the_stages_and_none_is_invented():
    rng = np.random.default_rng(0)
    dose, noise = rng.integers(2, size=(200, 30)), rng.normal(size=(200, 30))
    for lag in (0, 0.16):  # One stage shows 0.16 by a t of 1.1, and all of them by 6.
        outcome = noise + lag * np.pad(dose[:, :-1], ((0, 0), (1, 0)))
        assert qdepth.evaluate_policy(visits(treatment=dose, outcome=outcome), 1).history == (lag > 0)


@pytest.mark.parametrize("history", [False, True])
def test_ten_small_losses_are_added_up_though_no_episode_avoids_them_all(history):
    problem = PROBLEMS["ten stages"](500, np.random.default_rng(0))
    rule = "action[state0>0.5555556]=1 action=0"
    estimate = qdepth.evaluate_policy(problem.logs.reread(history=history), rule, level=0.997)
    assert estimate.followers < 3 and estimate.fitted < 28.5 and holds(estimate, 30, width=3)


def test_a_stage_that_one_episode_reaches_is_no_obstacle():
    logs = {"observations": np.arange(41) / 7, "actions": np.arange(41) % 2, "rewards": np.full(41, 2)}
    learned = qdepth.learn_policy(logs | {"lengths": [2] + [1] * 39}, finished=True)
    assert holds(learned, 2, width=1)


def test_a_curved_confounder_gets_splines():
    problem = PROBLEMS["curved confounder"](2000, np.random.default_rng(0))
    estimate = qdepth.evaluate_policy(problem.logs, 1, level=0.997)
    assert holds(estimate, 0, width=0.35) and "splines" in estimate.model
    # A model that the user names gives the fitted value, and is corrected.
    for model in ("linear", "histogram:1"):
        named = qdepth.evaluate_policy(problem.logs, 1, model=model, level=0.997)
        assert named.fitted > 0.4 and holds(named, 0, width=0.35)


def test_known_propensities_undo_a_confounder_that_the_state_lacks(cli):
    rng = np.random.default_rng(0)
    hidden = rng.integers(2, size=4000)
    treated = (rng.random(4000) < 0.2 + 0.6 * hidden).astype(int)
    chance = np.where(treated == hidden, 0.8, 0.2)
    table = pd.DataFrame({"x": 0, "A": treated, "P": chance, "Y": 2 * hidden + rng.normal(size=4000)})
    table.to_csv("t.csv", index=False)
    found = cli(
        "evaluate", "t.csv", "--stage", ONE_STAGE[0], "--propensity", "P", "--policy", "A=1", "--json"
    ).json
    assert found["fitted"] == pytest.approx(table.query("A == 1")["Y"].mean())
    assert found["value"] == pytest.approx(np.average(table["Y"], weights=treated / chance), abs=0.03)


def test_propensities_are_fitted_where_the_state_drives_the_action_and_constant_in_a_trial():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(5000, 3))
    chance = expit(x[:, 1] - 0.5)
    assert np.abs(_chance_of(rng.random(5000) < chance, x) - chance).mean() < 0.02
    assert np.ptp(_chance_of(rng.random(5000) < 0.3, x)) == 0


def test_hospitals_by_number_get_the_answer_of_hospitals_by_name_and_ages_stay_numbers():
    rng = np.random.default_rng(0)
    site, age = rng.integers(20, size=800), rng.integers(30, 70, size=800)
    quality = rng.normal(size=20)[site]
    table = pd.DataFrame({"site": site, "age": age, "A": 1 * (rng.random(800) < expit(quality))})
    table["Y"] = quality + 2 * (age > 50) + rng.normal(size=800)
    coded, named = (
        qdepth.evaluate_policy(logs, 1, against=0, stages="state=site,age action=A reward=Y", level=0.997)
        for logs in (table, table.assign(site=[f"h{i:02}" for i in site]))
    )
    assert (coded.value, *coded.interval) == pytest.approx((named.value, *named.interval))
    assert holds(coded, 0, width=0.7) and "numbers in site act as labels" in str(coded)


def dropouts(n, staying, **columns):
    rng = np.random.default_rng(0)
    treatment = rng.integers(2, size=(n, 3))
    outcome = 5 + treatment + 2 * rng.normal(size=(n, 1)) + rng.normal(size=(n, 3))
    stays = rng.random((n, 3)) < staying(outcome)
    present = np.pad(stays[:, :-1], ((0, 0), (1, 0)), constant_values=True).cumprod(axis=1)
    return visits(treatment=treatment, outcome=outcome, **columns)[present.ravel() > 0]


@pytest.mark.parametrize("columns", [{}, {"x": np.zeros((3000, 3))}])
def test_leaving_may_depend_on_the_last_reward(columns):
    table = dropouts(3000, lambda outcome: expit(outcome - 4), **columns)
    estimate = qdepth.evaluate_policy(table, 1, against="logged", censored=True, level=0.997)
    assert estimate.compared == pytest.approx((18, 16.5), abs=0.6)
    assert qdepth.evaluate_policy(table, 1, censored=True, splits=0).value > 19.5


def test_unmarked_ends_are_asked_about_only_where_they_matter(cli):
    dropouts(300, lambda outcome: 0.7).to_csv("t.csv", index=False)
    asked = cli("evaluate", "t.csv", "--policy", "treatment=1")
    assert asked.status == 2 and "--finished or --censored" in asked.err
    finished = cli("evaluate", "t.csv", "--policy", "treatment=1", "--finished", "--json").json
    assert finished["value"] == pytest.approx(6 * (1 + 0.7 + 0.49), abs=2)
    assert holds(qdepth.evaluate_policy(dropouts(300, lambda outcome: 0.997), 1, level=0.997), 18, width=4)


def test_missing_outcomes_and_covariates_are_made_up_for():
    rng = np.random.default_rng(0)
    x, A = rng.normal(size=2000), rng.integers(2, size=2000)
    Y = np.where(rng.random(2000) < expit(1 + x), A + 2 * x + rng.normal(size=2000), np.nan)
    table = pd.DataFrame({"x": x, "z": np.where(x > 0, rng.normal(size=2000), np.nan), "A": A, "Y": Y})
    stages = "state=x,z action=A reward=Y"
    assert holds(qdepth.evaluate_policy(table, 1, stages=stages, level=0.997), 1, width=0.5)
    assert holds(qdepth.learn_policy(table, stages=stages, level=0.997), 1, width=0.5)


@pytest.mark.parametrize("events", [0, 2])
def test_a_rare_event_gets_a_binomial_interval(events):
    table = pd.DataFrame({"x": 0, "A": [1, 0] * 100, "Y": 0})
    table.loc[[1, 3, *range(0, 2 * events, 2)], "Y"] = 1
    wanted = beta.interval(0.95, 2.5, 98.5) if events else (0, 1 - 0.025**0.01)
    assert qdepth.evaluate_policy(table, 1, stages=ONE_STAGE).interval == pytest.approx(wanted, rel=0.03)


def test_a_difference_has_welchs_interval_and_keeps_what_the_policies_share():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": 0, "A": [0, 1] * 200, "Y": rng.normal(size=400) * ([1, 3] * 200)})
    arms = table.groupby("A")["Y"]
    gap, margin = arms.mean().diff()[1], 1.97 * np.sqrt(arms.var().sum() / 200)
    estimate = qdepth.evaluate_policy(table, 1, against=0, stages=ONE_STAGE)
    assert (estimate.value, estimate.fitted) == pytest.approx((gap, gap))
    assert estimate.interval == pytest.approx((gap - margin, gap + margin), abs=0.005)
    # The logs are an even mixture, so treating all gains exactly half as much over them.
    half = qdepth.evaluate_policy(table, 1, against="logged", stages=ONE_STAGE)
    assert half.interval == pytest.approx(np.divide(estimate.interval, 2), abs=0.005)
    assert qdepth.evaluate_policy(table, 1, against=1, stages=ONE_STAGE).interval == pytest.approx(
        (0, 0), abs=1e-6
    )


def test_discounting_weighs_the_value_and_its_error():
    noise = np.random.default_rng(0).normal(size=(400, 2)) * [0, 1]
    table = visits(treatment=np.zeros((400, 2), int), outcome=3 + noise)
    estimate = qdepth.evaluate_policy(table, 0, discount=0.5)
    assert estimate.value == pytest.approx(4.5 + noise[:, 1].mean() / 2)
    assert np.ptp(estimate.interval) == pytest.approx(1.966 * noise[:, 1].std() / 20, rel=0.01)


def test_the_value_of_a_learned_policy_is_free_of_the_maximum():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.integers(8, size=4000), "A": rng.integers(10, size=4000)})
    runs = [qdepth.learn_policy(table.assign(Y=y), stages=ONE_STAGE) for y in rng.normal(size=(12, 4000))]
    assert np.mean([run.fitted for run in runs]) > 0.15
    assert np.mean([run.value for run in runs]) == pytest.approx(0, abs=0.06)


def test_an_action_that_three_episodes_took_has_a_wide_interval_and_says_why():
    table = pd.DataFrame({"x": 0, "A": [1] * 3 + [0] * 297, "Y": np.random.default_rng(0).normal(size=300)})
    table.loc[:2, "Y"] = 0.3  # They agree by chance, which must not pass for precision.
    estimate = qdepth.evaluate_policy(table, 1, stages=ONE_STAGE)
    assert np.ptp(estimate.interval) > 1
    assert (estimate.followers, round(estimate.effective_episodes)) == (3, 3)
    assert "effective sample of 3" in str(estimate)


def test_a_models_recurring_fault_widens_the_interval_of_a_long_horizon():
    logs = cartpole.logs(cartpole.hard_policy, 300, horizon=60)
    truth = cartpole.true_value(cartpole.hard_policy, horizon=60, episodes=20_000)[0]
    estimate = qdepth.evaluate_policy(logs, cartpole.hard_policy, model="splines")
    assert holds(estimate, truth, width=10)


def test_the_intervals_cover_and_are_no_wider_than_they_need_be():
    """Of 40 intervals at 95%, fewer than 34 cover once in 300 times."""
    runs = pd.DataFrame([interval_coverage.trial("linear, 60", "evaluate", seed) for seed in range(40)])
    assert runs["covered"].sum() >= 34
    assert runs["width"].median() < 1.5 * 3.92 * runs["error"].std()


def test_many_actions_raise_no_warning(recwarn):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": 0, "A": np.arange(900) % 150, "Y": rng.normal(size=900)})
    learned = qdepth.learn_policy(table, stages=ONE_STAGE)
    assert learned.q_table().shape == (1, 154) and learned.policy.recommend({"x": 0}).shape == (1, 153)
    assert not recwarn


def test_those_who_stay_carry_the_error_of_those_who_left():
    rng = np.random.default_rng(0)
    outcome, x = rng.normal(size=(800, 2)) * [0, 1], rng.normal(size=(800, 2))
    table = visits(x=x, treatment=np.zeros((800, 2), int), outcome=outcome).query(
        "visit == 0 or patient < 200"
    )
    low, high = qdepth.evaluate_policy(table, 0, censored=True).interval
    assert (high - low) / 2 == pytest.approx(1.97 * outcome[:200, 1].std() / 200**0.5, rel=0.05)


def mean_of(rewards, states):
    logs = {"observations": states, "actions": np.zeros(len(rewards), int), "rewards": rewards}
    return qdepth.evaluate_policy(logs | {"terminals": np.ones(len(rewards))}, 0)


def test_idle_covariates_do_not_widen_the_interval_of_a_mean():
    rng = np.random.default_rng(0)
    rewards = rng.normal(size=200)
    plain, adjusted = mean_of(rewards, np.zeros(200)), mean_of(rewards, rng.normal(size=(200, 20)))
    assert np.ptp(adjusted.interval) == pytest.approx(np.ptp(plain.interval), rel=0.03)


def test_five_episodes_get_at_least_students_interval():
    rewards = np.array([1.0, 2, 4, 7, 8])
    assert np.ptp(mean_of(rewards, np.zeros(5)).interval) / 2 >= 2.776 * rewards.std(ddof=1) / 5**0.5


def test_minimising_costs_mirrors_maximising_rewards():
    table = toxic(100).eval("outcome = outcome + 10")
    most, least = (
        qdepth.learn_policy(table),
        qdepth.learn_policy(table.eval("outcome = -outcome"), minimise=True),
    )
    assert (least.value, least.fitted, *least.interval) == pytest.approx(
        np.negative([most.value, most.fitted, *most.interval[::-1]])
    )


def test_a_wide_table_is_asked_too_whether_its_short_rows_were_lost():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(2, size=(200, 2)), columns=["A1", "A2"], dtype=float)
    table[["Y1", "Y2"]] = 5 + rng.normal(size=(200, 2))
    table.loc[:49, ["A2", "Y2"]] = np.nan
    stages = ["action=A1 reward=Y1", "action=A2 reward=Y2"]
    with pytest.raises(ValueError, match="Had they finished, or were they lost"):
        qdepth.evaluate_policy(table, "A1=1 A2=1", stages=stages)
    assert holds(qdepth.evaluate_policy(table, "A1=1 A2=1", stages=stages, censored=True, level=0.997), 10, 2)


def test_a_dose_that_nobody_built_up_gets_a_wide_interval_unless_the_model_is_trusted():
    """A dose pays 1, but from the fifth on it costs 4. So six are worth -2, and the line says 6."""
    rng = np.random.default_rng(0)
    dose, x = 1 * (rng.random((300, 6)) < 0.2), rng.normal(size=(300, 6))
    outcome = dose - 4 * (dose.cumsum(axis=1) >= 5) + x + rng.normal(size=(300, 6))
    table = visits(x=x, doses=dose.cumsum(axis=1) - dose, treatment=dose, outcome=outcome)
    estimate = qdepth.evaluate_policy(table, "treatment=1")
    assert holds(estimate, -2, width=40) and "two episodes at most" in estimate.notes[-1]
    assert holds(qdepth.evaluate_policy(table, "treatment=1", extrapolate=True, level=0.997), 6, width=12)
    assert holds(qdepth.evaluate_policy(table, "treatment=0", level=0.997), 0, width=2)


def test_a_region_where_an_action_is_too_rare_to_check_widens_the_interval():
    """In a tenth of the rows nearly nobody is treated, so a residual's error there is 0.1 of the value."""
    rng = np.random.default_rng(0)
    x = rng.uniform(size=4000)
    chance = np.where(x < 0.1, 0.01, 0.5)
    table = pd.DataFrame({"x": x, "A": 1 * (rng.random(4000) < chance), "P": chance})
    table["Y"] = x + rng.normal(size=4000)
    treated, untreated = (
        qdepth.evaluate_policy(table, rule, stages=ONE_STAGE, propensity="1:P", extrapolate=True)
        for rule in ("A=1", "A=0")
    )
    assert np.ptp(treated.interval) == pytest.approx(2 * 1.96 * 0.1, rel=0.2)
    assert np.ptp(untreated.interval) < 0.1


def test_weak_confounders_all_enter_the_fitted_chance():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1000, 21))
    weak = x[:, 1:].sum(axis=1)
    treated = rng.random(1000) < expit(x[:, 0] + 0.08 * weak)

    chance = _chance_of(treated, x)

    # Logistic regression solves these equations for each column that it holds. Those left out would give
    # about 1000 * 0.2 * 0.08 each, or 300 in all.
    assert abs((treated - chance) @ weak) < 30
