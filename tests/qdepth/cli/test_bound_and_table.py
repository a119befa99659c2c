"""qdepth bound and qdepth table."""

import math
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib.figure
import numpy as np
import pytest

import bounds
import verify

SPEC = """
caption = "deep_Q & 95% of $m$"
epsilon = 0.01
columns = ["formula", "choice", "rate", "exponent", "value", "samples", "complexity", "measured", "verdict"]
[set]
C = 2
m = 1e4
[grid]
r = [1, 2]
d = [2]
[[bound]]
name = "stone"
measured = {file = "runs.csv"}
[[bound]]
formula = "n^(-2r/d) + n/m"
balance = "n"
label = "[deep_Q] 95%"
[[bound]]
name = "murphy"
"""


@pytest.fixture
def spec(cli):
    rng = np.random.default_rng(0)
    runs = [
        (r, m, seed, m**-0.25 * rng.lognormal(0, 0.02))
        for r in (1, 2)
        for m in 4 ** np.arange(3, 9)
        for seed in range(8)
    ]
    Path("runs.csv").write_text("r,m,seed,error\n" + "".join(",".join(map(str, run)) + "\n" for run in runs))
    Path("rates.toml").write_text(SPEC)
    return "rates.toml"


def test_the_command_alone_lists_the_catalogue(cli):
    names = [line.split()[0] for line in cli("bound").out.splitlines() if line]
    assert {"theorem1", "corollary3", "lemma1", "fqe", "murphy", "G", "table2_radial"} <= set(names)
    assert {"name": "theorem2", "forms": ["printed", "corrected"]}.items() <= cli("bound", "--json").json[
        "statements"
    ][3].items()


def test_every_output_says_which_form_it_shows(cli):
    assert "theorem2 (corrected)" in cli("bound", "theorem2").out
    shown = cli("bound", "theorem2", "--printed", "--json").json
    assert (shown["form"], "value" in shown, shown["latex"]) == (
        "printed",
        False,
        r"2 C_{0} N^{1 - d} d s \tau",
    )


@pytest.mark.parametrize(
    "words",
    [
        ["N^d/m", "--set", "N=4", "d=2", "m=1e2"],
        ["N^d/m", "--set", "N=4", "--set", "d=2", "--set", "m=100"],
        ["N^d/m", "--set", "N = 4, d=max(1, 2) m=25N"],
        ["--set", "N=4", "d=2", "m=100", "N^d/m"],
    ],
)
def test_values_may_be_set_in_any_usual_way(cli, words):
    assert cli("bound", *words, "--json").json["value"] == 0.16


def test_a_formula_is_echoed_balanced_and_solved(cli):
    words = ["bound", "4/n + n/m", "--balance", "n", "--solve", "m", "--epsilon", "0.01"]
    assert "Read as: 4/n + n/m" in cli(*words).out
    answer = cli(*words, "--json").json
    assert (answer["balance"]["choice"], answer["samples"]) == ("2 sqrt(m)", 160_000)


def test_stages_comparison_order_and_entropy_reach_the_command(cli):
    assert cli("bound", "R4", "--set", "e=1,0,3", "--json").json["shares"] == [0.25, 0, 0.75]
    assert (
        cli("bound", "3/m", "--against", "2/m + c/m^2", "--set", "c=100", "--json").json["comparison"][
            "start"
        ]
        == 100
    )
    assert cli("bound", "1/m + 2/sqrt(m)", "--order", "m", "--json").json["leading"] == "2 m^(-1/2)"
    found = cli(
        "bound", "theorem1", "--entropy", "9 log(1/eps)", "--set", "a=0 T=2 mu=2 m=1e4 C=1 C'=1", "--json"
    ).json
    assert found["value"] == bounds.oracle(0, "9 log(1/eps)", T=2, mu=2, m=1e4, C=1, Cprime=1).value


def test_several_symbols_are_tuned_under_constraints_and_solved_for(cli):
    words = ["1/(eta T) + eta/b", "--balance", "eta,b", "--assume", "eta <= 1/L", "--assume", "b <= B"]
    found = cli("bound", *words, "--set", "L=2", "--solve", "T", "--json").json
    assert [regime["choices"]["b"] for regime in found["balance"]["regimes"]] == ["B", "B"]
    needed = bounds.parse(found["complexity"]["sizes"]["T"])
    assert needed.evaluate(B=4, epsilon=0.1) == pytest.approx(100 / 4 + 10)


def test_explicit_sizes_critical_inequalities_and_thresholds_reach_the_command(cli):
    enough = cli("bound", "3/n", "--solve", "n", "--explicit", "--json").json["sufficient"]
    assert (enough["size"], enough["status"]) == ("3/epsilon", "proved")
    assert "r = d/n" in cli("bound", "r^2 = r d/n", "--critical", "r").out
    assert cli("bound", "d", "--against", "sqrt(T)", "--json").json["comparison"]["threshold"] == "d^2"


@pytest.mark.parametrize("is_balance", [True, False])
def test_a_phase_diagram_has_its_boundary_where_the_terms_meet(is_balance):
    best = bounds.parse("1/eta + eta T").balance("eta", assume="eta <= 1/L")
    canvas = matplotlib.figure.Figure()
    verify.plot_regimes(best if is_balance else ["L", "sqrt(T)"], ("T", 1, 1e6), ("L", 1, 1e4)).draw(canvas)
    labels = [text.get_text() for text in canvas.legends[0].get_texts()]
    (region,) = canvas.axes[0].collections[labels.index("$L$")].get_paths()
    # A rate is its largest term, while the better of two bounds is the smaller.
    assert [region.contains_point((1e4, L)) for L in (110, 90)] == [is_balance, not is_balance]


def test_a_set_value_is_not_shown_as_a_round_number(cli):
    assert "With gamma = 0.999999999999:" in cli("bound", "gamma/m", "--set", "gamma=0.999999999999").out


def test_a_phase_diagram_takes_labels():
    canvas = matplotlib.figure.Figure()
    verify.plot_regimes({"Ours": "L", "Prior": "sqrt(T)"}, ("T", 1, 1e6), ("L", 1, 1e4)).draw(canvas)
    assert [text.get_text() for text in canvas.legends[0].get_texts()] == ["Ours", "Prior"]


def test_a_rate_table_keeps_the_other_parameters():
    table = verify.rate_table(
        ["3 sqrt(H S/T)", "H S/sqrt(T) + S/T"], size="T", columns=["rate", "complexity"]
    )
    values = {"H": 4, "S": 9, "T": 100, "epsilon": 0.5}
    cells = [bounds.parse(cell.text) for row in table.rows for cell in row[1:]]
    assert [cell.evaluate(**cell.takes(values)) for cell in cells] == pytest.approx(
        [0.6, 144, 3.6, 5184 + 18]
    )


def test_a_value_beyond_floats_is_text_in_json(cli):
    assert cli("bound", "horizon_sum", "--set", "mu=2", "T=1000", "--json").json["value"].endswith("e+777")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["1/2r"], "ambiguous"),
        (["theorm2"], "Did you mean theorem2"),
        (["0.1 + 1/m", "--solve", "m", "--epsilon", "0.01"], "never gets there"),
        (["1/m", "--epsilon", "0.1"], "go with --solve"),
        (["1/m", "--set", "n=2"], "no symbol n"),
        (["1/m", "--set", "m"], "NAME=VALUE"),
        (["1/m", "--set", "m=1,000"], "write 1,000 as 1000"),
        (["1/m", "--set", "m=0"], "divides by zero"),
        (["1/m", "--printed"], "no printed form"),
        (["horizon_sum", "--set", "mu=0.5"], "Assumption 1"),
        (["murphy", "--plot", "m", "1", "10", "--out", "x.png"], "needs a value for C"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(cli, words, message):
    outcome = cli("bound", *words, "--json")
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


def test_the_command_loads_nothing_that_would_slow_its_start():
    script = (
        "import sys; from qdepth.cli.main import app\n"
        "app('bound 1/n+n/m --balance n --solve m --epsilon 0.1'.split(), standalone_mode=False)\n"
        "print(sorted({'torch', 'numpy', 'scipy', 'pandas', 'matplotlib'} & set(sys.modules)))"
    )
    out = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert out.endswith("m = 400 on.\n[]\n")


def test_a_plot_holds_the_bound_only_where_it_applies(cli):
    values = {"C": 1, "J": 1, "mu": 1, "T": 1, "N": 10, "d": 1, "s": 1, "r": 1}
    canvas = matplotlib.figure.Figure()
    verify.plot_bounds(["corollary3", "C/m"], "m", 1, 1e6, **values).draw(canvas)
    (m, ours), (_, typed) = (line.get_data() for line in canvas.axes[0].lines)
    assert np.isnan(ours).tolist() == (m < 100).tolist()
    assert ours[-1] == pytest.approx(0.01 * math.log(1e7) * 10 ** (1 / 6))
    assert typed == pytest.approx(1 / m)
    assert (
        cli("bound", "horizon_sum", "--set", "mu=2", "--plot", "T", "1", "1000", "--out", "T.pdf").status == 0
    )
    assert Path("T.pdf").read_bytes().startswith(b"%PDF")


def test_values_beyond_floats_are_drawn_as_their_digits():
    canvas = matplotlib.figure.Figure()
    verify.plot_bounds("10^m", "m", 100, 1000).draw(canvas)
    m, height = canvas.axes[0].lines[0].get_data()
    assert height == pytest.approx(m)


def measured_table(formula, truth, grid):
    sizes = 4.0 ** np.arange(3, 9)
    noise = np.exp(0.01 * np.outer(np.linspace(-1, 1, 9), np.log(sizes)))
    entry = verify.RateEntry(formula, measured=lambda _: (sizes, truth(sizes) * noise))
    return verify.rate_table([entry], grid=grid)


def test_a_row_divides_out_its_logarithm():
    (row,) = measured_table("log(m)^2/m", lambda m: np.log(m) ** 2 / m, {}).rows
    assert (row[-2].centre, row[-1]) == (pytest.approx(-1), "holds")


def test_the_rows_of_a_table_share_their_false_alarms():
    # The nine slopes have a standard error of 0.00228, so an excess of 0.008 has p = 0.004.
    alone, among_five = (
        measured_table("C/m", lambda m: m**-0.992, {"C": list(range(1, rows + 1))}) for rows in (1, 5)
    )
    assert (alone.violated, among_five.violated) == (True, False)


def test_the_default_table_has_the_papers_rates(cli):
    rows = {row[1]: [cell["text"] for cell in row[2:]] for row in cli("table", "--json").json["rows"]}
    assert rows["Murphy"] == ["m^(-1/4)", "epsilon^(-4)"]
    assert rows["Theorem 4, Corollary 2 (corrected)"] == [
        "m^(-1/2) sqrt(log(m))",
        "epsilon^(-2) log(1/epsilon)",
    ]
    assert rows["Theorem 5, Corollary 3 (corrected)"][0] == "m^(-r/(d + 2 r)) log(m)"


def test_a_toml_table_sets_measured_slopes_beside_predicted_ones(cli, spec):
    table = cli("table", spec, "--json").json
    column = dict(zip(table["columns"], zip(*table["rows"], strict=True), strict=True))
    assert column["r"] == (1, 2, 1, 2, None)
    assert column["exponent"] == pytest.approx([-1 / 4, -1 / 3, -1 / 2, -2 / 3, -1 / 4])
    assert column["value"] == pytest.approx([0.2, 2 * 1e4 ** (-1 / 3), 0.02, 3 * 2e4 ** (-2 / 3), 0.2])
    assert column["m (epsilon = 0.01)"] == (200**4, 200**3, 40_000, math.ceil(300**1.5 / 2), 200**4)
    assert column["verdict"] == ("holds", "holds", None, None, None)  # Stone's rate is a lower bound.
    assert column["measured slope, 95%"][1]["centre"] == pytest.approx(-0.25, abs=0.01)


@pytest.mark.parametrize(
    ("bound", "status"),
    [
        ('name = "murphy"', 0),
        ('formula = "1/m"', 1),
        ('name = "corollary2"', 1),
        ('name = "corollary2"\nform = "Printed"', 0),
    ],
)
def test_a_violated_rate_sets_the_status_unless_it_is_superseded(cli, spec, bound, status):
    Path(spec).write_text(f'[[bound]]\n{bound}\nmeasured = {{file = "runs.csv", only = {{r = 1}}}}')
    outcome = cli("table", spec, "--out", "rates.md")
    assert outcome.status == status
    assert ("violated" in Path("rates.md").read_text()) == ("murphy" not in bound)


@pytest.mark.parametrize(("r", "verdict"), [(1, "holds"), (2, "violated")])
def test_a_set_symbol_selects_its_runs(cli, spec, r, verdict):
    entry = '[[bound]]\nformula = "C m^(-r/(2 r + d))"\nmeasured.file = "runs.csv"'
    Path(spec).write_text(f"set = {{r = {r}, d = 2}}\n{entry}")
    assert cli("table", spec, "--json").json["rows"][0][-1] == verdict


def test_a_table_is_not_written_over_its_measurements(cli, spec):
    before = Path("runs.csv").read_bytes()
    assert cli("table", spec, "--out", "runs.csv").status == 2
    assert Path("runs.csv").read_bytes() == before


def test_a_table_takes_bounds_that_are_not_falling_powers():
    formulas = ["2 exp(-m/8)", "sqrt(log(log(m))/m)", "1 + 1/m"]
    table = verify.rate_table(formulas, columns=["rate", "exponent", "complexity"])
    assert [[getattr(cell, "text", cell) for cell in row[1:]] for row in table.rows] == [
        ["exp(-m/8)", None, "log(1/epsilon)"],
        ["m^(-1/2) sqrt(log(log(m)))", -0.5, "epsilon^(-2) log(log(1/epsilon) + 2)"],
        ["1", 0, None],
    ]


def test_a_cell_outside_the_conditions_names_the_condition():
    table = verify.rate_table(
        ["corollary3_sharp", "1 + d/m"],
        grid={"d": [8]},
        values={"C": 1, "N": 2, "s": 1, "r": 1, "m": 100},
        epsilon=0.5,
    )
    assert [table.rows[0][-2].text, table.rows[1][-1]] == ["needs m >= 262144", "none found"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("epsilon", "epsilom", "Did you mean 'epsilon'"),
        ("C = 2", "", "needs a value for C"),
        ("d = [2]", "d = [2]\nq = [1]", "No bound of the table has a symbol q"),
        ("d = [2]", "d = 2", "needs a list of values for d"),
        ("d = [2]", f"d = {list(range(1, 600))}", "1,198 rows"),
        ('name = "murphy"', "", "either a name or a formula"),
        ('name = "murphy"', "name = murphy", "line 19"),
        ('"rate"', '"speed"', "no column 'speed'"),
        ("runs.csv", "missing.csv", "missing.csv"),
        ('name = "murphy"', 'formula = "1/sqrt(n)"', "The rates are in m, and its symbols are n"),
        ('name = "murphy"', r'formula = "\frac{1}{m}"', "single quotes"),
        ('name = "stone"', 'name = "stone"\nset = {r = 3}', "runs.csv has no row with r = 3"),
        ("$m$", r"$\tau$", "single quotes"),
        ("d = [2]", "d = [2]\nR = [1]\nSeed = [1]", "a column 'seed', and the grid a symbol Seed"),
        ("d = [2]", "d = " + "[" * 2000, "too deeply"),
        ("caption", "version = 2\ncaption", "version 2"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_table_file_names_its_fault(cli, spec, old, new, message):
    Path(spec).write_text(SPEC.replace(old, new))
    outcome = cli("table", spec, "--out", "rates.tex")
    assert (outcome.status, Path("rates.tex").exists()) == (2, False)
    assert message in outcome.err


def test_the_latex_is_the_same_bytes_whatever_the_hash_seed(cli, spec, monkeypatch):
    cli("table", spec, "--out", "here.tex")
    monkeypatch.setenv("PYTHONHASHSEED", "1")
    script = "from qdepth.cli.main import main; main()"
    subprocess.run([sys.executable, "-c", script, "table", spec, "--out", "there.tex"], capture_output=True)
    assert Path("here.tex").read_bytes() == Path("there.tex").read_bytes()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed.")
def test_the_tables_fit_an_article_and_every_formula_compiles(cli, spec):
    cli("table", "--out", "papers.tex")
    cli("table", spec, "--out", "rates.tex")
    shown = [bound for listed in bounds.catalogue() for bound in bounds.forms(listed.name).values()]
    verify.rate_table(shown, columns=["formula"]).save("all.tex")
    shown += [
        bounds.get("theorem4").subs(N=[2, 3]),
        bounds.parse("C'^2 x_a_b^2 ε_1 (1e9)^m"),
        bounds.compare("1/m", "murphy"),
    ]
    shown += [bounds.parse("1/n + n log(n)/m").balance("n")]
    # A box that is never set checks the syntax of formulas that are wider than a page.
    boxes = "\n".join(rf"\sbox0{{{item._repr_latex_()}}}" for item in shown)
    sentences = {text for b in bounds.catalogue() for text in (*b.hypotheses, b.difference)}
    boxes += "\n".join(rf"\sbox0{{{text}}}" for text in sorted(sentences))
    preamble = r"\documentclass{article}\usepackage{amsmath,booktabs}\begin{document}"
    Path("paper.tex").write_text(
        rf"{preamble}\input{{papers}}\input{{rates}}\input{{all}}{boxes}\end{{document}}"
    )
    run = subprocess.run(
        ["pdflatex", "-interaction=nonstopmode", "paper.tex"], capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout
    assert r"Overfull \hbox" not in run.stdout


def test_the_manuals_file_with_a_statement_and_a_study_is_verified(cli):
    page = (Path(__file__).parents[3] / "docs" / "bounds.md").read_text(encoding="utf-8")
    Path("medians.py").write_text(page.split('title="medians.py"\n')[1].split("```")[0])

    outcome = cli("verify", "medians.py", "--jobs", "1")

    assert outcome.status == 0
    assert "Of 1 statement checked, 1 held" in outcome.out


def test_a_table_keeps_the_accuracy_apart_from_a_level_of_privacy_in_every_row():
    table = verify.rate_table(["G/sqrt(n)", "G/sqrt(n) + G/(n eps)"], size="n", columns=["complexity"])

    plain, private = (bounds.parse(row[-1].text) for row in table.rows)

    assert plain.evaluate(G=1, accuracy=0.1) == pytest.approx(100)
    assert private.evaluate(G=1, accuracy=0.1, eps=0.01) == pytest.approx(100 + 1000)
