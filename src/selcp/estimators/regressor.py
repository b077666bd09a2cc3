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
from selcp.stats.pvalues import p_values
from selcp.stats.ranks import cutoff_rank, references_needed
from selcp.stats.references import Batch, assign_sides, reference_groups
from selcp.stats.rules import Rule, TopShare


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
        intervals = self._answer_for(X, **patients)[1]
        return np.asarray(intervals.prediction[:, None] + np.outer(intervals.radius, [-1, 1]))

    predict_set = predict_interval

    def answer(self, batch: Batch, scores: Floats, outcomes: Floats | None = None) -> Intervals:
        """Intervals around predictions that are already computed."""
        calibration = self.calibration_
        sides = assign_sides(self.rule_, calibration, batch, self.random_state)
        radius, p = np.empty(len(scores)), np.empty(len(scores))
        counts = np.empty(len(scores), dtype=np.int64)
        for members, peers in reference_groups(self.method, sides, calibration, batch):
            references = calibration.values[peers]
            rank = cutoff_rank(len(references), self.alpha, self.delta)
            radius[members] = np.partition(np.append(references, np.inf), rank - 1)[rank - 1]
            counts[members] = len(references)
            if outcomes is not None:
                p[members] = p_values(references, np.abs(outcomes - scores)[members])
        needed = references_needed(self.alpha, self.delta)
        return Intervals(sides, scores, radius, counts, needed, None if outcomes is None else p)

    def _default_estimator(self) -> LinearRegression:
        return LinearRegression()

    def _assess(self, X: Any, risk: ArrayLike | None) -> tuple[Floats, ArrayLike]:
        predictions = regressor_predictions(self._fitted(), X)
        return predictions, predictions if risk is None else risk

    def _outcomes(self, y: ArrayLike) -> Array:
        return without_nan(y, "outcomes").ravel()
