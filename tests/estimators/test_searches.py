"""scikit-learn's searches and displays, on the estimators."""

import numpy as np
import pytest
from helpers import followed
from matplotlib.figure import Figure
from sklearn.calibration import CalibrationDisplay
from sklearn.exceptions import NotFittedError
from sklearn.inspection import PartialDependenceDisplay, permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import RocCurveDisplay, roc_auc_score
from sklearn.model_selection import GridSearchCV, ValidationCurveDisplay, cross_val_score
from sklearn.svm import LinearSVC

from selcp import SelectiveClassifier, SelectiveRegressor, SelectiveSurvival

FRAME = followed(600)
X, ILL = FRAME[["age", "marker"]], FRAME["outcome"]
Y = np.rec.fromarrays([FRAME["status"] == "relapse", FRAME["days"]], names="event,time")


def axes():
    return Figure().subplots()


def test_a_search_scores_the_inner_estimators_probabilities():
    model = SelectiveClassifier(LogisticRegression(), event="ill")
    search = GridSearchCV(model, {"estimator__C": [1e-4, 1]}, scoring="neg_log_loss").fit(
        X[:400], ILL[:400]
    )
    plain = cross_val_score(LogisticRegression(), X[:400], ILL[:400], scoring="neg_log_loss")
    assert search.best_score_ == pytest.approx(plain.mean())
    assert search.best_estimator_.conformalize(X[400:], ILL[400:]).predict_set(X[:3]).shape == (
        3,
        2,
    )


def test_the_displays_take_a_classifier():
    model = SelectiveClassifier(event="ill").fit(X, ILL)
    risk = model.estimator_.predict_proba(X)[:, 0]
    roc = RocCurveDisplay.from_estimator(model, X, ILL, pos_label="ill", ax=axes())
    assert roc.roc_auc == pytest.approx(roc_auc_score(ILL == "ill", risk))
    curve = CalibrationDisplay.from_estimator(model, X, ILL, pos_label="ill", ax=axes())
    assert curve.y_prob == pytest.approx(risk)


def test_only_an_estimator_with_probabilities_has_them():
    assert not hasattr(SelectiveClassifier(LinearSVC()), "predict_proba")
    assert not hasattr(SelectiveRegressor(), "predict_proba")
    with pytest.raises(NotFittedError):
        SelectiveClassifier().predict_proba(X)


def test_with_no_censoring_the_score_is_the_share_of_pairs_in_order():
    times = np.random.default_rng(0).exponential(300 / FRAME["p"].clip(0.05))
    y = np.rec.fromarrays([np.ones(600, dtype=bool), times], names="event,time")
    model = SelectiveSurvival(365).fit(X, y)
    chances = model.predict_proba(X)
    risk = chances[:, list(model.classes_).index("event")]
    assert (risk, chances.sum(axis=1)) == (pytest.approx(model.predict(X)), pytest.approx(1))
    pairs = (times[:, None] < times) & (times[:, None] <= 365)
    in_order = (1 + np.sign(risk[:, None] - risk)) / 2
    assert model.score(X, y) == pytest.approx(in_order[pairs].mean())


def test_searches_and_displays_take_a_time_to_an_event():
    search = GridSearchCV(
        SelectiveSurvival(365), {"penalty": [1, 10]}, cv=3, error_score="raise"
    ).fit(X, Y)
    assert 0.65 < search.best_score_ < 0.85
    model = search.best_estimator_
    effect = PartialDependenceDisplay.from_estimator(model, X, ["age"], ax=axes())
    assert (np.diff(effect.pd_results[0]["average"]) > 0).all()
    assert (
        permutation_importance(model, X, Y, n_repeats=2, random_state=0).importances_mean > 0.02
    ).all()
    curve = ValidationCurveDisplay.from_estimator(
        model, X, Y, param_name="penalty", param_range=[1, 10], cv=3, ax=axes()
    )
    assert curve.test_scores.mean(axis=1) == pytest.approx(search.cv_results_["mean_test_score"])
