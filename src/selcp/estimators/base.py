"""What the selective classifier and regressor share."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing, column_or_1d, get_tags

from selcp.errors import InputError
from selcp.names import tidy
from selcp.stats.answers import Answer, answer_columns
from selcp.stats.arrays import Array, Floats, Mask, without_nan
from selcp.stats.draws import random_visit, row_keys
from selcp.stats.references import Batch, Calibration
from selcp.stats.rules import Rule, Threshold
from selcp.stats.scores import Scores


class SelectiveEstimator(BaseEstimator):
    """Subclasses turn `X` into scores and a risk, and scores into an answer.

    In every method, `risk` is an outside score to select on instead of the estimator's own,
    `subgroup` calibrates within its values, and `ids` name the patients.
    """

    estimator: Any
    rule: Rule | None
    method: str
    alpha: float
    delta: float | None
    prefit: bool
    random_state: int
    _methods: tuple[str, ...]
    _default_rule: Rule
    _learnt: tuple[Rule, Rule] | None = None

    def fit(self, X: Any, y: ArrayLike, *, risk: ArrayLike | None = None) -> Self:
        """Fit the estimator, unless it is `prefit`, and learn the rule on training rows."""
        self._check_settings()
        self.__dict__.pop("calibration_", None)  # its scores came from the previous fit
        y = column_or_1d(y, warn=True)
        self.estimator_ = self._template if self.prefit else clone(self._template).fit(X, y)
        rule = self.rule or self._default_rule
        if rule.basis == "train":
            if risk is None and self.estimator is not None and not self.prefit:
                risk = self._held_out_risk(X, y)
            patients, _ = self._patients(X, risk, None, None)
            self._learnt = (rule, rule.learn(patients.risk, self._is_event(y)))
        return self

    def _held_out_risk(self, X: Any, y: Any) -> Floats:
        """A flexible model knows its training rows by heart, so a rule can't be learnt on those."""
        risk = np.empty(len(y))
        for rest, held_out in check_cv(5, y, classifier=is_classifier(self)).split(X, y):
            fold = clone(self).set_params(rule=Threshold()).fit(_safe_indexing(X, rest), y[rest])
            risk[held_out] = fold._assess(_safe_indexing(X, held_out), None)[1]
        return risk

    def conformalize(
        self,
        X: Any,
        y: ArrayLike,
        *,
        risk: ArrayLike | None = None,
        subgroup: ArrayLike | None = None,
        ids: ArrayLike | None = None,
    ) -> Self:
        """Calibrate on patients whom `fit` has not seen. A repeated id contributes one row."""
        if self.prefit:
            self.estimator_ = self.estimator
        patients, scores = self._patients(X, risk, subgroup, ids)
        outcomes = self._outcomes(y)
        if len(outcomes) != len(patients.risk):
            raise InputError(f"X has {len(patients.risk)} rows, but y has {len(outcomes)}")
        calibration = Calibration.of(
            patients, outcomes, scores, self._score, self._events(), self.random_state
        )
        if ids is not None:
            names = np.asarray(ids).astype(str)
            calibration = calibration.take(random_visit(names, patients.keys, self.random_state))
        self._given = (risk is not None, subgroup is not None)
        return self.calibrate(calibration)

    def calibrate(self, calibration: Calibration) -> Self:
        """`conformalize` for scores that are already computed; pairs with `answer`."""
        self._check_settings()
        self.rule_ = self.rule or self._default_rule
        if self.rule_.basis == "train":
            if self._learnt is None or self._learnt[0] != self.rule_:
                raise NotFittedError(
                    f"the rule {self.rule_.name} is learnt on training rows; call fit"
                )
            self.rule_ = self._learnt[1]
        self.calibration_ = calibration
        return self

    def answer(self, batch: Batch, scores: Scores) -> Answer:
        raise NotImplementedError

    def predict(self, X: Any) -> Any:
        """The estimator's own point predictions."""
        return self._fitted().predict(X)

    def predict_frame(self, X: Any, **patients: ArrayLike | None) -> Any:
        """A DataFrame with each patient's risk, side and answer."""
        import pandas as pd

        batch, scores, answer = self._answer_for(X, **patients)
        columns = {"risk": batch.risk, "selected": answer.sides.selected}
        columns["side"] = np.array(self.rule_.side_names)[answer.sides.side]
        columns |= answer_columns(answer, list(getattr(self, "classes_", [])))
        columns |= self._further_columns(batch, scores)
        return pd.DataFrame(columns, index=X.index if isinstance(X, pd.DataFrame) else None)

    @property
    def n_features_in_(self) -> int:
        return int(self.estimator_.n_features_in_)

    @property
    def feature_names_in_(self) -> Any:
        return self.estimator_.feature_names_in_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self._template).input_tags
        return tags

    @property
    def _template(self) -> Any:
        return self._default_estimator() if self.estimator is None else self.estimator

    def _fitted(self) -> Any:
        if not hasattr(self, "estimator_"):
            raise NotFittedError("call fit first, or pass a fitted estimator with prefit=True")
        return self.estimator_

    def _answer_for(
        self,
        X: Any,
        *,
        risk: ArrayLike | None = None,
        subgroup: ArrayLike | None = None,
        ids: ArrayLike | None = None,
    ) -> tuple[Batch, Scores, Any]:
        if not hasattr(self, "calibration_"):
            raise NotFittedError("call conformalize first, on patients whom fit has not seen")
        if self._given != (risk is not None, subgroup is not None):
            raise InputError("pass risk and subgroup here exactly when conformalize got them")
        self._check_settings()
        batch, scores = self._patients(X, risk, subgroup, ids)
        return batch, scores, self.answer(batch, scores)

    def _patients(
        self,
        X: Any,
        risk: ArrayLike | None,
        subgroup: ArrayLike | None,
        ids: ArrayLike | None,
    ) -> tuple[Batch, Scores]:
        scores, risk = self._assess(X, risk)
        count = len(scores[self._score])
        for name, column in {"risk": risk, "subgroup": subgroup, "ids": ids}.items():
            if column is not None and np.shape(column) != (count,):
                raise InputError(f"{name} needs one value for each of the {count} rows of X")
        risks = without_nan(risk, "risks")
        named = [] if ids is None else [np.asarray(ids).astype(str)]
        keys = row_keys([risks, *np.atleast_2d(scores[self._score].T), *named], count)
        cells = (
            []
            if subgroup is None
            else [np.array([tidy(str(value)) for value in np.ravel(subgroup)])]
        )
        return Batch(risks, keys, row_keys(cells, count).view(np.int64)), scores

    def _check_settings(self) -> None:
        if self.method not in self._methods:
            raise InputError(f"method must be one of {', '.join(self._methods)}")
        if not 0 < self.alpha < 1 or not (self.delta is None or 0 < self.delta < 1):
            raise InputError("alpha and delta must lie between 0 and 1")
        if self.delta and (self.rule or self._default_rule).basis in ("calibration", "batch"):
            raise InputError("delta needs a rule that is fixed before calibration")

    def _default_estimator(self) -> Any:
        raise NotImplementedError

    def _assess(self, X: Any, risk: ArrayLike | None) -> tuple[Scores, ArrayLike]:
        """The scores, and the given risk or else the estimator's own."""
        raise NotImplementedError

    def _outcomes(self, y: ArrayLike) -> Array:
        raise NotImplementedError

    def _is_event(self, y: ArrayLike) -> Mask | None:
        return None

    def _events(self) -> list[int]:
        return []

    def _further_columns(self, batch: Batch, scores: Scores) -> dict[str, Floats]:
        return {}

    @property
    def _score(self) -> str:
        return "residual"
