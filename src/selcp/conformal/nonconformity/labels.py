"""Scores of a class, kept as logarithms: densities underflow, and `1 - P` rounds to ties."""

import numpy as np

from selcp.conformal.nonconformity.base import LabelScore
from selcp.numerics.arrays import Floats
from selcp.numerics.logits import probability


class Posterior(LabelScore):
    name, phrase = "posterior", "one minus the estimated probability of the class"
    is_default = True

    def on_published_scale(self, values: Floats) -> Floats:
        return probability(values)


class Density(LabelScore):
    name, phrase = "density", "the reciprocal of the class density"
    reads, is_default = "density", True

    def on_published_scale(self, values: Floats) -> Floats:
        return np.exp(np.minimum(values, 700.0))
