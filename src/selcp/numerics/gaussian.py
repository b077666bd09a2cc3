"""A multivariate normal with gaps: its fit by EM, and each row's gaps given the rest of it.

All work is on the precision matrix's block of gaps. Rows with one pattern of gaps share a solve,
and patterns of one size are solved in a stack.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from selcp.numerics.arrays import Codes, Floats, Ints, Mask, row_blocks

SETTLED, MOST_ITERATIONS = 0.001, 500
# A drawn score is a cell of a grid, with this many to a unit, out to 4 on each side.
_CELLS, _FARTHEST = 256, 4
CELL_MIDDLES = (np.arange(2 * _FARTHEST * _CELLS) + 0.5) / _CELLS - _FARTHEST


class Gaussian(NamedTuple):
    mean: Floats
    covariance: Floats

    def of_first(self, count: int) -> "Gaussian":
        return Gaussian(self.mean[:count], self.covariance[:count, :count])


class _Stack(NamedTuple):
    """Some patterns, each with its `gaps` and `rows`. Short lists of rows are padded with -1.

    The first `drawn` gaps of each are those that get draws.
    """

    gaps: Ints
    rows: Ints
    drawn: int

    @property
    def cells(self) -> tuple[Ints, Ints]:
        return self.rows[:, :, None], self.gaps[:, None, :]

    @property
    def block(self) -> tuple[Ints, Ints]:
        return self.gaps[:, :, None], self.gaps[:, None, :]


class Incomplete:
    """Rows of scores with NaN at their gaps, of which the first `drawn` columns can be drawn."""

    def __init__(self, scores: Floats, drawn: int = 0) -> None:
        self.missing, self._drawn = np.isnan(scores), drawn
        self._scores = np.zeros((scores.shape[1], len(scores) + 1)).T  # the last row pads
        self._scores[:-1] = scores
        self._gapped = np.flatnonzero(self.missing.any(axis=0))
        for column in self._gapped:
            self._scores[:-1, column][self.missing[:, column]] = 0.0
        self._stacks = list(_stacks(self.missing[:, self._gapped], self._gapped, drawn))

    def given_the_rest(self, model: Gaussian) -> tuple[Floats, list[Floats]]:
        """The rows with each gap at its conditional mean, and each stack's covariances."""
        precision = np.linalg.inv(model.covariance)
        filled, pull = self._scores.copy(order="F"), np.empty_like(self._scores)
        of_gaps = precision[:, self._gapped]
        pull[:, self._gapped] = model.mean @ of_gaps - self._scores @ of_gaps
        covariances = [np.linalg.inv(precision[stack.block]) for stack in self._stacks]
        for stack, covariance in zip(self._stacks, covariances, strict=True):
            filled[stack.cells] = pull[stack.cells] @ covariance
        return filled[:-1], covariances

    def draws(
        self, model: Gaussian, count: int, noise: Callable[[Ints, int], Floats]
    ) -> tuple[Floats, list[Codes]]:
        """The conditional means, and for each column that is drawn, `count` draws of each gap, as
        positions in `CELL_MIDDLES`.

        `noise` is given some patterns' gaps and their number of rows. It returns standard normal
        numbers by pattern, row, gap and draw.
        """
        (means, covariances), missing = self.given_the_rest(model), self.missing[:, : self._drawn].T
        # Rows may share their spread about the mean, so each gap has the place of its own.
        spreads, places = [np.empty((0, count))], np.empty((self._drawn, len(self._scores)), int)
        start = 0
        for stack, covariance in zip(self._stacks, covariances, strict=True):
            if first := stack.drawn:
                gaps = stack.gaps[:, :first]
                roots = np.linalg.cholesky(covariance[:, :first, :first]) * _CELLS
                spread = roots[:, None] @ noise(gaps, stack.rows.shape[1])
                spreads.append(np.floor(spread, out=spread).reshape(-1, count))
                own = start + np.arange(len(spreads[-1])).reshape(spread.shape[:3])
                places[gaps[:, None, :], stack.rows[:, :, None]] = own
                start += own.size
        found = np.concatenate(spreads, dtype=np.int16, casting="unsafe")
        found = found.take(places[:, :-1][missing], axis=0)
        centres = means[:, : self._drawn].T[missing].clip(-100, 100) + _FARTHEST
        found += np.rint(centres * _CELLS).astype(np.int16)[:, None]
        found.clip(np.int16(0), np.int16(len(CELL_MIDDLES) - 1), out=found)
        return means, np.split(found, missing.sum(axis=1).cumsum())[:-1]

    def expected_moments(self, model: Gaussian, weights: Floats) -> tuple[Floats, Floats]:
        """The weighted sums of the rows and of their outer products: the E step."""
        (filled, covariances), padded = self.given_the_rest(model), np.append(weights, 0.0)
        total = weights @ filled
        filled *= np.sqrt(weights)[:, None]
        products = filled.T @ filled
        for stack, covariance in zip(self._stacks, covariances, strict=True):
            np.add.at(products, stack.block, covariance * padded[stack.rows].sum(1)[:, None, None])
        return total, products


def _stacks(missing: Mask, columns: Ints, drawn: int) -> Iterator[_Stack]:
    """`missing` has only these `columns`."""
    if not missing.any():
        return
    packed = np.packbits(missing, axis=1)
    order = np.lexsort(packed.T[::-1])
    starts = np.flatnonzero(np.append(True, (packed[order[1:]] != packed[order[:-1]]).any(axis=1)))
    counts, patterns = np.diff(starts, append=len(order)), missing[order[starts]]
    sizes = patterns.sum(axis=1), patterns[:, columns < drawn].sum(axis=1)
    # Patterns with about as many rows go together, so that little is padding.
    kinds = np.column_stack([*sizes, np.log2(counts) // 2])
    for kind in np.unique(kinds[kinds[:, 0] > 0], axis=0):
        alike, size = np.flatnonzero((kinds == kind).all(axis=1)), int(kind[0])
        for some in (alike[span] for span in row_blocks(len(alike), size**2)):
            places = np.arange(counts[some].max())
            rows = order.take(starts[some, None] + places, mode="clip")
            gaps = columns[np.nonzero(patterns[some])[1]].reshape(-1, size)
            yield _Stack(gaps, np.where(places < counts[some, None], rows, -1), int(kind[1]))


class GaussianFit:
    """EM for standardised scores, with a ridge worth one patient towards independence."""

    def __init__(self, scores: Floats) -> None:
        self._has_gap = np.asarray(np.isnan(scores).any(axis=1))
        self._complete, self._rest = scores[~self._has_gap], Incomplete(scores[self._has_gap])

    def fit(self, weights: Floats | None = None, start: Gaussian | None = None) -> Gaussian:
        weights = np.ones(len(self._has_gap)) if weights is None else weights
        count, prior = weights.sum(), np.eye(self._complete.shape[1])
        scaled = self._complete * np.sqrt(weights[~self._has_gap])[:, None]
        fixed_total, fixed_products = weights[~self._has_gap] @ self._complete, scaled.T @ scaled
        model, weights = start or Gaussian(np.zeros(len(prior)), prior), weights[self._has_gap]
        for _ in range(MOST_ITERATIONS):
            total, products = self._rest.expected_moments(model, weights)
            mean = (fixed_total + total) / count
            spread = fixed_products + products - count * np.outer(mean, mean)
            before, model = model, Gaussian(mean, (spread + prior) / (count + 1))
            moves = np.append(model.covariance - before.covariance, model.mean - before.mean)
            if not len(weights) or np.abs(moves).max(initial=0) < SETTLED:
                break
        return model
