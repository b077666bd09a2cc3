"""A text for each of many patients, who share a few different ones."""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from selcp.numerics.arrays import Ints, Mask

_TEXT = pd.StringDtype("pyarrow", na_value=np.nan)


class Texts(NamedTuple):
    """Each patient's code is a position among the `different` texts."""

    different: pa.LargeStringArray
    codes: Ints

    @classmethod
    def of(cls, different: Any, codes: Ints) -> Self:
        return cls(pa.array(different, pa.large_string()), codes)

    @classmethod
    def same(cls, text: str, count: int) -> Self:
        return cls.of([text], np.zeros(count, dtype=np.int64))

    def column(self) -> pd.api.extensions.ExtensionArray:
        return text_column(self.different.take(self.codes))

    def at(self, rows: Mask | Ints | slice) -> "Texts":
        return Texts(self.different, self.codes[rows])

    def replaced(self, rows: Mask | Ints, others: "Texts") -> "Texts":
        codes = self.codes.copy()
        codes[rows] = len(self.different) + others.codes
        return Texts(pa.concat_arrays([self.different, others.different]), codes)

    def then(self, mark: str, more: "Texts") -> "Texts":
        """Each followed by more, with the `mark` between them unless the first is empty."""
        width = max(1, len(more.different))
        codes, pairs = pd.factorize(self.codes * width + more.codes)
        first, second = self.different.take(pairs // width), more.different.take(pairs % width)
        joined = pc.binary_join_element_wise(first, second, pa.scalar(mark, first.type))
        return Texts(pc.if_else(pc.equal(first, ""), second, joined), codes)

    def in_runs(self, lengths: Ints) -> "Texts":
        """Joined, so many at a time."""
        runs = pa.LargeListArray.from_arrays(
            np.append(0, lengths.cumsum()), self.different.take(self.codes)
        )
        joined = pc.binary_join(runs, pa.scalar("", self.different.type))
        return Texts(joined, np.arange(len(lengths)))


def text_column(texts: Any) -> pd.api.extensions.ExtensionArray:
    """Of Arrow's texts, several times more quickly than by `pd.array`."""
    return pd.arrays.ArrowStringArray(texts, dtype=_TEXT)


def texts_by_code(texts: list[str], codes: Ints) -> pd.api.extensions.ExtensionArray:
    """A column of a few different texts. A code of -1 is none."""
    if not all(isinstance(text, str) for text in texts):  # a class may be 0
        return pd.array(texts, object).take(codes, allow_fill=True)
    return Texts.of([None, *texts], codes + 1).column()
