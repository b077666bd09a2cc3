"""Ridge logistic regression."""

from dataclasses import replace
from typing import Annotated

import numpy as np

from selcp.answers.patients import Patients
from selcp.learners.linear import Linear, reference_class
from selcp.learners.regression import Regression
from selcp.numerics.arrays import Floats, Mask
from selcp.numerics.inference import Inference, infer
from selcp.numerics.newton import Likelihood
from selcp.numerics.regression import LogisticLikelihood, class_members, fit_logistic
from selcp.settings import Keyword

MOST_FOR_INTERVALS = 3_000  # coefficients; their covariance takes cubic time


class LogisticModel(Regression):
    kind: Annotated[str, Keyword] = "logistic"
    predicts = ("classes",)

    def fit(self, matrix: Floats, cohort: Patients, once: Mask, seed: int) -> Linear:
        fitted, members = class_members(cohort.outcomes)

        def likelihood_of(rows: Mask) -> Likelihood:
            return LogisticLikelihood(matrix[rows], members[rows])

        # With one class there is nothing to shrink.
        penalty = self.penalty_for(likelihood_of, cohort, once, seed) if len(fitted) else 1.0
        table = fit_logistic(matrix, cohort.outcomes, len(cohort.outcome.classes), penalty)
        return Linear(table.tolist(), penalty)

    def inferences(self, predictor: Linear, matrix: Floats, cohort: Patients) -> list[Inference]:
        table, reference = np.array(predictor.coefficients), reference_class(cohort.outcome)
        (fitted, members), size = class_members(cohort.outcomes), len(table)
        whole = None
        if 0 < size * len(fitted) <= MOST_FOR_INTERVALS:
            likelihood, found = LogisticLikelihood(matrix, members), table[:, fitted].ravel()
            whole = infer(likelihood, found, predictor.ridge_penalties[0], cohort.patients)

        def against_reference(label: int) -> Inference:
            if not np.isin([label, reference], cohort.outcomes).all():
                return replace(Inference.unknown(size), converged=False)
            contrast = (fitted == label).astype(float) - (fitted == reference)
            return whole.of(np.kron(np.eye(size), contrast)) if whole else Inference.unknown(size)

        return [against_reference(label) for label in range(table.shape[1]) if label != reference]

    def describe(self, inputs: str) -> str:
        return f"a logistic regression ({self.penalty_words}) on {inputs}{self.shapes}"
