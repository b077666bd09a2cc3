"""The uncertainty of a measured coverage."""

import numpy as np
import scipy

from selcp.numerics.arrays import Array, Floats


def exact_interval(successes: Array, trials: Array) -> tuple[Floats, Floats]:
    """The 95% Clopper-Pearson interval; NaN where there are no trials."""
    failures = trials - successes
    low = np.where(
        successes > 0,
        scipy.special.betaincinv(np.maximum(successes, 1e-9), failures + 1, 0.025),
        0.0,
    )
    high = np.where(
        failures > 0,
        scipy.special.betaincinv(successes + 1, np.maximum(failures, 1e-9), 0.975),
        1.0,
    )
    return np.where(trials > 0, low, np.nan), np.where(trials > 0, high, np.nan)


def pooled_ratio(successes: Array, trials: Array) -> tuple[float, float]:
    """The share pooled over replicates, and its Monte Carlo standard error.

    Patients of one replicate share a calibration set, so the replicate is the unit.
    """
    if not trials.sum():
        return np.nan, np.nan
    share = successes.sum() / trials.sum()
    if len(trials) < 2:
        return share, np.nan
    spread = np.std(successes - share * trials, ddof=1)
    return share, spread / (np.sqrt(len(trials)) * trials.mean())
