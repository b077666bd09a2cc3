"""One column of a Gaussian copula: from its values to normal scores, and back."""

from dataclasses import dataclass, field
from functools import cached_property
from statistics import NormalDist

import numpy as np

from selcp.limits import FEWEST_SHOWN
from selcp.numerics.arrays import Codes, Floats, Ints, count_below
from selcp.numerics.gaussian import CELL_MIDDLES

_NORMAL = NormalDist()
# A number's bins are a tenth of a normal score wide, where it has the patients for that.
_BIN_EDGES = np.array([_NORMAL.cdf(score) for score in np.arange(-35, 36) / 10])
_STEPS = 2**15 - 1  # of a share, as a short integer, which is far quicker to compare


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
        if self.is_scored:
            scores = self._bin_scores[count_below(np.array(self.cuts), column, "right")][None]
        else:
            shares = np.array(self.shares)[1:, None]
            held = column >= self.cuts[0] if self.cuts else column == np.c_[self.values[1:]]
            scores = held - shares
            scores /= np.sqrt(shares * (1 - shares))
        scores[:, np.isnan(column)] = np.nan
        return scores

    def in_proportion(self, means: Floats, uniform: Floats) -> Codes:
        """Positions among `values`, drawn by the conditional `means` of each row's indicators."""
        shares = np.array(self.shares[1:])
        chances = shares + means * np.sqrt(shares * (1 - shares))
        running = np.vstack([1 - chances.sum(axis=1), chances.T]).clip(0).cumsum(axis=0)
        codes = np.zeros((len(means), uniform.shape[-1]), dtype=np.int16)
        steps = (uniform * _STEPS).astype(np.int16)
        for passed in np.rint(running[:-1] / running[-1] * _STEPS).astype(np.int16):
            codes += steps >= passed[:, None]
        return codes

    @cached_property
    def _bin_scores(self) -> Floats:
        """The normal scores of the mid-ranks, standardised, since ties would narrow them."""
        shares = np.array(self.shares)
        scores = normal_quantiles(shares.cumsum() - shares / 2)
        scores -= shares @ scores
        return np.asarray(scores / np.sqrt(shares @ scores**2))

    @cached_property
    def positions(self) -> Ints:
        """Among `values`, of each code that can be drawn. A normal score's code is its cell."""
        if not self.is_scored:
            return np.arange(len(self.values))
        return np.searchsorted(normal_quantiles(np.cumsum(self.shares[:-1])), CELL_MIDDLES)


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
