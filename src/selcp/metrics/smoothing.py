"""The columns, and the span, of a smooth calibration curve; and the histogram beneath it."""

from collections.abc import Callable

import numpy as np

from selcp.limits import FEWEST_SHOWN
from selcp.numerics.arrays import Floats, Ints
from selcp.numerics.splines import FEWEST_BEYOND_A_KNOT, knots_for, spline_terms

CURVE_POINTS = 100
MOST_BARS = 25
# The patients, or the events, that it takes to afford three, four and five knots.
ENOUGH_FOR_KNOTS = (20, 100, 1000)


def basis(values: Floats, informative: int = 0) -> Callable[[Floats], Floats]:
    """A constant, a line unless the values are constant, and the bends that they can afford."""
    if values.min() == values.max():
        return lambda at: np.ones((len(at), 1))
    afforded = sum(informative >= enough for enough in ENOUGH_FOR_KNOTS)
    knots = knots_for(values, 2 + afforded) if afforded else []
    centre, span = values.mean(), np.ptp(values)
    return lambda at: np.column_stack(
        [np.ones(len(at)), (at - centre) / span, spline_terms(at, knots) / span]
    )


def curve_points(values: Floats) -> Floats:
    """From the 1st to the 99th percentile, and never out to the few most extreme patients."""
    if len(values) < 2 * FEWEST_BEYOND_A_KNOT:
        return np.empty(0)
    outer = max(0.01, (FEWEST_BEYOND_A_KNOT - 1) / (len(values) - 1))
    low, high = np.quantile(values, [outer, 1 - outer])
    return np.linspace(low, high, CURVE_POINTS if low < high else 0)


def histogram(values: Floats) -> tuple[Floats, Ints]:
    """The edges of bars across the curve's span, and the patients in each.

    The outer bars also hold those beyond, and a bar of very few patients is joined to the next.
    """
    if not len(span := curve_points(values)):
        return np.empty(0), np.empty(0, dtype=np.int64)
    bars = int(np.clip(np.sqrt(len(values)), 2, MOST_BARS))
    edges = np.linspace(span[0], span[-1], bars + 1)
    below = np.append(0, np.searchsorted(np.sort(values), edges[1:-1]))
    kept = [0]
    for position in range(1, bars):
        if min(below[position] - below[kept[-1]], len(values) - below[position]) >= FEWEST_SHOWN:
            kept.append(position)
    return edges[[*kept, bars]], np.diff(below[kept], append=len(values))
