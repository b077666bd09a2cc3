"""What logistic, Cox and linear regression share: their penalties, imputations and intervals."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import repeat
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import SerializerFunctionWrapHandler, model_serializer, model_validator

from selcp import limits
from selcp.answers.patients import Patients, patient_folds
from selcp.conformal.scores import Scores
from selcp.errors import InputError
from selcp.learners.base import Design, ModelKind, Predictor, Training
from selcp.learners.imputation import FIRST_ROUNDS, LATER_ROUNDS, MOST_FOR_COVARIANCE, Chain
from selcp.numerics.arrays import Floats, Mask
from selcp.numerics.inference import Inference, covariance_of, infer
from selcp.numerics.newton import Likelihood
from selcp.numerics.shrinkage import FEWEST_KEPT, Ridge, learn_penalties
from selcp.numerics.tuning import FOLDS, choose_penalty
from selcp.numerics.variants import Variants
from selcp.outcomes.base import Outcome
from selcp.settings import Keyword, Positive

CrossValidated = Annotated[Literal["cv"], Keyword]
Rows = Mask | slice
EVERY_ROW = slice(None)


@dataclass(frozen=True, kw_only=True)
class FittedRidge(Predictor):
    """With `shape: auto`, each input's penalty, and the degrees of freedom of each offered curve.

    Each has a list for each of the model's likelihoods.
    """

    input_penalties: list[list[float]] = field(default_factory=list)
    curve_df: list[list[float]] = field(default_factory=list)

    @property
    def kept_curves(self) -> Mask:
        return _kept(self.curve_df)

    def fits(self, cohort: Patients) -> list[Floats]:
        """The coefficients of each likelihood."""
        raise NotImplementedError

    @classmethod
    def mean_of(cls, predictors: Sequence[Self]) -> Self:
        raise NotImplementedError

    def mean_scores(self, variants: Variants, outcome: Outcome) -> tuple[Scores, Floats]:
        """Those of each row's mean prediction, and the risk of each of its variants."""
        raise NotImplementedError


def _kept(df: Sequence[Any]) -> Mask:
    """A curve that one cause needs is kept for both."""
    return np.asarray((np.array(df, ndmin=2) >= FEWEST_KEPT).any(axis=0))


class Regression(Design, ModelKind):
    """A model has one likelihood, or one for each cause."""

    penalty: Positive | CrossValidated = 1.0

    @model_validator(mode="after")
    def _one_source_of_penalties(self) -> Self:
        if self.shape == "auto" and "penalty" in self.model_fields_set:
            raise ValueError("has shape: auto, which chooses its own penalties; remove penalty")
        return self

    @model_serializer(mode="wrap")
    def _as_it_can_be_read(self, dump: SerializerFunctionWrapHandler) -> Any:
        unused = ["penalty"] if self.shape == "auto" else []
        return {key: value for key, value in dump(self).items() if key not in unused}

    def likelihood_count(self, cohort: Patients) -> int:
        return 1

    def likelihood(self, part: int, matrix: Floats, cohort: Patients, rows: Rows) -> Likelihood:
        raise NotImplementedError

    def predictor(self, fits: list[Ridge], matrix: Floats, cohort: Patients) -> FittedRidge:
        raise NotImplementedError

    def of_formulas(self, found: list[Inference], size: int, cohort: Patients) -> list[Inference]:
        """From each likelihood's coefficients to each formula's, of which there are `size`."""
        return found or [Inference.unknown(size)] * self.likelihood_count(cohort)

    @property
    def design(self) -> Design:
        return Design(**{key: getattr(self, key) for key in Design.model_fields})

    def fit(self, matrix: Floats, cohort: Patients, once: Mask, seed: int) -> Predictor:
        return self.train(Training(matrix, cohort, once, seed, np.zeros(matrix.shape[1], int)))

    def train(self, training: Training) -> FittedRidge:
        parts, first_rounds = range(self.likelihood_count(training.cohort)), FIRST_ROUNDS
        if self.shape != "auto":
            fits = [self._with_one_penalty(part, training) for part in parts]
            return self._fitted(training, fits, first_rounds)[0]
        fits = [self._shaped(part, training) for part in parts]
        if gaps := training.gaps:  # the penalties must see the curves that the picks bring out
            chain = Chain(training, gaps, partial(self._likelihoods, training.cohort), fits)
            for _ in chain.rounds(FIRST_ROUNDS - LATER_ROUNDS):
                training = replace(training, matrix=chain.matrix)
                chain.fits = fits = list(map(self._shaped, parts, repeat(training), chain.fits))
            first_rounds = LATER_ROUNDS
        df = [fit.curve_df.tolist() for fit in fits]
        kept = _kept(df) if fits else np.zeros(training.groups.max(), dtype=bool)
        narrowed = [_keeping(fit, kept, training) for fit in fits]
        training = training.keeping(kept)
        predictor = self._fitted(training, self._at_minimum(training, narrowed), first_rounds)[0]
        penalties = [np.ravel(fit.penalty).tolist() for fit in narrowed]
        return replace(predictor, input_penalties=penalties, curve_df=df)

    def refit(
        self, predictor: FittedRidge, training: Training, curves: Mask | None = None
    ) -> tuple[FittedRidge, list[Inference]]:
        """As it was fitted. Or with only these `curves`, and the default penalty on the rest."""
        penalties = [*map(np.array, predictor.input_penalties)] or predictor.ridge_penalties
        fits = list(map(Ridge, predictor.fits(training.cohort), penalties))
        if curves is not None:
            fits = [_keeping(fit, curves, training) for fit in fits]
            training = training.keeping(curves)
            fits = [
                fit._replace(penalty=np.where(training.groups, fit.penalty, self.penalty))
                for fit in fits
            ]
        if curves is not None or training.gaps:
            fits = self._at_minimum(training, fits)
        is_small = all(len(fit.coefficients) <= MOST_FOR_COVARIANCE for fit in fits)
        refitted, found = self._fitted(training, fits, FIRST_ROUNDS, infers=is_small)
        return refitted, self.of_formulas(found, 1 + len(training.groups), training.cohort)

    def _likelihoods(self, cohort: Patients, matrix: Floats) -> list[Likelihood]:
        parts = range(self.likelihood_count(cohort))
        return [self.likelihood(part, matrix, cohort, EVERY_ROW) for part in parts]

    def _at_minimum(self, training: Training, fits: list[Ridge]) -> list[Ridge]:
        likelihoods = self._likelihoods(training.cohort, training.matrix)
        return [
            fit._replace(coefficients=one.minimum(fit.penalty, fit.coefficients))
            for one, fit in zip(likelihoods, fits, strict=True)
        ]

    def _fitted(
        self, training: Training, fits: list[Ridge], first_rounds: int, infers: bool = False
    ) -> tuple[FittedRidge, list[Inference]]:
        """From the `fits` on the training matrix, which with gaps is only the first of many."""
        cohort, groups, gaps = training.cohort, training.groups, training.gaps
        found = [
            infer(one, fit.coefficients, fit.penalty, cohort.patients)
            for one, fit in zip(
                self._likelihoods(cohort, training.matrix) if infers else [], fits, strict=False
            )
        ]
        if not gaps:
            return self.predictor(fits, training.matrix, cohort), found
        chain = Chain(training, gaps, partial(self._likelihoods, cohort), fits)
        predictors, estimates, within = [], [], [np.zeros_like(one.covariance) for one in found]
        for state in chain.imputations(first_rounds):
            predictors.append(self.predictor(state.fits, state.matrix, cohort))
            estimates.append([fit.coefficients for fit in state.fits])
            for total, one, fit in zip(within, state.likelihoods, state.fits, strict=False):
                total += covariance_of(one, fit.coefficients, fit.penalty, cohort.patients)[0]
        df = max(1, int(training.once.sum()) - len(groups) - 1)
        return predictors[0].mean_of(predictors), [
            one.pooled(np.array(estimates)[:, part], within[part] / gaps.imputations, df)
            for part, one in enumerate(found)
        ]

    def _with_one_penalty(self, part: int, training: Training) -> Ridge:
        """The study's own, or with `cv` the one that does best within these rows."""
        penalty, cohort = self.penalty, training.cohort
        likelihood_of = partial(self.likelihood, part, training.matrix, cohort)
        if penalty == "cv":
            if training.once.sum() < 2:
                raise InputError(
                    "model.penalty: cv needs two or more training patients; give a number"
                )
            folds = patient_folds(cohort, training.once, FOLDS, training.seed)
            penalty = choose_penalty(likelihood_of, folds)
        return Ridge(likelihood_of(EVERY_ROW).minimum(penalty), penalty)

    def _shaped(self, part: int, training: Training, start: Ridge | None = None) -> Ridge:
        """On one row of each patient: their other rows would pass for more evidence of a curve."""
        once = training.once
        rows, repeats = EVERY_ROW if once.all() else once, len(once) / once.sum()
        likelihood = self.likelihood(part, training.matrix, training.cohort, rows)
        fix = "use fewer features or categories, or model.penalty: cv instead of model.shape"
        limits.require_within(likelihood.size, MOST_FOR_COVARIANCE, "coefficients to shape", fix)
        start = start._replace(penalty=start.penalty / repeats) if start else None
        fit = learn_penalties(likelihood, training.groups, start)
        return fit._replace(penalty=fit.penalty * repeats)

    @property
    def penalty_words(self) -> str:
        if self.shape == "auto":
            return "ridge penalties estimated by empirical Bayes"
        if self.penalty == "cv":
            return f"ridge penalty chosen by {FOLDS}-fold cross-validation in the training set"
        return f"ridge penalty {self.penalty:g}"

    @property
    def shapes(self) -> str:
        """Ends the sentence of `describe`."""
        lists = {
            "the natural logarithm of": self.log,
            "restricted cubic splines of": self.splines,
            "the interactions of": [" with ".join(pair) for pair in self.interactions],
        }
        parts = [f"{what} {', '.join(names)}" for what, names in lists.items() if names]
        return f", with {' and '.join(parts)}" if parts else ""


def _keeping(fit: Ridge, curves: Mask, training: Training) -> Ridge:
    columns = np.append(True, curves)[training.groups]
    table = fit.coefficients.reshape(-1, max(1, len(fit.coefficients) // (len(columns) + 1)))
    rows = np.append(np.ones(len(table) - len(columns), dtype=bool), columns)
    return Ridge(table[rows].ravel(), np.compress(columns, fit.penalty))
