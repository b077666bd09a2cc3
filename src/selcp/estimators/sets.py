"""The verbs of an estimator whose answer is a set of classes."""

from typing import Any, cast

from numpy.typing import ArrayLike
from sklearn.utils.metaestimators import available_if

from selcp.conformal.answers import Sets
from selcp.estimators.base import SelectiveEstimator
from selcp.numerics.arrays import Floats, Mask


class SetEstimator(SelectiveEstimator):
    @available_if(  # type: ignore[untyped-decorator]
        lambda self: hasattr(getattr(self, "estimator_", self._template), "predict_proba")
    )
    def predict_proba(self, X: Any) -> Any:
        """The inner estimator's own probability of each of `classes_`, for each row of `X`.

        It needs no `conformalize`. `predict_frame` has the calibrated probability of the event.

        Returns
        -------
        ndarray
            A row for each patient, which adds up to 1.

        Examples
        --------
        >>> model.predict_proba(X[new]).shape
        (40, 2)
        """
        return self._fitted().predict_proba(X)

    def predict_set(
        self,
        X: Any,
        *,
        risk: ArrayLike | None = None,
        subgroup: ArrayLike | None = None,
        ids: ArrayLike | None = None,
    ) -> Mask:
        """The prediction sets: True or False for each patient and each of `classes_`.

        `X`, `risk`, `subgroup` and `ids` are as in `predict_frame`.

        Returns
        -------
        ndarray
            True where the class remains possible.

        Examples
        --------
        >>> bool(model.predict_set(X[new]).any(axis=1).all())  # a guarded set is never empty
        True
        """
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
        """The conformal p-values, with a row for each patient and a column for each of `classes_`.

        `X`, `risk`, `subgroup` and `ids` are as in `predict_frame`.

        Returns
        -------
        ndarray
            A set holds every class whose p-value is above `alpha`.

        Examples
        --------
        >>> bool(model.predict_set(X[new])[model.predict_p(X[new]) > 0.1].all())
        True
        """
        answered = self._answer(X, risk, subgroup, ids)
        return self._spread(answered, answered.own.p, 1.0)
