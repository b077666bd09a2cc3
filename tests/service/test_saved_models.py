import hashlib
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import NUMERIC, clinic, saved_model, study_on

import selcp
from selcp.cli.main import main
from selcp.model.training import fit

FOREST = {"kind": "sklearn", "estimator": "RandomForestClassifier", "params": {"n_estimators": "5"}}
STAGES = {"outcome": "stage", "event": ["middle", "late"]}
STUDIES = {
    "defaults": {},
    "kde": {
        "model": {"kind": "kde"},
        "pca": {},
        "conformal": {"scores": "density", "smoothing": True},
    },
    "full": {
        "model": {"kind": "kde", "bandwidth": 4, "scaling": "sqrt_n"},
        "conformal": {"methods": "full"},
    },
    "forest": {"model": FOREST, "data": STAGES, "risk": {"source": "model"}},
    "boosting": {
        "model": {
            "kind": "sklearn",
            "estimator": "HistGradientBoostingRegressor",
            "params": {"max_iter": 5},
        },
        "data": NUMERIC,
    },
    "neighbours": {
        "model": {"kind": "sklearn", "estimator": "sklearn.neighbors.KNeighborsClassifier"}
    },
    "outside model": {"model": {"kind": "column", "column": "p"}, "calls": {"rule_in": 0.2}},
    "outside numbers": {"model": {"kind": "column", "column": "grade"}, "data": NUMERIC},
    "published": {"risk": {"intercept": -6, "coefficients": {"age": 0.1, "grade": 0.1}}},
    "top k of ties": {"risk": {"column": "grade"}, "selection": {"rule": "top_k", "k": 11}},
    "pooled": {"selection": {"rule": "top_share", "share": 0.4, "of": "pooled"}, "data": NUMERIC},
    "share of calibration": {
        "risk": {"column": "grade"},
        "selection": {"rule": "top_share", "share": 0.4, "of": "calibration"},
    },
    "tiers": {"selection": {"rule": "tiers", "cuts": [0.3, 0.6]}, "conformal": {"delta": 0.2}},
    "sensitivity": {
        "selection": {"rule": "sensitivity", "target": 0.9},
        "split": {"test": {"ill": 9, "well": 50}},
    },
    "low end": {"data": NUMERIC, "selection": {"rule": "threshold", "value": 9, "end": "low"}},
    "subgroups": {"subgroups": ["SEX", "stage"], "conformal": {"within_subgroups": True}},
}


@pytest.mark.parametrize("name", STUDIES)
def test_a_saved_model_reproduces_the_test_predictions(tmp_path, name):
    frame = clinic()
    frame.loc[300:, "id"] = frame["id"][:100].to_numpy()
    study, cohort, _ = study_on(frame, tmp_path, **STUDIES[name])
    model, expected, fitted = saved_model(study, cohort, tmp_path / "model")
    new = frame[fitted.split.test].assign(extra=1).iloc[:, ::-1]
    found = model.predict(new).query("status == 'ok' and not warning.str.contains('check')")
    expected = expected[np.isin(expected["row"] - 1, found.index)]
    assert len(found) > 50
    for column in expected.columns.drop(["row", "line"]):
        assert found[column].map(str).tolist() == expected[column].map(str).tolist(), column
    if study.rule.basis != "batch":
        alone = pd.concat(model.predict(new.loc[[i]]) for i in found.index[:10])
        shown = expected.columns.difference(["row", "line"])
        pd.testing.assert_frame_equal(alone[shown].map(str), found[shown][:10].map(str))
    assert model.predict(new.assign(age="?", p="?", grade="?"))["risk"].isna().all()
    assert model.predict(new[:0]).empty


def test_a_lower_direction_mirrors_a_higher_one(tmp_path):
    answers = []
    for direction, sign in (("higher", 1), ("lower", -1)):
        blocks = {
            "risk": {"column": "grade", "direction": direction},
            "selection": {"rule": "tiers", "cuts": sorted([2 * sign, 4 * sign])},
            "calls": {"rule_in": 0.3, "rule_out": 0.3},
        }
        study, cohort, _ = study_on(
            clinic(1500).eval(f"grade = grade * {sign}"), tmp_path, **blocks
        )
        answers.append(saved_model(study, cohort, tmp_path / direction)[1].drop(columns="risk"))
    pd.testing.assert_frame_equal(*answers)
    assert answers[0]["call"].nunique() == answers[0]["side"].nunique() == 3


@pytest.fixture
def folder(tmp_path):
    frame = clinic().replace({"ill": "=ill()"})
    data = {"event": "=ill()", "missing_values": {"marker": [0]}}
    saved_model(*study_on(frame, tmp_path, data=data)[:2], tmp_path / "model")
    return tmp_path / "model"


def test_every_row_comes_back_in_order_with_its_status(folder):
    new = pd.DataFrame(
        [
            [60, 3, " Male"],
            [None, 3, "male"],
            [60, 0, "male"],
            ["old", 3, "male"],
            [60, 3, "x"],
            [5, 3, "male"],
            [60, 300, "male"],
        ],
        columns=["AGE", "marker", "sex"],
        index=list("gfedcba"),
    )
    found = selcp.load(folder).predict(new)
    assert found.index.equals(new.index)
    assert found["status"].tolist() == [
        "ok",
        "missing age",
        "missing marker",
        "not a finite number in age: 'old'",
        "unseen category in sex: 'x'",
        *("nothing is ruled out: " + found["warning"][-2:]),
    ]
    assert found["size"].fillna(0).tolist()[1:] == [0, 0, 0, 0, 2, 2]
    assert found[["prediction", "confidence", "probability"]][1:].isna().all(axis=None)
    assert [text.split(" is far")[0] for text in found["warning"]] == [""] * 5 + ["age", "marker"]


def test_imputed_values_are_flagged(tmp_path):
    study, cohort, _ = study_on(clinic(), tmp_path, data={"missing": "impute"})
    found = saved_model(study, cohort, tmp_path / "model")[0].predict(clinic(1).assign(age=np.nan))
    assert found.loc[0, ["status", "unknown"]].tolist() == ["ok", "age"]


def test_spreadsheet_output_holds_text_and_no_formula(folder, tmp_path):
    ids = ["=1+1", "{=A1}", "@x", "+a", "007", "病人"]
    clinic(6).assign(id=ids, age=80, marker=6).to_csv(tmp_path / "new.csv", index=False)
    for name in ("out.xlsx", "out.csv"):
        main(["predict", str(folder), str(tmp_path / "new.csv"), "-o", str(tmp_path / name)])
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [cell.value for cell in sheet["A"]] == ["id", *ids]
    assert not any(cell.data_type == "f" for row in sheet for cell in row)
    written = pd.read_csv(tmp_path / "out.csv", dtype=str)
    assert written["id"].tolist() == ["'=1+1", "{=A1}", "'@x", "'+a", "007", "病人"]
    assert set(written["prediction"]) == {"'=ill()"}


def test_output_never_replaces_the_input(folder, tmp_path):
    new = tmp_path / "cohort.csv"
    before = new.read_bytes()
    (tmp_path / "alias.csv").symlink_to(new)
    for output in (new, tmp_path / "alias.csv", folder / "calibration.parquet"):
        with pytest.raises(SystemExit, match=r"input file|inside the model"):
            main(["predict", str(folder), str(new), "-o", str(output)])
    assert new.read_bytes() == before


@pytest.mark.parametrize(
    "name", ["manifest.json", "model.json", "calibration.parquet", "predictor/predictor.json"]
)
def test_a_damaged_folder_is_refused(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-9])
    with pytest.raises(selcp.InputError, match="is damaged"):
        selcp.load(folder)
    (folder / name).unlink()
    with pytest.raises(selcp.InputError, match=name):
        selcp.load(folder)


def test_a_newer_format_is_refused(folder):
    (folder / "manifest.json").write_text('{"format": 99}')
    with pytest.raises(selcp.InputError, match="upgrade selcp"):
        selcp.load(folder)


def test_a_predictor_whose_scores_have_moved_is_refused(folder):
    file, manifest = (
        folder / "predictor/predictor.json",
        json.loads((folder / "manifest.json").read_text()),
    )
    file.write_text(file.read_text().replace("0.0", "0.01"))
    manifest["sha256"]["predictor/predictor.json"] = hashlib.sha256(file.read_bytes()).hexdigest()
    (folder / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(selcp.InputError, match="no longer gives the scores"):
        selcp.load(folder)


def test_a_minus_beside_a_plus_is_a_result_and_not_a_gap(tmp_path):
    frame = clinic().replace({"male": "+", "female": "-"})
    study, cohort, excluded = study_on(frame, tmp_path)
    assert excluded.empty
    model = saved_model(study, cohort, tmp_path / "model")[0]
    assert set(model.predict(frame[frame["sex"] == "-"])["status"]) == {"ok"}


def test_without_an_id_an_empty_row_keeps_its_place(folder, tmp_path):
    (tmp_path / "new.csv").write_text("age,marker,sex\n,,\n80,5,male\n,,\n\n40,1,male\n,,\n")
    found = selcp.load(folder).predict_file(tmp_path / "new.csv")
    assert found["status"].tolist() == ["row is empty", "ok"] * 2
    assert found["line"].tolist() == [2, 3, 4, 6]
    assert (found["row"].tolist(), found["selected"].dropna().tolist()) == (
        [1, 2, 3, 4],
        [True, False],
    )


def test_the_studys_decimal_mark_settles_what_a_new_file_leaves_open(tmp_path):
    frame = clinic().eval("marker = 1000 * marker")
    model = saved_model(*study_on(frame, tmp_path, data={"decimal": ","})[:2], tmp_path / "model")[
        0
    ]
    (tmp_path / "new.tsv").write_text("age\tmarker\tsex\n60\t4.250\tmale\n60\t4250\tmale\n")
    assert model.predict_file(tmp_path / "new.tsv")["risk"].nunique() == 1


@pytest.mark.parametrize("outcome", [{}, NUMERIC])
def test_a_patient_who_is_mostly_imputed_has_nothing_ruled_out(tmp_path, outcome):
    study, cohort, _ = study_on(clinic(), tmp_path, data={"missing": "impute"} | outcome)
    new = pd.DataFrame({"age": [40, 40, None], "marker": [1, None, None], "sex": None})
    found = saved_model(study, cohort, tmp_path / "model")[0].predict(new)
    assert found["status"].str.endswith("more than half of the features are missing").tolist() == [
        False,
        True,
        True,
    ]
    assert found["size"][1:].eq(np.inf if outcome else 2).all() and found["status"][0] == "ok"


@pytest.mark.parametrize(("sign", "direction"), [(1, "higher"), (-1, "lower")])
def test_a_patient_flagged_by_an_outside_risk_is_never_cleared(tmp_path, sign, direction):
    frame = clinic(900).eval(f"p = {sign} * p")
    blocks = {"risk": {"column": "p", "direction": direction}, "selection": {"value": sign * 0.1}}
    model = saved_model(*study_on(frame, tmp_path, **blocks)[:2], tmp_path / "model")[0]
    found = model.predict(frame)
    assert set(found.query("selected")["set"].map(tuple)) == {("ill",), ("ill", "well")}
    assert "well" in set(found["prediction"])


def test_the_low_risk_end_can_be_cleared(tmp_path):
    study, cohort, _ = study_on(clinic(900), tmp_path, selection={"value": 0.3, "end": "low"})
    found = saved_model(study, cohort, tmp_path / "model")[1]
    assert "well" in set(found.query("selected")["prediction"])


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_no_file_is_replaced_without_being_asked(folder, tmp_path, suffix):
    output = (tmp_path / "out").with_suffix(suffix)
    command = ["predict", str(folder), str(tmp_path / "cohort.csv"), "-o", str(output)]
    main(command)
    last_week = output.stat().st_ino, output.read_bytes()
    with pytest.raises(SystemExit, match="--overwrite"):
        main(command)
    assert (output.stat().st_ino, output.read_bytes()) == last_week
    main([*command, "--overwrite"])
    assert output.stat().st_ino != last_week[0]


def test_scoring_nobody_is_an_error_that_names_the_cause(folder, tmp_path):
    clinic(3).assign(sex="F").to_csv(tmp_path / "new.csv")
    with pytest.raises(SystemExit, match=r"nobody in the table .* unseen category in sex: 'F'"):
        main(["predict", str(folder), str(tmp_path / "new.csv"), "-o", str(tmp_path / "out.csv")])
    assert len(pd.read_csv(tmp_path / "out.csv")) == 3


def test_the_counted_visit_is_not_always_the_first(tmp_path):
    frame = clinic(300).loc[np.repeat(range(300), 2)].assign(outcome=["well", "ill"] * 300)
    study, cohort, _ = study_on(frame, tmp_path)
    assert cohort.is_event[fit(study, cohort, 0).split.counted].mean() == pytest.approx(
        0.5, abs=0.1
    )
