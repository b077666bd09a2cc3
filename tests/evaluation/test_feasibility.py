"""Refusals that need no fit come before any, and measurements can be subgroups."""

from types import SimpleNamespace

import numpy as np
import pytest
from helpers import clinic, last_line, saved_model, selcp, settings, study_on, write_study

from selcp import InputError
from selcp.evaluation.feasibility import check_study
from selcp.evaluation.tallying import subgroup
from selcp.workflow.job import FAILURES, Job, Step

STAGES = {"outcome": "stage", "event": "late"}
OLD = {"old": {"column": "p", "scale": "probability"}}


@pytest.mark.parametrize(
    ("blocks", "message"),
    [
        ({"data": STAGES, "compare": OLD}, r"^compare\.old\.column is one probability.*3 classes"),
        ({"compare": {"a": {"kind": "logistic", "log": "sex"}}}, r"^compare\.a\.log: 'sex' holds"),
        ({"compare": {"a": {"column": "sex"}}}, r"^compare\.a needs numbers"),
        ({"model": {"splines": "weight"}}, r"^model\.splines: 'weight' is not a feature"),
        ({"risk": {"intercept": 0, "coefficients": {"sex": 1}}}, "holds categories"),
        ({"split": {"calibration": 390}}, "split.calibration asks"),
        ({"pca": {"components": 9}}, "pca.components"),
    ],
)
def test_a_refusal_names_the_key_that_the_user_wrote(tmp_path, blocks, message):
    study, cohort, _ = study_on(clinic(), tmp_path, **blocks)
    with pytest.raises(InputError, match=message):
        check_study(study, cohort)


def test_a_run_refuses_before_it_fits(tmp_path):
    clinic().to_csv(tmp_path / "cohort.csv", index=False)
    write_study(tmp_path, settings(sweep={"calibration": [50, 390]}))
    done = selcp("run", "study.yaml", "--cores", "1", cwd=tmp_path, check=False)
    assert "sweep, at" in last_line(done) and "390" in last_line(done)
    assert {log.stem for log in tmp_path.glob("results/test/logs/*")} == {"clean", "check_size"}


def test_a_batch_that_started_beside_the_checks_stops_when_they_fail(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    numbers, step = SimpleNamespace(study="own", start=0, stop=9), Step({}, "{}", 0, [])
    given = SimpleNamespace(params=SimpleNamespace(step=step), wildcards=numbers, log=["log"])
    batch = Job(given, None).replicates("replicates")
    FAILURES.mkdir(parents=True)
    (FAILURES / "check_size-other").write_text("other: a refusal")
    assert next(batch) == 0
    (FAILURES / "check_size-own").write_text("own: a refusal")
    with pytest.raises(SystemExit):
        next(batch)


@pytest.mark.parametrize("name", ["marker", "stay"], ids=["a feature", "no feature"])
def test_a_measurement_is_cut_into_thirds(tmp_path, name):
    way = subgroup(study_on(clinic(900), tmp_path, subgroups=[name])[1], name)
    assert np.abs(np.bincount(way.codes) - 300).max() < 25
    cut = float(way.levels[0].removeprefix("under "))
    assert (way.codes == 0).tolist() == (clinic(900)[name] < cut).tolist()


def test_a_new_patient_is_calibrated_within_the_band_that_the_study_gives(tmp_path):
    blocks = {"subgroups": ["age"], "subgroup_cuts": {"age": [65, 50]}}
    conformal = {"within_subgroups": True, "methods": ["split"]}
    study, cohort, _ = study_on(clinic(900), tmp_path, conformal=conformal, **blocks)
    assert subgroup(cohort, "age").levels == ["under 50", "50 to under 65", "65 or more"]
    model, _, fitted = saved_model(study, cohort, tmp_path / "model")
    ages = cohort["age"][fitted.split.calibration]
    expected = [(ages < 50).sum(), ((ages >= 50) & (ages < 65)).sum(), (ages >= 65).sum()]
    assert model.predict(clinic(3).assign(age=[49.5, 50, 65]))["references"].tolist() == expected
