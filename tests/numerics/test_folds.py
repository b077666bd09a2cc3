import numpy as np
import pytest
from helpers import clinic, study_on

from selcp import SelectiveClassifier, Sensitivity
from selcp.answers.patients import patient_folds
from selcp.numerics.folds import deal_folds


def test_each_stratum_is_shared_evenly_and_the_seed_decides_how():
    strata = np.tile([1, 0, 0, 0, 0], 41)
    folds = deal_folds(strata, 5, seed=1)
    for stratum in (0, 1):
        assert np.ptp(np.bincount(folds[strata == stratum], minlength=5)) <= 1
    assert (folds != deal_folds(strata, 5, seed=2)).mean() > 0.6


def test_a_patient_keeps_their_fold_when_the_rows_are_shuffled(tmp_path):
    frame, found = clinic(200), []
    for rows in (frame, frame.sample(frac=1, random_state=0)):
        cohort = study_on(rows, tmp_path)[1]
        folds = patient_folds(cohort, np.ones(200, dtype=bool), 5, seed=3)
        found.append(dict(zip(cohort.ids, folds, strict=True)))
    assert found[0] == found[1]


@pytest.mark.parametrize("ids", [None, np.arange(500)])
def test_a_sensitivity_rule_is_learnt_alike_on_matched_rows_in_any_order(ids):
    rng = np.random.default_rng(0)
    y = np.tile([1, 0, 0, 0, 0], 100)
    X, cuts = rng.normal(size=(500, 2)) + 1.5 * y[:, None], []
    for rows in (np.arange(500), rng.permutation(500)):
        model = SelectiveClassifier(rule=Sensitivity(0.9))
        model.fit(X[rows], y[rows], ids=None if ids is None else ids[rows])
        model.conformalize(X + rng.normal(0, 0.01, X.shape), y)
        cuts.append(model.rule_.value)
    assert cuts[0] == pytest.approx(cuts[1], rel=1e-3)
    assert model.predict_frame(X)["selected"].mean() < 0.5
