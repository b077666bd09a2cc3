import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from helpers import WISCONSIN, last_line, selcp, settings, write_study

from selcp import InputError, limits
from selcp.reading.fetch import fetch
from selcp.reading.options import Source

TABLE = b"x,outcome\n1,ill\n" * 50
buffer = io.BytesIO()
with zipfile.ZipFile(buffer, "w") as zipped:
    zipped.writestr("other.data", "other")
    zipped.writestr("table.data", TABLE)
    zipped.writestr("../../escape.data", TABLE)
ARCHIVE = buffer.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(404 if "missing" in self.path else 200)
        self.send_header("Content-Length", str(len(ARCHIVE)))
        self.end_headers()
        self.wfile.write(ARCHIVE[:100] if "cut" in self.path else ARCHIVE)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def server():
    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


def source(url, content=TABLE, member="table.data"):
    return Source(path=None, url=url, sha256=hashlib.sha256(content).hexdigest(), member=member)


@pytest.mark.parametrize("hashed", [TABLE, ARCHIVE], ids=["member", "archive"])
def test_download_takes_the_named_member(server, tmp_path, hashed):
    fetch(source(f"{server}/data.zip", hashed), tmp_path / "out", [])
    assert (tmp_path / "out").read_bytes() == TABLE


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("missing.zip", {}, "404"),
        ("cut.zip", {}, "could not download"),
        ("data.zip", {"content": b"other"}, "has sha256"),
        ("data.zip", {"member": "tabel.data"}, "did you mean 'table.data'"),
    ],
)
def test_a_failed_download_leaves_no_file(server, tmp_path, name, changes, message):
    with pytest.raises(InputError, match=message):
        fetch(source(f"{server}/{name}", **changes), tmp_path / "out", [])
    assert not list(tmp_path.iterdir())


def test_a_download_past_the_limit_is_refused(server, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 100)
    with pytest.raises(InputError, match="past the limit"):
        fetch(source(f"{server}/data.zip"), tmp_path / "out", [])


def test_a_file_with_the_hash_is_the_cache(server, tmp_path):
    fetch(
        source(f"{server}/missing.zip", WISCONSIN.read_bytes()),
        tmp_path / "out",
        [WISCONSIN.parent],
    )
    assert (tmp_path / "out").read_bytes() == WISCONSIN.read_bytes()


def test_the_rule_downloads_inside_results_or_leaves_nothing(server, tmp_path):
    work = tmp_path / "deep" / "work"
    work.mkdir(parents=True)
    target = work / "results/test/source/table.data"

    def run(name):
        given = source(f"{server}/{name}", member="../../escape.data").model_dump()
        write_study(work, settings(data=given))
        return selcp("run", "study.yaml", target.relative_to(work), cwd=work, check=False)

    assert "could not download" in last_line(run("cut.zip"))
    assert not list(work.glob("results/test/source/*"))
    run("data.zip")
    assert target.read_bytes() == TABLE
    assert not list(tmp_path.rglob("escape*"))
