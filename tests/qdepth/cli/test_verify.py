import errno
import re
import subprocess
import sys
from pathlib import Path

import pytest

STUDY = """
import numpy as np
import bounds, verify

def trial(m, seed):
    return abs(np.random.default_rng(seed).normal(size=(50, m)).mean(axis=1)).mean()

def measure(run):
    return {"runs": run.sweep(trial, m=[16, 64, 256, 1024, 4096], seeds=8)}

def summarise(measured):
    check = verify.RateCheck(*verify.by_seed(measured["runs"], "m"), CLAIMED)
    claim = verify.Claim(bounds.parse("m^(-1/2)", name="<b>mine</b>"), "mean", check.verdict)
    control = verify.Control("too fast", check.fit.verdict(CONTROL))
    return verify.Findings("It falls as $m^{-1/2}$.", [claim], [control], [check.figure()], [check.table()])

STUDY = verify.Study("mean", "A <script> title", measure, summarise)
"""


def verify_own(cli, *options, claimed=-0.5, control=-1, source=STUDY):
    Path("mine.py").write_text(f"CLAIMED, CONTROL = {claimed}, {control}\n{source}")
    return cli("verify", "mine.py", "--jobs", 1, "--json", *options)


def files(folder):
    return {p.relative_to(folder): p.read_bytes() for p in Path(folder).rglob("*.*") if p.suffix != ".sqlite"}


def test_a_users_study_gives_a_page_that_stands_alone_and_repeats(cli):
    outcome = verify_own(cli)
    page = Path("report/index.html").read_text()

    assert (outcome.status, outcome.json["verdicts"][0]["verdict"]) == (0, "holds")
    assert "<script" not in page
    assert "<b>mine" not in page
    assert "qdepth verify mine.py --scale quick --seed 0" in page
    assert all(source.startswith("data:") for source in re.findall(r'src="([^"]*)"', page))
    assert all(Path("report", link).exists() for link in re.findall(r'href="([^"#]+)"', page))
    verify_own(cli, "--out", "again")
    verify_own(cli, "--out", "other", "--seed", 1)
    assert files("report") == files("again") != files("other")


def test_tables_of_one_name_are_numbered(cli):
    verify_own(cli, source=STUDY.replace("[check.figure()], [check.table()]", "[], [check.table()] * 2"))

    assert len(list(Path("report/tables").rglob("*rate*.tex"))) == 2


def test_a_violated_claim_has_status_one(cli):
    assert verify_own(cli, claimed=-0.9).status == 1


def test_a_study_that_crashes_is_not_taken_for_a_violation_and_names_its_trial(cli):
    crash, refusal = (verify_own(cli, source=STUDY.replace("(50, m)", size)) for size in ("typo", "-m"))

    assert (crash.status, refusal.status) == (2, 2)
    assert "NameError" in crash.err
    assert "In the trial with m=16" in refusal.err


def test_a_users_study_imports_the_modules_beside_it(cli, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("mine").mkdir()
    Path("mine/exponents.py").write_text("CLAIMED, CONTROL = -0.5, -1")
    Path("mine/study.py").write_text(f"from exponents import CLAIMED, CONTROL\n{STUDY}")

    assert cli("verify", "mine/study.py", "--jobs", 1).status == 0


def test_nothing_holds_when_the_control_passes(cli):
    (row,) = verify_own(cli, control=-0.1).json["verdicts"]

    assert row["verdict"] == "inconclusive"
    assert "control did not fail" in row["reason"]


def test_a_failed_or_interrupted_run_leaves_the_earlier_report(cli, monkeypatch):
    verify_own(cli)
    earlier = files("report")

    for failure, status in (("ValueError('no')", 2), ("KeyboardInterrupt", 130)):
        broken = STUDY.replace("    claim =", f"    raise {failure}\n    claim =")
        assert verify_own(cli, "--seed", 1, source=broken).status == status

    write = Path.write_bytes

    def fill_the_disk(path, content):
        if content.startswith(b"<!doctype"):
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, content)

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    outcome = verify_own(cli, "--seed", 1)
    assert (outcome.status, outcome.err) == (2, "qdepth: report/index.html: No space left on device.\n")
    assert files("report") == earlier


def test_a_printed_form_that_fails_as_known_has_status_zero(cli):
    outcome = cli("verify", "figure4", "--jobs", 1, "--json")

    found = [(row["statement"], row["form"], row["verdict"]) for row in outcome.json["verdicts"]]
    assert found == [
        ("theorem2", "printed", "holds"),
        ("theorem2", "printed", "violated"),
        ("theorem2", "corrected", "holds"),
    ]
    assert outcome.status == 0


def test_a_figure_is_written_in_the_format_asked_for(cli):
    assert cli("figure", 3, "--out", "three.svg").status == 0
    assert "<svg" in Path("three.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["verify", "theorm2"], "Did you mean theorem2"),
        (["verify", "absent.py"], "No such file"),
        (["verify", "figure3", "--device", "gpu"], "cpu, cuda or cuda:N"),
        (["figure", 1], "diagram without data"),
        (["figure", 4, "--out", "four.gif"], ".pdf, .svg, .png"),
    ],
)
def test_bad_input_gets_one_message(cli, arguments, message):
    outcome = cli(*arguments)

    assert outcome.status == 2
    assert message in outcome.err


def test_help_loads_nothing_heavy_and_the_libraries_load_no_torch():
    script = """
import sys, qdepth.cli.main
assert not {"numpy", "sympy", "pandas"} & set(sys.modules)
import approx, bounds, verify, qdepth.studies
for package in (approx, bounds, verify):
    [getattr(package, name) for name in package.__all__]
qdepth.studies.select(["all"])
assert "torch" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_the_command_on_the_page_names_the_file_of_statements(cli):
    Path("notes.toml").write_text(
        "[source]\nshort = 'Notes'\n[statement.own]\nleft = 'R'\nprinted = 'C/sqrt(m)'"
    )
    source = STUDY.replace('bounds.parse("m^(-1/2)", name="<b>mine</b>")', 'bounds.get("own")')

    (made,) = verify_own(cli, "--statements", "notes.toml", source=source).json["studies"]

    assert cli(*made["command"].split()[1:], "--jobs", 1).status == 0
