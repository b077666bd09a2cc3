"""What a study and a check say of missing values and of automatic shapes."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from helpers import assert_fit_gives_the_runs_model, clinic, selcp, settings, write_study


def cohort(seed):
    """`marker` has a U-shaped effect. It, or `age`, or both can be missing."""
    frame, rng = clinic(800, seed), np.random.default_rng(seed + 50)
    frame["id"], frame["marker"] = f"{seed}-" + frame["id"], rng.normal(size=800).round(2)
    log_odds = (frame["age"] - 60) / 6 + frame["marker"] ** 2 - 2
    frame["outcome"] = np.where(rng.logistic(size=800) < log_odds, "ill", "well")
    frame.loc[:159, "marker"], frame.loc[120:199, "age"] = np.nan, np.nan
    return frame


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gaps")
    cohort(0).to_csv(folder / "cohort.csv", index=False)
    cohort(1).to_csv(folder / "later.csv", index=False)
    blocks = {"split": {"test": 0, "folds": 5}, "model": {"shape": "auto"}}
    blocks |= {"calls": {"rule_out": 0.15}, "replicates": {"count": 2}}
    blocks |= {"variables": {"marker": {"label": "the <marker>"}}}
    write_study(folder, settings(data={"missing": "impute"}, **blocks))
    selcp("run", "study.yaml", "--cores", "1", cwd=folder)
    selcp("check", "results/test/model", "later.csv", "-o", "check", cwd=folder, check=False)
    return folder


def words_of(page):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", page.read_text())).split())


def test_the_table_counts_each_feature_and_each_combination(folder):
    table = pd.read_parquet(folder / "results/test/tables/missingness.parquet")
    assert table.set_index(["of", "missing"])["n"].to_dict() == {
        ("all", "nothing"): 600,
        ("all", "anything"): 200,
        ("pattern", "marker"): 120,
        ("pattern", "age"): 40,
        ("pattern", "age + marker"): 40,
        ("column", "marker"): 160,
        ("column", "age"): 80,
    }


def test_coverage_and_calls_by_gaps_are_those_of_the_patients_own_answers(folder):
    answers = pd.read_parquet(folder / "results/test/predictions.parquet")
    answers = answers.query("method == 'guarded'").set_index("id").loc[cohort(0)["id"]]
    table = pd.read_parquet(folder / "results/test/tables/gap_coverage.parquet")
    table = table.set_index(["missing", "group"])[["n", "covered"]]
    for missing, rows in {
        "nothing": answers[200:],
        "marker": answers[:120],
        "age": answers[160:200],
    }.items():
        ill, called = rows[rows["label"] == "ill"], rows[rows["call"] == "rule_out"]
        assert table.loc[missing, "all"].tolist() == [len(rows), rows["covered"].sum()]
        assert table.loc[missing, "all/ill"].tolist() == [len(ill), ill["covered"].sum()]
        if missing == "nothing":
            right = (called["label"] == "well").sum()
            assert table.loc[missing, "rule_out"].tolist() == [len(called), right] != [0, 0]


def test_the_report_says_what_was_missing_how_it_was_imputed_and_what_is_curved(folder):
    page = words_of(folder / "results/test/report.html")
    assert "missing for 200 of the patients (25.0%): the <marker> (20.0%) and age (10.0%)" in page
    assert "age + the <marker> 40" in page and "Anything missing 200" in page
    assert "missing at random" in page and "Each of 20 imputations" in page
    assert "pooled over 20 imputations by Rubin’s rules" in page
    assert re.search(r"Clearly curved: “[^”]*marker>?”\.", page)


def test_a_check_measures_the_patients_with_gaps_too(folder):
    table = pd.read_parquet(folder / "check/tables/gap_coverage.parquet").set_index(
        ["missing", "group"]
    )
    assert table.loc[("marker", "all"), "n"] == 120
    assert "Nothing missing 600" in words_of(folder / "check/report.html")


def test_python_fits_the_model_that_the_run_saved(folder):
    assert_fit_gives_the_runs_model(folder, "study.yaml", "test")
