"""Trials in which what has happened so far decides which treatments are on offer."""

import numpy as np
import pandas as pd
import pytest

import qdepth
from qdepth.offline.support import Regions, withheld

STAGES = ["state=age action=first", "state=age,first,score action=second reward=y"]


def trial(m, coded):
    """Responders, 30% of all, score above 0.7. The best rule is worth 0.3 * 5 + 0.7 * 1 = 2.2."""
    rng = np.random.default_rng(0)
    score = rng.random(m)
    second = np.where(score > 0.7, rng.choice(["keep", "taper"], m), rng.choice(["add", "swap"], m))
    y = pd.Series(second).map({"keep": 5, "taper": 4, "add": 1, "swap": 0}) + rng.normal(0, 0.3, m)
    columns = {"age": rng.uniform(20, 70, m), "first": rng.integers(2, size=m), "score": coded(score)}
    return pd.DataFrame(columns | {"second": second, "y": y}), score > 0.7


@pytest.mark.parametrize("coded", [lambda s: np.where(s > 0.7, "good", "poor"), lambda s: s, lambda s: -s])
@pytest.mark.parametrize("m", [80, 400])
def test_no_patient_is_promised_a_treatment_that_the_like_never_get(m, coded, tmp_path):
    table, responded = trial(m, coded)
    learned = qdepth.learn_policy(table, stages=STAGES, splits=4)
    assert "cross-validation" in learned.model
    # Noise of 0.3 on 12 or more rows an arm, and two maxima over it. Offering "keep" to all gives 5.
    assert learned.value == pytest.approx(1 + 4 * responded.mean(), abs=0.4)
    assert learned.interval[0] < 2.2 < learned.interval[1]
    learned.policy.save(tmp_path / "p.npz")
    policy = qdepth.load_policy(tmp_path / "p.npz")
    assert (np.isin(policy(1, table), ["keep", "taper"]) == responded).all()
    assert learned.q_table()["Q(keep)"].count() == responded.sum()
    # Evaluating the saved policy takes the same actions, so it is not refused.
    again = qdepth.evaluate_policy(table, policy, stages=STAGES, splits=0)
    assert again.value == pytest.approx(learned.value, abs=0.2)


def test_extrapolation_is_allowed_when_asked_for(cli):
    table, _ = trial(200, lambda s: s > 0.7)
    table.to_csv("t.csv")
    stages = [word for stage in STAGES for word in ("--stage", stage)]
    assert cli("learn", "t.csv", *stages, "--extrapolate", "--splits", 0, "--out", "p.npz").status == 0
    with pytest.warns(UserWarning, match="no data behind"):
        assert set(qdepth.load_policy("p.npz")(1, table)) == {"keep"}


def test_a_fair_randomisation_withholds_nothing():
    rng = np.random.default_rng(0)
    for m in (12, 60, 300) * 20:
        assert not withheld(Regions.grown(rng.normal(size=(m, 3)), rng.integers(3, size=m), 3)).any()


def test_an_action_that_is_merely_rare_is_seldom_taken_for_withheld():
    """The logs explore a tenth of the time. By chance a region of 40 rows lacks an action once in 70."""
    rng, gaps = np.random.default_rng(0), 0
    for _ in range(100):
        states = rng.normal(size=(120, 1))
        actions = (states[:, 0] > 0) ^ (rng.random(120) < 0.1)
        gaps += withheld(Regions.grown(states, actions.astype(int), 2)).any()
    assert gaps <= 5


def test_stages_with_different_actions_are_printed_apart():
    table, _ = trial(200, lambda s: s > 0.7)
    stages = ["action=first", "state=score action=second reward=y"]
    text = str(qdepth.learn_policy(table, stages=stages, splits=0))
    assert [line.split() for line in text.splitlines() if "Q(" in line] == [
        ["stage", "rows", "best", "Q(0)", "Q(1)"],
        ["stage", "score", "rows", "best", "Q(add)", "Q(keep)", "Q(swap)", "Q(taper)"],
    ]
