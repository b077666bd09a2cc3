"""The columns, and the span, of a smooth calibration curve."""

from collections.abc import Callable

import numpy as np

from selcp.numerics.arrays import Floats
from selcp.numerics.splines import FEWEST_BEYOND_A_KNOT, knots_for, spline_terms

CURVE_POINTS = 100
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
