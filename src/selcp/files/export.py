"""Tables for spreadsheets, in which users' text stays text."""

import codecs
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import xlsxwriter
from pyarrow import csv
from xlsxwriter.exceptions import XlsxWriterException

from selcp import limits
from selcp.errors import InputError
from selcp.files.parquet import distinct_sets, set_columns

EXCEL_ROWS, EXCEL_CHARACTERS = 1_048_575, 32_767
_SPACE, _SIGN = r"[\s\v\x1c-\x1f\x85\p{Z}]", r"[=+\-@]"


def set_text(labels: list[str] | None) -> str | None:
    """`{benign, malignant}`. The braces tell an empty set from a patient with no answer."""
    return None if labels is None else "{" + ", ".join(labels) + "}"


def _flat(frame: pd.DataFrame) -> pd.DataFrame:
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
    frame = _flat(frame)
    names = _defused(frame.columns.to_series()).to_pylist()
    with pa.OSFile(str(path), "wb") as file:
        file.write(codecs.BOM_UTF8)  # Excel needs it to read UTF-8
        csv.write_csv(pa.table([_csv_column(column) for _, column in frame.items()], names), file)


def write_excel(
    frame: pd.DataFrame, path: Path, legend: list[tuple[str, str]], leading: int
) -> None:
    """The columns after the `leading` ones are collapsed. The second sheet holds the `legend`.

    Figures are shown rounded, and kept whole.
    """
    limits.require_within(len(frame), EXCEL_ROWS, "rows for Excel", "write .parquet or .csv")
    frame = _flat(frame)
    try:
        with xlsxwriter.Workbook(path, {"constant_memory": True}) as book:
            sheet, about = (book.add_worksheet(name) for name in ("predictions", "about"))
            bold = book.add_format({"bold": True, "valign": "top"})
            for page in (sheet, about):
                # The generic `write` takes {=A1} for a formula, whatever its options say.
                page.add_write_handler(str, _write_text)
            for position, (name, column) in enumerate(frame.items()):
                width, style = _looks(str(name), column)
                group = {"level": 1, "hidden": True} if position >= leading else {}
                sheet.set_column(position, position, width, book.add_format(style), group)
            sheet.set_column(frame.shape[1], frame.shape[1], None, None, {"collapsed": True})
            sheet.freeze_panes(1, 1)
            sheet.autofilter(0, 0, len(frame), frame.shape[1] - 1)
            sheet.write_row(0, 0, list(frame.columns), bold)
            _write_cells(sheet, frame)
            about.set_column(0, 0, 22, bold)
            about.set_column(1, 1, 100, book.add_format({"text_wrap": True, "valign": "top"}))
            for number, row in enumerate(legend):
                about.write_row(number, 0, row)
    except XlsxWriterException as error:
        raise InputError(
            f"the workbook can't be written ({error}); close it if it is open, check the folder's "
            "permissions and free space, or write .parquet or .csv"
        ) from None


def _write_cells(sheet: Any, frame: pd.DataFrame) -> None:
    cells = frame.astype(object).replace({np.inf: "inf", -np.inf: "-inf"})
    for number, row in enumerate(cells.where(frame.notna(), None).to_numpy().tolist(), 1):
        sheet.write_row(number, 0, row)


def _write_text(sheet: Any, row: int, column: int, text: str, *style: Any) -> Any:
    if len(text) > EXCEL_CHARACTERS:  # XlsxWriter would cut it short, and skip the rest of the row
        raise InputError(
            f"row {row} has a cell of {len(text):,} characters, and Excel holds "
            f"{EXCEL_CHARACTERS:,}; write .parquet or .csv"
        )
    return sheet.write_string(row, column, text, *style) if text else 0


def _looks(name: str, column: pd.Series) -> tuple[int, dict[str, str]]:
    """A width that fits the heading and its filter button, and three or so digits."""
    sample = column.dropna().iloc[:1000]
    if column.dtype.kind != "f":
        return min(max([len(name) + 4, *(len(str(cell)) + 2 for cell in sample)]), 140), {}
    if name.startswith("probability"):
        return len(name) + 4, {"num_format": "0.0%"}
    typical = sample[np.isfinite(sample)].abs().median()
    digits = 1 if typical >= 10 else 5 if 0 < typical < 0.01 else 3
    return max(len(name) + 4, 11), {"num_format": f"{0:.{digits}f}"}
