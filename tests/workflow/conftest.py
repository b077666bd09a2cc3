import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@pytest.fixture
def open_report():
    """Opens a report in Chromium, and fails on any console message, error or request."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not installed")

    @contextmanager
    def opened(path):
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=chromium, args=QUIET).new_page()
            noise = []
            for event in ("console", "pageerror", "dialog"):
                page.on(event, lambda message: noise.append(message))
            page.on(
                "request", lambda r: r.url.startswith(("data:", path.as_uri())) or noise.append(r)
            )
            page.goto(path.as_uri())
            assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
            yield page
            page.set_viewport_size({"width": 360, "height": 700})
            assert page.evaluate("document.documentElement.scrollWidth") <= 360
            assert noise == []

    return opened
