"""Measures of a predicted number against the observed one.

`is_probability`, the ROC curve and the thresholds mean nothing here. They are accepted, and give
nothing, so that a caller can treat every kind of outcome alike.
"""

import numpy as np

from selcp.metrics import sample_size, site_estimates
from selcp.metrics.estimate import (
    NO_CURVE,
    UNMEASURED,
    Curve,
    Estimate,
    Limits,
    Measured,
    log_limits,
    plain_limits,
    skill,
    variance,
    with_intervals,
    without_intervals,
)
from selcp.metrics.smoothing import basis, curve_points
from selcp.numerics.arrays import Floats, Mask
from selcp.numerics.intervals import Z

SKILL = "R²"


def measures(
    predicted: Floats, observed: Floats, is_probability: bool = False
) -> dict[str, Estimate]:
    return with_intervals(_measured(predicted, observed))


def values(predicted: Floats, observed: Floats, is_probability: bool = False) -> dict[str, float]:
    return without_intervals(_measured(predicted, observed))


def of_site(
    predicted: Floats, observed: Floats, is_probability: bool = False
) -> site_estimates.SiteMeasures:
    """Half the patients count as the rarer kind."""
    found = measures(predicted, observed)
    own = {name: found[name] for name in found if name in site_estimates.SCALES}
    pooled = {name: site_estimates.from_interval(name, own[name]) for name in own}
    return site_estimates.SiteMeasures(own, pooled, len(observed) / 2)


def calibration_curve(predicted: Floats, observed: Floats) -> Curve:
    """The mean outcome at each prediction, from a restricted cubic spline."""
    x = curve_points(predicted)
    if not len(x):
        return NO_CURVE
    columns = basis(predicted, len(predicted))
    coefficients, influences = _least_squares(columns(predicted), observed)
    design = columns(x)
    margin = Z * np.sqrt([variance(row @ influences) for row in design])
    y = design @ coefficients
    return Curve(x, y, y - margin, y + margin)


def roc_curve(predicted: Floats, observed: Floats) -> tuple[Floats, Floats]:
    return np.empty(0), np.empty(0)


def of_flagged(
    flagged: Mask, observed: Floats, threshold: float | None = None
) -> dict[str, Estimate]:
    return {}


def net_benefit(predicted: Floats, observed: Floats, thresholds: Floats) -> Floats:
    return np.full(len(thresholds), np.nan)


def patients_needed(parameters: int, skill: float, observed: Floats) -> sample_size.Needs:
    """Without the criterion for the mean, which depends on where the outcome's scale has its 0."""
    return sample_size.for_number(parameters, skill)


def _measured(predicted: Floats, observed: Floats) -> dict[str, Measured]:
    errors = np.abs(observed - predicted)
    return {
        "root mean squared error": _power_mean(errors, 2),
        "mean absolute error": _power_mean(errors, 1),
        "R²": _r_squared(errors, observed),
        "signed r²": _signed_square(predicted, observed),
        "mean error": _mean(observed - predicted),
        "calibration slope": _slope(predicted, observed),
    }


def _mean(errors: Floats) -> Measured:
    if len(errors) < 2:
        return UNMEASURED
    mean, count = float(errors.mean()), len(errors)
    return Measured(
        mean, lambda: plain_limits(mean, (errors - mean) / np.sqrt(count * (count - 1)))
    )


def _signed_square(predicted: Floats, observed: Floats) -> Measured:
    """The correlation times its size, with Fisher's interval.

    Unlike R², it judges the order alone: an offset does not move it.
    """
    if len(observed) < 4 or not np.ptp(observed):
        return UNMEASURED
    correlation = np.corrcoef(predicted, observed)[0, 1] if np.ptp(predicted) else 0.0
    centre = np.arctanh(np.clip(correlation, -1 + 1e-12, 1 - 1e-12))
    margins = np.array([0, -Z, Z]) / np.sqrt(len(observed) - 3)
    value, low, high = site_estimates.SCALES["signed r²"].back(centre + margins)
    return Measured(value, lambda: (low, high))


def _power_mean(errors: Floats, power: int) -> Measured:
    if not len(errors):
        return UNMEASURED
    losses = errors**power
    mean = float(losses.mean())

    def limits() -> Limits:
        low, high = log_limits(mean, (losses - mean) / len(losses))
        return low ** (1 / power), high ** (1 / power)

    return Measured(mean ** (1 / power), limits)


def _r_squared(errors: Floats, observed: Floats) -> Measured:
    if not (len(observed) and np.ptp(observed)):
        return UNMEASURED
    null = (observed - observed.mean()) ** 2
    ratio = float(errors @ errors / null.sum())
    return skill(ratio, lambda: (errors**2 - ratio * null) / null.sum())


def _slope(predicted: Floats, observed: Floats) -> Measured:
    if not (len(predicted) and (span := np.ptp(predicted))):
        return UNMEASURED
    coefficients, influences = _least_squares(basis(predicted)(predicted), observed)
    value = coefficients[1] / span
    if len(predicted) < 3:
        return Measured(value)
    return Measured(value, lambda: plain_limits(value, influences[1] / span))


def _least_squares(design: Floats, observed: Floats) -> tuple[Floats, Floats]:
    """The coefficients, and a row of influences for each (HC2, as the noise may be uneven)."""
    directions = np.linalg.pinv(design.T @ design, hermitian=True) @ design.T
    coefficients = directions @ observed
    leverage = (directions * design.T).sum(axis=0)
    residuals = (observed - design @ coefficients) / np.sqrt(np.maximum(1 - leverage, 0.01))
    return coefficients, directions * residuals
