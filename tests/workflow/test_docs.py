import os
import re
import shutil
import subprocess

import pandas as pd
import pytest
from helpers import BIN, ROOT

from selcp import load

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL))


def follow(page, folder):
    """Run a page's commands, and return what they print."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    command = ["bash", "-ec", blocks(f"docs/{page}.md", "sh")]
    return subprocess.check_output(
        command, cwd=folder, env=environment, text=True, stderr=subprocess.STDOUT
    )


def test_the_own_data_page_goes_from_a_spreadsheet_to_scored_patients(tmp_path):
    printed = follow("own-data", tmp_path)
    assert printed[printed.index("selcp run") : printed.index("Scored ")].count("\n") <= 30
    scored = pd.read_excel(tmp_path / "scored.xlsx", dtype=str, engine="openpyxl")
    assert scored["Patient ID"].tolist() == [f"{number:04}" for number in range(901, 913)]
    assert scored["status"][7] == "missing Pack years"
    assert "check its unit" in scored["warning"][3]
    assert scored["set"][3] == "{benign, malignant}"


def test_the_page_on_times_to_an_event_runs(tmp_path):
    follow("time-to-event", tmp_path)
    scored = pd.read_excel(tmp_path / "followed.xlsx", engine="openpyxl")
    assert scored["lower"].corr(scored["risk"], "spearman") < -0.8


def test_the_page_on_validation_runs(tmp_path):
    follow("validate", tmp_path)
    for study in ("scored_elsewhere", "curved"):
        assert set(pd.read_csv(tmp_path / f"results/{study}/tables/risk_model.csv")["n"]) == {900}
    assert set(
        pd.read_csv(tmp_path / "results/scored_elsewhere/tables/thresholds.csv")["threshold"]
    ) == {10, 28, 50}
    assert (
        pd.read_csv(tmp_path / "results/curved/tables/comparison.csv")["caveat"]
        .str.contains("no theorem")
        .all()
    )


def test_the_page_on_a_model_in_service_runs(tmp_path):
    assert "exit status 3" in follow("in-service", tmp_path)
    assert (
        load(tmp_path / "site_model").parent_id == load(tmp_path / "results/clinic/model").model_id
    )


def test_the_page_on_several_hospitals_runs_and_quotes_its_own_results(tmp_path):
    assert "These checks found a fault of their own: north and west" in follow("sites", tmp_path)
    page = (ROOT / "docs/sites.md").read_text()
    compared = pd.read_csv(tmp_path / "results/hospitals/tables/holds_at.csv")
    means = compared.pivot(index="measure", columns="holds_at", values="value")
    report = (tmp_path / "results/hospitals/report.html").read_text()
    gain = report[report.index("A guarantee for a new site") :]
    verdict = pd.read_csv(tmp_path / "results/hospitals/tables/verdict.csv")
    assert verdict["text"].str.contains("new site, expect").sum() == 3
    for measure in ("coverage: selected", "coverage: all/malignant", "single answers: all"):
        assert "| {same_sites:.1%} | {new_site:.1%} |".format(**means.loc[measure]) in page
        assert all(f"{mean:.1%}" in gain for mean in means.loc[measure])


def test_the_python_page_runs():
    names = {}
    exec(blocks("docs/python.md", "python"), names)
    assert names["sets"].shape == (len(names["X_new"]), 2)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
