"""Censored outcomes at a horizon, as weighted labels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from selcp.metrics.labels import Labels
from selcp.numerics.arrays import Array, Floats, Ints
from selcp.survival.curves import CENSORED, UNKNOWN, LifeTable, labels_at, life_table


@dataclass(frozen=True)
class FollowUp:
    """Index it as an array, to take a subgroup or a resample."""

    time: Floats
    status: Ints
    horizon: float
    # From a Cox model of these patients' censoring.
    weights: Floats | None = None

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: Array | slice) -> "FollowUp":
        weights = None if self.weights is None else self.weights[rows]
        return FollowUp(self.time[rows], self.status[rows], self.horizon, weights)


class Censoring:
    """The Kaplan-Meier curve of censoring, up to the horizon."""

    def __init__(self, follow_up: FollowUp) -> None:
        self.follow_up = follow_up
        time, status, horizon = follow_up.time, follow_up.status, follow_up.horizon
        self._labels = labels_at(time, status, horizon)
        self._lost = self._labels == UNKNOWN
        self._until = np.minimum(time, horizon)
        self._table: LifeTable = life_table(self._until, status)
        self._position = np.searchsorted(self._table.times, self._until)
        # If the last to be followed was censored early, nobody can stand in for them.
        self.reaches_horizon = bool(
            len(time) and (time.max() >= horizon or CENSORED not in status[time == time.max()])
        )

    @cached_property
    def kaplan_meier(self) -> Labels:
        chance = np.append(1.0, np.cumprod(1 - self._table.censoring_hazard))[self._position]
        usable = ~self._lost & self.reaches_horizon
        return Labels(self._labels == 1, usable / chance, self.through_weights)

    @cached_property
    def cox(self) -> Labels | None:
        """Their intervals take the weights as known, which errs on the wide side."""
        if self.follow_up.weights is None:
            return None
        usable = ~self._lost & self.reaches_horizon
        return Labels(self._labels == 1, self.follow_up.weights * usable)

    def through_weights(self, terms: Floats) -> Floats:
        """Each patient's influence, through the curve, on a sum of terms that hold 1 / G(U-).

        A censored patient hands their place to those who outlast them.
        """
        table, position = self._table, self._position
        at_each = np.bincount(position, terms, len(table.times))
        outlasting = np.append(table.at_risk[1:], 0)
        later_mean = (at_each.sum() - np.cumsum(at_each)) / np.maximum(outlasting, 1)
        expected = np.append(0.0, np.cumsum(later_mean * table.censoring_hazard))
        return np.asarray(self._lost * later_mean[position] - expected[position + self._lost])
