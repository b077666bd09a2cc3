"""Least squares, and the predictor that it shares with logistic regression."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import numpy as np

from selcp.models.base import ModelKind, Predictor
from selcp.outcomes.base import Outcome
from selcp.settings import Keyword
from selcp.stats.arrays import Floats, Mask, project
from selcp.stats.regression import fit_least_squares
from selcp.stats.scores import Scores, class_scores

if TYPE_CHECKING:
    from selcp.cohort.cohort import Cohort


class LinearModel(ModelKind):
    kind: Annotated[str, Keyword] = "linear"
    predicts = ("numeric",)

    def fit(self, matrix: Floats, cohort: "Cohort", once: Mask, seed: int) -> Predictor:
        return Linear(fit_least_squares(matrix, cohort.outcomes).tolist())

    def describe(self, inputs: str) -> str:
        return f"a linear regression on {inputs}"


@dataclass(frozen=True)
class Linear(Predictor):
    """Intercepts in the first row. One column predicts a number; several, log odds of classes."""

    kind = "linear"
    coefficients: list[list[float]]

    def scores(self, matrix: Floats, cohort: "Cohort") -> Scores:
        table = np.array(self.coefficients)
        linear = table[0] + project(matrix, table[1:])
        return class_scores(linear) if table.shape[1] > 1 else {"residual": linear[:, 0]}

    def slopes(self, outcome: Outcome) -> Floats | None:
        contrast = [2 * (label in outcome.events) - 1 for label in range(len(outcome.classes))]
        return None if len(contrast) > 2 else np.array(self.coefficients) @ (contrast or [1])
