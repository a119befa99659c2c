import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import qdepth

STAGE = "state=x action=A reward=Y"


def trial(n=300, seed=0, chance=lambda x: expit(0.5 + x)):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    treat = chance(x) * np.ones(n)
    action = (rng.random(n) < treat).astype(int)
    logged = np.where(action, treat, 1 - treat)
    return pd.DataFrame({"x": x, "A": action, "Y": x, "treat": treat, "spare": 1 - treat, "logged": logged})


def read(table, propensity):
    logs = qdepth.read_logs(table, stages=[f"{STAGE} propensity={propensity}"])
    return logs.trajectories.stages[0].propensities


@pytest.mark.parametrize(
    "written", ["logged", "treat", "spare", "1:treat", "0:spare,1:treat", "logged:logged"]
)
@pytest.mark.parametrize(
    "chance", [expit, lambda x: expit(0.5 + x), lambda x: 0.3, lambda x: np.where(x > 0, 1, 0.5)]
)
def test_each_way_to_record_chances_gives_those_of_the_logged_actions(written, chance):
    table = trial(chance=chance)
    np.testing.assert_allclose(read(table, written), table.logged)


def test_a_small_trial_is_read_rightly_or_asked_about():
    asked = 0
    for seed in range(30):
        table = trial(40, seed, lambda x: expit(x / 2))
        for name in ("logged", "treat"):
            try:
                np.testing.assert_allclose(read(table, name), table.logged)
            except ValueError as question:
                asked += f"Write propensity=logged:{name}, or name the action" in str(question)
    assert asked > 30


@pytest.mark.parametrize("written", ["0.25", "1/4", "25%", "0:0.75", "percent", "text"])
def test_constants_and_percentages(written):
    table = trial(chance=lambda x: 0.25).assign(percent=25, text="25 %")
    np.testing.assert_allclose(read(table, written), np.where(table.A, 0.25, 0.75))


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("0.5", "contradict"),
        ("logged:treat", "contradict"),
        ("weight", "contradict"),
        ("slip", "row 7, column 'slip': a chance is from 0 to 1; got 5"),
        ("gap", "row 7, column 'gap': the cell is empty"),
        ("1:1", "the logged action had no chance"),
        ("50", "from 0 to 1, or a percentage"),
        ("2:treat", "is no action"),
        ("0:0.5,1:0.6", "add up to 1.1"),
        ("trat", "neither a number .* nor a column"),
    ],
)
def test_wrong_propensities_are_refused(written, message):
    table = trial(chance=lambda x: expit(1 + x))
    seventh = table.index == 7
    table = table.assign(
        weight=1 / table.logged, slip=table.treat.mask(seventh, 5), gap=table.treat.mask(seventh)
    )
    with pytest.raises(ValueError, match=message):
        read(table, written)


def test_three_arms():
    chances = np.array([0.6, 0.2, 0.2])
    arm = np.random.default_rng(0).choice(3, size=400, p=chances)
    table = pd.DataFrame({"x": 0, "A": np.array(["a", "b", "c"])[arm], "Y": 1, "P": chances[arm]})
    for written in ("P", "a:0.6,b:0.2"):
        np.testing.assert_allclose(read(table, written), table.P)
    for written in ("1/3", "0.6", "0.2"):
        with pytest.raises(ValueError, match="too often or too seldom"):
            read(table, written)


def test_long_tables_and_arrays_find_them_by_name():
    table = trial()
    steps = table[["x", "A", "Y"]].assign(id=table.index // 2, t=table.index % 2, pscore=table.treat)
    flat = {"state": table.x.to_numpy(), "action": table.A.to_numpy(), "reward": table.Y.to_numpy()}
    padded = {name: values.reshape(-1, 2) for name, values in flat.items()}
    for logs in (
        qdepth.read_logs(steps.sample(frac=1, random_state=0), columns="reward=Y"),
        qdepth.read_logs(steps.rename(columns={"pscore": "q"}), columns="reward=Y propensity=1:q"),
        qdepth.read_logs(flat | {"done": table.index % 2, "pscore": table.logged.tolist()}),
        qdepth.read_logs(
            padded | {"q": table[["spare", "treat"]].to_numpy().reshape(-1, 2, 2)}, propensity="q"
        ),
    ):
        assert len(logs.layout.codings[0].names) == 1
        for t, stage in enumerate(logs.trajectories.stages):
            np.testing.assert_allclose(stage.propensities, table.logged[t::2])


def test_a_column_that_only_has_the_name_is_left_unused():
    table = trial()
    steps = table[["x", "A", "Y"]].assign(id=table.index, propensity=0.05)
    logs = qdepth.read_logs(steps, columns="reward=Y")
    assert logs.trajectories.stages[0].propensities is None
    assert "'propensity' is not used as the known propensity" in logs.notes[-1]


def test_one_arms_chance_is_not_taken_for_the_logged_one_among_three():
    rng = np.random.default_rng(0)
    x = rng.normal(size=150)
    first = expit(x / 2 - 0.7)
    arm = np.where(rng.random(150) < first, 0, rng.integers(1, 3, 150))
    table = pd.DataFrame(
        {"x": x, "A": arm, "Y": 1, "first": first, "P": np.where(arm, (1 - first) / 2, first)}
    )
    with pytest.raises(ValueError, match="or always that of 0"):
        read(table, "first")
    np.testing.assert_allclose(read(table, "logged:P"), table.P)
