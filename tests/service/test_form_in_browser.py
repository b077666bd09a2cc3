import os
import re
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from datetime import date
from urllib.parse import urljoin

import pandas as pd
import pytest
from helpers import NUMERIC, TIMED, followed
from playwright.sync_api import expect, sync_playwright
from report.browsers import QUIET
from serving import model_in, serving

from selcp.files.card import Card, Finding, write_card

TYPED = {"age": "71", "marker": "4,25", "sex": "male"}
PATIENT = TYPED | {"age": 71, "marker": 4.25}


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@contextmanager
def form_of(browser, folder, allows="nothing"):
    """At a phone's width. Fails on any error, and on an address that is foreign or has a value."""
    with serving(folder / "model") as server, browser.new_context() as context:
        page, noise = context.new_page(), []
        own = re.compile(
            re.escape(server.url) + r"(form.css|form.js|served.js|answer|workbook.*|health)?"
        )
        page.set_viewport_size({"width": 360, "height": 700})
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda message: allows in str(message) or noise.append(message))
        page.on("request", lambda r: own.fullmatch(r.url) or noise.append(r))
        page.goto(server.url)
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert page.evaluate("localStorage.length + sessionStorage.length") == 0
        assert (noise, context.cookies()) == ([], [])


def ask(page, values):
    for name, value in values.items():
        control = page.get_by_label(name, exact=True)
        is_choice = control.evaluate("control => control.tagName") == "SELECT"
        (control.select_option if is_choice else control.fill)(value)
    with page.expect_response("**/answer"):
        page.get_by_role("button", name="Get the answer").click()
    expect(page.locator("#state")).not_to_have_text("Working…")


@pytest.mark.parametrize(
    "blocks",
    [
        {"calls": {"rule_in": 0.3}},
        {"data": {"outcome": "stage", "event": "late"}},
        {"data": NUMERIC},
        {"data": TIMED | {"time_unit": "days"}},
    ],
    ids=["classes", "several classes", "number", "time"],
)
def test_the_form_is_filled_in_by_keyboard_and_gives_predicts_answer(browser, tmp_path, blocks):
    row = model_in(tmp_path, **blocks).predict(PATIENT).iloc[0]
    with form_of(browser, tmp_path) as page:
        page.keyboard.press("Tab")  # the id
        for value in TYPED.values():
            page.keyboard.press("Tab")
            page.keyboard.type(value)
        for key in ("Tab", "Enter"):
            page.keyboard.press(key)
        expect(page.locator("#result > :first-child")).to_have_text(row["answer"])
        expect(page.locator("#answer")).to_be_focused()
        text = page.inner_text("#result")
        if "probability" in row:
            assert page.inner_text("#chance") == f"{row['probability']:.0%}"
            assert page.locator(".chance use").count() == 100
            assert page.locator(".chance .with").count() == round(100 * row["probability"])
            cut = float(re.search(r"patients with a chance of ([\d.]+)% or more", text)[1])
            assert cut <= 100 * row["probability"] and "This patient’s is" not in text
            band, name = (
                page.locator(f"#scale {part}").first.bounding_box()
                for part in (".interval", "span")
            )
            gap = max(band["x"] - name["x"] - name["width"], name["x"] - band["x"] - band["width"])
            assert gap == pytest.approx(0, abs=1)
        if "call" in row:
            assert row["call"] == "rule_in" and "is ruled in." in text
            zones = page.locator("#scale span").all_inner_texts()
            assert (
                zones[1:3] == [f"Flagged from {cut:g}%", zones[2]] and "Ruled in from" in zones[2]
            )
            bar, place = (
                page.locator(f"#scale {part}").first.bounding_box() for part in ("div", ".place")
            )
            assert (place["x"] - bar["x"]) / bar["width"] == pytest.approx(
                row["probability"], abs=0.02
            )
        if "probability_late" in row:
            assert page.inner_text("#classes tr").split()[1] == f"{row['probability_late']:.0%}"
            assert "What moved the chance of" in text and page.locator("#classes tr").count() == 3
        assert page.locator("polyline").count() == ("horizon" in blocks.get("data", {}))
        if page.locator("polyline").count():
            assert f"unlikely before {int(row['lower'])} days" in text
        assert re.match(r"age: 71 \(typical: \d+.*\)\s+raises", page.inner_text("#drivers"))
        assert "not assessed" in page.inner_text("#model")
        page.emulate_media(media="print")
        expect(page.locator("#answer")).to_be_visible()
        expect(page.get_by_label("marker", exact=True)).to_be_visible()
        expect(page.locator("#spreadsheet")).to_be_hidden()


def test_doubtful_values_are_marked_and_no_result_outlives_its_inputs(browser, tmp_path):
    model = model_in(tmp_path, data={"missing": "impute"})
    with form_of(browser, tmp_path) as page:
        marker, result = page.get_by_label("marker", exact=True), page.locator("#result")
        ask(page, {"age": "old", "sex": "male"})
        marks = page.locator(".mark").all_inner_texts()
        assert (
            "Enter a number" in marks[1] and "say that it is unknown" in marks[2] and not marks[3]
        )
        expect(page.get_by_label("age", exact=True)).to_be_focused()
        expect(page.get_by_label("age", exact=True)).to_have_value("old")
        expect(result).to_be_empty()

        ask(page, TYPED | {"marker": "-99"})
        assert "check its unit" in page.inner_text("[data-mark=doubt]")
        assert "every outcome remains possible" in page.inner_text("#answer")
        assert not page.locator("#result svg").count()

        page.locator("[data-column=marker]").get_by_label("unknown").check()
        expect(result).to_be_empty()
        ask(page, {})
        expected = model.predict(PATIENT | {"marker": None})["answer"][0]
        expect(page.locator("#answer")).to_have_text(expected)
        assert "Unknown, so the" in page.inner_text("[data-column=marker]")

        held = []  # an answer that arrives after its inputs have changed
        page.route("**/answer", lambda route: held.append(route))
        with page.expect_request("**/answer"):
            marker.press("Enter")
        marker.fill("2")
        with page.expect_event("requestfinished"):
            held[0].continue_()
        page.wait_for_timeout(100)
        expect(result).to_be_empty()
        page.unroute("**/answer")

        ask(page, {})
        page.get_by_role("button", name="New patient").click()
        expect(result).to_be_empty()
        ask(page, TYPED)
        page.goto(page.url + "health")
        page.go_back()
        expect(result).to_be_empty()
        expect(marker).to_have_value("")


def test_the_users_text_stays_text_and_a_failed_verdict_leads(browser, tmp_path):
    tag, long = '"><img src=x onerror=alert(1)>', "reset" + "x" * 70
    frame = followed().replace({"male": tag, "ill": f"{tag}ill"})
    frame = frame.rename(columns={"age": f"{tag}age", "marker": long, "sex": "submit"})
    data = {"event": f"{tag}ill", "features": [f"{tag}age", long, "submit"]}
    model = model_in(tmp_path, frame, data=data)
    verdict = [Finding("coverage", "yes", "It holds."), Finding("calibration", "no", tag)]
    write_card(card := Card(model.model_id, tag, verdict=verdict), tmp_path / "model")
    with form_of(browser, tmp_path) as page:
        ask(page, {f"{tag}age": "71", long: tag, "submit": tag})
        ask(page, {long: "4"})
        assert tag in page.inner_text("#answer") and not page.locator("img").count()
        assert f"failed its assessment. {tag}" in page.inner_text("header")
        assert f"{model.model_id}, saved on {card.saved}" in page.inner_text("#model")


def test_a_rule_that_ranks_a_batch_has_only_the_spreadsheet(browser, tmp_path):
    model, new = model_in(tmp_path, selection={"rule": "top_k", "k": 5}), followed(30, seed=5)
    new.to_csv(tmp_path / "Jane Doe.csv", index=False)
    with form_of(browser, tmp_path) as page:
        assert "rest of the batch" in page.inner_text("main") and not page.locator(".field").count()
        page.set_input_files("#table", tmp_path / "Jane Doe.csv")
        with page.expect_download() as download:
            page.get_by_role("button", name="Score the file").click()
        scored = pd.read_excel(download.value.path(), engine="openpyxl")
        assert scored["answer"].tolist() == model.predict(new)["answer"].tolist()
        expect(page.locator("#table-state")).to_contain_text("Scored 30 of 30")


def test_a_refused_file_can_be_mended_or_read_another_way(browser, tmp_path):
    model_in(tmp_path)
    path, new = tmp_path / "new.xlsx", followed(30, seed=5)
    with pd.ExcelWriter(path) as writer:
        for sheet in ("May", "June"):
            new.to_excel(writer, sheet_name=sheet, index=False)
    with form_of(browser, tmp_path, allows="422") as page:
        send, state = (
            page.get_by_role("button", name="Score the file"),
            page.locator("#table-state"),
        )
        page.set_input_files("#table", path)
        send.click()
        expect(page.get_by_label("Sheet", exact=True)).to_be_focused()
        page.keyboard.type("June")
        with page.expect_download():
            send.click()
        page.set_input_files("#table", path)
        send.click()
        expect(state).to_contain_text("name the sheet")
        new.to_excel(path, index=False)
        os.utime(path, (0, 0))
        send.click()
        expect(state).to_contain_text("has changed since you chose it")
        page.set_input_files("#table", path)
        with page.expect_download():
            send.click()


def test_each_printed_page_has_the_date_and_the_patient(browser, tmp_path):
    frame = followed().assign(**{f"x{n}": followed(seed=n)["age"] for n in range(1, 30)})
    names = list(frame.filter(regex=r"^x"))
    model_in(tmp_path, frame, data={"features": names})
    with form_of(browser, tmp_path) as page:
        ask(page, {"id": "AB-1234"} | dict.fromkeys(names, "60"))
        page.pdf(path=tmp_path / "print.pdf")
    pages = subprocess.check_output(["pdftotext", tmp_path / "print.pdf", "-"], text=True).split(
        "\f"
    )[:-1]
    assert len(pages) > 1 and all(
        "id: AB-1234" in text and f"{date.today():%B %Y}" in text for text in pages
    )


@contextmanager
def behind_a_proxy(folder, port):
    """nginx, which passes /tools/risk/ on to that port of this machine."""
    if not (nginx := shutil.which("nginx") or shutil.which("/usr/sbin/nginx")):
        pytest.skip("nginx is not installed")
    scratch = "".join(
        f"{kind}_temp_path {folder};"
        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    passing = f"proxy_pass http://127.0.0.1:{port}/; proxy_set_header Host $http_host;"
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/pid; events {{}} "
        f"http {{ access_log off; {scratch} server {{ listen 127.0.0.1:{(own := free_port())}; "
        f"location /tools/risk/ {{ {passing} }} }} }}"
    )
    with subprocess.Popen([nginx, "-e", folder / "errors", "-c", folder / "nginx.conf"]) as process:
        try:
            while not (folder / "pid").exists():
                assert process.poll() is None
                time.sleep(0.05)
            yield f"http://127.0.0.1:{own}/tools/risk/"
        finally:
            process.terminate()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


def test_the_form_works_behind_a_proxy_and_notices_a_restart(browser, tmp_path):
    model, port = model_in(tmp_path), str(free_port())
    model.recalibrate(followed(seed=3).assign(id="")).save(tmp_path / "other")
    followed(30, seed=5).to_csv(tmp_path / "new.csv", index=False)
    with behind_a_proxy(tmp_path, port) as url, browser.new_context() as context:
        page, errors = context.new_page(), []
        page.on("pageerror", errors.append)
        send = page.get_by_role("button", name="Score the file")
        with serving(tmp_path / "model", "--port", port):
            page.goto(url)
            ask(page, TYPED)
            expect(page.locator("#answer")).to_have_text(model.predict(PATIENT)["answer"][0])
            page.set_input_files("#table", tmp_path / "new.csv")
            with page.expect_download():
                send.click()
            base = page.request.get(url + "openapi.json").json()["servers"][0]["url"]
            address = urljoin(url + "openapi.json", base) + "predict"
            assert page.request.post(address, data={"patients": [PATIENT]}).ok
        ask(page, {})
        expect(page.locator("#state")).to_contain_text(
            "Something other than selcp answered, with status 502"
        )
        with serving(tmp_path / "other", "--port", port):
            ask(page, {})
            page.set_input_files("#table", tmp_path / "new.csv")
            send.click()
            for state in ("#state", "#table-state"):
                expect(page.locator(state)).to_contain_text("now has another model")
        assert errors == []
