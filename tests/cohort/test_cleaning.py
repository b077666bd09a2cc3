import numpy as np
import pandas as pd
import pytest
from helpers import NUMERIC, cleaned, clinic, run_once, saved_model, settings, study_on

from selcp import InputError
from selcp.cohort.cohort import TEST, Cohort
from selcp.files.parquet import write_parquet
from selcp.model.training import fit
from selcp.study.refusals import parse


def edited(**cells):
    frame = clinic().astype(object)
    for column, (row, value) in cells.items():
        frame.loc[row, column] = value
    return frame


def test_every_row_left_out_has_its_reason(tmp_path):
    frame = edited(
        age=(1, "N/A"), marker=(2, "0.0"), outcome=(3, "?"), id=(4, ""), sex=(5, "unknown")
    )
    marks = {"marker": [0], "sex": "Unknown"}
    _, cohort, excluded = study_on(frame, tmp_path, data={"missing_values": marks})
    reasons = ["age", "marker", "outcome", "id", "sex"]
    assert excluded.to_dict("list") == {
        "row": [2, 3, 4, 5, 6],
        "line": [3, 4, 5, 6, 7],
        "reason": [f"missing {r}" for r in reasons],
    }
    assert sorted([*cohort.rows, *excluded["row"]]) == list(range(1, 401))


@pytest.mark.parametrize(
    ("frame", "blocks", "message"),
    [
        (edited(age=(6, "fifty")), {}, r"row 7 \(line 8\), column 'age' holds 'fifty'"),
        (edited(age=(6, "inf")), {}, "not a finite number"),
        (edited(age=(6, "1e999")), {}, "not a finite number"),
        (edited(stay=(6, "long")), {"data": NUMERIC}, "column 'stay' holds 'long'"),
        (clinic().assign(sex=[f"n{i // 3}" for i in range(400)]), {}, "like a name"),
        (clinic().assign(age=50), {}, "'age' is constant"),
        (clinic().assign(age=np.nan), {}, "400 for: missing age"),
        (clinic().assign(outcome="ill"), {}, "only one class"),
        (clinic(), {"data": {"event": "sick"}}, "no patient has the outcome 'sick'"),
        (clinic(), {"data": {"event": None}}, r"'ill', 'well'; set data\.event"),
        (clinic(), {"data": {"event": "1", "outcome": "stay"}}, "past the limit of 50"),
        (clinic(), {"data": {"labels": {"ill": "ill"}}}, "'well', which data.labels does not"),
        (clinic(), {"data": {"id": None, "features": None}}, "'id' looks like an id"),
        (
            clinic().assign(phone=np.random.default_rng(0).integers(10**9, 10**10, 400)),
            {"data": {"features": None}},
            "'phone' looks like an id",
        ),
        (clinic(), {"split": {"test": 400}}, "400 test patients.*only 400"),
        (clinic(), {"split": {"test": 398}}, "too few to fit on"),
        (clinic(), {"split": {"test": {"ill": 5}}}, "count for each of 'ill', 'well'"),
        (clinic(), {"split": {"calibration": 999}}, "only 320 are not tested"),
        (clinic(), {"split": {"column": "sex"}}, "not train, calibration or test"),
        (clinic(), {"pca": {"components": 4}}, "more than the 3 features"),
        (clinic().eval("p = 100 * p"), {"model": {"kind": "column", "column": "p"}}, "percent"),
        (clinic().eval("p = 1 - p"), {"risk": {"column": "p"}}, r"risk\.direction"),
        (
            clinic().assign(id="a", part=["test", "calibration"] * 200),
            {"split": {"column": "part"}},
            "two parts",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_ordinary_mistakes_name_their_cause(tmp_path, frame, blocks, message):
    with pytest.raises(InputError, match=message):
        study, cohort, _ = study_on(frame, tmp_path, **blocks)
        run_once(study, cohort, 0)


def test_a_patient_stays_in_one_part_and_counts_once(tmp_path):
    study, cohort, _ = study_on(clinic().assign(id=np.arange(400) // 4), tmp_path)
    split = fit(study, cohort, 1).split.to_frame(cohort).groupby(cohort.ids)
    assert set(split["part"].nunique()) == set(split["counted"].sum()) == {1}
    assert split["part"].first().value_counts().to_dict() == {
        "train": 48,
        "calibration": 32,
        "test": 20,
        "rest": 0,
        "folds": 0,
    }


def test_row_order_changes_no_answer(tmp_path):
    answers = []
    for frame in (clinic(), clinic().sample(frac=1, random_state=0)):
        study, cohort, _ = study_on(frame, tmp_path, conformal={"smoothing": True})
        table = run_once(study, cohort, 5).frame(("selective", "posterior"))
        answers.append(table.set_index("id").sort_index()[["risk", "p_ill", "p_well"]])
    pd.testing.assert_frame_equal(*answers, atol=1e-8)


def test_nothing_is_fitted_on_test_or_calibration_rows(tmp_path):
    frame = clinic()
    frame.loc[::7, "marker"] = np.nan
    blocks = {"data": {"missing": "impute"}, "pca": {}, "model": {"kind": "kde"}}
    study, cohort, _ = study_on(frame, tmp_path, **blocks)
    before = fit(study, cohort, 3)
    frame.loc[~before.split.train, ["age", "marker"]] *= 3
    after = fit(study, study_on(frame, tmp_path, **blocks)[1], 3)
    assert (after.model.scorer.encoder, after.model.scorer.risk) == (
        before.model.scorer.encoder,
        before.model.scorer.risk,
    )
    assert (
        after.model.scorer.predictor.densities.bandwidth
        == before.model.scorer.predictor.densities.bandwidth
    )
    assert before.model.scorer.encoder.fill[1] == pytest.approx(
        frame["marker"][before.split.train].median()
    )


def test_test_counts_by_label_bring_their_weights(tmp_path):
    study, cohort, _ = study_on(clinic(), tmp_path, split={"test": {"ill": 10, "well": 40}})
    ill = cohort.is_event.sum()
    expected = [0.2 / ((ill - 10) / 350), 0.8 / ((400 - ill - 40) / 350)]
    assert fit(study, cohort, 0).model.policy.label_weights == pytest.approx(expected)


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_patients_line_is_where_the_file_shows_them(tmp_path, suffix):
    frame = edited(age=(1, None)).rename(columns={"grade": "line"})
    path = tmp_path / f"file.{suffix}"
    if suffix == "csv":
        path.write_text("Ward 3\n\n\n" + frame.to_csv(index=False))
    else:
        frame.to_excel(path, startrow=3, startcol=2, index=False)
    study = parse(settings(path, {"features": ["age", "line"]}))
    cohort, excluded = cleaned(study)
    assert excluded[["row", "line"]].to_numpy().tolist() == [[2, 6]]
    write_parquet(cohort.to_frame(), tmp_path / "clean", {"layout": cohort.layout.settings()})
    stored = Cohort.read(tmp_path / "clean")
    assert stored["line"].tolist() == frame["line"].drop(1).tolist()
    model, tested, _ = saved_model(study, stored, tmp_path / "model")
    for answers in (tested, model.predict_file(path)):
        assert answers["line"].tolist() == (answers["id"].astype(int) + 5).tolist()


DAYS = pd.date_range("2023-01-01", periods=400)
BY_DATE = {"column": "visit", "from": "2024-01-01"}


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y %H:%M", "%d %b %Y"])
def test_a_split_by_date_in_any_spelling(tmp_path, form):
    study, cohort, _ = study_on(clinic().assign(visit=DAYS.strftime(form)), tmp_path, split=BY_DATE)
    assert cohort.rows[cohort.given_parts == TEST].tolist() == list(range(366, 401))
    assert "measured, not guaranteed" in study.caveats[0]


def test_dates_that_could_be_either_way_round_need_their_format(tmp_path):
    frame = clinic().assign(visit=["01/02/2023", "03/04/2024"] * 200)
    with pytest.raises(InputError, match=r"either way round; set data\.date_format"):
        study_on(frame, tmp_path, split=BY_DATE)
    cohort = study_on(frame, tmp_path, split=BY_DATE, data={"date_format": "%d/%m/%Y"})[1]
    assert (cohort.given_parts == TEST).sum() == 200


def test_a_held_out_patient_is_not_also_trained_on(tmp_path):
    frame = edited(id=(0, "0399")).assign(visit=DAYS)
    assert study_on(frame, tmp_path, split=BY_DATE)[2]["row"].tolist() == [1]
