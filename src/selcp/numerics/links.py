"""The two scales on which a probability is regressed."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from selcp.numerics.arrays import Floats, Mask, with_intercept
from selcp.numerics.logits import probability
from selcp.numerics.newton import Likelihood
from selcp.numerics.regression import LogisticLikelihood


def _hazard(linear: Floats) -> Floats:
    return np.exp(np.clip(linear, -300, 300))


class CloglogLikelihood(Likelihood):
    """Weighted binomial regression on `log(-log(1 - p))`, with `LogisticLikelihood`'s arguments."""

    intercepts = 1

    def __init__(self, matrix: Floats, members: Mask, weights: Floats, offset: Floats) -> None:
        self._design, self._is_event = with_intercept(matrix), members[:, 0]
        self._weights, self._offset, self.size = weights, offset, 1 + matrix.shape[1]

    def loss(self, coefficients: Floats) -> float:
        hazard = _hazard(self._design @ coefficients + self._offset)
        return float(self._weights @ np.where(self._is_event, -np.log(-np.expm1(-hazard)), hazard))

    def derivatives(self, coefficients: Floats) -> tuple[Floats, Floats]:
        hazard = _hazard(self._design @ coefficients + self._offset)
        per_risk = hazard / -np.expm1(-hazard)
        pull = per_risk * np.exp(-hazard)
        first = self._weights * np.where(self._is_event, -pull, hazard)
        second = self._weights * np.where(self._is_event, pull * (per_risk - 1), hazard)
        return first @ self._design, (self._design.T * second) @ self._design


class Link(NamedTuple):
    """`formula` has a {} for the probability."""

    forward: Callable[[Floats], Floats]
    inverse: Callable[[Floats], Floats]
    likelihood: Callable[[Floats, Mask, Floats, Floats], Likelihood]
    formula: str


LinkName = Literal["logit", "cloglog"]
LINKS: dict[LinkName, Link] = {
    "logit": Link(lambda p: np.log(p / (1 - p)), probability, LogisticLikelihood, "logit({})"),
    "cloglog": Link(
        lambda p: np.log(-np.log1p(-p)),
        lambda linear: -np.expm1(-_hazard(linear)),
        CloglogLikelihood,
        "log(-log(1 - {}))",
    ),
}
