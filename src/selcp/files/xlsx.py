"""A table as an Excel workbook, in which users' text stays text."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xlsxwriter
from xlsxwriter.exceptions import XlsxWriterException

from selcp import limits
from selcp.errors import InputError
from selcp.files.export import with_sets_as_text

EXCEL_ROWS, EXCEL_CHARACTERS = 1_048_575, 32_767


def write_excel(
    frame: pd.DataFrame, path: Path, legend: list[tuple[str, str]], leading: int
) -> None:
    """The columns after the `leading` ones are collapsed. The second sheet holds the `legend`.

    Figures are shown rounded, and kept whole.
    """
    limits.require_within(len(frame), EXCEL_ROWS, "rows for Excel", "write .parquet or .csv")
    frame = with_sets_as_text(frame)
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
