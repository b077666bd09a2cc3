"""A measurement as a subgroup: in thirds, or cut at the values that the study gives."""

from itertools import pairwise

import numpy as np
import pandas as pd

from selcp.numerics.arrays import Floats

MOST_VALUES = 20
"""With more different values than this, a column is a measurement and no score."""


def is_measurement(values: Floats) -> bool:
    known = values[~np.isnan(values)]  # the first rows mostly show it, unless they are sorted
    return any(len(pd.unique(part)) > MOST_VALUES for part in (known[:10_000], known))


def thirds(values: Floats) -> list[float]:
    """Rounded as far as their spread allows. Ties can leave fewer than two cuts."""
    known = values[~np.isnan(values)]
    cuts = np.quantile(known, [1 / 3, 2 / 3], method="higher")
    decimals = 1 - int(np.floor(np.log10(np.ptp(cuts) or np.ptp(known))))
    above = sorted({cut for cut in cuts.round(max(decimals, 0)).tolist() if cut > known.min()})
    return above or [float(known[known > known.min()].min())]


def band_names(cuts: list[float]) -> list[str]:
    between = [f"{low:.10g} to under {high:.10g}" for low, high in pairwise(cuts)]
    return [f"under {cuts[0]:.10g}", *between, f"{cuts[-1]:.10g} or more"]
