"""The regression that gives a study's risk, with what its training rows say of it."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import numpy as np
import pandas as pd

from selcp.cohort.cohort import Cohort
from selcp.evaluation.tables.base import Given
from selcp.learners.base import Formula, Predictor
from selcp.learners.logistic import LogisticModel
from selcp.learners.regression import Regression
from selcp.model.encoding import Encoder, fit_encoder
from selcp.model.scorer import ScoredCohort, Scorer
from selcp.model.terms import Term, rare_terms
from selcp.numerics.arrays import Floats, Mask
from selcp.numerics.inference import COLLINEARITY, Inference
from selcp.outcomes.base import Outcome
from selcp.outcomes.classes import Classes
from selcp.study import blocks
from selcp.study.schema import Study


def is_of(study: Study, kind: type[Regression]) -> bool:
    """A separate formula for the risk is shown instead of the model's."""
    is_separate = isinstance(study.risk, blocks.FittedRisk | blocks.PublishedRisk)
    return isinstance(study.model, kind) and not is_separate


def is_fitted(study: Study) -> bool:
    return is_of(study, Regression) or isinstance(study.risk, blocks.FittedRisk)


def formulas_of(scorer: Scorer, outcome: Outcome) -> tuple[Encoder, list[Formula]]:
    """Of the separate risk if there is one, or else of the predictor, with their inputs."""
    if not (encoder := scorer.risk.encoder):
        return scorer.encoder, scorer.predictor.formulas(outcome)
    coefficients = np.array([scorer.risk.intercept, *scorer.risk.coefficients])
    return encoder, [Formula(outcome.event_name, "odds ratio", coefficients)]


@dataclass(frozen=True)
class FittedRegression:
    """It has no `formulas` if the model is not linear, and no `penalties` if they were given."""

    encoder: Encoder
    formulas: list[Formula]
    inferences: list[Inference]
    penalties: list[float]
    training: Cohort
    cohort: Cohort

    @classmethod
    def of(cls, study: Study, scored: ScoredCohort, train: Mask) -> Self:
        cohort, training = scored.cohort, scored.cohort.take(train)
        encoder, formulas = formulas_of(scored.scorer, cohort.outcome)
        if isinstance(study.risk, blocks.FittedRisk):
            encoder, predictor, inferences = _refitted(study.risk, training)
            formulas = predictor.formulas(_event_or_not(cohort.outcome))
        elif scored.scorer.risk.encoder:
            unknown = Inference.unknown(len(formulas[0].coefficients))
            return cls(encoder, formulas, [unknown], [], training, cohort)
        else:
            predictor = scored.scorer.predictor
            inferences = study.model.inferences(predictor, scored.take(train).matrix, training)
        return cls(encoder, formulas, inferences, predictor.ridge_penalties, training, cohort)

    @cached_property
    def terms(self) -> list[Term]:
        return self.encoder.described(self.cohort.layout)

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
def regression_of(given: Given) -> FittedRegression:
    return FittedRegression.of(given.study, given.scored, given.split.train)


def _event_or_not(outcome: Outcome) -> Classes:
    others = [name for label, name in enumerate(outcome.classes) if label not in outcome.events]
    return Classes([" or ".join(others), outcome.event_name], [1])


def _refitted(risk: blocks.FittedRisk, known: Cohort) -> tuple[Encoder, Predictor, list[Inference]]:
    """A fitted risk keeps only its formula, so its standardised fit is repeated."""
    everyone = np.ones(len(known), dtype=bool)
    layout = replace(known.layout, outcome=_event_or_not(known.outcome))
    binary = replace(known, layout=layout, outcomes=known.is_event.astype(np.int64))
    encoder = fit_encoder(known, risk.predictors or layout.features, everyone)
    kind, matrix = LogisticModel(penalty=risk.penalty), encoder.transform(known)
    predictor = kind.fit(matrix, binary, everyone, 0)
    return encoder, predictor, kind.inferences(predictor, matrix, binary)
