"""Whether risks mean what they say: logistic regressions of the outcome on their log odds."""

from collections.abc import Callable

import numpy as np

from selcp.metrics import logistic
from selcp.metrics.estimate import (
    NO_CURVE,
    UNMEASURED,
    Curve,
    Limits,
    Measured,
    plain_limits,
    variance,
)
from selcp.metrics.labels import Labels
from selcp.metrics.logistic import LogisticFit, expit, log_odds
from selcp.metrics.smoothing import basis, curve_points
from selcp.numerics.arrays import Floats
from selcp.numerics.intervals import Z

ICI_POINTS = 100
ICI_DRAWS = 1000
ICI_BISECTIONS = 12


def intercept(risk: Floats, labels: Labels) -> Measured:
    """Calibration in the large: the intercept with the slope held at 1. Ideally 0."""
    if not labels.rarer:
        return UNMEASURED
    fit = logistic.fit(np.ones((len(risk), 1)), labels, log_odds(risk))
    shift = fit.coefficients[0]
    return Measured(shift, lambda: plain_limits(shift, fit.influences()[0]))


def slope(risk: Floats, labels: Labels) -> Measured:
    """Ideally 1. It has no estimate when the risk separates the outcomes."""
    odds = log_odds(risk)
    if not _overlap(odds, labels):
        return UNMEASURED
    fit = logistic.fit(basis(odds)(odds), labels)
    value, span = fit.coefficients[1] / np.ptp(odds), np.ptp(odds)
    return Measured(value, lambda: plain_limits(value, fit.influences()[1] / span))


def smooth_curve(risk: Floats, labels: Labels) -> Curve:
    """Observed against predicted risk, from a restricted cubic spline of the log odds."""
    if not (smoothed := _smooth(risk, labels)):
        return NO_CURVE
    fit, columns = smoothed
    x = curve_points(risk)
    design = columns(log_odds(x))
    influences = fit.influences()
    # Where events are few the residuals show no spread, and the model's own variance is larger.
    robust, modelled = (
        ((design @ covariance) * design).sum(axis=1)
        for covariance in (influences @ influences.T, fit.inverse_information())
    )
    centre, margin = design @ fit.coefficients, Z * np.sqrt(np.maximum(robust, modelled).clip(0))
    return Curve(x, expit(centre), expit(centre - margin), expit(centre + margin))


def ici(risk: Floats, labels: Labels) -> Measured:
    """The integrated calibration index: the mean distance of a risk from the smooth curve."""
    if not (smoothed := _smooth(risk, labels)):
        return UNMEASURED
    fit = smoothed[0]
    value = float(np.abs(fit.fitted - risk).mean())
    return Measured(value, lambda: _ici_limits(value, risk, fit))


def _overlap(odds: Floats, labels: Labels) -> bool:
    events, others = odds[labels.events], odds[labels.others]
    return bool(labels.rarer and events.min() < others.max() and others.min() < events.max())


def _smooth(risk: Floats, labels: Labels) -> tuple[LogisticFit, Callable[[Floats], Floats]] | None:
    odds = log_odds(risk)
    if not (labels.rarer and (_overlap(odds, labels) or np.ptp(odds) == 0)):
        return None
    columns = basis(odds, labels.rarer)
    return logistic.fit(columns(odds), labels), columns


def _ici_limits(value: float, risk: Floats, fit: LogisticFit) -> Limits:
    """Noise can only add to a distance, so the lower limit comes from inverting a test.

    It is the smallest miscalibration, of the shape that was seen, that with the curve's own noise
    would give an index this large in 2.5% of cohorts. That is 0 where the noise alone could.
    The upper limit is the normal one, which the upward bias only makes safer.
    """
    gap, influences = fit.fitted - risk, fit.influences()
    gradient = fit.design * (fit.fitted * (1 - fit.fitted))[:, None]
    from_mix = (np.abs(gap) - value) / len(risk)
    margin = Z * np.sqrt(variance(np.sign(gap) @ gradient / len(risk) @ influences + from_mix))

    ranks = ((np.arange(ICI_POINTS) + 0.5) * len(risk) / ICI_POINTS).astype(int)
    typical = np.argsort(risk)[ranks]
    spreads, axes = np.linalg.eigh(influences @ influences.T)
    draws = np.random.default_rng(0).normal(size=(len(spreads) + 1, ICI_DRAWS))
    noise = gradient[typical] @ (axes * np.sqrt(spreads.clip(0))) @ draws[1:]
    seen, mix_noise = np.abs(gap[typical]).mean(), np.linalg.norm(from_mix) * draws[0]

    def could_give_it(share: float) -> bool:
        indices = np.abs(share * gap[typical, None] + noise).mean(axis=0) + share * mix_noise
        return bool(np.mean(indices >= seen) >= 0.025)

    share = 0.0
    if not could_give_it(0.0):
        for halving in range(1, ICI_BISECTIONS + 1):
            share += 0.0 if could_give_it(share + 0.5**halving) else 0.5**halving
    return share * value, min(value + margin, 1.0)
