"""What a measure gives, and intervals from each patient's influence on it.

A patient's influence is their share of the estimate's error, so its squares sum to the variance.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from selcp.numerics.arrays import Floats
from selcp.numerics.intervals import Z, effective_size, wilson

Limits = tuple[float, float]
NO_LIMITS = (np.nan, np.nan)


class Estimate(NamedTuple):
    value: float
    low: float = np.nan
    high: float = np.nan


class Curve(NamedTuple):
    """With a pointwise band."""

    x: Floats
    y: Floats
    low: Floats
    high: Floats


class Measured(NamedTuple):
    """A value whose interval is worked out only if it is asked for."""

    value: float
    limits: Callable[[], Limits] = lambda: NO_LIMITS


NO_CURVE = Curve(*np.empty((4, 0)))
UNMEASURED = Measured(np.nan)


def with_intervals(measured: dict[str, Measured]) -> dict[str, Estimate]:
    return {
        name: Estimate(float(value), *(float(limit) for limit in limits()))
        for name, (value, limits) in measured.items()
    }


def without_intervals(measured: dict[str, Measured]) -> dict[str, float]:
    return {name: float(value) for name, (value, _) in measured.items()}


def variance(influence: Floats) -> float:
    """Widened as Student's t would be, because a few patients may hold most of the variance.

    The degrees of freedom are Satterthwaite's, from the spread of the squared influences.
    """
    total = float(influence @ influence)
    if not total > 0:
        return total
    shares = influence**2 / total
    per_degree = max(float(shares @ shares) - 1 / len(shares), 0) / 2
    # The first two terms of t / z in one over the degrees of freedom.
    widening = 1 + (Z**2 + 1) / 4 * per_degree + (5 * Z**4 + 16 * Z**2 + 3) / 96 * per_degree**2
    return total * widening**2


def plain_limits(value: float, influence: Floats) -> Limits:
    margin = Z * np.sqrt(variance(influence))
    return (value - margin, value + margin) if margin > 0 else NO_LIMITS


def log_limits(value: float, influence: Floats) -> Limits:
    """For a positive measure, symmetric in its logarithm."""
    if not value > 0:
        return NO_LIMITS
    low, high = np.exp(np.minimum(plain_limits(np.log(value), influence / value), 700))
    return low, high


def share_limits(value: float, influence: Floats, fewest: float) -> Limits:
    """For a measure between 0 and 1. At either end, it counts as a share of `fewest` patients."""
    low, high = wilson(value, effective_size(value, variance(influence), fewest))
    return float(low), float(high)


def skill(ratio: float, influence: Callable[[], Floats]) -> Measured:
    """One minus the ratio of a squared error to that of predicting the mean."""

    def limits() -> Limits:
        low, high = log_limits(ratio, influence())
        return 1 - high, 1 - low

    return Measured(1 - ratio, limits)
