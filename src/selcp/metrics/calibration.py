"""Whether risks mean what they say: logistic regressions of the outcome on their log odds."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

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
from selcp.metrics.smoothing import basis, curve_points
from selcp.numerics.arrays import Floats
from selcp.numerics.intervals import Z
from selcp.numerics.logits import probability
from selcp.numerics.newton import fit_ridge
from selcp.numerics.regression import LogisticLikelihood

ICI_POINTS = 100
ICI_DRAWS = 1000
ICI_BISECTIONS = 12
MOST_DECIMALS = 6
# Too slight to move an estimate. It keeps a step finite where the outcomes are separated.
PENALTY = 1e-10


def log_odds(risk: Floats, like: Floats | None = None) -> Floats:
    """A risk of 0 or 1 was rounded, and is read as half a rounding step inside.

    The step is that of the risks in `like`, or else of these.
    """
    edge = rounding_edge(risk if like is None else like)
    inside = np.clip(risk, edge, 1 - edge)
    return np.asarray(np.log(inside / (1 - inside)))


def rounding_edge(risk: Floats) -> float:
    """How far inside 0 and 1 these risks are read."""
    return max(_rounding_step(risk) / 2 if np.isin(risk, (0, 1)).any() else 0.0, 1e-12)


def _rounding_step(risk: Floats) -> float:
    """The last decimal place in use; or for shares such as sevenths, the smallest gap."""
    distinct = np.unique(risk)
    for decimals in range(1, MOST_DECIMALS + 1):
        # Single precision, as in some files, also counts as rounded.
        if np.allclose(distinct, distinct.round(decimals), rtol=1e-7, atol=1e-12):
            return 10.0**-decimals
    return float(np.diff(distinct).min())


@dataclass(frozen=True)
class LogisticFit:
    """A weighted regression on a few columns, with errors that hold if the model is wrong."""

    design: Floats
    labels: Labels
    coefficients: Floats
    fitted: Floats
    converged: bool

    @classmethod
    def of(cls, design: Floats, labels: Labels, offset: Floats | None = None) -> "LogisticFit":
        """The first column of `design` is the constant."""
        likelihood = LogisticLikelihood(
            design[:, 1:], labels.is_event[:, None], labels.weights, offset
        )
        coefficients, converged = fit_ridge(likelihood, PENALTY)
        fitted = likelihood.probabilities(coefficients)[:, 0]
        return cls(design, labels, coefficients, fitted, converged)

    def inverse_information(self) -> Floats:
        # The floor keeps a direction in which the classes are separated uncertain, instead of lost.
        spread = self.labels.weights * np.maximum(self.fitted * (1 - self.fitted), 1e-12)
        information = (self.design.T * spread) @ self.design
        return np.asarray(np.linalg.pinv(information, hermitian=True), dtype=np.float64)

    def influences(self) -> Floats:
        """A row for each coefficient."""
        directions = self.inverse_information() @ self.design.T
        spread = self.labels.weights * self.fitted * (1 - self.fitted)
        leverage = spread * (directions * self.design.T).sum(axis=0)
        # A fit leans towards a patient with leverage, and so hides part of their residual.
        residuals = (self.labels.is_event - self.fitted) / np.sqrt(np.maximum(1 - leverage, 0.01))
        return np.array([self.labels.influence(row * residuals) for row in directions])


def intercept(risk: Floats, labels: Labels) -> Measured:
    """Calibration in the large: the intercept with the slope held at 1. Ideally 0."""
    if not labels.rarer:
        return UNMEASURED
    fit = LogisticFit.of(np.ones((len(risk), 1)), labels, log_odds(risk))
    if not fit.converged:
        return UNMEASURED
    shift = fit.coefficients[0]
    return Measured(shift, lambda: plain_limits(shift, fit.influences()[0]))


def slope(risk: Floats, labels: Labels) -> Measured:
    """Ideally 1. It has no estimate when the risk separates the outcomes."""
    odds = log_odds(risk)
    if not _overlap(odds, labels):
        return UNMEASURED
    fit = LogisticFit.of(basis(odds)(odds), labels)
    if not fit.converged:
        return UNMEASURED
    value, span = fit.coefficients[1] / np.ptp(odds), np.ptp(odds)
    return Measured(value, lambda: plain_limits(value, fit.influences()[1] / span))


def smooth_curve(risk: Floats, labels: Labels) -> Curve:
    """Observed against predicted risk, from a restricted cubic spline of the log odds."""
    if not (smoothed := _smooth(risk, labels)):
        return NO_CURVE
    fit, columns = smoothed
    x = curve_points(risk)
    design = columns(log_odds(x, like=risk))
    influences = fit.influences()
    # Where events are few the residuals show no spread, and the model's own variance is larger.
    robust, modelled = (
        ((design @ covariance) * design).sum(axis=1)
        for covariance in (influences @ influences.T, fit.inverse_information())
    )
    centre, margin = design @ fit.coefficients, Z * np.sqrt(np.maximum(robust, modelled).clip(0))
    return Curve(x, probability(centre), probability(centre - margin), probability(centre + margin))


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
    return LogisticFit.of(columns(odds), labels), columns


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
