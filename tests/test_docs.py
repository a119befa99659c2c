"""The manual's examples run, print what the page says, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLE = re.compile(r"^```(python|console)\n(.*?)^```\n(?:\n?```text\n(.*?)^```)?", re.MULTILINE | re.DOTALL)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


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


@each_page
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`]*`|\$[^$]*\$", "", page.read_text(), flags=re.DOTALL)
    links = re.findall(r"\]\((?!https?:)([^)#]+)", prose)

    assert [link for link in links if not (page.parent / link).exists()] == []
