"""The uncertainty of fitted coefficients, and which of them the patients do not determine."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from selcp.numerics.arrays import Array, Floats, Ints, Mask
from selcp.numerics.intervals import Z
from selcp.numerics.newton import Fit, Likelihood, fit_ridge, is_negligible

# Both are for each row, on standardised columns. A direction with less information is flat.
FLAT = 1e-6
VANISHING_PENALTY = 1e-12

SEPARATION, COLLINEARITY, NO_CONVERGENCE = "separation", "collinearity", "no convergence"


@dataclass(frozen=True)
class Inference:
    """About some coefficients. The matrices have a row for each of them.

    Without its penalty, the likelihood is flat along each column of `flat`. Those of `collinear`
    change no prediction; along the others, the `unpenalised` coefficients run to infinity.
    """

    covariance: Floats
    unpenalised: Floats
    flat: Floats
    collinear: Floats
    converged: bool = True

    @classmethod
    def unknown(cls, size: int) -> Self:
        """No interval, and no fault."""
        nowhere = np.empty((size, 0))
        return cls(np.full((size, size), np.nan), np.zeros(size), nowhere, nowhere)

    def of(self, contrasts: Floats) -> Self:
        """About `contrasts @ coefficients`."""
        return replace(
            self,
            covariance=contrasts @ self.covariance @ contrasts.T,
            unpenalised=contrasts @ self.unpenalised,
            flat=contrasts @ self.flat,
            collinear=contrasts @ self.collinear,
        )

    def faults(self, contrasts: Floats) -> Array:
        """Why each contrast has no estimate, or "" if it has one."""
        lengths = np.linalg.norm(contrasts, axis=1)

        def along(directions: Floats) -> Mask:
            return np.asarray(np.linalg.norm(contrasts @ directions, axis=1) > 1e-3 * lengths)

        faults = np.where(along(self.flat), SEPARATION, "" if self.converged else NO_CONVERGENCE)
        return np.where(along(self.collinear), COLLINEARITY, faults)

    def margins(self, contrasts: Floats) -> Floats:
        """Half the width of each contrast's 95% Wald interval."""
        variances = ((contrasts @ self.covariance) * contrasts).sum(axis=1)
        return np.asarray(Z * np.sqrt(np.maximum(variances, 0)))


def infer(likelihood: Likelihood, fitted: Floats, penalty: float, patients: Ints) -> Inference:
    """The covariance is the inverse of the penalised information or, where patients have several
    rows, a sandwich in which each patient counts once.
    """
    rows, ridge = len(patients), likelihood.ridge(penalty)
    gradient, information = likelihood.derivatives(fitted)
    gradient = gradient + ridge * fitted
    bread = np.asarray(np.linalg.pinv(information + np.diag(ridge), hermitian=True), np.float64)
    dispersion = likelihood.dispersion(fitted)
    covariance = bread * dispersion
    if len(np.unique(patients)) < rows:
        covariance = _sandwich(bread, likelihood.row_scores(fitted), patients)
    if likelihood.is_quadratic:
        collinear = _flat_directions(information, rows)
        return Inference(covariance, fitted, collinear, collinear)
    limit = without_penalty(likelihood, rows, fitted)
    flat = np.eye(likelihood.size)
    if limit.converged:
        flat = _flat_directions(likelihood.derivatives(limit.coefficients)[1], rows)
    collinear = flat
    if flat.size:
        collinear = _flat_directions(likelihood.derivatives(np.zeros(likelihood.size))[1], rows)
    converged = is_negligible(float(gradient @ bread @ gradient))
    return Inference(covariance, limit.coefficients, flat, collinear, converged)


def without_penalty(likelihood: Likelihood, rows: int, start: Floats | None = None) -> Fit:
    """Under separation, it stops where the likelihood has become flat."""
    return fit_ridge(likelihood, VANISHING_PENALTY * rows, start)


def _flat_directions(information: Floats, rows: int) -> Floats:
    values, directions = np.linalg.eigh(information)
    return np.asarray(directions[:, values < FLAT * rows])


def _sandwich(bread: Floats, row_scores: Floats, patients: Ints) -> Floats:
    numbers = np.unique(patients, return_inverse=True)[1]
    sums = np.column_stack([np.bincount(numbers, column) for column in row_scores.T]) @ bread
    return np.asarray(sums.T @ sums * len(sums) / max(len(sums) - 1, 1))
