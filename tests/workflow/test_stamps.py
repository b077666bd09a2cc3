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
    for function in (code.code_digest, code._piece_of, code._files_of):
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


def replace_everywhere(package, old, new):
    files = [path for path in package.rglob("*.*") if old in path.read_text("utf-8")]
    assert files, old
    for path in files:
        path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


def test_a_change_of_wording_reruns_only_what_shows_it(package):
    def reword():
        for phrase in [
            "the absolute residual",  # of an outcome
            "Ordinary (split)",  # a method's title
            "logistic regression",  # a model's description
            "lists {repeated[0]!r} twice",  # an error's message
            "Writes that are whole or absent",  # a docstring
            "# Plain text for R",
        ]:
            replace_everywhere(package, phrase, phrase + " anew")

    assert {"write_report"} <= rerun_by(reword) <= SHOWING


@pytest.mark.parametrize(
    ("file", "reruns", "spares"),
    [
        ("reading/fetch.py", {"download"}, FITTING),
        ("outcomes/__init__.py", FITTING, {"download"}),
        ("learners/kde.py", {"check_size", "fit_model"}, {"clean"}),  # check_size is only given it
        ("learners/another.py", {"fit_model", "predict"}, {"clean"}),
        ("evaluation/tables/thresholds.py", {"try_thresholds"}, {"assess_risk", "tabulate"}),
        ("report/templates/report.css", {"write_report"}, FITTING | {"draw"}),
    ],
)
def test_code_counts_for_the_steps_that_load_it(package, file, reruns, spares):
    def edit():
        with (package / file).open("a") as source:
            source.write("\nEDITED = 1\n")

    rerun = rerun_by(edit)
    assert reruns <= rerun
    assert not spares & rerun


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ("x + 1", "x + 2", True),
        ("x + 3", "x + 4", True),  # a method that is found by getattr
        ("x + 5", "x + 6", True),  # one that a decorator registers
        ("x + 7", "x + 8", True),
        ("x + 9", "x - 9", False),
        ("a stored note", "another note", True),
        ("a title", "another title", False),
        ("x < 0", "x < 1", True),
        ("ValueError", "KeyError", True),
        ("is negative", "is under 0", False),
    ],
)
def test_what_a_script_can_run_counts_and_nothing_else(tmp_path, old, new, counts):
    source = """
class Kind(Base):
    note, title = "a stored note", "a title"
    def used(self, x):
        if x < 0:
            raise ValueError(f"{x} is negative")
        return x + 1, self.note
    def looked_up(self, x): return x + 3
    @validator("x")
    def hook(cls, x): return x + 5
    def __call__(self, x): return x + 7
    def unused(self, x): return x + 9, self.title
Kind().used(getattr(Kind(), "looked_up")(1))
"""
    found = []
    for text in (source, source.replace(old, new)):
        (tmp_path / "script.py").write_text(text)
        forget()
        found.append(code.code_digest(tmp_path / "script.py", frozenset()))
    assert (found[0] != found[1]) == counts
