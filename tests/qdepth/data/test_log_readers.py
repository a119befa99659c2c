import numpy as np
import pandas as pd
import pytest

import qdepth
from qdepth.data.trajectories import CUT, ENDED

STAGES = ["state=sex action=A1", "state=A1,x action=A2 reward=Y"]


def wide():
    return pd.DataFrame(
        {
            "sex": ["f", "m", "F ", "m"],
            "A1": [-1, 1, 1, -1],
            "x": [0.5, 1.5, None, 2.5],
            "A2": ["pill", "talk", None, "Talk"],
            "Y": [1.0, 2.0, None, 4.0],
        }
    )


def long():
    rows = [("b", 1, 0.5, "up", 1, "no"), ("b", 2, 1.5, "down", 2, "yes"), ("a", 1, 2.5, "up", 3, "no")]
    return pd.DataFrame(rows, columns=["Patient", "Week", "x", "Action", "Reward", "Terminated"])


def successors(logs):
    return [stage.successors.tolist() for stage in logs.trajectories.stages]


def test_a_wide_table_has_its_own_labels_and_states_at_each_stage():
    logs = qdepth.read_logs(wide(), stages=STAGES)
    first, second = logs.trajectories.stages
    assert (first.labels, first.states.ravel().tolist()) == ((-1, 1), [0, 1, 0, 1])
    assert (second.labels, second.actions.tolist()) == (("pill", "talk"), [0, 1, 1])
    assert second.states.tolist() == [[-1, 0.5], [1, 1.5], [-1, 2.5]]
    assert successors(logs)[0] == [0, 1, ENDED, 2]
    assert "1 episodes stop early" in logs.notes[0]
    assert successors(qdepth.read_logs(wide(), stages=STAGES, censored=True))[0] == [0, 1, CUT, 2]


def test_history_adds_the_earlier_columns():
    logs = qdepth.read_logs(
        wide(), stages=[STAGES[0], {"state": "x", "action": "a2", "reward": "y"}], history=True
    )
    assert logs.layout.codings[1].columns == ("sex", "A1", "x")


def test_an_outcome_without_an_action_counts_only_when_told():
    table = wide().fillna({"Y": 3.0})
    with pytest.raises(ValueError, match=r"row 2, column 'A2'.*early exit"):
        qdepth.read_logs(table, stages=STAGES)
    first = qdepth.read_logs(table, stages=STAGES, early_exit=True).trajectories.stages[0]
    assert first.rewards.tolist() == [0, 0, 3, 0]


@pytest.mark.parametrize(("name", "cell"), [("Y", "n.d."), ("x", "oops"), ("A1", None), ("A1", "l")])
def test_a_bad_cell_is_named_by_the_row_of_the_file(tmp_path, name, cell):
    table = wide().astype(object)
    table.loc[1, name] = cell
    (tmp_path / "t.csv").write_text("Trial\n\n" + table.to_csv(index=False))
    with pytest.raises(ValueError, match=f"t.csv, row 5, column '{name}'"):
        qdepth.read_logs(tmp_path / "t.csv", stages=STAGES)


@pytest.mark.parametrize(
    ("stages", "message"),
    [
        (["action=A1", "state=Y action=A2 reward=Y"], "'Y', which is not known before"),
        (["action=A1 reward=Y", "action=A2 reward=Y"], "named twice"),
        (["action=A1"], "No stage names a reward"),
        (["state=sex reward=Y"], "names no action"),
        (["acton=A1"], "is no role"),
        (["A1"], "Name columns by role"),
        (["action=A3 reward=Y"], "no column 'A3'"),
        ([], "give a --stage"),
    ],
)
def test_a_wrong_mapping_is_refused(stages, message):
    with pytest.raises(ValueError, match=message):
        qdepth.read_logs(wide(), stages=stages)


def test_a_long_table_is_read_by_the_usual_names():
    logs = qdepth.read_logs(long().assign(propensity=0.5))
    assert logs.layout.codings[0].columns == ("x",)
    assert successors(logs) == [[CUT, 0], [ENDED]]
    assert logs.trajectories.stages[1].propensities.tolist() == [0.5]
    assert successors(qdepth.read_logs(long().drop(columns="Terminated"))) == [[ENDED, 0], [ENDED]]


@pytest.mark.parametrize(
    "name", ["done", "Cost", "Total reward", "died", "Visit date", "observation_id", "column 1"]
)
def test_what_follows_the_action_or_names_the_row_is_no_state(name):
    logs = qdepth.read_logs(long().assign(**{name: [0, 1, 0]}))
    assert logs.layout.codings[0].columns == ("x",)
    assert f"Not used: {name}" in logs.notes[0]


def test_an_id_that_counts_rows_is_not_the_episode():
    logs = qdepth.read_logs(long().drop(columns="Week").assign(id=[1, 2, 3]))
    assert (logs.trajectories.n_episodes, logs.layout.codings[0].columns) == (2, ("x",))


@pytest.mark.parametrize("form", ["{}%", "${}.50", "{},5 €", "{} kg", "2024-03-{}"])
def test_amounts_with_units_are_not_taken_for_categories(form):
    table = pd.DataFrame({"x": [form.format(i) for i in range(10, 30)], "A": [0, 1] * 10, "Y": 1.0})
    stages = ["state=x action=A reward=Y"]
    with pytest.raises(ValueError, match=r"row 0, column 'x'.*bare numbers"):
        qdepth.read_logs(table, stages=stages)
    for bands, declared in (table.head(4), []), (table, ["x"]):
        assert len(
            qdepth.read_logs(bands, stages=stages, categorical=declared).layout.codings[0].levels[0]
        ) == len(bands)


def test_a_time_outs_next_state_comes_from_a_column_or_a_row():
    last = pd.DataFrame({"Patient": ["a"], "Week": [2], "x": [9.0]})
    for table in (long().assign(next_x=[1.5, 0, 9.0]), pd.concat([long(), last])):
        logs = qdepth.read_logs(table)
        assert successors(logs) == [[0, 1], [CUT, ENDED]]
        assert logs.trajectories.stages[1].states.tolist() == [[9.0], [1.5]]


def test_done_with_truncated_is_a_time_out():
    table = long().drop(columns="Terminated").assign(done=[0, 1, 1], truncated=[0, 0, 1])
    assert successors(qdepth.read_logs(table))[0] == [CUT, 0]


def test_steps_past_the_horizon_are_counted():
    assert "1 steps lie past the horizon" in qdepth.read_logs(long(), horizon=1).notes[-1]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (long().assign(Terminated=["yes", "no", "no"]), "row 1, column 'Reward': a reward follows the flag"),
        (long().assign(Terminated=["no", "maybe", "no"]), "row 1, column 'Terminated'"),
        (long().assign(Reward=[1, "z", 3]), "row 1, column 'Reward'"),
        (long().assign(Reward=[None, 2, 3], Action=[None, "up", "up"]), "row 0, column 'Action'"),
        (long().assign(Week=["V1", "V2", "V1"]), "row 0, column 'Week'.*Number the steps"),
        (long().assign(State=["NY", "NY", "CA"]), "'State' alone, or include x"),
        (long().drop(columns="Week").iloc[[0, 2, 1]], "scattered"),
    ],
)
def test_a_long_table_that_contradicts_itself_is_refused(table, message):
    with pytest.raises(ValueError, match=message):
        qdepth.read_logs(table)


ARRAYS = {
    "observations": np.zeros((3, 2)),
    "actions": [0, 1, 0],
    "rewards": [1, 2, 3],
    "terminals": [0, 1, 1],
}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"observations": np.zeros((4, 2))}, "need 3 observations, or 5"),
        ({"rewards": [1, np.inf, 3]}, "rewards are infinite at step 1"),
        ({"actions": [0, 1]}, "'actions' has 2 rows"),
        ({"terminals": [0, 2, 1]}, r"terminals\[1\] is 2"),
        ({"observations": np.array([{}, {}, {}])}, "plain arrays"),
    ],
)
def test_bad_arrays_are_refused(tmp_path, change, message):
    np.savez(tmp_path / "logs.npz", **ARRAYS | change)
    with pytest.raises(ValueError, match=message):
        qdepth.read_logs(tmp_path / "logs.npz")


def test_arrays_may_hold_text():
    arrays = ARRAYS | {"observations": ["ill", "well", "well"], "actions": np.array([b"a", b"b", b"a"])}
    first = qdepth.read_logs(arrays).trajectories.stages[0]
    assert (first.states.ravel().tolist(), first.labels) == ([0, 1], ("a", "b"))


def test_the_minari_and_d3rlpy_samples_keep_every_step(reference):
    h5py = pytest.importorskip("h5py")
    assert qdepth.read_logs(reference("fqe/formats/minari/cartpole/tiny-v0")).trajectories.n_transitions == 78
    with h5py.File(path := reference("fqe/formats/d3rlpy_tiny.h5")) as file:
        steps = sum(len(file[f"rewards_{i}"]) for i in range(file["num_episodes"][()]))
    assert sum(map(len, qdepth.read_logs(path).trajectories.stages)) == steps
