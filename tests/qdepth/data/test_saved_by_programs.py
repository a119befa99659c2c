"""Tables as R, numpy, Octave, pandas and experiment trackers write them."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import qdepth
from qdepth.data import sheets
from qdepth.data.grids import read_grid
from qdepth.data.tables import numeric_column, read_numbers, read_table
from qdepth.envs import beer

GRID = np.array([[0, 7, 0], [0.5, 1.5, -2], [0, 0, 3]])
ROWS = "0 7 0\n0.5 1.5 -2\n0 0 3\n"
OCTAVE = "# Created by Octave 8.4.0\n# name: G\n# type: {}\n# rows: 3\n# columns: 3\n"

# The two seeds lie a factor 1.1 apart at every size, so the slope is exactly -1/2.
RUNS = pd.DataFrame({"m": np.repeat([4, 16, 64, 256], 2), "seed": [0, 1] * 4})
RUNS["error"] = (1 + RUNS["seed"] / 10) / np.sqrt(RUNS["m"])
SPACED = RUNS.to_csv(sep=" ", index=False, header=False)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(text, name="t.txt"):
    Path(name).write_text(text, newline="")
    return name


def labelled(header, labels, rows=ROWS, separator=" "):
    lines = [f"{label} {row}" for label, row in zip(labels.split(), rows.splitlines(), strict=True)]
    return "\n".join([header, *lines, ""]).replace(" ", separator)


def cells_of(target):
    values = np.zeros((target.n_cells,) * target.cells.shape[1])
    values[tuple(target.cells.T)] = target.values
    return values.tolist()


@pytest.mark.parametrize(
    "text",
    [
        labelled('"" "V1" "V2" "V3"', '"1" "2" "3"', separator=","),
        labelled('"V1" "V2" "V3"', '"2" "5" "9"'),
        labelled("V1 V2 V3", "1 2 3", separator="\t"),
        labelled("x1 0 1 2", "0 1 2", separator=","),
        labelled(" 0.17 0.5 0.83", "0.17 0.5 0.83", separator=","),
        labelled("id a b c", "#1 #2 #3"),
        "# grid for N = 3\n" + ROWS,
        "# 1, 2, 3\n" * 300 + ROWS + "# the end\n",
        OCTAVE.format("matrix") + " " + ROWS.replace("\n", "\n ") + "\n\n",
        (OCTAVE.format("matrix") + ROWS).replace("\n", "\r\n"),
    ],
)
def test_a_grid_loses_its_labels_and_comments(text):
    assert cells_of(read_grid(saved(text))) == GRID.tolist()


@pytest.mark.parametrize("axis", ["0.167 0.5 0.833", "1 2 3", "0 1 2", "3 2 1"])
def test_edges_that_may_be_coordinates_are_a_question(axis):
    path = saved(labelled(f"0 {axis}", axis))

    with pytest.raises(ValueError, match=r"coordinates \(N = 3\) or values \(N = 4\).*--labels"):
        read_grid(path)
    assert cells_of(read_grid(path, "both")) == GRID.tolist()
    assert cells_of(read_grid(path, "none")) == np.loadtxt(path).tolist()


@pytest.mark.parametrize(
    "f", [np.add, np.multiply, np.minimum, lambda x, y: x**2 + y**2, lambda x, y: np.sin(9 * x * y)]
)
def test_ordinary_grids_are_no_question(f):
    x = np.arange(5) / 5
    values = f(x[:, None], x)
    np.savetxt("t.txt", values)

    assert cells_of(read_grid("t.txt")) == values.tolist()


def test_the_zero_that_pandas_writes_above_whole_numbers_is_a_question():
    path = saved(pd.Series([4, 7, 9]).to_csv(index=False))

    for read in (read_grid, beer.read_demand):
        with pytest.raises(ValueError, match="0 may be the column's name or its first value"):
            read(path)
    assert cells_of(read_grid(path, "row")) == [4, 7, 9]
    assert cells_of(read_grid(path, "none")) == [0, 4, 7, 9]
    assert cells_of(read_grid(saved("# 4 values\n0\n4\n7\n9\n"))) == [0, 4, 7, 9]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (pd.DataFrame(GRID).to_csv(index=False), "give --labels row"),
        ('"","V1","V2"\n"1",5,6\n"2",7,8\n"3",9,4\n', "3 rows and 2 columns"),
        (labelled("x 10 20 40", "1 2 3"), "give --labels both"),
        (OCTAVE.format("diagonal matrix") + "1\n1\n1\n", "save -ascii"),
        ((OCTAVE.format("matrix") + ROWS) * 2, "save -ascii"),
        ("# one\n# two\n1 2\n3 x\n", "row 4, column 2: 'x'"),
        ("# one\n# two\n", "empty, but for comments"),
    ],
)
def test_a_grid_is_refused_for_its_true_cause(text, message):
    with pytest.raises(ValueError, match=message):
        read_grid(saved(text))


@pytest.mark.parametrize(
    "text",
    [
        "#m seed error\n" + SPACED,
        "# my second run\n# m seed error\n" + SPACED,
        "# lr = 0.1, 2 layers\n" * 25 + "m seed error\n" + SPACED,
        "# m seed error\n" + SPACED + "# 1024 0 9.9\n",
        "# m,seed,error\n" + SPACED.replace(" ", ",") + "# done\n",
        labelled('"m" "seed" "error"', '"1" "2" "3" "5" "6" "7" "8" "11"', SPACED),
        labelled("m seed error", "1 2 3 4 5 6 7 8", SPACED, "\t"),
    ],
)
def test_the_header_is_found_among_comments_and_beside_row_names(text):
    assert read_table(saved(text))[["m", "seed", "error"]].to_numpy().tolist() == RUNS.to_numpy().tolist()


def test_quoted_spaces_and_names_with_a_hash_survive():
    frame = read_table(saved('"the arm" "m" "y"\n"1" "deep net" 4 0.5\n"2" "flat" 8 0.25\n'))
    assert frame["the arm"].tolist() == ["deep net", "flat"]
    assert numeric_column(read_table(saved("#params,loss\n8,0.5\n")), "#params").tolist() == [8]


@pytest.mark.parametrize("text", ["m error\n4 0.5 0.1\n16 0.2 0.1\n", "id,y\n1,2,5\n2,3,5\n3,4,5\n"])
def test_a_missing_name_is_not_taken_for_row_names(text):
    with pytest.raises(ValueError, match="3 cells under 2 column names"):
        read_table(saved(text))


def json_lines(frame, name):
    frame.to_json(name, orient="records", lines=True, double_precision=15)


WRITERS = {
    "t.parquet": lambda frame, name: frame.set_index(frame.columns[0]).to_parquet(name),
    "t.csv.gz": lambda frame, name: frame.to_csv(name, index=False, sep=";", decimal=","),
    "t.jsonl": json_lines,
    "t.ndjson.gz": json_lines,
    "t.dta": lambda frame, name: frame.to_stata(name, write_index=False),
}


@pytest.mark.parametrize("name", WRITERS)
def test_other_formats_serve_every_reader_of_tables(name, cli):
    WRITERS[name](RUNS, name)
    assert cli("rate", name, "--json").json["slope"] == pytest.approx(-0.5)
    assert beer.read_demand(name, "m").values.tolist() == RUNS["m"].tolist()

    WRITERS[name](pd.DataFrame({"id": [1, 2, 3], "action": ["a", "None", "a"], "reward": [1, None, 3]}), name)
    assert read_table(name)["action"].tolist() == ["a", "None", "a"]
    assert qdepth.read_logs(name).trajectories.stages[0].rewarded.tolist() == [True, False, True]

    whole = Path(name).read_bytes()
    Path(name).write_bytes(whole[: len(whole) // 2])
    with pytest.raises(ValueError, match="damaged"):
        read_table(name)


def test_a_grid_in_parquet_is_its_columns():
    pd.DataFrame(GRID, index=pd.Index([1, 2, 3], name="x1"), columns=list("abc")).to_parquet("t.parquet")
    assert read_numbers("t.parquet").tolist() == GRID.tolist()
    assert read_numbers("t.parquet", "column").tolist() == GRID[:, 1:].tolist()
    with pytest.raises(ValueError, match="one of none, row, column, both"):
        read_grid("t.parquet", "all")


def test_json_keeps_every_digit_and_lists_are_no_state():
    rows = [f'{{"id": {i}, "obs": [{i}, 1], "action": 0, "reward": {0.1 + 0.2!r}}}\n' for i in range(3)]

    assert read_table(saved("".join(rows), "t.jsonl"))["reward"].tolist() == [0.1 + 0.2] * 3
    with pytest.raises(ValueError, match="'obs' holds lists"):
        qdepth.read_logs("t.jsonl")


def test_gzip_is_judged_by_its_unpacked_size(monkeypatch):
    Path("t.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 1000))
    monkeypatch.setattr(sheets, "MAX_TABLE_BYTES", 1000)
    with pytest.raises(ValueError, match="unpacked, takes"):
        read_table("t.csv.gz")


STEPS = pd.DataFrame(
    {"episode": np.arange(12) // 2, "step": [0, 1] * 6, "pain": [2, 0, 1] * 4, "action": 1, "reward": 0.5}
)


@pytest.mark.parametrize("numbers", [np.arange(12), np.arange(12.0) + 1, np.arange(12) * 5 % 12])
def test_a_running_number_is_no_state_unless_named(numbers):
    logs = qdepth.read_logs(STEPS.assign(X=numbers))

    assert logs.layout.codings[0].columns == ("pain",)
    assert "'X' numbers the rows" in logs.notes[1]
    assert qdepth.read_logs(STEPS.assign(X=numbers), columns="state=X").layout.codings[0].columns == ("X",)


def test_row_numbers_with_gaps_are_a_question():
    with pytest.raises(ValueError, match="'X' rises in every row"):
        qdepth.read_logs(STEPS.assign(X=np.arange(12) ** 2))


def test_a_trackers_clock_is_no_setting_but_any_other_column_may_be(cli):
    export = RUNS.assign(seed=range(8), State=["finished", "Finished"] * 4, Runtime=[5, 6] * 4)
    export.to_csv("t.csv", index=False)
    export.assign(epochs=[8, 9] * 4).to_csv("more.csv", index=False)

    assert cli("rate", "t.csv", "--seed", "seed", "--json").json["slope"] == pytest.approx(-0.5)
    assert "'epochs' varies" in cli("rate", "more.csv").err
    assert cli("rate", "more.csv", "--ignore", "epochs", "--json").json["slope"] == pytest.approx(-0.5)


def test_a_failed_run_is_neither_used_nor_dropped_in_silence(cli):
    RUNS.assign(Status=["FINISHED"] * 6 + ["FAILED"] * 2).to_csv("t.csv", index=False)

    assert "row 8, column 'Status': the run is marked 'FAILED'" in cli("rate", "t.csv").err
    assert "did not finish: 2 of 8 rows" in cli("rate", "t.csv", "--only", "status=finished").out


def test_a_charts_runs_are_pooled_and_step_zero_is_said_to_be_left_out(cli):
    def rate(chart):
        chart.to_csv("t.csv")
        return cli("rate", "t.csv", "--x", "step", "--y", "loss", "--expect", "-0.5")

    steps = pd.Index([0, 4, 16, 64, 256], name="Step")
    curve = np.maximum(steps, 1) ** -0.5
    chart = pd.DataFrame({"a - loss": curve, "a - loss__MIN": 1, "b - loss": 2 * curve}, index=steps)

    printed = rate(chart).out
    assert "4 sizes, 2 runs at each" in printed and "slope    -0.5000" in printed
    assert "step = 0 is left out" in printed and "a - loss, b - loss." in printed
    assert "Groups are never pooled" in rate(chart.add_prefix("method: ")).err
    chart.loc[256, "b - loss"] = None
    assert "inconclusive" in rate(chart).out
