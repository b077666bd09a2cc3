"""The test of proportional hazards: Grambsch and Therneau's, as R's `cox.zph` computes it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from selcp.numerics.arrays import Floats, Ints, Mask, row_blocks
from selcp.numerics.inference import FLAT, without_penalty
from selcp.survival.cox import PartialLikelihood
from selcp.survival.curves import life_table

_ROUNDING = 1e-9


class ScoreTest(NamedTuple):
    chi2: float
    df: int
    p: float


class ProportionalHazards(NamedTuple):
    """`tests` has one for each group of columns, then one for all.

    `residuals` has a row for each of the `event_rows`, in order of time, and a column for each
    group. They are scaled Schoenfeld residuals around the `fitted` value: a log hazard ratio, or
    for a group of several columns 1, the multiple of its fitted effect.
    """

    tests: list[ScoreTest]
    event_rows: Ints
    residuals: Floats
    fitted: Floats
    variances: Floats


def proportional_hazards(
    matrix: Floats, time: Floats, is_event: Mask, groups: Sequence[Ints]
) -> ProportionalHazards | None:
    """Whether effects drift with Kaplan-Meier time, in a fit without a penalty.

    The columns are standardised. None if there is no such fit, or no two times with an event.
    """
    if len(np.unique(time[is_event])) < 2:
        return None
    likelihood = PartialLikelihood(_uncorrelated(matrix, groups), time, is_event)
    least = FLAT * len(time)
    coefficients, converged = without_penalty(likelihood, len(time))
    if not converged:
        return None
    clock = _kaplan_meier_time(time, is_event)[likelihood.event_rows]
    clock = (clock - clock.mean()) / clock.std()
    information = likelihood.derivatives(coefficients)[1]
    drift, crossed = likelihood.derivatives(coefficients, clock)
    spread = likelihood.derivatives(coefficients, clock**2)[1]
    spread -= crossed @ _inverse(information, least)[0] @ crossed
    tests = [
        _score_test(drift[group], spread[np.ix_(group, group)], least)
        for group in [*groups, np.arange(likelihood.size)]
    ]

    combined = np.zeros((likelihood.size, len(groups)))
    for position, group in enumerate(groups):
        combined[group, position] = coefficients[group] if len(group) > 1 else 1.0
    fitted = np.array([1.0 if len(group) > 1 else coefficients[group[0]] for group in groups])
    variance = len(clock) * np.linalg.pinv(combined.T @ information @ combined, hermitian=True)
    residuals = likelihood.schoenfeld_residuals(coefficients) @ combined @ variance + fitted
    return ProportionalHazards(
        tests, likelihood.event_rows[::-1], residuals[::-1], fitted, np.diag(variance)
    )


def _uncorrelated(matrix: Floats, groups: Sequence[Ints]) -> Floats:
    """The same model, in which a group's columns are uncorrelated, or 0 if they add nothing.

    A skewed feature's spline terms are so alike that one would pass for having no information.
    """
    matrix = matrix - matrix.mean(axis=0)
    for group in groups:
        if 1 < len(group) <= len(matrix):
            mixing = _whitening(matrix, group)
            for rows in row_blocks(len(matrix), len(group)):
                matrix[rows, group] = matrix[rows, group] @ mixing
    return np.asarray(matrix)


def _whitening(centred: Floats, group: Ints) -> Floats:
    """From the triangle of a QR decomposition, which can be gathered a block of rows at a time."""
    triangle: Floats = np.empty((0, len(group)))
    for rows in row_blocks(len(centred), len(group)):
        triangle = np.asarray(np.linalg.qr(np.vstack([triangle, centred[rows, group]]), mode="r"))
    _, sizes, axes = np.linalg.svd(triangle)
    kept = np.where(sizes > _ROUNDING * sizes[0], sizes, np.inf)
    return np.asarray(axes.T * len(centred) ** 0.5 / kept)


def _kaplan_meier_time(time: Floats, is_event: Mask) -> Floats:
    """The share who had the event before each patient's time."""
    table = life_table(time, is_event.astype(np.int64))
    free = np.append(1.0, np.cumprod(1 - table.events / table.at_risk))
    return np.asarray(1 - free[np.searchsorted(table.times, time)])


def _inverse(information: Floats, least: float) -> tuple[Floats, int]:
    """Within the directions that have information, and their number."""
    values, directions = np.linalg.eigh(information)
    kept = values > least
    return (directions[:, kept] / values[kept]) @ directions[:, kept].T, int(kept.sum())


def _score_test(score: Floats, variance: Floats, least: float) -> ScoreTest:
    from scipy.special import chdtrc

    inverse, df = _inverse(variance, least)
    chi2 = float(score @ inverse @ score) if df else np.nan
    return ScoreTest(chi2, df, float(chdtrc(df, chi2)))
