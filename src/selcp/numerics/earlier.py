"""Rank each value among those before it, in O(n log n)."""

import numpy as np

from selcp.numerics.arrays import Array, Floats


def earlier_totals(values: Array, weights: Floats) -> tuple[Floats, Floats]:
    """For each value, the total weight of the earlier values below it, and of those equal to it.

    It is a radix sort of the ranks from the highest bit. Ranks that agree so far lie together
    in their first order, and a 1 in the next bit is above each earlier 0 of its run.
    """
    distinct, ranks = np.unique(values, return_inverse=True)
    origin, below = np.arange(len(ranks)), np.zeros(len(ranks))
    for bit in reversed(range(max(len(distinct) - 1, 0).bit_length())):
        is_one = (ranks & (1 << bit)) > 0
        below += is_one * _before_in_run(ranks >> (bit + 1), weights * ~is_one)
        order = np.concatenate([np.flatnonzero(~is_one), np.flatnonzero(is_one)])
        ranks, weights, origin, below = ranks[order], weights[order], origin[order], below[order]
    totals = np.empty((2, len(ranks)))
    totals[0, origin], totals[1, origin] = below, _before_in_run(ranks, weights)
    return totals[0], totals[1]


def _before_in_run(runs: Array, weights: Floats) -> Floats:
    before = np.cumsum(weights) - weights
    starts = np.flatnonzero(np.diff(runs, prepend=-1))
    return np.asarray(before - np.repeat(before[starts], np.diff(starts, append=len(runs))))
