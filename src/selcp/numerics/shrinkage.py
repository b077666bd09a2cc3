"""A ridge penalty for each group of terms, by empirical Bayes.

Group 0 holds the straight terms, and each later group the bends of one curve. A penalty is one over
the variance of its group's coefficients, which is estimated from the fit that it gave.
"""

from typing import NamedTuple

import numpy as np

from selcp.numerics.arrays import Floats, Ints
from selcp.numerics.newton import Likelihood, descend

# Of the straight terms, and of a curve. The cap on the first protects a rare, strong predictor.
FIRST_PENALTIES, GREATEST_PENALTIES = (4.0, 50.0), (30.0, 1e5)
LEAST_PENALTY = 0.1
SETTLED, MOST_UPDATES = 0.02, 30
# The likelihood is taken as quadratic for this many updates, which then need no pass over the rows.
UPDATES_IN_A_PASS = 10
# In degrees of freedom: a curve under the first is dropped, and under the second has vanished.
FEWEST_KEPT, _VANISHED = 0.5, 0.05


class Ridge(NamedTuple):
    """A fit, with the penalty of each group. `df` is each one's, if its penalty was learnt."""

    coefficients: Floats
    penalties: Floats
    df: Floats


def learn_penalties(
    likelihood: Likelihood,
    groups: Ints,
    penalties: Floats | None = None,
    start: Floats | None = None,
) -> Ridge:
    """`groups` has that of each column. The coefficients are near their minimum, not yet at it."""
    count = groups.max() + 1
    first, greatest = (
        np.where(np.arange(count), *pair[::-1]) for pair in (FIRST_PENALTIES, GREATEST_PENALTIES)
    )
    penalties = first if penalties is None else penalties
    point = likelihood.minimum(penalties[groups]) if start is None else start
    members, slopes = (
        np.repeat(groups, max(likelihood.intercepts, 1)),
        slice(likelihood.intercepts, None),
    )
    df, updates = np.zeros(count), 0
    while updates < MOST_UPDATES:
        gradient, information = likelihood.derivatives(point)
        target = information @ point - gradient
        # Least squares is not divided by the residual variance, so its penalties carry that.
        dispersion = max(likelihood.dispersion(point, 1 + df.sum()), 1e-8 * likelihood.unit)
        scale, passed = dispersion / likelihood.unit, updates
        while updates < min(passed + UPDATES_IN_A_PASS, MOST_UPDATES):
            updates += 1
            ridge = likelihood.ridge(penalties[groups])
            inverse = np.linalg.inv(information + np.diag(ridge))
            fitted = inverse @ target
            df = np.bincount(members, (1 - ridge * inverse.diagonal())[slopes]).clip(1e-12)
            size = np.bincount(members, fitted[slopes] ** 2) / likelihood.unit
            before = penalties
            penalties = scale * np.clip(1 / _variances(size, df), LEAST_PENALTY, greatest)
            if is_settled := _is_settled(penalties / before, df):
                break
        if is_settled and passed and updates == passed + 1:
            break
        point = descend(
            likelihood, ridge, point, point - fitted, likelihood.penalised(point, ridge)
        )[0]
    return Ridge(point, penalties, df)


def _variances(size: Floats, df: Floats) -> Floats:
    """Each curve borrows one degree of freedom, at half the variance of all curves."""
    borrowed = size[1:].sum() / max(df[1:].sum(), 1e-12) / 2
    variances = (size + borrowed) / (df + 1)
    variances[0] = size[0] / df[0]
    return np.asarray(variances.clip(1e-12))


def _is_settled(growth: Floats, df: Floats) -> bool:
    """The penalty of a curve that has vanished grows for ever, and changes nothing."""
    return bool(((np.abs(growth - 1) < SETTLED) | ((df < _VANISHED) & (growth > 1))).all())
