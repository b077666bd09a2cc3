"""Ridge logistic regression."""

from dataclasses import replace
from typing import Annotated

import numpy as np

from selcp.answers.patients import Patients
from selcp.learners.linear import Linear, reference_class
from selcp.learners.regression import Regression, Rows
from selcp.numerics.arrays import Floats
from selcp.numerics.inference import Inference
from selcp.numerics.newton import Likelihood
from selcp.numerics.regression import LogisticLikelihood, class_members
from selcp.numerics.shrinkage import Ridge
from selcp.settings import Keyword

ABSENT_LOG_ODDS = -1e3


class LogisticModel(Regression):
    kind: Annotated[str, Keyword] = "logistic"
    predicts = ("classes",)

    def likelihood_count(self, cohort: Patients) -> int:
        """With one class, as when a replicate draws no event, the model is constant."""
        return int(np.ptp(cohort.outcomes) > 0)

    def likelihood(self, part: int, matrix: Floats, cohort: Patients, rows: Rows) -> Likelihood:
        return LogisticLikelihood(matrix[rows], class_members(cohort.outcomes)[1][rows])

    def predictor(self, fits: list[Ridge], matrix: Floats, cohort: Patients) -> Linear:
        table = np.zeros((1 + matrix.shape[1], len(cohort.outcome.classes)))
        is_seen = np.bincount(cohort.outcomes, minlength=table.shape[1]) > 0
        table[0] = np.where(is_seen, 0.0, ABSENT_LOG_ODDS)
        if not fits:
            return Linear(table.tolist(), 1.0)
        table[:, class_members(cohort.outcomes)[0]] = fits[0].coefficients.reshape(len(table), -1)
        return Linear(table.tolist(), fits[0].shared_penalty)

    def of_formulas(self, found: list[Inference], size: int, cohort: Patients) -> list[Inference]:
        fitted, reference = class_members(cohort.outcomes)[0], reference_class(cohort.outcome)

        def against_reference(label: int) -> Inference:
            if not np.isin([label, reference], cohort.outcomes).all():
                return replace(Inference.unknown(size), converged=False)
            if not found:
                return Inference.unknown(size)
            contrast = (fitted == label).astype(float) - (fitted == reference)
            return found[0].of(np.kron(np.eye(size), contrast))

        labels = range(len(cohort.outcome.classes))
        return [against_reference(label) for label in labels if label != reference]

    def describe(self, inputs: str) -> str:
        return f"a logistic regression ({self.penalty_words}) on {inputs}{self.shapes}"
