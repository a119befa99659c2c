"""What all commands share: what they load, how they print and how they fail."""

import io
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import bounds
from _qdepth_base.extras import import_extra
from qdepth.cli.main import main

ROOT = Path(__file__).resolve().parents[3]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
WITHOUT_TORCH = """
import shlex, sys
from qdepth.cli.main import main
for line in sys.argv[1:]:
    try:
        main(shlex.split(line))
    except SystemExit as stop:
        assert not stop.code, line
    assert "torch" not in sys.modules, line
"""


def test_the_version_is_the_projects(cli):
    assert cli("--version").out == f"qdepth {PROJECT['version']}\n"


def test_commands_that_train_nothing_load_no_torch(tmp_path):
    runs = [f"{m},{(1 + seed / 10) / m}" for m in (10, 100, 1000, 10_000) for seed in range(3)]
    (tmp_path / "runs.csv").write_text("\n".join(["m,error", *runs]))
    (tmp_path / "grid.csv").write_text("0,1\n2,0\n")
    (tmp_path / "trial.csv").write_text("S,A,Y\n" + "0,0,1\n1,1,2\n1,0,0\n0,1,4\n" * 10)
    lines = [
        "approx grid.csv --ramp 0.1 --out net.npz",
        "bound theorem2",
        "evaluate trial.csv --stage 'state=S action=A reward=Y' --policy A=1",
        "learn trial.csv --stage 'state=S action=A reward=Y' --out policy.npz",
        "recommend policy.npz trial.csv",
        "play beer classic",
        "rate runs.csv --x m --y error",
        "table",
        "figure 3",
    ]

    assert subprocess.run([sys.executable, "-c", WITHOUT_TORCH, *lines], cwd=tmp_path).returncode == 0


def test_output_is_utf8_where_the_system_would_choose_a_narrower_encoding(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(pipe := io.BytesIO(), "cp1252", write_through=True))

    with pytest.raises(SystemExit) as stop:
        main(["table"])

    assert not stop.value.code
    assert "─" in pipe.getvalue().decode()


def test_running_out_of_memory_is_one_message(cli, monkeypatch):
    monkeypatch.setattr(bounds, "catalogue", lambda: bytes(2**62))

    outcome = cli("bound")

    assert (outcome.status, outcome.err) == (2, "qdepth: Out of memory.\n")


def test_a_missing_extra_is_installed_by_this_python_and_every_extra_named_exists():
    with pytest.raises(ImportError) as refusal:
        import_extra("a_module_that_is_not_installed", "onnx")
    sources = [path for package in ("approx", "verify", "qdepth") for path in (ROOT / package).rglob("*.py")]
    named = {e for path in sources for e in re.findall(r'import_extra\("\S+", "(\w+)"\)', path.read_text())}

    command = shlex.split(str(refusal.value).partition("Run: ")[2])
    assert command == [sys.executable, "-m", "pip", "install", "qdepth[onnx]"]
    assert PROJECT["optional-dependencies"]["all"][0] == f"qdepth[{','.join(sorted(named))}]"


def test_help_cuts_no_description_short(cli):
    listed = " ".join(cli("--help").out.split())

    for name in re.findall(r"^  ([a-z]+)  ", cli("--help").out, re.MULTILINE):
        summary = cli(name, "--help").out.split("\n\n")[1]
        assert f"{name} {' '.join(summary.split())}" in listed
    assert listed.endswith("write a report.")
