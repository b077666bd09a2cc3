"""Numbers as people write them: with decimal commas, thousands marks or wide digits."""

import re
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from selcp.numerics.arrays import Floats, Mask
from selcp.reading.cell_bytes import chunks_of, may_go_beyond_ascii, may_hold
from selcp.reading.marks import MISSING_MARKS

LARGEST_NUMBER = 1e100  # its square must not overflow
EITHER_WAY = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"
_TOP_CELLS = 200
_GAPS = pa.array([*MISSING_MARKS, *(mark.upper() for mark in MISSING_MARKS)], pa.large_string())
_AS_ASCII = str.maketrans("０１２３４５６７８９．，－＋−\u00a0\u202f\u2009’", "0123456789.,-+-   '")


def _number_pattern(decimal: str, thousands: str) -> str:
    whole = rf"([0-9]+|[1-9][0-9]{{0,2}}([{thousands} '][0-9]{{3}})+)"
    return rf"[+-]?({whole}([{decimal}][0-9]*)?|[{decimal}][0-9]+)([eE][+-]?[0-9]+)?"


_WITH_POINT, _WITH_COMMA = _number_pattern(".", ","), _number_pattern(",", ".")


def with_ascii_digits(texts: pd.Series) -> pd.Series:
    return texts.str.translate(_AS_ASCII) if may_go_beyond_ascii(texts) else texts


class Numerals:
    """Cells, and which of them are numbers with either decimal mark.

    Most columns hold only plain numbers, all with the `plain_mark`, and need no pattern.
    """

    def __init__(self, texts: pd.Series) -> None:
        self.texts = texts
        self.plain_mark, self._plain = _plain_numbers(texts)

    @cached_property
    def _as_point(self) -> Mask:
        return _fits(self.texts, _WITH_POINT)

    @cached_property
    def _as_comma(self) -> Mask:
        return _fits(self.texts, _WITH_COMMA)

    @property
    def is_number(self) -> Mask:
        return self._as_point | self._as_comma if self._plain is None else ~np.isnan(self._plain)

    @property
    def marks(self) -> set[str]:
        """The decimal marks that some cell leaves no doubt about."""
        if self._plain is not None:
            return {self.plain_mark} if self.plain_mark else set()
        return _marks_shown(self._as_point, self._as_comma)

    @cached_property
    def unclear(self) -> Mask:
        """Cells such as 1,234, which is about one or about a thousand."""
        if self._plain is not None:
            no_marks = np.zeros(len(self.texts), dtype=bool)
            return _fits(self.texts, EITHER_WAY) if self.plain_mark else no_marks
        unclear = self._as_point & self._as_comma
        unclear[unclear] = _fits(self.texts[unclear], EITHER_WAY)
        return unclear

    def values(self, decimal: str | None) -> Floats:
        """NaN where there is no number. `decimal` settles the unclear cells."""
        if self._plain is not None and self.plain_mark in (None, decimal or "."):
            return self._plain
        use_comma = self._as_comma & (~self._as_point | (decimal == ","))
        use_point = self._as_point & ~use_comma
        values = np.full(len(self.texts), np.nan)
        for cells, thousands, mark in (use_comma, "[. ']", ","), (use_point, "[, ']", "."):
            if cells.any():
                values[cells] = _floats(self.texts[cells], thousands, mark)
        values[np.abs(values) > LARGEST_NUMBER] = np.nan
        return values


def _plain_numbers(texts: pd.Series) -> tuple[str | None, Floats | None]:
    """The mark that the first cells show, and the values if all can be cast with it."""
    if len(texts) <= _TOP_CELLS:
        return None, None
    top = texts.iloc[:_TOP_CELLS]
    as_point, as_comma = _fits(top, _WITH_POINT), _fits(top, _WITH_COMMA)
    others = top[~as_point & ~as_comma]
    if not others.str.lower().isin(MISSING_MARKS).all():
        return None, None
    mark = min(_marks_shown(as_point, as_comma), default=None)
    if mark != "." and may_hold(texts, "."):
        return None, None
    try:
        values = np.concatenate([_cast(chunk, mark) for chunk in chunks_of(texts)])
    except pa.ArrowInvalid:
        return None, None
    values[np.abs(values) > LARGEST_NUMBER] = np.nan
    return mark, values


def _cast(cells: pa.Array, mark: str | None) -> Floats:
    if mark == ",":
        cells = pc.replace_substring(cells, ",", ".")
    try:
        return _cast_around(cells, pc.equal(cells, ""))
    except pa.ArrowInvalid:  # only then is the slower search for every mark worth it
        return _cast_around(cells, pc.is_in(cells, _GAPS))


def _cast_around(cells: pa.Array, gaps: pa.Array) -> Floats:
    cells = pc.if_else(gaps, None, cells) if gaps.true_count else cells
    return np.asarray(cells.cast(pa.float64()).to_numpy(zero_copy_only=False))


def _marks_shown(as_point: Mask, as_comma: Mask) -> set[str]:
    only = {".": as_point & ~as_comma, ",": as_comma & ~as_point}
    return {mark for mark, cells in only.items() if cells.any()}


def _fits(texts: pd.Series, pattern: str) -> Mask:
    if len(texts) <= _TOP_CELLS:  # Arrow compiles the pattern anew, which takes longer than these
        return np.array([bool(re.fullmatch(pattern, text)) for text in texts.tolist()], dtype=bool)
    return np.array(texts.str.fullmatch(pattern), dtype=bool)


def _floats(texts: pd.Series, thousands: str, decimal: str) -> Floats:
    plain = texts.str.replace(thousands, "", regex=True)
    plain = plain.str.replace(",", ".") if decimal == "," else plain
    return np.asarray(plain.astype("float64[pyarrow]"), dtype=np.float64)
