"""Calibrated probabilities (Vovk and Petej's Venn-Abers predictors), without refitting."""

import numpy as np

from selcp.conformal.ranking import Ranking
from selcp.numerics.arrays import Array, Floats, Mask

Point = tuple[float, float]


def venn_abers(
    known: Floats, is_event: Mask, scores: Floats, weights: Floats | None = None
) -> tuple[Floats, Floats]:
    """The isotonic fit at each score, with that patient added as a non-event and as an event."""
    weights = np.ones(len(known)) if weights is None else weights
    counted = weights > 0
    levels, level = np.unique(known[counted], return_inverse=True)
    total = np.bincount(level, weights[counted], len(levels))
    events = np.bincount(level, (weights * is_event)[counted], len(levels))
    high = np.append(_with_one_more_event(total, events), 1.0)
    low = np.append(0.0, 1 - _with_one_more_event(total[::-1], (total - events)[::-1])[::-1])
    return (
        low[np.searchsorted(levels, scores, "right")].clip(0, 1),
        high[np.searchsorted(levels, scores, "left")].clip(0, 1),
    )


def probabilities(ranking: Ranking, own: Floats) -> dict[str, Floats]:
    """The chance of the event, from the model's `own` and the references on the patient's side."""
    known, bounds = ranking.references, np.full((2, len(own)), np.nan)
    is_event = np.isin(known.outcomes, ranking.events)
    unknown, weights = known.outcomes < 0, known.extra.get("weight", np.ones(len(known)))
    only_bounded = np.zeros(len(own), dtype=bool)
    if "probability" in known.extra:
        for members, peers in ranking.groups(by_side=True):
            given, new = known.extra["probability"][peers], own[members]
            bounds[:, members] = venn_abers(given, is_event[peers], new, weights[peers])
            if unknown[peers].any():  # the worst case: they count against each bound in turn
                bounds[1, members] = venn_abers(given, (is_event | unknown)[peers], new)[1]
                only_bounded[members] = True
    if ranking.label_weights is not None and 0 < is_event.sum() < len(is_event):
        weights = ranking.label_weights[known.outcomes]
        odds = weights[is_event].mean() / weights[~is_event].mean()
        bounds = odds * bounds / (odds * bounds + 1 - bounds)
    low, high = bounds
    merged = np.where(only_bounded, np.nan, _merged(low, high))
    return {"probability": merged, "probability_low": low, "probability_high": high}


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
