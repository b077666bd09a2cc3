"""Numbers as people write them: with decimal commas, thousands marks or wide digits."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from selcp.numerics.arrays import Floats, Mask
from selcp.reading.marks import MISSING_MARKS

LARGEST_NUMBER = 1e100  # its square must not overflow
EITHER_WAY = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"
_GAPS = pa.array([*MISSING_MARKS, *(mark.upper() for mark in MISSING_MARKS)], pa.large_string())
_AS_ASCII = str.maketrans("０１２３４５６７８９．，－＋−\u00a0\u202f\u2009’", "0123456789.,-+-   '")


def _number_pattern(decimal: str, thousands: str) -> str:
    whole = rf"([0-9]+|[1-9][0-9]{{0,2}}([{thousands} '][0-9]{{3}})+)"
    return rf"[+-]?({whole}([{decimal}][0-9]*)?|[{decimal}][0-9]+)([eE][+-]?[0-9]+)?"


_WITH_POINT, _WITH_COMMA = _number_pattern(".", ","), _number_pattern(",", ".")


class Numerals:
    """Cells, and which of them are numbers with either decimal mark."""

    _as_point: Mask
    _as_comma: Mask

    def __init__(self, texts: pd.Series) -> None:
        self.texts, cells = texts, pa.array(texts)
        self._plain = _plain_numbers(cells)
        if self._plain:
            mark, values = self._plain
            own, place = ~np.isnan(values), np.array(pc.find_substring(cells, mark))
            either = own & (place < 0)
            thousands = own & (place > 0) & (place == np.array(pc.binary_length(cells)) - 4)
            if thousands.any():
                either[thousands] = _fits(texts[thousands], EITHER_WAY)
            self._as_point, self._as_comma = (own, either) if mark == "." else (either, own)
            doubtful = either & thousands
        else:
            self._as_point, self._as_comma = _fits(texts, _WITH_POINT), _fits(texts, _WITH_COMMA)
            doubtful = _fits(texts, EITHER_WAY)
        self.unclear: Mask = doubtful  # such as 1,234, which is about one or about a thousand
        self.is_number = self._as_point | self._as_comma

    @property
    def marks(self) -> set[str]:
        """The decimal marks that some cell leaves no doubt about."""
        only = {".": self._as_point & ~self._as_comma, ",": self._as_comma & ~self._as_point}
        return {mark for mark, cells in only.items() if cells.any()}

    def values(self, decimal: str | None) -> Floats:
        """NaN where there is no number. `decimal` settles the unclear cells."""
        if self._plain and (self._plain[0] == (decimal or ".") or not self.unclear.any()):
            return self._plain[1]
        use_comma = self._as_comma & (~self._as_point | (decimal == ","))
        use_point = self._as_point & ~use_comma
        values = np.full(len(self.texts), np.nan)
        for cells, thousands in (use_comma, "[. ']"), (use_point, "[, ']"):
            if cells.any():
                plain = self.texts[cells].str.replace(thousands, "", regex=True)
                values[cells] = plain.str.replace(",", ".").astype("float64[pyarrow]")
        values[np.abs(values) > LARGEST_NUMBER] = np.nan
        return values


def _plain_numbers(cells: pa.Array) -> tuple[str, Floats] | None:
    """The decimal mark and the values, if every cell can be cast with it, as nearly always.

    The patterns alone would take a third of the time that scoring a large file does.
    """
    cells = pc.if_else(pc.is_in(cells, _GAPS), None, cells)
    for mark in ".,":
        with suppress(pa.ArrowInvalid):
            values = np.array(cells.cast(pa.float64()))
            return mark, np.where(np.abs(values) > LARGEST_NUMBER, np.nan, values)
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "?"), ",", ".")
    return None


def with_ascii_digits(texts: pd.Series) -> pd.Series:
    return texts if texts.str.isascii().all() else texts.str.translate(_AS_ASCII)


def _fits(texts: pd.Series, pattern: str) -> Mask:
    return np.array(texts.str.fullmatch(pattern), dtype=bool)
