"""Dealing patients into folds."""

import numpy as np

from selcp.numerics.arrays import Array, Ints, Keys
from selcp.numerics.draws import distinct, row_keys, uniform


def deal_folds(strata: Array, count: int, seed: int, keys: Keys | None = None) -> Ints:
    """Each patient's fold, from 0. Each stratum is shared evenly, to within one patient.

    With the patients' `keys`, the draw follows the patient and not their position.
    """
    keys = np.arange(len(strata), dtype=np.uint64) if keys is None else keys
    draws = uniform(distinct(keys ^ row_keys([strata], len(strata))), seed, "folds")
    folds = np.empty(len(strata), dtype=np.int64)
    folds[np.lexsort((draws, strata))] = np.arange(len(strata)) % count
    return folds
