"""The covariance of fitted coefficients: the inverse of the penalised information, or, where
patients have several rows, a sandwich in which each patient counts once.
"""

import numpy as np

from selcp.stats.arrays import Array, Floats, Ints, Mask, with_intercept
from selcp.stats.cox import baseline_hazard, cox_information
from selcp.stats.regression import multinomial_hessian


def _repeats(patients: Ints) -> bool:
    return len(np.unique(patients)) < len(patients)


def _sandwich(bread: Array, contributions: Floats, patients: Ints) -> Floats:
    numbers = np.unique(patients, return_inverse=True)[1]
    sums = np.column_stack([np.bincount(numbers, column) for column in contributions.T]) @ bread
    return np.asarray(sums.T @ sums * len(sums) / max(len(sums) - 1, 1))


def least_squares_covariance(matrix: Floats, y: Floats, weights: Floats, patients: Ints) -> Floats:
    design = with_intercept(matrix)
    residuals, bread = y - design @ weights, np.linalg.pinv(design.T @ design, hermitian=True)
    if _repeats(patients):
        return _sandwich(bread, design * residuals[:, None], patients)
    spare = len(y) - len(weights)
    return np.asarray(bread * (residuals @ residuals / spare if spare > 0 else np.nan))


def logistic_covariance(
    matrix: Floats, labels: Ints, table: Floats, penalty: float, patients: Ints
) -> Floats:
    """Of `table`, by term and class twice over. Only contrasts of classes have a meaning."""
    design, classes = with_intercept(matrix), table.shape[1]
    linear = design @ table
    chances = np.exp(linear - np.logaddexp.reduce(linear, axis=1, keepdims=True))
    ridge = np.append(1e-8, np.full(matrix.shape[1], 2 * penalty if classes == 2 else penalty))
    covariance: Array = np.linalg.inv(multinomial_hessian(design, chances, ridge))
    if _repeats(patients):
        residuals = (labels[:, None] == np.arange(classes)) - chances
        contributions = (design[:, :, None] * residuals[:, None]).reshape(len(design), -1)
        covariance = _sandwich(covariance, contributions, patients)
    return covariance.reshape(table.shape * 2)


def cox_covariance(
    matrix: Floats, time: Floats, is_event: Mask, weights: Floats, penalty: float, patients: Ints
) -> Floats:
    bread = np.linalg.pinv(
        cox_information(matrix, time, is_event, weights, penalty), hermitian=True
    )
    if not _repeats(patients):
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
    return _sandwich(bread, residuals, patients)
