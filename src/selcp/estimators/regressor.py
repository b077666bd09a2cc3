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
    """Prediction intervals that keep their coverage among the patients whom a rule selects.

    Call `fit` on training patients, `conformalize` on others, and then `predict_interval` or
    `predict_frame` on new ones. The rule selects on the predicted number.

    Parameters
    ----------
    estimator
        Any regressor or `Pipeline`. The default is linear regression.
    rule
        Who is selected. The default is `TopShare(0.25)`, the quarter with the highest predictions.
    method
        "selective" guarantees coverage among the selected and among the unselected. "split"
        guarantees it only among all patients together.
    alpha
        The share of intervals that may miss the true value. 0.1 gives 90% coverage.
    delta
        Without it, coverage holds on average over calibration sets. With it, coverage holds for all
        but this share of calibration sets.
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
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> train, calibration, new = slice(0, 200), slice(200, 400), slice(400, 440)
    >>> model = selcp.SelectiveRegressor(rule=selcp.TopK(10))
    >>> model = model.fit(X[train], y[train]).conformalize(X[calibration], y[calibration])
    >>> int(model.predict_frame(X[new])["selected"].sum())
    10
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
        """Each patient's lower and upper bound, in two columns. `predict_set` is the same method.

        The bounds are infinite if too few calibration patients are on that side of the rule.
        `X`, `risk`, `subgroup` and `ids` are as in `predict_frame`.

        Returns
        -------
        ndarray
            A row for each patient.

        Examples
        --------
        >>> lower, upper = model.predict_interval(X[new]).T
        """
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
