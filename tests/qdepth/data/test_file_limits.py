"""Files that are too large or cut short are refused before they are read."""

import io
import tracemalloc
import zipfile

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest

import qdepth
from qdepth.data import sources, workbooks
from qdepth.data.tables import read_numbers

ARRAYS = {
    "observations": np.zeros((400, 2)),
    "actions": np.zeros((400, 2), int),
    "rewards": np.ones((400, 2)),
}


def long_text(path):
    with path.open("wb") as file:
        file.truncate(2**31)  # A hole, which takes no room on the disk.


def unwritten_array(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("observations", (10**6, 10**6), float, chunks=(100, 100))


@pytest.mark.parametrize(("name", "write"), [("t.csv", long_text), ("t.h5", unwritten_array)])
def test_a_file_past_the_limit_is_refused_unread(tmp_path, name, write):
    write(tmp_path / name)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=r"GiB, and the limit is \d GiB"):
            qdepth.read_logs(tmp_path / name)
        assert tracemalloc.get_traced_memory()[1] < 10**7
    finally:
        tracemalloc.stop()


def test_archives_are_judged_by_their_unpacked_size(tmp_path, monkeypatch):
    np.savez_compressed(tmp_path / "t.npz", **ARRAYS)
    pd.DataFrame(ARRAYS["rewards"]).to_excel(tmp_path / "t.xlsx")
    for name, module, limit in (
        ("t.npz", sources, "MAX_ARRAY_BYTES"),
        ("t.xlsx", workbooks, "MAX_TABLE_BYTES"),
    ):
        monkeypatch.setattr(module, limit, (tmp_path / name).stat().st_size)
        with pytest.raises(ValueError, match=f"{name}, unpacked, takes"):
            qdepth.read_logs(tmp_path / name)


def test_a_row_may_be_as_wide_as_a_spreadsheet_and_no_wider_than_the_limit(tmp_path):
    values = np.random.default_rng(0).normal(size=(2, 6000))  # Its lines are too long for one CSV cell.
    np.savetxt(tmp_path / "t.csv", values, delimiter=",")
    assert np.array_equal(read_numbers(tmp_path / "t.csv"), values)
    np.savetxt(tmp_path / "t.csv", np.ones((2, 20_001)), "%d", delimiter=",")
    with pytest.raises(ValueError, match="20,001 columns, and the limits are 20,000"):
        read_numbers(tmp_path / "t.csv")


def test_a_coloured_cell_far_from_the_table_is_no_part_of_it(tmp_path):
    book = openpyxl.Workbook()
    for row in (["x", "y"], [1, 2]):
        book.active.append(row)
    book.active["XFD5000"].fill = openpyxl.styles.PatternFill("solid", "FFFF00")
    book.save(tmp_path / "t.xlsx")
    assert workbooks.workbook_text(tmp_path / "t.xlsx").split() == ["x,y", "1,2"]


def test_empty_cells_count_towards_the_limit(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD9000"] = "x", 1
    book.save(tmp_path / "t.xlsx")
    (tmp_path / "t.csv").write_text(("1," * 16_383 + "1" + "\n" * 8999) * 2)
    for name in ("t.xlsx", "t.csv"):
        with pytest.raises(ValueError, match="spans 9,000 rows and 16,384 columns"):
            read_numbers(tmp_path / name)


def test_an_array_that_claims_more_than_it_holds_is_refused(tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**15,)})
    with zipfile.ZipFile(tmp_path / "t.npz", "w") as archive:
        archive.writestr("rewards.npy", header.getvalue())
    with pytest.raises(ValueError, match="must hold plain arrays"):
        qdepth.read_logs(tmp_path / "t.npz")


@pytest.mark.parametrize("name", ["t.xlsx", "t.npz", "t.h5", "policy.npz"])
def test_a_truncated_file_gets_a_message(tmp_path, name):
    path, read = tmp_path / name, qdepth.read_logs
    if name == "t.xlsx":
        pd.DataFrame({"x": [1, 2]}).to_excel(path)
    elif name == "t.npz":
        np.savez(path, **ARRAYS)
    elif name == "t.h5":
        with h5py.File(path, "w") as file:
            file.update(ARRAYS)
    else:
        qdepth.learn_policy(ARRAYS, model="blind", splits=0).policy.save(path)
        read = qdepth.load_policy
    whole = path.read_bytes()
    for share in (0, 0.1, 0.5, 0.99):
        path.write_bytes(whole[: int(share * len(whole))])
        with pytest.raises(ValueError, match=f"{name} is damaged"):
            read(path)
