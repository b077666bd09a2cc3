"""The regression that gives a study's risk, with what its training rows say of it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import numpy as np
import pandas as pd

from selcp.cohort.cohort import Cohort
from selcp.cohort.splitting import Split
from selcp.evaluation.tables.base import EvaluatedStudy
from selcp.learners.base import Formula
from selcp.learners.logistic import LogisticModel
from selcp.learners.regression import FittedRidge, Regression
from selcp.model.encoding import Encoder
from selcp.model.fitting import training_of
from selcp.model.joint import FOR_NEW_PATIENTS
from selcp.model.risk import fit_formula
from selcp.model.scorer import ScoredCohort, Scorer
from selcp.model.terms import Term, rare_terms
from selcp.numerics.arrays import Array, Floats, Mask
from selcp.numerics.inference import COLLINEARITY, Inference
from selcp.outcomes.base import Outcome
from selcp.study import blocks
from selcp.study.schema import Study

CURVED_AT = 0.01


def is_of(study: Study, kind: type[Regression]) -> bool:
    """A separate formula for the risk is shown instead of the model's."""
    is_separate = isinstance(study.risk, blocks.FittedRisk | blocks.PublishedRisk)
    return isinstance(study.model, kind) and not is_separate


def is_fitted(study: Study) -> bool:
    return is_of(study, Regression) or isinstance(study.risk, blocks.FittedRisk)


def has_formula(study: Study) -> bool:
    return is_fitted(study) or isinstance(study.risk, blocks.PublishedRisk)


def formulas_of(scorer: Scorer, outcome: Outcome) -> tuple[Encoder, list[Formula]]:
    """Of the separate risk if there is one, or else of the predictor, with their inputs."""
    if not (encoder := scorer.risk.encoder):
        return scorer.encoder, scorer.predictor.formulas(outcome)
    coefficients = np.array([scorer.risk.intercept, *scorer.risk.coefficients])
    return encoder, [Formula(outcome.event_name, "odds ratio", coefficients)]


@dataclass(frozen=True)
class FittedRegression:
    """It has no `formulas` if the model is not linear, and no `penalties` if they were given.

    With `shape: auto`, `unshrunk` refits it with some of its curves, and with the `penalties`.
    """

    encoder: Encoder
    formulas: list[Formula]
    inferences: list[Inference]
    penalties: list[float]
    training: Cohort
    cohort: Cohort
    unshrunk: Callable[[Mask], tuple[FittedRidge, list[Inference]]] | None = None

    @classmethod
    def of(cls, study: Study, scored: ScoredCohort, split: Split) -> Self:
        cohort, kind, predictor = scored.cohort, study.model, scored.scorer.predictor
        encoder, formulas = formulas_of(scored.scorer, cohort.outcome)
        fitted_on, known = cohort, cohort.take(split.train)
        if isinstance(study.risk, blocks.FittedRisk):  # it kept only its formula
            kind = LogisticModel(penalty=study.risk.penalty)
            encoder, predictor, fitted_on = fit_formula(
                study.risk, cohort, split, study.seed, FOR_NEW_PATIENTS
            )
            formulas = predictor.formulas(fitted_on.outcome)
        elif scored.scorer.risk.encoder or not isinstance(kind, Regression):
            unknown = [Inference.unknown(len(formula.coefficients)) for formula in formulas]
            return cls(encoder, formulas, unknown, [], known, cohort)
        assert isinstance(predictor, FittedRidge)

        def refit(curves: Mask | None = None) -> tuple[FittedRidge, list[Inference]]:
            return kind.refit(predictor, training_of(encoder, fitted_on, split, study.seed), curves)

        unshrunk = refit if kind.shape == "auto" else None
        penalties = [float(kind.penalty)] * len(formulas) if unshrunk else predictor.ridge_penalties
        return cls(encoder, formulas, refit()[1], penalties, known, cohort, unshrunk)

    def for_ratios(self) -> Self:
        """A shrunken ratio misses the truth too often, and a slight curve leaves none to quote.

        So the ratios are of a refit that keeps only the curves that the patients clearly show.
        """
        if not self.unshrunk:
            return self
        groups = np.append(0, self.encoder.groups)
        clear = np.zeros(len(self.encoder.curves), dtype=bool)
        for formula, inference in zip(self.formulas, self.inferences, strict=True):
            for curve in range(len(clear)):
                p_value = inference.p_value(formula.coefficients, groups == curve + 1)
                clear[curve] |= p_value < CURVED_AT / len(self.formulas)
        predictor, inferences = self.unshrunk(clear)
        return replace(
            self,
            encoder=self.encoder.keeping(clear),
            formulas=predictor.formulas(self.cohort.outcome),
            inferences=inferences,
        )

    @cached_property
    def terms(self) -> list[Term]:
        return self.encoder.described(self.cohort.layout)

    @cached_property
    def features(self) -> Array:
        """That of each term."""
        return np.array([term.feature for term in self.terms])

    @cached_property
    def rare(self) -> Mask:
        """Which terms are of too few patients to show."""
        return rare_terms(self.encoder.blocks(self.cohort), self.cohort)

    @cached_property
    def own_scale(self) -> Floats:
        return self.encoder.own_scale()

    def typical_terms(self, name: str, values: Floats) -> Floats:
        """The terms of patients with these values of one feature, and typical ones of the rest."""
        typical = {
            column: np.full(len(values), fill)
            for column, fill in zip(self.encoder.columns, self.encoder.fill, strict=True)
        }
        rows, outcomes = np.arange(len(values)), np.zeros(len(values))
        return self.encoder.raw(
            Cohort(self.cohort.layout, rows, typical | {name: values}, outcomes)
        )

    def estimates(self, position: int, contrasts: Floats) -> pd.DataFrame:
        """Of one formula's contrasts, which weigh the intercept and then the terms.

        The interval is of the ratio, or where the model has none, of the coefficient. A contrast
        that the patients do not determine has neither, and has a `fault`.
        """
        formula, inference = self.formulas[position], self.inferences[position]
        is_empty, contrasts = ~contrasts.any(axis=1), contrasts @ self.own_scale
        values, margins = contrasts @ formula.coefficients, inference.margins(contrasts)
        shown = np.array([np.full(len(values), np.nan), values - margins, values + margins])
        if formula.ratio:
            shown[0] = values
            shown = np.exp(shown.clip(-700, 700))
        # The encoder drops a later term that adds nothing to the earlier ones.
        is_dropped = ~contrasts.any(axis=1) & ~is_empty
        faults = np.where(is_dropped, COLLINEARITY, inference.faults(contrasts))
        ratio, low, high = np.where(faults == "", shown, np.nan)
        found = {"coefficient": values, "ratio": ratio, "ci_low": low, "ci_high": high}
        measure = formula.ratio or "difference"
        return pd.DataFrame(
            found | {"fault": faults, "outcome": formula.outcome, "measure": measure}
        )


@cache
def regression_of(given: EvaluatedStudy) -> FittedRegression:
    return FittedRegression.of(given.study, given.scored, given.split)
