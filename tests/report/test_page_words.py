"""What the page and the summary say, and what they must not."""

import ast
import base64
import html
import re
import subprocess
import sys
from base64 import b64decode
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, clinic
from report.reading import assert_shows, body_text, part, table_of, text_of

from selcp import load
from selcp.conformal.methods import METHODS, Method
from selcp.conformal.policy import Conformal
from selcp.conformal.ranking import Taxonomy
from selcp.evaluation.disclosure import withheld
from selcp.evaluation.tables.thresholds import Incidence
from selcp.files.parquet import read_metadata
from selcp.outcomes.base import Outcome, outcome_from
from selcp.outcomes.follow_up import follow_up
from selcp.outcomes.time_to_event import TimeToEvent
from selcp.report.check_page import check_summary, render_check
from selcp.report.coverage import Coverage
from selcp.report.figures.risk_model import over_time
from selcp.report.formats import number, percent
from selcp.report.groups import Groups


def page_of(results, study):
    return (results / study / "report.html").read_text()


@pytest.mark.parametrize("study", ["classes", "time"])
def test_no_gap_or_rare_category_shows(results, study):
    page = page_of(results, study)
    figures = [base64.b64decode(text).decode() for text in re.findall(r'base64,([^"]+)', page)]
    assert not re.search(r"\b(nan|NaN|None|inf)\b", body_text(page))
    assert not any("Unheard" in text for text in [page, *figures])
    assert ("P0" in body_text(page)) == (study == "classes")


@pytest.mark.parametrize("study", ["classes", "time"])
def test_every_figure_is_on_the_page_and_its_alt_text_gives_figures(results, study):
    found = re.findall(r'alt="(.*?)"><figcaption>(.*?)</fig', page_of(results, study), re.DOTALL)
    assert len(found) == len(list((results / study / "figures").glob("*.png")))
    for alt, caption in found:
        assert re.search(r"\d", alt)
        assert html.unescape(alt) not in text_of(caption)


def test_cross_fitting_is_marked_in_the_verdict_and_in_all_that_is_copied_out(results):
    page = page_of(results, "time")
    verdict = text_of(part(page, "section", "verdict"))
    assert "measured, not" in verdict and "no guarantee" not in verdict
    assert not re.search("as promised|stay valid|promise was kept", body_text(page))
    assert "measured, not proved" in part(page, "details", "manuscript")
    for name in ("headline", "set_kinds", "replicates", "risk_scale"):
        assert "measured, not proved" in (results / f"time/figures/{name}.svg").read_text()
    images = [b64decode(one) for one in re.findall(r'svg\+xml;base64,([^"]+)"', page)]
    assert images and not any(b"not proved" in one for one in images)
    assert all(ElementTree.fromstring(one).tag.endswith("svg") for one in images)


def test_the_censoring_model_is_owned_up_to(results):
    fitted = read_metadata(results / "time/calibration.parquet")["fitted"]
    verdict = text_of(part(page_of(results, "time"), "section", "verdict"))
    assert "rests on a Cox model of censoring" in verdict
    assert f"was {fitted['censoring']['mean_weight']:.2f}" in verdict
    assert "leaves out “year”" in verdict
    assert "leaves out “year”" in (results / "time/summary.txt").read_text()
    outcome = outcome_from(read_metadata(results / "time/clean.parquet")["layout"]["outcome"])
    assert "assumes nothing" in outcome.words("status", {}).assumes


def test_with_no_test_set_every_table_is_of_all_the_patients_held_out(results):
    answers = pd.read_parquet(results / "time/predictions.parquet").query("counted")
    held_out = pd.read_parquet(results / "time/fifths.parquet")
    for _, own in answers.groupby("method"):
        assert own["row"].tolist() == held_out["row"].tolist()
        np.testing.assert_allclose(own["risk"], held_out["risk"])
    coverage = pd.read_parquet(results / "time/tables/coverage.parquet")
    assert set(coverage.query("group == 'all'")["n"]) == {len(held_out)}
    (calls,) = pd.read_parquet(results / "time/tables/calls.parquet").itertuples()
    called = (answers.query("method == 'guarded'")["call"] == "rule_in").sum()
    assert (calls.n, calls.n_called) == (len(held_out), called) and called > 0
    assert not re.search(r"\b0 test patients|too seldom", body_text(page_of(results, "time")))
    assert not list(results.glob("time/tables/table[12].*"))


def test_a_summary_with_no_test_set_speaks_of_no_split(results):
    summary = (results / "time/summary.txt").read_text()
    assert not re.search(r"nobody|this split|test patients", summary)
    assert "weighted" in summary
    assert len(summary.splitlines()) <= 17


def test_the_methods_are_those_of_the_study(results):
    text = text_of(page_of(results, "classes").split("<blockquote>")[1].split("</blockquote>")[0])
    for said in (
        "we excluded 6 (missing marker: 6)",
        "age, marker, sex and site",
        "ridge penalty 1",
        "selective calibration and ordinary calibration",
        "“curved”",
        "Clopper–Pearson",
        "measured by site",
        "got no answer",
        "Mondrian split conformal prediction [2]",
        "Vovk V, Gammerman A, Shafer G.",
    ):
        assert said in text


def test_the_methods_name_all_that_the_results_rest_on(results):
    text = text_of(part(page_of(results, "time"), "details", "manuscript"))
    for said in (
        "Mondrian cross-fitted conformal",
        "five-fold cross-validation",
        "a lower bound on the time",
        "also gave the chance within 150 days",
        "For the chance within 150 days",
        "the patient’s own chance",
    ):
        assert said in text
    assert "We selected" not in text  # a reviewer would take it for a criterion of entry


def test_chance_in_one_split_is_owned_up_to_once(results):
    assert len(re.findall("lands? (well )?above or below", page_of(results, "classes"))) == 1


@pytest.mark.parametrize("figure", ["calibration", "net_benefit", "scale"])
def test_an_axis_of_risk_is_in_percent(results, figure):
    assert ">60%<" in (results / f"time/figures/{figure}.svg").read_text()


def test_the_checklist_covers_every_item_and_links_to_sections_that_exist(results):
    page = page_of(results, "time")
    items = table_of(page, "tripod")
    assert {int(n) for n in re.findall(r"\d+", " ".join(items.index))} == set(range(1, 28))
    assert "subgroups" in items.loc["23a", "For the authors to write"]
    assert items.loc["14", "For the authors to write"] == "All of it"  # it has no subgroups
    assert all(f'<details id="{name}"' in page for name in re.findall(r'href="#(.*?)"', page))


def test_a_new_method_and_outcome_get_a_verdict_from_what_they_declare(results, monkeypatch):
    class New(Method):
        taxonomies = (Taxonomy(by_class=True),)

    monkeypatch.setitem(METHODS, "new", New())
    table = pd.read_parquet(results / "classes/tables/coverage.parquet").replace("guarded", "new")
    coverage = Coverage(Conformal(methods=["new"], scores=["posterior"]), table, None)
    outcome = Outcome(["ill", "well"], [0])
    verdict = Groups(coverage, outcome, outcome.words("y", {}), ["unselected", "selected"], [])
    assert verdict.promised_to == "for each true outcome"
    assert "patients with the outcome “ill”" in set(verdict.rows().query("promised")["who"])


def test_a_competing_event_is_counted_and_drawn_beside_the_event():
    y = follow_up(np.arange(1.0, 41), np.resize([1, 2, 2, 2], 40))
    outcome = replace(TimeToEvent.of(y, 20), event_label="relapse", time_unit="days")
    assert {name: rows.sum() for name, rows in outcome.counted(y).items()} == {
        "“relapse” within 20 days": 5,
        "a competing event first": 15,
        "lost before the horizon": 0,
    }
    table = pd.DataFrame(outcome.incidence(y)).assign(side="selected")
    (drawing,) = over_time(table, outcome.words("status", {}))
    axes = drawing.figure.axes[0]
    assert [line.get_ydata()[-1] for line in axes.lines] == pytest.approx([5 / 40, 15 / 40])
    assert axes.get_xlabel() == "Time (days)"


def test_a_side_of_four_patients_gets_no_curve(results):
    table = pd.read_parquet(results / "time/tables/incidence.parquet")
    table["at_risk"] = table["at_risk"].clip(upper=table["side"].map({"selected": 4}))
    table = withheld(Incidence().for_sharing(table, None))
    steps = table.query("side == 'unselected'")["at_risk"].dropna().diff().abs()
    assert not steps.between(1, 4).any() and len(steps) > 10
    (drawing,) = over_time(table, Outcome([], []).words("y", {}))
    assert [line.get_linestyle() for line in drawing.figure.axes[0].lines] == ["--"]
    assert "the selected" not in drawing.shows


def test_neither_step_loads_scikit_learn():
    scripts = [(ROOT / f"scripts/{name}.py").read_text() for name in ("draw", "write_report")]
    imports = [
        ast.unparse(node)
        for text in scripts
        for node in ast.parse(text).body
        if isinstance(node, ast.Import | ast.ImportFrom)
    ]
    program = "\n".join([*imports, "import sys; print(*sys.modules)"])
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "matplotlib" in loaded
    assert "sklearn" not in loaded


def test_rounding_never_says_always_or_never():
    assert [percent(share, 0) for share in (0, 0.001, 0.999, 1)] == ["0%", "<1%", ">99%", "100%"]
    assert [number(value) for value in (999.7, 0.5, float("inf"))] == ["1000", "0.500", "∞"]


@pytest.fixture(scope="module")
def later():
    dates = pd.date_range("2024-01-01", periods=600).strftime("%Y-%m-%d")
    return clinic(600, seed=7).assign(site="north", seen=dates)


def test_the_page_of_a_check_that_fails(results, later):
    swapped = later["outcome"].map({"ill": "well", "well": "ill"})
    moved = later.assign(outcome=later["outcome"].where(later.index < 300, swapped))
    check = load(results / "classes/model").check(moved, date="seen")
    page = render_check(check)
    assert text_of(part(page, "section", "verdict")).count("Coverage falls short.") == 2
    shown = table_of(page, "promises")
    assert shown["Verdict"].tolist() == check.coverage["verdict"].tolist()
    assert "Patients who are truly “ill”" in shown.index
    columns = ["n", "coverage", "ci_low", "ci_high", "references"]
    for cells, row in zip(shown.values, check.coverage[columns].values, strict=True):
        assert_shows(cells, *row)
    assert all(text in text_of(page) for text in check.verdicts["text"])
    ages = check.drift.query("name == 'age'")[["known", "new"]]
    assert_shows(table_of(page, "shifts").loc["age", ["Then", "Now"]], *ages.values.flat)
    monitor, first = part(page, "details", "monitor"), check.monitor.query("alarm").iloc[0]
    assert f"after {first['patients']} of them, by the end of {first['date']:%Y-%m}" in monitor
    assert all(text in monitor for text in ("scores rose", "no reassurance", "<img"))


def test_the_page_of_a_check_with_too_few_patients(results, later):
    check = load(results / "classes/model").check(later[:12])
    page = render_check(replace(check, notes=["<script>alert(1)</script>"]))
    assert "too few patients to tell" in text_of(part(page, "section", "verdict"))[:70]
    assert "<script>alert" not in page
    assert "Single answers" in page and "Wrong of those" not in page
    assert not re.search(r"\b(nan|None|NaT)\b", body_text(page))


def test_a_changed_unit_is_named_once_and_in_the_advice(results, later):
    said = check_summary(load(results / "classes/model").check(later.eval("age = age * 12")))
    assert "Correct the unit of “age”" in said
    assert "age is far higher" in said and "age among" not in said


def test_a_column_that_only_spreads_is_not_said_to_have_risen(results, later):
    wider = later.assign(age=(later["age"] - later["age"].mean()) * 1.9 + 60.3)
    page = render_check(load(results / "classes/model").check(wider))
    assert table_of(page, "shifts").loc["age", "Clear change"] == "spread differently"
