"""Policies and logs for which `evaluate` could give a wrong value in silence."""

import numpy as np
import pandas as pd
import pytest

import qdepth
from qdepth.envs import cartpole
from qdepth.learn.automatic import choose


def evaluate(states, actions, policy, rewards=None, **extra):
    rewards = np.arange(len(actions), dtype=float) if rewards is None else rewards
    logs = {
        "observations": states,
        "actions": actions,
        "rewards": rewards,
        "terminals": np.ones(len(actions)),
    }
    return qdepth.evaluate_policy(logs | extra, policy, model="linear", splits=0)


def arms(labels):
    """Three arms that pay 0, 1 and 10."""
    return pd.DataFrame({"id": range(30), "action": labels * 10, "reward": [0, 1, 10] * 10})


@pytest.mark.parametrize(("rows", "columns", "threshold"), [(900, 8, 0), (900, 30, 0), (900, 1, 1)])
def test_an_action_given_only_above_a_risk_score_cannot_be_valued_below_it(rows, columns, threshold):
    x = np.random.default_rng(0).normal(size=(rows, columns))

    def rule(states):
        return (states.sum(axis=1) > threshold * columns**0.5).astype(int)

    with pytest.raises(ValueError, match="never show"):
        evaluate(x, rule(x), 1)
    assert evaluate(x, rule(x), rule).value == pytest.approx((rows - 1) / 2, rel=1e-3)


@pytest.mark.parametrize("share", [0.5, 0.1])
def test_many_columns_do_not_make_gaps_out_of_a_randomised_trial(share):
    rng = np.random.default_rng(0)
    x, actions = rng.normal(size=(300, 100)), (rng.random(300) < share).astype(int)
    assert evaluate(x, actions, 1, rewards=1.0 * actions).value == pytest.approx(1)


def test_a_continuous_action_needs_data_in_the_state_where_it_is_taken():
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 600, 1))
    dose = x + 0.2 * noise
    assert evaluate(x, dose, lambda s: s, rewards=(dose - x)[:, 0]).value == pytest.approx(0, abs=1e-6)
    for logged, policy in (dose, lambda s: -s), (np.sign(x) + 0.05 * noise, 0):
        with pytest.raises(ValueError, match="never show"):
            evaluate(x, logged, policy)


def test_two_drugs_that_were_never_combined_cannot_be_valued_together():
    x, drugs = np.random.default_rng(0).normal(size=(600, 1)), np.tile([[0.0, 0], [1, 0], [0, 1]], (200, 1))
    assert evaluate(x, drugs, [[1, 0]], rewards=drugs @ [2, 3]).value == pytest.approx(2)
    with pytest.raises(ValueError, match="never show"):
        evaluate(x, drugs, [[1, 1]])


def test_a_function_that_changes_its_input_leaves_the_logs_alone():
    x, actions = np.repeat([0.0, 1.0], 40)[:, None], np.repeat([0, 1, 0, 1], [30, 10, 10, 30])

    def policy(states, **options):
        states *= 0
        return 1

    assert evaluate(x, actions, policy, rewards=x[:, 0].copy()).value == pytest.approx(0.5)


def test_probabilities_in_an_order_that_depends_on_letter_case_are_refused():
    table, chances = arms(["drug", "Placebo", "surgery"]), {"Placebo": 0.9, "drug": 0.1, "surgery": 0.0}
    assert qdepth.evaluate_policy(table, lambda states: chances).value == pytest.approx(0.9)
    with pytest.raises(ValueError, match="letter case"):
        qdepth.evaluate_policy(table, lambda states: np.tile([*chances.values()], (len(states), 1)))


def test_rounded_probabilities_are_rescaled_and_wrong_ones_refused():
    table = arms(["a", "b", "c"]).assign(p=0.33)
    for policy in "action=a:p,b:p,c:p", {"action": {"a": 0.33, "b": 0.33, "c": "p"}}:
        assert qdepth.evaluate_policy(table, policy, splits=0).value == pytest.approx(11 / 3)
    with pytest.raises(ValueError, match="do not sum to 1"):
        qdepth.evaluate_policy(table, "action=a:p,b:p,c:0.3")


def test_actions_by_row_are_not_taken_for_actions_by_stage():
    table = arms(["a", "b", "c"])
    for policy in table["action"], table["action"].to_numpy(), None:
        with pytest.raises(ValueError, match="name of a column"):
            qdepth.evaluate_policy(table, policy)


def test_a_single_row_without_a_state_has_its_own_reward_as_its_value():
    estimate = qdepth.learn_policy(pd.DataFrame({"A": [1], "Y": [2.5]}), stages=["action=A reward=Y"])

    assert (estimate.value, estimate.interval) == (2.5, None)


def test_kappa_counts_an_ended_episode_as_one_more_state():
    """Action 0 ends the episode. At stage 2 the logs are half ended, and the policy never is."""
    logs = {"observations": np.zeros((40, 2)), "actions": np.tile([[0, 1], [1, 1]], (20, 1))}
    logs |= {"rewards": np.ones((40, 2)), "lengths": np.tile([1, 2], 20)}
    assert qdepth.evaluate_policy(logs, [1, 1], splits=0).kappa == pytest.approx([2**0.5, 2**0.5])


@pytest.mark.parametrize(("sign", "share"), [("<", 1), ("<=", 2), ("=", 1), ("!=", 3), (">", 2), (">=", 3)])
def test_a_condition_is_exact_at_its_level(sign, share):
    states, actions = np.divmod(np.arange(80) % 8, 2)
    estimate = evaluate(states, actions, f"action[state{sign}1]=1 action=0", actions.astype(float))
    assert estimate.value == pytest.approx(share / 4)


def test_long_episodes_that_end_in_failure_get_a_network():
    """A polynomial is 2 too low on the first, and 8 on the second. Within five steps no pole falls."""
    for episodes, horizon, name in ((800, 100, "mlp"), (200, 100, "mlp"), (900, 5, "splines")):
        assert choose(cartpole.logs(cartpole.soft_policy, episodes, horizon=horizon))[0] == name
