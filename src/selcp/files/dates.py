"""Dates in their usual spellings. Day and month are never guessed."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from selcp.errors import InputError
from selcp.numerics.arrays import Array

_FORMATS = [
    *(order.replace(" ", mark) for mark in "/.-" for order in ("%d %m %Y", "%m %d %Y", "%Y %m %d")),
    *("%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%Y%m%d", "%Y年%m月%d日"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%d%b%Y", "%b %d, %Y", "%B %d, %Y"),
]
_EXCEL_EPOCH = np.datetime64("1899-12-30")
# 1970 to 2099. Below lie the day counts of SAS and Stata, which start in 1960.
_FIRST_SERIAL, _LAST_SERIAL = 25_569, 73_050


def read_days(texts: list[str], date_format: str | None, where: Callable[[int], str]) -> Array:
    """`where` names the cell that holds one of the texts."""
    days = pd.Series(texts, dtype=str)
    serials = _from_serials(days)
    if not date_format:
        days = days.str.replace(r"(?i)[ T]\d{1,2}:\d\d.*$", "", regex=True)

    def read(form: str) -> Array:
        spelt = pd.to_datetime(days, format=form, errors="coerce").to_numpy("datetime64[D]")
        is_serial = np.isnat(spelt) if date_format else ~np.isnat(serials)
        return np.where(is_serial, serials, spelt)

    readings = {form: read(form) for form in ([date_format] if date_format else _FORMATS)}
    best = min(readings, key=lambda form: np.isnat(readings[form]).sum())
    if (unread := np.isnat(readings[best])).any():
        raise InputError(
            f"{where(int(unread.argmax()))}, which is not a date like the others; correct it, or "
            'set data.date_format, such as "%d/%m/%Y"'
        )
    for form, reading in readings.items():
        if not np.isnat(reading).any() and (differs := reading != readings[best]).any():
            raise InputError(
                f"{where(int(differs.argmax()))}, where day and month could be either way round; "
                f'set data.date_format to "{best}" or "{form}"'
            )
    return readings[best]


def _from_serials(texts: pd.Series) -> Array:
    """Excel's day counts, which a date shows once its cell has lost its format."""
    counts = pd.to_numeric(texts.str.extract(r"^([0-9]{5})(?:[.,][0-9]*)?$")[0])
    counts = counts.where(counts.between(_FIRST_SERIAL, _LAST_SERIAL))
    return np.asarray(_EXCEL_EPOCH + pd.to_timedelta(counts, "D").to_numpy("timedelta64[D]"))
