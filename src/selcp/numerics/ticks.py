"""Round numbers for a scale."""

import math

import numpy as np

from selcp.numerics.arrays import Floats


def round_values(low: float, high: float, most: int = 12) -> Floats:
    """At most about that many from `low` to `high`, in steps of 1, 2 or 5 times a power of ten."""
    power = math.floor(math.log10((high - low) / most))
    size = next(size for size in (1, 2, 5, 10) if size * 10.0**power >= (high - low) / most)
    step = size * 10.0**power
    steps = np.arange(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    return np.asarray(np.round(steps * step, max(0, -power)) + 0.0)
