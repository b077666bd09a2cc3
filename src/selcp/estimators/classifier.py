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
    """Prediction sets that keep their coverage among the patients whom a rule selects.

    Call `fit` on training patients, `conformalize` on others, and then `predict_set` or
    `predict_frame` on new ones.

    Parameters
    ----------
    estimator
        Any classifier or `Pipeline`. The default is logistic regression on standardised features.
    rule
        Who is selected. The default is `Threshold(0.5)`.
    event
        The class, or list of classes, whose probability is the risk. It is needed unless the
        classes are 0 and 1.
    method
        The groups in which coverage is guaranteed. "guarded": the selected, the unselected and each
        class. "selective": the selected and the unselected. "selective_class": each class among the
        selected, and among the unselected. "class_conditional": each class. "split": all patients.
    conformity_score
        "posterior", which ranks by the probability of the class; or, for a `KDEClassifier`,
        "density".
    alpha
        The share of sets that may miss the true class. 0.1 gives 90% coverage.
    delta
        Without it, coverage holds on average over calibration sets. With it, coverage holds for all
        but this share of calibration sets.
    smoothing
        Whether to break tied scores at random.
    label_weights
        For new patients with another, known mix of classes: each class's share among them, divided
        by its share among the calibration patients, as in `{0: 0.8, 1: 1.5}`.
    quantile
        "exact"; or "interpolated", which replays published work and has no guarantee.
    prefit
        Whether `estimator` is already fitted.
    random_state
        The seed for breaking ties, and for choosing one of a patient's rows.

    References
    ----------
    Bao, Huo, Ren and Zou, "Selective conformal inference with false coverage-statement rate
    control".

    Jin and Ren (2025), "Confidence on the focal", J R Stat Soc B 87:1239.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)  # 0 is malignant
    >>> train, calibration, new = slice(0, 200), slice(200, 400), slice(400, 440)
    >>> model = selcp.SelectiveClassifier(rule=selcp.Threshold(0.3), event=0)
    >>> model = model.fit(X[train], y[train]).conformalize(X[calibration], y[calibration])
    >>> model.predict_set(X[new])[0].tolist()
    [True, False]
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
        """The classes, in the order of the columns of `predict_set` and `predict_p`."""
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
