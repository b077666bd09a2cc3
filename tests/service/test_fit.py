"""`selcp.fit`. The tests of whole runs set it beside the models that they saved."""

import pandas as pd
import pytest
from helpers import NUMERIC, TIMED, clinic, followed, settings, write_study

import selcp
from selcp import InputError

STUDY = {"data": {"id": "id", "outcome": "outcome", "event": "ill", "features": ["age", "marker"]}}
NEW = followed(300, seed=1).assign(id=lambda frame: "new" + frame["id"])


@pytest.mark.parametrize("data", [{}, NUMERIC, TIMED])
def test_it_predicts_checks_and_saves_and_writes_nothing_else(tmp_path, monkeypatch, data):
    monkeypatch.chdir(tmp_path)
    model = selcp.fit(followed(), settings("nowhere.csv", data=data))
    assert model.check(NEW).risk_model["n"].max() == 300
    assert not list(tmp_path.iterdir())
    model.save("model")
    pd.testing.assert_frame_equal(selcp.load("model").predict(NEW), model.predict(NEW))


def test_only_the_rows_kept_back_can_check_it():
    frame = clinic(600).set_axis([7] * 600)
    frame.iloc[:10, frame.columns.get_loc("age")] = None
    before, model = frame.copy(), selcp.fit(frame, STUDY)
    assert model.notes == ["Left out 10 of 600 rows: missing age."]
    assert model.check(frame[model.in_test]).risk_model["n"].max() == model.in_test.sum() == 118
    with pytest.raises(InputError, match="trained or calibrated"):
        model.check(frame)
    pd.testing.assert_frame_equal(frame, before)


def test_a_study_files_split_is_found_beside_it(tmp_path):
    frame = clinic()
    parts = ["train"] * 200 + ["calibration"] * 150 + ["test"] * 50
    pd.DataFrame({"row": range(1, 401), "part": parts}).to_csv(tmp_path / "parts.csv", index=False)
    model = selcp.fit(frame, str(write_study(tmp_path, settings(split={"file": "parts.csv"}))))
    assert model.in_test.tolist() == [part == "test" for part in parts]
    assert "given, not drawn" in model.notes[0]


@pytest.mark.parametrize(
    ("kind", "event"), [(bool, True), (int, 1), (float, 1), ("category", True)]
)
def test_an_event_is_named_as_the_frame_holds_it(kind, event):
    frame = clinic()
    typed = frame.assign(outcome=(frame["outcome"] == "ill").astype(kind))
    found = selcp.fit(typed, {"data": STUDY["data"] | {"event": event}}).predict(NEW)
    assert found["risk"].corr(NEW["p"]) > 0.95


def test_a_dict_means_what_the_same_study_file_does(tmp_path):
    params = {"n_estimators": 5, "max_depth": None, "bootstrap": False, "ccp_alpha": 1e-08}
    forest = {"kind": "sklearn", "estimator": "RandomForestClassifier", "params": params}
    study, frame = settings(model=forest, conformal={"smoothing": True}), clinic()
    from_file = selcp.fit(frame, write_study(tmp_path, study))
    study["data"]["features"] = frame.columns[1:4]
    from_dict = selcp.fit(frame, study)
    pd.testing.assert_frame_equal(
        *(model.predict(NEW).drop(columns="model_id") for model in (from_dict, from_file))
    )
    assert params.items() <= from_dict.model.scorer.predictor.estimator.get_params().items()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((STUDY, clinic()), "a DataFrame and then the study"),
        ((clinic(), {"outcome": "outcome"}), "needs a data block"),
        ((clinic(), STUDY | {"modell": {}}), "did you mean 'model'"),
        ((clinic(), "absent.yaml"), "absent.yaml"),
        ((clinic().drop(columns="age"), STUDY), "'age'"),
        ((clinic(), STUDY | {"risk": {"column": "grade"}}), "default threshold of 0.5"),
    ],
)
def test_it_refuses_what_a_run_would(arguments, message):
    with pytest.raises(InputError, match=message):
        selcp.fit(*arguments)


def test_a_model_prints_as_a_few_lines_and_shows_as_a_table_of_text():
    frame = clinic().rename(columns={"age": "<b>age"})
    model = selcp.fit(frame, settings(data={"features": ["<b>age"]}, calls={"rule_out": 0.3}))
    headings = [line.split(": ")[0] for line in repr(model).splitlines()]
    assert headings == ["Model", "Predicts", "Selects", "Calls", "Guarantee"]
    assert "from <b>age" in repr(model) and "from &lt;b&gt;age" in model._repr_html_()
