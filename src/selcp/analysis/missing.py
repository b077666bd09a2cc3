"""Missing values that would bias a study unseen: codes taken for numbers, and uneven losses."""

import numpy as np

from selcp.errors import InputError
from selcp.files.table import Table
from selcp.names import find
from selcp.stats.arrays import Array, Floats, Mask

MOST_OF_CLASS_LOST = 0.1
_NINES = [10**digits - 1 for digits in range(2, 8)]
_USUAL_CODES = [
    *(*_NINES, *(-code for code in _NINES), -9, -88, -888, 99.9, 99.99, 999.9, 999.99),
    *(777, 888, 997, 998, 7777, 8888, 9997, 9998),
]


def missing_codes(table: Table, name: str, values: Floats) -> list[str]:
    """Usual codes, repeated and far beyond all else. `missing_values` for the column settles it."""
    is_code = np.isin(values, _USUAL_CODES)
    if not is_code.any() or find(name, table.options.missing_values):
        return []
    others = values[~is_code & ~np.isnan(values)]
    if not len(others) or not (span := np.ptp(others)):
        return []
    low, high = others.min(), others.max()
    return [
        f"{code:.10g}"
        for code, count in zip(*np.unique(values[is_code], return_counts=True), strict=True)
        if count > 1 and (code > max(high + span, 2 * high) or code < low - span or code < 0 <= low)
    ]


def refuse_missing_codes(table: Table, name: str, values: Floats) -> None:
    if codes := missing_codes(table, name, values):
        count, listed = np.isin(values, np.array(codes, dtype=float)).sum(), ", ".join(codes)
        raise InputError(
            f"column {name!r} holds {listed} in {count:,} rows, far beyond its other values, like "
            f"a code for a missing value; set data.missing_values to {{{name}: [{listed}]}}, or "
            f"to {{{name}: []}} if it is real"
        )


def class_losses(classes: list[str], outcomes: Array, lost: Mask) -> str:
    """The rows that each class would lose, in words, or "" if none loses over a tenth."""
    if not classes:
        return ""
    had, loses = (np.bincount(rows, minlength=len(classes)) for rows in (outcomes, outcomes[lost]))
    if (loses <= MOST_OF_CLASS_LOST * had).all():
        return ""
    return ", ".join(
        f"{count:,} of {total:,} {name!r}"
        for name, count, total in zip(classes, loses, had, strict=True)
    )
