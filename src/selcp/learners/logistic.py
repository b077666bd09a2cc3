"""Ridge logistic regression."""

from typing import Annotated, Any

import numpy as np

from selcp.learners.base import Formula, Predictor, Shaped
from selcp.learners.linear import Linear
from selcp.numerics.arrays import Floats, Mask
from selcp.numerics.covariance import logistic_covariance
from selcp.numerics.regression import fit_logistic
from selcp.outcomes.patients import Patients
from selcp.settings import Keyword, Positive

MOST_FOR_INTERVALS = 3_000  # coefficients; their covariance takes cubic time


class LogisticModel(Shaped):
    kind: Annotated[str, Keyword] = "logistic"
    penalty: Positive = 1.0
    predicts = ("classes",)

    def fit(self, matrix: Floats, cohort: Patients, once: Mask, seed: int) -> Predictor:
        count = len(cohort.outcome.classes)
        return Linear(fit_logistic(matrix, cohort.outcomes, count, self.penalty).tolist())

    def formulas(self, predictor: Any, matrix: Floats, cohort: Patients) -> list[Formula]:
        """Each class against the first that is no event."""
        table, outcome = np.array(predictor.coefficients), cohort.outcome
        base = next(label for label in range(table.shape[1]) if label not in outcome.events)
        whole = None
        if table.size <= MOST_FOR_INTERVALS:
            whole = logistic_covariance(
                matrix, cohort.outcomes, table, self.penalty, cohort.patients
            )
        found = []
        for label in (label for label in range(table.shape[1]) if label != base):
            contrast = np.eye(table.shape[1])[label] - np.eye(table.shape[1])[base]
            unknown = np.full((len(table),) * 2, np.nan)
            covariance = unknown if whole is None else contrast @ (whole @ contrast)
            name = f"{outcome.classes[label]} against {outcome.classes[base]}"
            found.append(Formula(name, "odds ratio", table @ contrast, covariance))
        return found

    def describe(self, inputs: str) -> str:
        return f"a logistic regression (ridge penalty {self.penalty:g}) on {inputs}{self.shapes}"
