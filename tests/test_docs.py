"""The manual's examples run and print what the page says, and the names and files in it exist.

`make docs` also checks the anchors, but not the links to scripts and data.
"""

import pkgutil
import re
import shlex
import tomllib
from pathlib import Path

import pytest

import bounds
from qdepth import studies

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLE = re.compile(r"^```(python|console)\n(.*?)^```\n(?:\n?```text\n(.*?)^```)?", re.MULTILINE | re.DOTALL)
PAPERS = (ROOT / "docs/papers.md").read_text()


def lines(text):
    return [line.rstrip() for line in text.strip().splitlines()]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if EXAMPLE.search(p.read_text())], ids=lambda page: page.name
)
def test_examples_print_what_the_page_shows(page, cli, capsys, monkeypatch):
    """Blocks run in order, in one folder. A `console` block is commands after `$ ` and their output."""
    monkeypatch.setenv("COLUMNS", "160")
    names = {"__name__": "__main__"}
    for kind, code, shown in EXAMPLE.findall(page.read_text()):
        if kind == "python":
            exec(compile(code, page.name, "exec"), names)
            printed = capsys.readouterr().out
            assert not shown or lines(printed) == lines(shown)
            continue
        for command, output in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", code, re.MULTILINE):
            program, *arguments = shlex.split(command)
            if program == "cat":
                Path(*arguments).write_text(output)
            else:
                outcome = cli(*arguments)
                assert lines(outcome.out + outcome.err) == lines(output)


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
