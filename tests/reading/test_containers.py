"""Workbooks, archives, folders and frames, with whatever else they hold beside the table."""

import gzip
import os
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import xlsxwriter
from test_formats import FRAME, HEADER, ROWS, TEXT, assert_is_the_clean_table, read, read_bytes

from selcp import InputError, limits
from selcp.reading.options import Reading
from selcp.reading.read import read_table
from selcp.reading.typed import from_frame


def workbook(path, edit, top=0, left=0):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate([list(FRAME), *FRAME.to_numpy().tolist()], top):
            sheet.write_row(row, left, cells)
        edit(sheet, book)
    return path


@pytest.mark.parametrize(("top", "left"), [(0, 0), (3, 2)])
def test_each_row_of_a_merged_range_has_its_value(tmp_path, top, left):
    def edit(sheet, _):
        sheet.merge_range(top + 1, left + 3, top + 40, left + 3, "male")
        sheet.merge_range(top + 41, left + 3, top + 60, left + 3, "female")

    frame = read(workbook(tmp_path / "file.xlsx", edit, top, left))[0]
    assert frame["sex"].tolist() == ["male"] * 40 + ["female"] * 20


@pytest.mark.parametrize("suffix", ["xlsx", "csv"])
def test_a_header_of_two_rows_names_columns_from_both(tmp_path, suffix):
    def edit(sheet, _):
        sheet.merge_range(0, 1, 0, 2, "Entry")
        for column in (0, 3, 4):
            sheet.merge_range(0, column, 1, column, FRAME.columns[column])

    workbook(tmp_path / "file.xlsx", edit, top=1)
    (tmp_path / "file.csv").write_text("\n".join(["id,Entry,,sex,outcome", ",age,marker,,", *ROWS]))
    for wanted in ("outcome", "Entry marker"):
        table = read_table(tmp_path / f"file.{suffix}", [wanted], Reading())
        assert list(table.cells) == ["id", "Entry age", "Entry marker", "sex", "outcome"]
        assert table.numbers("Entry marker")[0].tolist() == FRAME["marker"].tolist()


def test_a_first_patient_of_words_is_no_second_header(tmp_path):
    (tmp_path / "file.csv").write_text("sex,,outcome\nmale,x,\nmale,x,ill\n")
    assert len(read_table(tmp_path / "file.csv", ["outcome"], Reading())) == 2


def test_an_error_cell_is_excluded_under_its_name(tmp_path):
    def edit(sheet, _):
        sheet.write_formula(1, 2, "=1/0", None, "#DIV/0!")
        sheet.write_formula(2, 3, "=NA()", None, "#N/A")
        sheet.write_formula(3, 4, "=#REF!", None, "#REF!")

    excluded = read(workbook(tmp_path / "file.xlsx", edit))[1]
    assert excluded["reason"].tolist() == ["#DIV/0! in marker", "#N/A in sex", "#REF! in outcome"]


def test_a_sheets_decimal_commas_show_what_its_points_mean(tmp_path):
    frame = FRAME.assign(age=["60,5", "70"] * 30, marker=["1.200", "900"] * 30)
    frame.to_excel(tmp_path / "file.xlsx")
    assert read(tmp_path / "file.xlsx")[0]["marker"][0] == 1200


def test_formatting_far_from_the_table_is_no_data(tmp_path):
    def edit(sheet, book):
        sheet.write_blank(1_048_575, 16_383, None, book.add_format({"bold": True}))

    assert_is_the_clean_table(read(workbook(tmp_path / "file.xlsx", edit))[0])


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("kind", ["csv", "xlsx", "parquet", "sav"])
def test_a_download_with_no_extension_goes_by_its_content(tmp_path, kind, packed):
    path = tmp_path / "table.txt"
    {
        "csv": lambda: path.write_text(TEXT),
        "xlsx": lambda: workbook(path, lambda *_: None),
        "parquet": lambda: FRAME.to_parquet(path),
        "sav": lambda: pyreadstat.write_sav(FRAME, path),
    }[kind]()
    if packed:
        path.write_bytes(gzip.compress(path.read_bytes()))
    assert_is_the_clean_table(read(path)[0])


def test_archives_that_are_no_table(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "file.zip", "w") as archive:
        archive.writestr("file.csv", TEXT)
        archive.writestr("other.csv", TEXT)
    with pytest.raises(InputError, match=r"data\.member"):
        read(tmp_path / "file.zip")
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 10_000)
    with pytest.raises(InputError, match="unpacked"):
        read_bytes(tmp_path, gzip.compress(TEXT.encode() * 20))


def test_a_folder_of_parquet_parts(tmp_path):
    with pytest.raises(InputError, match="no Parquet files"):
        read(tmp_path)
    FRAME[:30].astype({"age": int}).to_parquet(tmp_path / "part-0.parquet")
    FRAME[30:].to_parquet(tmp_path / "part-1.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert_is_the_clean_table(read(tmp_path)[0])


def test_a_partitioned_folder_keeps_its_column(tmp_path):
    FRAME.to_parquet(tmp_path / "parts", partition_cols=["sex"])
    assert read(tmp_path / "parts")[0].sort_values("id")["sex"].tolist() == FRAME["sex"].tolist()


def test_statas_single_precision_reads_as_it_was_typed(tmp_path):
    FRAME.astype({"marker": "float32"}).to_stata(tmp_path / "file.dta")
    assert_is_the_clean_table(read(tmp_path / "file.dta")[0])


def test_the_encoding_reaches_spss_metadata(tmp_path):
    path = tmp_path / "file.sav"
    pyreadstat.write_sav(FRAME, path, variable_value_labels={"age": {60: "sechzXg"}})
    path.write_bytes(path.read_bytes().replace(b"sechzXg", b"sechz\xefg"))
    with pytest.raises(InputError, match=r"data\.encoding"):
        read(path)
    assert_is_the_clean_table(read(path, encoding="cp1252")[0])


def test_a_name_that_is_not_found_in_a_code_page_names_the_encoding(tmp_path):
    content = TEXT.replace("sex", "płeć").encode("cp1250")
    with pytest.raises(InputError, match=r"no column 'płeć'.*cp1252.*data\.encoding"):
        read_bytes(tmp_path, content, features=["płeć"], encoding="cp1252")


NOTES = {
    "lines": '"cough, fever, fatigue, nausea, pain, rash\nseen again, twice, and, well, no, more"',
    "long": "x" * 200_000,
    "quote": '5" tall',
    "bytes": "caf\udce9",
}


@pytest.mark.parametrize("note", NOTES)
def test_an_unused_column_of_text_never_blocks(tmp_path, note):
    rows = [f"{row},{NOTES[note] if n == 7 else 'none'}" for n, row in enumerate(ROWS)]
    content = "\n".join([f"{HEADER},note", *rows]).encode(errors="surrogateescape")
    assert_is_the_clean_table(read_bytes(tmp_path, content, encoding="utf-8")[0])


def test_bad_bytes_in_a_used_column_name_the_encoding(tmp_path):
    with pytest.raises(InputError, match=r"column 'sex'.*data\.encoding"):
        read_bytes(tmp_path, TEXT.replace("female", "féminin").encode("cp1252"), encoding="utf-8")


def test_two_stray_quotes_do_not_hide_the_patients_between(tmp_path):
    rows = [f"""{row},{'"' if n in (7, 12) else "none"}""" for n, row in enumerate(ROWS)]
    with pytest.raises(InputError, match="line 9 opens a quote"):
        read_bytes(tmp_path, "\n".join([f"{HEADER},note", *rows]))


def test_an_unused_column_of_any_type_never_blocks(tmp_path):
    frame = FRAME.assign(
        arrays=[np.ones(2)] * 60,
        complex=1j,
        sparse=pd.arrays.SparseArray([0] * 60),
        mixed=pd.Categorical([1, "a"] * 30),
        broken=pd.Series(["\udce9"] * 60, dtype=object),
    )
    table = from_frame(frame, Reading())
    assert table.numbers("age")[0].tolist() == FRAME["age"].tolist()
    assert table.categories("mixed")[1] == ["1", "a"]
    with pytest.raises(InputError, match="column 'broken' cannot be read"):
        table.categories("broken")
    scans = pa.array([b"\xff\xfe"] * 60, pa.large_binary())
    pq.write_table(pa.table(FRAME).append_column("scan", scans), tmp_path / "file.parquet")
    assert_is_the_clean_table(read(tmp_path / "file.parquet")[0])


def test_an_unused_date_out_of_range_never_blocks(tmp_path):
    frame, path = FRAME.assign(seen=1e15), tmp_path / "file.sav"
    pyreadstat.write_sav(frame, path, variable_format={"seen": "DATE11"})
    assert_is_the_clean_table(read(path)[0])


@pytest.mark.parametrize("cells", ["0.5\n0.25\n", "0,5\n0,25\n", '"0,5"\r\n"0,25"'])
@pytest.mark.parametrize("name", ["p", "risk score", "risk, 5 years"])
def test_a_file_of_one_column(tmp_path, name, cells):
    (tmp_path / "file.csv").write_text(f"{name}\n{cells}")
    table = read_table(tmp_path / "file.csv", [name], Reading())
    assert (table.numbers(name)[0].tolist(), table.faults) == ([0.5, 0.25], {})


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's cap on a process's data")
def test_a_table_past_the_cell_limit_is_refused_under_a_memory_cap(tmp_path):
    with (tmp_path / "wide.csv").open("w") as file:
        file.write(",".join(f"c{n}" for n in range(2000)) + "\n")
        file.writelines(["1" + "," * 1999 + "\n"] * 100_001)
    program = (
        "import resource; resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))\n"
        "from pathlib import Path\n"
        "from selcp.reading.read import Reading, read_table\n"
        "read_table(Path('wide.csv'), ['c0'], Reading())"
    )
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, env=env, capture_output=True, timeout=30
    )
    (tmp_path / "wide.csv").unlink()
    assert b"200,002,000 cells is past the limit" in done.stderr
