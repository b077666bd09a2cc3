"""The ROC curve and the area under it."""

import numpy as np

from selcp.metrics.estimate import UNMEASURED, Limits, Measured
from selcp.metrics.labels import Labels
from selcp.numerics.arrays import Floats, Ints
from selcp.numerics.intervals import Z, wilson

ROC_POINTS = 200


def _shares(risk: Floats, labels: Labels) -> tuple[Ints, Floats, Floats]:
    """Each patient's rank, and the share of the events, and of the others, at each rank."""
    rank = np.unique(risk, return_inverse=True)[1]
    events = np.bincount(rank, labels.weights * labels.is_event)
    others = np.bincount(rank, labels.weights * ~labels.is_event)
    return rank, events / events.sum(), others / others.sum()


def auroc(risk: Floats, labels: Labels) -> Measured:
    """The interval is DeLong's, and under censoring its counterpart for weighted patients.

    That has no width if the risk separates the outcomes or is constant. Wilson's then stands in.
    """
    if not labels.rarer:
        return UNMEASURED
    rank, events, others = _shares(risk, labels)
    others_below = np.cumsum(others) - others / 2
    area = min(float(events @ others_below), 1.0)

    def limits() -> Limits:
        events_above = 1 - np.cumsum(events) + events / 2
        terms = np.where(
            labels.is_event,
            (others_below[rank] - area) / labels.weights[labels.is_event].sum(),
            (events_above[rank] - area) / labels.weights[~labels.is_event].sum(),
        )
        sizes = np.where(labels.is_event, labels.events.sum(), labels.others.sum())
        influence = labels.influence(terms * np.sqrt(sizes / (sizes - 1)))
        margin = Z * float(np.linalg.norm(influence))
        low, high = (area - margin, area + margin) if margin > 1e-12 else wilson(area, labels.rarer)
        return max(float(low), 0.0), min(float(high), 1.0)

    return Measured(area, limits) if labels.rarer > 1 else Measured(area)


def roc_points(risk: Floats, labels: Labels) -> tuple[Floats, Floats]:
    """One minus specificity, and sensitivity, at up to 200 points spread along the curve."""
    if not labels.rarer:
        return np.empty(0), np.empty(0)
    _, events, others = _shares(risk, labels)
    x, y = (np.append(0.0, np.cumsum(shares[::-1])) for shares in (others, events))
    x, y = x / x[-1], y / y[-1]
    kept = np.unique(np.searchsorted(x + y, np.linspace(0, 2, ROC_POINTS)))
    return x[kept], y[kept]
