"""The Cox model: a ridge fit with Efron's rule for ties, and its baseline hazard."""

import numpy as np

from selcp.numerics.arrays import Floats, Mask
from selcp.numerics.newton import minimise

# The product of two hazards within this limit is still a finite float.
LOG_HAZARD_LIMIT = 300.0
CELLS_AT_ONCE = 2**20


def fit_cox(matrix: Floats, time: Floats, is_event: Mask, penalty: float) -> Floats:
    """The log hazard ratios b that maximise the log partial likelihood less `penalty/2 |b|^2`.

    A column that says nothing, as a constant one or any in a cohort without events, gets 0.
    """
    coefficients = np.zeros(matrix.shape[1])
    if not (len(coefficients) and is_event.any()):
        return coefficients
    likelihood = PartialLikelihood(matrix, time, is_event)

    def loss(candidate: Floats) -> float:
        return float(penalty * candidate @ candidate / 2 - likelihood.log(candidate))

    def step_at(candidate: Floats) -> tuple[Floats, Floats]:
        score, information = likelihood.derivatives(candidate)
        gradient = penalty * candidate - score
        return gradient, solve(information + penalty * np.eye(len(score)), gradient)

    return minimise(coefficients, loss, step_at, absolute=1e-7)


def cox_information(
    matrix: Floats, time: Floats, is_event: Mask, coefficients: Floats, penalty: float
) -> Floats:
    """The penalised observed information, whose inverse is the coefficients' covariance."""
    ridge = penalty * np.eye(matrix.shape[1])
    if not is_event.any():
        return ridge
    return PartialLikelihood(matrix, time, is_event).derivatives(coefficients)[1] + ridge


def baseline_hazard(
    log_hazard: Floats, time: Floats, is_event: Mask, *, efron: bool = False
) -> tuple[Floats, Floats]:
    """The distinct event times, and the hazard at each of a patient whose `log_hazard` is 0.

    Breslow's increments are chances, which suit `prod(1 - dH)`. Efron's are larger at tied
    times, and suit `exp(-H)`.
    """
    if not is_event.any():
        return np.empty(0), np.empty(0)
    sets = _RiskSets(time, is_event)
    running = np.cumsum(hazard_ratio(log_hazard[sets.order]))
    totals = sets.totals(running) if efron else running[sets.last]
    return sets.times[::-1], np.add.reduceat(1 / totals, sets.starts)[::-1]


def hazard_ratio(log_hazard: Floats) -> Floats:
    return np.exp(np.clip(log_hazard, -LOG_HAZARD_LIMIT, LOG_HAZARD_LIMIT))


def solve(information: Floats, score: Floats) -> Floats:
    """A Newton step that copes with redundant columns, and with columns in any unit."""
    scale = np.sqrt(np.maximum(np.diag(information), 0))
    scale[scale == 0] = np.inf
    scaled = information / scale / scale[:, None]
    return np.asarray(np.linalg.lstsq(scaled, score / scale, rcond=1e-11)[0] / scale)


class _RiskSets:
    """Patients from the latest time to the earliest, so that every risk set is a prefix."""

    def __init__(self, time: Floats, is_event: Mask) -> None:
        order = np.lexsort((is_event, -time))
        self.order = order[time[order] >= time[is_event].min()]
        self.events = np.flatnonzero(is_event[self.order])
        event_times = time[self.order[self.events]]
        self.starts = np.flatnonzero(np.append(True, event_times[1:] != event_times[:-1]))
        self.times = event_times[self.starts]
        self.ties = np.diff(self.starts, append=len(self.events))
        first = np.repeat(self.events[self.starts], self.ties)
        ties = np.repeat(self.ties, self.ties)
        self.before, self.last = first - 1, first + ties - 1
        # Efron: at each of the tied events, this share of them all is taken to have left.
        self.left = (self.events - first) / ties

    def totals(self, running: Floats) -> Floats:
        """The sum over each event's risk set, from running sums along the last axis."""
        totals: Floats = running.take(self.last, axis=-1)
        if len(self.starts) == len(self.events):
            return totals
        without_ties = running.take(self.before, axis=-1) * (self.before >= 0)
        return np.asarray(totals * (1 - self.left) + without_ties * self.left)


class PartialLikelihood:
    """Efron's partial likelihood for a cohort with at least one event."""

    def __init__(self, matrix: Floats, time: Floats, is_event: Mask) -> None:
        self._sets = _RiskSets(time, is_event)
        self._columns = np.empty((matrix.shape[1], len(self._sets.order)))
        for centred, column in zip(self._columns, matrix.T, strict=True):
            centred[:] = column[self._sets.order]
        # Subtracting a value first leaves a constant column exactly 0, which its mean may not.
        self._columns -= self._columns[:, :1].copy()
        self._columns -= self._columns.mean(axis=1, keepdims=True)

    def log(self, coefficients: Floats) -> float:
        log_hazard = coefficients @ self._columns
        if log_hazard.max() > LOG_HAZARD_LIMIT:
            return -np.inf
        totals = self._sets.totals(np.cumsum(hazard_ratio(log_hazard)))
        return float((log_hazard[self._sets.events] - np.log(totals)).sum())

    def derivatives(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """The score and the information."""
        sets, columns = self._sets, self._columns
        width, count = columns.shape
        hazard = hazard_ratio(coefficients @ columns)
        totals = sets.totals(np.cumsum(hazard))

        joined = np.bincount(sets.last, 1 / totals, count)
        exposure = np.cumsum(joined[::-1])[::-1]
        spared = np.add.reduceat(sets.left / totals, sets.starts)
        exposure[sets.events] -= np.repeat(spared, sets.ties)
        expected = hazard * exposure
        residuals = -expected
        residuals[sets.events] += 1

        # In blocks, so that no second copy of a large matrix is made.
        means, squares = np.empty((width, len(totals))), np.zeros((width, width))
        block = max(1, CELLS_AT_ONCE // count)
        for start in range(0, width, block):
            running = np.cumsum(columns[start : start + block] * hazard, axis=1)
            means[start : start + block] = sets.totals(running) / totals
        block = CELLS_AT_ONCE // max(1, width)
        for start in range(0, count, block):
            part = columns[:, start : start + block]
            squares += (part * expected[start : start + block]) @ part.T
        return columns @ residuals, squares - means @ means.T
