"""Several variants of each row of a model matrix, which differ only where the row has gaps."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from selcp.numerics.arrays import Codes, Floats, Ints, Mask, project


class Change(NamedTuple):
    """Some terms of some `rows`. Each variant's code is its row in `terms`.

    That row is the change in those terms, and times `to_inputs` the change in the matrix.
    """

    rows: Ints
    codes: Codes
    terms: Floats
    to_inputs: Floats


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
        """The exponential of that with the intercepts, as a product of far fewer exponentials."""

        def ratio(effects: Floats) -> Floats:
            return np.asarray(np.exp(effects.clip(-300, 300)))

        with np.errstate(over="ignore"):
            odds = self._combined(intercepts + self.base @ slopes, slopes, ratio, np.multiply)
        return odds.clip(1e-130, 1e130, out=odds)

    def _combined(
        self, start: Floats, slopes: Floats, part: Callable[[Floats], Floats], combine: np.ufunc
    ) -> Floats:
        total = np.repeat(part(start.T)[:, :, None], self.count, axis=2)
        for rows, codes, terms, to_inputs in self.changes:
            is_run = rows[-1] - rows[0] < len(rows)  # a slice needs no copy
            where = slice(rows[0], rows[-1] + 1) if is_run else rows
            for own, parts in zip(total, part(project(terms, to_inputs @ slopes).T), strict=True):
                some = own[where]
                own[where] = combine(some, parts.take(codes), out=some)
        return total

    def within(self, span: slice) -> Self:
        """Of those rows."""
        changes = []
        for rows, codes, *rest in self.changes:
            if len(rows[own := slice(*rows.searchsorted([span.start, span.stop]))]):
                changes.append(Change(rows[own] - span.start, codes[own], *rest))
        return replace(self, base=self.base[span], changes=changes)

    def chosen(self, picks: Ints) -> Floats:
        """The matrix of one variant of each row."""
        matrix = self.base.copy()
        for rows, codes, terms, to_inputs in self.changes:
            matrix[rows] += terms[codes[np.arange(len(rows)), picks[rows]]] @ to_inputs
        return matrix

    def matrix(self) -> Floats:
        """Of every variant, with those of one row together."""
        matrix = np.repeat(self.base[:, None], self.count, axis=1)
        for rows, codes, terms, to_inputs in self.changes:
            matrix[rows] += (terms @ to_inputs)[codes]
        return matrix.reshape(-1, self.base.shape[1])

    def keeping(self, columns: Mask) -> Self:
        changes = [one._replace(to_inputs=one.to_inputs[:, columns]) for one in self.changes]
        return replace(self, base=self.base[:, columns], changes=changes)
