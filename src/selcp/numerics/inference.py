"""The uncertainty of fitted coefficients, and which of them the patients do not determine."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from selcp.numerics.arrays import Array, Floats, Ints, Mask
from selcp.numerics.intervals import Z
from selcp.numerics.newton import Fit, Likelihood, Penalty, fit_ridge, is_negligible

# Both are for each row, on standardised columns. A direction with less information is flat.
FLAT = 1e-6
VANISHING_PENALTY = 1e-12

SEPARATION, COLLINEARITY, NO_CONVERGENCE = "separation", "collinearity", "no convergence"


@dataclass(frozen=True)
class Inference:
    """About some coefficients. The matrices have a row for each of them.

    Without its penalty, the likelihood is flat along each column of `flat`. Those of `collinear`
    change no prediction; along the others, the `unpenalised` coefficients run to infinity.

    After multiple imputation, the part of the `covariance` that is due to the gaps is `between`.
    Without gaps, the estimate would have `df` degrees of freedom.
    """

    covariance: Floats
    unpenalised: Floats
    flat: Floats
    collinear: Floats
    converged: bool = True
    between: Floats | None = None
    imputations: int = 1
    df: float = np.inf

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
            between=None if self.between is None else contrasts @ self.between @ contrasts.T,
        )

    def pooled(self, estimates: Floats, within: Floats, df: float) -> Self:
        """By Rubin's rules, from each imputation's estimate and the mean of their covariances."""
        count = len(estimates)
        between = (1 + 1 / count) * np.atleast_2d(np.cov(estimates.T))
        return replace(self, covariance=within + between, between=between, imputations=count, df=df)

    def faults(self, contrasts: Floats) -> Array:
        """Why each contrast has no estimate, or "" if it has one."""
        lengths = np.linalg.norm(contrasts, axis=1)

        def along(directions: Floats) -> Mask:
            return np.asarray(np.linalg.norm(contrasts @ directions, axis=1) > 1e-3 * lengths)

        faults = np.where(along(self.flat), SEPARATION, "" if self.converged else NO_CONVERGENCE)
        return np.where(along(self.collinear), COLLINEARITY, faults)

    def p_value(self, coefficients: Floats, tested: Mask) -> float:
        """Of Wald's test that the `tested` ones are all 0."""
        from scipy.special import chdtrc

        some, covariance = coefficients[tested], self.covariance[np.ix_(tested, tested)]
        inverse = np.linalg.pinv(np.nan_to_num(covariance))
        return float(chdtrc(len(some), some @ inverse @ some))

    def margins(self, contrasts: Floats) -> Floats:
        """Half the width of each contrast's 95% interval: Wald's, with Student's t if need be."""
        from scipy.special import stdtrit

        variances, df = ((contrasts @ self.covariance) * contrasts).sum(axis=1).clip(0), self.df
        if self.between is not None:  # Barnard and Rubin's degrees of freedom
            missing = ((contrasts @ self.between) * contrasts).sum(axis=1) / variances.clip(1e-300)
            observed = (df + 1) / (df + 3) * df * (1 - missing).clip(1e-9)
            df = 1 / (missing**2 / (self.imputations - 1) + 1 / observed)
        return np.asarray((Z if np.isinf(self.df) else stdtrit(df, 0.975)) * np.sqrt(variances))


def covariance_of(
    likelihood: Likelihood, fitted: Floats, penalty: Penalty, patients: Ints
) -> tuple[Floats, bool]:
    """The inverse of the penalised information or, where patients have several rows, a sandwich in
    which each patient counts once. And whether the fit is at its minimum.
    """
    ridge = likelihood.ridge(penalty)
    gradient, information = likelihood.derivatives(fitted)
    gradient = gradient + ridge * fitted
    bread = np.asarray(np.linalg.pinv(information + np.diag(ridge), hermitian=True), np.float64)
    converged = is_negligible(float(gradient @ bread @ gradient))
    if len(np.unique(patients)) < len(patients):
        return _sandwich(bread, likelihood.row_scores(fitted), patients), converged
    return bread * likelihood.dispersion(fitted), converged


def infer(likelihood: Likelihood, fitted: Floats, penalty: Penalty, patients: Ints) -> Inference:
    rows = len(patients)
    covariance, converged = covariance_of(likelihood, fitted, penalty, patients)
    if likelihood.is_quadratic:
        collinear = _flat_directions(likelihood.derivatives(fitted)[1], rows)
        df = max(1, min(rows - likelihood.size, len(np.unique(patients)) - 1))
        return Inference(covariance, fitted, collinear, collinear, df=df)
    limit = without_penalty(likelihood, rows, fitted)
    flat = np.eye(likelihood.size)
    if limit.converged:
        flat = _flat_directions(likelihood.derivatives(limit.coefficients)[1], rows)
    collinear = flat
    if flat.size:
        collinear = _flat_directions(likelihood.derivatives(np.zeros(likelihood.size))[1], rows)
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
