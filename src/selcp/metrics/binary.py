"""Measures of a risk against an outcome of two classes. A higher risk means the event."""

import numpy as np

from selcp.metrics import accuracy, calibration, sample_size, site_estimates
from selcp.metrics.discrimination import auroc, roc_points
from selcp.metrics.estimate import (
    Curve,
    Estimate,
    Measured,
    with_intervals,
    without_intervals,
)
from selcp.metrics.labels import Labels
from selcp.metrics.thresholds import benefit, decisions, share_of
from selcp.numerics.arrays import Floats, Mask

SKILL = "AUROC"


def measures(risk: Floats, is_event: Mask, is_probability: bool) -> dict[str, Estimate]:
    return with_intervals(_measured(risk, is_event, is_probability))


def values(risk: Floats, is_event: Mask, is_probability: bool) -> dict[str, float]:
    return without_intervals(_measured(risk, is_event, is_probability))


def of_site(risk: Floats, is_event: Mask, is_probability: bool) -> site_estimates.SiteMeasures:
    labels = _labels(is_event)
    return site_estimates.of_risks(risk, labels, labels, is_probability)


def calibration_curve(risk: Floats, is_event: Mask) -> Curve:
    return calibration.smooth_curve(risk, _labels(is_event))


def roc_curve(risk: Floats, is_event: Mask) -> tuple[Floats, Floats]:
    return roc_points(risk, _labels(is_event))


def of_flagged(
    flagged: Mask, is_event: Mask, threshold: float | None = None
) -> dict[str, Estimate]:
    return decisions(flagged, lambda side: share_of(is_event[side]), threshold)


def net_benefit(risk: Floats, is_event: Mask, thresholds: Floats) -> Floats:
    """Per patient, of acting on everyone whose risk reaches each threshold."""
    flagged, true = (
        (len(group) - np.searchsorted(np.sort(group), thresholds)) / (len(risk) or np.nan)
        for group in (risk, risk[is_event])
    )
    return benefit(flagged, true, thresholds)


def patients_needed(parameters: int, skill: float, is_event: Mask) -> sample_size.Needs:
    """To develop a model of that `SKILL` on patients like these."""
    prevalence = sample_size.share_of_some(int(is_event.sum()), len(is_event))
    r2 = sample_size.r2_of_classes(skill, prevalence)
    return sample_size.for_two_classes(parameters, r2, prevalence)


def of_probabilities(risk: Floats, labels: Labels, for_curves: Labels) -> dict[str, Measured]:
    return {
        "Brier score": accuracy.brier(risk, labels),
        "scaled Brier score": accuracy.scaled_brier(risk, labels),
        "O:E": accuracy.observed_to_expected(risk, labels),
        "calibration slope": calibration.slope(risk, for_curves),
        "calibration intercept": calibration.intercept(risk, for_curves),
        "ICI": calibration.ici(risk, for_curves),
    }


def _labels(is_event: Mask) -> Labels:
    return Labels(is_event, np.ones(len(is_event)))


def _measured(risk: Floats, is_event: Mask, is_probability: bool) -> dict[str, Measured]:
    labels = _labels(is_event)
    found = {"AUROC": auroc(risk, labels)}
    return found | of_probabilities(risk, labels, labels) if is_probability else found
