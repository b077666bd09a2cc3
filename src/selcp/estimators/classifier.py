"""Prediction sets that keep their coverage among the selected patients."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from selcp.conformal.rules import Rule
from selcp.errors import InputError
from selcp.estimators.sets import SetEstimator
from selcp.names import listing
from selcp.numerics.arrays import Array
from selcp.outcomes.base import Outcome
from selcp.outcomes.classes import Classes


class SelectiveClassifier(ClassifierMixin, SetEstimator):
    """Conformal prediction sets, calibrated on the patients whom the same rule selects.

    Parameters
    ----------
    estimator : any classifier; by default a logistic regression on standardised features.
    rule : who is selected; by default `Threshold(0.5)`.
    event : the class, or list of classes, whose probability is the risk. Needed unless the
        classes are 0 and 1.
    method : `guarded`, `selective`, `selective_class`, `split` or `class_conditional`.
    conformity_score : `posterior`, or `density` for a `KDEClassifier`.
    alpha : the share of sets that may miss.
    delta : if given, the share of calibration sets for which that promise may fail.
    smoothing : break tied scores at random.
    label_weights : `P_new(y) / P_calibration(y)` by class, under a known label shift.
    quantile : `exact`, or `interpolated`, which has no guarantee, to replay published work.
    prefit : the estimator is already fitted.
    random_state : the seed for tie-breaks and smoothing.
    """

    _kind = Classes

    def __init__(
        self,
        estimator: Any = None,
        *,
        rule: Rule | None = None,
        event: Any = None,
        method: str = "guarded",
        conformity_score: str = "posterior",
        alpha: float = 0.1,
        delta: float | None = None,
        smoothing: bool = False,
        label_weights: Mapping[Any, float] | None = None,
        quantile: str = "exact",
        prefit: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.rule = rule
        self.event = event
        self.method = method
        self.conformity_score = conformity_score
        self.alpha = alpha
        self.delta = delta
        self.smoothing = smoothing
        self.label_weights = label_weights
        self.quantile = quantile
        self.prefit = prefit
        self.random_state = random_state

    @property
    def classes_(self) -> Any:
        return self.estimator_.classes_

    def _conformal_settings(self) -> dict[str, Any]:
        return {
            "scores": [self.conformity_score],
            "smoothing": bool(self.smoothing),
            "quantile": self.quantile,
        }

    def _label_weights(self) -> list[float] | None:
        if self.label_weights is None:
            return None
        weights = [float(self.label_weights.get(name, 0)) for name in self.classes_]
        if not all(0 < weight < np.inf for weight in weights):
            raise InputError(f"label_weights needs a positive weight for {listing(self.classes_)}")
        return weights

    def _default_estimator(self) -> Pipeline:
        return make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))

    def _outcome(self, needs_risk: bool) -> Outcome:
        classes = self._fitted().classes_.tolist()
        if self.event is not None:
            return Classes(classes, self._outcomes(np.atleast_1d(self.event)).tolist())
        if classes in ([0, 1], [-1, 1]):
            return Classes(classes, [1])
        if needs_risk or self.method == "guarded":
            raise InputError(f"say which of {listing(classes)} is the event, with event=")
        return Classes(classes, [])

    def _outcomes(self, y: ArrayLike) -> Array:
        codes = {name: code for code, name in enumerate(self.classes_.tolist())}
        labels = np.ravel(y).tolist()
        if unknown := set(labels) - set(codes):
            raise InputError(
                f"the estimator has no class {listing(unknown)}, only {listing(codes)}"
            )
        return np.array([codes[name] for name in labels], dtype=np.int64)
