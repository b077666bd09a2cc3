"""Weights for a guarantee at a new site (Lee, Barber and Willett's hierarchical conformal).

Patients of one site are not exchangeable with those of the next, but the sites themselves are. So
within a reference set each site weighs 1, as the new patient does.
"""

import numpy as np

from selcp.numerics.arrays import Array, Floats


def one_for_each_site(weights: Floats, sites: Array) -> Floats:
    """Positive `weights`, scaled to sum to 1 within each site."""
    own = np.unique(sites, return_inverse=True)[1]
    return np.asarray(weights / np.bincount(own, weights)[own])


def whole_if_nearly(sums: Floats) -> Floats:
    """Nine sites must weigh 9, and not 8.999999999, or they could rule nothing out at 90%."""
    nearest = np.round(sums)
    return np.asarray(np.where(np.abs(sums - nearest) <= 1e-10 * nearest, nearest, sums))
