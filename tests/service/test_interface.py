"""The answers of `POST /predict` and of the form."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from helpers import NUMERIC, ROOT, TIMED, followed, settings
from serving import NEW, SOUND, asked, check_against, model_in

import selcp
from selcp.cli.main import main
from selcp.server.app import workbook
from selcp.server.form import answer_form
from selcp.server.patients import Refusal, ServedModel
from selcp.server.schema import openapi

STUDIES = {
    "classes": {"calls": {"rule_in": 0.2, "rule_out": 0.2}},
    "several classes": {"data": {"outcome": "stage", "event": ["middle", "late"]}},
    "number": {"data": NUMERIC},
    "time": {"data": TIMED},
    "worst case": {"data": TIMED, "conformal": {"censoring": "worst_case"}},
    "kde": {"model": {"kind": "kde"}, "pca": {}, "conformal": {"smoothing": True}},
    "forest": {
        "model": {
            "kind": "sklearn",
            "estimator": "ExtraTreesClassifier",
            "params": {"n_estimators": 5},
        }
    },
    "outside model": {"model": {"kind": "column", "column": "p"}, "data": {"features": None}},
    "subgroups": {"subgroups": ["STAGE"], "conformal": {"within_subgroups": True}},
    "tiers": {"selection": {"rule": "tiers", "cuts": [0.2, 0.6], "end": "low"}},
    "top k": {"selection": {"rule": "top_k", "k": 5}},
}


def faults(served, *patients):
    with pytest.raises(Refusal) as refusal:
        asked(served, *patients)
    return {fault.place[1:]: fault.cause for fault in refusal.value.faults}


def as_json(cell):
    if isinstance(cell, np.ndarray):
        return cell.tolist()
    return None if pd.isna(cell) or cell in (np.inf, -np.inf) else cell


@pytest.mark.parametrize("name", STUDIES)
def test_the_answers_are_the_commands_and_fit_the_schema(tmp_path, monkeypatch, name):
    served, frame = ServedModel(model_in(tmp_path, **STUDIES[name])), NEW.copy()
    frame.loc[3, "marker"] = 400
    monkeypatch.chdir(tmp_path)
    frame.to_csv("new.csv", index=False)
    main(["predict", "model", "new.csv", "-o", "out.parquet"])
    expected = pd.read_parquet("out.parquet").drop(columns="line")
    patients = frame.to_dict("records")
    reply, schema = asked(served, *patients), openapi(served, False)
    assert reply["model_id"] == served.saved.model_id
    for patient, answer, row in zip(
        patients, reply["answers"], expected.to_dict("records"), strict=True
    ):
        check_against(schema, "Patient", patient)
        check_against(schema, "Answer", answer)
        assert answer.keys() == schema["components"]["schemas"]["Answer"]["properties"].keys()
        for column, value in row.items():
            assert answer[column] == as_json(value), column
    if not served.not_alone:
        for number in (0, 3):
            shown = answer_form(
                served, {key: str(value) for key, value in patients[number].items()}
            )
            assert shown["view"]["sentence"] == reply["answers"][number]["answer"]


@pytest.mark.parametrize(
    "model",
    sorted(ROOT.glob("tests/fixtures/format-*/*/")),
    ids=lambda path: f"{path.parent.name}-{path.name}",
)
def test_models_of_earlier_releases_are_served(model):
    served, table = ServedModel(selcp.load(model)), pd.read_csv(model.parent / "new.csv", dtype=str)
    patients = (
        table[served.saved.predict(table)["status"] == "ok"][:12].fillna("").to_dict("records")
    )
    for answer in asked(served, *patients)["answers"]:
        check_against(openapi(served, False), "Answer", answer)
    assert served.not_alone or answer_form(served, patients[0])["view"]


def test_each_bad_value_is_named_with_its_patient_and_cause(served):
    wrong = {"age": "old", "marker": None, "sex": "F"}
    assert faults(served, SOUND, wrong, SOUND | {"age": 1e999}) == {
        (1, "age"): "not a finite number in age: 'old'",
        (1, "marker"): "missing marker",
        (1, "sex"): "unseen category in sex: 'F'",
        (2, "age"): "not a finite number in age: 'inf'",
    }
    assert faults(served, {"age": [1], "sex": "male"}).keys() == {(0, "age"), (0, "marker")}
    assert "'markr'" in faults(served, {"AGE": 1, "markr": 2, "sex": "male"})[0, "marker"]


def test_a_decimal_comma_is_read_as_in_a_file(served):
    assert asked(served, SOUND | {"marker": "3,25"}) == asked(served, SOUND)
    marks = answer_form(served, SOUND | {"marker": "3,250"})["marks"]
    assert marks[0]["text"].startswith("Read as 3250. Marker is far outside")
    without_a_file = ServedModel(selcp.fit(followed(), settings()))
    assert "thousands" in faults(without_a_file, SOUND, SOUND | {"age": "6,100"})[1, "age"]


def test_an_absent_value_is_filled_in_and_named_whatever_else_is_sent(tmp_path):
    served = ServedModel(model_in(tmp_path, data={"missing": "impute"}))
    without = {"age": 61, "sex": "male"}
    assert asked(served, without) == asked(served, without | {"marker": None})
    assert asked(served, without)["answers"][0]["unknown"] == "marker"
    check_against(openapi(served, False), "Patient", without | {"ward": 3})
    assert asked(served, without | {"ward": 3}) == asked(served, without)
    for typed in ("", "-", "n/a"):  # on the form, only the box says that it is unknown
        reply = answer_form(served, SOUND | {"marker": typed})
        assert reply["view"] is None and "say that it is unknown" in reply["marks"][0]["text"]


@pytest.mark.parametrize(
    ("name", "variables"), [("size mm", {}), ("size (mm)", {}), ("size", {"size": {"unit": "mm"}})]
)
def test_a_number_may_have_its_fields_unit_and_no_other(tmp_path, name, variables):
    frame = followed().rename(columns={"marker": name})
    served = ServedModel(selcp.fit(frame, settings(data={"features": [name]}, variables=variables)))
    assert asked(served, {name: "4.5 mm"}) == asked(served, {name: 4.5})
    assert "not a number of mm" in faults(served, {name: "4.5 cm"})[0, name]


def test_a_unit_of_time_is_asked_for_in_the_plural():
    frame = followed().rename(columns={"marker": "Pack years"})
    served = ServedModel(selcp.fit(frame, settings(data={"features": ["Pack years"]})))
    assert answer_form(served, {"Pack years": ""})["marks"][0]["text"] == "Enter a number of years."
    assert "not a number of years" in faults(served, {"Pack years": "4 cm"})[0, "Pack years"]


def test_the_form_uses_the_studys_words_and_offers_yes_or_no():
    frame = followed().assign(smk=lambda rows: rows.index % 2, g=lambda rows: rows.index % 3)
    variables = {
        "age": {"label": "Age at entry", "unit": "years"},
        "g": {"levels": {0: "I", 1: "II", 2: "III"}},
    }
    served = ServedModel(
        selcp.fit(frame, settings(data={"features": ["age", "smk", "g"]}, variables=variables))
    )
    assert [(field.label, field.choices) for field in served.fields] == [
        ("Age at entry", {}),
        ("smk", {"0": "no", "1": "yes"}),
        ("g", {"0": "I", "1": "II", "2": "III"}),
    ]
    reply = answer_form(served, {"age": "95", "smk": "1", "g": "2"})
    assert (
        reply["marks"][0]["text"].startswith("Age at entry is above")
        and "<b>III</b>" in reply["view"]["details"]
    )


def test_a_gap_that_would_decide_the_rule_and_a_percentage_are_named(tmp_path):
    conditions = [{"from": 0.9}, {"column": "grade", "from": 5}]
    blocks = {
        "model": {"kind": "column", "column": "p"},
        "selection": {"rule": "any", "conditions": conditions},
    }
    served = ServedModel(model_in(tmp_path, data={"features": None}, **blocks))
    assert "would decide" in faults(served, {"p": 0.2, "grade": None})[0, "grade"]
    assert asked(served, {"p": 0.95, "grade": None})["answers"][0]["selected"]
    assert faults(served, {"p": 35, "grade": 2}) == {(0, "p"): "p should be from 0 to 1"}


def test_a_rule_that_ranks_a_batch_refuses_one_patient(tmp_path):
    served = ServedModel(model_in(tmp_path, **STUDIES["top k"]))
    assert "depends on the rest of the batch" in faults(served, SOUND)[()]
    twice = SOUND | {"id": "a"}
    assert "depends on the rest of the batch" in faults(served, twice, twice)[()]
    with pytest.raises(selcp.InputError, match="rest of the batch"):
        workbook(served, NEW[:1].to_csv().encode(), {})


def test_a_thousand_concurrent_requests_get_the_answers_that_they_get_alone(server, served):
    patients = followed(300, seed=6)[["id", *SOUND]].to_dict("records")
    # The batches are large enough to be answered on the server's other thread.
    batches = [[patient] for patient in patients[:98]] + [patients * 2, patients[::-1] * 2]
    alone = [asked(served, *batch) for batch in batches]
    with ThreadPoolExecutor(32) as clients:
        replies = list(clients.map(lambda batch: server.predict(*batch).json, batches * 10))
    assert replies == alone * 10


def test_a_value_with_no_logarithm_is_named(tmp_path):
    served = ServedModel(model_in(tmp_path, model={"kind": "logistic", "log": ["marker"]}))
    assert faults(served, SOUND, SOUND | {"marker": 0}).keys() == {(1, "marker")}
