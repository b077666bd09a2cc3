"""The covariance of fitted coefficients: the inverse of the penalised information, or, where
patients have several rows, a sandwich in which each patient counts once.
"""

import numpy as np

from selcp.numerics.arrays import Array, Floats, Ints, with_intercept
from selcp.numerics.regression import multinomial_hessian


def has_repeats(patients: Ints) -> bool:
    return len(np.unique(patients)) < len(patients)


def sandwich(bread: Array, contributions: Floats, patients: Ints) -> Floats:
    numbers = np.unique(patients, return_inverse=True)[1]
    sums = np.column_stack([np.bincount(numbers, column) for column in contributions.T]) @ bread
    return np.asarray(sums.T @ sums * len(sums) / max(len(sums) - 1, 1))


def least_squares_covariance(matrix: Floats, y: Floats, weights: Floats, patients: Ints) -> Floats:
    design = with_intercept(matrix)
    residuals, bread = y - design @ weights, np.linalg.pinv(design.T @ design, hermitian=True)
    if has_repeats(patients):
        return sandwich(bread, design * residuals[:, None], patients)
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
    if has_repeats(patients):
        residuals = (labels[:, None] == np.arange(classes)) - chances
        contributions = (design[:, :, None] * residuals[:, None]).reshape(len(design), -1)
        covariance = sandwich(covariance, contributions, patients)
    return covariance.reshape(table.shape * 2)
