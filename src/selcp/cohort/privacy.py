"""The one rule for summaries: a category of very few patients is neither named nor shown."""

import numpy as np

from selcp.cohort.cohort import Cohort
from selcp.limits import FEWEST_SHOWN
from selcp.numerics.arrays import Ints, Mask


def shown(codes: Ints, count: int, patients: Ints) -> Mask:
    """Which of `count` categories have enough patients. A code of -1 is in none."""
    pairs = np.unique(patients[codes >= 0] * count + codes[codes >= 0])
    return np.bincount(pairs % max(count, 1), minlength=count) >= FEWEST_SHOWN


def rare_levels(cohort: Cohort) -> set[tuple[str, str]]:
    """Each rare category, as its column and its name."""
    found = set()
    for name, levels in cohort.layout.levels.items():
        codes = np.nan_to_num(cohort[name], nan=-1).astype(np.int64)
        rare = np.flatnonzero(~shown(codes, len(levels), cohort.patients))
        found |= {(name, levels[code]) for code in rare}
    return found
