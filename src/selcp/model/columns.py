"""The columns of a table of answers. Patients share few texts, so those are kept as codes."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from selcp.conformal.answers import Coded
from selcp.numerics.arrays import Array, Ints, Mask

Columns = dict[str, Any]
"""Each is `Coded`, or an array of NumPy or pandas."""


def constant(text: str, count: int) -> Coded:
    return Coded([text], np.zeros(count, dtype=np.int32))


def overlaid(column: Coded, rows: Mask, texts: Array | list[str]) -> Coded:
    """With those `texts` in place of what the `rows` held."""
    if not rows.any():
        return column
    codes, (positions, seen) = column.codes.copy(), pd.factorize(np.asarray(texts, dtype=object))
    codes[rows] = len(column.texts) + positions
    return Coded([*column.texts, *seen], codes)


def gathered(pieces: Iterable[tuple[Ints, Columns]], count: int) -> Columns:
    """Columns of `count` rows, from pieces with their rising positions. Other rows are empty."""
    whole: Columns = {}
    for positions, piece in pieces:
        if len(positions) == count:
            return piece
        whole = whole or {name: _empty_like(column, count) for name, column in piece.items()}
        for name, column in piece.items():
            if isinstance(column, Coded):
                texts, codes = whole[name]
                codes[positions] = np.where(column.codes < 0, -1, column.codes + len(texts))
                texts.extend(column.texts)
            else:
                whole[name][positions] = column
    return whole


def _empty_like(column: Any, count: int) -> Any:
    if isinstance(column, Coded):
        return Coded([], np.full(count, -1, dtype=np.int32))
    return pd.api.extensions.take(column[:0], np.array([-1]), allow_fill=True).repeat(count)


def with_room_for_gaps(column: Any) -> Any:
    """Whole numbers and truth values keep their type in rows that have no answer."""
    masked = {"b": pd.arrays.BooleanArray, "i": pd.arrays.IntegerArray}
    if isinstance(column, np.ndarray) and column.dtype.kind in masked:
        return masked[column.dtype.kind](column, np.zeros(len(column), dtype=bool))
    return column


def as_frame(columns: Columns, index: Any = None, *, categorical: bool = False) -> pd.DataFrame:
    """`categorical` keeps the codes, which is quicker for a table that is only written out."""
    decode = _categorical if categorical else _text
    decoded = {name: decode(c) if isinstance(c, Coded) else c for name, c in columns.items()}
    return pd.DataFrame(decoded, index, copy=False)


def _text(column: Coded) -> Any:
    """Arrow keeps class names that are text, far faster than a Python object for each row."""
    kind = "str" if all(isinstance(text, str) for text in column.texts) else object
    if len(column.codes) < len(column.texts) + 100:  # quicker
        return pd.array([column.texts[c] if c >= 0 else np.nan for c in column.codes], kind)
    return pd.array(column.texts, kind).take(column.codes, allow_fill=True)


def _categorical(column: Coded) -> pd.Categorical:
    codes, texts = pd.factorize(pd.array(column.texts, "str"))
    narrow = np.append(codes, -1).astype(np.min_scalar_type(-len(codes) - 1))
    return pd.Categorical.from_codes(narrow[column.codes], texts, validate=False)
