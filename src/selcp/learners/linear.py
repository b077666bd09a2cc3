"""Least squares, and the predictor that it shares with logistic regression."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import NonNegativeFloat

from selcp.answers.patients import Patients
from selcp.conformal.scores import Scores, class_scores
from selcp.learners.base import Formula, Predictor
from selcp.learners.regression import CrossValidated, Regression
from selcp.numerics.arrays import Floats, Mask, project
from selcp.numerics.inference import Inference, infer
from selcp.numerics.newton import Likelihood
from selcp.numerics.regression import LeastSquares
from selcp.outcomes.base import Outcome
from selcp.settings import Keyword


class LinearModel(Regression):
    kind: Annotated[str, Keyword] = "linear"
    penalty: NonNegativeFloat | CrossValidated = 0.0
    predicts = ("numeric",)

    def fit(self, matrix: Floats, cohort: Patients, once: Mask, seed: int) -> Predictor:
        y = cohort.outcomes

        def likelihood_of(rows: Mask) -> Likelihood:
            return LeastSquares(matrix[rows], (y[rows] - y.mean()) / (y.std() or 1.0))

        penalty = self.penalty_for(likelihood_of, cohort, once, seed)
        return Linear(LeastSquares(matrix, y).solution(penalty)[:, None].tolist(), penalty)

    def inferences(self, predictor: "Linear", matrix: Floats, cohort: Patients) -> list[Inference]:
        likelihood, found = LeastSquares(matrix, cohort.outcomes), np.ravel(predictor.coefficients)
        return [infer(likelihood, found, predictor.ridge_penalties[0], cohort.patients)]

    def describe(self, inputs: str) -> str:
        penalty = f" ({self.penalty_words})" if self.penalty else ""
        return f"a linear regression{penalty} on {inputs}{self.shapes}"


def reference_class(outcome: Outcome) -> int:
    """The class that odds are against: the first that is no event."""
    return next(label for label in range(len(outcome.classes)) if label not in outcome.events)


@dataclass(frozen=True)
class Linear(Predictor):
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
