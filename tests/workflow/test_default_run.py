"""The two Wisconsin studies, run once in a folder with spaces and accents."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, selcp, tables_in

from selcp import load
from selcp.cohort.cohort import Cohort
from selcp.evaluation.replicates import replicate
from selcp.evaluation.tallying import KEYS
from selcp.files.parquet import read_metadata
from selcp.study.load import load_designs

FEW = "replicates={count: 120, batch_size: 50}"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("données été")
    return folder, selcp("run", "--cores", "2", "--config", FEW, cwd=folder).stdout


@pytest.fixture
def results(run):
    return run[0] / "results"


@pytest.fixture
def copy(run, tmp_path):
    return shutil.copytree(run[0], tmp_path / "copy", symlinks=True)


def planned(folder, *config):
    text = selcp("run", "-n", "--config", FEW, *config, cwd=folder).stdout
    return sorted(re.findall(r"^(?:local)?rule (?!all)(\w+):", text, re.MULTILINE))


def test_the_run_ends_with_the_headline(run):
    ending = run[1][run[1].rindex("wisconsin: ") :]
    assert "23 of 31, 74.2%" in ending
    assert "27 of 31, 87.1%" in ending
    assert "ordinary calibration covered 8" in ending
    assert len(ending.splitlines()) <= 33
    assert "carries no guarantee" in ending
    assert ending.strip().endswith("results/paper/report.html")


def test_the_papers_coverages(results):
    table = pd.read_parquet(results / "paper/tables/coverage.parquet").query("group == 'selected'")
    covered = table.set_index(["method", "score"])["covered"]
    assert set(table["n"]) == {31}
    assert [covered[m, "density"] for m in ("split", "full", "class_conditional")] == [23, 22, 25]
    assert covered["selective", "posterior"] == 27
    assert "no guarantee" in table["caveat"].iloc[0]


@pytest.mark.parametrize("name", ["table1", "table2"])
def test_the_papers_coordinates(results, name):
    printed = pd.read_csv(ROOT / f"resources/paper/{name}.csv")
    computed = pd.read_parquet(results / "paper/tables/table2.parquet").set_index("row")
    columns = ["pc1", "pc2"]
    np.testing.assert_allclose(computed.loc[printed["row"], columns], printed[columns], 0, 1e-4)


def test_the_papers_disagreements(results):
    printed = pd.read_csv(ROOT / "resources/paper/table1.csv", index_col="row").fillna("")
    computed = (
        pd.read_parquet(results / "paper/tables/table1.parquet").set_index("row").loc[printed.index]
    )
    assert computed["selective_set"].map("|".join).tolist() == printed["selective_set"].tolist()
    assert printed.index[computed["split_set"].map("|".join) != printed["split_set"]].tolist() == [
        16,
        42,
    ]


def test_selective_calibration_restores_coverage(results):
    summary = pd.read_parquet(results / "wisconsin/replicates/summary.parquet")
    rows = summary.query("group == 'selected' and score == 'density'").set_index("method")
    for method, prototype in (("selective", 0.907), ("split", 0.786)):
        assert (
            abs(rows.loc[method, "coverage"] - prototype)
            < 4 * rows.loc[method, "coverage_se"]
            < 0.04
        )


def test_a_replicate_equals_the_single_run_with_its_seed(results):
    single = pd.read_parquet(results / "wisconsin/tables/coverage.parquet")
    first = pd.read_parquet(results / "wisconsin/replicates/batches/000000-000050.parquet").query(
        "seed == 123"
    )
    pd.testing.assert_frame_equal(first[[*KEYS, "n", "covered"]], single[[*KEYS, "n", "covered"]])
    np.testing.assert_allclose(first["size"] / first["n"], single["mean_size"])


def test_a_replicate_does_not_depend_on_its_batch(results):
    study = load_designs(ROOT / "config.yaml")[0].study
    alone = replicate(study, Cohort.read(results / "wisconsin/clean.parquet"), [77])
    batch = pd.read_parquet(results / "wisconsin/replicates/batches/000050-000100.parquet")
    pd.testing.assert_frame_equal(batch.query("replicate == 77").reset_index(drop=True), alone)


def test_files_carry_the_parameters_that_made_them(results):
    parameters = read_metadata(results / "wisconsin/predictions.parquet")["parameters"]
    assert (parameters["conformal"]["alpha"], parameters["model"]["bandwidth"]) == (0.1, 0.35)


def test_the_saved_model_reproduces_the_predictions(results):
    expected = pd.read_parquet(results / "wisconsin/predictions.parquet").query(
        "method == 'guarded' and score == 'posterior'"
    )
    found = load(results / "wisconsin/model").predict_file(results / "wisconsin/source/table.data")
    columns = ["id", "risk", "p_benign", "p_malignant", "size", "probability"]
    assert (
        found.set_index("row").loc[expected["row"], columns].to_numpy().tolist()
        == expected[columns].to_numpy().tolist()
    )


def test_nothing_reruns_until_a_parameter_changes_even_without_snakemakes_records(copy):
    shutil.rmtree(copy / ".snakemake")
    assert planned(copy) == []
    expected = [
        "conclude",
        "draw",
        "predict",
        *["replicate"] * 3,
        "save_model",
        "summarise",
        "tabulate",
        "try_thresholds",
        "write_report",
    ]
    assert planned(copy, "conformal={alpha: 0.2}") == expected


def test_raising_the_count_keeps_the_full_batches(copy):
    batches = copy / "results/wisconsin/replicates/batches"
    before = {path.name: path.stat().st_mtime for path in batches.iterdir()}
    selcp("run", "--config", FEW.replace("120", "130"), cwd=copy)
    after = {path.name: path.stat().st_mtime for path in batches.iterdir()}
    assert sorted(dict(before.items() & after.items())) == [
        "000000-000050.parquet",
        "000050-000100.parquet",
    ]
    assert sorted(after.keys() ^ before.keys()) == [
        "000100-000120.parquet",
        "000100-000130.parquet",
    ]


def test_turning_replicates_off_leaves_no_stale_summary(copy, results):
    selcp("run", "--config", "replicates={count: 0}", cwd=copy)
    assert not (copy / "results/wisconsin/replicates/summary.parquet").exists()
    assert "one split" in (copy / "results/wisconsin/figures/headline.svg").read_text()
    assert tables_in(copy / "results/paper") == tables_in(results / "paper")


def test_snakemakes_own_report(copy):
    selcp("run", "--config", FEW, "--report", "all.html", cwd=copy)
    assert (copy / "all.html").stat().st_size > 100_000
    assert "exact binomial" in (copy / "all.html").read_text()


def test_the_papers_page_claims_no_guarantee(results, open_report):
    with open_report(results / "paper/report.html") as page:
        assert page.inner_text(".lead").startswith("This study has no guarantee")
        assert "87.1%" in page.inner_text("#verdict")
        assert page.locator("#table2 tbody tr").count() == 100
        assert "Set: Ordinary (split) · density" in page.inner_text("#table2 thead")


def test_the_run_ends_with_what_the_answer_does_to_patients(results):
    rows = pd.read_parquet(results / "wisconsin/replicates/summary.parquet")
    rows = rows.query("method == 'guarded' and score == 'posterior'").set_index("group")
    cancers, everyone = rows.loc["all/malignant"], rows.loc["all"]
    text = (results / "wisconsin/summary.txt").read_text()
    missed, wrong = cancers["single"] - cancers["right"], 1 - everyone["right"] / everyone["single"]
    assert re.search(rf"truly “malignant”, {missed:.1%} \(.*?\) were told “benign”", text)
    assert f"{everyone['single']:.1%} of patients got a single answer" in text
    assert re.search(rf"and {wrong:.1%} \(.*?\) of those were wrong", text)
