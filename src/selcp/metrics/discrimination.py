"""The ROC curve and the area under it."""

import numpy as np

from selcp.metrics.estimate import UNMEASURED, Limits, Measured, share_limits
from selcp.metrics.labels import Labels
from selcp.numerics.arrays import Floats, Ints

ROC_POINTS = 200


def _shares(risk: Floats, labels: Labels) -> tuple[Ints, Floats, Floats]:
    """Each patient's rank, and the share of the events, and of the others, at each rank."""
    rank = np.unique(risk, return_inverse=True)[1]
    events = np.bincount(rank, labels.weights * labels.is_event)
    others = np.bincount(rank, labels.weights * ~labels.is_event)
    return rank, events / events.sum(), others / others.sum()


def auroc(risk: Floats, labels: Labels) -> Measured:
    """Without weights, the influences are DeLong's."""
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
        return share_limits(area, labels.influence(terms), labels.rarer)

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
