"""A ridge penalty for each straight term and for each curve, by empirical Bayes.

A penalty is one over the variance of the coefficients that it holds, which is estimated from the
fit that it gave. Each variance borrows from those of its kind, so that weak terms shrink together
while a strong one stands, even if few patients have it.
"""

from typing import NamedTuple

import numpy as np

from selcp.numerics.arrays import Floats, Ints
from selcp.numerics.newton import Likelihood, Penalty, descend


class Kind(NamedTuple):
    """Each borrows `df` degrees of freedom, at a `share` of the variance of all of its kind."""

    first_penalty: float
    greatest_penalty: float
    df: float
    share: float


# A straight term never quite vanishes, so even a model of noise puts patients in an order.
STRAIGHT, CURVE = Kind(4, 300, 2, 1 / 2), Kind(50, 1e5, 1, 1 / 4)
LEAST_PENALTY = 0.1
# The likelihood is taken as quadratic for several updates, which then need no pass over the rows.
MOST_PASSES, UPDATES_IN_A_PASS = 4, 5
# In degrees of freedom: the change that ends the updates, and the least that keeps a curve.
SETTLED, FEWEST_KEPT = 0.02, 0.5


class Ridge(NamedTuple):
    """A fit. If its penalties were learnt, it has the degrees of freedom of each curve."""

    coefficients: Floats
    penalty: Penalty
    curve_df: Floats = np.zeros(0)

    @property
    def shared_penalty(self) -> float | None:
        """None if each column has its own."""
        return None if np.ndim(self.penalty) else float(self.penalty)


def learn_penalties(likelihood: Likelihood, curves: Ints, start: Ridge | None = None) -> Ridge:
    """`curves` has the number of each column's curve, or 0 for the straight terms, which are first.

    The coefficients come back near their minimum, not yet at it.
    """
    straight = int((curves == 0).sum())
    groups = np.where(curves, straight - 1 + curves, np.arange(len(curves)))
    kinds = 1 * (np.arange(groups[-1] + 1) >= straight)
    first, greatest, borrowed_df, share = np.array([STRAIGHT, CURVE])[kinds].T
    penalty = start.penalty if start else first[groups]
    point = start.coefficients if start else likelihood.minimum(penalty)
    members = np.repeat(groups, max(likelihood.intercepts, 1))
    df, slopes = np.zeros(len(kinds)), slice(likelihood.intercepts, None)
    for _ in range(MOST_PASSES):
        gradient, information = likelihood.derivatives(point)
        target, at_first = information @ point - gradient, df
        # Least squares is not divided by the residual variance, so its penalties carry that.
        scale = max(likelihood.dispersion(point, 1 + df.sum()) / likelihood.unit, 1e-8)
        for _ in range(UPDATES_IN_A_PASS):
            ridge, before = likelihood.ridge(penalty), df
            inverse = np.linalg.inv(information + np.diag(ridge))
            fitted = inverse @ target
            df = np.bincount(members, (1 - ridge * inverse.diagonal())[slopes]).clip(1e-12)
            size = np.bincount(members, fitted[slopes] ** 2) / likelihood.unit
            of_kind = (np.bincount(kinds, size) / np.bincount(kinds, df))[kinds]
            variance = (size + borrowed_df * share * of_kind) / (df + borrowed_df)
            penalty = scale / variance.clip(1 / greatest, 1 / LEAST_PENALTY)[groups]
            if np.abs(df - before).max() < SETTLED / 2:
                break
        current = likelihood.penalised(point, ridge)
        point = descend(likelihood, ridge, point, point - fitted, current)[0]
        if np.abs(df - at_first).max() < SETTLED:
            break
    return Ridge(point, penalty, df[straight:])
