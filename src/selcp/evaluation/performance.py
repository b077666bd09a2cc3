"""Predictions beside the truth, and their measures of discrimination and calibration."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from selcp.cohort.cohort import Cohort
from selcp.metrics import Estimate
from selcp.model.scorer import ScoredCohort
from selcp.numerics.arrays import Floats, Mask

ESTIMATE = ["value", "ci_low", "ci_high"]
RATIO, SLOPE, OFFSET = "O:E", "calibration slope", "mean error"
IDEAL = {RATIO: 1.0, SLOPE: 1.0, OFFSET: 0.0}
CALIBRATED = {RATIO: (0.8, 1.25), SLOPE: (0.7, 1.4)}


@dataclass(frozen=True)
class ValidationSet:
    """One row of each patient whom the risk was not fitted to.

    `prediction` is the risk times `unit`: higher means riskier, and a probability ends at 1.
    A chance by a horizon can come with those by `earlier` times, and one of an event among several
    classes with those `of_classes`.
    """

    cohort: Cohort
    prediction: Floats
    truth: Any
    unit: float
    is_probability: bool
    earlier: tuple[Floats, ...] = ()
    of_classes: tuple[Floats, ...] = ()

    @classmethod
    def of(cls, patients: ScoredCohort, sign: int, risk_scale: float | None) -> "ValidationSet":
        """`risk_scale` is the risk of a certain event, if the risk is a probability."""
        outcome = patients.cohort.outcome
        sign, risk_scale = (sign, risk_scale) if outcome.classes else (1, None)
        prediction = sign * outcome.prediction(patients) / (risk_scale or 1)
        unit = sign * (risk_scale or 1)
        return cls(patients.cohort, prediction, outcome.truth(patients), unit, bool(risk_scale))

    def of_chances(self, chances: Any) -> "ValidationSet":
        """Judging those columns of an answer instead, among the patients who are told a chance."""
        kind, last = self.cohort.outcome.answers, np.asarray(chances["probability"])
        judged = replace(
            self,
            prediction=last,
            unit=1.0,
            is_probability=True,
            earlier=tuple(np.asarray(chances[name]) for name in kind.earlier_columns),
            of_classes=tuple(np.asarray(chances[name]) for name in kind.class_columns),
        )
        return judged.take(~np.isnan(last))

    @property
    def events(self) -> int | None:
        return int(self.cohort.is_event.sum()) if self.cohort.outcome.events else None

    def take(self, rows: Mask) -> "ValidationSet":
        return replace(
            self,
            cohort=self.cohort.take(rows),
            prediction=self.prediction[rows],
            truth=self.truth[rows],
            earlier=tuple(chance[rows] for chance in self.earlier),
            of_classes=tuple(chance[rows] for chance in self.of_classes),
        )

    def table(self, estimates: dict[str, Estimate]) -> pd.DataFrame:
        rows = [(name, *estimate) for name, estimate in estimates.items()]
        table = pd.DataFrame(rows, columns=["measure", *ESTIMATE]).astype(
            {"measure": "str"} | dict.fromkeys(ESTIMATE, float)
        )
        return table.assign(n=len(self.cohort), events=self.events).astype({"events": "Int64"})


def performance(validation: ValidationSet) -> pd.DataFrame:
    """A score that is not a probability can only be judged by its order."""
    measures = validation.cohort.outcome.measures
    return validation.table(
        measures.measures(validation.prediction, validation.truth, validation.is_probability)
    )
