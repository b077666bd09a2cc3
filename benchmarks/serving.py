"""`selcp serve` on this machine, against the same server's empty endpoint."""

import json
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from statistics import median
from urllib.parse import urlsplit

import pandas as pd
import yaml
from commands import BIN, LOGISTIC, scratch, simulate
from rows import Row

import selcp

CLIENTS, BATCH = 8, 1000


def ask(address: str, bodies: list[bytes | None]) -> list[tuple[float, bytes]]:
    """Over one connection. With no body, it asks for the empty endpoint."""
    connection, replies = HTTPConnection(address), []
    for body in bodies:
        started = time.perf_counter()
        connection.request(*(("POST", "/predict", body) if body else ("GET", "/health")))
        content = connection.getresponse().read()
        replies.append((time.perf_counter() - started, content))
    connection.close()
    return replies


def together(address: str, bodies: list[bytes | None]) -> tuple[float, list[bytes]]:
    """The seconds that each request adds, when every client sends all the bodies."""
    started = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as clients:
        replies = [
            reply
            for own in clients.map(ask, [address] * CLIENTS, [bodies] * CLIENTS)
            for _, reply in own
        ]
    return (time.perf_counter() - started) / len(replies), replies


def agree(replies: list[bytes], expected: list[float]) -> bool:
    given = [answer["probability"] for reply in replies for answer in json.loads(reply)["answers"]]
    return given == expected


def requests() -> Iterator[Row]:
    with scratch() as folder:
        simulate(folder, 3000)
        simulate(folder, BATCH, "new")
        model = selcp.fit(pd.read_csv(folder / "cohort.csv"), yaml.safe_load(LOGISTIC))
        model.save(folder / "model")
        new = pd.read_csv(folder / "new.csv")
        command = [BIN / "selcp", "serve", folder / "model", "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                url = next(word for word in server.stdout.readline().split() if "://" in word)
                yield from _rows(
                    urlsplit(url).netloc, new, model.predict(new)["probability"].tolist()
                )
            finally:
                server.terminate()


def _rows(address: str, new: pd.DataFrame, expected: list[float]) -> Iterator[Row]:
    patients = new.to_dict("records")
    singles = [json.dumps({"patients": [patient]}).encode() for patient in patients[:100]]
    times, replies = zip(*ask(address, singles), strict=True)
    empty = median(seconds for seconds, _ in ask(address, [None] * 100))
    same = agree(replies, expected[:100])
    work = "`selcp serve`: the median wait for one patient of ten inputs, against an empty endpoint"
    yield _row(work, median(times), empty, "identical" if same else "they differ", same)
    empty = together(address, [None] * 200)[0]
    cases = [
        ("one patient", singles[:25], 25),
        (f"{BATCH:,} patients", [json.dumps({"patients": patients}).encode()] * 3, BATCH),
    ]
    for title, bodies, count in cases:
        seconds, replies = together(address, bodies)
        each = len(json.loads(bodies[0])["patients"])
        same = agree(replies, expected[:count] * (len(replies) * each // count))
        work = f"`selcp serve` under eight clients: a request of {title}, against an empty one"
        rate = f"{each / seconds:,.0f} patients a second; {'identical' if same else 'they differ'}"
        yield _row(work, seconds, empty, rate, same)


def _row(work: str, ours: float, empty: float, agreement: str, agrees: bool) -> Row:
    return Row(work, ours, empty, f"{ours / empty:.0f}x the time", "–", agreement, agrees)
