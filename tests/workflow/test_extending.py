"""The files that docs/architecture.md shows, added to a copy of the project as its only change."""

import os
import re
import shutil
from types import SimpleNamespace

import pandas as pd
import pytest
from helpers import ROOT, clinic, selcp, settings, write_study

from selcp.evaluation.tables.base import Table
from selcp.report.plain import MOST_ROWS, plain_tables

USING_THEM = {
    "data": {"outcome": "stay", "event": None, "cutoff": 11, "site": "ward"},
    "selection": {"rule": "band", "low": 0.3, "high": 0.6},
    "model": {"kind": "centroid"},
    "conformal": {"methods": ["side_or_class"], "scores": ["margin"]},
    "replicates": {"count": 2},
}


def test_each_file_reaches_the_results_and_the_report(tmp_path):
    project, ignore = tmp_path / "project", shutil.ignore_patterns("__pycache__")
    for folder in ("src", "scripts", "workflow", "profiles"):
        shutil.copytree(ROOT / folder, project / folder, ignore=ignore)
    for file in ("Snakefile", "config.yaml"):
        shutil.copy(ROOT / file, project)
    page = (ROOT / "docs/architecture.md").read_text()
    for source, path in re.findall(r"```python\n(# (\S+)\n.*?)```", page, re.DOTALL):
        (project / path).write_text(source)
    cohort, later = (clinic(seed=seed).assign(ward=["east", "west"] * 200) for seed in (0, 1))
    cohort.to_csv(tmp_path / "cohort.csv", index=False)
    results = tmp_path / "results/test"

    environment = os.environ | {"PYTHONPATH": str(project / "src")}

    def run(*targets, **blocks):
        write_study(tmp_path, settings(**USING_THEM, **blocks))
        selcp("run", "study.yaml", *targets, "--cores", "2", cwd=tmp_path, env=environment)

    run(thresholds=[0.2, 0.999])
    answers = pd.read_parquet(results / "predictions.parquet")
    assert set(answers["method"] + " " + answers["score"]) == {"side_or_class margin"}
    assert (answers["selected"] == answers["risk"].between(0.3, 0.6)).all()
    assert "all/raised" in set(pd.read_parquet(results / "replicates/summary.parquet")["group"])
    later.to_csv(tmp_path / "later.csv", index=False)
    selcp(
        "check",
        results / "model",
        "later.csv",
        "-o",
        "check",
        "--thresholds=0.2",
        cwd=tmp_path,
        env=environment,
        check=False,
    )
    assert "all/raised" in set(pd.read_parquet(tmp_path / "check/tables/coverage.parquet")["group"])
    risk, part = (pd.read_parquet(results / f"{name}.parquet") for name in ("risk", "split"))
    flagged = (risk["risk"][part["part"] == "test"] >= 0.2).sum()
    for table in (
        pd.read_csv(results / "tables/flagged.csv"),
        pd.read_parquet(results / "tables/flagged.parquet"),
    ):
        assert table.values.tolist() == [[0.2, flagged], [0.999, 0]]
    checked, by_site = (
        pd.read_parquet(tmp_path / f"check/tables/{name}.parquet")
        for name in ("flagged", "flagged_by_site")
    )
    selcp(
        "predict", results / "model", "later.csv", "-o", "risks.csv", cwd=tmp_path, env=environment
    )
    scored = pd.read_csv(tmp_path / "risks.csv").assign(site=later["ward"])
    assert checked.values.tolist() == [[0.2, (scored["risk"] >= 0.2).sum()]]
    by_hand = (scored["risk"] >= 0.2).groupby(scored["site"]).sum()
    assert dict(zip(by_site["site"], by_site["flagged"], strict=True)) == dict(by_hand)
    held_out = pd.concat(map(pd.read_parquet, results.glob("sites/batches/*"))).sort_values("row")
    by_hand = (held_out["risk"] >= 0.2).groupby(cohort["ward"].to_numpy()).sum()
    by_site = pd.read_parquet(results / "tables/flagged_by_site.parquet").query("threshold == 0.2")
    assert dict(zip(by_site["site"], by_site["flagged"], strict=True)) == dict(by_hand)
    page = (results / "report.html").read_text()
    for words in ("<h2>Patients flagged</h2>", "gap in log odds", "raised", "from 0.3 to 0.6"):
        assert words in page
    assert f"<tr><th>0.200</th><td>{flagged}</td></tr>" in page
    fitted = (results / "scores.parquet").stat().st_mtime
    run("results/test/tables/thresholds.csv")
    assert not list(results.glob("tables/flagged.*"))
    assert (results / "scores.parquet").stat().st_mtime == fitted


def declared(**attributes):
    """Not a subclass, which would join the tables of every later study in this process."""
    defaults = {"name": "new", "title": "New", "caption": "", "has_patient_rows": False}
    return type("New", (), defaults | attributes)()


def test_the_plain_rendering_shows_no_small_group_and_no_patient():
    rows = pd.DataFrame({"group": "a", "n": [4, *range(5, 305)], "mean": 1.0, "caveat": "None."})
    patients = SimpleNamespace(study=SimpleNamespace(report=SimpleNamespace(patients=False)))
    table = declared(columns=(), compute=lambda *_: rows, for_sharing=Table.for_sharing)
    frames = {"new": Table.frame(table, patients)}
    (shown,) = plain_tables([table], frames)
    assert shown.headings == ["group", "Patients", "mean"]
    assert shown.rows[:2] == [["a", "4", "–"], ["a", "5", "1.00"]]
    assert (len(shown.rows), shown.rows_left_out) == (MOST_ROWS, 301 - MOST_ROWS)
    assert plain_tables([declared(has_patient_rows=True), declared(title="")], frames) == []


def test_a_table_that_lacks_a_declared_column_fails():
    table = declared(columns=("a", "b"), compute=lambda *_: pd.DataFrame({"a": [1]}))
    with pytest.raises(KeyError, match="lacks its columns"):
        Table.frame(table, None)
