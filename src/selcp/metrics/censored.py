"""Measures of a risk at a horizon against censored follow-up.

Patients are weighted by the Kaplan-Meier curve of censoring, as in published validations. Given
Cox weights, the AUROC and the Brier score are repeated with them, and the calibration slope,
intercept, index and curve use them: those are biased otherwise, if risk drives censoring.
"""

from functools import partial

import numpy as np

from selcp.metrics import sample_size, site_estimates
from selcp.metrics.accuracy import brier
from selcp.metrics.binary import of_probabilities
from selcp.metrics.calibration import smooth_curve
from selcp.metrics.concordance import c_index
from selcp.metrics.discrimination import auroc, roc_points
from selcp.metrics.estimate import (
    Curve,
    Estimate,
    Measured,
    with_intervals,
    without_intervals,
)
from selcp.metrics.follow_up import Censoring, FollowUp
from selcp.metrics.thresholds import NO_SHARE, Share, benefit, decisions
from selcp.numerics.arrays import Floats, Ints, Mask
from selcp.numerics.intervals import effective_size
from selcp.survival.curves import CENSORED, EVENT, UNKNOWN, cumulative_incidence, labels_at

SKILL = "AUROC"


def measures(risk: Floats, follow_up: FollowUp, is_probability: bool) -> dict[str, Estimate]:
    return with_intervals(_measured(risk, follow_up, is_probability))


def values(risk: Floats, follow_up: FollowUp, is_probability: bool) -> dict[str, float]:
    return without_intervals(_measured(risk, follow_up, is_probability))


def of_site(risk: Floats, follow_up: FollowUp, is_probability: bool) -> site_estimates.SiteMeasures:
    censoring = Censoring(follow_up)
    labels = censoring.kaplan_meier
    return site_estimates.of_risks(risk, labels, censoring.cox or labels, is_probability)


def calibration_curve(risk: Floats, follow_up: FollowUp) -> Curve:
    censoring = Censoring(follow_up)
    return smooth_curve(risk, censoring.cox or censoring.kaplan_meier)


def roc_curve(risk: Floats, follow_up: FollowUp) -> tuple[Floats, Floats]:
    return roc_points(risk, Censoring(follow_up).kaplan_meier)


def of_flagged(
    flagged: Mask, follow_up: FollowUp, threshold: float | None = None
) -> dict[str, Estimate]:
    """From the Aalen-Johansen risk of the flagged and of the rest, each on its own."""
    return decisions(flagged, partial(_observed_risk, follow_up), threshold)


def net_benefit(risk: Floats, follow_up: FollowUp, thresholds: Floats) -> Floats:
    """NaN at a threshold whose flagged patients are not followed to the horizon."""
    order = np.lexsort((follow_up.status == CENSORED, follow_up.time))
    time, status, ordered = follow_up.time[order], follow_up.status[order], risk[order]
    labels = labels_at(time, status, follow_up.horizon)
    flagged, true = np.zeros((2, len(thresholds)))
    for index, threshold in enumerate(thresholds):
        theirs = labels[ordered >= threshold]
        flagged[index], true[index] = len(theirs), _events_but_for_censoring(theirs)
    count = len(risk) or np.nan
    return benefit(flagged / count, true / count, thresholds)


def patients_needed(parameters: int, skill: float, follow_up: FollowUp) -> sample_size.Needs:
    """A Cox model learns from the events of all follow-up, past the horizon too."""
    time, status, count = follow_up.time, follow_up.status, len(follow_up)
    observed = cumulative_incidence(time, status, min(follow_up.horizon, time.max())).risk
    risk = sample_size.share_of_some(float(observed) * count, count)
    event_share = sample_size.share_of_some(int((status == EVENT).sum()), count)
    r2 = sample_size.r2_of_time(skill, event_share, risk)
    return sample_size.for_time(parameters, r2, event_share, risk)


def _events_but_for_censoring(labels: Ints) -> float:
    """Aalen-Johansen from labels in order of time: the lost pass their weight on to the later."""
    lost = np.flatnonzero(labels == UNKNOWN)
    later = len(labels) - 1 - lost
    if not later.all():
        return np.nan
    weights = np.append(1.0, np.cumprod(1 + 1 / later))
    return float(weights[np.searchsorted(lost, np.flatnonzero(labels == EVENT))].sum())


def _observed_risk(follow_up: FollowUp, side: Mask) -> Share:
    time, status = follow_up.time[side], follow_up.status[side]
    found = cumulative_incidence(time, status, follow_up.horizon)
    if np.isnan(found.risk):
        return NO_SHARE
    known = np.count_nonzero(labels_at(time, status, follow_up.horizon) != UNKNOWN)
    size = effective_size(found.risk, found.standard_error**2, known)
    return Share(float(found.risk), float(size))


def _measured(risk: Floats, follow_up: FollowUp, is_probability: bool) -> dict[str, Measured]:
    censoring = Censoring(follow_up)
    labels, cox = censoring.kaplan_meier, censoring.cox
    found = {"AUROC": auroc(risk, labels), "C index": c_index(risk, censoring)}
    if is_probability:
        found |= of_probabilities(risk, labels, cox or labels)
    if cox:
        found["AUROC, Cox weights"] = auroc(risk, cox)
        if is_probability:
            found["Brier score, Cox weights"] = brier(risk, cox)
    return found
