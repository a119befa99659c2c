"""Files that the release b4e4d60 wrote or read open with the contents that it found in them.

`write.py` made `files/` and `expected.json` with that release's code. Never remake them with later code.
"""

import json
import shutil
import sqlite3
import warnings
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

import approx
import qdepth
import verify
from qdepth import agents
from qdepth.data.rate_files import read_rate_table
from qdepth.data.target_files import read_target
from qdepth.envs import beer
from qdepth.learn.dqn import checkpoint

HERE = Path(__file__).parent
POINTS = np.random.default_rng(0).random((12, 2))


def network(path):
    net = approx.load(path)
    layers = [[layer.weight.toarray().tolist(), layer.bias.tolist()] for layer in net.layers]
    return {"layers": layers, "values": net(POINTS).tolist()}


def policy(path):
    """What it recommends for the new rows of its kind of logs, which its name begins with."""
    kind, learned = path.stem.split("-")[1], qdepth.load_policy(path)
    rows = HERE / "files" / f"rows-{kind}.{'npz' if kind in ('arrays', 'images') else 'csv'}"
    with warnings.catch_warnings(
        action="ignore", category=UserWarning
    ):  # Some rows have no data behind them.
        advice = learned.recommend(rows, stage=2 if rows.suffix == ".npz" else None)
    return {"advice": advice.to_dict("list"), "value": learned.q.value, "minimise": learned.minimise}


def trial(m, seed):
    return {"error": np.random.default_rng(seed).random() / m, "arm": "é"}


def store(path):
    """The rows that it had, after a new trial has been added to it."""
    verify.sweep(trial, m=[1000], seeds=1, store=path)
    with closing(sqlite3.connect(path)) as database:
        rows = database.execute("SELECT key, trial, settings, result FROM trials ORDER BY key").fetchall()
    return [row for row in rows if json.loads(row[2])["m"] != 1000]


def training(path):
    """The task and settings of the checkpoint of this name."""
    settings = agents.Settings(
        hidden=(4,), transitions=300, warm_up=60, play_per_update=8, batch=8, memory=100, copy_every=7,
        rate=0.02, evaluations=5, games=2,
    )  # fmt: skip
    if "recommender" in path.stem:
        return agents.RecommenderTask(together=2, candidates=3), settings
    return agents.BeerTask(beer.case("basic", learner=0, periods=12, history=2), together=5), settings


def dqn(path):
    """The result of the call that wrote it. One in mid-training plays a last round, and saves its weights."""
    with patch.object(checkpoint, "save", wraps=checkpoint.save) as save:
        learned = agents.train(*training(path), seeds=2, checkpoint=path)
    saved = [call.args[1] for call in save.call_args_list]
    last = [content["learner"]["weights"].tolist() for content in saved if "learner" in content]
    return {"curve": learned.curve.to_dict("list"), "best": learned.weights.tolist(), "last": last}


def target(path):
    return read_target(path)(POINTS).tolist()


def rates(path):
    table = path.with_suffix(".csv")
    read_rate_table(path).save(table)
    columns = pd.read_csv(table).to_dict("list")
    # pandas 2 leaves a column as text if a whole number in it needs more than 64 bits.
    return {name: [int(c) if str(c).isdigit() else c for c in cells] for name, cells in columns.items()}


def scenario(path):
    shutil.copy(HERE / "files" / "rows-demand.csv", path.parent)
    settings = asdict(beer.read_scenario(path).scenario)
    return json.loads(
        json.dumps(
            settings, default=lambda part: part.tolist() if isinstance(part, np.ndarray) else vars(part)
        )
    )


def contents(name, folder):
    """What a copy of the file holds. Its name begins with its format."""
    formats = {read.__name__: read for read in (network, policy, store, dqn, target, rates, scenario)}
    return formats[name.split("-")[0]](Path(shutil.copy(HERE / "files" / name, folder)))


def leaves(value, path=""):
    """Nested lists and dicts as one dict, by the path to each number or text."""
    if not isinstance(value, dict | list | tuple):
        return {path: value}
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    return {inner: leaf for key, part in parts for inner, leaf in leaves(part, f"{path}/{key}").items()}


NAMES = sorted(path.name for path in (HERE / "files").iterdir() if not path.name.startswith("rows-"))


@pytest.mark.parametrize("name", NAMES)
def test_a_file_of_the_release_opens_with_the_same_contents(name, tmp_path):
    expected = leaves(json.loads((HERE / "expected.json").read_text())[name])
    # Trained networks compute in single precision, whose rounding differs between processors.
    tolerance = 1e-4 if name.startswith(("dqn", "policy")) else 1e-9
    close = {"rel": tolerance, "abs": tolerance, "nan_ok": True}
    assert expected
    assert leaves(contents(name, tmp_path)) == {
        key: pytest.approx(leaf, **close) if isinstance(leaf, float) else leaf
        for key, leaf in expected.items()
    }
