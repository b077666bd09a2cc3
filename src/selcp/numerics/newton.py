"""Newton's method with step halving, for every likelihood that selcp fits."""

from typing import NamedTuple

import numpy as np

from selcp.numerics.arrays import Floats

MOST_STEPS = 100
MOST_HALVINGS = 40


class Likelihood:
    """A negative log likelihood of `size` coefficients, which begin with the `intercepts`."""

    size: int
    intercepts: int = 0
    is_quadratic: bool = False

    def loss(self, coefficients: Floats) -> float:
        raise NotImplementedError

    def derivatives(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """The gradient of the loss, and the observed information."""
        raise NotImplementedError

    def row_scores(self, coefficients: Floats) -> Floats:
        """Each row's part of the score, for a sandwich estimate."""
        raise NotImplementedError

    def dispersion(self, coefficients: Floats) -> float:
        return 1.0

    def ridge(self, penalty: float) -> Floats:
        """The penalty on each coefficient."""
        # An intercept is not shrunk. A trace keeps it finite, and makes several of them unique.
        trace = min(penalty, 1e-8 if self.intercepts > 1 else 1e-12)
        return np.where(np.arange(self.size) < self.intercepts, trace, penalty)

    def step(self, coefficients: Floats, ridge: Floats) -> tuple[Floats, Floats]:
        """The gradient of the penalised loss, and Newton's step against it."""
        gradient, information = self.derivatives(coefficients)
        gradient = gradient + ridge * coefficients
        return gradient, self.solve(information + np.diag(ridge), gradient)

    def solve(self, information: Floats, gradient: Floats) -> Floats:
        return np.asarray(np.linalg.solve(information, gradient), dtype=np.float64)


class Fit(NamedTuple):
    coefficients: Floats
    converged: bool


def fit_ridge(likelihood: Likelihood, penalty: float, start: Floats | None = None) -> Fit:
    """The coefficients b that minimise the loss plus `penalty/2 |b|^2`."""
    ridge = likelihood.ridge(penalty)

    def loss(candidate: Floats) -> float:
        return likelihood.loss(candidate) + float(ridge @ candidate**2) / 2

    point = np.zeros(likelihood.size) if start is None else start
    current = loss(point)
    for _ in range(MOST_STEPS):
        gradient, step = likelihood.step(point, ridge)
        decrement = float(step @ gradient)
        if decrement <= 1e-9 * min(current, 10) + 1e-12 * current:
            return Fit(point - step if np.isfinite(loss(point - step)) else point, True)
        for _ in range(MOST_HALVINGS):
            if (reached := loss(point - step)) < current:
                break
            step /= 2
        else:
            return Fit(point, is_negligible(decrement))  # rounding error can hide a last gain
        point, current = point - step, reached
    return Fit(point, False)


def is_negligible(decrement: float) -> bool:
    """Newton's decrement is the squared distance from the minimum, in standard errors."""
    return decrement < 0.01**2


def solve_singular(information: Floats, score: Floats) -> Floats:
    """A solution that copes with redundant columns, and with columns in any unit."""
    scale = np.sqrt(np.maximum(np.diag(information), 0))
    scale[scale == 0] = np.inf
    scaled = information / scale / scale[:, None]
    return np.asarray(np.linalg.lstsq(scaled, score / scale, rcond=1e-11)[0] / scale)
