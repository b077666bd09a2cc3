"""Between probabilities and their logarithms."""

import numpy as np

from selcp.numerics.arrays import Floats


def log_of(probabilities: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(probabilities)


def probability(log_odds: Floats) -> Floats:
    return np.exp(-np.logaddexp(0.0, -log_odds))
