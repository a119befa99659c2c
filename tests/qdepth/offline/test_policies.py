import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import qdepth
from qdepth.envs.families import needle
from qdepth.envs.sampling import sample

STAGES = ["action=A1", "state=A1,O2 action=A2 reward=Y"]
FLAGS = [word for stage in STAGES for word in ("--stage", stage)]
RULES = list(itertools.product((0, 1), repeat=3))


def trial(m=300):
    rng = np.random.default_rng(1)
    A1, A2 = rng.integers(2, size=(2, m))
    O2 = (rng.random(m) < 0.3 + 0.3 * A1).astype(int)
    return pd.DataFrame({"A1": A1, "O2": O2, "A2": A2, "Y": A1 + 3 * (A2 != O2) + rng.normal(size=m)})


def by_hand(table, first, *second):
    arm = table[table["A1"] == first]
    means = arm.groupby(["O2", "A2"])["Y"].mean()
    return sum((arm["O2"] == response).mean() * means[response, second[response]] for response in (0, 1))


def evaluate(table, policy, **options):
    return qdepth.evaluate_policy(table, policy, **{"stages": STAGES, "splits": 0, **options})


def learn(table, **options):
    return qdepth.learn_policy(table, **{"stages": STAGES, "splits": 0, **options})


def test_a_workbooks_sheet_is_named(cli):
    with pd.ExcelWriter("t.xlsx") as book:
        trial(40).to_excel(book, sheet_name="Pilot")
        trial().to_excel(book, sheet_name="Main")
    options = ["t.xlsx", *FLAGS, "--splits", 0, "--json"]
    assert "--sheet" in cli("learn", *options).err
    assert cli("learn", *options, "--sheet", "pilot").json["episodes"] == 40
    value = cli("evaluate", *options, "--sheet", "Main", "--policy", "A1=1 A2=0").json["value"]
    assert value == pytest.approx(by_hand(trial(), 1, 0, 0))


def test_slips_of_spelling_make_no_new_categories():
    table = trial(40)
    table["O2"] = table["O2"].map({0: "no", 1: "yes"})
    table.loc[0, "O2"] += "."
    assert learn(table).value == pytest.approx(learn(trial(40)).value)
    table["O2"] = [f"({i}.5)" for i in range(40)]
    with pytest.raises(ValueError, match=r"'\(0\.5\)' is not a finite number"):
        learn(table)


def test_codiacs_gives_the_published_values(reference, cli):
    path = reference("fqe/data/codiacs.csv")
    found = [evaluate(path, f"A1={a} A2[O2=0]={b} A2[O2=1]={c}", splits=None) for a, b, c in RULES]
    expected = [6.2681, 3.3293, 10.6942, 7.7554, 15.4462, 9.4609, 14.2267, 8.2415]
    assert [estimate.fitted for estimate in found] == pytest.approx(expected, abs=1e-4)
    assert [estimate.value for estimate in found] == pytest.approx(expected, abs=1e-4)
    learned = cli("learn", path, *FLAGS, "--model", "table", "--json").json
    assert learned["fitted"] == pytest.approx(15.4462, abs=1e-4)
    assert (
        learned["interval"][0]
        < learned["held_out"]
        == learned["value"]
        < learned["fitted"]
        < learned["interval"][1]
    )


def test_the_logged_actions_of_a_trial_are_worth_its_mean_return(reference):
    stages = ["action=A1 reward=negative1", "state=A1 action=A2 reward=negative2"]
    path = reference("fqe/data/ctn0030_wide.csv")
    estimate = evaluate(path, "A1=A1 A2=A2", stages=stages, splits=None, finished=True)
    assert estimate.fitted == pytest.approx(2.8714, abs=1e-4)
    assert estimate.interval[0] < 2.8714 < estimate.interval[1]


def test_cases_may_overlap_where_they_agree():
    either = evaluate(trial(), "A1=1 A2[O2=0]=1 A2[A1=1]=1 A2=0")
    assert either.value == pytest.approx(by_hand(trial(), 1, 1, 1))


def test_learning_finds_the_best_or_the_cheapest_rule():
    values = [by_hand(trial(), *rule) for rule in RULES]
    assert learn(trial()).value == pytest.approx(max(values))
    assert learn(trial(), discount=0.5).value == pytest.approx(max(values) / 2)
    cheapest = learn(trial(), minimise=True, splits=10)
    assert cheapest.fitted == pytest.approx(min(values))
    assert cheapest.interval[0] < cheapest.value < cheapest.interval[1]
    advice = cheapest.policy.recommend({"A1": 0, "O2": 1}).iloc[1]
    assert advice["action"] == 1
    assert advice["Q(1)"] == pytest.approx(trial().query("A1 == 0 and O2 == 1 and A2 == 1")["Y"].mean())


def test_every_kind_of_policy_gives_the_same_value(tmp_path):
    table = trial().assign(advised=lambda t: 1 - t["O2"], p=lambda t: 1.0 * t["O2"])
    (policy := learn(table).policy).save(tmp_path / "p.npz")
    kinds = [
        "a1=+1 A2[O2=0]=1 A2=0",
        {"A1": 1, "A2": "advised"},
        "A1=1 A2=0:p,1:advised",
        "A1=1 A2=0:p",
        "A1=1 A2[O2<0.5, A1!=0]=1 A2[O2>=1]=0 A2=0",
        policy,
        tmp_path / "p.npz",
        lambda t, states: 1 - states["O2"] if t else 1,
        lambda t, states: np.eye(2)[1 - states["O2"]] if t else {1: 1.0},
    ]
    assert [evaluate(table, kind).value for kind in kinds] == pytest.approx(
        [by_hand(table, 1, 1, 0)] * len(kinds)
    )
    mixed = 0.25 * by_hand(table, 0, 1, 1) + 0.75 * by_hand(table, 1, 1, 1)
    assert evaluate(table, "A1=0:0.25,1:0.75 A2=1").value == pytest.approx(mixed)


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ("A1=1", "does not say what to do for 'A2'"),
        ("A1=1 A2[O2=0]=1", r"for 'A2' in the state \(A1=., O2=1\)"),
        ("A1=1 A2=1 A2=0", "says twice"),
        ("A1=1 A2[O2=yes]=1", "holds numbers"),
        ("A1=1 A2[O2]=1", "Write conditions"),
        ("A1=1 A3=1", "sets 'A3'"),
        ("A1=2 A2=1", "'2', which the logs never show"),
        ("A1=1 A2[Y=1]=0", "state of stage 2 has no column 'Y'"),
        ("A1=0:0.5,1:0.6 A2=1", "do not sum to 1"),
        ("best", "no column of the logs"),
        ([1], "1 actions"),
        (lambda t, states: states["O2"], "asked for 'O2' at stage 1"),
    ],
)
def test_a_policy_that_makes_no_sense_is_refused(policy, message):
    with pytest.raises(ValueError, match=message):
        evaluate(trial(), policy)


def test_a_pair_without_data_is_reported_refused_and_never_recommended():
    table = trial().query("not (A1 == 1 and O2 == 0 and A2 == 1)")
    for model in ("table", "linear"):
        with pytest.raises(ValueError, match=r"never show.*no episode takes '1' in the state \(A1=1, O2=0\)"):
            evaluate(table, [1, 1], model=model)
    assert "is a guess" in evaluate(table, [1, 1], model="linear", extrapolate=True).notes[0]
    assert evaluate(table, [0, 1]).value == pytest.approx(by_hand(table, 0, 1, 1))
    estimate = learn(table, model="table")
    assert estimate.unseen.to_numpy().tolist() == [[2, "(A1=1, O2=0)", 1]]
    assert estimate.checks["least_probability"].tolist() == [pytest.approx(table["A1"].mean()), 0]
    assert estimate.policy(1, {"A1": 1, "O2": 0}).tolist() == [0]
    with pytest.warns(UserWarning, match="no data behind"):
        assert estimate.policy(1, {"A1": 1, "O2": 7}).tolist() == [None]
    assert learn(table, model="linear").policy(1, {"A1": 1, "O2": 0}).tolist() == [0]
    with pytest.warns(UserWarning, match="no data behind"):
        assert learn(table, model="linear", extrapolate=True).policy(1, {"A1": 1, "O2": 0}).tolist() == [1]


def test_a_region_without_an_action_is_found_among_continuous_states():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 5))
    table = pd.DataFrame(x).assign(
        id=range(2000), action=(x[:, 3] > 0) * rng.integers(2, size=2000), reward=x[:, 0]
    )
    with pytest.raises(ValueError, match="no episode takes '1' near the state"):
        qdepth.evaluate_policy(table, 1, model="linear")
    assert qdepth.evaluate_policy(table, 0, model="linear", splits=0).value == pytest.approx(x[:, 0].mean())


@pytest.mark.parametrize("model", ["linear", "histogram:2"])
def test_a_state_far_outside_the_logs_is_not_advised_in_silence(model, tmp_path):
    table = trial().assign(age=np.linspace(20, 60, 300))
    learn(table, stages=["state=age action=A1 reward=Y"], model=model).policy.save(tmp_path / "p.npz")
    with pytest.warns(UserWarning, match="2 of 4 recommendations have no data"):
        advice = qdepth.load_policy(tmp_path / "p.npz").recommend({"age": [2, 40, 62, 95]})
    assert (advice["logged"] > 0).tolist() == [False, True, True, False]


def test_a_column_that_looks_outside_the_state_is_pointed_out():
    stages = ["action=A1", "state=A1 action=A2 reward=Y"]
    assert "acts differently" in evaluate(trial(), "A1=1 A2=O2", stages=stages).notes[0]
    assert not evaluate(trial(), "A1=1 A2=O2").notes


def test_a_policy_column_stays_out_of_the_state_and_may_end_at_a_time_out():
    rows = [(0, 0, 0, 1, 0, 1), (0, 1, 1, 2, 1, 2), (1, 0, 0, 5, 0, 1)]
    table = pd.DataFrame(rows, columns=["episode", "step", "x", "reward", "terminated", "next_x"])
    estimate = qdepth.evaluate_policy(table.assign(action="go", advised="go"), "advised", model="table")
    assert (estimate.value, estimate.logs.layout.codings[0].columns) == (3, ("x",))
    assert any("no action after 1 time-outs" in note for note in estimate.notes)


def test_kappa_is_that_of_the_exact_occupancies():
    mdp, actions = needle(4, 3, 0.2, 0), np.array([0, 1, 1, 0])
    behaviour = np.tile([0.7, 0.3], (4, 1))
    logs = sample(mdp, 20_000, 0, behaviour)
    exact = np.sqrt(np.sum(mdp.occupancy(actions) ** 2 / mdp.occupancy(behaviour), axis=(1, 2)))
    # The rarest pair has 1,400 rows, so its share is off by under 3%, and κ by half of that.
    assert qdepth.evaluate_policy(logs, lambda states: actions[states], splits=0).kappa == pytest.approx(
        exact, rel=0.03
    )
    assert qdepth.evaluate_policy(logs, "action=0:0.7", splits=0).kappa == pytest.approx(1, rel=0.01)


def test_continuous_actions_have_a_value_a_kappa_and_a_range():
    rng = np.random.default_rng(0)
    x, dose = rng.normal(size=(2, 4000))
    table = pd.DataFrame({"id": range(4000), "x": x, "action": dose, "reward": x + 2 * dose})
    estimate = qdepth.evaluate_policy(table, 1.5, model="linear", splits=0)
    assert estimate.value == pytest.approx(x.mean() + 3, abs=1e-3)
    # Over quadratics κ² is the sum of the squares of the normalised Hermite polynomials at 1.5.
    assert estimate.kappa[0] == pytest.approx(np.sqrt(1 + 1.5**2 + (1.5**2 - 1) ** 2 / 2), rel=0.06)
    with pytest.raises(ValueError, match="outside the logged range"):
        qdepth.evaluate_policy(table, 9, model="linear")
    with pytest.raises(ValueError, match="never show"):
        qdepth.evaluate_policy(table, 1.5, model="table")


def test_the_interval_of_a_mean_is_students():
    rewards = np.random.default_rng(0).normal(size=400)
    table = pd.DataFrame({"id": range(400), "action": 0, "reward": rewards})
    low, high = qdepth.evaluate_policy(table, 0).interval
    assert (high - low) / 2 == pytest.approx(1.966 * rewards.std(ddof=1) / 20, rel=0.005)


@pytest.mark.parametrize("model", ["table", "linear"])
def test_categories_are_no_amounts_and_survive_saving(tmp_path, model):
    table = pd.DataFrame(
        itertools.product(["Köln", "Lyon", "Oslo"], [-1, 1], range(3)), columns=["city", "action", "k"]
    )
    table = table.assign(id=range(18), reward=np.where(table["city"] == "Lyon", 1, -1) * table["action"])
    qdepth.learn_policy(table, columns="state=city", model=model, splits=0).policy.save(tmp_path / "p.npz")
    policy = qdepth.load_policy(tmp_path / "p.npz")
    assert policy(0, {"CITY": ["oslo", "Lyon", "Köln"]}).tolist() == [-1, 1, -1]
    with pytest.raises(ValueError, match="never show 'Rome'"):
        policy(0, {"city": ["Rome"]})


def test_only_a_policy_of_this_format_loads(tmp_path):
    learn(trial()).policy.save(path := tmp_path / "p.npz")
    arrays = dict(np.load(path, allow_pickle=False))
    for change, message in [
        (json.dumps({"version": 3}), "format 3"),
        ("{}", "not a policy"),
        (np.array([object()]), "plain arrays"),
    ]:
        np.savez(path, **arrays | {"policy": change})
        with pytest.raises(ValueError, match=message):
            qdepth.load_policy(path)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(ValueError, match="damaged"):
        qdepth.load_policy(path)


def test_the_commands_work_from_a_spreadsheet_to_new_rows(cli):
    text = trial().rename(columns=str.lower).to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n")
    Path("t.csv").write_text("Étude;;;\r\n;;;\r\n" + text, encoding="utf-8-sig", newline="")
    best = by_hand(trial(), 1, 1, 0)
    learned = cli(
        "learn", "t.csv", *FLAGS, "--out", "p.npz", "--q-table", "q.csv", "--plot", "q.png", "--splits", 5
    )
    assert f"{best:.6g}" in learned.out
    assert pd.read_csv("q.csv")["best"].tolist() == [1, 1, 0, 1, 0]
    assert Path("q.png").read_bytes().startswith(b"\x89PNG")
    assert cli("evaluate", "t.csv", *FLAGS, "--policy", "p.npz", "--json").json["value"] == pytest.approx(
        best
    )
    Path("new.csv").write_text("A1,O2\nNA,NA\n1,0\n")
    advice = cli("recommend", "p.npz", "new.csv", "--json").json["recommendations"]
    assert [(row["row"], row["stage"], row["action"]) for row in advice] == [(2, 1, 1), (3, 1, 1), (3, 2, 1)]
    refused = cli("learn", "t.csv", *FLAGS, "--q-table", "t.csv")
    assert (refused.status, refused.out) == (2, "")
    assert "would overwrite an input" in refused.err


def test_a_long_policy_reads_the_stage_from_the_step_column():
    rows = [(i, week, a, a if week == 4 else -a) for i, a in enumerate([0, 1]) for week in (4, 8)]
    policy = qdepth.learn_policy(pd.DataFrame(rows, columns=["id", "week", "action", "reward"])).policy
    assert policy.recommend(pd.DataFrame({"week": [8, 4]}))["action"].tolist() == [0, 1]
    with pytest.raises(ValueError, match="knows only the steps 4, 8"):
        policy.recommend(pd.DataFrame({"week": [5]}))


def test_recommendations_keep_the_order_of_the_rows():
    shuffled = trial().sample(frac=1, random_state=0)
    policy = learn(shuffled).policy
    assert policy(1, shuffled).tolist() == (1 - shuffled["O2"]).tolist()
    assert policy.recommend(shuffled).index[::2].tolist() == shuffled.index.tolist()


def test_costs_are_not_maximised_by_accident():
    table = pd.DataFrame({"id": [1, 2], "action": ["a", "b"], "cost": [1, 2]})
    with pytest.raises(ValueError, match="hold costs"):
        qdepth.learn_policy(table)
    assert qdepth.learn_policy(table, minimise=True).value == 1
    assert qdepth.learn_policy(table, columns="reward=cost").value == 2


def test_a_label_that_looks_like_a_slip_is_pointed_out():
    table = trial().astype({"O2": object}).replace({"O2": {0: "no", 1: "yes"}})
    table.loc[5, "O2"] = "yse"
    assert "check the spelling: 'yse' in 'O2'" in learn(table).notes[-1]
