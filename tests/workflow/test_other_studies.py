"""Studies unlike Wisconsin, in one run: awkward text, a number, a sweep, nobody selected."""

import base64
import html
import json
import os
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import (
    NUMERIC,
    ROOT,
    assert_fit_gives_the_runs_model,
    clinic,
    last_line,
    selcp,
    settings,
    write_study,
)

from selcp.study.load import load_designs
from selcp.workflow.code import files_of
from selcp.workflow.steps import settings_of

SCRIPT, MATH = "<script>alert(1)</script>", r"_恶性 $\frac{$"
STUDIES = {
    "text": {
        "data": {"outcome": "stage", "event": MATH, "features": ["age", "<b>{x}</b>"]},
        "model": {"kind": "kde", "bandwidth": 0.5},
        "selection": {"rule": "tiers", "cuts": [0.2, 0.5]},
        "subgroups": ["sex"],
        "calls": {"rule_out": 0.2},
        "report": {"patients": True},
        "replicates": {"count": 2},
    },
    "number 1": {
        "data": NUMERIC | {"features": ["age", "sex"]},
        "selection": {"rule": "top_k", "k": 15},
        "replicates": {"count": 20},
        "sweep": {"conformal.alpha": [0.1, 0.3]},
    },
    "nobody": {
        "data": {"features": None},
        "model": {"kind": "column", "column": "p"},
        "selection": {"rule": "threshold", "value": 2},
        "split": {"column": "sex", "holdout": ["male"]},
        "replicates": {"count": 3},
    },
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("studies")
    frame = (
        clinic().replace({"early": SCRIPT, "late": MATH}).rename(columns={"marker": "<b>{x}</b>"})
    )
    frame["p"] = frame["p"].where(frame["sex"] != "male", 1 - frame["p"])  # wrong at that site
    frame.assign(id="=secret<i>" + frame["id"]).to_csv(folder / "cohort.csv", index=False)
    for name, blocks in STUDIES.items():
        others = ["number 1.yaml", "nobody.yaml"] * (name == "text")
        write_study(folder, settings(name=name, also_run=others, **blocks), f"{name}.yaml")
    paths = os.pathsep.join([str(ROOT / "tests/workflow/tracing"), os.getenv("PYTHONPATH", "")])
    selcp("run", "text.yaml", "--cores", "2", cwd=folder, env=os.environ | {"PYTHONPATH": paths})
    return folder


def test_all_that_a_job_loads_is_in_its_stamp(folder):
    scripts = set()
    for trace in folder.glob("*.trace"):
        script, loaded = json.loads(trace.read_text())
        scripts.add(script)
        hashed = files_of(ROOT / "scripts" / script)
        assert set(loaded) - set(map(str, hashed)) == set(), script
    assert len(scripts) > 12


@pytest.mark.parametrize("name", STUDIES)
def test_fit_in_python_gives_the_runs_model(folder, name):
    assert_fit_gives_the_runs_model(folder, f"{name}.yaml", name)


def test_users_text_stays_text(folder, open_report):
    with open_report(folder / "results/text/report.html") as page:
        shown = page.inner_text("main")
        assert all(text in shown for text in (SCRIPT, MATH, "<b>{x}</b>", "=secret<i>"))
    figure = (folder / "results/text/figures/set_kinds.svg").read_text()
    assert MATH in figure
    assert "<script" not in figure
    assert pd.read_csv(folder / "results/text/tables/table2.csv")["id"].str.startswith("'=").all()


def test_a_report_shows_no_patient_unless_asked(folder, open_report):
    page = (folder / "results/number 1/report.html").read_text()
    figures = [base64.b64decode(text).decode() for text in re.findall(r"base64,([^\"]+)", page)]
    assert not any("secret" in text or str(folder) in text for text in [page, *figures])
    with open_report(folder / "results/number 1/report.html") as opened:
        assert "wide on average" in opened.inner_text("#verdict")
        assert not re.search(r"\bnan\b|AUROC|Credibility", opened.inner_text("main"))


def test_nobody_selected_is_said_plainly(folder, open_report):
    with open_report(folder / "results/nobody/report.html") as page:
        assert "The rule selected nobody" in page.inner_text("#verdict")
        assert "too few among selected patients (0)" in page.inner_text("#verdict")
        assert "with a “sex” of male were held out" in page.inner_text("blockquote")
        assert "measured, not guaranteed" in page.inner_text("body")
        assert not re.search(r"\bnan\b", page.inner_text("main"))
    assert "selected nobody" in (folder / "results/nobody/summary.txt").read_text().split("\n")[0]
    assert "train" not in set(pd.read_parquet(folder / "results/nobody/split.parquet")["part"])


def test_tiers_and_subgroups_are_counted_as_a_user_would(folder):
    predictions = pd.read_parquet(folder / "results/text/predictions.parquet").query(
        "method == 'selective' and score == 'posterior'"
    )
    rows = predictions.merge(
        pd.read_parquet(folder / "results/text/clean.parquet")[["row", "sex"]]
    ).query("side == 'medium' and sex == 'male'")
    table = pd.read_parquet(folder / "results/text/tables/coverage.parquet").set_index(
        ["method", "score", "group"]
    )
    found = table.loc["selective", "posterior", "medium/sex=male"]
    assert (found["n"], found["covered"]) == (
        len(rows),
        sum(row.label in row.set for row in rows.itertuples()),
    )
    assert found["mean_size"] == pytest.approx(rows["set"].map(len).mean())


def test_calls_are_counted_in_the_run_and_its_replicates(folder):
    results = folder / "results/text"
    made = (
        pd.read_parquet(results / "predictions.parquet")
        .drop_duplicates("row")
        .query("call == 'rule_out'")
    )
    assert len(made)
    for name in ("tables/coverage", "replicates/batches/000000-000002"):
        counts = pd.read_parquet(results / f"{name}.parquet").query("group == 'rule_out'").iloc[0]
        assert (counts["n"], counts["covered"]) == (len(made), (made["label"] != MATH).sum())


@pytest.mark.parametrize("name", STUDIES)
def test_the_study_file_in_the_report_is_the_same_study(folder, name):
    page = (folder / f"results/{name}/report.html").read_text()
    (folder / "again.yaml").write_text(
        html.unescape(re.search("<pre>(.*)</pre>", page, re.DOTALL)[1])
    )
    first, again = (
        load_designs(ROOT / "config.yaml", [folder / f"{file}.yaml"])[0].study
        for file in (name, "again")
    )
    for step in ("clean", "replicate"):
        assert settings_of(again, step) == settings_of(first, step)


def test_replicates_of_one_held_out_site_do_not_narrow_its_interval(folder):
    tables = ("tables/coverage", "replicates/summary")
    single, pooled = (pd.read_parquet(folder / f"results/nobody/{name}.parquet") for name in tables)
    widths = [(t["ci_high"] - t["ci_low"])[t["group"] == "all"].mean() for t in (single, pooled)]
    assert widths[1] == pytest.approx(widths[0], rel=0.25)


def test_replicates_that_agree_by_chance_still_have_an_interval(folder):
    pooled = pd.read_parquet(folder / "results/text/replicates/summary.parquet").query("n > 0")
    assert (pooled["coverage_se"] == 0).any()
    assert (pooled["ci_high"] > pooled["ci_low"]).all()


def test_a_sweep_runs_on_the_splits_of_the_replicates(folder):
    sweep = pd.read_parquet(folder / "results/number 1/sweep/summary.parquet")
    summary = pd.read_parquet(folder / "results/number 1/replicates/summary.parquet")
    at = {
        alpha: rows.reset_index(drop=True)[summary.columns]
        for alpha, rows in sweep.groupby("conformal.alpha")
    }
    pd.testing.assert_frame_equal(at[0.1], summary)
    np.testing.assert_array_equal(at[0.3]["n"], summary["n"])
    assert at[0.3]["mean_size"][0] < summary["mean_size"][0]


def test_results_follow_a_replaced_file_with_an_older_date(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    pd.read_csv(copy / "cohort.csv")[:300].to_csv(copy / "cohort.csv", index=False)
    os.utime(copy / "cohort.csv", (0, 0))
    shutil.rmtree(copy / ".snakemake")
    selcp("run", "nobody.yaml", "results/nobody/split.parquet", cwd=copy)
    assert len(pd.read_parquet(copy / "results/nobody/split.parquet")) == 300


@pytest.mark.parametrize(
    ("blocks", "message"),
    [
        ({"conformal": {"alhpa": 1}}, "did you mean 'alpha'?"),
        ({"data": {"features": ["agee"]}}, "no column 'agee'; did you mean 'age'?"),
        ({"model": {"kind": "kde"}, "conformal": {"methods": "full"}}, "use `selective`"),
        ({"risk": {"column": "grade"}}, "selection: {rule: threshold, value: VALUE}"),
        ({"calls": {"rule_out": 0.6}}, "set it well below 0.51"),
    ],
)
def test_the_last_line_of_a_failed_run_is_the_cause_and_the_fix(tmp_path, blocks, message):
    clinic(10_001).to_csv(tmp_path / "cohort.csv", index=False)
    write_study(tmp_path, settings(**blocks))
    done = selcp("run", "study.yaml", "--cores", "1", cwd=tmp_path, check=False)
    assert done.returncode == 1
    assert last_line(done).endswith(message)
    assert "Traceback" not in done.stdout


def test_the_summary_names_a_promised_group_that_fell_short(folder):
    summary = (folder / "results/nobody/summary.txt").read_text()
    groups = pd.read_parquet(folder / "results/nobody/tables/guarantees.parquet")
    worst = groups.loc[groups["coverage"].idxmin()]
    assert worst["group"] == "all/well"
    assert re.search(rf"Coverage: no\. Lowest {worst['coverage']:.1%} .* truly “well”", summary)
    assert "The probabilities are in the wrong order." in summary
    assert "Coverage: no" not in (folder / "results/number 1/summary.txt").read_text()
