"""Logistic and least-squares fits, reduced to plain coefficients."""

import warnings

import numpy as np

from selcp.stats.arrays import Array, Floats, Mask
from selcp.stats.scores import probability

ABSENT_LOG_ODDS = -1e3
MOST_NEWTON_STEPS = 100


def fit_logistic(matrix: Floats, labels: Array, class_count: int, penalty: float) -> Floats:
    """A column for each class: the intercept, then the weights of the columns of `matrix`.

    The ridge penalty keeps the fit finite under perfect separation. With one class, as when a
    rare event misses the training rows of a replicate, the model is constant.
    """
    seen = np.unique(labels).astype(int)
    table = np.zeros((1 + matrix.shape[1], class_count))
    table[0] = ABSENT_LOG_ODDS
    table[:, seen] = 0.0
    if len(seen) == 2:
        table[:, seen[1]] = _fit_binary(matrix, labels == seen[1], penalty)
    elif len(seen) > 2:
        from sklearn.linear_model import LogisticRegression

        # Coverage does not need convergence, so a warning in each replicate would only be noise.
        with warnings.catch_warnings(action="ignore"):
            model = LogisticRegression(C=1 / penalty, max_iter=1000).fit(matrix, labels)
        table[:, seen] = np.vstack([model.intercept_, model.coef_.T])
    return table


def _fit_binary(matrix: Floats, is_event: Mask, penalty: float) -> Floats:
    """Newton's method. scikit-learn's fit of the same model took half of a replicate's time."""
    signed = np.column_stack([np.ones(len(matrix)), matrix]) * np.where(is_event, 1, -1)[:, None]
    ridge = np.append(1e-12, np.full(matrix.shape[1], penalty))

    def loss(weights: Floats) -> float:
        return float(np.logaddexp(0, -(signed @ weights)).sum() + ridge @ weights**2 / 2)

    weights = np.zeros(len(ridge))
    current = loss(weights)
    for _ in range(MOST_NEWTON_STEPS):
        miss = probability(-(signed @ weights))
        gradient = ridge * weights - miss @ signed
        step = np.linalg.solve((signed.T * (miss * (1 - miss))) @ signed + np.diag(ridge), gradient)
        if step @ gradient < 1e-9 * current:
            return np.asarray(weights - step)
        while (reached := loss(weights - step)) > current:
            step /= 2
        weights, current = weights - step, reached
    return weights


def fit_least_squares(matrix: Floats, outcomes: Floats) -> Floats:
    design = np.column_stack([np.ones(len(matrix)), matrix])
    return np.asarray(np.linalg.lstsq(design, outcomes[:, None])[0], dtype=np.float64)
