"""One site's measures, in a form that pools without bias over many small sites.

The usual standard errors move with their estimates, so a weighted mean of small sites leans one
way. Those of O:E and the slope are here computed from the risks, and not from the outcomes.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from selcp.metrics.calibration import LogisticFit, log_odds
from selcp.metrics.discrimination import auroc
from selcp.metrics.estimate import Estimate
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
    "O:E": _LOG,
    "calibration slope": _PLAIN,
    "R²": Scale(lambda r2: -np.log1p(-r2), lambda value: -np.expm1(-value)),
    "root mean squared error": _LOG,
    "mean error": _PLAIN,
}


class SiteEstimate(NamedTuple):
    """The `error` is the standard error on the measure's scale."""

    value: float = np.nan
    error: float = np.nan


class SiteMeasures(NamedTuple):
    """`rarer` is how many patients of the rarer outcome the site was expected to have."""

    estimates: dict[str, SiteEstimate]
    rarer: float


def of_risks(risk: Floats, labels: Labels, for_slope: Labels, is_probability: bool) -> SiteMeasures:
    found = {"AUROC": _auroc(risk, labels)}
    if not is_probability:
        return SiteMeasures(found, labels.rarer)
    found |= {"O:E": _ratio(risk, labels), "calibration slope": _slope(risk, for_slope)}
    return SiteMeasures(found, min(risk.mean(), 1 - risk.mean()) * _effective_size(labels))


def from_interval(measure: str, estimate: Estimate) -> SiteEstimate:
    """For one whose interval is symmetric on its scale."""
    with np.errstate(divide="ignore", invalid="ignore"):
        low, high = SCALES[measure].onto(np.array([estimate.low, estimate.high]))
        return SiteEstimate(estimate.value, float(high - low) / (2 * Z))


def _effective_size(labels: Labels) -> float:
    return kish_size(labels.weights) if labels.known else 0.0


def _auroc(risk: Floats, labels: Labels) -> SiteEstimate:
    """An area of 0 or 1 has no logit, and is read as half a pair of patients inside."""
    area, limits = auroc(risk, labels)
    low, high = limits()
    if np.isnan(low):
        return SiteEstimate(area)
    edge = 0.5 / (labels.events.sum() * labels.others.sum())
    inside = float(np.clip(area, edge, 1 - edge))
    return SiteEstimate(inside, max(high - area, area - low) / Z / (inside * (1 - inside)))


def _ratio(risk: Floats, labels: Labels) -> SiteEstimate:
    """The logarithm of a small count runs low, by the term that is added here."""
    if not (labels.known and (expected := risk.mean()) > 0):
        return SiteEstimate()
    variance = np.mean(risk * (1 - risk)) / _effective_size(labels) / expected**2
    return SiteEstimate(labels.mean(labels.is_event) / expected + variance / 2, np.sqrt(variance))


def _slope(risk: Floats, labels: Labels) -> SiteEstimate:
    """Firth's estimate, with the error that it has if only the intercept is off."""
    odds = log_odds(risk)
    if not (labels.rarer and np.ptp(odds[labels.weights > 0])):
        return SiteEstimate()
    weights = labels.weights * _effective_size(labels) / labels.weights.sum()
    design = np.column_stack([np.ones(len(risk)), odds - odds.mean()])

    def curvature(fitted: Floats) -> tuple[Floats, Floats, Floats]:
        spread = weights * np.maximum(fitted * (1 - fitted), 1e-12)
        inverse = np.linalg.pinv((design.T * spread) @ design, hermitian=True)
        return spread, inverse, spread * ((design @ inverse) * design).sum(axis=1)

    coefficients = np.zeros(2)
    for _ in range(FIRTH_STEPS):
        fitted = probability(design @ coefficients)
        _, inverse, leverage = curvature(fitted)
        residuals = weights * (labels.is_event - fitted) + leverage * (0.5 - fitted)
        coefficients += (step := inverse @ design.T @ residuals)
        if np.abs(step).max() < 1e-8:
            break
    else:
        return SiteEstimate()
    spread, _, leverage = curvature(LogisticFit.of(design[:, :1], labels, odds).fitted)
    information = (spread * (1 - leverage)) @ (odds - np.average(odds, weights=spread)) ** 2
    return SiteEstimate(coefficients[1], float(information**-0.5) if information > 0 else np.nan)
