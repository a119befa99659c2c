"""LaTeX through the command: formulas, whole proofs and the labels of tables."""

import json
from pathlib import Path

import pytest

from qdepth.cli.main import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def status_and_output(*words):
        try:
            status = main(list(words))
        except SystemExit as stop:
            status = stop.code
        return status or 0, capsys.readouterr().out

    return status_and_output


@pytest.mark.parametrize(
    ("words", "value"),
    [
        ([r"\sqrt{H(\epsilon/2)/n}", "H(x)=x^-2", "eps=0.5", "n=4"], 2),
        ([r"\sum_i 1/\Delta_i", "Delta=0.5,0.25"], 6),
        ([r"\frac{\|x_0 - x^*\|^2}{e}", r"\|x_0 - x^*\|=4", "e=2"], 8),
    ],
)
def test_functions_lists_and_norms_take_values(run, words, value):
    assert json.loads(run("bound", words[0], "--json", "--set", *words[1:])[1])["value"] == value


def test_only_a_refuted_step_fails_a_file(run):
    Path("proof.tex").write_text("\\[ f(y) \\le 1 \\]\n\\[ x^2 \\le x \\]")
    status, output = run("prove", "proof.tex", "--json")
    steps = [(step["line"], step["status"]) for step in json.loads(output)["steps"]]
    assert (status, steps) == (1, [(1, "not checked"), (2, "refuted")])
    assert run("prove", "proof.tex", "--assume", "x < 1")[0] == 0


def test_a_label_is_latex_only_on_request(run):
    label = r"UCB, $K \ge 2$ \cite{auer}"
    entries = (f"[[bound]]\nformula = '1/m'\n{key} = '{label}'\n" for key in ("latex_label", "label"))
    Path("rates.toml").write_text("".join(entries))
    for ending in ("tex", "md"):
        run("table", "rates.toml", "--out", f"rates.{ending}")
    assert Path("rates.tex").read_text().count(label) == 1
    assert r"UCB, $K \ge 2$ \[auer\]" in Path("rates.md").read_text()
