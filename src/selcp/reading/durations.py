"""A length of time from a table: as a number, or between two dates."""

import numpy as np

from selcp.errors import InputError
from selcp.numerics.arrays import Floats, Mask
from selcp.reading.measurements import sound_numbers
from selcp.reading.placeholders import sound_moments
from selcp.reading.table import Table

# More negative times than this are no slips of the pen, but a code or a wrong column.
MOST_NEGATIVE, MOST_NEGATIVE_SHARE = 2, 0.01
_FOR_DATES = ". For two dates, write data.time: {from: START, to: END}"


def read_durations(
    table: Table, start: str | None, ends: list[str], date_format: str | None, usable: Mask
) -> tuple[Floats, Mask]:
    """The lengths, and the rows that have none of `ends`, of which the first filled counts.

    With a `start`, all are dates, and give days.
    """
    begun = sound_moments(table, start, date_format, usable) if start else None
    lengths, source = np.full(len(table), np.nan), np.full(len(table), -1)
    for position, name in enumerate(ends):
        needed = usable & (source < 0)
        if begun:
            ended = sound_moments(table, name, date_format, needed)
            values, filled = begun.days_until(ended), ~np.isnat(ended.days)
        else:
            values = sound_numbers(table, name, needed, _FOR_DATES)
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
    return lengths, source < 0
