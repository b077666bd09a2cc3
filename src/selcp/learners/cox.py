"""Ridge Cox regression, with one fit for each cause."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np

from selcp.answers.patients import Patients
from selcp.conformal.scores import LOG_HAZARDS, Scores, class_scores
from selcp.learners.base import Formula, Predictor
from selcp.learners.regression import Regression
from selcp.numerics.arrays import Floats, Mask
from selcp.numerics.inference import Inference, infer
from selcp.numerics.logits import log_of
from selcp.numerics.newton import Likelihood
from selcp.outcomes.base import Outcome
from selcp.settings import Keyword
from selcp.survival.cox import cox_likelihood
from selcp.survival.hazards import CAUSE_NAMES, CauseHazards, causes, fit_hazards


class CoxModel(Regression):
    kind: Annotated[str, Keyword] = "cox"
    predicts = ("time to event",)

    def fit(self, matrix: Floats, cohort: Patients, once: Mask, seed: int) -> Predictor:
        time, status = cohort.outcomes["time"], cohort.outcomes["status"]

        def likelihood_of(cause: int, rows: Mask) -> Likelihood:
            return cox_likelihood(matrix[rows], time[rows], status[rows] == cause)

        penalties = [
            self.penalty_for(partial(likelihood_of, cause), cohort, once, seed)
            for cause in causes(status)
        ]
        return Cox(fit_hazards(matrix, time, status, cohort.outcome.horizon, penalties), penalties)

    def inferences(self, predictor: "Cox", matrix: Floats, cohort: Patients) -> list[Inference]:
        time, status, inferences = cohort.outcomes["time"], cohort.outcomes["status"], []
        fits = zip(causes(status), predictor.hazards.coefficients, predictor.penalties, strict=True)
        for cause, found, penalty in fits:
            likelihood = cox_likelihood(matrix, time, status == cause)
            inference = infer(likelihood, np.array(found), penalty, cohort.patients)
            inferences.append(inference.of(np.eye(1 + len(found))[:, 1:]))  # no intercept is fitted
        return inferences

    def describe(self, inputs: str) -> str:
        return (
            f"a Cox regression ({self.penalty_words}, Efron's ties, all follow-up) on "
            f"{inputs}{self.shapes}"
        )


@dataclass(frozen=True)
class Cox(Predictor):
    """Its baselines are on a fixed grid, so it holds no training patient's time."""

    kind = "cox"
    hazards: CauseHazards
    penalties: list[float] = field(default_factory=list)

    def formulas(self, outcome: Outcome) -> list[Formula]:
        hazards = self.hazards
        ratio = "cause-specific hazard ratio" if len(hazards.centres) > 1 else "hazard ratio"
        return [
            Formula(
                CAUSE_NAMES[cause],
                ratio,
                np.array([-centre, *hazards.coefficients[cause]]),
                is_event=cause == 0,
                baseline=np.array([0.0, *hazards.baselines[cause][1:]]),  # as in `risk_curves`
            )
            for cause, centre in enumerate(hazards.centres)
        ]

    @property
    def ridge_penalties(self) -> list[float]:
        return self.penalties

    def scores(self, matrix: Floats, cohort: Patients) -> Scores:
        log_hazards = self.hazards.log_hazards(matrix)
        risk = self.hazards.risk(log_hazards)
        scores = class_scores(log_of(np.column_stack([1 - risk, risk])))
        return scores | dict(zip(LOG_HAZARDS, log_hazards.T, strict=False))

    @property
    def cause_hazards(self) -> CauseHazards:
        return self.hazards

    @classmethod
    def _read(cls, folder: Path, content: dict[str, Any]) -> Self:
        return cls(CauseHazards(**content.pop("hazards")), **content)
