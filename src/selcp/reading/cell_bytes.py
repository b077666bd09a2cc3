"""Looking at a column's bytes as one, which is many times faster than cell by cell.

A slice shares the bytes of the column that it came from, so an answer can err towards "may".
"""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from selcp.numerics.arrays import Array


def chunks_of(texts: pd.Series) -> list[pa.Array]:
    return _chunks(pa.array(texts))


def may_go_beyond_ascii(texts: pd.Series) -> bool:
    return any(_bytes(chunk).max(initial=0) > 127 for chunk in chunks_of(texts))


def may_hold(texts: pd.Series, character: str) -> bool:
    return any(ord(character) in _bytes(chunk) for chunk in chunks_of(texts))


def lowered(texts: pd.Series) -> pd.Series:
    if may_go_beyond_ascii(texts):
        return texts.str.lower()
    return pd.Series(pc.ascii_lower(pa.array(texts)), dtype="str")


def stripped(texts: pa.Array | pa.ChunkedArray) -> pa.ChunkedArray:
    # As signed numbers, the bytes of every kind of white space are at most that of a space.
    chunks = [
        pc.utf8_trim_whitespace(chunk)
        if _bytes(chunk).view(np.int8).min(initial=127) <= ord(" ")
        else chunk
        for chunk in _chunks(texts)
    ]
    return pa.chunked_array(chunks, texts.type)


def _chunks(texts: pa.Array | pa.ChunkedArray) -> list[pa.Array]:
    return list(texts.chunks) if isinstance(texts, pa.ChunkedArray) else [texts]


def _bytes(chunk: pa.Array) -> Array:
    return np.frombuffer(chunk.buffers()[2] or b"", np.uint8)
