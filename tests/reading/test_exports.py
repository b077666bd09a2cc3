"""Files as statistical packages, databases and spreadsheets really write them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from helpers import cleaned, clinic, saved_model, settings, study_on
from test_containers import workbook
from test_formats import FRAME, HEADER, ROWS, TEXT, assert_is_the_clean_table, read, read_bytes

from selcp import InputError
from selcp.reading.options import Reading
from selcp.reading.read import read_table
from selcp.study.refusals import parse

WRITE = {"dta": pyreadstat.write_dta, "sav": pyreadstat.write_sav, "xpt": pyreadstat.write_xport}
SPSS_DAY = 86_400 * int((np.datetime64("2017-06-30") - np.datetime64("1582-10-14")).astype(int))


@pytest.mark.parametrize(
    ("kind", "form", "stored", "text"),
    [
        ("dta", "%td", 21_000, "2017-06-30"),
        ("dta", "%tdDD/NN/CCYY", 21_000, "2017-06-30"),
        ("dta", "%-tdMon_dd,_CCYY", -1, "1959-12-31"),
        ("dta", "%tcDDmonCCYY_HH:MM", 21_000.25 * 86_400_000, "2017-06-30 06:00:00"),
        ("dta", "%9.0g", 21_000, "21000"),
        ("sav", "DTIME11", 31.25 * 86_400, "31.25"),
        ("sav", "TIME8", 36 * 3600, "1.5"),
        ("sav", "EDATE10", SPSS_DAY, "2017-06-30"),
        ("sav", "DATETIME20", SPSS_DAY + 90, "2017-06-30 00:01:30"),
        ("xpt", "WORDDATE18.", 21_000, "2017-06-30"),
        ("xpt", "DATETIME20.", 21_000.5 * 86_400, "2017-06-30 12:00:00"),
    ],
)
def test_a_date_or_a_duration_is_known_by_its_format(tmp_path, kind, form, stored, text):
    path = tmp_path / f"file.{kind}"
    WRITE[kind](
        pd.DataFrame({"seen": [stored, np.nan, stored]}), path, variable_format={"seen": form}
    )
    assert read_table(path, ["seen"], Reading()).cells["seen"].tolist() == [text, "", text]


@pytest.mark.parametrize("encoding", [None, "latin-1", "ISO_8859-1"])
@pytest.mark.parametrize("version", [114, 118])
def test_a_stata_file_in_latin_1(tmp_path, version, encoding):
    path = tmp_path / "file.dta"
    FRAME.replace({"female": "fXminin"}).to_stata(path, version=version)
    path.write_bytes(path.read_bytes().replace(b"fXminin", "féminin".encode("latin-1")))
    assert set(read(path, encoding=encoding)[0]["sex"]) == {"féminin", "male"}


def test_a_stata_file_in_another_alphabet_names_the_encoding(tmp_path):
    path = tmp_path / "file.dta"
    FRAME.replace({"female": "XYXY"}).to_stata(path, version=117)
    path.write_bytes(path.read_bytes().replace(b"XYXY", "女性".encode("gbk")))
    with pytest.raises(InputError, match=r"'sex'.*data\.encoding"):
        read(path)
    assert set(read(path, encoding="gbk")[0]["sex"]) == {"女性", "male"}


@pytest.mark.parametrize(("name", "encoding"), [("file.por", "cp1252"), ("download", None)])
def test_a_portable_spss_file(tmp_path, name, encoding):
    pyreadstat.write_por(FRAME, tmp_path / name)
    assert_is_the_clean_table(read(tmp_path / name, encoding=encoding)[0])


@pytest.mark.parametrize("encoding", [None, "cp1252"])
def test_parquet_text_that_is_stored_as_bytes(tmp_path, encoding):
    frame = FRAME.replace({"female": "féminin"})
    columns = {
        name: cells.str.encode(encoding or "utf-8") if cells.dtype == "str" else cells
        for name, cells in frame.items()
    }
    pq.write_table(pa.table(columns), tmp_path / "file.parquet")
    found = read(tmp_path / "file.parquet", encoding=encoding)[0]
    assert found[["id", "sex"]].astype(str).equals(frame[["id", "sex"]])


def test_a_date_that_no_calendar_holds_is_named(tmp_path):
    def edit(sheet, book):
        sheet.write(0, 5, "seen")
        sheet.write(1, 5, -1e12, book.add_format({"num_format": "yyyy-mm-dd"}))

    with pytest.raises(InputError, match="shows as ####"):
        read(workbook(tmp_path / "file.xlsx", edit))


@pytest.mark.parametrize(
    "note", ["12 High St\nFlat 2, 1 Row, 3, Leeds, LS1, UK", "BP 120\nBP 130, 85, 1, 2, 3, 4"]
)
def test_a_note_of_two_lines_is_one_cell(tmp_path, note):
    rows = [f'{row},"{note if n == 7 else "none"}"' for n, row in enumerate(ROWS)]
    assert_is_the_clean_table(read_bytes(tmp_path, "\n".join([f"{HEADER},note", *rows]))[0])
    (tmp_path / "narrow.csv").write_text('id,note,age\n1,"BP 120, 80\nBP 130, 85",60\n')
    assert len(read_table(tmp_path / "narrow.csv", ["id"], Reading())) == 1


def test_ditto_marks_in_two_rows_running_hide_no_patient(tmp_path):
    rows = [f"""{row},{'"' if n in (7, 8) else "none"}""" for n, row in enumerate(ROWS)]
    with pytest.raises(InputError, match="line 9 opens a quote"):
        read_bytes(tmp_path, "\n".join([f"{HEADER},note", *rows]))


def test_further_headers_are_no_patients(tmp_path):
    lines = [HEADER, "id,age,level,gender,result", "CDE_ID:,CDE_ID:2,,,CDE_ID:5", *ROWS, HEADER]
    frame, excluded = read_bytes(tmp_path, "\n".join(lines))
    assert (len(frame), excluded["line"].tolist()) == (60, [2, 3, 64])


def worded(female, male, text=TEXT):
    return text.replace("female", female).replace("male", male)


@pytest.mark.parametrize("label", [None, "shift_jis", "SJIS", "cp932"])
def test_japanese_is_read_as_windows_writes_it(tmp_path, label):
    content = worded("①女性", "㈱男性").encode("cp932")
    assert set(read_bytes(tmp_path, content, encoding=label)[0]["sex"]) == {"①女性", "㈱男性"}


@pytest.mark.parametrize(
    ("encoding", "words"),
    [("gbk", "女男"), ("gbk", "否是"), ("cp949", "여남"), ("cp1251", ("жен", "муж"))],
)
def test_too_few_words_to_tell_the_alphabet_name_the_encoding(tmp_path, encoding, words):
    content = worded(*words).encode(encoding)
    with pytest.raises(InputError, match=r"'sex'.*data\.encoding"):
        read_bytes(tmp_path, content)
    assert set(read_bytes(tmp_path, content, encoding=encoding)[0]["sex"]) == set(words)
    assert len(read_bytes(tmp_path, content, features=["age"])[0]) == 60


@pytest.mark.parametrize(("own", "words"), [("gbk", "女男"), ("cp1251", ("жен", "муж"))])
def test_a_new_file_is_read_in_the_models_encoding_before_any_guess(tmp_path, own, words):
    (tmp_path / "own.csv").write_bytes(worded(*words, clinic().to_csv()).encode(own))
    study = parse(settings(tmp_path / "own.csv", {"encoding": own}))
    model = saved_model(study, cleaned(study)[0], tmp_path / "model")[0]
    for encoding in (own, "utf-8", "utf-16"):  # 女 in GBK is valid UTF-8 too
        (tmp_path / "new.csv").write_bytes(f"age,marker,sex\n60,3,{words[0]}\n".encode(encoding))
        assert model.predict_file(tmp_path / "new.csv")["status"].tolist() == ["ok"], encoding


def test_a_model_of_a_utf_16_file_reads_a_new_file_in_a_code_page(tmp_path):
    (tmp_path / "own.csv").write_text(clinic().to_csv(), encoding="utf-16")
    study = parse(settings(tmp_path / "own.csv"))
    model = saved_model(study, cleaned(study)[0], tmp_path / "model")[0]
    (tmp_path / "new.csv").write_text("id,age,marker,sex\nMüller,60,3.5,male\n", encoding="cp1252")
    assert model.predict_file(tmp_path / "new.csv")["id"].tolist() == ["Müller"]


def coded(tmp_path, codes, others=range(55, 110), **data):
    frame = clinic(120).assign(marker=[*codes, *np.resize(others, 120 - len(codes))])
    return study_on(frame, tmp_path, data={"missing": "drop"} | data)[1]


@pytest.mark.parametrize(("first", "second"), [(-99, -96), (-8, -1), (996, 999), (7777, 9998)])
def test_each_code_for_missing_needs_its_own_decision(tmp_path, first, second):
    codes = [first] * 3 + [second]
    with pytest.raises(InputError, match=f"holds {first}, {second} in 4 rows"):
        coded(tmp_path, codes)
    declared = {"missing_values": {"marker": [first]}}
    with pytest.raises(InputError, match=rf"holds {second} in .*missing_values.*real_values"):
        coded(tmp_path, codes, **declared)
    assert len(coded(tmp_path, codes, missing_values={"marker": [first, second]})) == 116
    assert len(coded(tmp_path, codes, **declared, real_values={"marker": [second]})) == 117


@pytest.mark.parametrize(
    "values",
    [range(-5, 5), range(-2, 30), range(-12, 12), [-1, 1], np.arange(-9, 40) / 2, range(85, 101)],
    ids=["sedation", "base excess", "through -9", "effect coding", "halves", "saturation"],
)
def test_a_scale_that_runs_through_a_code_is_real(tmp_path, values):
    assert len(coded(tmp_path, [], values)) == 120
