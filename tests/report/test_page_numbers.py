"""The numbers on the page equal the Parquet tables."""

import re

import numpy as np
import pandas as pd
import pytest
from report.reading import assert_shows, part, table_of, text_of

from selcp import load
from selcp.files.parquet import read_metadata
from selcp.report.reasons import TITLES

INTERVAL = ["ci_low", "ci_high"]
GROUPS = {
    f"{patients}{truly}": f"{side}{label}"
    for side, patients in {
        "selected": "Selected patients",
        "unselected": "Unselected patients",
    }.items()
    for label, truly in {
        "": "",
        "/ill": " who are truly “ill”",
        "/well": " who are truly “well”",
    }.items()
} | {"All patients": "all", "Patients who are truly “ill”": "all/ill"}


@pytest.fixture
def page(results):
    return (results / "classes/report.html").read_text()


@pytest.fixture
def read(results):
    return lambda name, study="classes": pd.read_parquet(results / study / f"{name}.parquet")


def own(table):
    return table.query("method == 'guarded'").set_index("group")


def entry(page, term):
    return text_of(part(page, "section", "verdict").split(f"<dt>{term}</dt>")[1].split("</dd>")[0])


@pytest.mark.parametrize("study", ["classes", "time"])
def test_the_verdict_is_the_same_on_the_page_in_the_summary_and_in_the_cards(results, read, study):
    table, model = read("tables/verdict", study), load(results / study / "model")
    shown = text_of(part((results / study / "report.html").read_text(), "section", "verdict"))
    summary = (results / study / "summary.txt").read_text()
    for row in table.itertuples():
        line = re.search(rf"{TITLES[row.question]}: {row.answer}\. (.*)", summary)[1]
        assert row.text in shown and line in shown
    for card in (model.card, load(results / study / "models" / model.model_id).card):
        assert [vars(row) for row in card.verdict] == table.drop(columns="reason").to_dict(
            "records"
        )
    held_out = read("tables/held_out_performance", study).set_index(["of", "measure"])
    said, figures = table.set_index("question")["text"], ["value", *INTERVAL]
    assert set(held_out.loc["risk", "n"]) == {read("split", study)["counted"].sum()}
    assert_shows(said["discrimination"], *held_out.loc[("risk", "AUROC"), figures], 0.5)
    told = held_out.loc["probability"].loc[["O:E", "calibration slope"], figures]
    assert_shows(said["calibration"].split("is ideal")[0], *told.values.flat, 1)


def test_the_verdict_is_of_the_replicates_and_names_the_saved_models_own_test(page, read, results):
    rows, useful = own(read("replicates/summary")), read("tables/usefulness").set_index("measure")
    everyone, events = rows.loc["all"], rows.loc["all/ill"]
    wrong = 1 - everyone.right / everyone.single
    limits = useful.loc["wrong among single answers", INTERVAL]
    assert_shows(entry(page, "Usable"), everyone.single, wrong, *limits)
    assert_shows(
        entry(page, "Missed"),
        events.single - events.right,
        *useful.loc["events ruled out", INTERVAL],
        rows.loc["unselected/ill", "n"] / events.n,
        *(1 - useful.loc["events selected", INTERVAL[::-1]]),
    )
    assert f"had {read('tables/guarantees')['coverage'].min():.1%}" in entry(page, "Coverage")
    once = own(read("tables/coverage")).loc["selected"]
    assert f"{once.covered} of {once.n} selected patients" in entry(page, "Saved model")
    assert "5 random splits" in text_of(part(page, "section", "verdict"))
    saved = pd.read_csv(results / "classes/replicates/summary.csv")
    assert own(saved).loc["all", "coverage"] == pytest.approx(everyone.coverage)


def test_the_verdict_names_the_unpromised_group_that_falls_shortest(page, read):
    rows = own(read("replicates/summary")).loc[list(GROUPS.values())]
    worst = rows.query("ci_high < 0.9")["coverage"].idxmin()
    name = next(name for name, group in GROUPS.items() if group == worst)
    said = entry(page, "Promised").split("Coverage was")[1].split(f"for {name.lower()}")[0]
    assert_shows(said, *rows.loc[worst, ["coverage", *INTERVAL]])


def test_each_class_on_each_side(page, read):
    pooled, single = own(read("replicates/summary")), own(read("tables/coverage"))
    answers = read("predictions").query("method == 'guarded' and counted")
    over, once = table_of(page, "groups-pooled"), table_of(page, "groups-split")
    for name, group in GROUPS.items():
        row = pooled.loc[group]
        told = [row.right, row.single - row.right, row.several, row["empty"], row.cleared]
        assert_shows(over.loc[name], *row[["patients", "coverage", *INTERVAL]], *told)
        row, (side, _, label) = single.loc[group], group.partition("/")
        mine = answers[
            ((answers["side"] == side) | (side == "all")) & answers["label"].str.startswith(label)
        ]
        size, covered = mine["size"], mine["covered"].astype(bool)
        told = [(size == 1) & covered, (size == 1) & ~covered, size > 1, size == 0, mine["cleared"]]
        assert_shows(
            once.loc[name], len(mine), covered.sum(), *row[["coverage", *INTERVAL]], *map(sum, told)
        )
        assert over.loc[name, "Promised"] == ("no" if label and side != "all" else "yes")


def test_the_methods_side_by_side(page, read):
    pooled, single = (
        read("replicates/summary"),
        read("tables/coverage").query("group == 'selected'"),
    )
    rest = pooled.query("group == 'unselected'")["coverage"]
    columns = ["coverage", *INTERVAL, "single", "empty", "mean_size"]
    for cells, row, other, once in zip(
        table_of(page, "side-by-side").values,
        pooled.query("group == 'selected'")[columns].values,
        rest,
        single[["covered", "n"]].values,
        strict=True,
    ):
        assert_shows(cells, *row, other, *once)


@pytest.mark.parametrize("study", ["classes", "time"])
def test_performance_and_the_formula(results, read, study):
    page = (results / study / "report.html").read_text()
    names = ["risk_model", "risk_model-variants"] if study == "time" else ["risk_model"]
    shown = pd.concat(table_of(page, name) for name in names)
    assert "Cox" not in "".join(table_of(page, "risk_model").index)
    own, told = (read(f"tables/{name}", study) for name in ("risk_model", "probability"))
    is_corrected = not np.allclose(own["value"], told["value"], equal_nan=True)
    assert len(shown.columns) == 1 + is_corrected
    for column, table in zip([0, -1], [own, told], strict=True):
        for row in table.itertuples():
            assert_shows(shown.loc[row.measure].iloc[column], row.value, row.ci_low, row.ci_high)
    rows = read("tables/coefficients", study)[["coefficient", "ratio", *INTERVAL]]
    for line, row in zip(table_of(page, "coefficients-1").values, rows.values, strict=True):
        assert_shows(line, *row)


def test_acting_on_everyone_has_the_net_benefit_of_its_formula(read):
    rows = read("tables/thresholds").query("~own").set_index("measure")
    row = rows.loc["net benefit of acting on everyone"]
    share = row["events"] / row["n"]
    assert row["value"] == pytest.approx(share - (1 - share) * 0.2 / 0.8)


def test_thresholds_rivals_and_subgroups(page, read):
    shown, table = table_of(page, "thresholds"), read("tables/thresholds")
    for name, is_own in {"The selected": True, "Cut at 20%": False}.items():
        assert_shows(
            shown.loc[name], *table[table["own"] == is_own][["value", *INTERVAL]].values.flat
        )
    shown, table = table_of(page, "comparison-1"), read("tables/comparison")
    mine = table.query("model == 'model'").set_index("measure")["value"]
    for row in table.query("model == 'curved'").itertuples():
        figures = mine[row.measure], row.value, row.difference, row.ci_low, row.ci_high
        assert_shows(shown.loc[row.measure.replace("0.2", "20%").replace("0.6", "60%")], *figures)
    shown, covered = table_of(page, "subgroup-performance-1"), table_of(page, "subgroup-coverage")
    whom = {"coverage": "Patients", "coverage of the selected": "Selected patients"}
    for row in read("tables/subgroups").itertuples():
        figures = row.value, row.ci_low, row.ci_high
        if row.measure in whom:
            cells = covered.loc[f"{whom[row.measure]} with site = {row.level}"]
            assert_shows(cells.iloc[:3], row.n, *figures)
        else:
            assert_shows(shown.loc[row.measure, f"site = {row.level}"], *figures)


def test_the_cohort_described(page, read):
    shown, table = table_of(page, "baseline").iloc[:, :-1], read("tables/baseline")
    ages, men = table.query("variable == 'age'"), table.query("level == 'male'")
    assert_shows(shown.loc["age"], *ages[["median", "q1", "q3", "mean"]].values.flat)
    assert_shows(shown.loc["sex: male"], *men[["count", "share"]].values.flat)


def test_the_flow_accounts_for_every_row(page, read, results):
    flow, split = text_of(page.split('class="flow"')[1].split("</ol>")[0]), read("split")
    left_out = read_metadata(results / "classes/predictions.parquet")["left_out"]
    tested = len(split.query("part == 'test' and counted"))
    assert left_out > 0
    for text in (
        "530 rows read less 6: missing marker 524 rows analysed less 30 that repeat a patient",
        "494 patients",
        f"testing: {tested} in",
        f"{tested - left_out} test patients answered",
        f"Another {left_out} got no answer",
    ):
        assert text in flow


def test_the_patient_table(page, read):
    shown = table_of(page, "table2")
    answers = read("predictions").query("method == 'guarded'")
    assert shown.index.tolist() == answers["id"].tolist()
    assert shown.columns[0] == "Set: Guarded"
    assert shown["Set: Guarded"].tolist() == [f"{{{', '.join(s)}}}" for s in answers["set"]]
    assert (shown["Counted"] == "yes").tolist() == answers["counted"].tolist()
    assert not answers["counted"].all()
    columns = {"Probability of “ill”": "probability", "Confidence: Guarded": "confidence"}
    for heading, name in (columns | {"Risk": "risk", "Row": "row"}).items():
        assert_shows(shown[heading], *answers[name])


def test_coverage_under_censoring(results, read):
    shown = table_of((results / "time/report.html").read_text(), "censoring")
    rows = own(read("replicates/summary", "time"))
    columns = [
        "coverage",
        *INTERVAL,
        "coverage_worst",
        "coverage_best",
        "bound_coverage",
        "mean_bound",
    ]
    for name in ("Selected patients", "Unselected patients", "All patients"):
        row = rows.loc[GROUPS[name]]
        unknown = row.unknown / row.n
        assert_shows(shown.loc[name], unknown, *row[columns])
    figure = (results / "time/figures/incidence.svg").read_text()
    for _, curve in read("tables/incidence", "time").groupby("side"):
        assert all(f">{count:.0f}</text>" in figure for count in curve["at_risk"][::25].dropna())
