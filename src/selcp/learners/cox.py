"""Ridge Cox regression, with one fit for each cause."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np

from selcp.answers.patients import Patients
from selcp.conformal.scores import LOG_HAZARDS, Scores, class_scores
from selcp.learners.base import Formula
from selcp.learners.regression import FittedRidge, Regression, Rows
from selcp.numerics.arrays import Floats, settle
from selcp.numerics.inference import Inference
from selcp.numerics.logits import log_of
from selcp.numerics.newton import Likelihood
from selcp.numerics.shrinkage import Ridge
from selcp.numerics.variants import Variants
from selcp.outcomes.base import Outcome
from selcp.settings import Keyword
from selcp.survival.cox import cox_likelihood
from selcp.survival.hazards import CAUSE_NAMES, CauseHazards, causes, with_baselines


class CoxModel(Regression):
    kind: Annotated[str, Keyword] = "cox"
    predicts = ("time to event",)

    def likelihood_count(self, cohort: Patients) -> int:
        return len(causes(cohort.outcomes["status"]))

    def likelihood(self, part: int, matrix: Floats, cohort: Patients, rows: Rows) -> Likelihood:
        time, status = cohort.outcomes["time"], cohort.outcomes["status"]
        return cox_likelihood(matrix[rows], time[rows], status[rows] == causes(status)[part])

    def predictor(self, fits: list[Ridge], matrix: Floats, cohort: Patients) -> "Cox":
        time, status = cohort.outcomes["time"], cohort.outcomes["status"]
        coefficients = [fit.coefficients for fit in fits]
        times = cohort.outcome.horizon, cohort.outcome.also_at
        hazards = with_baselines(coefficients, matrix, time, status, *times)
        return Cox(hazards, [one for fit in fits if (one := fit.shared_penalty) is not None])

    def of_formulas(self, found: list[Inference], size: int, cohort: Patients) -> list[Inference]:
        """No intercept is fitted."""
        return super().of_formulas([one.of(np.eye(size)[:, 1:]) for one in found], size, cohort)

    def describe(self, inputs: str) -> str:
        return (
            f"a Cox regression ({self.penalty_words}, Efron's ties, all follow-up) on "
            f"{inputs}{self.shapes}"
        )


@dataclass(frozen=True)
class Cox(FittedRidge):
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
        return _scores(self.hazards.risk(log_hazards), log_hazards)

    def fits(self, cohort: Patients) -> list[Floats]:
        return list(np.array(self.hazards.coefficients))

    @classmethod
    def mean_of(cls, predictors: Sequence[Self]) -> Self:
        means = {
            key: np.mean([getattr(one.hazards, key) for one in predictors], axis=0).tolist()
            for key in ("coefficients", "centres", "baselines")
        }
        return replace(predictors[0], hazards=replace(predictors[0].hazards, **means))

    def mean_scores(self, variants: Variants, outcome: Outcome) -> tuple[Scores, Floats]:
        """The curve over time is that of one hazard ratio, which ends at the mean risk."""
        hazards = self.hazards
        each = variants.linear(np.array(hazards.coefficients).T)
        each -= np.array(hazards.centres)[:, None, None]
        log_hazards = settle(each.mean(axis=2).T)
        risks = hazards.risks_around(log_hazards, each)
        risk = settle(risks.mean(axis=1))
        log_hazards[:, 0] = hazards.reaching(log_hazards, risk.clip(1e-12, 1 - 1e-12))
        return _scores(risk, log_hazards), risks

    @property
    def cause_hazards(self) -> CauseHazards:
        return self.hazards

    @classmethod
    def _read(cls, folder: Path, content: dict[str, Any]) -> Self:
        return cls(CauseHazards(**content.pop("hazards")), **content)


def _scores(risk: Floats, log_hazards: Floats) -> Scores:
    scores = class_scores(log_of(np.column_stack([1 - risk, risk])))
    return scores | dict(zip(LOG_HAZARDS, log_hazards.T, strict=False))
