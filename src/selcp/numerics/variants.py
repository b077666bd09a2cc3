"""Several variants of each row of a model matrix, which differ only where the row has gaps."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from selcp.numerics.arrays import Codes, Floats, Ints, Mask, project


class Change(NamedTuple):
    """Some terms of some `rows`. Each variant's code is its row in `terms`.

    That row, times any size, is the change in those terms, and times `to_inputs` the change in the
    matrix. The variants of a row may share one code, or one size.
    """

    rows: Ints
    codes: Codes
    terms: Floats
    to_inputs: Floats
    sizes: Floats | None = None


@dataclass(frozen=True)
class Variants:
    """`count` variants of each row of `base`. A regression never needs them all written out."""

    base: Floats
    changes: list[Change]
    count: int

    def linear(self, slopes: Floats) -> Floats:
        """Each variant times the slopes: by column of slopes, row and variant."""
        return self._combined(project(self.base, slopes), slopes, np.asarray, np.add)

    def odds(self, intercepts: Floats, slopes: Floats) -> Floats:
        """The exponential of that with the intercepts.

        Without sizes, it is a product of far fewer exponentials.
        """

        def ratio(effects: Floats) -> Floats:
            return np.asarray(np.exp(effects.clip(-300, 300, out=effects), out=effects))

        start = intercepts + self.base @ slopes
        if any(change.sizes is not None for change in self.changes):
            return ratio(self._combined(start, slopes, np.asarray, np.add))
        with np.errstate(over="ignore"):
            odds = self._combined(start, slopes, ratio, np.multiply)
        return odds.clip(1e-130, 1e130, out=odds)

    def _combined(
        self, start: Floats, slopes: Floats, part: Callable[[Floats], Floats], combine: np.ufunc
    ) -> Floats:
        total = np.repeat(part(start.T)[:, :, None], self.count, axis=2)
        for rows, codes, terms, to_inputs, sizes in self.changes:
            is_run = rows[-1] - rows[0] < len(rows)  # a slice needs no copy
            where = slice(rows[0], rows[-1] + 1) if is_run else rows
            codes = codes.astype(np.intp)  # once, and not in each `take`
            for own, parts in zip(total, part(project(terms, to_inputs @ slopes).T), strict=True):
                some, changed = own[where], parts.take(codes)
                own[where] = combine(some, changed if sizes is None else changed * sizes, out=some)
        return total

    def within(self, span: slice) -> Self:
        """Of those rows."""
        changes = []
        for rows, codes, terms, to_inputs, sizes in self.changes:
            if len(rows[own := slice(*rows.searchsorted([span.start, span.stop]))]):
                some = None if sizes is None else sizes[own]
                changes.append(Change(rows[own] - span.start, codes[own], terms, to_inputs, some))
        return replace(self, base=self.base[span], changes=changes)

    def matrix(self, rows: Ints, picks: Ints) -> Floats:
        """Of one variant of each of these rows, which may repeat."""
        matrix = self.base[rows]
        for changed, codes, terms, to_inputs, sizes in self.changes:
            places = np.full(len(self.base), -1)
            places[changed] = np.arange(len(changed))
            own, shape = np.flatnonzero(places[rows] >= 0), (len(changed), self.count)
            cells = places[rows[own]], picks[own]
            change = terms[np.broadcast_to(codes, shape)[cells]] @ to_inputs
            if sizes is not None:
                change *= np.broadcast_to(sizes, shape)[cells][:, None]
            matrix[own] += change
        return matrix

    def distinct(self) -> tuple[Ints, Ints, Ints]:
        """The rows and picks of each row's different variants, and every variant's place there."""
        # Different variants have different sums under arbitrary slopes.
        slopes = np.random.default_rng(0).random((self.base.shape[1], 1))
        sums = self._combined(np.zeros((len(self.base), 1)), slopes, np.asarray, np.add)[0]
        order, places = sums.argsort(axis=1), np.empty(sums.shape, dtype=np.int64)
        is_new = np.diff(np.take_along_axis(sums, order, 1), prepend=-np.inf) > 0
        np.put_along_axis(places, order, is_new.cumsum().reshape(sums.shape) - 1, 1)
        return np.nonzero(is_new)[0], order[is_new], places

    def keeping(self, columns: Mask) -> Self:
        changes = [one._replace(to_inputs=one.to_inputs[:, columns]) for one in self.changes]
        return replace(self, base=self.base[:, columns], changes=changes)
