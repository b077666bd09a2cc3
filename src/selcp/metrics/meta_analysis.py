"""Random-effects meta-analysis: REML, Hartung and Knapp's interval, and a new site's range."""

from typing import NamedTuple

import numpy as np

from selcp.numerics.arrays import Floats

GRID_POINTS = 60


class Pooled(NamedTuple):
    """The mean over sites with its 95% interval, the variance between sites, and the range in
    which 95% of new sites' true values should lie.
    """

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan
    tau2: float = np.nan
    new_site_low: float = np.nan
    new_site_high: float = np.nan


def random_effects(values: Floats, errors: Floats) -> Pooled:
    """From each site's estimate and standard error. It takes two sites, and the range three."""
    from scipy.special import stdtrit  # the Snakefile must not load SciPy

    if (sites := len(values)) < 2:
        return Pooled()
    tau2 = _between_sites(values, errors**2)
    weights = 1 / (errors**2 + tau2)
    mean = float(np.average(values, weights=weights))
    variance = np.average((values - mean) ** 2, weights=weights) / (sites - 1)
    margin = stdtrit(sites - 1, 0.975) * np.sqrt(variance)
    reach = stdtrit(sites - 2, 0.975) * np.sqrt(tau2 + variance) if sites > 2 else np.nan
    return Pooled(mean, mean - margin, mean + margin, tau2, mean - reach, mean + reach)


def _between_sites(values: Floats, variances: Floats) -> float:
    """The restricted likelihood can have several peaks, so each is found, and the highest taken."""
    from scipy.optimize import brentq

    def fit(tau2: float) -> tuple[Floats, Floats]:
        weights = 1 / (variances + tau2)
        return weights, (values - np.average(values, weights=weights)) ** 2

    def deviance(tau2: float) -> float:
        weights, squares = fit(tau2)
        return float(weights @ squares - np.log(weights).sum() + np.log(weights.sum()))

    def score(tau2: float) -> float:
        weights, squares = fit(tau2)
        return float(weights**2 @ (squares + 1 / weights.sum()) - weights.sum())

    most = 2 * (np.ptp(values) ** 2 + variances.max())
    grid = np.append(0.0, np.geomspace(variances.min() / 1000, most, GRID_POINTS))
    rises = np.array([score(tau2) > 0 for tau2 in grid])
    turns = np.flatnonzero(rises[:-1] & ~rises[1:])
    peaks = [float(brentq(score, grid[i], grid[i + 1], xtol=most * 1e-14)) for i in turns]
    return min([0.0, *peaks], key=deviance)
