"""Which order statistic is the cut-off, in exact arithmetic."""

import math
from bisect import bisect_left
from fractions import Fraction
from functools import lru_cache


@lru_cache
def exact(share: float) -> Fraction:
    """The fraction that the user meant: 9/50 for 0.18."""
    return Fraction(share).limit_denominator(10**12)


def share_of(share: float, count: int) -> int:
    return math.ceil(exact(share) * count)


@lru_cache(maxsize=4096)
def cutoff_rank(references: int, alpha: float, delta: float | None = None) -> int:
    """The rank, from the smallest, of the cut-off score; `references + 1` if there are too few.

    With `delta`, coverage is at least `1 - alpha` for all but that share of calibration sets.
    """
    if delta is None:
        return math.ceil((references + 1) * (1 - exact(alpha)))
    from scipy.special import bdtrc  # the Snakefile imports this module, and must start quickly

    def is_safe(rank: int) -> bool:
        return bool(bdtrc(rank - 1, references, 1 - alpha) <= delta * (1 + 1e-12))

    return 1 + bisect_left(range(1, references + 1), True, key=is_safe)


@lru_cache
def references_needed(alpha: float, delta: float | None = None) -> int:
    """The fewest references that can exclude a label or bound an interval."""
    return bisect_left(range(2**30), True, key=lambda n: cutoff_rank(n, alpha, delta) <= n)
