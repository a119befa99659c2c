"""The manual's examples run and print what the page says, and the names and files in it exist.

Each example must run when it is copied alone. So every `python` block gets new globals, and the blocks
under each heading get an empty folder. Only the tutorial keeps one folder throughout.

- A block whose fence has `title="NAME"` is written to that file, and is not run.
- A `python` block is run. A `text` block straight after it is what it prints.
- An `sh` block is run if a `text` block follows, and holds `qdepth` commands with no prompt.
- A `py` block, and an `sh` block with no output, are only shown.

`make docs` also checks the anchors, but not the links to scripts and data.
"""

import pkgutil
import re
import shlex
import shutil
import subprocess
import tempfile
import tomllib
from pathlib import Path

import pandas as pd
import pytest

import bounds
from qdepth import studies

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PIECE = re.compile(
    r"""^(?P<heading>\#+)[ ]
      | ^```(?P<language>\w*)(?:[ ]title="(?P<file>[^"]+)")?\n(?P<code>.*?)^```\n
        (?:\n?```text\n(?P<shown>.*?)^```\n)?""",
    re.MULTILINE | re.DOTALL | re.VERBOSE,
)
TUTORIAL = ROOT / "docs/tutorial.md"
PAPERS = (ROOT / "docs/papers.md").read_text()


def lines(text):
    return [line.rstrip() for line in text.strip().splitlines()]


@pytest.fixture
def follow(cli, capsys, monkeypatch, tmp_path):
    """Do what a page's blocks say, and compare what is printed."""
    monkeypatch.setenv("COLUMNS", "160")
    monkeypatch.syspath_prepend(tmp_path)

    def run(page):
        for piece in PIECE.finditer(page.read_text()):
            code, shown = piece["code"], piece["shown"]
            assert piece["language"] != "console", "Copying a command would take its prompt and output too."
            if piece["heading"] and page != TUTORIAL:
                monkeypatch.chdir(tempfile.mkdtemp(dir=tmp_path))
                Path("docs").symlink_to(ROOT / "docs")  # As in a copy of the repository.
            elif piece["file"]:
                Path(piece["file"]).write_text(code)
            elif piece["language"] == "python":
                exec(compile(code, page.name, "exec"), {"__name__": "__main__"})
                assert lines(capsys.readouterr().out) == lines(shown or "")
            elif piece["language"] == "sh" and shown:
                commands = [shlex.split(line, comments=True) for line in lines(code.replace("\\\n", ""))]
                assert {command[0] for command in commands} == {"qdepth"}
                outcomes = [cli(*command[1:]) for command in commands]
                assert lines("".join(outcome.out + outcome.err for outcome in outcomes)) == lines(shown)

    return run


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "```" in p.read_text() and p != TUTORIAL], ids=lambda page: page.name
)
def test_examples_print_what_the_page_shows(page, follow):
    follow(page)


def test_the_tutorial_ends_in_a_compiled_paper_and_the_runs_that_the_readme_judges(follow):
    follow(TUTORIAL)

    pd.testing.assert_frame_equal(pd.read_csv("runs.csv"), pd.read_csv(ROOT / "docs/examples/runs.csv"))
    if not shutil.which("pdflatex"):
        pytest.skip("The steps ran, but pdflatex is not installed.")
    subprocess.run(["pdflatex", "-interaction=batchmode", "paper.tex"], check=True, capture_output=True)
    assert "Overfull" not in Path("paper.log").read_text()


def test_every_script_is_shown_and_has_a_test():
    shown = re.findall(r'--8<-- "docs/examples/(.*)"', (ROOT / "docs/examples.md").read_text())
    scripts = sorted(path.name for path in (ROOT / "docs/examples").glob("*.py"))

    assert sorted(shown) == scripts
    assert [name for name in scripts if not (ROOT / "tests/examples" / f"test_{name}").exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`]*`|\$[^$]*\$", "", page.read_text(), flags=re.DOTALL)
    links = re.findall(r"\]\((?!https?:)([^)#]+)", prose)

    assert [link for link in links if not (page.parent / link).exists()] == []


def test_every_page_is_in_the_sites_navigation():
    navigation = tomllib.loads((ROOT / "zensical.toml").read_text())["project"]["nav"]

    listed = {ROOT / "docs" / name for name in re.findall(r"[\w/-]+\.md", str(navigation))}
    assert listed == set(PAGES[1:])


def test_the_names_and_commands_in_the_table_of_the_papers_exist(cli):
    for name in re.findall(r"`((?:approx|bounds|verify|qdepth)\.[\w.]+)", PAPERS):
        pkgutil.resolve_name(name)
    for by_function, by_command in re.findall(r'`bounds.get\("(\w+)"\)`|`qdepth bound ([a-z]\w+)`', PAPERS):
        bounds.get(by_function or by_command)
    for names in re.findall(r"`qdepth verify ([^`]+)`", PAPERS):
        studies.select(names.split())
    for command in set(re.findall(r"`qdepth (\w+)", PAPERS)):
        assert cli(command, "--help").status == 0
    for number in re.findall(r"`qdepth figure (\d+)`", PAPERS):
        # The format is refused only once the figure has been found.
        assert "Cannot tell the format" in cli("figure", number, "--out", "figure.gif").err


@pytest.mark.parametrize(
    ("kind", "count"),
    [("eq", 29), ("Theorem", 5), ("Corollary", 3), ("Assumption", 7), ("Table", 2), ("Figure", 18)],
)
def test_the_table_has_all_that_lin_et_al_number(kind, count):
    first_cells = " | ".join(re.findall(r"^\| ([^|]+)", PAPERS.partition("## Ji")[0], re.MULTILINE))

    numbers = re.findall(r"\d+", " ".join(re.findall(rf"{kind}s?\.? ([\d(), ]+)", first_cells)))
    assert sorted(map(int, numbers)) == list(range(1, count + 1))
