"""What the selective estimators share: scikit-learn's verbs, on the one Model."""

from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import ValidationError
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.utils import check_random_state, column_or_1d, get_tags

from selcp.cohort.cohort import TRAIN
from selcp.cohort.splitting import Split
from selcp.conformal.methods import methods_of
from selcp.conformal.policy import Conformal, Policy
from selcp.conformal.rules import Rule, rule_from
from selcp.errors import InputError
from selcp.estimators.overlap import TrainingRows
from selcp.estimators.rows import CallersModel, CallersPredictor, Rows
from selcp.model.answers import CohortAnswers
from selcp.model.encoding import NO_INPUTS
from selcp.model.model import Model
from selcp.model.risk import RiskModel
from selcp.model.scorer import Scorer
from selcp.model.training import held_out_scores, pieced
from selcp.names import listing
from selcp.numerics.arrays import Array
from selcp.numerics.draws import one_row_each, random_visit
from selcp.outcomes.base import Outcome
from selcp.settings import explain
from selcp.study.refusals import answering_problems


class _Basis(NamedTuple):
    """What a learnt rule, or a calibration, holds for."""

    rule: Rule
    outcome: Outcome
    outside_risk: bool


class SelectiveEstimator(BaseEstimator):
    """Fit on training patients, conformalize on calibration patients, then predict."""

    estimator: Any
    rule: Rule | None
    method: str
    alpha: float
    delta: float | None
    prefit: bool
    random_state: Any
    _kind: ClassVar[type[Outcome]]
    _learnt: tuple[_Basis, Rule] | None = None
    _training_rows: TrainingRows | None = None

    def fit(
        self, X: Any, y: ArrayLike, *, risk: ArrayLike | None = None, ids: ArrayLike | None = None
    ) -> Self:
        """Fit the estimator, unless it is `prefit`, and learn the rule's threshold if it has none.

        Parameters
        ----------
        X, y
            The training patients' features and outcomes.
        risk
            An outside score to select on, in place of the estimator's own risk. Only a rule that is
            learnt reads it here. It must not come from a model that was fitted to these rows.
        ids
            Each row's patient, if a patient can have several rows. They then stay in one fold.

        Returns
        -------
        self
            Ready for `conformalize`.

        Examples
        --------
        >>> model = model.fit(X[train], y[train])
        """
        self._conformal()
        self.__dict__.pop("model_", None)  # its references came from the previous fit
        y = self._checked(y)
        self.estimator_ = self._template if self.prefit else clone(self._template).fit(X, y)
        if self._rule.basis == "train":
            rows = self._rows(X, y, risk, None, ids)
            is_optimistic = self.estimator is not None or self._rule.reads_events
            if risk is None and is_optimistic and not self.prefit:
                seed = self._seed()
                counted = random_visit(rows.patients, rows.keys, seed)
                everyone = Split(np.full(len(rows), TRAIN), counted)
                folds = held_out_scores(
                    CallersModel(kind="", estimator=self._template),
                    lambda _: NO_INPUTS,
                    rows,
                    everyone,
                    seed,
                )
                risks = rows.outcome.answers.own_risk(pieced(folds))
            else:
                risks = self._scorer(rows).score(rows).risk
            learnt = self._rule.learn(risks, rows.outcome.event_weights(rows.outcomes))
            self._learnt = self._basis(rows), learnt
        is_fixed = self.prefit or isinstance(self.estimator, FrozenEstimator)
        learns = self._rule.basis == "train" or not is_fixed
        self._training_rows = TrainingRows.of(X, y, ids) if learns else None
        return self

    def conformalize(
        self,
        X: Any,
        y: ArrayLike,
        *,
        risk: ArrayLike | None = None,
        subgroup: ArrayLike | None = None,
        ids: ArrayLike | None = None,
    ) -> Self:
        """Calibrate on patients whom `fit` has not seen. Rows that it has seen are refused.

        Parameters
        ----------
        X, y
            The calibration patients' features and outcomes.
        risk
            An outside score to select on, in place of the estimator's own risk. Higher means
            riskier, so negate a score in which low values are the risky ones.
        subgroup
            Each row's subgroup, such as the sex. Coverage then holds within each subgroup.
        ids
            Each row's patient. One row of each patient is drawn at random and used.

        Returns
        -------
        self
            Ready to answer for new patients.

        Examples
        --------
        >>> model = model.conformalize(X[calibration], y[calibration])
        """
        if self.prefit:
            self.estimator_ = self.estimator
        rows, seed = self._rows(X, y, risk, subgroup, ids), self._seed()
        policy = Policy(
            self._conformal(),
            self._learnt_rule(rows),
            seed,
            [] if subgroup is None else ["subgroup"],
        )
        scorer = self._scorer(rows)
        patients = scorer.score(rows).take(random_visit(rows.patients, rows.keys, seed))
        is_probability = ((patients.risk >= 0) & (patients.risk <= 1)).all()
        if self.rule is None and rows.outcome.classes and not is_probability:
            raise InputError(
                "the default rule selects a probability of 0.5 or more, and this risk is not one; "
                "pass a rule on its scale, such as Threshold(value=20)"
            )
        if self._training_rows:
            self._training_rows.refuse(X, y, ids)
        self.model_ = Model.calibrated(rows.layout, policy, patients)
        self.rule_, self._calibrated = policy.rule, self._basis(rows)
        self._current_model()
        return self

    def predict(self, X: Any) -> Any:
        """The inner estimator's own prediction for each row of `X`. It needs no `conformalize`.

        Returns
        -------
        ndarray
            A class, a number or a risk for each row.

        Examples
        --------
        >>> model.predict(X[new]).shape
        (40,)
        """
        return self._fitted().predict(X)

    def predict_frame(
        self,
        X: Any,
        *,
        risk: ArrayLike | None = None,
        subgroup: ArrayLike | None = None,
        ids: ArrayLike | None = None,
    ) -> pd.DataFrame:
        """A DataFrame with each patient's risk, whether the rule selects them, and their answer.

        Its columns are those of "An answer" in docs/outputs.md.

        Parameters
        ----------
        X
            The new patients' features. For a rule such as `TopK`, these rows are the batch.
        risk, subgroup
            As in `conformalize`. Pass each one here if, and only if, you passed it there.
        ids
            Each row's patient. A rule that ranks the batch answers for one row of each patient, and
            rules nothing out for their other rows.

        Returns
        -------
        DataFrame
            A row for each patient, with the index of `X` if it has one.

        Examples
        --------
        >>> model.predict_frame(X[new])[["risk", "selected", "answer"]].shape
        (40, 3)
        """
        answered = self._answer(X, risk, subgroup, ids)
        frame = pd.DataFrame(answered.columns(), np.flatnonzero(answered.rows))
        if not answered.rows.all():
            frame = frame.reindex(range(len(answered.rows)))
            for reason, rows, _ in answered.left_out:
                frame.loc[rows, "note"] = reason
            frame["selected"] = self._spread(answered, answered.sides.selected, False)
        return frame.set_axis(X.index) if isinstance(X, pd.DataFrame) else frame

    @property
    def n_features_in_(self) -> int:
        """The number of features that the inner estimator was fitted on."""
        return int(self.estimator_.n_features_in_)

    @property
    def feature_names_in_(self) -> Any:
        """The features' names, if the inner estimator was fitted on a DataFrame."""
        return self.estimator_.feature_names_in_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self._template).input_tags
        return tags

    def _answer(
        self, X: Any, risk: ArrayLike | None, subgroup: ArrayLike | None, ids: ArrayLike | None
    ) -> CohortAnswers:
        if not hasattr(self, "model_"):
            raise NotFittedError("call conformalize first, on patients whom fit has not seen")
        model, rows = self._current_model(), self._rows(X, None, risk, subgroup, ids)
        if (risk is not None, subgroup is not None) != (
            self._calibrated.outside_risk,
            bool(model.policy.strata),
        ):
            raise InputError("pass risk and subgroup here exactly when conformalize got them")
        if self._basis(rows) != self._calibrated:
            raise NotFittedError("the rule or the outcome has changed; call conformalize again")
        counted = one_row_each(rows.patients, rows.keys, model.policy.seed)
        return model.answer(model.scorer.score(rows), counted)

    @staticmethod
    def _spread(answered: CohortAnswers, values: Array, otherwise: Any) -> Array:
        """Over all rows, since a rule can leave some without an answer."""
        spread = np.full((len(answered.rows), *values.shape[1:]), otherwise, dtype=values.dtype)
        spread[answered.rows] = values
        return spread

    def _current_model(self) -> Model:
        """With the settings that need no new references as they are now."""
        model, conformal = self.model_, self._conformal()
        if conformal.censoring != model.policy.conformal.censoring:
            raise NotFittedError("censoring has changed; call conformalize again")
        if conformal.scores[0] not in model.references.values:
            raise InputError(
                f"this estimator's conformity_score must be {listing(model.references.values)}"
            )
        policy = replace(model.policy, conformal=conformal, label_weights=self._label_weights())
        return replace(model, policy=policy)

    def _conformal(self) -> Conformal:
        given = {"methods": [self.method], "alpha": self.alpha, "delta": self.delta}
        try:
            conformal = Conformal.model_validate(given | self._conformal_settings())
        except ValidationError as error:
            raise InputError(explain(error)) from None
        if any(method.rescores for method in methods_of(conformal)):
            raise InputError(f"the method {self.method} is in the pipeline only")
        shift = "label_weights" if getattr(self, "label_weights", None) else None
        for problem in answering_problems(self._kind, conformal, self._rule, True, shift):
            raise InputError(problem.replace("conformal.", ""))
        return conformal

    def _learnt_rule(self, rows: Rows) -> Rule:
        if self._rule.basis != "train":
            return self._rule
        basis = self._basis(rows)
        if self._learnt is None or self._learnt[0][:2] != basis[:2]:
            raise NotFittedError(f"the rule {self._rule.name} is learnt on training rows; call fit")
        if self._learnt[0] != basis:
            raise InputError(
                f"the rule {self._rule.name} was learnt on another risk, so its threshold is on "
                "another scale; pass risk to both fit and conformalize, or to neither"
            )
        return self._learnt[1]

    def _rows(
        self,
        X: Any,
        y: ArrayLike | None,
        risk: ArrayLike | None,
        subgroup: ArrayLike | None,
        ids: ArrayLike | None,
    ) -> Rows:
        outcome = self._outcome(needs_risk=risk is None)
        return Rows.of(
            outcome, X, None if y is None else self._outcomes(y), risk, subgroup, ids
        ).reading(self._rule.columns)

    def _basis(self, rows: Rows) -> _Basis:
        return _Basis(self._rule, rows.outcome, "risk" in rows.values)

    def _scorer(self, rows: Rows) -> Scorer:
        risk = RiskModel(column="risk" if "risk" in rows.values else None)
        return Scorer(NO_INPUTS, CallersPredictor(self._fitted()), risk)

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state) % 2**32
        return int(check_random_state(self.random_state).randint(2**31))

    @property
    def _rule(self) -> Rule:
        return self.rule or rule_from(self._kind.defaults["selection"])

    @property
    def _template(self) -> Any:
        return self._default_estimator() if self.estimator is None else self.estimator

    def _fitted(self) -> Any:
        if not hasattr(self, "estimator_"):
            raise NotFittedError("call fit first, or pass a fitted estimator with prefit=True")
        return self.estimator_

    def _conformal_settings(self) -> dict[str, Any]:
        return {"scores": self._kind.Answers.default_scores(False)}

    def _checked(self, y: ArrayLike) -> Any:
        return column_or_1d(y, warn=True)

    def _label_weights(self) -> list[float] | None:
        return None

    def _default_estimator(self) -> Any:
        raise NotImplementedError

    def _outcome(self, needs_risk: bool) -> Outcome:
        raise NotImplementedError

    def _outcomes(self, y: ArrayLike) -> Array:
        raise NotImplementedError
