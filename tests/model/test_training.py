"""What the engine must do with repeated patients and with `delta`."""

import numpy as np
import pytest
from helpers import NUMERIC, clinic, run_once, study_on
from scipy.stats import binom

from selcp.model.training import fit

VISITS = clinic(900).assign(id=np.arange(900) // 3)


def test_each_calibration_patient_is_one_reference(tmp_path):
    study, cohort, _ = study_on(VISITS, tmp_path)
    fitted = fit(study, cohort, 0)
    parts = fitted.split.to_frame(cohort)["part"]
    assert len(fitted.model.references) == len(set(cohort.ids[parts == "calibration"])) == 96


def test_a_ranked_batch_holds_one_row_of_each_patient(tmp_path):
    frame = clinic(300).loc[np.arange(900) // 3]
    study, cohort, _ = study_on(frame, tmp_path, selection={"rule": "top_k", "k": 10})
    answers = run_once(study, cohort).frame()
    assert answers["id"].is_unique
    assert answers["selected"].sum() == 10


def test_delta_sets_the_rank_of_the_cutoff(tmp_path):
    conformal = {"methods": ["split"], "delta": 0.05}
    study, cohort, _ = study_on(clinic(), tmp_path, data=NUMERIC, conformal=conformal)
    fitted = fit(study, cohort, 0)
    residuals = np.sort(fitted.model.references.values["residual"])
    rank = next(k for k in range(1, 129) if binom.sf(k - 1, 128, 0.9) <= 0.05)
    assert rank > np.ceil(0.9 * 129)
    assert set(fitted.answer_test().own.radius) == {residuals[rank - 1]}


@pytest.mark.parametrize(
    ("blocks", "certain"),
    [
        ({}, 1),
        ({"risk": {"column": "p"}}, None),
        ({"risk": {"column": "p", "scale": "probability"}}, 1),
        ({"risk": {"column": "p", "scale": "percent"}}, 100),
        ({"model": {"kind": "column", "column": "p"}}, 1),
        ({"model": {"kind": "sklearn", "estimator": "LinearSVC"}}, None),
    ],
)
def test_a_score_is_a_probability_only_when_that_is_known(tmp_path, blocks, certain):
    assert study_on(clinic(), tmp_path, **blocks)[0].certain_risk == certain


def test_percentages_give_the_sets_of_their_probabilities(tmp_path):
    answers = []
    for scale, top in (("probability", 1), ("percent", 100)):
        blocks = {
            "model": {"kind": "column", "column": "p"},
            "risk": {"column": "p", "scale": scale},
        }
        study, cohort, _ = study_on(
            clinic().eval(f"p = {top} * p"), tmp_path, selection={"value": 0.3005 * top}, **blocks
        )
        answers.append(run_once(study, cohort).own.p)
    np.testing.assert_array_equal(*answers)
