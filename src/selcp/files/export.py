"""Tables as CSV for spreadsheets, in which users' text stays text."""

import codecs
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from selcp.files.parquet import distinct_sets, set_columns

_SPACE, _SIGN = r"[\s\v\x1c-\x1f\x85\p{Z}]", r"[=+\-@]"


def set_text(labels: list[str] | None) -> str | None:
    """`{benign, malignant}`. The braces tell an empty set from a patient with no answer."""
    return None if labels is None else "{" + ", ".join(labels) + "}"


def with_sets_as_text(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.assign(**{name: _sets_as_text(frame[name]) for name in set_columns(frame)})


def _sets_as_text(column: pd.Series) -> pd.Categorical:
    sets, codes = distinct_sets(column)
    return pd.Categorical(pd.Series(sets).map(set_text, na_action="ignore").astype("str")).take(
        codes
    )


def _defused(texts: pd.Series) -> pa.Array:
    cells = pa.array(texts.astype("str"), pa.large_string())
    initials = pc.unique(pc.utf8_slice_codeunits(cells, 0, 1))  # far quicker to search
    if not pc.any(pc.match_substring_regex(initials, f"{_SPACE}|{_SIGN}")).as_py():
        return cells
    risky = pc.match_substring_regex(cells, rf"^(?:{_SPACE}*{_SIGN}|[\t\r])")
    risky = pc.and_not(risky, pc.match_substring_regex(cells, r"^[+-]?\d+(\.\d+)?$"))
    return pc.if_else(risky, pc.utf8_replace_slice(cells, 0, 0, "'"), cells)


def _csv_column(column: pd.Series) -> pa.Array:
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        return _csv_column(column.cat.categories.to_series()).take(pa.array(codes, mask=codes < 0))
    if column.dtype.kind == "b":
        return pc.if_else(pa.array(column), "True", "False")
    return pa.array(column) if column.dtype.kind in "iuf" else _defused(column)


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    frame = with_sets_as_text(frame)
    names = _defused(frame.columns.to_series()).to_pylist()
    with pa.OSFile(str(path), "wb") as file:
        file.write(codecs.BOM_UTF8)  # Excel needs it to read UTF-8
        csv.write_csv(pa.table([_csv_column(column) for _, column in frame.items()], names), file)
