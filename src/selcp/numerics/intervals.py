"""The 95% interval of a share."""

from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from selcp.numerics.arrays import Floats

Z = NormalDist().inv_cdf(0.975)


def wilson(share: ArrayLike, effective_size: ArrayLike) -> tuple[Floats, Floats]:
    """Wilson's interval. The size need not be whole; where it is 0 the limits are NaN."""
    centre = np.clip(np.asarray(share, dtype=np.float64), 0, 1)
    size = np.asarray(effective_size, dtype=np.float64)
    pull = Z**2 / np.where(size > 0, size, np.nan)
    margin = np.sqrt(pull * centre * (1 - centre) + pull**2 / 4)
    low, high = ((centre + pull / 2 + sign * margin) / (1 + pull) for sign in (-1, 1))
    return np.clip(low, 0, centre), np.clip(high, centre, 1)


def effective_size(share: ArrayLike, variance: ArrayLike, otherwise: ArrayLike) -> Floats:
    """The effective sample size: as many fully observed patients would give a share this variance.

    A share of 0 or 1 has no variance to go by, and takes `otherwise`.
    """
    centre, spread = np.asarray(share, dtype=np.float64), np.asarray(variance, dtype=np.float64)
    binomial = centre * (1 - centre)
    usable = (binomial > 1e-12) & (spread > 0)
    return np.where(usable, binomial / np.where(usable, spread, 1), otherwise)


def kish_size(weights: Floats) -> float:
    """Kish's effective sample size: as many patients of equal weight would be as precise."""
    return float(weights.sum() ** 2 / (weights @ weights)) if len(weights) else 0.0
