"""The columns of a table of answers. Patients share few texts, so those are kept as codes."""

from typing import Any

import numpy as np
import pandas as pd

from selcp.conformal.answers import Coded
from selcp.numerics.arrays import Array, Ints, Mask

Columns = dict[str, Any]
"""Each is `Coded`, or an array of NumPy or pandas."""


def constant(text: str, count: int) -> Coded:
    return Coded([text], np.zeros(count, dtype=np.int64))


def overlaid(column: Coded, rows: Mask, texts: Array | list[str]) -> Coded:
    """With those `texts` in place of what the `rows` held."""
    if not rows.any():
        return column
    codes, (positions, seen) = column.codes.copy(), pd.factorize(np.asarray(texts, dtype=object))
    codes[rows] = len(column.texts) + positions
    return Coded([*column.texts, *seen], codes)


def spread(columns: Columns, present: Mask) -> Columns:
    """Over more rows, of which the others are empty."""
    if present.all():
        return columns
    positions = np.where(present, np.cumsum(present) - 1, -1)
    return {name: _take(column, positions) for name, column in columns.items()}


def _take(column: Any, positions: Ints) -> Any:
    if isinstance(column, Coded):
        return Coded(column.texts, np.append(column.codes, -1)[positions])
    return pd.api.extensions.take(column, positions, allow_fill=True)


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
