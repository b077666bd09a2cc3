"""The verbs of an estimator whose answer is a set of classes."""

from typing import Any, cast

from numpy.typing import ArrayLike

from selcp.conformal.answers import Sets
from selcp.estimators.base import SelectiveEstimator
from selcp.numerics.arrays import Floats, Mask


class SetEstimator(SelectiveEstimator):
    def predict_set(
        self,
        X: Any,
        *,
        risk: ArrayLike | None = None,
        subgroup: ArrayLike | None = None,
        ids: ArrayLike | None = None,
    ) -> Mask:
        """Whether each patient's set holds each of `classes_`."""
        answered = self._answer(X, risk, subgroup, ids)
        return self._spread(answered, cast(Sets, answered.own).keep, True)

    def predict_p(
        self,
        X: Any,
        *,
        risk: ArrayLike | None = None,
        subgroup: ArrayLike | None = None,
        ids: ArrayLike | None = None,
    ) -> Floats:
        """The p-value of each of `classes_` for each patient."""
        answered = self._answer(X, risk, subgroup, ids)
        return self._spread(answered, answered.own.p, 1.0)
