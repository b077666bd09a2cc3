"""The fast ways through a large file give just what the careful ones do."""

import random
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from selcp import InputError
from selcp.reading import numerals, records
from selcp.reading.options import Reading
from selcp.reading.read import read_table
from selcp.reading.typed import from_frame

CELLS = ["1", "", " a ", "é\u00a0", '"x,y"', '"x""y"', '""', '5" tall', '"a"b', ' "p,q"', "a\0b"]
LINES = ["", ",,", " , ,", "1,2", "1,2,3,4", "1,2,3,", '1,2,"a\nb"', '1,2,"open', "\ufeff1,2,3"]


def outcome(path):
    try:
        table = read_table(path, ["a", "b"], Reading())
    except InputError as error:
        return str(error)
    cells = {name: column.tolist() for name, column in table.cells.items()}
    return cells, table.lines.tolist(), table.faults, table.gaps


def test_blocks_read_as_rows_do(tmp_path, monkeypatch):
    rng, path = random.Random(0), tmp_path / "file.csv"
    for _ in range(200):
        lines = [
            rng.choice(LINES) if rng.random() < 0.1 else ",".join(rng.choices(CELLS, k=3))
            for _ in range(20)
        ]
        text = "\n".join(["a,b,c", *["1,2,3"] * 99, *lines]) + rng.choice(["", "\n"])
        path.write_text(text, encoding="utf-8", newline=rng.choice(["\n", "\r\n", "\r"]))
        with monkeypatch.context() as patch:
            patch.setattr(records, "BLOCK_CHARACTERS", rng.choice([1, 20, 1000]))
            by_blocks = outcome(path)
        with monkeypatch.context() as patch:
            patch.setattr(records.Records, "fill", lambda self, grid: grid.add_rows(self.rows()))
            assert by_blocks == outcome(path), text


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
            patch.setattr(numerals, "_TOP_CELLS", 1000)
            assert by_cast == numbers(path, decimal), late


@pytest.mark.parametrize("form", [{}, {"sep": ";", "decimal": ","}, {"quoting": 2, "na_rep": "NA"}])
def test_an_ordinary_file_needs_neither_rows_nor_patterns(tmp_path, monkeypatch, form):
    frame = pd.DataFrame({"sex": "male", "x": [0.5, 1.234, np.nan, 7] * 500})
    frame.to_csv(tmp_path / "file.csv", index=False, **form)
    rows, fits, sizes = records.Records.rows, numerals._fits, []
    monkeypatch.setattr(records.Records, "rows", lambda self: rows(self))  # refuses a block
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


def test_a_small_file_imports_nothing_slow(tmp_path):
    (tmp_path / "file.csv").write_text("a;b\n1;2\n")
    program = (
        "import sys, pathlib; from selcp.reading.read import Reading, read_table\n"
        "read_table(pathlib.Path('file.csv'), ['a'], Reading()).numbers('a')\n"
        "print(*{'clevercsv', 'pyreadstat', 'python_calamine', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path).strip() == b""
