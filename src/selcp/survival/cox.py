"""The Cox model: a ridge fit with Efron's rule for ties, and its baseline hazard."""

from collections.abc import Iterator

import numpy as np

from selcp.numerics.arrays import IN_CACHE, Floats, Ints, Mask, row_blocks
from selcp.numerics.newton import Likelihood, fit_ridge

# The product of two hazards within this limit is still a finite float.
LOG_HAZARD_LIMIT = 300.0


def fit_cox(matrix: Floats, time: Floats, is_event: Mask, penalty: float) -> Floats:
    """The log hazard ratios b that maximise the log partial likelihood less `penalty/2 |b|^2`.

    A column that says nothing, as a constant one or any in a cohort without events, gets 0.
    """
    if not matrix.shape[1]:
        return np.zeros(0)
    return fit_ridge(cox_likelihood(matrix, time, is_event), penalty).coefficients


def cox_likelihood(matrix: Floats, time: Floats, is_event: Mask) -> Likelihood:
    return PartialLikelihood(matrix, time, is_event) if is_event.any() else _NoEvents(matrix)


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


class _NoEvents(Likelihood):
    """Without events, any coefficients are as likely as any others."""

    def __init__(self, matrix: Floats) -> None:
        self._rows, self.size = matrix.shape

    def loss(self, coefficients: Floats) -> float:
        return 0.0

    def derivatives(self, coefficients: Floats) -> tuple[Floats, Floats]:
        return np.zeros(self.size), np.zeros((self.size, self.size))

    def row_scores(self, coefficients: Floats) -> Floats:
        return np.zeros((self._rows, self.size))

    def of_outcomes(self, coefficients: Floats, rows: Ints, linear: Floats) -> Floats:
        return np.zeros(linear.shape[1:])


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

    def while_at_risk(self, at_events: Floats) -> Floats:
        """For each patient, the sum of these values over the events whose risk set holds them."""
        sums = np.cumsum(np.bincount(self.last, at_events, len(self.order))[::-1])[::-1]
        spared = np.add.reduceat(self.left * at_events, self.starts)
        sums[self.events] -= np.repeat(spared, self.ties)
        return np.asarray(sums, dtype=np.float64)


class _RiskSetMeans:
    """The columns' means in each event's risk set, weighted by the hazard.

    An event's means are `growth * (whole - left * leaving)`. Both matrices have one column for
    each time, and not for each event, since a registry's events share few times.
    """

    def __init__(self, sets: _RiskSets, columns: Floats, hazard: Floats) -> None:
        self._sets, self.hazard, self.totals = sets, hazard, sets.totals(np.cumsum(hazard))
        self._tied, at_first = np.flatnonzero(sets.ties > 1), self.totals[sets.starts]
        last, before = sets.last[sets.starts], sets.before[sets.starts[self._tied]]
        self._growth = np.repeat(at_first, sets.ties) / self.totals
        self._whole = np.empty((len(columns), len(last)))
        self._leaving = np.empty((len(columns), len(before)))
        for some in row_blocks(len(columns), len(hazard), IN_CACHE):
            running = np.cumsum(columns[some] * hazard, axis=1)
            self._whole[some] = running.take(last, axis=1) / at_first
            staying = running.take(before, axis=1) * (before >= 0) / at_first[self._tied]
            self._leaving[some] = self._whole[some].take(self._tied, axis=1) - staying

    def by_column(self) -> Iterator[Floats]:
        """Each column's mean at every event."""
        sets, leaving = self._sets, np.zeros(len(self._sets.starts))
        for whole, of_tied in zip(self._whole, self._leaving, strict=True):
            leaving[self._tied] = of_tied
            stay = np.repeat(whole, sets.ties) - sets.left * np.repeat(leaving, sets.ties)
            yield self._growth * stay

    def outer_sum(self, event_weights: Floats | float) -> Floats:
        """The weighted sum, over the events, of the means' outer product."""
        sets, whole, leaving, tied = self._sets, self._whole, self._leaving, self._tied
        of_whole, of_both, of_leaving = (
            np.add.reduceat(event_weights * self._growth**2 * sets.left**power, sets.starts)
            for power in range(3)
        )
        crossed = (whole.take(tied, axis=1) * of_both[tied]) @ leaving.T
        total = (leaving * of_leaving[tied]) @ leaving.T - crossed - crossed.T
        for times in row_blocks(len(of_whole), len(whole), IN_CACHE):
            total += (whole[:, times] * of_whole[times]) @ whole[:, times].T
        return np.asarray(total)


class PartialLikelihood(Likelihood):
    """Efron's partial likelihood for a cohort with at least one event."""

    def __init__(self, matrix: Floats, time: Floats, is_event: Mask) -> None:
        self.size, self._rows = matrix.shape[1], len(matrix)
        self._sets = _RiskSets(time, is_event)
        self._columns = np.empty((matrix.shape[1], len(self._sets.order)))
        for centred, column in zip(self._columns, matrix.T, strict=True):
            centred[:] = column[self._sets.order]
        # Subtracting a value first leaves a constant column exactly 0, which its mean may not.
        self._columns -= self._columns[:, :1].copy()
        self._columns -= self._columns.mean(axis=1, keepdims=True)
        self._centre = matrix[self._sets.order[0]] - self._columns[:, 0]

    @property
    def event_rows(self) -> Ints:
        """The rows with an event, from the latest. Values for each event are in this order."""
        return np.asarray(self._sets.order[self._sets.events])

    def loss(self, coefficients: Floats) -> float:
        log_hazard = coefficients @ self._columns
        if log_hazard.max() > LOG_HAZARD_LIMIT:
            return np.inf
        totals = self._sets.totals(np.cumsum(hazard_ratio(log_hazard)))
        return float((np.log(totals) - log_hazard[self._sets.events]).sum())

    def gradient(self, coefficients: Floats) -> Floats:
        hazard = hazard_ratio(coefficients @ self._columns)
        excess = hazard * self._exposure(hazard)
        excess[self._sets.events] -= 1
        return self._columns @ excess

    def of_outcomes(self, coefficients: Floats, rows: Ints, linear: Floats) -> Floats:
        """With the baseline hazard of the rows as they are."""
        exposure, is_event = np.zeros((2, self._rows, 1))
        exposure[self._sets.order, 0] = self._exposure(hazard_ratio(coefficients @ self._columns))
        is_event[self.event_rows] = 1
        log_hazard = linear[0] - coefficients @ self._centre
        return np.asarray(is_event[rows] * log_hazard - exposure[rows] * hazard_ratio(log_hazard))

    def _exposure(self, hazard: Floats) -> Floats:
        """The cumulative baseline hazard at each patient's time."""
        return self._sets.while_at_risk(1 / self._sets.totals(np.cumsum(hazard)))

    def derivatives(
        self, coefficients: Floats, event_weights: Floats | float = 1.0
    ) -> tuple[Floats, Floats]:
        """Both are sums over the events, in which each can be weighted."""
        sets, columns, means = self._sets, self._columns, self._means(coefficients)
        expected = means.hazard * sets.while_at_risk(event_weights / means.totals)
        excess = expected.copy()
        excess[sets.events] -= event_weights
        squares = np.zeros((self.size, self.size))
        for rows in row_blocks(len(expected), self.size, IN_CACHE):
            squares += (columns[:, rows] * expected[rows]) @ columns[:, rows].T
        return columns @ excess, squares - means.outer_sum(event_weights)

    def schoenfeld_residuals(self, coefficients: Floats) -> Floats:
        """A row for each event: its columns, less their mean among those at risk."""
        sets, residuals = self._sets, self._columns.take(self._sets.events, axis=1)
        for residual, means in zip(residuals, self._means(coefficients).by_column(), strict=True):
            residual -= np.repeat(np.add.reduceat(means, sets.starts) / sets.ties, sets.ties)
        return np.asarray(residuals.T)

    def row_scores(self, coefficients: Floats) -> Floats:
        sets, means = self._sets, self._means(coefficients)
        scores, exposure = np.zeros((self.size, self._rows)), sets.while_at_risk(1 / means.totals)
        for score, column, own in zip(scores, self._columns, means.by_column(), strict=True):
            expected = sets.while_at_risk(own / means.totals)
            score[sets.order] = means.hazard * (expected - column * exposure)
        scores[:, self.event_rows] += self.schoenfeld_residuals(coefficients).T
        return scores.T

    def _means(self, coefficients: Floats) -> _RiskSetMeans:
        return _RiskSetMeans(self._sets, self._columns, hazard_ratio(coefficients @ self._columns))
