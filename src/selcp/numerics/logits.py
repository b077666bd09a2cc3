"""Between probabilities and their logarithms."""

import numpy as np

from selcp.numerics.arrays import Floats


def log_of(probabilities: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(probabilities)


def probability(log_odds: Floats) -> Floats:
    smaller_odds = np.exp(-np.abs(log_odds))
    return np.asarray(np.where(log_odds < 0, smaller_odds, 1.0) / (1 + smaller_odds))
