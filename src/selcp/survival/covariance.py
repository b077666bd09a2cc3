"""The covariance of a Cox model's coefficients."""

import numpy as np

from selcp.numerics.arrays import Floats, Ints, Mask, with_intercept
from selcp.numerics.covariance import has_repeats, sandwich
from selcp.survival.cox import baseline_hazard, cox_information


def cox_covariance(
    matrix: Floats, time: Floats, is_event: Mask, weights: Floats, penalty: float, patients: Ints
) -> Floats:
    bread = np.linalg.pinv(
        cox_information(matrix, time, is_event, weights, penalty), hermitian=True
    )
    if not has_repeats(patients):
        return np.asarray(bread, dtype=np.float64)
    linear = matrix @ weights
    linear -= linear.mean()
    ratios, (times, jumps) = np.exp(linear), baseline_hazard(linear, time, is_event)
    order = np.argsort(time)
    weighted = with_intercept(matrix)[order] * ratios[order, None]
    at_risk = np.cumsum(weighted[::-1], axis=0)[::-1][np.searchsorted(time[order], times)]
    means = np.vstack([np.zeros(len(weights)), at_risk[:, 1:] / at_risk[:, :1]])
    steps, passed = np.append(0.0, jumps)[:, None], np.searchsorted(times, time, "right")
    expected = matrix * steps.cumsum(axis=0)[passed] - (means * steps).cumsum(axis=0)[passed]
    residuals = is_event[:, None] * (matrix - means[passed]) - ratios[:, None] * expected
    return sandwich(bread, residuals, patients)
