"""A length of time from a table: as a number, or between two dates."""

from typing import NamedTuple

import numpy as np

from selcp.errors import InputError
from selcp.numerics.arrays import Floats, Mask
from selcp.reading.dates import Moments
from selcp.reading.measurements import refuse_stray
from selcp.reading.placeholders import refuse_missing_codes, refuse_placeholder_dates
from selcp.reading.table import Table

# More negative times than this are no slips of the pen, but a code or a wrong column.
MOST_NEGATIVE, MOST_NEGATIVE_SHARE = 2, 0.01


class Durations(NamedTuple):
    """`lengths` are NaN where missing. A row that `lacks_end` has none of the end's columns."""

    lengths: Floats
    lacks_end: Mask


def read_durations(
    table: Table, start: str | None, ends: list[str], date_format: str | None, usable: Mask
) -> Durations:
    """From the first of `ends` that is filled. With a `start`, all are dates, and give days."""
    begun = _moments(table, start, date_format, usable) if start else None
    lengths, source = np.full(len(table), np.nan), np.full(len(table), -1)
    for position, name in enumerate(ends):
        needed = usable & (source < 0)
        if begun:
            ended = _moments(table, name, date_format, needed)
            values, filled = begun.days_until(ended), ~np.isnat(ended.days)
        else:
            values = _numbers(table, name, needed)
            filled = ~np.isnan(values)
        lengths[needed & filled], source[needed & filled] = values[needed & filled], position
    negative = lengths < 0
    count = int(negative.sum())
    if count > max(MOST_NEGATIVE, MOST_NEGATIVE_SHARE * usable.sum()):
        first = int(negative.argmax())
        fault = f"before the start in {start!r}" if start else "a negative time"
        raise InputError(
            f"{table.where(first, ends[source[first]])}, which is {fault}, as in {count:,} rows; "
            "correct them, or list their values under data.missing_values"
        )
    return Durations(lengths, source < 0)


def _moments(table: Table, name: str, date_format: str | None, usable: Mask) -> Moments:
    moments = table.moments(name, date_format, usable)
    refuse_placeholder_dates(table, name, moments.days, usable)
    return moments


def _numbers(table: Table, name: str, usable: Mask) -> Floats:
    values, stray = table.numbers(name)
    dates = ". For two dates, write data.time: {from: START, to: END}"
    refuse_stray(table, name, stray & usable, dates)
    refuse_missing_codes(table, name, values[usable])
    return values
