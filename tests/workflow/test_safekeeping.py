"""A run loses nothing, and shows nobody to those who could not read the input."""

import os
import shutil
from base64 import b64decode
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pytest
from helpers import ROOT, clinic, last_line, selcp, settings, write_study

from selcp import load
from selcp.files.access import denied

STUDY = {
    "subgroups": ["sex"],
    "conformal": {"within_subgroups": True},
    "replicates": {"count": 8},
    "sweep": {"split.folds": [5]},
}
OLD = ROOT / "tests/fixtures/format-1/logistic"


@pytest.fixture(scope="module")
def results():
    """A private table lies in the results, beside a user's figure and a model of release 0.1.0."""
    with TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        results = Path(folder, "results/test")
        shutil.copytree(OLD, results / "model")
        for name in (
            "source/table.csv",
            "figures/mine.png",
            "model/notes.txt",
            "tables/baseline.csv",
            "tables/comparison.csv",
            "tables/comparison.parquet",
            "report.html",
        ):
            (results / name).parent.mkdir(exist_ok=True)
            (results / name).write_text("mine")
        frame = clinic()
        frame.loc[:3, "sex"] = "Unheard-of"
        frame.to_csv(results / "source/table.csv", index=False)
        (results / "source/table.csv").chmod(0o600)
        write_study(Path(folder), settings("results/test/source/table.csv", **STUDY))
        selcp("run", "study.yaml", cwd=folder)
        yield results


def test_a_run_with_nothing_to_do_repeats_the_summary(results):
    first, *rest = selcp("run", "study.yaml", cwd=results.parents[1]).stdout.splitlines()
    assert first.startswith("Nothing to be done")
    assert rest == (results / "summary.txt").read_text().rstrip().splitlines()


def test_the_users_own_files_survive(results):
    assert len(pd.read_csv(results / "source/table.csv")) == 400
    kept = {path.name: path.read_text() for path in results.glob("kept/**/*.*")}
    assert kept == dict.fromkeys(["mine.png", "notes.txt", "baseline.csv", "report.html"], "mine")
    assert [path.read_text() for path in results.glob("tables/comparison.*")] == ["mine"] * 2


def test_a_sweep_over_folds_says_that_they_are_not_proved(results):
    assert (
        pd.read_parquet(results / "sweep/summary.parquet")["caveat"]
        .str.contains("not proved")
        .all()
    )
    for name in ("figures/sweep.svg", "report.html"):
        assert "measured, not proved" in (results / name).read_text()


def test_a_model_saved_from_python_is_as_private_as_its_sources(results):
    folder, usual = results.parents[1], os.umask(0o022)
    shutil.copytree(OLD, folder / "public")
    for path in (folder / "public", *(folder / "public").rglob("*")):
        path.chmod(0o755)
    load(folder / "public").save(folder / "open")
    load(results / "model").save(folder / "copy")
    assert os.umask(usual) == 0o022
    assert (folder / "open/model.json").stat().st_mode & 0o077 == 0o044
    assert (folder / "copy/model.json").stat().st_mode & 0o077 == 0


def test_every_model_is_kept_under_its_id(results):
    first = load(results / "model")
    rerun = ["run", "study.yaml", "results/test/model"]
    selcp(*rerun, "--config", "calls={rule_in: 0.1}", cwd=results.parents[1])
    second = load(results / "model")
    kept = {path.name: load(path).model_id for path in (results / "models").iterdir()}
    assert kept == {model.model_id: model.model_id for model in (load(OLD), first, second)}
    assert len(kept) == 3
    assert set(second.predict(clinic(5))["model_id"]) == {second.model_id}
    selcp(*rerun, cwd=results.parents[1])
    assert load(results / "model").model_id == first.model_id
    assert len(list(results.glob("kept/*/*/*"))) == 3


def test_an_input_where_an_output_goes_is_refused(results):
    folder = results.parents[1]
    write_study(folder, settings("results/test/clean.parquet"), "other.yaml")
    done = selcp("run", "other.yaml", cwd=folder, check=False)
    assert "would destroy its input clean.parquet" in last_line(done)
    assert (results / "clean.parquet").exists()


def test_outputs_are_as_private_as_the_input(results):
    scored = results.parent / "scored.csv"
    selcp("predict", results / "model", results / "source/table.csv", "-o", scored, cwd=results)
    selcp("run", "study.yaml", "--report", "all.html", cwd=results.parents[1])
    files = [
        results.parents[1] / "all.html",
        *(path for path in results.rglob("*.parquet") if path.stem != "comparison"),
        *results.glob("tables/t*"),
        *results.glob("logs/*"),
        scored,
    ]
    assert [path for path in files if path.stat().st_mode & 0o077] == []


@pytest.mark.parametrize(
    ("folder_mode", "mode", "other_group", "expected"),
    [
        (0o755, 0o644, False, 0),
        (0o755, 0o640, False, 0o007),
        (0o755, 0o640, True, 0o077),
        (0o700, 0o644, False, 0o077),
    ],
)
def test_who_may_read(results, folder_mode, mode, other_group, expected):
    if other_group and os.geteuid():
        pytest.skip("giving a file away needs root")
    with TemporaryDirectory() as folder:
        (table := Path(folder, "table.csv")).touch()
        table.chmod(mode)
        os.chown(table, -1, os.getegid() + other_group)
        Path(folder).chmod(folder_mode)
        assert denied(table, results) == expected


def test_no_summary_names_a_category_of_four_patients(results):
    summaries = [*results.glob("replicates/**/*.parquet"), *results.glob("sweep/**/*.parquet")]
    others = ("table", "comparison")  # those of patients, and the user's own file
    summaries += [p for p in results.glob("tables/*.parquet") if not p.stem.startswith(others)]
    texts = [pd.read_parquet(path).to_csv() for path in summaries]
    page = (results / "report.html").read_text()
    texts += [b64decode(part.split('"')[0]).decode() for part in page.split("base64,")[1:]]
    texts += [page, *((results / n).read_text() for n in ("summary.txt", "tables/coverage.csv"))]
    assert "sex=male" in "".join(texts)
    assert "Unheard" not in "".join(texts)
