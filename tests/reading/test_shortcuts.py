"""The fast ways through a large file give just what the careful ones do."""

import numpy as np
import pandas as pd
import pytest

from selcp import InputError
from selcp.reading import grid, numerals
from selcp.reading.options import Reading
from selcp.reading.read import read_table
from selcp.reading.typed import from_frame


@pytest.mark.parametrize("block", [1, 7, 1000])
def test_cells_lines_and_faults_are_kept_across_blocks(tmp_path, monkeypatch, block):
    monkeypatch.setattr(grid, "_BLOCK_CELLS", block)
    late = ["", ",,", "1,2", "1,2,3,4", " x ,y\u00a0,z,", '1,2,"a\nb"', "\ufeff7,8\0,9"]
    (tmp_path / "file.csv").write_text("\n".join(["a,b,c", *["1,2,3"] * 120, *late]), "utf-8")
    table = read_table(tmp_path / "file.csv", ["a", "b"], Reading())
    assert pd.DataFrame(table.cells)[120:].to_numpy().tolist() == [
        ["1", "2", ""],
        ["1", "2", "3"],
        ["x", "y", "z"],
        ["1", "2", "a\nb"],
        ["7", "8", "9"],
    ]
    assert table.lines[119:].tolist() == [121, 124, 125, 126, 127, 129]
    assert table.faults == {120: "row has 2 of the 3 cells", 121: grid.TOO_MANY_CELLS}
    assert table.gaps == [123]


LATE_CELLS = [
    *("", "NA", "Null", "nan", "-nan", "inf", "Infinity", "1e999", "1e200", "1e5", "1E-3", "1e"),
    *("+1", "+-1", "-", "1.", ".5", "-.5", "1.234", "1,234", "2,5", "1.234,5", "1 234", "0x1F"),
    *("1_000", "1d5", "007", "5%", "１２", "0.1000000000000000055511"),
]


def numbers(path, decimal):
    try:
        found = read_table(path, ["x"], Reading(decimal=decimal)).measure("x")
    except InputError as error:
        return str(error)
    return str(found.values.tolist()), found.stray.tolist(), found.decimal


@pytest.mark.parametrize("decimal", [None, ".", ","])
@pytest.mark.parametrize("usual", ["7", "2.5", "2,5", "1.234"])
def test_a_cast_reads_as_the_patterns_do(tmp_path, monkeypatch, usual, decimal):
    path = tmp_path / "file.csv"
    for late in LATE_CELLS:
        path.write_text("id;x\n" + f"a;{usual}\n" * 250 + f"a;{late}\n", encoding="utf-8")
        by_cast = numbers(path, decimal)
        with monkeypatch.context() as patch:
            patch.setattr(numerals, "_plain_numbers", lambda texts: None)
            assert by_cast == numbers(path, decimal), late


@pytest.mark.parametrize("form", [{}, {"sep": ";", "decimal": ","}, {"quoting": 2, "na_rep": "NA"}])
def test_an_ordinary_file_needs_no_patterns(tmp_path, monkeypatch, form):
    frame = pd.DataFrame({"sex": "male", "x": [0.5, 1.234, np.nan, 7] * 500})
    frame.to_csv(tmp_path / "file.csv", index=False, **form)
    fits, sizes = numerals._fits, []
    monkeypatch.setattr(
        numerals, "_fits", lambda texts, pattern: sizes.append(len(texts)) or fits(texts, pattern)
    )
    values = read_table(tmp_path / "file.csv", ["x"], Reading()).numbers("x")[0]
    np.testing.assert_array_equal(values, frame["x"])
    assert max(sizes) < len(frame)


def test_a_long_frame_keeps_every_digit():
    frame = pd.DataFrame({"x": np.random.default_rng(0).lognormal(0, 9, 1000)})
    assert from_frame(frame, Reading()).numbers("x")[0].tolist() == frame["x"].tolist()


def test_an_encoding_is_found_from_the_last_row(tmp_path):
    (tmp_path / "file.csv").write_bytes(
        ("a,b\n" + "1,x\n" * 100_000 + "2,größer\n").encode("cp1252")
    )
    assert read_table(tmp_path / "file.csv", ["b"], Reading()).categories("b")[1] == ["größer", "x"]


def test_grades_are_seen_however_late_the_first_positive_comes():
    table = from_frame(pd.DataFrame({"protein": ["-"] * 1500 + ["+1", "+2"] * 20}), Reading())
    values, stray = table.numbers("protein")
    assert np.isnan(values).all() and stray[1500:].all()
    assert sorted(table.categories("protein")[1]) == ["+1", "+2", "-"]
