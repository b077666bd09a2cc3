"""Calibrated probabilities (Vovk and Petej's Venn-Abers predictors), without refitting."""

from functools import partial
from typing import NamedTuple

import numpy as np

from selcp.conformal.ranking import Ranking
from selcp.numerics.arrays import Array, Floats, Mask

Point = tuple[float, float]


class VennAbers(NamedTuple):
    """Two step functions of the score: the isotonic fit with a new patient added as a non-event,
    and as an event.
    """

    levels: Floats
    low: Floats
    high: Floats

    @classmethod
    def fit(cls, known: Floats, is_event: Mask, weights: Floats) -> "VennAbers":
        counted = weights > 0
        levels, level = np.unique(known[counted], return_inverse=True)
        total = np.bincount(level, weights[counted], len(levels))
        events = np.bincount(level, (weights * is_event)[counted], len(levels))
        high = np.append(_with_one_more_event(total, events), 1.0)
        low = np.append(0.0, 1 - _with_one_more_event(total[::-1], (total - events)[::-1])[::-1])
        return cls(levels, low.clip(0, 1), high.clip(0, 1))

    def bounds(self, scores: Floats) -> tuple[Floats, Floats]:
        below = np.searchsorted(self.levels, scores)
        is_tied = np.append(self.levels, np.nan)[below] == scores
        return self.low[below + is_tied], self.high[below]


def probabilities(ranking: Ranking, own: Floats) -> dict[str, Floats]:
    """The chance of the event, calibrated from the model's `own`.

    A curve for each side would run backwards at the threshold, so the sides are kept apart only
    where the rule knows something that the model does not.
    """
    bounds, only_bounded = np.full((2, len(own)), np.nan), np.zeros(len(own), dtype=bool)
    if "probability" in ranking.references.extra:
        knows_more = ranking.policy.rule.columns or not ranking.references.risk_follows_probability
        for group in ranking.groups(by_side=bool(knows_more)):
            curves, has_unknown = ranking.table("Venn-Abers", group, partial(_curves, ranking))
            bounds[:, group.members] = curves.bounds(own[group.members])
            only_bounded[group.members] = has_unknown
    low, high = _under_label_shift(ranking, bounds)
    merged = np.where(only_bounded, np.nan, _merged(low, high))
    return {"probability": merged, "probability_low": low, "probability_high": high}


def _curves(ranking: Ranking, peers: Mask) -> tuple[VennAbers, bool]:
    """Labels are unknown only in the worst case. They then count against each bound in turn."""
    known = ranking.references
    given, labels, weights = (
        known.extra["probability"][peers],
        known.outcomes[peers],
        known.weights[peers],
    )
    is_event, unknown = np.isin(labels, ranking.events), labels < 0
    curves = VennAbers.fit(given, is_event, weights)
    if unknown.any():
        return curves._replace(high=VennAbers.fit(given, is_event | unknown, weights).high), True
    return curves, False


def _under_label_shift(ranking: Ranking, chances: Floats) -> Floats:
    if ranking.label_weights is None:
        return chances
    labels = ranking.references.outcomes
    is_event, weights = np.isin(labels, ranking.events), ranking.label_weights[labels]
    if is_event.all() or not is_event.any():
        return chances
    odds = weights[is_event].mean() / weights[~is_event].mean()
    return np.asarray(odds * chances / (odds * chances + 1 - chances))


def _merged(low: Floats, high: Floats) -> Floats:
    """The one probability that risks the least log loss."""
    return np.asarray(high / (1 - low + high))


def _with_one_more_event(total: Array, events: Array) -> Floats:
    """The fit at each level: the slope of the cumulative-sum diagram's lower hull over the event.

    Moving the event up one level moves one point of the diagram, so one pass serves every level.
    """
    points = list(zip(np.cumsum(total).tolist(), np.cumsum(events).tolist(), strict=True))
    hull: list[Point] = []  # from right to left
    for point in [*reversed(points), (0.0, 0.0), (-1.0, -1.0)]:
        _extend(hull, point)
    slopes = []
    for x, y in points:
        left, right = hull[-1], hull[-2]
        slopes.append((right[1] - left[1]) / (right[0] - left[0]))
        if y - 1 - left[1] < slopes[-1] * (x - 1 - left[0]):
            hull.pop()
            while len(hull) > 1 and hull[-1][0] <= x:
                hull.pop()
            _extend(hull, (x - 1, y - 1))
    return np.array(slopes)


def _extend(hull: list[Point], point: Point) -> None:
    x, y = point
    while len(hull) > 1:
        (near_x, near_y), (far_x, far_y) = hull[-1], hull[-2]
        if (near_y - y) * (far_x - x) < (far_y - y) * (near_x - x):
            break
        hull.pop()
    hull.append(point)
