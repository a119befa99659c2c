import runpy
from pathlib import Path

import pandas as pd
import pytest

SCRIPT = Path(__file__).resolve().parents[2] / "docs/examples/analyst.py"


def weighted_mean(trial, first, if_responded, otherwise):
    """Inverse probability weighting with the observed shares, and its standard error. No Q-value enters."""
    second = trial["Responded"].map({"yes": if_responded, "no": otherwise})
    follows = (trial["First"] == first) & (trial["Second"] == second)
    weights = follows / follows.groupby([trial["First"], trial["Responded"]]).transform("mean")
    weights = weights.fillna(0) / (trial["First"] == first).sum()
    value = weights @ trial["Final score"]
    return value, ((weights * (trial["Final score"] - value)) ** 2).sum() ** 0.5


def test_the_analyst_gets_the_best_rule_and_its_value(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    made = runpy.run_path(str(SCRIPT), run_name="__main__")
    trial, learned, usual = pd.read_excel("trial.xlsx", header=2), made["learned"], made["usual"]

    assert learned.q_table()["best"].tolist() == ["therapy", "combine", "keep", "combine", "keep"]
    assert learned.fitted == pytest.approx(weighted_mean(trial, "therapy", "keep", "combine")[0])
    assert learned.interval[0] < 0.6 * 14 + 0.4 * 12 < learned.interval[1]

    value, error = weighted_mean(trial, "drug", "keep", "switch")
    assert usual.value == pytest.approx(value)
    assert usual.interval[0] < 0.4 * 13 + 0.6 * 9 < usual.interval[1]
    # The weighted error takes the shares as known, which overstates it.
    assert 0.65 < (usual.interval[1] - value) / (1.96 * error) < 1.2

    assert capsys.readouterr().out.endswith("If therapy has not worked: combine\n")
    assert Path("q.pdf").read_bytes().startswith(b"%PDF")
