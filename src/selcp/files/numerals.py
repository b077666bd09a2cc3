"""Numbers as people write them: with decimal commas, thousands marks or wide digits."""

from functools import cached_property

import numpy as np
import pandas as pd

from selcp.stats.arrays import Floats, Mask

LARGEST_NUMBER = 1e100  # its square must not overflow
EITHER_WAY = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"
_AS_ASCII = str.maketrans("０１２３４５６７８９．，－＋−\u00a0\u202f\u2009’", "0123456789.,-+-   '")


def _number_pattern(decimal: str, thousands: str) -> str:
    whole = rf"([0-9]+|[1-9][0-9]{{0,2}}([{thousands} '][0-9]{{3}})+)"
    return rf"[+-]?({whole}([{decimal}][0-9]*)?|[{decimal}][0-9]+)([eE][+-]?[0-9]+)?"


_WITH_POINT, _WITH_COMMA = _number_pattern(".", ","), _number_pattern(",", ".")


def with_ascii_digits(texts: pd.Series) -> pd.Series:
    return texts if texts.str.isascii().all() else texts.str.translate(_AS_ASCII)


class Numerals:
    """Cells, and which of them are numbers with either decimal mark."""

    def __init__(self, texts: pd.Series) -> None:
        self.texts = texts
        self._as_point, self._as_comma = _fits(texts, _WITH_POINT), _fits(texts, _WITH_COMMA)

    @property
    def is_number(self) -> Mask:
        return self._as_point | self._as_comma

    @property
    def marks(self) -> set[str]:
        """The decimal marks that some cell leaves no doubt about."""
        only = {".": self._as_point & ~self._as_comma, ",": self._as_comma & ~self._as_point}
        return {mark for mark, cells in only.items() if cells.any()}

    @cached_property
    def unclear(self) -> Mask:
        """Cells such as 1,234, which is about one or about a thousand."""
        unclear = self._as_point & self._as_comma
        unclear[unclear] = _fits(self.texts[unclear], EITHER_WAY)
        return unclear

    def values(self, decimal: str | None) -> Floats:
        """NaN where there is no number. `decimal` settles the unclear cells."""
        use_comma = self._as_comma & (~self._as_point | (decimal == ","))
        use_point = self._as_point & ~use_comma
        values = np.full(len(self.texts), np.nan)
        values[use_comma] = _floats(self.texts[use_comma], "[. ']", ",")
        values[use_point] = _floats(self.texts[use_point], "[, ']", ".")
        values[np.abs(values) > LARGEST_NUMBER] = np.nan
        return values


def _fits(texts: pd.Series, pattern: str) -> Mask:
    return np.array(texts.str.fullmatch(pattern), dtype=bool)


def _floats(texts: pd.Series, thousands: str, decimal: str) -> Floats:
    plain = texts.str.replace(thousands, "", regex=True)
    plain = plain.str.replace(",", ".") if decimal == "," else plain
    return np.asarray(plain.astype("float64[pyarrow]"), dtype=np.float64)
