"""With its penalties fixed, `shape: auto` is a fit that mgcv and coxph can make: see shapes.R."""

import json

import numpy as np
import pytest
from helpers import cleaned, settings
from test_against_r import FOLDER, OUTCOMES

from selcp.cohort.splitting import sample_test
from selcp.model.encoding import fit_model_inputs
from selcp.study.refusals import parse

R = json.loads((FOLDER / "shapes.json").read_text())


@pytest.mark.parametrize("kind", OUTCOMES)
def test_the_linear_predictor_of_new_patients_is_rs(kind):
    data = {"features": ["age", "crp", "nodes", "sex", "grade"]} | OUTCOMES[kind]
    blocks = {"model": {"kind": kind, "shape": "auto"}, "split": {"column": "part"}}
    study = parse(settings(FOLDER / "cohort.csv", data, **blocks))
    cohort = cleaned(study)[0]
    split = sample_test(cohort, study.test_choice, 0)
    encoder = fit_model_inputs(study, cohort, split)
    matrix = encoder.transform(cohort)
    likelihood = study.model.likelihood(0, matrix, cohort, split.train)
    fitted = likelihood.minimum(np.array(R["penalties"])[encoder.groups])
    linear = matrix @ likelihood.slopes(fitted)[:, 0] + fitted[: likelihood.intercepts].sum()
    np.testing.assert_allclose(linear[~split.train], R[kind], atol=1e-6)
