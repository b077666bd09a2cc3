"""Prediction intervals that keep their coverage among the selected patients."""

from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.linear_model import LinearRegression

from selcp.conformal.answers import Intervals
from selcp.conformal.rules import Rule
from selcp.estimators.base import SelectiveEstimator
from selcp.numerics.arrays import Array, Floats, without_nan
from selcp.outcomes.base import Outcome
from selcp.outcomes.numeric import Numeric


class SelectiveRegressor(RegressorMixin, SelectiveEstimator):
    """Conformal intervals, calibrated on the patients whom the same rule selects.

    The risk is the prediction. The default estimator is a linear regression, the default rule
    `TopShare(0.25)`, and `method` is `selective` or `split`. The other parameters are those of
    `SelectiveClassifier`.
    """

    _kind = Numeric

    def __init__(
        self,
        estimator: Any = None,
        *,
        rule: Rule | None = None,
        method: str = "selective",
        alpha: float = 0.1,
        delta: float | None = None,
        prefit: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.rule = rule
        self.method = method
        self.alpha = alpha
        self.delta = delta
        self.prefit = prefit
        self.random_state = random_state

    def predict_interval(
        self,
        X: Any,
        *,
        risk: ArrayLike | None = None,
        subgroup: ArrayLike | None = None,
        ids: ArrayLike | None = None,
    ) -> Floats:
        """Lower and upper bounds in two columns; infinite where references are too few."""
        answered = self._answer(X, risk, subgroup, ids)
        intervals = cast(Intervals, answered.own)
        bounds = intervals.prediction[:, None] + np.outer(intervals.radius, [-1, 1])
        return self._spread(answered, bounds, [-np.inf, np.inf])

    predict_set = predict_interval

    def _default_estimator(self) -> LinearRegression:
        return LinearRegression()

    def _outcome(self, needs_risk: bool) -> Outcome:
        return Numeric([], [])

    def _outcomes(self, y: ArrayLike) -> Array:
        return without_nan(y, "outcomes").ravel()
