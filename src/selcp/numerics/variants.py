"""Several variants of each row of a model matrix, which differ only where the row has gaps."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from selcp.numerics.arrays import Floats, Ints, Mask


class Change(NamedTuple):
    """Some terms of some `rows`. Each variant's code is its row in `terms`.

    That row is the change in those terms, and times `to_inputs` the change in the matrix.
    """

    rows: Ints
    codes: Ints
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
        total = np.repeat((self.base @ slopes).T[:, :, None], self.count, axis=2)
        for rows, codes, terms, to_inputs in self.changes:
            for own, effects in zip(total, (terms @ (to_inputs @ slopes)).T, strict=True):
                own[rows] += effects.take(codes)
        return total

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
