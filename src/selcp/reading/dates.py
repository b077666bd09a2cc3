"""Dates in their usual spellings, with any time of day. Day and month are never guessed."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from selcp.errors import InputError
from selcp.numerics.arrays import Array, Floats

_FORMATS = [
    *(order.replace(" ", mark) for mark in "/.-" for order in ("%d %m %Y", "%m %d %Y", "%Y %m %d")),
    *("%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%Y%m%d", "%Y年%m月%d日"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%d%b%Y", "%b %d, %Y", "%B %d, %Y"),
]
SPELT = (
    r"\d{1,4}[-/.年]\d{1,2}[-/.月]\d{1,4}($|[ T日])|\d{1,2}[- ]?[A-Za-z]{3,9}[- ]?\d{2,4}($|[ :])"
)
_CLOCK = (
    r"(?i)(?:,? |T|:)(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)? ?"
    r"(?:(?P<half>[ap])\.?m\.?)? ?"
    r"(?:(?P<sign>[+-])(?P<hours_ahead>\d\d):?(?P<minutes_ahead>\d\d)?)?.*$"
)
_EXCEL_EPOCH = np.datetime64("1899-12-30")
# 1970 to 2099. Below lie the day counts of SAS and Stata, which start in 1960.
FIRST_SERIAL, LAST_SERIAL = 25_569, 73_050
DAY = 86_400


class Moments(NamedTuple):
    """`days` are NaT where missing. `seconds` into them are all 0 if the column has no clock."""

    days: Array
    seconds: Floats

    def days_until(self, end: "Moments") -> Floats:
        """In fractions of a day if both ends have a clock, and otherwise in whole days."""
        days = (end.days - self.days) / np.timedelta64(1, "D")
        if not (self.seconds.any() and end.seconds.any()):
            return np.asarray(days)
        exact = (days * DAY + end.seconds - self.seconds) / DAY
        # An end that has only a date is not before a start on that day.
        return np.where((days == 0) & (end.seconds == 0), 0.0, exact)


def read_moments(texts: list[str], date_format: str | None, where: Callable[[int], str]) -> Moments:
    """`where` names the cell that holds one of the texts."""
    whole = pd.Series(texts, dtype=str)
    counts = _serials(whole)
    serials = _EXCEL_EPOCH + pd.to_timedelta(counts // 1, "D").to_numpy("timedelta64[D]")
    dates = whole.str.replace(_CLOCK, "", regex=True)
    if date_format and ("%H" in date_format or "%I" in date_format):
        stated = pd.to_datetime(whole, format=date_format, errors="coerce", utc=True)
        if stated.notna().all():
            days = stated.dt.tz_localize(None).to_numpy("datetime64[D]")
            return Moments(days, (stated - stated.dt.normalize()).dt.total_seconds().to_numpy())
        dates = whole

    def read(form: str) -> Array:
        spelt = pd.to_datetime(dates, format=form, errors="coerce").to_numpy("datetime64[D]")
        is_serial = np.isnat(spelt) if date_format else ~np.isnat(serials)
        return np.asarray(np.where(is_serial, serials, spelt))

    readings = {form: read(form) for form in ([date_format] if date_format else _FORMATS)}
    best = min(readings, key=lambda form: np.isnat(readings[form]).sum())
    if (unread := np.isnat(readings[best])).any():
        raise InputError(
            f"{where(int(unread.argmax()))}, which is not a date like the others; correct it, list "
            'it under data.missing_values, or set data.date_format, such as "%d/%m/%Y"'
        )
    for form, reading in readings.items():
        if not np.isnat(reading).any() and (differs := reading != readings[best]).any():
            raise InputError(
                f"{where(int(differs.argmax()))}, where day and month could be either way round; "
                f'set data.date_format (--date-format) to "{best}" or "{form}"'
            )
    seconds = (counts % 1 * DAY).round().fillna(0).to_numpy()
    return Moments(readings[best], seconds if dates.equals(whole) else seconds + _clock(whole))


def _serials(texts: pd.Series) -> pd.Series:
    """Excel's day counts, which a date shows once its cell has lost its format."""
    counts = texts.where(texts.str.fullmatch(r"[0-9]{5}([.,][0-9]*)?")).str.replace(",", ".")
    counts = pd.to_numeric(counts).astype(np.float64)
    return counts.where(counts.between(FIRST_SERIAL, LAST_SERIAL))


def _clock(texts: pd.Series) -> Floats:
    """Seconds from midnight, in UTC where the offset is given."""
    parts = texts.str.extract(_CLOCK)
    half, sign = parts.pop("half").str.lower(), parts.pop("sign")
    read = parts.astype(np.float64).fillna(0)
    hour = read["hour"].where(half.isna(), read["hour"] % 12 + 12 * (half == "p"))
    local = 3600 * hour + 60 * read["minute"] + read["second"]
    ahead = (3600 * read["hours_ahead"] + 60 * read["minutes_ahead"]) * np.where(sign == "-", -1, 1)
    return np.asarray(local - ahead if local.any() else local)
