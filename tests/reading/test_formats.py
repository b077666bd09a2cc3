import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import xlsxwriter
from helpers import cleaned, clinic, settings

from selcp import InputError, limits
from selcp.study.refusals import parse

FRAME = clinic(60)[["id", "age", "marker", "sex", "outcome"]]
TEXT = FRAME.to_csv(index=False)
HEADER, *ROWS = TEXT.splitlines()


def read(path, **data):
    cohort, excluded = cleaned(parse(settings(path, data)))
    return cohort.to_frame().drop(columns="file_line"), excluded


def read_bytes(folder, content, **data):
    (folder / "file.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read(folder / "file.csv", **data)


def assert_is_the_clean_table(frame):
    expected = FRAME.rename(columns={"outcome": "label"}).assign(row=range(1, 61))
    assert frame.astype(object).to_dict("list") == expected.to_dict("list")


SAVED_AS = {
    "clean": TEXT,
    "decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "tabs": TEXT.replace(",", "\t"),
    "pipes": TEXT.replace(",", "|"),
    "spaces": TEXT.replace(",", "  "),
    "bom": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.replace(",", "\t").encode("utf-16"),
    "crlf": TEXT.replace("\n", "\r\n"),
    "cr": TEXT.replace("\n", "\r"),
    "titles": "Clinic export; all wards, 2024\nOutcome:,outcome\n\n" + TEXT,
    "sep line": "sep=;\n" + TEXT.replace(",", ";"),
    "blank rows": TEXT.replace("\n", "\n\n,,,,\n  \n"),
    "blank columns": "".join(f",{line.replace(',', ',,', 1)}\n" for line in [HEADER, *ROWS]),
    "write.csv": FRAME.to_csv(quoting=2),
    "write.table": FRAME.rename(index=str).to_csv(sep=" ", quoting=2, index_label=False),
    "unquoted write.table": FRAME.set_axis(range(1, 61)).to_csv(sep="\t", index_label=False),
    "trailing delimiter": TEXT.replace("\n", ",\n"),
    "trailing delimiter on rows": HEADER + "\n" + ",\n".join(ROWS) + ",",
    "stray spaces": TEXT.replace(",", " , "),
    "header case": TEXT.replace(HEADER, HEADER.upper()),
    "label case": TEXT.replace("well", "Well", 3).replace("female", "FEMALE", 2),
    "total row": TEXT + "Total,3600,180,,\n",
    "footer": TEXT + "Exported by the ward\n",
}


@pytest.mark.parametrize("how", SAVED_AS)
def test_text_as_people_save_it_reads_like_a_clean_file(tmp_path, how):
    assert_is_the_clean_table(read_bytes(tmp_path, SAVED_AS[how])[0])


WRITERS = {
    "parquet": lambda path: FRAME.astype({"sex": "category", "marker": "float32"}).to_parquet(path),
    "XLSX": lambda path: FRAME.to_excel(path.open("wb"), startrow=3, startcol=1, engine="openpyxl"),
    "sav": lambda path: pyreadstat.write_sav(FRAME, path),
    "dta": lambda path: FRAME.to_stata(path),
    "xpt": lambda path: pyreadstat.write_xport(FRAME, path),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_every_format_reads_alike(tmp_path, suffix):
    WRITERS[suffix](tmp_path / f"file.{suffix}")
    assert_is_the_clean_table(read(tmp_path / f"file.{suffix}")[0])


@pytest.mark.parametrize("event", ["ill", "1"])
def test_spss_value_labels_name_categories_and_outcomes(tmp_path, event):
    coded = FRAME.assign(
        sex=(FRAME["sex"] == "male") + 1.0, outcome=(FRAME["outcome"] == "ill") * 1.0
    )
    labels = {
        "sex": {1: "female", 2: "male"},
        "outcome": {0: "well", 1: "ill"},
        "age": {60: "sixty"},
    }
    pyreadstat.write_sav(coded, tmp_path / "file.sav", variable_value_labels=labels)
    assert_is_the_clean_table(read(tmp_path / "file.sav", event=event)[0])


@pytest.mark.parametrize(
    ("encoding", "ill", "well"),
    [
        ("gbk", "恶性", "良性"),
        ("cp1252", "bösartig", "bénin"),
        ("utf-8", "болен", "😀"),
        ("utf-8", "Daë Nülâ-Ruçfätâ", "no"),
        ("utf-8", "да", "нет"),
        ("utf-8", "硅蠢彻饵", "no"),
        ("cp1250", "złośliwy", "łagodny"),
        ("cp1251", "болен", "здоров"),
        ("shift_jis", "悪性", "良性"),
        ("cp874", "ผู้ป่วย", "ปกติ"),
        ("utf-16-le", "sick", "no"),
        ("utf-16-be", "sick", "no"),
    ],
)
def test_encodings(tmp_path, encoding, ill, well):
    content = TEXT.replace("ill", ill).replace("well", well).encode(encoding)
    assert set(read_bytes(tmp_path, content, event=ill)[0]["label"]) == {ill, well}


def test_a_chinese_column_name_helps_to_detect_gbk(tmp_path):
    content = TEXT.replace("sex", "性别").replace("female", "女").replace("male", "男")
    frame, _ = read_bytes(tmp_path, content.encode("gbk"), features=["性别"])
    assert set(frame["性别"]) == {"男", "女"}


def test_a_file_with_no_header(tmp_path):
    assert_is_the_clean_table(read_bytes(tmp_path, "\n".join(ROWS), columns=list(FRAME))[0])
    with pytest.raises(InputError, match=r"data\.columns"):
        read_bytes(tmp_path, "\n".join(ROWS))


def test_two_possible_sheets_need_a_choice(tmp_path):
    with pd.ExcelWriter(tmp_path / "file.xlsx") as book:
        pd.DataFrame({"About": ["notes"]}).to_excel(book, sheet_name="Notes")
        FRAME[:30].to_excel(book, sheet_name="Old")
        FRAME.to_excel(book, sheet_name="New")
    with pytest.raises(InputError, match=r"'Old', 'New'.*data\.sheet"):
        read(tmp_path / "file.xlsx")
    assert_is_the_clean_table(read(tmp_path / "file.xlsx", sheet="new")[0])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "1,234", "2.5"], [1234.5, 1234, 2.5]),
        (["1.234,5", "1.234", "2,5"], [1234.5, 1234, 2.5]),
        (["1\u00a0234,5", "１２", "−3e2"], [1234.5, 12, -300]),
        (["1.234", "2.500", "3"], [1.234, 2.5, 3]),
    ],
)
def test_numbers_as_people_write_them(tmp_path, cells, expected):
    frame, _ = read_bytes(tmp_path, FRAME.assign(marker=cells * 20).to_csv(index=False))
    np.testing.assert_array_equal(frame["marker"][:3], expected)


def test_an_ambiguous_comma_is_settled_by_its_key(tmp_path):
    text = FRAME.assign(marker=["1,234", "2,500"] * 30).astype({"age": int}).to_csv(index=False)
    with pytest.raises(InputError, match=r"row 1 .*'marker' holds '1,234'.*data\.decimal"):
        read_bytes(tmp_path, text)
    assert read_bytes(tmp_path, text, decimal=",")[0]["marker"][0] == 1.234
    assert read_bytes(tmp_path, text, decimal=".")[0]["marker"][0] == 1234


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("\n\n", "empty"),
        (HEADER, "no rows"),
        (TEXT + "9999,50,2,5,male,ill\n", "row 61 .*more cells"),
        ("\n".join([HEADER, *(f"{row},9" for row in ROWS)]).replace(",", "\t"), "more cells"),
        (TEXT.replace("0007", '"0007'), "line 9 opens a quote"),
        (TEXT.replace("marker", "age"), "several columns 'age'"),
        (TEXT.replace("marker", "markers"), "did you mean 'markers'"),
    ],
    ids=range(8),
)
def test_broken_text_names_its_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_bytes(tmp_path, content)


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "parquet", "sav", "dta", "sas7bdat"])
def test_a_damaged_file_is_a_plain_error(tmp_path, suffix):
    (tmp_path / f"file.{suffix}").write_text(TEXT)
    with pytest.raises(InputError, match="export it again"):
        read(tmp_path / f"file.{suffix}")


def test_tables_past_the_limits_are_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="rows is past the limit"):
        read_bytes(tmp_path, HEADER + "\n1" * (limits.ROWS + 2))
    with pytest.raises(InputError, match="columns is past the limit"):
        read_bytes(
            tmp_path, HEADER + ",x" * limits.COLUMNS + "\n" + ROWS[0] + ",1" * limits.COLUMNS
        )
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "id")
        sheet.write(1_000_000, 16_000, "stray")
    with pytest.raises(InputError, match="stray cells"):
        read(tmp_path / "far.xlsx")
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 100_000)
    with zipfile.ZipFile(tmp_path / "large.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/sharedStrings.xml", " " * 200_000)
    with pytest.raises(InputError, match="unpacked"):
        read(tmp_path / "large.xlsx")
