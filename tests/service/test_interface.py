import asyncio
import io
import json
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import unquote

import jsonschema
import numpy as np
import pandas as pd
import pytest
from helpers import NUMERIC, ROOT, TIMED, followed, settings
from helpers import selcp as command
from serving import model_in, serving

import selcp
from selcp import limits
from selcp.cli.main import main
from selcp.server.app import predict, workbook
from selcp.server.form import answer_form
from selcp.server.guards import Access, Guarded
from selcp.server.patients import Refusal, ServedModel
from selcp.server.schema import openapi

SOUND = {"age": 61, "marker": 3.25, "sex": "male"}
NEW = followed(40, seed=5)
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


def asked(served, *patients):
    return json.loads(predict(served, json.dumps({"patients": patients}).encode()).body)


def faults(served, *patients):
    with pytest.raises(Refusal) as refusal:
        asked(served, *patients)
    return {fault.place[1:]: fault.cause for fault in refusal.value.faults}


def as_json(cell):
    if isinstance(cell, np.ndarray):
        return cell.tolist()
    return None if pd.isna(cell) or cell in (np.inf, -np.inf) else cell


def check_against(schema, name, value):
    jsonschema.validate(value, {"$ref": f"#/components/schemas/{name}"} | schema)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    model_in(folder := tmp_path_factory.mktemp("home"), conformal={"smoothing": True})
    return folder


@pytest.fixture(scope="module")
def served(home):
    return ServedModel(selcp.load(home / "model"))


@pytest.fixture(scope="module")
def server(home):
    with serving(home / "model") as running:
        yield running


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
            assert f">{reply['answers'][number]['answer']}</p>" in shown["result"]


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
    assert served.not_alone or answer_form(served, patients[0])["result"]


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
    assert marks[0]["text"].startswith("Read as 3250. marker is far outside")
    without_a_file = ServedModel(selcp.fit(followed(), settings()))
    assert "thousands" in faults(without_a_file, SOUND, SOUND | {"age": "6,100"})[1, "age"]


def test_an_unknown_value_is_filled_in_but_a_misspelt_name_is_not(tmp_path):
    served = ServedModel(model_in(tmp_path, data={"missing": "impute"}))
    without = {"age": 61, "sex": "male"}
    assert asked(served, without) == asked(served, without | {"marker": None})
    assert asked(served, without)["answers"][0]["unknown"] == "marker"
    assert faults(served, without | {"markr": 3}).keys() == {(0, "marker")}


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
        workbook(served, NEW[:1].to_csv().encode(), "csv")


BAD_BODIES = [
    *(
        b"",
        b"{",
        b"\xff\xfe",
        b"[]",
        b"null",
        b"[" * 100_000,
        b'{"patients": [{"age": "\\ud800"}]}',
    ),
    *({}, {"patients": []}, {"patients": SOUND}, {"patients": [1]}, {"patients": [{}]}),
    {"patients": [SOUND], "extra": 1},
    {"patients": [{}] * (limits.REQUEST_PATIENTS + 1)},
    {"patients": [SOUND | {"marker": 400}] * 30},
    *(
        {"patients": [SOUND | {name: value}]}
        for name in SOUND
        for value in (True, "", "\0", "x" * 5000, 10**400, float("nan"), {"a": 1}, "1e999")
    ),
]


def test_bad_input_gets_422_and_leaves_no_trace(server):
    schema = server.ask("/openapi.json").json
    for body in BAD_BODIES:
        reply = server.ask("/predict", body)
        assert reply.status == 422, str(body)[:80]
        check_against(schema, "Refusal", reply.json)
        assert server.ask("/answer", body).status in (200, 422)
    assert server.predict(SOUND | {"age": "old"}).json["detail"][0]["loc"] == [
        "body",
        "patients",
        0,
        "age",
    ]
    for value in (1e308, -1e308, 5e-324):
        assert server.predict(SOUND | {"marker": value, "age": -value}).status in (200, 422)
    for extension in ("csv", "xlsx", "parquet", "sav", "a.b"):
        for body in (b"", b"PK\x03\x04 no", bytes(range(256)), b"age,marker,sex\n"):
            assert server.ask(f"/workbook/{extension}", body).status == 422
    assert not list(Path(server.scratch).iterdir())


def test_a_spreadsheet_comes_back_as_the_commands_workbook(server, home, tmp_path):
    frame = NEW.assign(id=["=1+1", *NEW["id"][1:]], age=NEW["age"].mask(NEW.index == 2))
    frame.to_excel(tmp_path / "new.xlsx", index=False)
    main(
        [
            "predict",
            str(home / "model"),
            str(tmp_path / "new.xlsx"),
            "-o",
            str(tmp_path / "out.xlsx"),
        ]
    )
    reply = server.ask("/workbook/xlsx", (tmp_path / "new.xlsx").read_bytes())
    for sheet in (0, 1):
        pd.testing.assert_frame_equal(
            pd.read_excel(io.BytesIO(reply.body), sheet, engine="openpyxl"),
            pd.read_excel(tmp_path / "out.xlsx", sheet, engine="openpyxl"),
        )
    assert unquote(reply.headers["selcp-summary"]).startswith("Scored 39 of 40")
    assert not list(Path(server.scratch).iterdir())


def test_a_thousand_concurrent_requests_get_the_answers_that_they_get_alone(server, served):
    patients = followed(300, seed=6)[["id", *SOUND]].to_dict("records")
    # The batches are large enough to be answered on the server's other thread.
    batches = [[patient] for patient in patients[:98]] + [patients * 2, patients[::-1] * 2]
    alone = [asked(served, *batch) for batch in batches]
    with ThreadPoolExecutor(32) as clients:
        replies = list(clients.map(lambda batch: server.predict(*batch).json, batches * 10))
    assert replies == alone * 10


def test_only_its_own_host_and_origin_are_served_and_nothing_is_cached(server):
    port = server.address.partition(":")[2]
    for headers in ({}, {"host": f"localhost:{port}"}, {"origin": server.url.rstrip("/")}):
        assert server.predict(SOUND, **headers).status == 200
    for headers in [
        {"host": "clinic.example"},
        {"host": f"127.0.0.1.clinic.example:{port}"},
        {"host": "["},
        {"origin": "https://clinic.example"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
    ]:
        assert server.predict(SOUND, **headers).status == server.ask("/", **headers).status == 403
    for reply in (
        server.ask("/"),
        server.predict(SOUND),
        server.predict({}),
        server.ask("/predict?age=61"),
    ):
        assert reply.headers["cache-control"] == "no-store"


def test_a_large_body_is_refused_before_it_is_sent(server):
    assert server.ask("/predict", b"", content_length=str(limits.REQUEST_BYTES + 1)).status == 413


def test_another_host_needs_the_token(home, monkeypatch):
    monkeypatch.delenv("SELCP_TOKEN", raising=False)
    for flags in (["--host", "127.0.0.2"], ["--allow-host", "risk.example"]):
        with pytest.raises(SystemExit, match="SELCP_TOKEN"):
            main(["serve", "no such model", *flags])
    token, flags = "0123456789abcdef", ["--host", "127.0.0.2", "--allow-host", "Risk.example"]
    with serving(home / "model", *flags, SELCP_TOKEN=token) as server:
        for given in ("", "Bearer", f"Bearer {token}x", "Basic ?", token, "Bearer é"):
            assert server.predict(SOUND, authorization=given).status == 401
        assert server.ask("/").status == server.ask("/openapi.json").status == 401
        for given in (f"Bearer {token}", "Basic " + b64encode(f"nurse:{token}".encode()).decode()):
            proxied = {"host": "risk.example", "origin": "https://risk.example"}
            assert server.predict(SOUND, authorization=given, **proxied).status == 200
            assert server.predict(SOUND, authorization=given, host="other.example").status == 403


def test_a_port_that_is_taken_is_named(server, home):
    port = server.address.partition(":")[2]
    done = command("serve", home / "model", "--port", port, cwd=home, check=False)
    assert "choose another --port" in done.stdout


def test_a_value_with_no_logarithm_is_named(tmp_path):
    served = ServedModel(model_in(tmp_path, model={"kind": "logistic", "log": ["marker"]}))
    assert faults(served, SOUND, SOUND | {"marker": 0}).keys() == {(1, "marker")}


def test_an_unexpected_failure_logs_no_value(caplog):
    async def failing(scope, receive, send):
        raise KeyError(SOUND["marker"])

    async def send(message):
        sent.append(message)

    sent, scope = [], {"type": "http", "headers": [(b"host", b"localhost")]}
    with ThreadPoolExecutor(1) as thread:  # a browser test may hold this thread's event loop
        thread.submit(asyncio.run, Guarded(failing, Access())(scope, None, send)).result()
    assert sent[0]["status"] == 500 and "KeyError" in caplog.text
    assert "3.25" not in caplog.text + str(sent)
