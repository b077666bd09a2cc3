"""What `shape: auto` does to a measurement: it is held within limits, and offered a curve."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import numpy as np

from selcp.limits import FEWEST_SHOWN
from selcp.numerics.arrays import Floats

FEWEST_VALUES = 10
# With fewer patients, holding four at each end would steepen the slope.
FEWEST_HELD = 100
KNOT_SHARES = np.array([0.05, 0.275, 0.5, 0.725, 0.95])
# Each later bend is divided by more, so that the curve's one penalty shrinks it more.
BEND_DIVISORS = (1, 3, 6)
_DOWN, _UP = Context(3, ROUND_FLOOR), Context(3, ROUND_CEILING)


def as_measurement(values: Floats) -> Floats | None:
    """The known values in order, unless too few differ."""
    ordered = np.sort(values[~np.isnan(values)])
    return ordered if np.count_nonzero(np.diff(ordered)) >= FEWEST_VALUES - 1 else None


def held_between(ordered: Floats) -> list[float] | None:
    """The fifth value from each end, rounded outwards to three digits, unless that leaves one."""
    low, high = float(ordered[FEWEST_SHOWN - 1]), float(ordered[-FEWEST_SHOWN])
    if low == high or len(ordered) < FEWEST_HELD:
        return None
    return [float(_DOWN.create_decimal(repr(low))), float(_UP.create_decimal(repr(high)))]


def curve_knots(ordered: Floats) -> list[float]:
    """Tied knots count once, and under three make no curve."""
    knots = np.interp(KNOT_SHARES * (len(ordered) - 1), np.arange(len(ordered)), ordered)
    knots = knots[np.diff(knots, prepend=-np.inf) > 1e-9 * np.ptp(knots)]
    return knots.tolist() if len(knots) >= 3 else []
