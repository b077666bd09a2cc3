"""What a column of measurements must not hold: words, or codes for a missing value."""

import numpy as np

from selcp.errors import InputError
from selcp.files.table import Table
from selcp.files.units import split_units
from selcp.names import find
from selcp.numerics.arrays import Floats, Mask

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


def refuse_stray(table: Table, name: str, stray: Mask, otherwise: str = "") -> None:
    if not stray.any():
        return
    position, fault = int(stray.argmax()), "is not a finite number"
    if unit := table.measure(name).unit:
        fault = f"is not a number in {unit!r} like most of the column"
    elif split_units(table.cells[table.column(name)].iloc[[position]])[1].iloc[0]:
        fault = "has a unit, unlike most of the column"
    raise InputError(
        f"{table.where(position, name)}, which {fault}; correct it, or list it under "
        f"data.missing_values{otherwise}"
    )
