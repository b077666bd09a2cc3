"""A Cox model for each cause, and the risk of the event by a horizon."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from selcp.limits import is_few
from selcp.numerics.arrays import IN_CACHE, Array, Floats, Ints, project, row_blocks, settle
from selcp.survival.cox import baseline_hazard, fit_cox, hazard_ratio
from selcp.survival.curves import COMPETING, EVENT, STEPS, grid_through

CAUSE_NAMES = ("event", "competing event")
MOST_SECANTS, LONG_STEPS = 8, 4


@dataclass(frozen=True)
class CauseHazards:
    """Each list has an entry for the event, then one for competing events if there were any."""

    horizon: float
    coefficients: list[list[float]]
    # The training patients' mean linear predictor. Baselines are those of a patient at that mean.
    centres: list[float]
    baselines: list[list[float]]
    also_at: list[float] = field(default_factory=list)

    @property
    def grid(self) -> Floats:
        """The times of the `baselines`."""
        return grid_through(self.horizon, self.also_at)

    @property
    def baseline(self) -> Floats:
        """The event's cumulative baseline hazard on the `grid`."""
        return np.array(self.baselines[0])

    def log_hazards(self, matrix: Floats) -> Floats:
        """A column for each cause, so that `H(t|x) = baseline * exp(log_hazard)`."""
        return settle(project(matrix, np.array(self.coefficients).T) - self.centres)

    def risk(self, log_hazards: Floats) -> Floats:
        """The cumulative incidence of the event at the horizon."""
        if len(self.baselines) == 1:
            return settle(-np.expm1(-self.baselines[0][-1] * hazard_ratio(log_hazards[:, 0])))
        return self._risk_by(STEPS, log_hazards)

    def risks_around(self, centres: Floats, log_hazards: Floats) -> Floats:
        """`risk`, for many log hazards around each patient's `centres`: by cause, patient and draw.

        With a competing cause, a few long steps stand in for all, scaled to be exact at the centre.
        """
        if len(self.baselines) == 1:
            return -np.expm1(-self.baselines[0][-1] * hazard_ratio(log_hazards[0]))
        exact, rough = self.risk(centres), self._in_long_steps(centres.T)
        scaling = np.divide(exact, rough, out=np.ones(len(exact)), where=exact > 1e-6)
        return np.minimum(self._in_long_steps(log_hazards) * scaling[:, None], 1.0)

    def _in_long_steps(self, log_hazards: Floats) -> Floats:
        totals, (event, other) = np.array(self.baselines), hazard_ratio(log_hazards)
        ends = np.searchsorted(totals[0], totals[0, -1] * np.arange(1, LONG_STEPS + 1) / LONG_STEPS)
        risk, free = np.zeros(event.shape), np.ones(event.shape)
        for own, competing in np.diff(totals[:, ends.clip(max=len(totals[0]) - 1)], prepend=0.0).T:
            either = own * event + competing * other + 1e-300
            leaving = free * -np.expm1(-either)
            risk += leaving * own * event / either
            free -= leaving
        return risk

    def reaching(self, log_hazards: Floats, risk: Floats) -> Floats:
        """The event's log hazards that give this `risk`, with any competing hazard as it is.

        With a competing cause there is no closed form, so secants find them.
        """

        def shortfall(rows: Ints) -> Floats:
            reached = self.risk(moved[rows]).clip(1e-12, 1 - 1e-12)
            return np.asarray(np.log(np.log1p(-risk[rows]) / np.log1p(-reached)))

        if len(self.baselines) == 1:
            return settle(np.log(-np.log1p(-risk) / max(self.baselines[0][-1], 1e-300)))
        moved, rows = log_hazards.copy(), np.arange(len(risk))
        gap, slope = shortfall(rows), np.ones(len(risk))
        for _ in range(MOST_SECANTS):
            step = (gap / slope).clip(-5, 5)
            moved[rows, 0] += step
            if not (is_far := np.abs(step) > 1e-5).any():
                break
            rows, before = rows[is_far], gap[is_far]
            gap = shortfall(rows)
            slope = ((before - gap) / step[is_far]).clip(0.01, 2)
        return settle(moved[:, 0])

    def last_time_within(self, log_hazards: Floats, level: float) -> Floats:
        """The last time of the grid at which a patient's cumulative incidence is within `level`."""
        most = level + 1e-9  # a curve can be made to end at the level itself
        steps = self._in_blocks(log_hazards, lambda some: (self.risk_curves(some) <= most).sum(1))
        return np.asarray(self.grid[steps - 1])

    def ending_at(self, log_hazards: Floats, own: Floats, chance: Floats) -> Floats:
        """The log hazards of patients whose `own` risk has been corrected to that `chance`."""
        moved, rows = log_hazards.copy(), np.abs(chance - own) > 0
        if rows.any():
            moved[rows, 0] = self.reaching(log_hazards[rows], chance[rows].clip(1e-12, 1 - 1e-12))
        return moved

    def earlier_risks(self, log_hazards: Floats) -> list[Floats]:
        """At each of `also_at`."""
        return [self._risk_by(step, log_hazards) for step in self.grid.searchsorted(self.also_at)]

    def risk_curves(self, log_hazards: Floats) -> Floats:
        """Each patient's cumulative incidence of the event on the `grid`."""
        curves = np.zeros((len(log_hazards), STEPS + 1))
        np.cumsum(self._in_each_step(log_hazards), axis=1, out=curves[:, 1:])
        return curves

    def _risk_by(self, step: int, log_hazards: Floats) -> Floats:
        def summed(some: Floats) -> Floats:
            return np.asarray(np.einsum("ij->i", self._in_each_step(some)[:, :step]))

        return settle(self._in_blocks(log_hazards, summed))

    def _in_each_step(self, log_hazards: Floats) -> Floats:
        """The chance of the event. The causes share those who leave in proportion to their hazards.

        Everyone starts at 0, so an event at time 0 counts in the first step.
        """
        totals, ratios = self._totals, hazard_ratio(log_hazards)
        free = np.einsum("ij,jk->ik", -ratios, totals)
        np.exp(free, out=free)
        leaving = free[:, :-1] - free[:, 1:]
        if len(totals) > 1:
            own, competing = np.diff(totals)
            either = ratios[:, 1:] / ratios[:, :1] * competing
            either += own + 1e-300
            leaving *= np.divide(own, either, out=either)
        return np.asarray(leaving)

    @cached_property
    def _totals(self) -> Floats:
        return np.array([[0.0, *baseline[1:]] for baseline in self.baselines])

    def _in_blocks(self, log_hazards: Floats, read: Callable[[Floats], Array]) -> Array:
        blocks = row_blocks(len(log_hazards), 4 * STEPS, IN_CACHE)
        return np.concatenate([read(log_hazards[rows]) for rows in blocks])


def causes(status: Ints) -> list[int]:
    """Those that get a Cox model each."""
    return [EVENT, COMPETING] if (status == COMPETING).any() else [EVENT]


def fit_hazards(
    matrix: Floats, time: Floats, status: Ints, horizon: float, penalty: float | list[float]
) -> CauseHazards:
    """Fits on all follow-up, past the horizon too, so the hazard ratios are the usual ones.

    `penalty` is for every cause, or lists one for each.
    """
    pairs = np.broadcast(causes(status), penalty)
    fits = [fit_cox(matrix, time, status == cause, own) for cause, own in pairs]
    return with_baselines(fits, matrix, time, status, horizon)


def with_baselines(
    coefficients: list[Floats],
    matrix: Floats,
    time: Floats,
    status: Ints,
    horizon: float,
    also_at: Sequence[float] = (),
) -> CauseHazards:
    centres, baselines, grid = [], [], grid_through(horizon, also_at)
    for cause, fitted in zip(causes(status), coefficients, strict=True):
        linear = matrix @ fitted
        centre = float(linear.mean()) if len(linear) else 0.0
        times, increments = baseline_hazard(linear - centre, time, status == cause, efron=True)
        totals = np.append(0.0, np.cumsum(increments))[np.searchsorted(times, grid, "right")]
        events = np.searchsorted(np.sort(time[status == cause]), grid, "right")
        centres.append(centre)
        baselines.append(_joined_over_few(grid, totals, events).tolist())
    return CauseHazards(
        float(horizon), [one.tolist() for one in coefficients], centres, baselines, list(also_at)
    )


def _joined_over_few(grid: Floats, totals: Floats, events: Ints) -> Floats:
    """A straight line spans steps of under five events: each would give a patient's time away."""
    known, before = {0.0: 0.0}, 0
    for time, total, count in zip(grid, totals, events, strict=True):
        if time == grid[-1] or not (is_few(count - before) or is_few(events[-1] - count)):
            known[time], before = total, count
    return np.asarray(np.interp(grid, list(known), list(known.values())))
