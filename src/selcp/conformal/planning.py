"""How many labelled patients a study needs."""

import math
from bisect import bisect_left

import numpy as np
from scipy.special import betainc, ndtri

from selcp.conformal.ranks import exact, references_needed


def references_for_tolerance(alpha: float, tolerance: float, confidence: float) -> int:
    """The fewest references from which on coverage is within `tolerance` of `1 - alpha`.

    Over calibration sets, coverage follows Beta(k, n + 1 - k). The chance of being close is
    saw-toothed in n, so this is one past the last size that falls short.
    """
    normal_estimate = alpha * (1 - alpha) * (ndtri((1 + confidence) / 2) / tolerance) ** 2
    fewest = references_needed(alpha)
    sizes = np.arange(fewest, fewest + int(2 * normal_estimate + 20 / tolerance))
    level = exact(alpha)
    above = ((sizes + 1).astype(object) * level.numerator // level.denominator).astype(np.int64)
    low, high = max(0.0, 1 - alpha - tolerance), min(1.0, 1 - alpha + tolerance)
    close = betainc(sizes + 1 - above, above, high) - betainc(sizes + 1 - above, above, low)
    short = sizes[close < confidence]
    return int(short[-1]) + 1 if len(short) else fewest


def patients_to_yield(references: int, share: float, confidence: float) -> int:
    """The fewest patients that, with that confidence, hold `references` from a group of `share`."""
    enough = range(references, math.ceil(20 * (references + 10) / share))
    return references + bisect_left(
        enough,
        True,
        key=lambda count: betainc(references, count - references + 1, share) >= confidence,
    )
