"""The likelihoods of logistic regression and of least squares."""

from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from selcp.numerics.arrays import Array, Floats, Ints, Mask, weighted_gram, with_intercept
from selcp.numerics.newton import Likelihood, Penalty, solve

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

    def gradient(self, coefficients: Floats) -> Floats:
        return self._summed(self.probabilities(coefficients) - self._members)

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

    def of_outcomes(self, coefficients: Floats, rows: Ints, linear: Floats) -> Floats:
        linear = linear + coefficients[: self.intercepts, None, None]
        own = (linear * self._members[rows].T[:, :, None]).sum(axis=0)
        return np.asarray(
            own - np.log((self.intercepts == 1) + np.exp(linear.clip(-300, 300)).sum(0))
        )

    def step(self, coefficients: Floats, ridge: Floats) -> tuple[Floats, Floats]:
        if self.size <= MOST_FOR_HESSIAN:
            return super().step(coefficients, ridge)
        from scipy.sparse import diags_array
        from scipy.sparse.linalg import LinearOperator, cg

        fitted = self.probabilities(coefficients)
        gradient = self._summed(fitted - self._members) + ridge * coefficients

        def times_information(direction: Floats) -> Floats:
            moved = fitted * self._design.times(direction.reshape(-1, self.intercepts))
            moved -= fitted * moved.sum(axis=1, keepdims=True)
            return self._summed(moved) + ridge * direction

        information = LinearOperator((self.size,) * 2, times_information, dtype=np.float64)
        # Without this, a curve's great penalty would slow every other direction.
        scaling = diags_array(1 / (1 + ridge / len(fitted) * 4))
        return gradient, np.asarray(cg(information, gradient, rtol=1e-2, maxiter=200, M=scaling)[0])

    def _summed(self, residuals: Floats) -> Floats:
        return np.ravel(self._design.summed(self._weights[:, None] * residuals))


def class_members(labels: Array) -> tuple[Array, Mask]:
    """The classes that get coefficients, and their members. Of two, only the second does."""
    seen = np.flatnonzero(np.bincount(labels))
    fitted = seen if len(seen) > 2 else seen[1:]
    return fitted, labels[:, None] == fitted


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
        self.size, self.unit = self._design.shape[1], float(outcomes.var()) or 1.0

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

    def of_outcomes(self, coefficients: Floats, rows: Ints, linear: Floats) -> Floats:
        residuals = self._outcomes[rows, None] - coefficients[0] - linear[0]
        variance = max(self.dispersion(coefficients, 0), 1e-8 * self.unit)
        return np.asarray(-(residuals**2) / (2 * variance))

    def dispersion(self, coefficients: Floats, df: float | None = None) -> float:
        spare = len(self._outcomes) - (self.size if df is None else min(df, len(self._design) - 1))
        return 2 * self.loss(coefficients) / spare if spare > 0 else np.nan

    def minimum(self, penalty: Penalty, start: Floats | None = None) -> Floats:
        """It needs no iteration."""
        if not np.any(penalty):
            return np.asarray(np.linalg.lstsq(self._design, self._outcomes)[0], dtype=np.float64)
        return solve(self._information, self.ridge(penalty), self._outcomes @ self._design)
