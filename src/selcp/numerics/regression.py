"""Logistic and least-squares fits, reduced to plain coefficients."""

from typing import Any

import numpy as np

from selcp.numerics.arrays import Array, Floats, Mask, with_intercept
from selcp.numerics.logits import probability
from selcp.numerics.newton import minimise

ABSENT_LOG_ODDS = -1e3
MOST_FOR_HESSIAN = 300  # with more coefficients, conjugate gradients find a step sooner


def fit_logistic(matrix: Floats, labels: Array, class_count: int, penalty: float) -> Floats:
    """A column for each class: the intercept, then the weights of the columns of `matrix`.

    The ridge penalty keeps the fit finite under perfect separation. With one class, as when a
    rare event misses the training rows of a replicate, the model is constant.
    """
    seen = np.unique(labels).astype(int)
    table = np.zeros((1 + matrix.shape[1], class_count))
    table[0] = ABSENT_LOG_ODDS
    table[:, seen] = 0.0
    if len(seen) == 2 and len(table) <= MOST_FOR_HESSIAN:
        table[:, seen[1]] = _fit_binary(matrix, labels == seen[1], penalty)
    elif len(seen) > 1:
        # Two columns share the one vector of a binary fit, and so half of its penalty.
        ridge = 2 * penalty if len(seen) == 2 else penalty
        table[:, seen] = _fit_multinomial(matrix, labels[:, None] == seen, ridge)
    return table


def _fit_binary(matrix: Floats, is_event: Mask, penalty: float) -> Floats:
    """scikit-learn's fit of the same model took half of a replicate's time."""
    signed = with_intercept(matrix) * np.where(is_event, 1, -1)[:, None]
    ridge = np.append(1e-12, np.full(matrix.shape[1], penalty))

    def loss(weights: Floats) -> float:
        return float(np.logaddexp(0, -(signed @ weights)).sum() + ridge @ weights**2 / 2)

    def step_at(weights: Floats) -> tuple[Floats, Floats]:
        miss = probability(-(signed @ weights))
        gradient = ridge * weights - miss @ signed
        hessian = (signed.T * (miss * (1 - miss))) @ signed + np.diag(ridge)
        return gradient, np.asarray(np.linalg.solve(hessian, gradient), dtype=np.float64)

    return minimise(np.zeros(len(ridge)), loss, step_at, relative=1e-9)


def _fit_multinomial(matrix: Floats, members: Mask, penalty: float) -> Floats:
    shape = (1 + matrix.shape[1], members.shape[1])
    ridge = np.append(1e-8, np.full(matrix.shape[1], penalty))[:, None]
    is_large = shape[0] * shape[1] > MOST_FOR_HESSIAN
    design = _operator(matrix) if is_large else with_intercept(matrix)

    def log_chances(weights: Floats) -> Floats:
        linear = design @ weights
        linear -= linear.max(axis=1, keepdims=True)
        return np.asarray(linear - np.log(np.exp(linear).sum(axis=1, keepdims=True)))

    def loss(weights: Floats) -> float:
        return float((ridge * weights**2).sum() / 2 - log_chances(weights)[members].sum())

    def step_at(weights: Floats) -> tuple[Floats, Floats]:
        chances = np.exp(log_chances(weights))
        gradient = design.T @ (chances - members) + ridge * weights
        solve = _step_by_gradients if is_large else _step_by_hessian
        return gradient, solve(design, chances, ridge, gradient).reshape(shape)

    return minimise(np.zeros(shape), loss, step_at, relative=1e-9)


def multinomial_hessian(design: Floats, chances: Floats, ridge: Floats) -> Floats:
    terms, classes = design.shape[1], chances.shape[1]
    hessian = np.empty((terms, classes, terms, classes))
    for first, second in zip(*np.triu_indices(classes), strict=True):
        spread = chances[:, first] * ((first == second) - chances[:, second])
        hessian[:, first, :, second] = hessian[:, second, :, first] = (design.T * spread) @ design
    return np.asarray(hessian.reshape(terms * classes, -1) + np.diag(np.repeat(ridge, classes)))


def _step_by_hessian(design: Floats, chances: Floats, ridge: Floats, gradient: Floats) -> Array:
    return np.linalg.solve(multinomial_hessian(design, chances, ridge), gradient.ravel())


def _step_by_gradients(design: Any, chances: Floats, ridge: Floats, gradient: Floats) -> Array:
    from scipy.sparse.linalg import LinearOperator, cg

    def times_hessian(flat: Floats) -> Floats:
        direction = flat.reshape(gradient.shape)
        moved = chances * (design @ direction)
        moved -= chances * moved.sum(axis=1, keepdims=True)
        return np.ravel(design.T @ moved + ridge * direction)

    hessian = LinearOperator((gradient.size,) * 2, times_hessian, dtype=np.float64)
    return np.asarray(cg(hessian, gradient.ravel(), rtol=1e-2, maxiter=200)[0])


def _operator(matrix: Floats) -> Any:
    """The design with its intercept. Standardised categories are a constant plus a few others."""
    from scipy.sparse import csr_array
    from scipy.sparse.linalg import LinearOperator

    floor = matrix.min(axis=0)
    raised = matrix != floor
    rest: Any = matrix
    if raised.mean() < 0.2:
        rows, columns = np.nonzero(raised)
        rest = csr_array((matrix[rows, columns] - floor[columns], (rows, columns)), matrix.shape)
    else:
        floor = np.zeros(len(floor))
    level, across = np.append(1.0, floor), rest.T

    def forward(weights: Floats) -> Floats:
        return np.asarray(rest @ weights[1:] + level @ weights)

    def backward(residuals: Floats) -> Floats:
        sums = np.outer(level, residuals.sum(axis=0))
        sums[1:] += across @ residuals
        return np.asarray(sums)

    shape = (len(matrix), len(level))
    return LinearOperator(shape, forward, matmat=forward, rmatmat=backward, dtype=np.float64)


def fit_least_squares(matrix: Floats, outcomes: Floats) -> Floats:
    design = with_intercept(matrix)
    return np.asarray(np.linalg.lstsq(design, outcomes[:, None])[0], dtype=np.float64)
