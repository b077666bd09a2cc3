"""The paper's predictor as a scikit-learn classifier."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from selcp.conformal.scores import Scores, density_scores
from selcp.density.kde import ClassDensities, Scaling, choose_bandwidth
from selcp.errors import InputError
from selcp.numerics.arrays import Floats
from selcp.numerics.logits import probability


class KDEClassifier(ClassifierMixin, BaseEstimator):
    """One Gaussian KDE for each class. `scaling="sqrt_n"` uses `bandwidth / sqrt(n_c)`."""

    def __init__(self, bandwidth: float | Literal["cv"] = "cv", scaling: Scaling = "fixed") -> None:
        self.bandwidth = bandwidth
        self.scaling = scaling

    def fit(self, X: Any, y: ArrayLike) -> Self:
        points, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("the training rows hold one class; a classifier needs two")
        if self.scaling != "fixed" and (self.scaling != "sqrt_n" or self.bandwidth == "cv"):
            raise InputError("scaling must be fixed, or sqrt_n with a numeric bandwidth")
        width = choose_bandwidth(points, labels) if self.bandwidth == "cv" else self.bandwidth
        self.densities_ = ClassDensities(points, labels, len(self.classes_), width, self.scaling)
        return self

    def conformity_scores(self, X: Any) -> Scores:
        check_is_fitted(self)
        return density_scores(
            self.densities_, validate_data(self, X, dtype=np.float64, reset=False)
        )

    def predict_proba(self, X: Any) -> Floats:
        return probability(-self.conformity_scores(X)["posterior"])

    def predict(self, X: Any) -> Any:
        best = self.conformity_scores(X)["posterior"].argmin(axis=1)
        return self.classes_[best]
