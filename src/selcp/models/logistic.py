"""Ridge logistic regression."""

from typing import TYPE_CHECKING, Annotated

from selcp.models.base import ModelKind, Predictor
from selcp.models.linear import Linear
from selcp.settings import Keyword, Positive
from selcp.stats.arrays import Floats, Mask
from selcp.stats.regression import fit_logistic

if TYPE_CHECKING:
    from selcp.cohort.cohort import Cohort


class LogisticModel(ModelKind):
    kind: Annotated[str, Keyword] = "logistic"
    penalty: Positive = 1.0
    predicts = ("classes",)

    def fit(self, matrix: Floats, cohort: "Cohort", once: Mask, seed: int) -> Predictor:
        count = len(cohort.outcome.classes)
        return Linear(fit_logistic(matrix, cohort.outcomes, count, self.penalty).tolist())

    def describe(self, inputs: str) -> str:
        return f"a logistic regression (ridge penalty {self.penalty:g}) on {inputs}"
