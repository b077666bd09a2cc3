"""Coverage as a mean over sites, which is what a guarantee for a new site is about."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from selcp.numerics.arrays import Floats, Ints
from selcp.numerics.intervals import Z

SITES = "sites"
"""The column of a tally that counts the sites with the group, if sites are what is averaged."""


def sum_names(shares: Iterable[str]) -> list[str]:
    """What `site_sums` adds up over the sites. Coverage is the first of the `shares`."""
    return [SITES, "sum_inverse_size", "sum_coverage_squared", *(f"sum_{name}" for name in shares)]


def site_sums(hits: Floats, weights: Floats, groups: Ints, count: int, sites: Ints) -> Floats:
    """A row for each of `count` groups. `hits` has a row for each share, of weighted patients.

    A patient of no weight, or of a later group, is in none.
    """
    kept, width = (weights > 0) & (groups < count), sites.max(initial=0) + 1
    pairs, pair = np.unique(groups[kept] * width + sites[kept], return_inverse=True)
    total, squares = np.bincount(pair, weights[kept]), np.bincount(pair, weights[kept] ** 2)
    shares = [np.bincount(pair, row[kept]) / total for row in hits]
    terms = [np.ones(len(pairs)), squares / total**2, shares[0] ** 2, *shares]
    return np.column_stack([np.bincount(pairs // width, term, count) for term in terms])


def mean_over_sites(sums: pd.DataFrame, share: str = "coverage") -> Floats:
    return np.asarray(sums[f"sum_{share}"] / sums[SITES].where(sums[SITES] > 0))


def effective_patients(sums: pd.DataFrame, different_sites: Floats) -> Floats:
    """How many independent patients would give the mean as wide an interval as Student's across
    sites. It is never more than their effective sample size, and 0 for a single site.

    Replicates count a site several times, so there can be fewer `different_sites` than are summed.
    """
    from scipy.special import stdtrit  # slow to import, and most studies have no sites

    seen, inverse, squares = (sums[name].to_numpy(float) for name in sum_names([]))
    mean, degrees = mean_over_sites(sums), different_sites - 1
    with np.errstate(divide="ignore", invalid="ignore"):
        variance = (squares - seen * mean**2) / (seen - 1) / seen
        between = np.where(variance > 1e-15, mean * (1 - mean) / variance, np.inf)
        size = np.minimum(between, seen**2 / inverse) * (Z / stdtrit(degrees.clip(1), 0.975)) ** 2
    return np.where((degrees >= 0.5) & (seen > 1), size, 0.0)
