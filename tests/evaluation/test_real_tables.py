"""The public tables of docs/evidence.md, from SELCP_DATA or evidence/data, if they are there."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, cleaned

from selcp.evaluation.replicates import replicate
from selcp.files.fetch import fetch
from selcp.study.load import load_designs

DATA = Path(os.environ.get("SELCP_DATA", ROOT / "evidence/data")).resolve()
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the public tables are not here")
ROWS = {
    "wdbc": 569,
    "wpbc": 194,
    "mammography": 953,
    "cervical": 858,
    "dermatology": 358,
    "ctg": 2126,
    "maternal": 1014,
    "parkinsons": 5875,
    "heart": 920,
    "heart_va": 920,
}


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evidence")
    (folder / "data").symlink_to(DATA)
    script = ROOT / "evidence/join_heart_sites.py"
    subprocess.run([sys.executable, script, DATA, folder / "heart.csv"], check=True)
    return shutil.copytree(ROOT / "evidence/studies", folder / "studies")


@pytest.mark.parametrize("name", ROWS)
def test_each_table_runs_from_its_study_file(studies, tmp_path, name):
    study = load_designs(ROOT / "config.yaml", [studies / f"{name}.yaml"])[0].study
    path = study.data.path
    if study.data.member:
        fetch(study.source, path := tmp_path / "table.data", [])
    cohort, _ = cleaned(study, path)
    assert len(cohort) == ROWS[name]
    counts = replicate(study, cohort, range(20)).query("method == 'selective' and group == 'all'")
    assert counts["covered"].sum() / counts["n"].sum() > 0.8
