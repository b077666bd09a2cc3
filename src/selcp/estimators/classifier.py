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
from selcp.stats.draws import uniform
from selcp.stats.pvalues import p_values
from selcp.stats.ranks import cutoff_rank, references_needed
from selcp.stats.references import (
    CLASS_METHODS,
    SPLIT_METHODS,
    Batch,
    assign_sides,
    reference_groups,
)
from selcp.stats.rules import Rule, Threshold
from selcp.stats.scores import event_probability, natural_scale


class SelectiveClassifier(ClassifierMixin, SelectiveEstimator):
    """Conformal prediction sets, calibrated on the patients whom the same rule selects.

    Parameters
    ----------
    estimator : any classifier; by default a logistic regression on standardised features.
    rule : who is selected; by default `Threshold(0.5)`.
    event : the class, or list of classes, whose probability is the risk. Needed unless the
        classes are 0 and 1, or a risk is passed.
    method : `selective`, `selective_class`, `split` or `class_conditional`.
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
        method: str = "selective",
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
        return np.asarray(self._answer_for(X, **patients)[1].keep)

    def predict_p(self, X: Any, **patients: ArrayLike | None) -> Floats:
        """The p-value of each of `classes_` for each patient."""
        return np.asarray(self._answer_for(X, **patients)[1].p)

    def answer(self, batch: Batch, scores: Floats) -> Sets:
        """Sets from scores that are already computed, with a column for each class."""
        calibration = self.calibration_
        sides = assign_sides(self.rule_, calibration, batch, self.random_state)
        draws = uniform(batch.keys, self.random_state, "smoothing") if self.smoothing else None
        weights = None if self.method in CLASS_METHODS else self._weights(scores.shape[1])
        needed = references_needed(self.alpha, self.delta)
        p, keep = np.empty(scores.shape), np.ones(scores.shape, dtype=bool)
        counts = np.empty(scores.shape, dtype=np.int64)
        for members, peers in reference_groups(self.method, sides, calibration, batch):
            for label in range(scores.shape[1]):
                chosen = peers
                if self.method in CLASS_METHODS:
                    chosen = peers & (calibration.outcomes == label)
                references, own = calibration.values[chosen], scores[members, label]
                p[members, label] = label_p = p_values(
                    references,
                    own,
                    weights=None if weights is None else weights[calibration.outcomes[chosen]],
                    own_weight=1.0 if weights is None else weights[label],
                    smoothing=None if draws is None else draws[members],
                )
                counts[members, label] = len(references)
                if len(references) >= needed:
                    keep[members, label] = self._keeps(label_p, own, references)
        return Sets(sides, scores, p, keep, counts, needed)

    def _keeps(self, p: Floats, scores: Floats, references: Floats) -> Mask:
        if self.quantile == "interpolated":
            cutoff = np.quantile(natural_scale(self.conformity_score, references), 1 - self.alpha)
            return np.asarray(natural_scale(self.conformity_score, scores) <= cutoff)
        if self.delta is None:
            return p > self.alpha
        slots = len(references) + 1
        return p > (slots - cutoff_rank(len(references), self.alpha, self.delta)) / slots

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

    def _assess(self, X: Any, risk: ArrayLike | None) -> tuple[Floats, ArrayLike]:
        scores = classifier_scores(self._fitted(), X)
        if self.conformity_score not in scores:
            raise InputError(f"with this estimator, conformity_score must be {listing(scores)}")
        if risk is None:
            risk = event_probability(scores["posterior"], self._events())
        return scores[self.conformity_score], risk

    def _events(self) -> list[int]:
        if self.event is not None:
            return list(self._outcomes(np.atleast_1d(self.event)))
        if self.classes_.tolist() in ([0, 1], [-1, 1]):
            return [1]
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
        return np.isin(self._outcomes(y), self._events())
