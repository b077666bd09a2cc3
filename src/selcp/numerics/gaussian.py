"""A multivariate normal with gaps: its fit by EM, and each row's gaps given the rest of it.

All work is on the precision matrix's block of gaps. Rows with one pattern of gaps share a solve,
and patterns of one size are solved in a stack.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from selcp.numerics.arrays import Floats, Ints, Mask, row_blocks

SETTLED, MOST_ITERATIONS = 0.001, 500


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
        # The last row is the one that pads.
        self._scores = np.vstack([np.where(self.missing, 0.0, scores), np.zeros(scores.shape[1])])
        self._known = np.vstack([~self.missing, np.zeros(scores.shape[1])])
        self._gapped = np.flatnonzero(self.missing.any(axis=0))
        self._stacks = list(_stacks(self.missing, drawn))

    def given_the_rest(self, model: Gaussian) -> tuple[Floats, list[Floats]]:
        """The rows with each gap at its conditional mean, and each stack's covariances."""
        precision = np.linalg.inv(model.covariance)
        centred, pull = self._scores - self._known * model.mean, np.empty_like(self._scores)
        pull[:, self._gapped] = -(centred @ precision[:, self._gapped])
        covariances = [np.linalg.inv(precision[stack.block]) for stack in self._stacks]
        for stack, covariance in zip(self._stacks, covariances, strict=True):
            centred[stack.cells] = pull[stack.cells] @ covariance
        centred += model.mean
        return centred[:-1], covariances

    def draws(
        self, model: Gaussian, count: int, noise: Callable[[Ints, int], Floats]
    ) -> tuple[Floats, list[Floats]]:
        """The conditional means, and for each column that is drawn, `count` draws of each gap.

        `noise` is given some patterns' gaps and their number of rows. It returns standard normal
        numbers by pattern, row, gap and draw.
        """
        (means, covariances), missing = self.given_the_rest(model), self.missing[:, : self._drawn].T
        places = np.full((self._drawn, len(self._scores)), -1)
        places[:, :-1][missing] = np.arange(missing.sum())
        found = np.empty((missing.sum() + 1, count))
        for stack, covariance in zip(self._stacks, covariances, strict=True):
            if first := stack.drawn:
                gaps, roots = (
                    stack.gaps[:, :first],
                    np.linalg.cholesky(covariance[:, :first, :first]),
                )
                spread = roots[:, None] @ noise(gaps, stack.rows.shape[1])
                found[places[gaps[:, None, :], stack.rows[:, :, None]]] = spread
        found[:-1] += means[:, : self._drawn].T[missing][:, None]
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


def _stacks(missing: Mask, drawn: int) -> Iterator[_Stack]:
    if not missing.any():
        return
    packed = np.ascontiguousarray(np.packbits(missing, axis=1))
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    order = np.argsort(keys, kind="stable")
    starts = np.flatnonzero(np.append(True, keys[order[1:]] != keys[order[:-1]]))
    counts, patterns = np.diff(starts, append=len(order)), missing[order[starts]]
    # Patterns with about as many rows go together, so that little is padding.
    kinds = np.column_stack([patterns.sum(1), patterns[:, :drawn].sum(1), np.log2(counts) // 2])
    for kind in np.unique(kinds[kinds[:, 0] > 0], axis=0):
        alike, size = np.flatnonzero((kinds == kind).all(axis=1)), int(kind[0])
        for some in (alike[span] for span in row_blocks(len(alike), size**2)):
            places = np.arange(counts[some].max())
            rows = order.take(starts[some, None] + places, mode="clip")
            gaps = np.nonzero(patterns[some])[1].reshape(-1, size)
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
