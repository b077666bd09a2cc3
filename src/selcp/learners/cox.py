"""Ridge Cox regression, with one fit for each cause."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np

from selcp.conformal.scores import Scores, class_scores
from selcp.learners.base import Formula, Predictor, Shaped
from selcp.numerics.arrays import Floats, Mask
from selcp.numerics.logits import log_of
from selcp.outcomes.patients import Patients
from selcp.settings import Keyword, Positive
from selcp.survival.covariance import cox_covariance
from selcp.survival.hazards import CauseHazards, fit_hazards

if TYPE_CHECKING:
    from pathlib import Path


class CoxModel(Shaped):
    kind: Annotated[str, Keyword] = "cox"
    penalty: Positive = 1.0
    predicts = ("time to event",)

    def fit(self, matrix: Floats, cohort: Patients, once: Mask, seed: int) -> Predictor:
        y, horizon = cohort.outcomes, vars(cohort.outcome)["horizon"]
        return Cox(fit_hazards(matrix, y["time"], y["status"], horizon, self.penalty))

    def formulas(self, predictor: Any, matrix: Floats, cohort: Patients) -> list[Formula]:
        time, status, found = cohort.outcomes["time"], cohort.outcomes["status"], []
        for cause, weights in enumerate(map(np.array, predictor.hazards.coefficients), 1):
            covariance = cox_covariance(
                matrix, time, status == cause, weights, self.penalty, cohort.patients
            )
            name = "event" if cause == 1 else "competing event"
            found.append(Formula(name, "hazard ratio", weights, covariance, has_intercept=False))
        return found

    def describe(self, inputs: str) -> str:
        return (
            f"a Cox regression for each cause (ridge penalty {self.penalty:g}, Efron's ties, all "
            f"follow-up) on {inputs}{self.shapes}"
        )


@dataclass(frozen=True)
class Cox(Predictor):
    """Its baselines are on a fixed grid, so it holds no training patient's time."""

    kind = "cox"
    hazards: CauseHazards

    def scores(self, matrix: Floats, cohort: Patients) -> Scores:
        risk = self.hazards.risk(matrix)
        scores = class_scores(log_of(np.column_stack([1 - risk, risk])))
        return scores | {"log_hazard": self.hazards.log_hazard(matrix)}

    @property
    def baseline(self) -> Floats:
        return self.hazards.baseline

    @classmethod
    def _read(cls, folder: "Path", content: dict[str, Any]) -> Self:
        return cls(CauseHazards(**content["hazards"]))
