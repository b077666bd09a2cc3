"""Numbers and dates that stand in for a missing value, such as -99 and 2999-01-01."""

from datetime import date, timedelta

import numpy as np

from selcp.errors import InputError
from selcp.names import fold, look_up
from selcp.numerics.arrays import Array, Floats, Mask
from selcp.reading.dates import Moments
from selcp.reading.header import is_number
from selcp.reading.table import Table

# As registries and surveys write them: 95 to 99, 990 to 999 and so on, 77 and 888, and 99.9.
CODES = [
    *range(95, 100),
    *(10**digits - less for digits in range(3, 8) for less in range(1, 11)),
    *(int(str(digit) * count) for digit in (6, 7, 8) for count in range(2, 6)),
    *(99.9, 99.99, 999.9, 999.99),
]
_MOST_CODES = 5
_YEAR = np.timedelta64(365, "D")


def missing_codes(table: Table, name: str, values: Floats) -> list[str]:
    """Usual codes that lie far beyond all else, and that the study has not called real."""
    if _all_are_real(table, name):
        return []
    real = [fold(mark).replace(",", ".") for mark in look_up(name, table.options.real_values, [])]
    is_candidate = np.isin(values, CODES) | (values < 0)
    candidates, counts = np.unique(values[is_candidate], return_counts=True)
    others = values[~is_candidate & ~np.isnan(values)]
    if not len(candidates) or not len(others):
        return []
    is_code = _far_above(candidates, others) | _far_below(candidates, others)
    is_code[is_code] = [f"{code:.10g}" not in real for code in candidates[is_code]]
    # One large value may be real, unless the column has other codes.
    is_coded = any(map(is_number, table.declared_missing(name)))
    is_code &= is_coded | (counts[is_code] > 1).any() | np.isin(-candidates, CODES)
    return [f"{code:.10g}" for code in candidates[is_code]]


def _far_above(candidates: Floats, others: Floats) -> Mask:
    high, span = others.max(), np.ptp(others)
    return np.asarray((span > 0) & (candidates > max(high + span, 2 * high)))


def _far_below(candidates: Floats, others: Floats) -> Mask:
    """`others` are not negative. A quantity that can be has values all the way down."""
    negative = candidates[candidates < 0]
    is_usual = np.isin(-candidates, [*CODES, 9])
    if not len(negative) or not np.ptp(others):
        return np.zeros(len(candidates), dtype=bool)
    if len(negative) <= _MOST_CODES and not (negative[~is_usual[: len(negative)]] % 1).any():
        is_measured = len(np.unique(others)) > 10
        stands_apart = others.min() - negative.max() > max(np.ptp(others) / 4, 2)
        if is_usual[: len(negative)].all() or (
            is_measured and (stands_apart or np.mean(others % 1 > 0) > 0.5)
        ):
            return candidates < 0
    low = min(others.min(), candidates[~is_usual].min(initial=np.inf))
    return np.asarray(is_usual & (candidates < low - (others.max() - low)))


def refuse_missing_codes(table: Table, name: str, values: Floats) -> None:
    if codes := missing_codes(table, name, values):
        count = np.isin(values, np.array(codes, dtype=float)).sum()
        raise InputError(
            f"column {name!r} holds {', '.join(codes)} in {count:,} rows, far beyond its other "
            f"values, like a code for a missing value; {_settle(table, name, codes)}"
        )


def placeholder_dates(table: Table, name: str, days: Array, usable: Mask) -> list[str]:
    """The cells of dates in the future, and of those that lie far from the rest."""
    known = usable & ~np.isnat(days)
    if _all_are_real(table, name) or not known.any():
        return []
    distinct, counts = np.unique(days[known], return_counts=True)
    is_odd = distinct > np.datetime64(date.today() + timedelta(days=1))  # in any time zone
    for step in (1, -1):
        dates, repeats = distinct[::step][: _MOST_CODES + 1], counts[::step][:_MOST_CODES]
        gaps = np.abs(np.diff(dates))
        is_apart = gaps > np.where(repeats[: len(gaps)] > 1, 10, 50) * _YEAR
        # The far dates are the few: on the other side of the gap is the cohort.
        is_apart &= np.arange(1, len(gaps) + 1) < len(distinct) / 2
        if is_apart.any():
            is_odd[::step][: np.flatnonzero(is_apart)[-1] + 1] = True
    cells = table.cells[table.column(name)][known & np.isin(days, distinct[is_odd])]
    real = {fold(mark) for mark in look_up(name, table.options.real_values, [])}
    return [text for text in cells.value_counts().index if fold(text) not in real]


def sound_moments(table: Table, name: str, date_format: str | None, usable: Mask) -> Moments:
    moments = table.moments(name, date_format, usable)
    if texts := placeholder_dates(table, name, moments.days, usable):
        first = (table.cells[table.column(name)] == texts[0]).argmax()
        quoted = [repr(text) for text in texts[:_MOST_CODES]]
        raise InputError(
            f"{table.where(int(first), name)}, a date in the future or far from the rest, like a "
            f"placeholder for a missing one; correct it, or {_settle(table, name, quoted)}"
        )
    return moments


def _all_are_real(table: Table, name: str) -> bool:
    return look_up(name, table.options.missing_values, None) == []


def _settle(table: Table, name: str, marks: list[str]) -> str:
    listed = ", ".join(marks)
    if table.declared_missing(name):
        return (
            f"add {listed} to that column's data.missing_values, or set data.real_values to "
            f"{{{name}: [{listed}]}} if it is real"
        )
    return f"set data.missing_values to {{{name}: [{listed}]}}, or to {{{name}: []}} if it is real"
