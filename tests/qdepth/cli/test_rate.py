from pathlib import Path

import numpy as np
import pandas as pd
import pytest

M = 2 ** np.arange(7, 15)


@pytest.fixture
def runs(cli):
    noise = np.random.default_rng(0).lognormal(0, 0.1, 80)
    frame = pd.DataFrame({"m": np.tile(M, 10), "seed": np.repeat(range(10), 8)})
    frame["error"] = frame["m"] ** (-1 / 3) * np.log(frame["m"]) * noise
    frame.to_csv("runs.csv", index=False)
    return frame


def rate(cli, *options, file="runs.csv"):
    return cli("rate", file, "--x", "m", "--y", "error", *options)


@pytest.mark.parametrize(
    "expect",
    [
        ["m^(-1/3) log(m)"],
        ["5 log(n) / n^(1/3) + 1/n"],
        ["C m^(-r/(2r+d)) log(2m)", "--set", "r=1", "d=1"],
    ],
)
def test_a_formula_gives_the_exponent_and_the_log_power(cli, runs, expect):
    result = rate(cli, "--json", "--expect", *expect).json

    assert result["interval"][0] < -1 / 3 < result["interval"][1]
    assert (result["verdict"], result["attained"], result["log_power"]) == ("holds", True, 1)


@pytest.mark.parametrize("expect", ["-0.5", "-1/2", "1/sqrt(m)"])
def test_a_violated_prediction_has_status_one(cli, runs, expect):
    outcome = rate(cli, "--expect", expect)

    assert outcome.status == 1
    assert "violated" in outcome.out
    assert "against -0.500" in outcome.out


def test_a_catalogue_name_serves_as_the_prediction(cli, runs):
    assert rate(cli, "--expect", "murphy", "--json").json["expected"] == -0.25


def test_the_printed_form_is_judged_on_request(cli, runs):
    Path("mine.toml").write_text(
        'version = 1\n[source]\nshort = "Notes"\n[statement.mine]\nleft = "e"\nconstants = ["C"]\n'
        'printed = "C/m^2"\ncorrected = "C/m^(1/10)"\nkind = "error"\ndifference = "It is slower."\n'
    )
    options = "--statements", "mine.toml", "--expect", "mine", "--json"

    assert rate(cli, *options).json["verdict"] == "holds"
    assert rate(cli, *options, "--printed").json["verdict"] == "violated"
    assert "no printed form" in rate(cli, "--expect", "C/m", "--printed").err


def test_a_spreadsheets_copy_in_another_order_gives_the_same_slope(cli, runs):
    copy = runs.sample(frac=1, random_state=0).rename(columns=str.upper)
    Path("copy.csv").write_text(
        "My runs\n\n" + copy.to_csv(sep=";", decimal=",", index=False), encoding="utf-8-sig"
    )

    assert rate(cli, "--json", file="copy.csv").json == rate(cli, "--seed", "seed", "--json").json


def test_two_methods_in_one_file_are_never_pooled(cli, runs):
    both = pd.concat([runs.assign(method="deep"), runs.assign(method="flat", error=1.0)])
    both.to_csv("both.csv", index=False)
    both.drop(columns="seed").to_csv("unseeded.csv", index=False)

    assert "2 rows for seed 0 at m = 128" in rate(cli, file="both.csv").err
    assert "'method' varies" in rate(cli, file="unseeded.csv").err
    for file in ("both.csv", "unseeded.csv"):
        assert rate(cli, "--only", "method=Deep", "--json", file=file).json == rate(cli, "--json").json


def test_runs_with_a_seed_each_and_a_column_that_follows_the_size_are_read(cli, runs):
    runs.assign(seed=1000 + runs.index, width=2 * runs["m"]).to_csv("own.csv", index=False)
    runs.assign(seed=runs.index, method=runs["seed"] % 2).to_csv("both.csv", index=False)

    assert rate(cli, "--json", file="own.csv").json == rate(cli, "--json").json
    assert "'method' varies" in rate(cli, file="both.csv").err


def test_methods_with_seeds_of_their_own_are_not_pooled(cli, runs):
    runs.assign(method=np.where(runs["seed"] < 5, "deep", "flat")).to_csv("both.csv", index=False)

    assert "'method' divides the seeds into 2 groups" in rate(cli, file="both.csv").err
    assert "5 runs at each" in rate(cli, "--only", "method=flat", file="both.csv").out


def test_a_selection_ignores_how_accents_and_spaces_are_encoded(cli, runs):
    runs.assign(method="re\u0301seau\u00a0profond").to_csv("named.csv", index=False)

    assert (
        rate(cli, "--only", "method=Réseau profond", "--json", file="named.csv").json
        == rate(cli, "--json").json
    )


def test_methods_are_judged_side_by_side_from_rows_or_from_columns(cli, runs):
    pd.concat([runs.assign(method="deep"), runs.assign(method="flat", error=1.0)]).to_csv(
        "rows.csv", index=False
    )
    runs.rename(columns={"error": "deep"}).assign(flat=1.0).to_csv("columns.csv", index=False)

    by_rows = cli("rate", "rows.csv", "--by", "method", "--expect", "-0.1", "--json")
    by_columns = cli("rate", "columns.csv", "--y", "deep", "--y", "flat", "--expect", "-0.1", "--json")

    assert by_rows.status == 1
    assert [series["verdict"] for series in by_rows.json["series"]] == ["holds", "violated"]
    assert by_rows.json == by_columns.json


@pytest.mark.parametrize("y", ["error", "run*", ",".join(f"run{k}" for k in range(10))])
def test_runs_in_columns_give_the_slope_of_runs_in_rows(cli, runs, y):
    runs.pivot(index="m", columns="seed", values="error").add_prefix("run").to_csv("wide.csv")

    found = cli("rate", "wide.csv", "--y", y, "--json").json

    assert found["interval"] == pytest.approx(rate(cli, "--json").json["interval"])


def test_a_method_in_two_letter_cases_is_one_and_one_with_too_few_sizes_is_not_passed_over(cli, runs):
    runs.assign(method=["deep", "Deep "] * 40).to_csv("cases.csv", index=False)
    runs.assign(method=["flat"] + ["deep"] * 79).to_csv("short.csv", index=False)

    one, short = (
        rate(cli, "--by", "method", "--expect", "0", "--json", file=f).json
        for f in ("cases.csv", "short.csv")
    )

    assert (one["verdict"], len(one["series"])) == ("holds", 1)
    assert short["verdict"] == "inconclusive"
    assert "method = flat has fewer than three sizes" in short["reason"]


def test_a_range_and_unequal_runs_are_used_and_said(cli, runs):
    runs.query("m >= 512 and (seed < 4 or m < 8000)").to_csv("part.csv", index=False)
    runs.query("seed < 4 or m < 8000").to_csv("unequal.csv", index=False)

    found = rate(cli, "--range", "m=2^9:", "--json", file="unequal.csv").json

    assert found["slope"] == rate(cli, "--json", file="part.csv").json["slope"]
    assert "leaves out 20 of 68 rows" in found["notes"][0]
    assert "from 4 to 10 runs" in found["notes"][1]


def test_methods_at_sizes_of_their_own_are_not_pooled(cli):
    sizes = np.arange(10, 40)
    pd.DataFrame({"m": sizes, "method": ["a", "b"] * 15, "error": 1 / sizes}).to_csv("runs.csv", index=False)

    assert "'method' divides the runs into 2 groups" in rate(cli).err


def test_a_law_is_fitted_to_columns_that_are_worked_out_and_predicts(cli):
    size = 2.0 ** np.arange(12)
    pd.DataFrame({"Model Size": size, "loss": 2 + 3 / np.sqrt(4 * size)}).to_csv("runs.csv", index=False)
    options = [
        "--y",
        "loss",
        "--let",
        "k=model size",
        "--let",
        "n=4k",
        "--predict",
        "n=900",
        "--out",
        "law.csv",
    ]

    found = cli("rate", "runs.csv", *options, "--model", "A n^(-a)", "--model", "E + A n^(-a)", "--json").json

    assert found["estimates"] == pytest.approx({"E": 2, "A": 3, "a": 0.5})
    assert found["predictions"][0]["value"] == pytest.approx(2.1)
    assert found["rivals"][0]["standing"] == "worse"
    assert pd.read_csv("law.csv")["parameter"].tolist() == ["A", "a", "E"]


def test_a_missing_error_is_inconclusive_and_named(cli, runs):
    runs.assign(error=runs["error"].mask(runs.index == 3)).to_csv("runs.csv", index=False)

    result = rate(cli, "--expect", "-0.2", "--json").json

    assert (result["verdict"], result["slope"]) == ("inconclusive", None)
    assert "m = 1024" in result["reason"]


def test_it_writes_a_figure_and_a_table(cli, runs):
    rate(cli, "--expect", "-0.1", "--out", "rate.pdf", "--out", "rate.csv")

    assert Path("rate.pdf").read_bytes().startswith(b"%PDF")
    assert pd.read_csv("rate.csv")["verdict"].tolist() == ["holds"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--expect", "m^(-r)"], "set r"),
        (["--expect", "a^(-b)"], "none is the size"),
        (["--expect", "-r/(2r + d)", "--set", "r=1"], "If it is an exponent, set d"),
        (["--expect", "m^(-r)", "--set", "m=1"], "cannot be set"),
        (["--set", "seed=1"], "use --only"),
        (["--seed", "run"], "run"),
        (["--out", "runs.csv"], "overwrite"),
        (["--only", "seed=99"], "No row"),
        (["--range", "m=1:2"], "It runs from 128 to 16384"),
        (["--range", "m=5"], "LOW:HIGH"),
        (["--model", "A/m", "--expect", "-1"], "one or the other"),
        (["--model", "A/q"], "--let"),
        (["--let", "n=Size"], "no column"),
    ],
)
def test_bad_input_gets_one_message(cli, runs, options, message):
    outcome = rate(cli, *options)

    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


def test_the_only_other_column_is_the_size(cli, runs):
    runs.rename(columns={"m": "samples"}).to_csv("runs.csv", index=False)

    assert cli("rate", "runs.csv", "--json", "--expect=-0.1").json["series"][0]["against"] == "samples"


@pytest.mark.parametrize(("smoothness", "status"), [(9, 0), (0.05, 1)])
def test_errors_break_a_lower_bound_by_falling_too_fast(cli, runs, smoothness, status):
    outcome = rate(cli, "--expect", "stone", "--set", f"r={smoothness}", "d=1")

    assert (outcome.status, "error ≥" in outcome.out) == (status, True)


def test_a_table_of_convergence_is_read_with_its_columns_of_rates(cli):
    rows = [
        f"{1 / n} {n**-2} {'-' if n == 2 else 2} {3 / n} {'-' if n == 2 else 1}"
        for n in 2.0 ** np.arange(1, 7)
    ]
    Path("fem.txt").write_text("\n".join(["h L2 rate H1 rate", *rows]))

    found = cli(
        "rate", "fem.txt", "--y", "L2", "--y", "H1", "--expect", "C h^2", "--deterministic", "--json"
    ).json
    assert {row["where"]: row["verdict"] for row in found["series"]} == {
        "method = L2": "holds",
        "method = H1": "violated",
    }


@pytest.mark.parametrize("name", ["run", "random_state", "params.seed"])
def test_a_seed_by_another_name_is_found(cli, runs, name):
    expected = rate(cli, "--json").json["interval"]
    runs.rename(columns={"seed": name}).to_csv("runs.csv", index=False)

    found = rate(cli, "--json").json

    assert found["interval"] == expected
    assert name in found["notes"][0]


def test_a_table_of_methods_has_only_the_columns_that_say_something(cli):
    h = 0.5 ** np.arange(3, 7)
    pd.DataFrame({"h": h, "Euler": h**1.003, "Heun": h**2}).to_csv("ode.csv", index=False)

    options = ["--y", "Euler", "--y", "Heun", "--expect", "2 h^2", "--deterministic", "--out", "ode.md"]
    cli("rate", "ode.csv", *options)

    head, _, euler, heun = Path("ode.md").read_text().splitlines()
    assert head.startswith("| method | predicted | slope in h, with its range | mean / bound, at worst |")
    assert euler.startswith("| Euler | 2 | 1.003 ")
    assert "| 0.5 | holds |" in heun
