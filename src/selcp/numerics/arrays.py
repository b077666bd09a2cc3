"""Array types, and arithmetic that gives a patient the same answer in any batch."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from selcp.errors import InputError

Array = NDArray[Any]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Codes = NDArray[np.signedinteger[Any]]
"""Positions in a table. Where there are millions, they are short integers."""
Mask = NDArray[np.bool_]
Keys = NDArray[np.uint64]

# Cells to work on at once: few enough to cost little memory, or to stay in the processor's cache.
IN_MEMORY, IN_CACHE = 2**22, 2**17
_BINS = 2**14


def row_blocks(rows: int, width: int, cells: int = IN_MEMORY) -> Iterator[slice]:
    """Slices to work through, so that no copy of a large matrix is made. There is always one."""
    step = max(1, cells // max(1, width))
    return (slice(start, start + step) for start in range(0, max(1, rows), step))


def without_nan(values: ArrayLike, what: str) -> Floats:
    array = np.asarray(values, dtype=np.float64)
    if np.isnan(array).any():
        raise InputError(f"the {what} contain NaN; drop or impute those patients first")
    return array


def settle(values: Floats) -> Floats:
    """Round away floating-point noise, so that identical patients tie exactly."""
    with np.errstate(over="ignore"):
        return np.round(values, 9) + 0.0


def count_below(ordered: Floats, values: Floats, side: Literal["left", "right"] = "left") -> Ints:
    """`ordered.searchsorted`. Many values are first put in bins, and most then need no search."""
    finite = ordered[np.isfinite(ordered)] if values.size > _BINS // 8 else ordered[:0]
    if len(finite) < 2:
        return ordered.searchsorted(values, side)

    def bins_of(numbers: Floats) -> Ints:
        with np.errstate(all="ignore"):  # any map will do that never falls
            scaled = (numbers - finite[0]) / (finite[-1] - finite[0] + 1e-300) * (_BINS - 1)
        return np.asarray(np.fmin(scaled, _BINS).clip(0), dtype=np.int64)

    held, bins = np.bincount(bins_of(ordered), minlength=_BINS + 1), bins_of(values)
    found: Ints = np.where(held, -1, held.cumsum()).take(bins)
    shared = np.flatnonzero(found < 0)
    found.put(shared, ordered.searchsorted(values.take(shared), side))
    return found


def project(matrix: Floats, weights: Floats) -> Floats:
    """`matrix @ weights`, without BLAS, whose last digit depends on the size of the batch."""
    total = np.zeros((weights.shape[1], len(matrix)))
    for column, row in zip(matrix.T, weights, strict=True):
        total += row[:, None] * column
    return total.T


def weighted_gram(matrix: Floats, weights: Floats) -> Floats:
    """`design.T @ diag(weights) @ design`, where the design has an intercept first.

    The weights must not be negative: a product with its own transpose takes half the time.
    """
    gram = np.zeros((1 + matrix.shape[1],) * 2)
    for rows in row_blocks(len(matrix), matrix.shape[1], IN_CACHE):
        roots = np.sqrt(weights[rows])
        scaled = np.vstack([roots, matrix[rows].T * roots])
        gram += scaled @ scaled.T
    return gram


def with_intercept(matrix: Floats) -> Floats:
    return np.column_stack([np.ones(len(matrix)), matrix])


def row_means(table: Floats) -> Floats:
    """Along the last axis, twice as quickly as `mean`."""
    return np.asarray(np.einsum("...j->...", table) / table.shape[-1])
