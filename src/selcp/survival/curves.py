"""Follow-up without a model: labels at a horizon, Kaplan-Meier and Aalen-Johansen."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from selcp.numerics.arrays import Floats, Ints
from selcp.numerics.intervals import effective_size, wilson

# A patient's status at the end of follow-up.
CENSORED, EVENT, COMPETING = 0, 1, 2
# The label of a patient whose follow-up ended before the horizon.
UNKNOWN = -1
STEPS = 100


def grid_through(horizon: float, times: Sequence[float]) -> Floats:
    """`time_grid`, with its nearest points moved onto `times`, where whole years can all tie."""
    grid = time_grid(horizon).copy()
    grid[np.rint(STEPS * np.array(times) / horizon).astype(int)] = times
    return grid


def time_grid(horizon: float) -> Floats:
    """The 101 times at which a saved model knows its hazards."""
    # Dividing last puts a whole-numbered time exactly on its grid point.
    return np.append(np.arange(STEPS) * float(horizon) / STEPS, horizon)


def labels_at(time: Floats, status: Ints, horizon: float) -> Ints:
    """1 for an event by the horizon, -1 if censored before it, and otherwise 0."""
    labels: Ints = ((status == EVENT) & (time <= horizon)).astype(np.int64)
    labels[(status == CENSORED) & (time < horizon)] = UNKNOWN
    return labels


class LifeTable(NamedTuple):
    """Counts at each distinct time."""

    times: Floats
    at_risk: Ints
    censored: Ints
    events: Ints
    competing: Ints

    @property
    def censoring_hazard(self) -> Floats:
        """Patients with an event of either kind leave first, and cannot be censored with it."""
        return self.censored / np.maximum(self.at_risk - self.events - self.competing, 1)


def life_table(time: Floats, status: Ints) -> LifeTable:
    times, position = np.unique(time, return_inverse=True)
    censored, events, competing = (
        np.bincount(position[status == kind], minlength=len(times))
        for kind in (CENSORED, EVENT, COMPETING)
    )
    at_risk = np.cumsum((censored + events + competing)[::-1])[::-1]
    return LifeTable(times, at_risk, censored, events, competing)


def censoring_survival(time: Floats, status: Ints, at: ArrayLike) -> Floats:
    """G(t-): the Kaplan-Meier chance of not being censored strictly before each time in `at`."""
    table = life_table(time, status)
    remaining = np.append(1.0, np.cumprod(1 - table.censoring_hazard))
    return np.asarray(remaining[np.searchsorted(table.times, np.asarray(at), "left")])


class Incidence(NamedTuple):
    risk: Floats
    low: Floats
    high: Floats
    at_risk: Ints
    standard_error: Floats


def cumulative_incidence(time: Floats, status: Ints, at: ArrayLike) -> Incidence:
    """The risk of the event by each time in `at`, or NaN past the end of follow-up.

    It is Aalen-Johansen's, which without competing events is one minus Kaplan-Meier. The 95%
    interval is Rothman's: Wilson's, on the number of patients that Greenwood's variance implies.
    """
    table, at = life_table(time, status), np.asarray(at, dtype=np.float64)
    at_risk, events = table.at_risk.astype(np.float64), table.events
    ended = events + table.competing
    free = np.append(1.0, np.cumprod(1 - ended / at_risk))
    passed = np.searchsorted(table.times, at, "right")

    def so_far(terms: Floats) -> Floats:
        return np.asarray(np.append(0.0, np.cumsum(terms))[passed])

    gained = free[:-1] * events / at_risk
    risk, then = np.minimum(so_far(gained), 1), np.cumsum(gained)
    # The delta method, with (risk - then)^2 multiplied out so that running sums will do.
    greenwood = ended / (at_risk * np.maximum(at_risk - ended, 1))
    variance = (
        risk**2 * so_far(greenwood)
        - 2 * risk * so_far(greenwood * then + gained / at_risk)
        + so_far(greenwood * then**2 + 2 * then * gained / at_risk)
        + so_far(gained * free[:-1] * (at_risk - events) / at_risk**2)
    )
    reached = np.searchsorted(table.times, at, "left")
    remaining = np.append(table.at_risk, 0)[reached]
    known = len(time) - np.append(0, np.cumsum(table.censored))[reached]
    risk = np.where((remaining > 0) | (free[passed] == 0), risk, np.nan)
    low, high = wilson(risk, effective_size(risk, variance, known))
    error = np.where(np.isnan(risk), np.nan, np.sqrt(np.maximum(variance, 0)))
    return Incidence(risk, low, high, remaining, error)
