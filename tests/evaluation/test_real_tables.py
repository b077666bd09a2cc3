"""The public tables of docs/evidence.md, from SELCP_DATA or evidence/data, if they are there."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from helpers import ROOT, cleaned

from selcp.cli.main import main
from selcp.evaluation.coverage import pooled_table
from selcp.evaluation.replicates import replicate
from selcp.model.training import fit
from selcp.reading.fetch import fetch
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
    "rotterdam": 2982,
    "gbsg": 686,
    "mgus2": 1384,
}


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evidence")
    (folder / "data").symlink_to(DATA)
    script = ROOT / "evidence/prepare.py"
    subprocess.run([sys.executable, script, DATA, folder / "prepared"], check=True)
    return shutil.copytree(ROOT / "evidence/studies", folder / "studies")


@pytest.mark.parametrize("name", ROWS)
def test_each_table_runs_from_its_study_file(studies, tmp_path, name):
    study = load_designs(ROOT / "config.yaml", [studies / f"{name}.yaml"])[0].study
    path = study.data.path
    if study.data.member:
        fetch(study.source, path := tmp_path / "table.data", [])
    cohort, _ = cleaned(study, path)
    assert len(cohort) == ROWS[name]
    table = pooled_table(replicate(study, cohort, range(20)), cohort.outcome, 0.2).set_index(
        "group"
    )
    promised = ["selected", "unselected", *(f"all/{name}" for name in cohort.outcome.classes)]
    rows = table[table["method"] == study.conformal.methods[0]].loc[promised]
    # Another hospital has no guarantee.
    assert (rows["coverage"] + 4 * rows["coverage_se"] > (0.5 if study.caveats else 0.9)).all()


@pytest.mark.parametrize(
    ("name", "flags", "left_out"),
    [
        ("rotterdam", "--outcome recur --time rtime --horizon 1826", {"dtime", "death"}),
        ("gbsg", "--outcome status --time rfstime --horizon 1826", set()),
        ("mgus2", "--outcome pstat --time ptime --horizon 240", {"futime", "death"}),
    ],
)
def test_init_drafts_a_study_of_a_censored_outcome(tmp_path, name, flags, left_out):
    main(
        [
            "init",
            str(DATA / f"{name}.csv"),
            *flags.split(),
            "--event",
            "1",
            "-o",
            str(tmp_path / "s.yaml"),
        ]
    )
    study = load_designs(ROOT / "config.yaml", [tmp_path / "s.yaml"])[0].study
    used = {*study.data.features, study.data.id, study.data.outcome, study.data.time}
    assert set(pd.read_csv(DATA / f"{name}.csv")) - used == left_out
    fitted = fit(study, cleaned(study)[0], study.seed)
    assert fitted.model.selects(fitted.scored).any()
