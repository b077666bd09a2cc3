"""`missing: impute`: the pooled fit, and the answer for a patient with a gap."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import NUMERIC, TIMED, followed_with_gaps, saved_model, study_on
from scipy import stats
from simulated_regressions import (
    KEYS,
    cohort_of,
    outcomes_of,
    regression_on,
    scorer_of,
    study_of,
)

from selcp import InputError
from selcp.evaluation.tables.coefficients import coefficients
from selcp.model.training import fit
from selcp.numerics.inference import Inference

WHOLE, FRAME = followed_with_gaps(700), followed_with_gaps(700, marker=5, age=7, site=13)
DATA = {"features": ["age", "marker", "sex", "site"], "missing": "impute"}
SHAPES = {
    "log": ["marker"],
    "splines": ["age"],
    "interactions": [["age", "marker"], ["age", "site"]],
}
FOREST = {"kind": "sklearn", "estimator": "RandomForestClassifier", "params": {"n_estimators": 5}}
PRODUCTS = [["site", "sex"], ["site", "marker"], ["site", "marker"]]
STUDIES = {
    "two classes": ({}, {"model": SHAPES}),
    "products of categories": ({}, {"model": {"interactions": PRODUCTS[:1]}}),
    "a product that is listed twice": ({}, {"model": {"interactions": PRODUCTS}}),
    "automatic shapes": ({}, {"model": {"shape": "auto"}, "split": {"folds": 5}}),
    "several classes": ({"outcome": "stage", "event": ["late", "early"]}, {}),
    "a number": (NUMERIC, {"model": SHAPES}),
    "a time": (TIMED, {"model": {"shape": "auto"}}),
    "competing events": (TIMED | {"outcome": "ending", "censored": ["none"]}, {}),
    "components": ({}, {"pca": {"components": 2}, "model": {"kind": "kde", "bandwidth": 1}}),
    "a forest": ({}, {"model": FOREST}),
    "a separate risk": ({}, {"risk": {"predictors": ["age", "marker"]}}),
    "a published risk": ({}, {"risk": {"intercept": -6, "coefficients": {"age": 0.1}}}),
}


def fitted_as(name, folder, frame=FRAME, **data):
    own, blocks = STUDIES[name]
    study, cohort, _ = study_on(frame, folder, data=DATA | own | data, **blocks)
    return study, cohort, fit(study, cohort, 0)


@pytest.mark.parametrize("name", STUDIES)
def test_a_gap_gets_the_mean_risk_of_its_plausible_values_scored_one_by_one(tmp_path, name):
    _, cohort, fitted = fitted_as(name, tmp_path)
    scorer, patients = fitted.model.scorer, cohort.take(np.isin(cohort.rows, [1, 2, 6, 8, 36, 183]))
    draws = (scorer.risk.encoder or scorer.encoder).joint.plausible(patients)
    count, outside = (64, 1) if name == "a number" else (128, 3)
    values = {
        name: np.repeat(column[:, None], count, 1) for name, column in patients.values.items()
    }
    for column, drawn in draws.items():
        values[column][drawn.rows] = drawn.values
    each = cohort_of({name: column.ravel() for name, column in values.items()}, np.zeros(6 * count))
    risks = scorer.score(replace(each, layout=cohort.layout)).risk.reshape(6, count)
    scored = scorer.score(patients)
    within = {"rtol": 0.005} if name == "competing events" else {"atol": 1e-7}  # in long steps
    np.testing.assert_allclose(scored.risk, risks.mean(axis=1), **within)
    assert scored.has_gap.tolist() == [True, False, True, True, True, True]
    low, high = np.sort(risks)[:, [outside, -1 - outside]].T
    ends = np.minimum(low, scored.risk), np.maximum(high, scored.risk)
    np.testing.assert_allclose(scored.risk_range, ends, **within)
    assert high[0] > low[0] and scored.risk_range[0][1] == scored.risk_range[1][1]


@pytest.mark.parametrize("name", STUDIES)
def test_a_saved_model_answers_the_same_alone_in_a_batch_and_in_the_study(tmp_path, name):
    own, blocks = STUDIES[name]
    study, cohort, _ = study_on(FRAME, tmp_path, data=DATA | own, **blocks)
    model, answers, fitted = saved_model(study, cohort, tmp_path / "model")
    tested = FRAME[fitted.split.test]
    batch = model.predict(tested).set_index("id")
    np.testing.assert_array_equal(batch["risk"], answers["risk"])
    for row in np.flatnonzero(tested.isna().any(axis=1))[:25]:
        alone = model.predict(tested.iloc[[row]]).set_index("id")
        columns = batch.columns.intersection(["risk", "set", "probability", "lower", "answer"])
        pd.testing.assert_frame_equal(alone[columns], batch.iloc[[row]][columns], check_exact=True)


def test_the_mean_over_the_plausible_values_is_the_true_chance_without_them():
    rng = np.random.default_rng(0)
    age, first, second = rng.normal(size=(3, 20_000))
    lab, other = 0.6 * age + 0.8 * first, 0.6 * first + 0.8 * second
    y = outcomes_of("logistic", 0.3 * age + 1.5 * lab + 0.5 * other - 3, rng)
    cohort = cohort_of({"age": age, "lab": lab, "other": other}, y)
    scorer = scorer_of(study_of("logistic"), cohort)
    ages, unknown = np.array([-1.0, 0, 1, 2]), np.full(4, np.nan)
    found = scorer.score(cohort_of({"age": ages, "lab": unknown, "other": unknown}, y[:4])).risk
    rest = 1.5 * first + 0.4 * second
    truth = [np.mean(1 / (1 + np.exp(3 - 1.2 * one - rest))) for one in ages]
    np.testing.assert_allclose(found, truth, rtol=0.08)


def test_a_gap_in_a_product_with_a_year_gets_the_same_risk_wherever_the_years_start():
    rng, risks = np.random.default_rng(0), []
    age, year = rng.normal(size=2000), rng.integers(-1, 2, 2000).astype(float)
    y = outcomes_of("logistic", age + 0.5 * age * year - 1, rng)
    for start in (0, 2020):
        study = study_of("logistic", interactions=[["age", "year"]])
        scorer = scorer_of(study, cohort_of({"age": age, "year": start + year}, y))
        patients = {"age": np.full(3, np.nan), "year": start + np.array([-1.0, 0, 1])}
        risks.append(scorer.score(cohort_of(patients, y[:3])).risk)
    np.testing.assert_allclose(*risks, atol=1e-6)


def test_a_number_whose_strong_feature_is_missing_gets_a_wider_interval(tmp_path):
    answers = fitted_as("a number", tmp_path)[2].answer_test()
    lacks_age, radius = np.isnan(answers.cohort["age"]), answers.own.radius
    assert np.median(radius[lacks_age]) > 1.5 * np.median(radius[~answers.patients.has_gap])


def half_missing(kind, bend, missing, count=6000):
    """A lab that goes with age is measured mostly in the old, and in those who do badly."""
    rng = np.random.default_rng(0)
    age = rng.normal(size=count)
    lab = 0.6 * age + 0.8 * rng.normal(size=count)
    y = outcomes_of(kind, 0.3 * age + (0.7 * lab**2 - 1 if bend else lab), rng)
    badly = y["status"] if kind == "cox" else y > np.mean(y)
    lab[rng.logistic(size=count) > 0.5 * age + badly - 0.5] = np.nan
    return cohort_of({"age": age, "lab": lab}, y, missing=missing)


@pytest.mark.parametrize("kind", KEYS)
def test_effects_are_right_where_the_median_biases_them(kind):
    imputed, median = (
        coefficients(regression_on(study_of(kind), half_missing(kind, False, missing)))
        .set_index("term")
        .loc[["age", "lab"]]
        for missing in ("impute", "median")
    )
    np.testing.assert_allclose(imputed["coefficient"], [0.3, 1], atol=0.09)
    assert median["coefficient"]["age"] > 0.45
    assert "20 imputations" in imputed["interval"]["age"]


@pytest.mark.parametrize("model", [{"splines": ["lab"]}, {"shape": "auto"}])
def test_a_u_shape_survives_its_imputation(model):
    cohort = half_missing("logistic", True, "impute")
    scorer = scorer_of(study_of("logistic", **model), cohort)
    at = cohort_of({"age": np.zeros(3), "lab": np.array([-1.5, 0, 1.5])}, cohort.outcomes[:3])
    low, middle, high = stats.logistic.ppf(scorer.score(at).risk)
    assert (low + high) / 2 - middle == pytest.approx(0.7 * 1.5**2, abs=0.3)


def test_intervals_follow_rubins_rules_with_barnard_and_rubins_degrees_of_freedom():
    estimates, within = np.array([[1.0], [1.4], [0.8], [1.3], [1.0]]), np.array([[0.09]])
    pooled = Inference.unknown(1).pooled(estimates, within, 30)
    total = 0.09 + 1.2 * 0.06
    share = 1.2 * 0.06 / total
    old, observed = 4 / share**2, 31 / 33 * 30 * (1 - share)
    expected = stats.t.ppf(0.975, old * observed / (old + observed)) * total**0.5
    assert pooled.margins(np.array([[1.0], [-2.0]])) == pytest.approx([expected, 2 * expected])


@pytest.mark.parametrize("name", ["automatic shapes", "components", "a published risk"])
def test_no_test_patient_reaches_the_joint_model(tmp_path, name):
    frame, found = FRAME.assign(part=np.resize(["a", "a", "b"], 700)), []
    spoilt = frame.assign(outcome=frame["outcome"].mask(frame["part"] == "b", "ill"))
    spoilt["age"] = frame["age"].mask(frame["part"] == "b", 99)
    own, blocks = STUDIES[name]
    for rows in (frame, spoilt):
        split = {"split": {"column": "part", "holdout": ["b"], "folds": 5}}
        study, cohort, _ = study_on(rows, tmp_path, data=DATA | own, **blocks | split)
        found.append(fit(study, cohort, 0).model)
    assert found[0].scorer.encoder == found[1].scorer.encoder
    np.testing.assert_array_equal(found[0].references.risk, found[1].references.risk)


def test_a_calibration_patients_gap_is_drawn_without_their_outcome(tmp_path):
    frame = FRAME.assign(part=np.resize(["train", "train", "calibration", "test"], 700))
    flipped = frame["outcome"].map({"ill": "well", "well": "ill"})
    spoilt, risks = (
        frame.assign(outcome=flipped.mask(frame["part"] == "train", frame["outcome"])),
        [],
    )
    for rows in (frame, spoilt):
        study, cohort, _ = study_on(rows, tmp_path, data=DATA, split={"column": "part"})
        risks.append(fit(study, cohort, 0).scored.risk)
    np.testing.assert_array_equal(*risks)


def test_without_gaps_the_fit_is_that_of_the_median_and_a_new_gap_is_still_drawn(tmp_path):
    imputed, median = (
        fitted_as("two classes", tmp_path, WHOLE, missing=missing)[2].scored
        for missing in ("impute", "median")
    )
    np.testing.assert_array_equal(imputed.risk, median.risk)
    patient = imputed.cohort.take(imputed.cohort.rows == 1)
    patient = replace(patient, values=patient.values | {"age": np.array([np.nan])})
    drawn, filled = (one.scorer.score(patient) for one in (imputed, median))
    assert drawn.risk_range[0] < filled.risk < drawn.risk_range[1]
    assert filled.has_gap and np.isnan(filled.risk_range).all()


def test_a_nearly_empty_column_is_refused_with_its_remedy(tmp_path):
    frame = FRAME.assign(marker=WHOLE["marker"].where(WHOLE.index < 69))
    with pytest.raises(InputError, match=r"'marker' is known in only 69 of 700 rows.*indicate"):
        fitted_as("a forest", tmp_path, frame)
    assert fitted_as("a forest", tmp_path, frame, missing="indicate")


def test_too_wide_a_model_is_refused_with_its_remedy():
    rng = np.random.default_rng(0)
    columns = {f"x{number}": rng.normal(size=50) for number in range(501)}
    with pytest.raises(InputError, match=r"501 terms to impute from .* data\.missing to median"):
        scorer_of(study_of("logistic"), cohort_of(columns, np.arange(50) % 2))


@pytest.mark.parametrize("count", [4, 12, 40])
@pytest.mark.parametrize("kind", KEYS)
@pytest.mark.parametrize("model", [{}, {"shape": "auto"}, {"penalty": "cv"}])
def test_a_tiny_or_degenerate_cohort_with_gaps_still_gets_finite_risks(kind, model, count):
    x, rng = np.linspace(-2, 2, count), np.random.default_rng(1)
    y = 1 * (x > 0) if kind == "logistic" else outcomes_of(kind, x, rng)
    columns = {"x": x, "copy": x, "constant": 0 * x + 1, "level": np.arange(count) % 2}
    columns = {
        name: np.where(np.arange(count) % 4 == place, np.nan, values)
        for place, (name, values) in enumerate(columns.items())
    }
    cohort, study = cohort_of(columns, y, {"level": ["a", "b"]}), study_of(kind, **model)
    assert np.isfinite(scorer_of(study, cohort).score(cohort).risk).all()
    assert len(coefficients(regression_on(study, cohort)))


def test_imputing_leaves_a_slope_as_unsure_as_the_patients_who_were_measured_leave_it():
    """The outcomes of the others say little of a weak slope, so the complete rows are an oracle."""
    rng, ratios = np.random.default_rng(0), []
    for _ in range(40):
        lab = rng.normal(size=600)
        y, known = outcomes_of("logistic", 0.3 * lab, rng), rng.random(600) < 0.4
        cohorts = (
            cohort_of({"lab": np.where(known, lab, np.nan)}, y),
            cohort_of({"lab": lab[known]}, y[known]),
        )
        fits = [regression_on(study_of("logistic"), cohort) for cohort in cohorts]
        imputed, complete = (fit.inferences[0].of(fit.own_scale).covariance[1, 1] for fit in fits)
        ratios.append(imputed / complete)
    assert np.mean(ratios) == pytest.approx(1, abs=0.11)  # three standard errors
