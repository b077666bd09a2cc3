"""Least squares, and the predictor that it shares with logistic regression."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from selcp.conformal.scores import Scores, class_scores
from selcp.learners.base import Formula, Predictor, Shaped
from selcp.numerics.arrays import Floats, Mask, project
from selcp.numerics.covariance import least_squares_covariance
from selcp.numerics.regression import fit_least_squares
from selcp.outcomes.patients import Patients
from selcp.settings import Keyword


class LinearModel(Shaped):
    kind: Annotated[str, Keyword] = "linear"
    predicts = ("numeric",)

    def fit(self, matrix: Floats, cohort: Patients, once: Mask, seed: int) -> Predictor:
        return Linear(fit_least_squares(matrix, cohort.outcomes).tolist())

    def formulas(self, predictor: Any, matrix: Floats, cohort: Patients) -> list[Formula]:
        weights = np.ravel(predictor.coefficients)
        covariance = least_squares_covariance(matrix, cohort.outcomes, weights, cohort.patients)
        return [Formula("", None, weights, covariance)]

    def describe(self, inputs: str) -> str:
        return f"a linear regression on {inputs}{self.shapes}"


@dataclass(frozen=True)
class Linear(Predictor):
    """Intercepts in the first row. One column predicts a number; several, log odds of classes."""

    kind = "linear"
    coefficients: list[list[float]]

    def scores(self, matrix: Floats, cohort: Patients) -> Scores:
        table = np.array(self.coefficients)
        linear = table[0] + project(matrix, table[1:])
        return class_scores(linear) if table.shape[1] > 1 else {"residual": linear[:, 0]}
