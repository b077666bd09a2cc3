"""Scores of a number."""

import numpy as np

from selcp.conformal.nonconformity.base import NumberScore
from selcp.conformal.scores import Scores
from selcp.numerics.arrays import Floats


class Residual(NumberScore):
    name, phrase = "residual", "the absolute residual"
    is_default = True

    def unit(self, scores: Scores) -> Floats:
        """Wider for a patient whose gaps leave the prediction in doubt."""
        return np.nan_to_num(scores.get("spread", super().unit(scores)), nan=1.0)
