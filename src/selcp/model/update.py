"""Mending a risk for a new site: a straight line on its log odds, or its log cumulative hazard."""

from dataclasses import dataclass

import numpy as np

from selcp.answers.base import AnswerKind
from selcp.conformal.scores import Scores, log_hazards
from selcp.numerics.arrays import Floats
from selcp.numerics.links import LINKS, LinkName
from selcp.survival.hazards import CauseHazards


@dataclass(frozen=True)
class RiskUpdate:
    """`link(new) = intercept + slope * link(old)`, for risks that run from 0 to `certain`.

    A risk of 0 or 1 is read as `edge` inside. An update `of_predictor` is of the predictor's own
    probability, and so reaches its scores too.
    """

    link: LinkName
    certain: float
    edge: float
    of_predictor: bool
    intercept: float = 0.0
    slope: float = 1.0

    def linked(self, risk: Floats) -> Floats:
        return LINKS[self.link].forward(np.clip(risk / self.certain, self.edge, 1 - self.edge))

    def applied(
        self, risk: Floats, scores: Scores, kind: AnswerKind, hazards: CauseHazards | None
    ) -> tuple[Floats, Scores]:
        new = self.intercept + self.slope * self.linked(risk)
        chance = LINKS[self.link].inverse(new).clip(1e-12, 1 - 1e-12)
        if self.of_predictor:
            scores = scores | kind.scores_from([chance])
            if hazards:  # so that the patient's curve, and their bound, follow the risk
                scores["log_hazard"] = hazards.reaching(log_hazards(scores), chance)
        # As coarse as the predictor's own risk, so that the two are equal.
        rounded = kind.own_risk(scores) if self.of_predictor else chance.round(8)
        return self.certain * rounded, scores

    def carried(self, threshold: float, kind: AnswerKind) -> float:
        """The updated risk of a patient who was at that threshold, so the same patients pass it."""
        return float(self.applied(np.array([threshold]), {}, kind, None)[0][0])

    @property
    def equation(self) -> str:
        name = LINKS[self.link].formula.format
        return f"{name('new')} = {self.intercept:.4g} + {self.slope:.4g} × {name('old')}"
