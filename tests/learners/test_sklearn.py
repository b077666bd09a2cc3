"""A scikit-learn estimator that a study names."""

import numpy as np
from helpers import clinic, study_on

from selcp.model.training import fit


def test_the_studys_seed_fixes_a_random_estimator(tmp_path):
    forest = {"kind": "sklearn", "estimator": "ExtraTreesClassifier", "params": {"n_estimators": 3}}
    study, cohort, _ = study_on(clinic(), tmp_path, model=forest)
    np.testing.assert_array_equal(*(fit(study, cohort, 7).scored.risk for _ in range(2)))
