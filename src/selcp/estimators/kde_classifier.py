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
    """A classifier with one Gaussian kernel density estimate for each class.

    Parameters
    ----------
    bandwidth
        The kernel's standard deviation, in the units of the features, so standardise them first.
        "cv" chooses it by leave-one-out likelihood.
    scaling
        "fixed" gives every class that bandwidth. "sqrt_n" divides it by the square root of the
        class's size, and needs a number as `bandwidth`.

    Examples
    --------
    >>> X, y = [[0.0], [0.2], [1.8], [2.0]], ["benign", "benign", "malignant", "malignant"]
    >>> model = selcp.KDEClassifier(bandwidth=0.5).fit(X, y)
    """

    def __init__(self, bandwidth: float | Literal["cv"] = "cv", scaling: Scaling = "fixed") -> None:
        self.bandwidth = bandwidth
        self.scaling = scaling

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Estimate each class's density from the features `X` and the classes `y`.

        Returns
        -------
        self
            Ready to predict.

        Examples
        --------
        >>> model.fit(X, y).classes_.tolist()
        ['benign', 'malignant']
        """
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
        """The scores "posterior" and "density", for each row of `X` and each class.

        Returns
        -------
        dict
            By name, an array in which higher is stranger.

        Examples
        --------
        >>> sorted(model.conformity_scores([[1.0]]))
        ['density', 'posterior']
        """
        check_is_fitted(self)
        return density_scores(
            self.densities_, validate_data(self, X, dtype=np.float64, reset=False)
        )

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each of `classes_` for each row of `X`, by Bayes' rule.

        Returns
        -------
        ndarray
            A row for each patient, which adds up to 1.

        Examples
        --------
        >>> model.predict_proba([[1.0]]).round(2).tolist()
        [[0.5, 0.5]]
        """
        return probability(-self.conformity_scores(X)["posterior"])

    def predict(self, X: Any) -> Any:
        """The most probable class for each row of `X`.

        Returns
        -------
        ndarray
            One of `classes_` for each row.

        Examples
        --------
        >>> model.predict([[1.7]]).tolist()
        ['malignant']
        """
        best = self.conformity_scores(X)["posterior"].argmin(axis=1)
        return self.classes_[best]
