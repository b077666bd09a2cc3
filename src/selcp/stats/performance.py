"""Discrimination, calibration and net benefit of a risk score, as TRIPOD+AI asks."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit, ndtri
from sklearn.linear_model import LogisticRegression

from selcp.stats.arrays import Floats, Mask

Z = float(ndtri(0.975))


class Estimate(NamedTuple):
    value: float
    low: float = np.nan
    high: float = np.nan


def auroc(risk: Floats, is_event: Mask) -> Estimate:
    """With DeLong's 95% interval."""
    events, others = risk[is_event], risk[~is_event]
    if min(len(events), len(others)) < 2:
        return Estimate(np.nan)
    wins, losses = _share_below(others, events), _share_below(events, others)
    area = float(wins.mean())
    margin = Z * np.sqrt(wins.var(ddof=1) / len(wins) + losses.var(ddof=1) / len(losses))
    return Estimate(area, max(0.0, area - margin), min(1.0, area + margin))


def _share_below(population: Floats, values: Floats) -> Floats:
    ordered = np.sort(population)
    below = np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")
    return below / (2 * len(ordered))


def brier(risk: Floats, is_event: Mask) -> Estimate:
    return Estimate(float(np.mean((risk - is_event) ** 2)))


def _log_odds(risk: Floats) -> Floats:
    return np.asarray(logit(np.clip(risk, 1e-12, 1 - 1e-12)))


def calibration_intercept(risk: Floats, is_event: Mask) -> Estimate:
    """Calibration in the large: the intercept with the slope held at 1. Ideally 0."""
    if is_event.all() or not is_event.any():
        return Estimate(np.nan)
    offset = _log_odds(risk)
    shift = brentq(lambda value: expit(offset + value).mean() - is_event.mean(), -60, 60)
    fitted = expit(offset + shift)
    margin = Z / np.sqrt(np.sum(fitted * (1 - fitted)))
    return Estimate(shift, shift - margin, shift + margin)


def calibration_slope(risk: Floats, is_event: Mask) -> Estimate:
    """Ideally 1. It has no estimate when the risk separates the outcomes."""
    log_odds = _log_odds(risk)
    events, others = log_odds[is_event], log_odds[~is_event]
    if not (
        len(events) and len(others) and events.min() < others.max() and others.min() < events.max()
    ):
        return Estimate(np.nan)
    fit = LogisticRegression(C=1e12, tol=1e-10, solver="newton-cholesky")
    fitted = fit.fit(log_odds[:, None], is_event).predict_proba(log_odds[:, None])[:, 1]
    design = np.column_stack([np.ones(len(risk)), log_odds])
    information = design.T @ (design * (fitted * (1 - fitted))[:, None])
    slope, margin = float(fit.coef_[0, 0]), Z * np.sqrt(np.linalg.pinv(information)[1, 1])
    return Estimate(slope, slope - margin, slope + margin)


def net_benefit(risk: Floats, is_event: Mask, thresholds: Floats) -> Floats:
    """Per patient, of acting on everyone whose risk reaches each threshold."""
    true, false = (
        len(group) - np.searchsorted(np.sort(group), thresholds)
        for group in (risk[is_event], risk[~is_event])
    )
    return np.asarray((true - false * thresholds / (1 - thresholds)) / len(risk))


def calibration_curve(predicted: Floats, observed: Floats) -> Floats:
    """Mean prediction and mean outcome in up to ten groups of at least ten patients."""
    bins = int(np.clip(len(predicted) // 10, 1, 10))
    order = np.argsort(predicted, kind="stable")
    ordered = predicted[order]
    # Tied patients share a group, and a group that ties left too small joins its neighbour.
    starts = [0]
    for start in np.searchsorted(
        ordered, ordered[np.arange(1, bins) * len(order) // bins - 1], "right"
    ):
        if min(start - starts[-1], len(order) - start) >= 10:
            starts.append(start)
    groups = np.split(order, starts[1:])
    return np.array([[predicted[g].mean(), observed[g].mean()] for g in groups])
