"""`data.where`, `data.join_rows`, and patients with several stays."""

import numpy as np
import pandas as pd
import pytest
from helpers import TIMED, clinic, followed, saved_model, study_on

from selcp import InputError

FRAME = clinic().assign(seen=pd.date_range("2019-06-01", periods=400, freq="3D"))


def kept(folder, where, frame=FRAME):
    _, cohort, excluded = study_on(frame, folder, data={"where": where})
    return cohort.rows.tolist(), excluded["reason"].value_counts().to_dict()


def rows_of(mask):
    return (np.flatnonzero(mask) + 1).tolist()


def test_each_criterion_counts_the_rows_that_it_excludes(tmp_path):
    frame = FRAME.assign(age=FRAME["age"].mask(FRAME.index < 3))
    where = [{"column": "AGE", "from": 50, "to": 70}, {"column": "stage", "is": ["Early", "late"]}]
    rows, reasons = kept(tmp_path, where, frame)
    in_range = frame["age"].between(50, 70)
    assert rows == rows_of(in_range & (frame["stage"] != "middle"))
    assert reasons == {
        "missing AGE": 3,
        "AGE is under 50": (frame["age"] < 50).sum(),
        "AGE is over 70": (frame["age"] > 70).sum(),
        "stage is not Early or late": (in_range & (frame["stage"] == "middle")).sum(),
    }


@pytest.mark.parametrize(
    "limits", [{"from": "2020-01-01", "to": "2021-12-31"}, {"from": 2020, "to": 2021}]
)
def test_dates_take_a_day_or_a_year(tmp_path, limits):
    rows, _ = kept(tmp_path, {"column": "seen"} | limits)
    assert rows == rows_of(FRAME["seen"].dt.year.isin([2020, 2021]))


def test_an_excluded_row_may_hold_anything(tmp_path):
    meets = FRAME["stage"] == "middle"
    frame = FRAME.assign(
        marker=FRAME["marker"].astype(str).where(meets, "5 mg"),
        outcome=FRAME["outcome"].where(meets, "x"),
    )
    assert kept(tmp_path, [{"column": "stage", "is": "middle"}], frame)[0] == rows_of(meets)


@pytest.mark.parametrize(
    ("criterion", "message"),
    [
        ({"column": "sex", "is": "mal"}, "data.where: no row of 'sex' has 'mal'; did you mean"),
        ({"column": "sex", "from": 1}, "column 'sex' holds"),
        ({"column": "age", "from": 200}, "no row meets all of data.where"),
        ({"column": "age", "from": "old"}, "data.where.from should be a number, or a date"),
        ({"column": "age"}, "takes from, to or both"),
        ({"column": "years", "to": 3}, "no column 'years'"),
        ({"column": "seen", "to": 3}, "needs a date or a year"),
    ],
)
def test_a_criterion_that_cannot_be_meant_is_refused(tmp_path, criterion, message):
    with pytest.raises(InputError, match=message):
        kept(tmp_path, [criterion])


def test_a_code_for_missing_does_not_pass_a_criterion(tmp_path):
    frame = FRAME.assign(weight=[999, *range(60, 69)] * 40)
    with pytest.raises(InputError, match="holds 999"):
        kept(tmp_path, [{"column": "weight", "from": 62}], frame)


def test_a_split_from_a_number(tmp_path):
    frame = FRAME.assign(year=FRAME["seen"].dt.year)
    cohort = study_on(frame, tmp_path, split={"column": "year", "from": 2022})[1]
    assert (cohort.given_parts == 2).tolist() == (frame["year"] >= 2022).tolist()


RECORDS = pd.concat(
    [
        FRAME[["id", "age", "sex"]].assign(visit="first", marker=FRAME["marker"][5:]),
        FRAME[["id", "outcome"]].assign(visit="second", marker=9.0),
        FRAME[["id"]].assign(visit="third", outcome="ill"),
    ]
)


def test_outcomes_that_disagree_stop_the_study_until_the_rows_are_chosen(tmp_path):
    with pytest.raises(InputError, match=r"same record has another outcome.*data\.where"):
        study_on(RECORDS, tmp_path, data={"join_rows": True})
    where = [{"column": "visit", "is": ["first", "second"]}, {"column": "age", "to": 70}]
    _, cohort, excluded = study_on(RECORDS, tmp_path, data={"join_rows": True, "where": where})
    expected = FRAME.assign(marker=FRAME["marker"].mask(FRAME.index < 5, 9.0)).query("age <= 70")
    assert cohort.ids.tolist() == expected["id"].tolist()
    assert cohort["marker"].tolist() == expected["marker"].tolist()
    assert cohort.is_event.tolist() == (expected["outcome"] == "ill").tolist()
    assert len(excluded) + len(cohort) == len(RECORDS)


def test_records_need_an_id(tmp_path):
    with pytest.raises(InputError, match="has join_rows, so name"):
        study_on(RECORDS, tmp_path, data={"join_rows": True, "id": None})


def stays(gap):
    """Each patient's rows follow each other, `gap` days apart."""
    frame = followed(600).assign(id=np.random.default_rng(0).integers(0, 300, 600))
    stop = (frame["days"] + gap).groupby(frame["id"]).cumsum()
    left = pd.Timestamp("1990-01-01") + pd.to_timedelta(stop, "D")
    return frame.assign(stop=stop, left=left, came=left - pd.to_timedelta(frame["days"], "D"))


DATED = TIMED | {"time": {"from": "came", "to": "left"}, "missing_values": {"came": [], "left": []}}


@pytest.mark.parametrize("data", [DATED, TIMED], ids=["dates", "lengths"])
def test_separate_stays_are_repeated_patients(tmp_path, data):
    cohort = study_on(stays(40), tmp_path, data=data)[1]
    assert len(cohort) == 600 > len(set(cohort.patients))


@pytest.mark.parametrize("gap", [0, 1])
@pytest.mark.parametrize("data", [DATED, TIMED | {"time": "stop"}], ids=["dates", "running"])
def test_rows_that_touch_are_intervals(tmp_path, data, gap):
    with pytest.raises(InputError, match="ends an interval"):
        study_on(stays(gap), tmp_path, data=data)


def model_of(folder, frame, **blocks):
    return saved_model(*study_on(frame, folder, **blocks)[:2], folder / "model")[0]


def test_a_check_and_a_recalibration_apply_the_criteria_and_a_prediction_warns(tmp_path):
    where = [{"column": "age", "from": 55}, {"column": "stage", "is": ["early", "late"]}]
    model, new = model_of(tmp_path, FRAME, data={"where": where}), clinic(500, seed=1)
    eligible = (new["age"] >= 55) & (new["stage"] != "middle")
    checked, is_sound = model.check(new), model.predict(new)["status"] == "ok"
    assert checked.patients == (eligible & is_sound).sum() < len(new) / 2
    assert "data" not in set(checked.verdicts["question"]) and checked.unread < 3
    assert len(model.recalibrate(new).model.references) == pytest.approx(eligible.sum(), abs=2)
    without = model.check(new.drop(columns="stage"))
    assert without.patients == ((new["age"] >= 55) & is_sound).sum()
    assert any("no column 'stage'" in note for note in without.notes)
    warned = model.predict(new)["warning"].str.contains("unlike the study's patients")
    assert warned.tolist() == (~eligible).tolist()


def test_a_model_joins_the_rows_of_new_records(tmp_path):
    def in_parts(frame):
        return pd.concat([frame[["id", "age", "sex"]], frame[["id", "marker", "outcome"]]])

    model, new = model_of(tmp_path, in_parts(FRAME), data={"join_rows": True}), clinic(300, seed=1)
    scored = model.predict(in_parts(new))
    assert scored["risk"][:300].tolist() == model.predict(new)["risk"].tolist()
    assert set(scored["status"][300:]) == {"row was joined to the first of its record"}
    assert model.check(in_parts(new)).patients == 300
