"""One column of a Gaussian copula: from its values to normal scores, and back."""

from dataclasses import dataclass, field
from functools import cached_property
from statistics import NormalDist

import numpy as np

from selcp.limits import FEWEST_SHOWN
from selcp.numerics.arrays import Floats, Ints

_NORMAL = NormalDist()
# A number's bins are a tenth of a normal score wide, where it has the patients for that.
_BIN_EDGES = np.array([_NORMAL.cdf(score) for score in np.arange(-35, 36) / 10])
# A drawn score finds its bin in a table with this many cells to a unit, out to 4 on each side.
_CELLS, _FARTHEST = 256, 4


def normal_quantiles(shares: Floats) -> Floats:
    return np.array([_NORMAL.inv_cdf(share) for share in shares.tolist()])


@dataclass(frozen=True)
class Margin:
    """The `values` that a gap can take, with their `shares` of the patients, five or more in each.

    A number is cut into bins, of which each later one starts at a cut and each has its median for a
    value. A category has no `cuts`. Its commonest level is first, and takes in the rare ones.
    A category, or a number of two bins, is an indicator for each value after the first.
    """

    values: list[float]
    shares: list[float]
    cuts: list[float] = field(default_factory=list)

    @property
    def is_scored(self) -> bool:
        return len(self.cuts) > 1

    @property
    def width(self) -> int:
        return 1 if self.is_scored else len(self.values) - 1

    def scores(self, column: Floats) -> Floats:
        """`width` rows of mean 0 and variance 1, with NaN at a gap."""
        shares = np.array(self.shares)
        if self.is_scored:
            scores = self._bin_scores[np.searchsorted(self.cuts, column, "right")][None]
        else:
            held = column >= self.cuts[0] if self.cuts else column == np.c_[self.values[1:]]
            scores = (held - shares[1:, None]) / np.sqrt(shares * (1 - shares))[1:, None]
        return np.where(np.isnan(column), np.nan, scores)

    def at_scores(self, scores: Floats) -> Ints:
        """The position among `values` of each drawn normal score."""
        cells = (scores * _CELLS + _FARTHEST * _CELLS).astype(np.intp)
        return self._bins.take(cells, mode="clip")

    def in_proportion(self, means: Floats, uniform: Floats) -> Ints:
        """Positions among `values`, drawn by the conditional `means` of each row's indicators."""
        shares = np.array(self.shares[1:])
        chances = shares + means * np.sqrt(shares * (1 - shares))
        running = np.column_stack([1 - chances.sum(axis=1), chances]).clip(0).cumsum(axis=1)
        codes = np.zeros((len(means), uniform.shape[-1]), dtype=np.uint8)
        for passed in (running[:, :-1] / running[:, -1:]).T:
            codes += uniform > passed[:, None]
        return codes.astype(np.int64)

    @cached_property
    def _bin_scores(self) -> Floats:
        """The normal scores of the mid-ranks, standardised, since ties would narrow them."""
        shares = np.array(self.shares)
        scores = normal_quantiles(shares.cumsum() - shares / 2)
        scores -= shares @ scores
        return np.asarray(scores / np.sqrt(shares @ scores**2))

    @cached_property
    def _bins(self) -> Ints:
        middles = (np.arange(2 * _FARTHEST * _CELLS) + 0.5) / _CELLS - _FARTHEST
        return np.searchsorted(normal_quantiles(np.cumsum(self.shares[:-1])), middles)


def margin_of_number(known: Floats) -> Margin:
    """`known` has one value or more, one for each patient."""
    ordered, count = np.sort(known), len(known)
    at_edges = ordered[(_BIN_EDGES * count).astype(int)]
    starts, ties = [0], (ordered.searchsorted(at_edges), ordered.searchsorted(at_edges, "right"))
    for start in np.union1d(*ties).tolist():
        if min(start - starts[-1], count - start) >= FEWEST_SHOWN:
            starts.append(start)
    sizes = np.diff(starts, append=count)
    medians, cuts = ordered[starts + sizes // 2], ordered[starts[1:]]
    return Margin(medians.tolist(), (sizes / count).tolist(), cuts.tolist())


def margin_of_category(known: Floats) -> Margin:
    """An indicator of a few patients would give away their other values, through the covariance."""
    counts = np.bincount(known.astype(int))
    order = np.argsort(-counts, kind="stable")
    levels = order[: max(1, (counts >= FEWEST_SHOWN).sum())]
    shares = counts[levels[1:]] / len(known)
    return Margin(levels.astype(float).tolist(), [1 - float(shares.sum()), *shares.tolist()])
