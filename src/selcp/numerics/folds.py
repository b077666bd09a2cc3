"""Dealing patients into folds."""

import numpy as np

from selcp.numerics.arrays import Array, Ints, Keys, Mask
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


def deal_sites(sites: Ints, dealt: Mask, count: int, seed: int) -> Ints:
    """Each row's fold from 0, which is its site's, or -1 if no row of that site is `dealt`."""
    folds, chosen = np.full(sites.max() + 1, -1), np.unique(sites[dealt])
    folds[chosen] = deal_folds(np.zeros(len(chosen)), count, seed)
    return folds[sites]
