"""Finished trials outlive Ctrl-C, a full disk, a truncated file and a second run."""

import json
import os
import resource
import shutil
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import verify
from verify.running.fingerprint import _libraries, installation
from verify.running.store import open_store

COUNT = 120


def rows(i):
    """Most fit in a page of the file, and every tenth runs over several."""
    return [{"value": i, "text": "x" * (200 if i % 10 else 9000)}]


def fill(path, numbers=range(COUNT)):
    with open_store(path) as store:
        for i in numbers:
            store.put(f"key {i}", "trial", {"i": i}, rows(i), {})


def whole_trials(path):
    with open_store(path) as store:
        found = {i: result for i in range(COUNT) if (result := store.get(f"key {i}")) is not None}
    assert found == {i: rows(i) for i in found}
    return list(found)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "trials.sqlite"


def test_a_truncated_store_keeps_the_trials_before_the_cut_and_goes_on(path):
    fill(path)
    whole = path.read_bytes()

    for end in (len(whole) - 1, len(whole) - 3000, len(whole) - 4096, len(whole) // 2, 16 * 4096, 5000, 200):
        path.write_bytes(whole[:end])
        with pytest.warns(UserWarning, match="cut short"):
            kept = whole_trials(path)

        # Lost beside what was cut: the page at the cut, of at most 19 trials, and one read ahead.
        assert len(kept) >= COUNT * end / len(whole) - 20
        assert path.with_suffix(".sqlite.damaged").read_bytes() == whole[:end]
        fill(path, [COUNT - 1])
        assert set(whole_trials(path)) == {*kept, COUNT - 1}


def test_a_full_disk_keeps_the_finished_trials_and_is_not_called_damage(path):
    fill(path, range(20))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError, match="stored so far are kept"):
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size + 30_000, limits[1]))
            fill(path, range(20, COUNT))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    kept = whole_trials(path)
    assert 20 < len(kept) < COUNT
    assert kept == list(range(len(kept)))


def test_two_runs_that_start_together_both_keep_their_trials(path):
    together = threading.Barrier(2)

    def run(first):
        together.wait()
        for i in range(first, 40, 2):
            fill(path, [i])

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(run, (0, 1)))

    assert whole_trials(path) == list(range(40))


def test_quick_trials_wait_until_they_add_up_to_a_fiftieth_of_a_second(path):
    with open_store(path) as store:
        for i, (seconds, committed) in enumerate([(0.008, 0), (0.008, 0), (0.008, 3), (0.008, 3), (5, 5)]):
            store.put(f"key {i}", "trial", {"i": i}, rows(i), {}, seconds)
            assert len(whole_trials(path)) == committed


def test_after_ctrl_c_only_the_unfinished_trials_run(path, capsys):
    def trial(i):
        if i == 3 and not (pressed := path.with_name("pressed")).exists():
            pressed.touch()
            raise KeyboardInterrupt
        sys.stdout.write(str(i))
        return i

    with pytest.raises(KeyboardInterrupt):
        verify.sweep(trial, i=range(5), store=path)

    assert verify.sweep(trial, i=range(5), store=path)["value"].tolist() == [0, 1, 2, 3, 4]
    assert capsys.readouterr().out == "01234"


def test_an_upgraded_library_changes_the_fingerprint_wherever_it_is_installed(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "verify.running.fingerprint._libraries", _libraries.__wrapped__
    )  # As in a new process.
    monkeypatch.syspath_prepend(tmp_path)
    (library := tmp_path / "elsewhere-1.0.dist-info").mkdir()
    before = installation()
    assert installation() == before

    library.rename(tmp_path / "elsewhere-2.0.dist-info")

    assert installation() != before


def test_a_store_of_version_1_keeps_its_trials(path):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE trials (key TEXT PRIMARY KEY, trial TEXT, settings TEXT, result TEXT)")
        database.execute("INSERT INTO trials VALUES ('key 0', 'trial', '{}', ?)", (json.dumps(rows(0)),))
        database.execute("PRAGMA user_version = 1")

    fill(path, [1])

    assert whole_trials(path) == [0, 1]


NO_LOCKS = """
#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>
int refuse(int file, int command, long argument) {
    if (command == F_SETLK || command == F_SETLKW || command == F_GETLK) { errno = ENOSYS; return -1; }
    return syscall(SYS_fcntl, file, command, argument);
}
__asm__(".globl fcntl, fcntl64; .set fcntl, refuse; .set fcntl64, refuse");
"""


@pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("cc"), reason="It needs Linux and a C compiler."
)
def test_a_file_system_without_locks_keeps_trials_too(path):
    library = path.with_name("no_locks.so")
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-o", library, "-"], input=NO_LOCKS.encode(), check=True)
    script = f"""
import sqlite3, pytest
from verify.running.store import open_store
with pytest.raises(sqlite3.OperationalError, match="disk I/O"):
    sqlite3.connect({str(path)!r}).execute("BEGIN IMMEDIATE")
with open_store({str(path)!r}) as store:
    store.put("key 1", "trial", {{}}, {rows(1)}, {{}})
"""
    subprocess.run([sys.executable, "-c", script], env=os.environ | {"LD_PRELOAD": str(library)}, check=True)

    assert whole_trials(path) == [1]
