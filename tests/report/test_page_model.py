"""What the page and the closing summary say of the fitted regression."""

import pandas as pd
from report.reading import assert_shows, part, table_of, text_of

from selcp.report.modelling import sample_size_sentence


def read(results, study, table):
    page = (results / study / "report.html").read_text()
    return page, pd.read_parquet(results / study / f"tables/{table}.parquet")


def test_separation_is_named_on_the_first_screen_and_at_the_end_of_a_run(results):
    page, _ = read(results, "time", "coefficients")
    for text in (part(page, "section", "verdict"), (results / "time/summary.txt").read_text()):
        assert "Separation by “arm”" in text
    row = table_of(page, "coefficients-1").loc["arm=cured, against control"]
    assert row[["Hazard ratio", "95% interval"]].tolist() == ["–", "–"]


def test_the_page_has_the_formula_and_the_baseline_hazard(results):
    page, formula = read(results, "time", "formula")
    shown = table_of(page, "formula-1")
    assert shown.index.tolist() == formula["term"].tolist()
    assert_shows(shown["Coefficient"], *formula["coefficient"])
    hazard = read(results, "time", "baseline_hazard")[1]["cumulative_hazard"].iloc[-1]
    assert f"1 − exp(−{hazard:#.8g} × exp(L))" in text_of(page)


def test_the_full_model_is_supplied_only_if_no_coefficient_is_withheld(results):
    withheld, whole = (
        " ".join(table_of(read(results, study, "formula")[0], "tripod").loc["22"])
        for study in ("classes", "time")
    )
    assert "no whole formula" in withheld and "no whole formula" not in whole
    assert "site=Unheard" in set(read(results, "classes", "formula_whole")[1]["term"])
    assert not (results / "time/tables/formula_whole.parquet").exists()


def test_the_hazards_test_and_the_sample_size_equal_their_tables(results):
    page, tests = read(results, "time", "hazards_test")
    assert_shows(table_of(page, "hazards-test-1")["χ²"], *tests["chi2"])
    sizes = read(results, "time", "sample_size")[1][:-1]
    assert_shows(table_of(page, "sample-size").iloc[:, 0], *sizes["needed"])
    assert (results / "time/figures/effects.svg").exists()


def test_the_event_and_the_unit_of_time_are_named_with_the_model(results):
    page, _ = read(results, "time", "formula")
    text = text_of(page)
    for said in ("For “relapse”, on", "an effect on “relapse”", "relative hazard of “relapse”"):
        assert said in text
    assert "Each cause had" not in text
    assert "without “relapse” within 300 days" in " ".join(table_of(page, "baseline").columns)
    assert "relapse" in (results / "time/figures/effects.svg").read_text()


def test_a_model_that_is_too_small_without_an_auroc_is_told_what_it_needs(results):
    table = read(results, "time", "sample_size")[1]
    table = table.assign(value=float("nan"), answer="no", needed_at_best=342)
    assert sample_size_sentence(table).endswith("ask for at least 342.")
