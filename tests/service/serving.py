"""`selcp serve` on a free loopback port, and a plain client for it."""

import json
import os
import re
import signal
import subprocess
from contextlib import contextmanager
from http.client import HTTPConnection
from tempfile import TemporaryDirectory, TemporaryFile
from types import SimpleNamespace

import jsonschema
from helpers import BIN, followed, saved_model, study_on

from selcp.server.app import predict

SOUND = {"age": 61, "marker": 3.25, "sex": "male"}
NEW = followed(40, seed=5)


def asked(served, *patients):
    return json.loads(predict(served, json.dumps({"patients": patients}).encode(), {}).body)


def check_against(schema, name, value):
    jsonschema.validate(value, {"$ref": f"#/components/schemas/{name}"} | schema)


def model_in(folder, frame=None, **blocks):
    frame = followed(900) if frame is None else frame
    return saved_model(*study_on(frame, folder, **blocks)[:2], folder / "model")[0]


class Server:
    def __init__(self, url, scratch):
        self.url, self.scratch, self.log = url, scratch, None
        self.address = url.removeprefix("http://").rstrip("/")

    def ask(self, path, body=None, **headers):
        """A dict is sent as JSON. With no body, it is a GET."""
        connection = HTTPConnection(self.address, timeout=60)
        body = json.dumps(body) if isinstance(body, dict) else body
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request("GET" if body is None else "POST", path, body, named)
        reply = connection.getresponse()
        content = reply.read()
        connection.close()
        is_json = reply.headers["content-type"] == "application/json"
        parsed = json.loads(content) if is_json else None
        return SimpleNamespace(
            status=reply.status, headers=reply.headers, body=content, json=parsed
        )

    def predict(self, *patients, **headers):
        return self.ask("/predict", {"patients": patients}, **headers)


@contextmanager
def serving(model, *flags, is_quiet=True, **variables):
    """Its `scratch` is its temporary folder. Once it has stopped, `log` is all that it printed."""
    with TemporaryDirectory() as scratch, TemporaryFile("w+") as errors:
        process = subprocess.Popen(
            [BIN / "selcp", "serve", model, "--port", "0", *flags],
            env=os.environ | {"TMPDIR": scratch} | variables,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
        )
        try:
            url = re.search(r"http://\S+", process.stdout.readline())
            assert url, (errors.seek(0), errors.read())
            yield (server := Server(url[0], scratch))
            process.send_signal(signal.SIGINT)
            printed = process.communicate(timeout=30)[0]
            errors.seek(0)
            server.log = printed + errors.read()
            assert process.returncode == 0 and not (is_quiet and server.log), server.log
        finally:
            process.kill()
            process.wait()
