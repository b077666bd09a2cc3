"""Cells that mean one thing in one column, and another in the next."""

import numpy as np
import pandas as pd
import pytest
from helpers import cleaned, clinic, saved_model, settings, study_on

from selcp import InputError
from selcp.cohort.cohort import TEST
from selcp.study.refusals import parse


def with_marker(folder, cells, **data):
    frame = clinic(120).assign(marker=np.resize(np.array(cells, dtype=object), 120))
    return study_on(frame, folder, data={"missing": "drop"} | data)


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["-", "(+)", "4+"], ["(+)", "-", "4+"]),
        (["-", "Positive"], ["-", "Positive"]),
        (["-", "+1", "+2"], ["+1", "+2", "-"]),
        (["-", "18-64", "65+"], ["18-64", "65+"]),
        (["NA", "EU", "AS", "n/a"], ["AS", "EU", "NA"]),
        (["NA", "north", "south"], ["north", "south"]),
        (["NA", "SI", "NO"], ["NO", "SI"]),
        (["NA", "AA", "AG", "GG"], ["AA", "AG", "GG"]),
        (["AA", "Aa", "aA", "aa"], ["AA", "Aa", "aa"]),
        (["No", "No", "NO", "yes"], ["No", "yes"]),
        (["I", "II", "II", "ii", "III"], ["I", "II", "III"]),
        (["1a", "2a", "3a"], ["1a", "2a", "3a"]),
        (["none", "5 mg", "10 mg"], ["10 mg", "5 mg", "none"]),
    ],
    ids=str,
)
def test_a_column_decides_what_its_marks_mean(tmp_path, cells, levels):
    assert with_marker(tmp_path, cells)[1].layout.levels["marker"] == levels


def test_a_declared_mark_is_missing_whatever_is_beside_it(tmp_path):
    cohort = with_marker(tmp_path, ["NA", "EU", "AS"], missing_values={"marker": "NA"})[1]
    assert (len(cohort), cohort.layout.levels["marker"]) == (80, ["AS", "EU"])


def test_na_among_outcome_codes_needs_a_decision(tmp_path):
    frame = clinic(120).assign(outcome=["PD", "CR", "NA"] * 40)
    with pytest.raises(InputError, match=r"'NA'.*data\.missing_values"):
        study_on(frame, tmp_path, data={"event": "PD"})
    for marks, rows in (([], 120), (["NA"], 80)):
        data = {"event": "PD", "missing_values": {"outcome": marks}}
        assert len(study_on(frame, tmp_path, data=data)[1]) == rows


@pytest.mark.parametrize(
    "cells", [["-", "(+)", "4+"], ["NA", "EU", "AS"], ["AA", "Aa", "aa"], ["55%", "26 %", "7.5%"]]
)
def test_a_patient_alone_is_read_as_in_the_study(tmp_path, cells):
    model = saved_model(*with_marker(tmp_path, cells)[:2], tmp_path / "model")[0]
    new = pd.DataFrame({"age": 60, "sex": "male", "marker": cells})
    together = model.predict(new)["risk"].tolist()
    assert len(set(together)) == 3
    assert [model.predict(new[row : row + 1])["risk"].item() for row in range(3)] == together


@pytest.mark.parametrize(
    "cells",
    [["55%", "2.5 %", "?"], ["55 mmol/L", "2,5mmol/l", ""], ["55 years", "2.5 year", "NA"]],
)
def test_one_unit_throughout_is_dropped(tmp_path, cells):
    cohort = with_marker(tmp_path, cells)[1]
    assert (len(cohort), set(cohort["marker"])) == (80, {55, 2.5})


@pytest.mark.parametrize("cells", [["70 kg", "80 kg", "154 lb"], ["55%", "60%", "0.55"]])
def test_mixed_units_get_a_message(tmp_path, cells):
    with pytest.raises(InputError, match=rf"'marker' holds '{cells[2]}'.*like most of the column"):
        with_marker(tmp_path, cells)


def test_a_new_patient_must_have_the_studys_unit_or_none(tmp_path):
    model = saved_model(*with_marker(tmp_path, ["70 kg", "80 kg"])[:2], tmp_path / "model")[0]
    found = model.predict(clinic(3).assign(age=60, sex="male", marker=["75kg", "75", "75 lb"]))
    assert found["status"].tolist() == ["ok", "ok", "not a number of kg in marker: '75 lb'"]
    assert found["risk"][0] == found["risk"][1]


def model_from_text(folder, **form):
    clinic().eval("marker = 1000.5 * marker").to_csv(folder / "old.csv", index=False, **form)
    study = parse(settings(folder / "old.csv"))
    return saved_model(study, cleaned(study)[0], folder / "model")[0]


def risks(model, folder, *markers, sep=";", **options):
    rows = [("age", "marker", "sex"), *(("60", marker, "male") for marker in markers)]
    (folder / "new.csv").write_text("\n".join(map(sep.join, rows)))
    return model.predict_file(folder / "new.csv", **options)["risk"].tolist()


@pytest.mark.parametrize(("decimal", "meant"), [(",", "4500"), (".", "4.5")])
@pytest.mark.parametrize("sep", [";", "\t"])
def test_the_detected_decimal_mark_is_saved(tmp_path, sep, decimal, meant):
    model = model_from_text(tmp_path, sep=sep, decimal=decimal)
    expected = risks(model, tmp_path, meant, sep=sep)[0]
    assert risks(model, tmp_path, "4.500", sep=sep)[0] == expected
    assert risks(model, tmp_path, "4.500", f"2{decimal}5", sep=sep)[0] == expected
    frame = pd.DataFrame({"age": [60], "marker": "4.500", "sex": "male"})
    assert model.predict(frame)["risk"][0] == expected


def test_a_batch_never_overrules_the_saved_mark_unasked(tmp_path):
    model = model_from_text(tmp_path, sep=";", decimal=",")
    with pytest.raises(InputError, match=r"'4\.500'.*--decimal"):
        risks(model, tmp_path, "4.500", "2.5")
    small = risks(model, tmp_path, "4,5")[0]
    assert risks(model, tmp_path, "4.500", "2.5", decimal=".")[0] == small
    assert risks(model, tmp_path, "4.500", "2.5", sep=",")[0] == small
    typed = pd.DataFrame({"age": 60, "marker": [4.501], "sex": "male"})
    assert model.predict(typed)["risk"][0] == risks(model, tmp_path, "4,501")[0]


def test_an_unused_column_casts_no_doubt_on_the_decimal_mark(tmp_path):
    frame = clinic().assign(age=["60,5", "70"] * 200, marker=["1,234", "2,500"] * 200)
    assert study_on(frame, tmp_path)[1]["marker"][0] == 1.234


@pytest.mark.parametrize("rounded", ["1.23450E+11", "1,23E+08", "1.2345e+17"])
def test_ids_that_a_spreadsheet_rounded_are_refused(tmp_path, rounded):
    with pytest.raises(InputError, match=r"rounded.*as text") as error:
        study_on(clinic().replace({"0007": rounded}), tmp_path)
    assert repr(rounded) in str(error.value)


@pytest.mark.parametrize("exact", ["1e+05", "1.23456789012E+11", "12E4"])
def test_other_ids_with_an_e_are_kept(tmp_path, exact):
    assert study_on(clinic().replace({"0007": exact}), tmp_path)[1].ids[7] == exact


@pytest.mark.parametrize("code", [999, -99, 9999])
def test_a_code_for_missing_needs_a_decision(tmp_path, code):
    cells = [code, *range(50, 69)]
    with pytest.raises(InputError, match=rf"'marker' holds {code} in 6 rows.*missing_values"):
        with_marker(tmp_path, cells)
    assert len(with_marker(tmp_path, cells, missing_values={"marker": []})[1]) == 120
    assert len(with_marker(tmp_path, cells, missing_values={"marker": [code]})[1]) == 114


@pytest.mark.parametrize(
    "cells", [[999, 150, 700], [99, 88, 90], [1000, 50, 60], [999, *range(119)]], ids=range(4)
)
def test_a_value_that_is_near_others_unusual_or_single_is_real(tmp_path, cells):
    assert with_marker(tmp_path, cells)[1]["marker"][0] == cells[0]


def test_excels_serial_dates(tmp_path):
    visits = [45291, "45292.5", "2023-12-31", "2024-01-01"] * 100  # 45292 is 1 January 2024
    split = {"column": "visit", "from": "2024-01-01"}
    cohort = study_on(clinic().assign(visit=visits), tmp_path, split=split)[1]
    assert (cohort.given_parts == TEST).tolist() == [False, True] * 200
