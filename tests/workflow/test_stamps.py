"""Which steps an edit of the library reruns. test_other_studies.py traces real jobs."""

import json
import shutil

import pytest
from helpers import ROOT

from selcp.study.load import load_designs
from selcp.workflow import code
from selcp.workflow.plan import StudyPlan

FITTING = {"clean", "sample_test", "split", "pca", "fit_model", "fit_risk", "calibrate"}
SHOWING = {"draw", "write_report", "save_model"}


def forget():
    for function in (code.code_digest, code._read, code._files_in):
        function.cache_clear()


@pytest.fixture
def package(tmp_path, monkeypatch):
    """A copy of the source, which the stamps are made from."""
    ignore = shutil.ignore_patterns("__pycache__")
    monkeypatch.setattr(
        code, "PACKAGE", shutil.copytree(code.PACKAGE, tmp_path / "selcp", ignore=ignore)
    )
    forget()
    yield code.PACKAGE
    forget()


def digests():
    forget()
    plan = StudyPlan(load_designs(ROOT / "config.yaml")[0], ROOT / "scripts")
    return {name: json.loads(step.stamp)["code"] for name, step in plan.steps.items()}


def rerun_by(edit):
    before = digests()
    edit()
    return {name for name, _ in digests().items() - before.items()}


@pytest.mark.parametrize(
    ("file", "reruns", "spares"),
    [
        ("reading/fetch.py", FITTING | {"download"}, set()),
        ("names.py", FITTING | SHOWING, set()),
        ("learners/another.py", FITTING, set()),  # no module names it
        ("workflow/fitted.py", {"calibrate", "predict"}, {"clean", "fit_model"}),
        ("report/templates/report.css", {"draw", "write_report"}, FITTING),
        ("cli/main.py", set(), FITTING | SHOWING),
    ],
)
def test_a_package_counts_for_the_steps_that_import_it(package, file, reruns, spares):
    def edit():
        with (package / file).open("a") as source:
            source.write("\nEDITED = 1\n")

    rerun = rerun_by(edit)
    assert reruns <= rerun
    assert not spares & rerun


def test_compiled_files_and_the_folders_place_do_not_count(package):
    before = digests()
    (package / "cohort/__pycache__").mkdir()
    (package / "cohort/__pycache__/ids.pyc").write_bytes(b"compiled")
    code.PACKAGE = ROOT / "src/selcp"
    assert digests() == before
    code.PACKAGE = package
    assert digests() == before
