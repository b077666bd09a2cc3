"""Logistic and least-squares fits, reduced to plain coefficients."""

import warnings

import numpy as np

from selcp.stats.arrays import Array, Floats

ABSENT_LOG_ODDS = -1e3


def fit_logistic(matrix: Floats, labels: Array, class_count: int, penalty: float) -> Floats:
    """A column for each class: the intercept, then the weights of the columns of `matrix`.

    The ridge penalty keeps the fit finite under perfect separation.
    """
    from sklearn import config_context
    from sklearn.linear_model import LogisticRegression

    seen = np.unique(labels).astype(int)
    table = np.zeros((1 + matrix.shape[1], class_count))
    table[0] = ABSENT_LOG_ODDS
    table[:, seen] = 0.0
    if len(seen) < 2:  # a rare event can miss the training rows of one replicate in many
        return table
    # Newton's method is exact in a few steps, but cubic in the number of coefficients.
    solver = "newton-cholesky" if table.size <= 600 else "lbfgs"
    model = LogisticRegression(C=1 / penalty, solver=solver, tol=1e-8, max_iter=1000)
    # Coverage does not need convergence, so a warning in each replicate would only be noise.
    with (
        config_context(assume_finite=True, skip_parameter_validation=True),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")
        model.fit(matrix, labels)
    table[:, seen if len(seen) > 2 else seen[1:]] = np.vstack([model.intercept_, model.coef_.T])
    return table


def fit_least_squares(matrix: Floats, outcomes: Floats) -> Floats:
    design = np.column_stack([np.ones(len(matrix)), matrix])
    return np.asarray(np.linalg.lstsq(design, outcomes[:, None])[0], dtype=np.float64)
