import numpy as np
import pandas as pd
import pytest
from helpers import clinic, run_once, study_on
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from selcp import (
    InputError,
    KDEClassifier,
    SelectiveClassifier,
    SelectiveRegressor,
    Sensitivity,
    TopK,
)
from selcp.model.training import fit

TRAIN, KNOWN, NEW = (clinic(count, seed) for seed, count in enumerate([300, 2000, 4000]))
NUMBERS = ["age", "marker"]


@parametrize_with_checks([SelectiveClassifier(), SelectiveRegressor(), KDEClassifier()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_a_pipeline_on_a_dataframe_covers_the_selected():
    encode = make_column_transformer((OneHotEncoder(), ["sex"]), (StandardScaler(), NUMBERS))
    model = SelectiveClassifier(
        make_pipeline(encode, LinearSVC()), event="ill", rule=Sensitivity(0.6), method="selective"
    )
    model.fit(TRAIN, TRAIN["outcome"]).conformalize(KNOWN, KNOWN["outcome"])
    answers = model.predict_frame(NEW[::-1]).join(NEW["outcome"]).query("selected")
    assert np.mean([row.outcome in row.set for row in answers.itertuples()]) == pytest.approx(
        0.9, abs=0.04
    )


def test_an_already_fitted_estimator_is_left_as_it_is():
    fitted = LogisticRegression().fit(TRAIN[NUMBERS], TRAIN["outcome"])
    frozen = SelectiveClassifier(FrozenEstimator(fitted), event="ill").fit(
        KNOWN[NUMBERS], KNOWN["outcome"]
    )
    p = [
        model.conformalize(KNOWN[NUMBERS], KNOWN["outcome"]).predict_p(NEW[NUMBERS])
        for model in (SelectiveClassifier(fitted, event="ill", prefit=True), frozen)
    ]
    np.testing.assert_array_equal(*p)


def test_an_outside_risk_subgroups_and_repeated_ids():
    model = SelectiveRegressor(rule=TopK(20)).fit(TRAIN[NUMBERS], TRAIN["stay"])
    ids = np.arange(2000) // 2
    model.conformalize(
        KNOWN[NUMBERS], KNOWN["stay"], risk=KNOWN["grade"], subgroup=KNOWN["sex"], ids=ids
    )
    assert len(model.model_.references) == 1000
    new = NEW[:100]
    answers = model.predict_frame(new[NUMBERS], risk=new["grade"], subgroup=new["sex"])
    assert answers["selected"].sum() == 20
    assert answers.query("selected")["size"].nunique() == 2
    with pytest.raises(InputError, match="exactly when conformalize"):
        model.predict_interval(new[NUMBERS])


def test_the_event_is_not_guessed_and_a_refit_drops_the_calibration():
    X, y = TRAIN[NUMBERS], TRAIN["outcome"]
    with pytest.raises(InputError, match="which of 'ill', 'well' is the event"):
        SelectiveClassifier().fit(X, y).conformalize(X, y)
    model = SelectiveClassifier(event="ill").fit(X, y).conformalize(NEW[NUMBERS], NEW["outcome"])
    with pytest.raises(NotFittedError):
        model.fit(X, y).predict_set(X)


@pytest.mark.parametrize(
    ("model", "outcome"),
    [(SelectiveClassifier(event="ill"), "outcome"), (SelectiveRegressor(), "stay")],
)
def test_training_rows_cannot_calibrate_but_new_ones_with_coarse_inputs_can(model, outcome):
    model.fit(TRAIN[NUMBERS], TRAIN[outcome])
    for rows in (TRAIN[::-2], pd.concat([TRAIN, KNOWN[:300]])):
        with pytest.raises(InputError, match="whom fit has seen"):
            model.conformalize(rows[NUMBERS].to_numpy(np.float32), rows[outcome])
    model.fit(TRAIN[["grade"]], TRAIN[outcome]).conformalize(KNOWN[["grade"]], KNOWN[outcome])
    with pytest.raises(InputError, match="whom fit has seen"):
        model.conformalize(TRAIN[["grade"]], TRAIN[outcome])


def test_the_estimator_gives_the_pipeline_its_answers(tmp_path):
    study, cohort, _ = study_on(clinic(), tmp_path, model={"kind": "kde"}, risk={"source": "model"})
    fitted = fit(study, cohort, 0)
    X, y, split = fitted.scored.matrix, cohort.outcomes, fitted.split
    model = SelectiveClassifier(KDEClassifier(), event=0).fit(X[split.train], y[split.train])
    p = model.conformalize(X[split.calibration], y[split.calibration]).predict_p(X[split.test])
    expected = fitted.answer_test().answers["guarded", "posterior"].p
    np.testing.assert_array_equal(p, expected)


def test_the_logistic_risk_survives_perfect_separation(tmp_path):
    frame = clinic().assign(outcome=lambda frame: np.where(frame["age"] > 60, "ill", "well"))
    study, cohort, _ = study_on(frame, tmp_path, risk={})
    np.testing.assert_array_equal(fit(study, cohort, 0).scored.risk >= 0.5, cohort.is_event)


def test_a_rule_is_not_learnt_on_risks_that_a_forest_knows_by_heart(tmp_path):
    model = SelectiveClassifier(
        RandomForestClassifier(30, random_state=0), event="ill", rule=Sensitivity(0.9)
    )
    model.fit(KNOWN[NUMBERS], KNOWN["outcome"]).conformalize(TRAIN[NUMBERS], TRAIN["outcome"])
    assert model.predict_frame(NEW[NUMBERS])["selected"][NEW["outcome"] == "ill"].mean() > 0.85
    study, cohort, _ = study_on(
        NEW,
        tmp_path,
        model={
            "kind": "sklearn",
            "estimator": "RandomForestClassifier",
            "params": {"n_estimators": 30},
        },
        risk={"source": "model"},
        selection={"rule": "sensitivity", "target": 0.9},
    )
    answered = run_once(study, cohort, 0)
    selected = answered.answers["selective", "posterior"].sides.selected
    assert selected[answered.cohort.is_event].mean() > 0.85


def test_class_weights_go_by_the_users_labels(tmp_path):
    model = {
        "kind": "sklearn",
        "estimator": "LogisticRegression",
        "params": {"class_weight": {"1": "10"}},
    }
    frame = clinic().replace({"ill": "1", "well": "2"})
    study, cohort, _ = study_on(
        frame, tmp_path, data={"event": "1"}, model=model, risk={"source": "model"}
    )
    assert fit(study, cohort, 0).scored.risk.mean() > cohort.is_event.mean() + 0.2


def test_a_changed_rule_takes_effect_and_subgroups_match_across_types():
    X, y = KNOWN[NUMBERS], KNOWN["outcome"] == "ill"
    model = SelectiveClassifier(LogisticRegression().fit(X, y), prefit=True).conformalize(X, y)
    model.set_params(rule=TopK(500)).conformalize(X, y, subgroup=np.arange(2000) % 2)
    answers = model.predict_frame(X, subgroup=np.arange(2000.0) % 2)
    assert answers["selected"].sum() == 500
    assert answers["references"].min() > 200


def test_the_default_rule_refuses_a_risk_that_is_no_probability():
    X, y = np.arange(100.0)[:, None], np.arange(100) % 2
    with pytest.raises(ValueError, match="pass a rule on its scale"):
        SelectiveClassifier(event=1).fit(X, y).conformalize(X, y, risk=X[:, 0])
