import os
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import verify


def make_trial():
    # A local function travels to workers by value, as one typed in a notebook does.
    def trial(m, seed, shift=0.0):
        return {"error": abs(np.random.default_rng(seed).normal(shift, size=m).mean())}

    return trial


def test_the_result_is_tidy_and_every_setting_gets_the_same_seeds(tmp_path):
    frame = verify.sweep(make_trial(), m=[10, 100], shift=0.5, seeds=3, csv=tmp_path / "runs.csv")

    assert list(frame) == ["m", "shift", "seed", "error"]
    assert frame["m"].tolist() == [10] * 3 + [100] * 3
    assert frame["seed"][:3].tolist() == frame["seed"][3:].tolist()
    assert frame["error"][4] == make_trial()(100, frame["seed"][4], 0.5)["error"]
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "runs.csv"), frame)
    sizes, errors = verify.by_seed(frame, "m", "error")
    assert (sizes.tolist(), errors.shape) == ([10, 100], (3, 2))


def test_numbers_and_lists_of_rows_are_results_too():
    assert verify.sweep(lambda x: np.float32(x) / 2, x=range(2))["value"].tolist() == [0, 0.5]
    assert verify.sweep(lambda x: [{"t": t} for t in range(x)], x=[1, 2]).values.tolist() == [
        [1, 0],
        [2, 0],
        [2, 1],
    ]


def test_numbers_do_not_depend_on_the_workers():
    alone = verify.sweep(make_trial(), m=[10, 100], seeds=4)

    pd.testing.assert_frame_equal(
        verify.sweep(make_trial(), m=[10, 100], seeds=4, jobs=2), alone, check_exact=True
    )
    assert set(verify.sweep(make_trial(), m=10, seeds=4, base_seed=1)["seed"]).isdisjoint(alone["seed"])


def test_a_library_first_imported_by_a_trial_runs_on_one_thread(monkeypatch):
    script = """
import os, threadpoolctl, verify
def trial():
    import scipy.linalg, sklearn.cluster
    return max(pool["num_threads"] for pool in threadpoolctl.threadpool_info())
print(verify.sweep(trial)["value"][0], os.environ["OMP_NUM_THREADS"])
"""
    monkeypatch.setenv("OMP_NUM_THREADS", "2")

    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"1", b"2"]


def test_a_dask_cluster_runs_the_trials_and_gives_the_same_numbers():
    from distributed import LocalCluster

    with LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        address = cluster.scheduler_address
        remote = verify.sweep(make_trial(), m=[10, 100], seeds=3, scheduler=address)
        process = verify.sweep(lambda: os.getpid(), scheduler=address)["value"][0]

    pd.testing.assert_frame_equal(remote, verify.sweep(make_trial(), m=[10, 100], seeds=3), check_exact=True)
    assert process != os.getpid()


SCRIPT = """
import os, sys, time, numpy as np, verify, helper
NAMES = {"a", "b", "c"}
def trial(m, seed):
    print("ran", flush=True)
    if os.path.exists(f"die at {m}"):
        os.kill(os.getpid(), 9)
    time.sleep(0.02)  # Quicker trials share a commit.
    return helper.scale() * len(NAMES) * np.random.default_rng(seed).random() if "x" in {"x", "y"} else 0
verify.sweep(trial, m=[1, 2, 3], seeds=2, store="trials.sqlite", csv="runs.csv")
"""


def test_a_killed_sweep_resumes_and_an_edited_module_starts_afresh(tmp_path):
    def run(die_at=0):
        (signal_file := tmp_path / f"die at {die_at}").touch()
        done = subprocess.run([sys.executable, "-B", "run.py"], cwd=tmp_path, capture_output=True)
        signal_file.unlink()
        return done.returncode, done.stdout.count(b"ran")

    (tmp_path / "run.py").write_text(SCRIPT)
    (tmp_path / "helper.py").write_text("def scale():\n    from deeper import SCALE\n    return SCALE\n")
    (tmp_path / "deeper.py").write_text("SCALE = 1")

    assert run(die_at=3) == (-signal.SIGKILL, 5)
    assert run() == (0, 2)
    resumed = pd.read_csv(tmp_path / "runs.csv")
    (tmp_path / "deeper.py").write_text("SCALE = 2")
    assert run() == (0, 6)
    assert pd.read_csv(tmp_path / "runs.csv")["value"].tolist() == pytest.approx(2 * resumed["value"])


CELL = """
import functools
DATA = [1.0]
class Model:
    def gain(self): return 2 * self.fixed() * self.shared() * self.plain * self.kept
    @property
    def plain(self): return 0.001
    @functools.cached_property
    def kept(self): return 0.0001
    @staticmethod
    def fixed(): return 8
    @classmethod
    def shared(cls): return 9
class Scaled:
    def __init__(self, inner, factor): functools.update_wrapper(self, inner).factor = factor
    def __call__(self): return self.factor * self.__wrapped__()
def marked(): return marked.level
marked.level = 0.11
scaled = Scaled(marked, 0.01)
@functools.cache
def helper(): return 3 * scaled()
def make(closed):
    def trial(x, f, default=4): return f(x) * DATA[0] * Model().gain() * helper() * default * closed
    return trial
trial, f = make(5), lambda x: x + 6
"""


@pytest.mark.parametrize(
    "number", ["1.0", "2", "3", "4", "5", "6", "8", "9", "0.11", "0.01", "0.001", "0.0001"]
)
def test_no_change_to_what_a_trial_uses_meets_a_stale_result(tmp_path, number):
    def run(source):
        exec(source, names := {"__name__": "__main__"})
        stored = verify.sweep(names["trial"], x=[1], f=names["f"], store=tmp_path / "trials.sqlite")
        return stored["value"][0], names["trial"](1, names["f"])

    before, _ = run(CELL)
    after, expected = run(CELL.replace(number, "7"))

    assert after == expected != before


def test_a_value_that_cannot_be_compared_is_refused_however_deep_it_lies(tmp_path):
    source = "def helper(): return LOCK and SCALE\ndef trial(): return helper()"
    exec(source, names := {"__name__": "__main__", "LOCK": threading.Lock(), "SCALE": 1})

    with pytest.raises(ValueError, match="cannot be compared"):
        verify.sweep(names["trial"], store=tmp_path / "trials.sqlite")


def test_no_trial_sees_what_another_did_to_a_setting():
    frame = verify.sweep(lambda rng, i: rng.random(), rng=np.random.default_rng(0), i=[1, 2])

    assert frame["value"].tolist() == [np.random.default_rng(0).random()] * 2


def test_workers_end_with_a_killed_sweep():
    script = """
import os, time, verify
def trial(i, parent):
    if i == 0:
        os.kill(parent, 9)
    time.sleep(100)
verify.sweep(trial, i=[0, 1], parent=os.getpid(), jobs=2)
"""
    # The workers inherit the pipes, so these close only when the last of them has ended.
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=90)

    assert done.returncode == -signal.SIGKILL


def test_a_larger_grid_keeps_finished_trials_and_other_settings_do_not(tmp_path, capsys):
    def trial(m, weights, seed):
        sys.stdout.write("ran")
        return m * weights.sum()

    def runs(**settings):
        verify.sweep(trial, store=tmp_path / "trials.sqlite", **settings)
        return capsys.readouterr().out.count("ran")

    weights = np.zeros((100, 100))
    assert runs(m=[1, 2], weights=weights, seeds=2) == 4
    assert runs(m=[1, 2, 3], weights=weights, seeds=3) == 5
    weights[50, 50] = 1
    assert runs(m=[1, 2], weights=weights, seeds=2) == 4


def test_a_failing_trial_is_named_and_loses_no_finished_one(tmp_path):
    with pytest.raises(ZeroDivisionError) as failure:
        verify.sweep(lambda x: 1 / x, x=[2, 1, 0], store=tmp_path / "trials.sqlite")

    assert failure.value.__notes__ == ["In the trial with x=0."]
    with closing(sqlite3.connect(tmp_path / "trials.sqlite")) as database:
        assert database.execute("SELECT settings, result FROM trials").fetchall() == [
            ('{"x": 2}', '[{"value": 0.5}]'),
            ('{"x": 1}', '[{"value": 1.0}]'),
        ]


def test_a_damaged_or_newer_store_is_refused_and_left_alone(tmp_path):
    damaged, newer = tmp_path / "damaged", tmp_path / "newer"
    damaged.write_text("not a database")
    with closing(sqlite3.connect(newer)) as database:
        database.execute("PRAGMA user_version = 99")

    with pytest.raises(OSError, match="damaged"):
        verify.sweep(lambda: 1, store=damaged)
    with pytest.raises(ValueError, match="version 99"):
        verify.sweep(lambda: 1, store=newer)
    assert damaged.read_text() == "not a database"


@pytest.mark.parametrize(
    ("trial", "settings", "message"),
    [
        (lambda x: np.ones(3), {"x": 1}, "numbers or text"),
        (lambda x: {"x": 2}, {"x": 1}, "would replace the setting"),
        (lambda x: 1, {"x": []}, "no values"),
        (lambda x, seed: 1, {"x": range(10**6), "seeds": 10**9}, "the limit is"),
    ],
)
def test_bad_sweeps_are_refused(trial, settings, message):
    with pytest.raises(ValueError, match=message):
        verify.sweep(trial, **settings)


def test_the_bar_shows_the_time_left_on_standard_error(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    verify.sweep(lambda x: x, x=[1, 2, 3], progress=True)

    out, err = capsys.readouterr()
    assert not out
    assert "3/3" in err
    assert "left" in err


def count_on(n, checkpoint):
    """Fails once, after noting its progress."""
    if checkpoint is None or checkpoint.exists():
        return "resumed" if checkpoint else "nowhere to resume from"
    checkpoint.write_text("halfway")
    raise KeyboardInterrupt


def test_a_long_trial_gets_a_checkpoint_of_its_own_until_it_ends(tmp_path):
    store = tmp_path / "trials.sqlite"
    for _ in range(2):  # Once in each trial.
        with pytest.raises(KeyboardInterrupt):
            verify.sweep(count_on, n=[1, 2], store=store)

    assert verify.sweep(count_on, n=[1, 2], store=store)["value"].tolist() == ["resumed"] * 2
    assert list(tmp_path.glob("*.checkpoints/*")) == []
    assert verify.sweep(count_on, n=[1])["value"].tolist() == ["nowhere to resume from"]
