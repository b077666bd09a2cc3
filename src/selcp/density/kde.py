"""Gaussian kernel density estimates, alone and one for each class."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from selcp import limits
from selcp.density.kernel_sums import KernelSums, squared_distances
from selcp.errors import InputError
from selcp.numerics.arrays import Floats, Ints

Scaling = Literal["fixed", "sqrt_n"]
CV_POINTS = 600


def _as_points(values: ArrayLike) -> Floats:
    points = np.asarray(values, dtype=np.float64)
    if points.ndim != 2 or not np.isfinite(points).all():
        raise InputError("a KDE needs a table of finite numbers, with one row for each point")
    return points


def log_kernel_peak(bandwidth: float, dimensions: int) -> float:
    return float(-dimensions * np.log(bandwidth * np.sqrt(2 * np.pi)))


class GaussianKDE:
    """A Gaussian kernel density estimate, which takes linear time in one or two dimensions.

    `bandwidth` is the kernel's standard deviation, and is the same in every direction.

    Examples
    --------
    >>> density = selcp.GaussianKDE(bandwidth=1.0)
    """

    def __init__(self, bandwidth: float = 1.0) -> None:
        self.bandwidth = bandwidth

    def fit(self, X: ArrayLike) -> Self:
        """Estimate the density of the points in `X`, which has one row for each.

        Returns
        -------
        self
            Ready for `score_samples`.

        Examples
        --------
        >>> density = density.fit([[-1.0], [1.0]])
        """
        points = _as_points(X)
        if not (0 < self.bandwidth < np.inf and points.size):
            raise InputError("a KDE needs a positive bandwidth and at least one point")
        self._count, self._dimensions = points.shape
        limits.check_kde_size(self._count, self._dimensions)
        self._sums = KernelSums(points / self.bandwidth)
        return self

    def score_samples(self, X: ArrayLike) -> Floats:
        """The log density at each row of `X`.

        Returns
        -------
        ndarray
            Natural logarithms.

        Examples
        --------
        >>> density.fit([[0.0]]).score_samples([[0.0]]).round(3).tolist()
        [-0.919]
        """
        queries = _as_points(X)
        if queries.shape[1] != self._dimensions:
            raise InputError(f"the KDE has {self._dimensions} columns, not {queries.shape[1]}")
        peak = log_kernel_peak(self.bandwidth, self._dimensions)
        return np.asarray(
            self._sums.log_sums(queries / self.bandwidth) + peak - np.log(self._count)
        )


@dataclass(frozen=True)
class ClassDensities:
    """One KDE for each class, of width `bandwidth`, or `bandwidth / sqrt(n_c)`."""

    points: Floats
    labels: Ints
    class_count: int
    bandwidth: float
    scaling: Scaling

    def width(self, members: int) -> float:
        return self.bandwidth / (members**0.5 if self.scaling == "sqrt_n" else 1)

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.labels, minlength=self.class_count)

    @cached_property
    def _estimates(self) -> dict[int, GaussianKDE]:
        return {
            label: GaussianKDE(self.width(count)).fit(self.points[self.labels == label])
            for label, count in enumerate(self.counts)
            if count
        }

    def log_density(self, queries: Floats) -> Floats:
        densities = np.full((len(queries), self.class_count), -np.inf)
        for label, estimate in self._estimates.items():
            densities[:, label] = estimate.score_samples(queries)
        return densities


def choose_bandwidth(points: Floats, labels: Ints) -> float:
    """The shared bandwidth with the best leave-one-out likelihood within the classes.

    A point's duplicates are left out with it, or tied data would drive the bandwidth to zero.
    A large cohort is thinned, and the choice scaled back at the usual rate.
    """
    dimensions = points.shape[1]
    step = 1 + len(points) // CV_POINTS
    chosen = np.lexsort(points.T)[step // 2 :: step]
    points, labels = points[chosen], labels[chosen]
    spread = float(np.sqrt(points.var(axis=0).mean())) or 1.0
    candidates = spread * np.geomspace(0.02, 3.0, 24)
    likelihood = np.zeros(len(candidates))
    for label in np.unique(labels):
        members = points[labels == label]
        distances = squared_distances(members, members)
        distances[distances == 0] = np.inf
        distances = distances[np.isfinite(distances).any(axis=1)]
        nearest = distances.min(axis=1)
        for position, width in enumerate(candidates):
            terms = np.exp(np.maximum((nearest[:, None] - distances) / (2 * width**2), -60.0))
            held_out = np.log(terms.sum(axis=1)) - nearest / (2 * width**2)
            likelihood[position] += (held_out + log_kernel_peak(width, dimensions)).sum()
    return float(candidates[np.argmax(likelihood)] * step ** (-1 / (dimensions + 4)))
