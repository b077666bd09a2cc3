"""Newton's method with step halving, for every likelihood that selcp fits."""

from typing import NamedTuple

import numpy as np

from selcp.numerics.arrays import Floats, Ints

MOST_STEPS = 100
MOST_HALVINGS = 40
MOST_CHORDS = 6

Penalty = float | Floats
"""A ridge penalty for all of a matrix's columns, or one for each."""


class Likelihood:
    """A negative log likelihood of `size` coefficients, which begin with the `intercepts`.

    `unit` is the scale of a coefficient's square: a numeric outcome's variance, or else 1.
    """

    size: int
    intercepts: int = 0
    is_quadratic: bool = False
    unit: float = 1.0

    def loss(self, coefficients: Floats) -> float:
        raise NotImplementedError

    def gradient(self, coefficients: Floats) -> Floats:
        return self.derivatives(coefficients)[0]

    def derivatives(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """The gradient of the loss, and the observed information."""
        raise NotImplementedError

    def row_scores(self, coefficients: Floats) -> Floats:
        """Each row's part of the score, for a sandwich estimate."""
        raise NotImplementedError

    def of_outcomes(self, coefficients: Floats, rows: Ints, linear: Floats) -> Floats:
        """The log likelihood of those rows' outcomes, had their inputs been others.

        `linear` is those inputs times the `slopes`, by column of slopes, row and variant.
        """
        raise NotImplementedError

    def dispersion(self, coefficients: Floats, df: float | None = None) -> float:
        """`df` counts the coefficients of a shrunken fit, which spends less than one on each."""
        return 1.0

    def slopes(self, coefficients: Floats) -> Floats:
        """A row for each column of the matrix."""
        return coefficients[self.intercepts :].reshape(-1, max(self.intercepts, 1))

    def ridge(self, penalty: Penalty) -> Floats:
        """The penalty on each coefficient."""
        # An intercept is not shrunk. A trace keeps it finite, and makes several of them unique.
        ridge = np.full(self.size, 1e-8 if self.intercepts > 1 else 1e-12)
        self.slopes(ridge)[:] = np.reshape(penalty, (-1, 1))
        return ridge.clip(max=np.max(penalty))

    def step(self, coefficients: Floats, ridge: Floats) -> tuple[Floats, Floats]:
        """The gradient of the penalised loss, and Newton's step against it."""
        gradient, information = self.derivatives(coefficients)
        gradient = gradient + ridge * coefficients
        return gradient, solve(information, ridge, gradient)

    def minimum(self, penalty: Penalty, start: Floats | None = None) -> Floats:
        return fit_ridge(self, penalty, start).coefficients

    def penalised(self, coefficients: Floats, ridge: Floats) -> float:
        return self.loss(coefficients) + float(ridge @ coefficients**2) / 2


class Fit(NamedTuple):
    coefficients: Floats
    converged: bool


def fit_ridge(likelihood: Likelihood, penalty: Penalty, start: Floats | None = None) -> Fit:
    """The coefficients b that minimise the loss plus `penalty/2 |b|^2`."""
    ridge = likelihood.ridge(penalty)
    point = np.zeros(likelihood.size) if start is None else start
    current = likelihood.penalised(point, ridge)
    for _ in range(MOST_STEPS):
        gradient, step = likelihood.step(point, ridge)
        decrement = float(step @ gradient)
        if decrement <= 1e-9 * min(current, 10) + 1e-12 * current:
            return Fit(point - step if np.isfinite(likelihood.loss(point - step)) else point, True)
        point, reached = descend(likelihood, ridge, point, step, current)
        if reached == current:
            return Fit(point, is_negligible(decrement))  # rounding error can hide a last gain
        current = reached
    return Fit(point, False)


def descend(
    likelihood: Likelihood, ridge: Floats, point: Floats, step: Floats, current: float
) -> tuple[Floats, float]:
    """The first of the step's halvings to lower the `current` penalised loss, or else no move."""
    for _ in range(MOST_HALVINGS):
        if (reached := likelihood.penalised(point - step, ridge)) < current:
            return point - step, reached
        step = step / 2
    return point, current


def refit_nearby(
    likelihood: Likelihood, penalty: Penalty, start: Floats, inverse: Floats
) -> Floats:
    """To within a tenth of a standard error, given the `inverse` information of similar rows.

    Each step needs only a gradient. If they do not close in, Newton's method takes over.
    """
    if not likelihood.is_quadratic:
        ridge, point, before = likelihood.ridge(penalty), start, np.inf
        for _ in range(MOST_CHORDS):
            gradient = likelihood.gradient(point) + ridge * point
            step = inverse @ gradient
            if (decrement := float(step @ gradient)) < 0.1**2:
                return point - step
            if not decrement < before:
                break
            point, before = point - step, decrement
    return likelihood.minimum(penalty, start)


def is_negligible(decrement: float) -> bool:
    """Newton's decrement is the squared distance from the minimum, in standard errors."""
    return decrement < 0.01**2


def solve(information: Floats, ridge: Floats, score: Floats) -> Floats:
    """Without a ridge on each, columns can be redundant, and in any unit."""
    if ridge.all():
        return np.asarray(np.linalg.solve(information + np.diag(ridge), score), dtype=np.float64)
    return solve_singular(information + np.diag(ridge), score)


def solve_singular(information: Floats, score: Floats) -> Floats:
    scale = np.sqrt(np.maximum(np.diag(information), 0))
    scale[scale == 0] = np.inf
    scaled = information / scale / scale[:, None]
    return np.asarray(np.linalg.lstsq(scaled, score / scale, rcond=1e-11)[0] / scale)
