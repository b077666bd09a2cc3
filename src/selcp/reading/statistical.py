"""SPSS, Stata and SAS files."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat

from selcp import limits
from selcp.reading.dates import DAY
from selcp.reading.encoding import codec_of
from selcp.reading.options import Reading
from selcp.reading.table import Table, UnreadableColumn
from selcp.reading.typed import arrow_text, cell_text, series_text, typed_table

# A display format, the day from which its numbers count (None for a duration), and their seconds.
_SPSS = [
    (r"[AEJS]?DATE|YMDHMS|MOYR|QYR|WKYR", "1582-10-14", 1),
    (r"D?TIME", None, 1),
]
_SAS = [
    (r"DATETIME|DATEAMPM|MDYAMPM|DTDATE|NLDATM|(E|B|IS)8601D[NTXZ]", "1960-01-01", 1),
    (
        r"(NL)?DATE|DDMMYY|MMDDYY|YYMMDD|WEEKDAT|WORDDAT|MONYY|JULIAN|(E|B|IS)8601DA",
        "1960-01-01",
        DAY,
    ),
    (r"TIME|HHMM|TOD|(E|B|IS)8601TM", None, 1),
]
_STATA = [(r"%-?t?d", "1960-01-01", DAY), (r"%-?t[cC]", "1960-01-01", 0.001)]
TIME_FORMATS: dict[str, list[Any]] = {
    "sav": _SPSS,
    "por": _SPSS,
    "dta": _STATA,
    "sas7bdat": _SAS,
    "xport": _SAS,
}
_UNICODE_STATA = re.compile(rb"<stata_dta><header><release>(?!117)")


class _File:
    """One of pyreadstat's readers, with the encoding that fits the file."""

    def __init__(self, path: Path, kind: str, declared: str | None) -> None:
        self._path, self._reader = path, getattr(pyreadstat, f"read_{kind}")
        # A portable file names its own characters.
        self.declared = codec_of(declared).name if declared and kind != "por" else None
        self._states_none = kind == "dta" and not declared
        with path.open("rb") as stream:
            self.assumes_western = self._states_none and not _UNICODE_STATA.match(stream.read(32))

    def read(self, **choices: Any) -> Any:
        if self.declared:
            choices["encoding"] = self.declared.replace("_", "-")
        return self._reader(self._path, disable_datetime_conversion=True, **choices)

    def read_text(self, **choices: Any) -> Any:
        """Stata saves an older file's Latin-1 as it is, in a format that is meant for UTF-8."""
        try:
            return self.read(**choices)
        except UnicodeDecodeError:
            if not self._states_none:
                raise
            self.assumes_western = True
            return self.read(**choices, encoding="cp1252")


def read_statistical(path: Path, kind: str, options: Reading) -> Table:
    file = _File(path, kind, options.encoding)
    _, about = file.read_text(metadataonly=True)
    limits.check_table_size(about.number_rows or 0, about.number_columns)
    names, types = about.column_names, about.readstat_variable_types
    try:
        frame = file.read()[0]
    except (pyreadstat.ReadstatError, ValueError):  # the bad text may be in an unused column
        frame = file.read_text(usecols=[name for name in names if types[name] != "string"])[0]

    def text_at(position: int) -> pd.Series:
        name = names[position]
        column = (frame if name in frame else file.read_text(usecols=[name])[0])[name]
        table.doubts_encoding = file.assumes_western
        if types[name] == "string":
            if kind == "por" and column.str.contains("\ufffd").any():
                raise UnreadableColumn(
                    f"column {name!r} has letters that a .por file can't hold; save it as .sav"
                )
            return series_text(column)
        for pattern, epoch, seconds in TIME_FORMATS[kind]:
            if re.match(pattern, about.original_variable_types[name] or ""):
                return _time_text(column.astype(np.float64) * seconds, epoch)
        # Stata's usual type has single precision: widened, its 0.7 is 0.699999988.
        return series_text(column.astype(np.float32) if types[name] == "float" else column)

    is_number = [types[name] != "string" for name in names]
    table = typed_table(names, is_number, text_at, len(frame), options)
    table.encoding = (file.declared or about.file_encoding or "utf-8").lower()
    table.titles = {name: text for name, text in about.column_names_to_labels.items() if text}
    for name, labels in about.variable_value_labels.items():
        table.code_labels[name] = by_code = {
            cell_text(code): label for code, label in labels.items()
        }
        # Labels on a few values, such as the ends of a scale, leave the column numeric.
        if name in table.cells:
            with suppress(UnreadableColumn):
                if set(table.cells[name].unique()) <= {"", *by_code}:
                    table.value_labels[name] = by_code
    return table


def _time_text(seconds: pd.Series, epoch: str | None) -> pd.Series:
    """A duration in days, a date, or a date with its time."""
    if not epoch:
        return series_text(seconds / DAY)
    moments = np.datetime64(epoch) + seconds.round().to_numpy().astype("timedelta64[s]")
    has_clock = (seconds.dropna() % DAY).any()
    return arrow_text(pa.array(moments if has_clock else moments.astype("datetime64[D]")))
