"""The likelihoods of logistic regression and of least squares."""

from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from selcp.numerics.arrays import Array, Floats, Mask, weighted_gram, with_intercept
from selcp.numerics.newton import Likelihood, fit_ridge

ABSENT_LOG_ODDS = -1e3
MOST_FOR_HESSIAN = 300  # with more coefficients, conjugate gradients find a step sooner


class LogisticLikelihood(Likelihood):
    """`members` has a column for each class, or one column for the second of two classes.

    The coefficients are a flattened table: the intercepts, then a row for each column of `matrix`.
    """

    def __init__(
        self,
        matrix: Floats,
        members: Mask,
        weights: Floats | None = None,
        offset: Floats | None = None,
    ) -> None:
        self._matrix, self._members = matrix, members
        self._weights = np.ones(len(matrix)) if weights is None else weights
        self._offset = 0.0 if offset is None else offset[:, None]
        self.intercepts = members.shape[1]
        self.size = (1 + matrix.shape[1]) * self.intercepts
        self._design = (_sparse_design if self.size > MOST_FOR_HESSIAN else _Design.of)(matrix)

    def _linear(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """The linear predictors, and the logarithm of the sum of their exponentials."""
        linear = self._design.times(coefficients.reshape(-1, self.intercepts)) + self._offset
        if self.intercepts == 1:  # the first class has a linear predictor of 0
            return linear, np.maximum(linear, 0) + np.log1p(np.exp(-np.abs(linear)))
        linear -= linear.max(axis=1, keepdims=True)
        return linear, np.log(np.exp(linear).sum(axis=1, keepdims=True))

    def probabilities(self, coefficients: Floats) -> Floats:
        linear, normaliser = self._linear(coefficients)
        return np.exp(linear - normaliser)

    def loss(self, coefficients: Floats) -> float:
        linear, normaliser = self._linear(coefficients)
        return float(self._weights @ (normaliser[:, 0] - (linear * self._members).sum(axis=1)))

    def derivatives(self, coefficients: Floats) -> tuple[Floats, Floats]:
        fitted = self.probabilities(coefficients)
        information = np.empty((1 + self._matrix.shape[1], self.intercepts) * 2)
        for first in range(self.intercepts):
            for second in range(first + 1):
                spread = self._weights * fitted[:, first] * ((first == second) - fitted[:, second])
                block = weighted_gram(self._matrix, np.abs(spread)) * (1 if first == second else -1)
                information[:, first, :, second] = information[:, second, :, first] = block
        return self._summed(fitted - self._members), information.reshape(self.size, self.size)

    def row_scores(self, coefficients: Floats) -> Floats:
        residuals = self._weights[:, None] * (self._members - self.probabilities(coefficients))
        design = with_intercept(self._matrix)
        return (design[:, :, None] * residuals[:, None]).reshape(-1, self.size)

    def step(self, coefficients: Floats, ridge: Floats) -> tuple[Floats, Floats]:
        if self.size <= MOST_FOR_HESSIAN:
            return super().step(coefficients, ridge)
        from scipy.sparse.linalg import LinearOperator, cg

        fitted = self.probabilities(coefficients)
        gradient = self._summed(fitted - self._members) + ridge * coefficients

        def times_information(direction: Floats) -> Floats:
            moved = fitted * self._design.times(direction.reshape(-1, self.intercepts))
            moved -= fitted * moved.sum(axis=1, keepdims=True)
            return self._summed(moved) + ridge * direction

        information = LinearOperator((self.size,) * 2, times_information, dtype=np.float64)
        return gradient, np.asarray(cg(information, gradient, rtol=1e-2, maxiter=200)[0])

    def _summed(self, residuals: Floats) -> Floats:
        return np.ravel(self._design.summed(self._weights[:, None] * residuals))


def class_members(labels: Array) -> tuple[Array, Mask]:
    """The classes that get coefficients, and their members. Of two, only the second does."""
    seen = np.unique(labels).astype(int)
    fitted = seen if len(seen) > 2 else seen[1:]
    return fitted, labels[:, None] == fitted


def fit_logistic(matrix: Floats, labels: Array, class_count: int, penalty: float) -> Floats:
    """A column for each class: the intercept, then the coefficients of the columns of `matrix`.

    The ridge penalty keeps the fit finite under separation. With one class, as when a rare event
    misses the training rows of a replicate, the model is constant.
    """
    table = np.zeros((1 + matrix.shape[1], class_count))
    table[0] = np.where(np.isin(np.arange(class_count), labels), 0.0, ABSENT_LOG_ODDS)
    fitted, members = class_members(labels)
    if len(fitted):
        fit = fit_ridge(LogisticLikelihood(matrix, members), penalty)
        table[:, fitted] = fit.coefficients.reshape(len(table), -1)
    return table


class _Design(NamedTuple):
    """A matrix with an intercept first: `level` in every row, plus `rest` in the later columns."""

    level: Floats
    rest: Any

    @classmethod
    def of(cls, matrix: Floats) -> Self:
        return cls(np.append(1.0, np.zeros(matrix.shape[1])), matrix)

    def times(self, weights: Floats) -> Floats:
        return np.asarray(self.rest @ weights[1:] + self.level @ weights)

    def summed(self, residuals: Floats) -> Floats:
        sums = np.outer(self.level, residuals.sum(axis=0))
        sums[1:] += self.rest.T @ residuals
        return np.asarray(sums)


def _sparse_design(matrix: Floats) -> _Design:
    """Standardised categories are a constant plus a few others."""
    from scipy.sparse import csr_array

    floor = matrix.min(axis=0)
    if (raised := matrix != floor).mean() >= 0.2:
        return _Design.of(matrix)
    columns, rows = np.nonzero(raised.T)
    rest = csr_array((matrix[rows, columns] - floor[columns], (rows, columns)), matrix.shape)
    return _Design(np.append(1.0, floor), rest)


class LeastSquares(Likelihood):
    """Half the sum of squared residuals. The intercept comes first."""

    intercepts = 1
    is_quadratic = True

    def __init__(self, matrix: Floats, outcomes: Floats) -> None:
        self._design, self._outcomes = with_intercept(matrix), outcomes
        self.size = self._design.shape[1]

    @cached_property
    def _information(self) -> Floats:
        return self._design.T @ self._design

    def _residuals(self, coefficients: Floats) -> Floats:
        return self._outcomes - self._design @ coefficients

    def loss(self, coefficients: Floats) -> float:
        return float((self._residuals(coefficients) ** 2).sum() / 2)

    def derivatives(self, coefficients: Floats) -> tuple[Floats, Floats]:
        return -self._residuals(coefficients) @ self._design, self._information

    def row_scores(self, coefficients: Floats) -> Floats:
        return self._design * self._residuals(coefficients)[:, None]

    def dispersion(self, coefficients: Floats) -> float:
        spare = len(self._outcomes) - self.size
        return 2 * self.loss(coefficients) / spare if spare > 0 else np.nan

    def solution(self, penalty: float) -> Floats:
        """The minimum, which needs no iteration."""
        if not penalty:
            return np.asarray(np.linalg.lstsq(self._design, self._outcomes)[0], dtype=np.float64)
        return -self.step(np.zeros(self.size), self.ridge(penalty))[1]
