"""Prediction intervals that keep their coverage among the selected patients."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.linear_model import LinearRegression

from selcp.estimators.base import SelectiveEstimator
from selcp.estimators.outputs import regressor_predictions
from selcp.stats.answers import Intervals
from selcp.stats.arrays import Array, Floats, without_nan
from selcp.stats.comparison import Comparison
from selcp.stats.references import Batch, assign_sides
from selcp.stats.rules import Rule, TopShare
from selcp.stats.scores import Scores


class SelectiveRegressor(RegressorMixin, SelectiveEstimator):
    """Conformal intervals, calibrated on the patients whom the same rule selects.

    The risk is the prediction. The default estimator is a linear regression, the default rule
    `TopShare(0.25)`, and `method` is `selective` or `split`. The other parameters are those of
    `SelectiveClassifier`.
    """

    _methods = ("selective", "split")
    _default_rule = TopShare(0.25)

    def __init__(
        self,
        estimator: Any = None,
        *,
        rule: Rule | None = None,
        method: str = "selective",
        alpha: float = 0.1,
        delta: float | None = None,
        prefit: bool = False,
        random_state: int = 0,
    ) -> None:
        self.estimator = estimator
        self.rule = rule
        self.method = method
        self.alpha = alpha
        self.delta = delta
        self.prefit = prefit
        self.random_state = random_state

    def predict_interval(self, X: Any, **patients: ArrayLike | None) -> Floats:
        """Lower and upper bounds in two columns; infinite where references are too few."""
        intervals = self._answer_for(X, **patients)[2]
        return np.asarray(intervals.prediction[:, None] + np.outer(intervals.radius, [-1, 1]))

    predict_set = predict_interval

    def answer(self, batch: Batch, scores: Scores) -> Intervals:
        """Intervals around predictions that are already computed."""
        sides = assign_sides(self.rule_, self.calibration_, batch, self.random_state)
        return Comparison(
            self.calibration_, batch, sides, scores, self._score, self.alpha, self.delta
        ).intervals(self.method == "selective")

    def _default_estimator(self) -> LinearRegression:
        return LinearRegression()

    def _assess(self, X: Any, risk: ArrayLike | None) -> tuple[Scores, ArrayLike]:
        predictions = regressor_predictions(self._fitted(), X)
        return {"residual": predictions}, predictions if risk is None else risk

    def _outcomes(self, y: ArrayLike) -> Array:
        return without_nan(y, "outcomes").ravel()
