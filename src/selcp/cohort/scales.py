"""Scores with a few values, such as a grade, and the values that they can't take."""

import numpy as np
import pandas as pd

from selcp.cohort.privacy import shown
from selcp.cohort.subgroups import MOST_VALUES
from selcp.numerics.arrays import Floats, Ints, Mask

_PRECISION = 1e6


def usual_values(values: Floats, patients: Ints) -> list[float]:
    """Empty for a measurement. A rare value is left out, so that none points to a patient."""
    codes, distinct = pd.factorize(values, sort=True)
    if len(distinct) > 2 * MOST_VALUES:
        return []
    usual = distinct[shown(codes, len(distinct), patients)]
    is_score = 2 <= len(usual) <= MOST_VALUES and np.abs(usual).max() < _PRECISION
    return usual.tolist() if is_score and np.isin(values[codes >= 0], usual).mean() > 0.9 else []


def step_of(usual: list[float]) -> float:
    whole = np.rint(np.diff(usual) * _PRECISION).astype(np.int64)
    return float(max(np.gcd.reduce(whole), 1) / _PRECISION)


def off_the_scale(values: Floats, usual: list[float], low: float, high: float) -> Mask:
    """Between the steps of the `usual` values, or outside the range that was seen."""
    steps = (values - usual[0]) / step_of(usual)
    between = np.abs(steps - np.rint(steps)) > 1e-3
    outside = (values < min(low, usual[0])) | (values > max(high, usual[-1]))
    return np.asarray((between | outside) & ~np.isin(values, usual))
