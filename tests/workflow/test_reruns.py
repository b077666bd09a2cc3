"""Which rules rerun for each key: the stamps that change, carried along Snakemake's own graph."""

import re

import pytest
from helpers import ROOT, selcp

from selcp.conformal.policy import Conformal
from selcp.study.load import load_designs
from selcp.study.schema import Study
from selcp.workflow.plan import StudyPlan

REPORT = {"write_report"}
FIGURES = REPORT | {"draw"}
REPLICATES = FIGURES | {"replicate", "summarise"}
ANSWERS = REPLICATES | {"predict", "save_model", "tabulate", "try_thresholds", "conclude"}
CHECKED = ANSWERS | {"check_size"}
CALIBRATION = ANSWERS | {"calibrate", "hold_out"}
RISK = CALIBRATION | {"fit_risk", "assess_risk", "check_size"}
MODEL = CALIBRATION | {"fit_model", "assess_risk"}
PCA = MODEL | {"pca"}
SPLIT = PCA | RISK | {"split", "check_size"}
TEST = SPLIT | {"sample_test"}
CLEAN = TEST | {"clean", "check_size"}
TABLES = {"try_thresholds", "tabulate", "conclude"}
WORDED = TABLES | {"check_size", "predict", "save_model"}
CHANGES = [
    ({"seed": 1}, TEST),
    ({"data": {"missing": "impute"}}, CLEAN),
    ({"data": {"event": "benign"}}, CLEAN),
    ({"data": {"sha256": "0" * 64}}, CLEAN | {"download"}),
    ({"split": {"test": 90}}, TEST),
    ({"split": {"train": 0.5}}, SPLIT),
    ({"split": {"calibration": 99}}, SPLIT),
    ({"pca": {"components": 1}}, PCA | {"check_size"}),
    ({"pca": {"fit_on": "all"}}, PCA | {"check_size"}),
    ({"risk": {"predictors": ["mitoses"]}}, RISK),
    ({"risk": {"penalty": 1}}, RISK),
    ({"selection": {"value": 0.3}}, CHECKED | {"hold_out"}),
    ({"selection": {"rule": "sensitivity", "target": 0.9}}, RISK | CHECKED),
    ({"model": {"bandwidth": 0.5}}, MODEL | {"check_size"}),
    ({"model": {"scaling": "sqrt_n"}}, MODEL | {"check_size"}),
    ({"conformal": {"alpha": 0.2}}, ANSWERS),
    ({"conformal": {"methods": ["full"]}}, ANSWERS | {"check_size"}),
    ({"conformal": {"scores": ["density"]}}, ANSWERS),
    ({"conformal": {"smoothing": True}}, ANSWERS),
    ({"conformal": {"quantile": "interpolated"}}, ANSWERS),
    ({"conformal": {"delta": 0.1}}, ANSWERS | {"check_size"}),
    ({"subgroups": ["mitoses"]}, REPLICATES | TABLES | {"save_model"}),
    (
        {"subgroups": ["mitoses"], "conformal": {"within_subgroups": True}},
        CALIBRATION | {"check_size"},
    ),
    ({"subgroups": ["mitoses"], "subgroup_cuts": {"mitoses": [2]}}, CLEAN),
    ({"variables": {"mitoses": {"label": "Mitoses"}}}, FIGURES | WORDED),
    ({"calls": {"rule_in": 0.1}}, ANSWERS | {"check_size"}),
    ({"replicates": {"count": 2000}}, FIGURES | {"summarise", "conclude"}),
    ({"report": {"patients": False}}, FIGURES | TABLES | {"assess_risk", "summarise"}),
    ({"thresholds": [0.2]}, {"try_thresholds"} | FIGURES),
    (
        {"compare": {"plain": {"kind": "logistic"}}},
        FIGURES | {"conclude", "check_size", "save_model"},
    ),
    ({"also_run": []}, set()),
]


@pytest.fixture(scope="module")
def edges(tmp_path_factory):
    dot = selcp(
        "run", "--rulegraph", "--config", "also_run=[]", cwd=tmp_path_factory.mktemp("graph")
    ).stdout
    names = dict(re.findall(r'(\d+)\[label = "(\w+)"', dot))
    edges = {(names[a], names[b]) for a, b in re.findall(r"(\d+) -> (\d+)", dot)}
    return {(a, b) for a, b in edges if b != "all"}


def stamps(changes, rules):
    plan = StudyPlan(load_designs(ROOT / "config.yaml", extra=changes)[0], ROOT / "scripts")
    return {name: step.stamp for name, step in plan.steps.items() if name in rules}


@pytest.mark.parametrize(
    ("changes", "expected"),
    CHANGES,
    ids=lambda value: str(value) if isinstance(value, dict) else "",
)
def test_a_key_reruns_exactly_what_is_downstream(edges, changes, expected):
    rules = {name for edge in edges for name in edge}
    rerun = {name for name, _ in stamps(changes, rules).items() - stamps({}, rules).items()}
    for _ in edges:
        rerun |= {after for before, after in edges if before in rerun}
    assert rerun == expected


def test_figures_are_redrawn_when_one_of_their_inputs_goes():
    assert stamps({"replicates": {"count": 0}}, {"draw"}) != stamps({}, {"draw"})


def test_every_block_is_tried():
    assert {key for changes, _ in CHANGES for key in changes} == set(Study.model_fields) - {
        "name",
        "sweep",
    }
    tried = {key for changes, _ in CHANGES for key in changes.get("conformal", [])}
    assert tried == set(Conformal.model_fields) - {"censoring", "holds_at"}  # need times, sites


def test_a_config_value_that_names_a_yaml_file_is_passed_on(tmp_path):
    (tmp_path / "other.yaml").write_text("name: other\nalso_run: []")
    done = selcp("run", "-n", "--config", "seed=1", "also_run=other.yaml", cwd=tmp_path)
    assert "results/other/report.html" in done.stdout
