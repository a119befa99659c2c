"""Logs with empty cells, with episodes that stop early, and with numbers that are labels."""

import numpy as np
import pandas as pd
import pytest
from numpy import nan

import qdepth
from qdepth.data.trajectories import CUT, ENDED

STAGES = ["state=sex action=A1 reward=Y1", "state=x action=A2 reward=Y2"]


def wide():
    columns = {"sex": ["f", None, "m", "f"], "A1": [0, 1, 1, 0], "Y1": [5, nan, 7, 8]}
    return pd.DataFrame(columns | {"x": [3, nan, nan, 9], "A2": [1, 0, nan, 0], "Y2": [1, 2, nan, 4]})


def long():
    columns = {"id": [0, 0, 1, 1, 2, 3, 3], "t": [1, 2, 1, 2, 1, 1, 2], "x": [1, 3, 2, nan, nan, 2, 9]}
    return pd.DataFrame(columns | {"action": [0, 1, 1, 0, 1, 0, 0], "reward": [5, 1, nan, 2, 7, 8, 4]})


def arrays():
    table = long()
    named = {"observations": table.x, "actions": table.action, "rewards": table.reward}
    return {name: values.to_numpy() for name, values in named.items()} | {"lengths": np.array([2, 2, 1, 2])}


@pytest.fixture(params=["wide", "long", "arrays"])
def logs(request):
    if request.param == "wide":
        return qdepth.read_logs(wide(), stages=STAGES)
    return qdepth.read_logs(long() if request.param == "long" else arrays())


def test_a_missing_outcome_is_marked_and_not_fitted(logs):
    first, second = logs.trajectories.stages
    assert first.rewarded.tolist() == first.usable.tolist() == [True, False, True, True]
    assert second.missing_rewards is None
    assert any("1 rewards are empty" in note for note in logs.notes)


def test_unmarked_ends_have_two_readings_and_the_lost_keep_their_reward(logs):
    assert logs.unmarked == 1
    assert logs.trajectories.stages[0].successors[2] == ENDED
    censored, finished = logs.reread(censored=True), logs.reread(finished=True)
    assert censored.unmarked == finished.unmarked == 0
    first = censored.trajectories.stages[0]
    assert first.rewards[first.lost].tolist() == [7]
    assert not finished.trajectories.stages[0].lost.any()


def test_a_gap_in_a_number_is_filled_and_marked_in_new_rows_too(logs):
    coding, states = logs.layout.codings[1], logs.trajectories.stages[1].states
    assert states[:, 1].tolist() == [0, 1, 0]
    np.testing.assert_array_equal(coding.frame(states).iloc[:, 0], [3, nan, 9])
    np.testing.assert_array_equal(coding.encode(np.array([[nan], [9]])), states[1:])


def test_a_history_keeps_the_gaps_of_earlier_states_and_rewards(logs):
    history = logs.reread(history=True)
    coding, states = history.layout.codings[1], history.trajectories.stages[1].states
    shown = coding.frame(states)
    assert history.has_history
    np.testing.assert_array_equal(shown.iloc[:, 1:], [[0, 5, 3], [1, nan, nan], [0, 8, 9]])
    np.testing.assert_array_equal(coding.encode(shown), states)


def test_a_gap_in_a_category_is_a_category():
    logs = qdepth.read_logs(wide(), stages=STAGES)
    coding = logs.layout.codings[0]
    assert coding.levels == (("f", "m", "missing"),)
    assert coding.encode({"sex": ["NA", "M", None]}).ravel().tolist() == [2, 1, 2]
    assert any("missing values in sex, x" in note for note in logs.notes)


def test_a_gap_that_the_logs_never_had_is_refused():
    coding = qdepth.read_logs(long().fillna({"x": 0})).layout.codings[0]
    assert coding.complete(pd.DataFrame({"x": [1, nan]})).tolist() == [True, False]
    with pytest.raises(ValueError, match="row 1, column 'x': the cell is empty"):
        coding.encode({"x": [1, nan]})


def test_a_final_state_is_not_a_lost_step():
    table = long().assign(truncated=[0, 0, 0, 0, 1, 0, 0], next_x=4)
    first, second = qdepth.read_logs(table).trajectories.stages
    assert second.acted.tolist() == [True, True, False, True]
    assert not (first.lost.any() or second.lost.any())
    unlogged = qdepth.read_logs(table.assign(next_x=nan)).trajectories.stages[0]
    assert unlogged.successors[2] == CUT


@pytest.mark.parametrize("rewards", [[nan, 1, nan, 2, nan, nan, 4], [nan, 1, nan, 2, 7, nan, 4]])
def test_an_outcome_that_comes_only_at_the_end_leaves_nothing_missing(rewards):
    stages = qdepth.read_logs(long().assign(reward=rewards)).trajectories.stages
    assert all(stage.rewarded.all() for stage in stages)
    assert sum(stage.rewards.sum() for stage in stages) == np.nansum(rewards)


def test_an_early_exit_without_the_outcome_that_other_exits_have_is_missing():
    table = wide().assign(Y1=1, A2=[1, nan, nan, 0])
    first = qdepth.read_logs(table, stages=STAGES, early_exit=True).trajectories.stages[0]
    assert first.rewarded.tolist() == [True, True, False, True]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"Y1": [1, nan, nan, 1]}, "either 0 or a missing outcome"),
        ({"Y1": nan}, "'Y1' is empty wherever there is an action"),
        ({"x": nan}, "column 'x': the column is empty"),
        ({"Y1": ["5", "NA", "7", "8o"]}, "row 3, column 'Y1': '8o'"),
    ],
)
def test_unclear_gaps_and_slips_are_refused(change, message):
    with pytest.raises(ValueError, match=message):
        qdepth.read_logs(wide().assign(**change), stages=STAGES)


@pytest.mark.parametrize("history", [False, True])
def test_whole_numbers_can_be_coded_as_text_is(history):
    rng = np.random.default_rng(0)
    state = {"site": rng.integers(1, 6, 80), "sex": rng.integers(2, size=80), "x": rng.random(80)}
    table = pd.DataFrame(state).assign(
        id=np.arange(80) // 2, action=rng.integers(3, size=80), reward=state["site"]
    )
    logs = qdepth.read_logs(table, history=history)
    text = qdepth.read_logs(table.assign(site="H" + table.site.astype(str)), history=history)
    named = {"observations": table[list(state)].to_numpy(), "actions": table.action, "rewards": table.reward}
    unnamed = qdepth.read_logs(named | {"lengths": np.full(40, 2)}, history=history)
    assert (logs.possible_codes, unnamed.possible_codes, text.possible_codes) == (("site",), ("state0",), ())

    def inputs(read):
        return read.layout.codings[1].indicators(read.trajectories.stages[1].states)

    for read in (logs, unnamed):
        np.testing.assert_array_equal(inputs(read.with_categories(read.possible_codes)), inputs(text))


def test_a_word_for_missing_does_not_make_a_measurement_categories():
    table = pd.DataFrame({"x": [*np.arange(20) / 7, *["not done"] * 30], "A": 1, "Y": 0})
    with pytest.raises(ValueError, match=r"row 20, column 'x': 'not done'.*leave missing ones empty"):
        qdepth.read_logs(table, stages=["state=x action=A reward=Y"])


def test_a_column_filled_only_at_the_end_is_a_state_only_if_named():
    table = long().assign(cause=[None, "heart", None, None, "lung", None, "heart"])
    with pytest.raises(ValueError, match="'cause' is filled only at the last step"):
        qdepth.read_logs(table)
    assert qdepth.read_logs(table, columns="state=X,CAUSE").layout.codings[0].gapped == ["x", "cause"]


@pytest.mark.parametrize("lengths", [{}, {"lengths": np.ones(4, int)}])
def test_padded_episodes_of_one_step_keep_the_shape_of_their_states(lengths):
    states = np.arange(12.0).reshape(4, 1, 3)
    arrays = {"observations": states, "actions": [[0], [1], [0], [1]], "rewards": np.ones((4, 1))}
    (stage,) = qdepth.read_logs(arrays | lengths).trajectories.stages
    assert stage.states[:].tolist() == states[:, 0].tolist()
