import asyncio
import io
import json
import re
import socket
import tracemalloc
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
from selcp.server import app
from selcp.server.app import predict, workbook
from selcp.server.form import answer_form
from selcp.server.guards import Access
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
    return json.loads(predict(served, json.dumps({"patients": patients}).encode(), {}).body)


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
    assert marks[0]["text"].startswith("Read as 3250. marker is far outside")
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


def test_every_refusal_is_json_that_the_schema_describes(server):
    schema = server.ask("/openapi.json").json
    replies = {
        413: server.ask("/predict", b"", content_length=str(limits.REQUEST_BYTES + 1)),
        403: server.predict(SOUND, host="clinic.example"),
        404: server.ask("/nothing"),
        405: server.ask("/predict"),
        409: server.predict(SOUND, selcp_model="another"),
    }
    for status, reply in replies.items():
        assert reply.status == status
        check_against(schema, "Refusal", reply.json)
    assert {"401", "403", "413"} <= schema["paths"]["/predict"]["post"]["responses"].keys()
    shifted = server.predict(*[SOUND | {"marker": 400}] * 30).json["detail"][0]["msg"]
    assert '"accept_shift": true' in shifted and "--" not in shifted


@pytest.mark.parametrize("body", ['{{"patients": [{{}}], {}}}', '{{"patients": [{{{}}}]}}'])
def test_a_body_of_unknown_keys_takes_little_memory(served, body):
    content = body.format(",".join(f'"{key}":0' for key in range(100_000))).encode()
    tracemalloc.start()
    with pytest.raises(Refusal):
        predict(served, content, {})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * len(content)


def test_a_stalled_upload_does_not_keep_the_server_from_stopping(home):
    with serving(home / "model", is_quiet=False) as server:
        stalled = socket.create_connection(("127.0.0.1", int(server.address.partition(":")[2])))
        stalled.sendall(b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{")
        assert server.predict(SOUND).status == 200
    stalled.close()


def workbook_of(sheets):
    with pd.ExcelWriter(content := io.BytesIO(), engine="xlsxwriter") as writer:
        for name in sheets:
            NEW.to_excel(writer, sheet_name=name, index=False)
    return content.getvalue()


@pytest.mark.parametrize(
    ("body", "cause", "query"),
    [
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "the file is a picture", None),
        (b"%PDF-1.4\n1 0 obj\n", "the file is a PDF", None),
        (b"weight,height\n1,2\n", "the first row should name the columns", None),
        (b"", "the file is empty", None),
        (workbook_of(["May", "June"]), "name the sheet", "sheet=June"),
        (
            NEW.assign(marker=NEW["marker"] * 100).to_csv().encode(),
            "units are right",
            "accept_shift=true",
        ),
    ],
    ids=["picture", "PDF", "other columns", "empty", "two sheets", "another unit"],
)
def test_a_refused_file_is_explained_in_the_pages_terms(server, body, cause, query):
    (fault,) = server.ask("/workbook", body).json["detail"]
    assert cause in fault["msg"] and not re.search(r"--|data\.|upload|selcp", fault["msg"])
    if query:
        assert fault["loc"] == ["query", query.partition("=")[0]]
        assert server.ask(f"/workbook?{query}", body).status == 200


def test_another_host_needs_the_token(home, monkeypatch):
    monkeypatch.delenv("SELCP_TOKEN", raising=False)
    for flags in (["--host", "127.0.0.2"], ["--allow-host", "risk.example"]):
        with pytest.raises(SystemExit, match="SELCP_TOKEN"):
            main(["serve", "no such model", *flags])
    token, flags = "0123456789abcdef", ["--host", "127.0.0.2", "--allow-host", "Risk.example:8443"]
    with serving(home / "model", *flags, SELCP_TOKEN=f"{token}\n") as server:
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


def test_an_unexpected_failure_logs_no_value(served, caplog, monkeypatch):
    def failing(body):
        raise KeyError(SOUND["marker"])

    async def receive():
        return {"type": "http.request"}

    async def send(message):
        sent.append(message)

    monkeypatch.setattr(app, "read_request", failing)
    sent, scope = [], {"type": "http", "headers": [(b"host", b"localhost")]}
    scope |= {"method": "POST", "path": "/predict", "query_string": b""}
    with ThreadPoolExecutor(1) as thread:  # a browser test may hold this thread's event loop
        answering = app.application(served.saved, Access())(scope, receive, send)
        thread.submit(asyncio.run, answering).result()
    assert sent[0]["status"] == 500 and "KeyError" in caplog.text
    assert "3.25" not in caplog.text + str(sent)
