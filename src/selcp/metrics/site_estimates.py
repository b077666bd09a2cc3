"""One site's measures: as its own check gives them, and in a form that pools without bias.

The usual standard errors move with their estimates, so a weighted mean of small sites leans one
way. Those that pool O:E and the slope are here computed from the risks, and not from the outcomes.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from selcp.metrics.accuracy import observed_to_expected
from selcp.metrics.calibration import LogisticFit, log_odds, slope
from selcp.metrics.discrimination import auroc
from selcp.metrics.estimate import Estimate, with_intervals
from selcp.metrics.labels import Labels
from selcp.numerics.arrays import Floats
from selcp.numerics.intervals import Z, kish_size
from selcp.numerics.logits import probability

FIRTH_STEPS = 100


class Scale(NamedTuple):
    """On which a measure is about normal between sites, and so is pooled."""

    onto: Callable[[Any], Any]
    back: Callable[[Any], Any]


_PLAIN, _LOG = Scale(np.asarray, np.asarray), Scale(np.log, np.exp)
SCALES = {
    "AUROC": Scale(lambda area: np.log(area / (1 - area)), probability),
    "O:E": _PLAIN,
    "calibration slope": _PLAIN,
    "R²": Scale(lambda r2: -np.log1p(-r2), lambda value: -np.expm1(-value)),
    "signed r²": Scale(
        lambda square: np.arctanh(np.sign(square) * np.sqrt(np.abs(square))),
        lambda value: np.tanh(value) * np.abs(np.tanh(value)),
    ),
    "root mean squared error": _LOG,
    "mean error": _PLAIN,
}


class ForPooling(NamedTuple):
    """The `error` is the standard error on the measure's scale."""

    value: float = np.nan
    error: float = np.nan


class SiteMeasures(NamedTuple):
    """`rarer` is how many patients of the rarer outcome the site was expected to have."""

    own: dict[str, Estimate]
    for_pooling: dict[str, ForPooling]
    rarer: float


def of_risks(risk: Floats, labels: Labels, for_slope: Labels, is_probability: bool) -> SiteMeasures:
    own = with_intervals({"AUROC": auroc(risk, labels)})
    pooled = {"AUROC": _auroc(own["AUROC"], labels)}
    if not is_probability:
        return SiteMeasures(own, pooled, labels.rarer)
    own |= with_intervals(
        {"O:E": observed_to_expected(risk, labels), "calibration slope": slope(risk, for_slope)}
    )
    pooled |= {"O:E": _ratio(risk, labels), "calibration slope": _slope(risk, for_slope)}
    return SiteMeasures(own, pooled, min(risk.mean(), 1 - risk.mean()) * _effective_size(labels))


def from_interval(measure: str, estimate: Estimate) -> ForPooling:
    """For one whose interval is symmetric on its scale."""
    with np.errstate(divide="ignore", invalid="ignore"):
        low, high = SCALES[measure].onto(np.array([estimate.low, estimate.high]))
        return ForPooling(estimate.value, float(high - low) / (2 * Z))


def _effective_size(labels: Labels) -> float:
    return kish_size(labels.weights) if labels.known else 0.0


def _auroc(estimate: Estimate, labels: Labels) -> ForPooling:
    """An area of 0 or 1 has no logit, and is read as half a pair of patients inside."""
    area, low, high = estimate
    if np.isnan(low):
        return ForPooling(area)
    edge = 0.5 / (labels.events.sum() * labels.others.sum())
    inside = float(np.clip(area, edge, 1 - edge))
    return ForPooling(inside, max(high - area, area - low) / Z / (inside * (1 - inside)))


def _ratio(risk: Floats, labels: Labels) -> ForPooling:
    """With the error that it has if the risks are right."""
    if not (labels.known and (expected := risk.mean()) > 0):
        return ForPooling()
    variance = np.mean(risk * (1 - risk)) / _effective_size(labels) / expected**2
    return ForPooling(labels.mean(labels.is_event) / expected, np.sqrt(variance))


def _slope(risk: Floats, labels: Labels) -> ForPooling:
    """Firth's estimate, with the error that it has if only the intercept is off."""
    odds = log_odds(risk)
    if not (labels.rarer and np.ptp(odds[labels.weights > 0])):
        return ForPooling()
    weights = labels.weights * _effective_size(labels) / labels.weights.sum()
    design = np.column_stack([np.ones(len(risk)), odds - odds.mean()])

    def spread_of(fitted: Floats) -> Floats:
        return np.asarray(weights * np.maximum(fitted * (1 - fitted), 1e-12))

    coefficients = np.zeros(2)
    for _ in range(FIRTH_STEPS):
        fitted = probability(design @ coefficients)
        spread = spread_of(fitted)
        inverse = np.linalg.pinv((design.T * spread) @ design, hermitian=True)
        leverage = spread * ((design @ inverse) * design).sum(axis=1)
        residuals = weights * (labels.is_event - fitted) + leverage * (0.5 - fitted)
        coefficients += (step := inverse @ design.T @ residuals)
        if np.abs(step).max() < 1e-8:
            break
    else:
        return ForPooling()
    spread = spread_of(LogisticFit.of(design[:, :1], labels, odds).fitted)
    leverage = spread / spread.sum()  # on the intercept, which alone is fitted here
    information = (spread * (1 - leverage)) @ (odds - np.average(odds, weights=spread)) ** 2
    return ForPooling(coefficients[1], float(information**-0.5) if information > 0 else np.nan)
