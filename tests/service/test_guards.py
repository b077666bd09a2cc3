"""Who may ask the server, how much, and what it never keeps."""

import asyncio
import socket
import tracemalloc
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import selcp as command
from serving import SOUND, check_against, serving

from selcp import limits
from selcp.cli.main import main
from selcp.server import app
from selcp.server.app import predict
from selcp.server.guards import Access
from selcp.server.patients import Refusal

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
