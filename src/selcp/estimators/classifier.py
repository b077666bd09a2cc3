"""Prediction sets that keep their coverage among the selected patients."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from selcp.errors import InputError
from selcp.estimators.base import SelectiveEstimator
from selcp.estimators.outputs import classifier_scores
from selcp.names import listing
from selcp.stats.answers import Sets
from selcp.stats.arrays import Array, Floats, Mask
from selcp.stats.comparison import Comparison
from selcp.stats.draws import uniform
from selcp.stats.methods import SPLIT_METHODS, sets_by
from selcp.stats.references import Batch, assign_sides
from selcp.stats.rules import Rule, Threshold
from selcp.stats.scores import Scores, event_probability


class SelectiveClassifier(ClassifierMixin, SelectiveEstimator):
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

    _methods = SPLIT_METHODS
    _default_rule = Threshold(0.5)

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
        random_state: int = 0,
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

    def predict_set(self, X: Any, **patients: ArrayLike | None) -> Mask:
        """Whether each patient's set holds each of `classes_`."""
        return np.asarray(self._answer_for(X, **patients)[2].keep)

    def predict_p(self, X: Any, **patients: ArrayLike | None) -> Floats:
        """The p-value of each of `classes_` for each patient."""
        return np.asarray(self._answer_for(X, **patients)[2].p)

    def answer(self, batch: Batch, scores: Scores) -> Sets:
        """Sets from scores that are already computed."""
        return sets_by(self.method, self._comparison(batch, scores))

    def _comparison(self, batch: Batch, scores: Scores) -> Comparison:
        return Comparison(
            self.calibration_,
            batch,
            assign_sides(self.rule_, self.calibration_, batch, self.random_state),
            scores,
            self.conformity_score,
            self.alpha,
            self.delta,
            self.quantile,
            uniform(batch.keys, self.random_state, "smoothing") if self.smoothing else None,
            self._weights(scores["posterior"].shape[1]),
            self._events(),
            self.rule_.end == "high",
        )

    def _further_columns(self, batch: Batch, scores: Scores) -> dict[str, Floats]:
        return self._comparison(batch, scores).probabilities()

    @property
    def _score(self) -> str:
        return self.conformity_score

    def _weights(self, class_count: int) -> Floats | None:
        if self.label_weights is None:
            return None
        classes = getattr(self, "classes_", range(class_count))
        weights = np.array([self.label_weights.get(name, np.nan) for name in classes], dtype=float)
        if not (weights > 0).all():
            raise InputError(f"label_weights needs a positive weight for {listing(classes)}")
        return weights

    def _check_settings(self) -> None:
        super()._check_settings()
        if self.quantile not in ("exact", "interpolated"):
            raise InputError("quantile must be exact or interpolated")
        own_cutoffs = (self.delta is not None) + (self.quantile == "interpolated")
        if own_cutoffs + bool(self.smoothing or self.label_weights) > 1:
            raise InputError(
                "delta and an interpolated quantile combine neither with each other nor with "
                "smoothing or label_weights"
            )

    def _default_estimator(self) -> Pipeline:
        return make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))

    def _assess(self, X: Any, risk: ArrayLike | None) -> tuple[Scores, ArrayLike]:
        scores = classifier_scores(self._fitted(), X)
        if self.conformity_score not in scores:
            raise InputError(f"with this estimator, conformity_score must be {listing(scores)}")
        if risk is None or self.method == "guarded":
            self._require_event()
        if risk is None:
            risk = event_probability(scores["posterior"], self._events())
        return scores, risk

    def _events(self) -> list[int]:
        if self.event is not None:
            return list(self._outcomes(np.atleast_1d(self.event)))
        return [1] if self.classes_.tolist() in ([0, 1], [-1, 1]) else []

    def _require_event(self) -> None:
        if not self._events():
            raise InputError(f"say which of {listing(self.classes_)} is the event, with event=")

    def _outcomes(self, y: ArrayLike) -> Array:
        codes = {name: code for code, name in enumerate(self.classes_.tolist())}
        labels = np.ravel(y).tolist()
        if unknown := set(labels) - set(codes):
            raise InputError(
                f"the estimator has no class {listing(unknown)}, only {listing(codes)}"
            )
        return np.array([codes[name] for name in labels], dtype=np.int64)

    def _is_event(self, y: ArrayLike) -> Mask:
        self._require_event()
        return np.isin(self._outcomes(y), self._events())
