"""selcp against R's survival, rms and pROC. `make test-r` asks R afresh."""

import json
import os
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import cleaned, settings
from scipy import stats

from selcp.evaluation.regression import FittedRegression
from selcp.evaluation.tables.coefficients import coefficients
from selcp.evaluation.tables.effects import effects_table
from selcp.evaluation.tables.hazards import hazards_tables
from selcp.learners.cox import CoxModel
from selcp.metrics import binary
from selcp.model.fitting import training_of
from selcp.model.training import fit
from selcp.numerics.intervals import Z
from selcp.numerics.splines import knots_for
from selcp.study.refusals import parse
from selcp.survival.curves import cumulative_incidence
from selcp.survival.proportional import proportional_hazards

FOLDER = Path(os.environ.get("SELCP_R_VALUES", Path(__file__).parent))
R = json.loads((FOLDER / "values.json").read_text())
FRAME = pd.read_csv(FOLDER / "cohort.csv")
TRAIN = FRAME[FRAME["part"] == "train"]
TERMS = [
    *(
        "age",
        "age'",
        "age''",
        "log(crp)",
        "nodes",
        "nodes'",
        "nodes''",
        "sex=male",
        "grade=b",
        "grade=c",
    ),
    "log(crp) × sex=male",
]
FEATURES = ["age", "crp", "nodes", "sex", "grade", "crp × sex", "all"]
SHAPES = {"log": ["crp"], "splines": ["age", "nodes"], "interactions": [["crp", "sex"]]}
TIME = {"outcome": "status", "event": "relapse", "time": "months", "horizon": 25}
OUTCOMES = {
    "logistic": {"outcome": "ill", "event": 1},
    "linear": {"outcome": "stay", "event": None},
    "cox": TIME | {"censored": ["none"]},
}


def fitted_as(kind, data=None, **model):
    data = {"features": ["age", "crp", "nodes", "sex", "grade"]} | OUTCOMES[kind] | (data or {})
    model = {"kind": kind, "penalty": 1e-9} | SHAPES | model
    study = parse(settings(FOLDER / "cohort.csv", data, model=model, split={"column": "part"}))
    fitted = fit(study, cleaned(study)[0], 0)
    return FittedRegression.of(study, fitted.scored, fitted.split), fitted


@cache
def plain(kind):
    return fitted_as(kind)


def errors(rows):
    return np.log(rows["ci_high"] / rows["ci_low"]) / (2 * Z)


@pytest.mark.parametrize("sample", R["knots"])
def test_knots_are_those_of_rcs(sample):
    case = R["knots"][sample]
    values = np.repeat(case["values"], case["counts"]).astype(float)
    for count, knots in zip((3, 4, 5), case["knots"], strict=True):
        assert knots_for(values, count) == pytest.approx(knots)


@pytest.mark.parametrize("case", R["delong"])
def test_the_aurocs_interval_is_delongs(case):
    case = R["delong"][case]
    found = binary.measures(np.array(case["score"]), np.array(case["is_event"]) == 1, False)
    value, low, high = found["AUROC"]
    assert [low, value, high] == pytest.approx(case["interval"])


def test_the_calibration_slope_is_that_of_val_prob():
    expected = R["calibration"]
    found = binary.values(np.array(expected["risk"]), FRAME["ill"].to_numpy() == 1, True)
    assert found["calibration slope"] == pytest.approx(expected["slope"], rel=1e-5)
    assert found["Brier score"] == pytest.approx(expected["brier"])


@pytest.mark.parametrize("kind", ["logistic", "linear"])
def test_coefficients_are_those_of_glm(kind):
    rows = coefficients(plain(kind)[0]).set_index("term").loc[["(intercept)", *TERMS]]
    np.testing.assert_allclose(rows["coefficient"], R[kind]["coefficient"], 1e-6)
    student = stats.t.ppf(0.975, len(TRAIN) - len(rows))
    widths = rows["ci_high"] - rows["ci_low"]
    found = errors(rows) if kind == "logistic" else widths / (2 * student)
    np.testing.assert_allclose(found[-4:], R[kind]["se"][-4:], 1e-5)


@pytest.mark.parametrize("cause", R["cox"])
def test_hazard_ratios_are_those_of_coxph(cause):
    expected = R["cox"][cause]
    regression = plain("cox")[0]
    # With two rows to a patient, the covariance is a sandwich.
    families = TRAIN["family"].astype(str).to_numpy(dtype=object)
    fitted = plain("cox")[1]
    scorer, paired = fitted.model.scorer, replace(regression.training, ids=families)
    training = replace(
        training_of(scorer.encoder, regression.cohort, fitted.split, 0), cohort=paired
    )
    sandwiches = CoxModel().refit(scorer.predictor, training)[1]
    rows, by_family = (
        coefficients(one).set_index(["outcome", "term"]).loc[cause].loc[TERMS]
        for one in (regression, replace(regression, inferences=sandwiches))
    )
    assert set(rows["measure"]) == {"cause-specific hazard ratio"}
    np.testing.assert_allclose(rows["coefficient"], expected["coefficient"], 1e-5)
    np.testing.assert_allclose(errors(rows)[-4:], expected["se"][-4:], 1e-5)
    unadjusted = errors(by_family)[-4:] * np.sqrt(159 / 160)  # R has no factor for few clusters
    np.testing.assert_allclose(unadjusted, expected["robust_se"][-4:], 1e-5)


def test_risks_are_those_of_survfit(monkeypatch):
    regression, fitted = fitted_as("cox", {"censored": ["none", "died"]})
    assert set(coefficients(regression)["measure"]) == {"hazard ratio"}
    np.testing.assert_allclose(fitted.scored.risk[-40:], R["cox"]["event"]["risk"], atol=1e-6)
    few = {"features": ["age", "crp", "sex"]}
    joined = fitted_as("cox", few, splines=[], interactions=[])[1].scored.risk[-40:]
    np.testing.assert_allclose(joined, R["incidence"], atol=1e-3)
    monkeypatch.setattr("selcp.survival.hazards.is_few", lambda _: False)  # R keeps every step
    risk = fitted_as("cox", few, splines=[], interactions=[])[1].scored.risk[-40:]
    np.testing.assert_allclose(risk, R["incidence"], atol=1e-6)


def test_the_observed_risk_is_that_of_survfit():
    status = TRAIN["status"].map({"none": 0, "relapse": 1, "died": 2}).to_numpy()
    found = cumulative_incidence(TRAIN["months"].to_numpy(), status, [5, 25, 60])
    np.testing.assert_allclose(found.risk, R["observed"]["risk"])
    np.testing.assert_allclose(found.standard_error, R["observed"]["se"], 1e-6)


@pytest.mark.parametrize("penalty", [1e-9, 50])
def test_the_hazards_test_is_cox_zph_whatever_the_penalty(penalty):
    regression = fitted_as("cox", penalty=penalty)[0]
    tests, residuals = hazards_tables(regression, np.ones(len(TRAIN), dtype=bool))
    for cause, expected in R["cox"].items():
        rows = tests[tests["outcome"] == cause].set_index("feature").loc[FEATURES]
        for column in ("chi2", "df", "p"):
            np.testing.assert_allclose(rows[column], expected[column], 1e-4)
    assert {"sex", "all"} <= set(tests.query("fails and outcome == 'event'")["feature"])
    assert not tests.query("outcome != 'event'")["fails"].any()

    spans, expected = residuals.query("feature == 'sex'"), R["cox"]["event"]
    by_time = TRAIN.query("status == 'relapse'").groupby("months").size()
    span = np.searchsorted(spans["events"].cumsum(), by_time.cumsum())
    means = np.bincount(span, expected["residuals"]["sex"]) / np.bincount(span, by_time)
    np.testing.assert_allclose(spans["value"], means, 1e-5)
    margins = Z * np.sqrt(expected["residual_variance"][3] / spans["events"])
    np.testing.assert_allclose(spans["ci_high"] - spans["value"], margins, 1e-5)


def test_the_residuals_of_a_category_are_those_of_cox_zph():
    regression = plain("cox")[0]
    features = np.array([term.feature for term in regression.terms])
    raw, time = regression.encoder.raw(regression.training), TRAIN["months"].to_numpy(float)
    groups = [np.flatnonzero(features == name) for name in FEATURES[:-1]]
    is_event = (TRAIN["status"] == "relapse").to_numpy()
    found = proportional_hazards(raw / raw.std(axis=0), time, is_event, groups)
    sums = pd.Series(found.residuals[:, 4]).groupby(time[found.event_rows]).sum()
    np.testing.assert_allclose(sums, R["cox"]["event"]["residuals"]["grade"], 1e-5, 1e-5)


def test_an_effect_is_the_contrast_of_rms():
    few = {"features": ["age", "crp", "sex", "grade"]}
    regression = fitted_as("logistic", few, splines=["age"], interactions=[])[0]
    rows, expected = effects_table(regression).query("feature == 'age'"), R["effect"]
    np.testing.assert_allclose(rows["x"], expected["x"])
    np.testing.assert_allclose(np.log(rows["value"]), expected["value"], atol=1e-6)
    np.testing.assert_allclose(errors(rows), expected["se"], atol=1e-5)
