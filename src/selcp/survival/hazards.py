"""A Cox model for each cause, and the risk of the event by a horizon."""

from dataclasses import dataclass

import numpy as np

from selcp.numerics.arrays import Floats, Ints, project, settle
from selcp.survival.cox import baseline_hazard, fit_cox, hazard_ratio
from selcp.survival.curves import COMPETING, EVENT, time_grid

PATIENTS_AT_ONCE = 2**14


@dataclass(frozen=True)
class CauseHazards:
    """Each list has an entry for the event, then one for competing events if there were any."""

    horizon: float
    coefficients: list[list[float]]
    # The training patients' mean linear predictor. Baselines are those of a patient at that mean.
    centres: list[float]
    baselines: list[list[float]]

    @property
    def baseline(self) -> Floats:
        """The event's cumulative baseline hazard on `time_grid(horizon)`."""
        return np.array(self.baselines[0])

    def log_hazard(self, matrix: Floats) -> Floats:
        """The event's linear predictor, so that `H(t|x) = baseline * exp(log_hazard)`."""
        return np.asarray(self._log_hazards(matrix)[0])

    def risk(self, matrix: Floats) -> Floats:
        """The cumulative incidence of the event at the horizon."""
        ratios = hazard_ratio(self._log_hazards(matrix))
        if len(ratios) == 1:
            return settle(-np.expm1(-self.baselines[0][-1] * ratios[0]))
        risk = np.empty(len(matrix))
        for start in range(0, len(risk), PATIENTS_AT_ONCE):
            rows = slice(start, start + PATIENTS_AT_ONCE)
            risk[rows] = self._incidence(ratios[0, rows], ratios[1, rows])
        return settle(risk)

    def _log_hazards(self, matrix: Floats) -> Floats:
        return settle(project(matrix, np.array(self.coefficients).T) - self.centres).T

    def _incidence(self, event_ratio: Floats, competing_ratio: Floats) -> Floats:
        """Within a step, the causes share those who leave in proportion to their hazards."""
        risk, free = np.zeros(len(event_ratio)), np.ones(len(event_ratio))
        for event_step, competing_step in np.diff(self.baselines, prepend=0.0).T:
            event = event_step * event_ratio
            either = event + competing_step * competing_ratio
            leaving = -free * np.expm1(-either)
            if event_step:
                risk += leaving * event / either
            free -= leaving
        return risk


def causes(status: Ints) -> list[int]:
    """Those that get a Cox model each."""
    return [EVENT, COMPETING] if (status == COMPETING).any() else [EVENT]


def fit_hazards(
    matrix: Floats, time: Floats, status: Ints, horizon: float, penalty: float | list[float]
) -> CauseHazards:
    """Fits on all follow-up, past the horizon too, so the hazard ratios are the usual ones.

    `penalty` is for every cause, or lists one for each.
    """
    coefficients, centres, baselines = [], [], []
    for cause, own_penalty in np.broadcast(causes(status), penalty):
        fitted = fit_cox(matrix, time, status == cause, own_penalty)
        linear = matrix @ fitted
        centre = float(linear.mean()) if len(linear) else 0.0
        times, increments = baseline_hazard(linear - centre, time, status == cause, efron=True)
        passed = np.searchsorted(times, time_grid(horizon), "right")
        coefficients.append(fitted.tolist())
        centres.append(centre)
        baselines.append(np.append(0.0, np.cumsum(increments))[passed].tolist())
    return CauseHazards(float(horizon), coefficients, centres, baselines)
