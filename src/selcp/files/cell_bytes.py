"""Questions about a whole column, asked of its bytes: many times faster than cell by cell.

A slice shares the bytes of the column that it came from, so an answer can err towards "may".
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from selcp.stats.arrays import Array


def chunks_of(texts: pd.Series) -> list[pa.Array]:
    return list(pa.chunked_array(pa.array(texts)).chunks)


def may_go_beyond_ascii(texts: pd.Series) -> bool:
    return any(codes.max(initial=0) > 127 for codes in _bytes(texts))


def may_hold(texts: pd.Series, character: str) -> bool:
    return any(ord(character) in codes for codes in _bytes(texts))


def _bytes(texts: pd.Series) -> Iterator[Array]:
    return (np.frombuffer(chunk.buffers()[2] or b"", np.uint8) for chunk in chunks_of(texts))
