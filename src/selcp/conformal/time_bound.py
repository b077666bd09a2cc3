"""A conformal lower bound on the time to the event."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from selcp.conformal.site_weights import whole_if_nearly
from selcp.numerics.arrays import IN_CACHE, Floats, Ints, row_blocks
from selcp.survival.cox import hazard_ratio
from selcp.survival.curves import STEPS, UNKNOWN, labels_at, time_grid


def time_scores(
    log_hazard: Floats,
    baseline: Floats,
    time: Floats,
    status: Ints,
    horizon: float,
    *,
    worst_case: bool = False,
) -> Floats:
    """Z: the cumulative hazard at an event by the horizon, and infinity for everyone else.

    The hazard is read at the end of the event's grid step. `lower_bound` reads a new patient's
    in the same way, so the grid costs no validity, and Z does not give the exact time away.
    In the worst case, a censoring before the horizon counts as an event.
    """
    labels = labels_at(time, status, horizon)
    counted = (labels == 1) | (worst_case & (labels == UNKNOWN))
    step_end = np.clip(np.searchsorted(time_grid(horizon), time, "left"), 1, STEPS)
    return np.where(counted, baseline[step_end] * hazard_ratio(log_hazard), np.inf)


class SortedTimes(NamedTuple):
    """The references' Z in rising order, and their weight up to each, from 0."""

    ordered: Floats
    weight_up_to: Floats

    @classmethod
    def of(cls, z: Floats, weights: Floats) -> "SortedTimes":
        order = np.lexsort((weights, z))
        return cls(z[order], np.append(0.0, whole_if_nearly(np.cumsum(weights[order]))))


def lower_bound(
    references: SortedTimes,
    log_hazard: Floats,
    baseline: Floats,
    own_weights_on_grid: Callable[[slice], Floats],
    horizon: float,
    alpha: float,
) -> Floats:
    """For each patient, a time before which the event comes with a chance of at most `alpha`.

    It is the start of the first grid step whose p-value exceeds `alpha`, or else the horizon.
    `own_weights_on_grid` gives W at the 101 grid points for a slice of the patients.
    """
    (ordered, weight_up_to), ratios = references, hazard_ratio(log_hazard)
    first = np.zeros(len(ratios), dtype=np.int64)
    for rows in row_blocks(len(ratios), STEPS, IN_CACHE):
        on_grid = own_weights_on_grid(rows)
        each = np.arange(len(ratios[rows]))
        # The p-value grows from step to step, so count the steps that it rules out by bisection.
        for bit in reversed(range(STEPS.bit_length())):
            end = np.minimum(first[rows] + 2**bit, STEPS)
            own = on_grid[each, end]
            below = weight_up_to[np.searchsorted(ordered, baseline[end] * ratios[rows], "right")]
            ruled_out = (own + below) / (own + weight_up_to[-1]) <= alpha
            first[rows] = np.where(ruled_out, end, first[rows])
    return time_grid(horizon)[first]
