"""Scores from any fitted scikit-learn estimator."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from selcp.stats.arrays import Floats, without_nan
from selcp.stats.scores import Scores, class_scores, log_of


def classifier_scores(classifier: Any, X: Any) -> Scores:
    while isinstance(classifier, Pipeline):
        X = classifier[:-1].transform(X) if len(classifier) > 1 else X
        classifier = classifier[-1]
    if hasattr(classifier, "conformity_scores"):
        return dict(classifier.conformity_scores(X))
    return class_scores(log_weights(classifier, X))


def log_weights(classifier: Any, X: Any) -> Floats:
    """Log probabilities; for a classifier that has none, its margins, which rank as well."""
    if hasattr(classifier, "predict_proba"):
        return log_of(np.asarray(classifier.predict_proba(X), dtype=np.float64))
    margins = np.asarray(classifier.decision_function(X), dtype=np.float64)
    return np.column_stack([np.zeros(len(margins)), margins]) if margins.ndim == 1 else margins


def regressor_predictions(regressor: Any, X: Any) -> Floats:
    """Cut to 12 or so digits: BLAS's last ones depend on the batch, and would break ties."""
    mantissa, exponent = np.frexp(without_nan(regressor.predict(X), "predictions").ravel())
    return np.asarray(np.ldexp(np.round(mantissa * 2.0**40) / 2.0**40, exponent))
