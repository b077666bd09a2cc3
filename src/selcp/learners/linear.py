"""Least squares, and the predictor that it shares with logistic regression."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Annotated, Self

import numpy as np
from pydantic import NonNegativeFloat

from selcp.answers.patients import Patients
from selcp.conformal.scores import Scores, class_scores
from selcp.learners.base import Formula
from selcp.learners.regression import CrossValidated, FittedRidge, Regression, Rows
from selcp.numerics.arrays import Floats, project, row_means
from selcp.numerics.newton import Likelihood
from selcp.numerics.regression import LeastSquares, class_members
from selcp.numerics.shrinkage import Ridge
from selcp.numerics.variants import Variants
from selcp.outcomes.base import Outcome
from selcp.settings import Keyword


class LinearModel(Regression):
    kind: Annotated[str, Keyword] = "linear"
    penalty: NonNegativeFloat | CrossValidated = 0.0
    predicts = ("numeric",)

    def likelihood(self, part: int, matrix: Floats, cohort: Patients, rows: Rows) -> Likelihood:
        return LeastSquares(matrix[rows], cohort.outcomes[rows])

    def predictor(self, fits: list[Ridge], matrix: Floats, cohort: Patients) -> "Linear":
        return Linear(fits[0].coefficients[:, None].tolist(), fits[0].shared_penalty)

    def describe(self, inputs: str) -> str:
        penalty = f" ({self.penalty_words})" if self.penalty else ""
        return f"a linear regression{penalty} on {inputs}{self.shapes}"


def reference_class(outcome: Outcome) -> int:
    """The class that odds are against: the first that is no event."""
    return next(label for label in range(len(outcome.classes)) if label not in outcome.events)


@dataclass(frozen=True)
class Linear(FittedRidge):
    """Intercepts in the first row. One column predicts a number; several, log odds of classes."""

    kind = "linear"
    coefficients: list[list[float]]
    penalty: float | None = None

    def formulas(self, outcome: Outcome) -> list[Formula]:
        table = np.array(self.coefficients).T
        if len(table) == 1:
            return [Formula("", None, table[0], is_event=False)]
        reference, names = reference_class(outcome), outcome.classes
        return [
            Formula(
                f"{name} against {names[reference]}",
                "odds ratio",
                table[label] - table[reference],
                is_event=label in outcome.events,
            )
            for label, name in enumerate(names)
            if label != reference
        ]

    @property
    def ridge_penalties(self) -> list[float]:
        count = max(len(self.coefficients[0]) - 1, 1)
        return [] if self.penalty is None else [self.penalty] * count

    def scores(self, matrix: Floats, cohort: Patients) -> Scores:
        table = np.array(self.coefficients)
        linear = table[0] + project(matrix, table[1:])
        return class_scores(linear) if table.shape[1] > 1 else {"prediction": linear[:, 0]}

    def fits(self, cohort: Patients) -> list[Floats]:
        table = np.array(self.coefficients)
        if table.shape[1] > 1:
            table = table[:, class_members(cohort.outcomes)[0]]
        return [table.ravel()] if table.size else []

    @classmethod
    def mean_of(cls, predictors: Sequence[Self]) -> Self:
        mean = np.mean([one.coefficients for one in predictors], axis=0)
        return replace(predictors[0], coefficients=mean.tolist())

    def mean_scores(self, variants: Variants, outcome: Outcome) -> tuple[Scores, Floats]:
        table = np.array(self.coefficients)
        if table.shape[1] == 1:
            numbers = variants.linear(table[1:])[0]
            numbers += table[0, 0]
            return {"prediction": row_means(numbers)}, numbers
        reference = reference_class(outcome)
        others = [label for label in range(table.shape[1]) if label != reference]
        against = table[:, others] - table[:, [reference]]
        odds = dict(zip(others, variants.odds(against[0], against[1:]), strict=True))
        of_reference = reduce(np.add, odds.values(), np.ones(()))
        np.divide(1, of_reference, out=of_reference)
        means = [np.einsum("ij,ij->i", one, of_reference) / variants.count for one in odds.values()]
        means.insert(reference, row_means(of_reference))
        of_reference *= reduce(np.add, [odds[label] for label in outcome.events] or [np.zeros(())])
        return class_scores(np.log(means).T), of_reference
