import os
import re
import shutil
import subprocess

import pandas as pd
import pytest
from helpers import BIN, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL))


def test_the_own_data_page_goes_from_a_spreadsheet_to_scored_patients(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(
        ["bash", "-ec", blocks("docs/own-data.md", "sh")], cwd=tmp_path, env=environment, check=True
    )
    scored = pd.read_excel(tmp_path / "scored.xlsx", dtype=str, engine="openpyxl")
    assert scored["Patient ID"].tolist() == [f"{number:04}" for number in range(901, 913)]
    assert scored["status"][7] == "missing Pack years"
    assert "check its unit" in scored["warning"][3]


def test_the_python_page_runs():
    names = {}
    exec(blocks("docs/python.md", "python"), names)
    assert names["sets"].shape == (len(names["X_new"]), 2)


def test_the_rule_on_the_architecture_page_needs_nothing_else(tmp_path):
    use = """
from pathlib import Path
from helpers import clinic, saved_model, study_on
study, cohort, _ = study_on(clinic(), Path(), selection={"rule": "band", "low": 0.3, "high": 0.6})
found = saved_model(study, cohort, Path("model"))[0].predict(clinic())
assert (found["selected"] == found["risk"].between(0.3, 0.6)).all()
"""
    program = (
        "from selcp.conformal.rules import *\n" + blocks("docs/architecture.md", "python") + use
    )
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
    subprocess.run([BIN / "python", "-c", program], cwd=tmp_path, env=environment, check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
