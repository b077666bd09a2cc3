"""Random-effects meta-analysis: REML, Hartung and Knapp's interval, and a new site's range."""

from typing import NamedTuple

import numpy as np
import scipy

from selcp.numerics.arrays import Floats
from selcp.numerics.intervals import Z

GRID_POINTS = 60
PRIOR_POINTS, PRIOR_SCALE = 400, 0.5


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


def random_effects(
    values: Floats, errors: Floats, prior_scale: float = PRIOR_SCALE, doubt: float = 0.0
) -> Pooled:
    """From each site's estimate and standard error. It takes two sites, and the range three.

    Sites that agree by chance do not narrow the interval: Hartung and Knapp's factor is at least 1.
    The range also allows for all the variances being off by a factor, whose logarithm has the
    standard deviation `doubt`.
    """
    if (sites := len(values)) < 2:
        return Pooled()
    tau2 = _between_sites(values, errors**2)
    weights = 1 / (errors**2 + tau2)
    mean = float(np.average(values, weights=weights))
    factor = max(weights @ (values - mean) ** 2 / (sites - 1), 1.0)
    margin = scipy.special.stdtrit(sites - 1, 0.975) * np.sqrt(factor / weights.sum())
    reach = _new_site_range(values, errors**2, prior_scale, doubt) if sites > 2 else ()
    return Pooled(mean, mean - margin, mean + margin, tau2, *reach)


def _new_site_range(
    values: Floats, variances: Floats, prior_scale: float, doubt: float
) -> list[float]:
    """Few sites say little of their spread, so it is integrated out under a half-Cauchy prior."""
    quantiles = (np.arange(PRIOR_POINTS) + 0.5) / PRIOR_POINTS
    tau2, fits = (prior_scale * np.tan(np.pi / 2 * quantiles)) ** 2, []
    for factor in np.unique(np.exp(doubt * scipy.special.ndtri(np.arange(0.05, 1, 0.1)))):
        weights = 1 / (factor * variances + tau2[:, None])
        totals = weights.sum(axis=1)
        means = weights @ values / totals
        squares = (weights * (values - means[:, None]) ** 2).sum(axis=1)
        likelihood = (np.log(weights).sum(axis=1) - np.log(totals) - squares) / 2
        fits.append([means, np.sqrt(tau2 + 1 / totals), likelihood])
    means, spreads, likelihood = np.concatenate(fits, axis=1)
    posterior = scipy.special.softmax(likelihood)

    def excess(value: float, share: float) -> float:
        return float(posterior @ scipy.special.ndtr((value - means) / spreads) - share)

    ends = (means - 3 * spreads).min(), (means + 3 * spreads).max()
    return [scipy.optimize.brentq(excess, *ends, args=(share,)) for share in (0.025, 0.975)]


def spread_of_shares(shares: Floats, sizes: Floats) -> tuple[float, float, float]:
    """The variance of the sites' true shares, and the range for a new site's, from three sites.

    The true shares are taken to be beta distributed about their plain mean, with Williams's
    moment estimate of the correlation within a site. No share is transformed, so a site of two
    patients, or one at 100%, can count. The range is widened by Student's t.
    """
    if (sites := len(shares)) < 3:
        return np.nan, np.nan, np.nan
    mean = float(shares.mean())
    if (binomial := mean * (1 - mean)) < 1e-12:
        return 0.0, mean, mean

    def variances(correlation: float) -> Floats:
        return binomial * (correlation + (1 - correlation) / sizes)

    def excess(correlation: float) -> float:
        return float(((shares - mean) ** 2 / variances(correlation)).sum() - (sites - 1))

    correlation = (
        0.0 if excess(0) <= 0 else 1.0 if excess(1) >= 0 else scipy.optimize.brentq(excess, 0, 1)
    )
    tau2 = correlation * binomial
    variance = (tau2 + variances(correlation).mean() / sites) * (
        scipy.special.stdtrit(sites - 2, 0.975) / Z
    ) ** 2
    if (strength := binomial / variance - 1) <= 0:
        return tau2, 0.0, 1.0
    low, high = scipy.special.betaincinv(mean * strength, (1 - mean) * strength, [0.025, 0.975])
    return tau2, float(low), float(high)


def _between_sites(values: Floats, variances: Floats) -> float:
    """The restricted likelihood can have several peaks, so each is found, and the highest taken."""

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
    peaks = [
        float(scipy.optimize.brentq(score, grid[i], grid[i + 1], xtol=most * 1e-14)) for i in turns
    ]
    return min([0.0, *peaks], key=deviance)
