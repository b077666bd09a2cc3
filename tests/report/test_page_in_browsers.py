"""Sorting, search, the keyboard, Back and print, in Chromium and in Firefox."""

import re
import shutil
import subprocess

import pandas as pd
import pytest
from report.browsers import OPEN_ALL, Chromium, chromium_page, firefox

BOX = "document.querySelector('input[data-table=table2]')"


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, results, tmp_path_factory):
    if request.param == "firefox":
        with firefox(tmp_path_factory.mktemp("profile")) as opened:
            yield opened
    else:
        with chromium_page(results / "classes/report.html") as page:
            yield Chromium(page)


@pytest.fixture
def page(browser, results):
    browser.go("about:blank")
    browser.go((results / "classes/report.html").as_uri())
    browser.run("document.querySelector('#answers summary').focus()")
    browser.press("Enter")
    return browser


@pytest.fixture
def answers(results):
    return pd.read_parquet(results / "classes/predictions.parquet").query("method == 'guarded'")


def visible_rows(page):
    rows = "[...document.querySelectorAll('#table2 tbody tr')].filter(row => row.offsetParent)"
    return page.run(f"{rows}.map(row => Number(row.dataset.row))")


def search(page, query):
    page.run(f"({BOX}.focus(), {BOX}.select())")
    for key in query:
        page.press(key)
    return page.run("document.getElementById('table2-count').textContent")


@pytest.mark.parametrize(
    ("heading", "column"),
    [("Credibility: Guarded", "credibility"), ("Confidence: Guarded", "confidence")],
)
def test_the_keyboard_sorts_by_value_with_gaps_last(page, answers, heading, column):
    values = answers.set_index("row")[column]
    assert values.nunique() > values.round(2).nunique()  # so the text alone would not do
    page.run(f"{BOX}.focus()")
    for _ in range(20):
        page.press("Tab")
        if page.run("document.activeElement.textContent") == heading:
            break
    for ascending in (True, False):
        page.press("Enter")
        expected = values.sort_values(ascending=ascending)
        assert values[visible_rows(page)].fillna(-1).tolist() == expected.fillna(-1).tolist()


def test_search_finds_one_patient_and_says_how_many_match(page, answers):
    row, patient = answers.drop_duplicates("id", keep=False).iloc[1][["row", "id"]]
    for query in (str(row), f"row {row}", patient.lower()):
        assert search(page, query).endswith(f": 1 of {len(answers)} rows")
        assert visible_rows(page) == [row]
    assert f": 0 of {len(answers)}" in search(page, "zzz")


def test_back_restores_the_query_and_its_filter(page, answers):
    search(page, f"row {answers['row'].iloc[3]}")
    page.go("about:blank")
    page.back()
    assert page.run(f"{BOX}.value") == f"row {answers['row'].iloc[3]}"
    assert visible_rows(page) == [answers["row"].iloc[3]]


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler's pdftotext")
def test_print_opens_every_section_repeats_headings_and_states_a_filter(page):
    stated = search(page, "well")
    command = ["pdftotext", "-raw", "-", "-"]
    text = subprocess.run(
        command, input=page.pdf(), capture_output=True, check=True
    ).stdout.decode()
    sheets = text[text.index("Table 2.") :].split("\f")
    with_patients = [sheet for sheet in sheets if re.search(r"P0\d{3}", sheet)]
    assert len(with_patients) > 2
    assert all("Credibility" in sheet for sheet in with_patients)
    assert stated in text
    assert "TRIPOD+AI" in text
    assert page.run("document.querySelectorAll('details[open]').length") == 1


def test_on_a_phone_the_key_figures_fit_and_the_id_stays_beside_the_answer(browser, results):
    if not isinstance(browser, Chromium):
        pytest.skip("Firefox's window is never as narrow as a phone")
    page = browser.page
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto("about:blank")  # a reload would keep an earlier test's filter, which hides rows
    page.goto((results / "classes/report.html").as_uri())
    lead = page.locator(".lines")
    assert all(name in lead.inner_text() for name in ("Coverage", "AUROC", "slope"))
    assert lead.evaluate("lead => lead.getBoundingClientRect().bottom + scrollY") < 640
    page.evaluate(OPEN_ALL)
    region, cells = page.locator(".scroll:has(#table2)"), page.locator("#table2 td")
    page.wait_for_selector(".scroll.more:has(#table2)")
    cells.nth(1).wait_for(state="visible")
    answer = cells.nth(1).bounding_box()
    assert answer["x"] + answer["width"] <= 360
    region.evaluate("region => region.scrollLeft = 500")
    assert 0 <= cells.first.bounding_box()["x"] < 30
    page.emulate_media(media="print")
    assert cells.first.evaluate("cell => parseFloat(getComputedStyle(cell).fontSize)") >= 8 * 4 / 3
    page.emulate_media(media="null")
