"""Chromium through Playwright, and Firefox through its own Marionette, behind the same verbs."""

import base64
import json
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
OPEN_ALL = "document.querySelectorAll('details').forEach(section => section.open = true)"


@contextmanager
def chromium_page(path):
    """Fails on any console message, error or request, and on a page too wide for a phone."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=QUIET).new_page()
        noise = []
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda message: noise.append(message))
        page.on("request", lambda r: r.url.startswith(("data:", path.as_uri())) or noise.append(r))
        page.goto(path.as_uri())
        assert page.evaluate("[...document.images].every(i => i.naturalWidth > 0 && i.alt)")
        yield page
        page.evaluate(OPEN_ALL)
        page.set_viewport_size({"width": 360, "height": 700})
        page.wait_for_function("() => innerWidth == 360")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert noise == []


@pytest.fixture
def open_report():
    """Opens a report in Chromium, with every section open."""

    @contextmanager
    def opened(path):
        with chromium_page(path) as page:
            page.evaluate(OPEN_ALL)
            yield page

    return opened


class Chromium:
    def __init__(self, page):
        self.go, self.back, self.run = page.goto, page.go_back, page.evaluate
        self.page = page

    def press(self, key):
        self.page.keyboard.press(key)

    def pdf(self):
        return self.page.pdf(prefer_css_page_size=True)


class Firefox:
    def __init__(self, connection):
        self._stream = connection.makefile("rwb")
        self._receive()
        self._ask("NewSession")

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))

    def _ask(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%b" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert error is None, error
        return result.get("value")

    def go(self, url):
        self._ask("Navigate", url=url)

    def back(self):
        self._ask("Back")

    def run(self, expression):
        return self._ask("ExecuteScript", script=f"return {expression}", args=[])

    def press(self, key):
        key = {"Tab": "\ue004", "Enter": "\ue006"}.get(key, key)
        strokes = [{"type": kind, "value": key} for kind in ("keyDown", "keyUp")]
        self._ask("PerformActions", actions=[{"type": "key", "id": "keys", "actions": strokes}])

    def pdf(self):
        return base64.b64decode(self._ask("Print"))


@contextmanager
def firefox(profile):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        pytest.skip("Firefox is not installed")
    offline = {"marionette.port": 0, "network.dns.disabled": True, "network.proxy.type": 0}
    (profile / "user.js").write_text(
        "".join(f'user_pref("{name}", {json.dumps(value)});\n' for name, value in offline.items())
    )
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            port, deadline = profile / "MarionetteActivePort", time.monotonic() + 60
            while not (port.exists() and port.read_text()):
                assert process.poll() is None and time.monotonic() < deadline, "it did not start"
                time.sleep(0.1)
            with socket.create_connection(("127.0.0.1", int(port.read_text())), 60) as connection:
                yield Firefox(connection)
        finally:
            process.terminate()
