"""Tables for spreadsheets, in which users' text stays text."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from selcp import limits

EXCEL_ROWS = 1_048_575
_FORMULA_START = r"^(\s*[=+\-@]|[\t\r])"


def set_text(labels: list[str] | None) -> str | None:
    """`{benign, malignant}`. The braces tell an empty set from a patient with no answer."""
    return None if labels is None else "{" + ", ".join(labels) + "}"


def _flat(frame: pd.DataFrame) -> pd.DataFrame:
    sets = [name for name in frame if frame[name].dtype == object and name.endswith("set")]
    return frame.assign(**{name: frame[name].map(set_text, na_action="ignore") for name in sets})


def _defused(texts: pd.Series) -> pd.Series:
    texts = texts.astype("str")
    is_number = texts.str.fullmatch(r"[+-]?\d+(\.\d+)?")
    return texts.where(is_number, texts.str.replace(_FORMULA_START, r"'\1", regex=True))


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    frame = _flat(frame)
    texts = [name for name in frame if frame[name].dtype.kind not in "biuf"]
    frame = frame.assign(**{name: _defused(frame[name]) for name in texts})
    frame.columns = _defused(frame.columns.to_series())
    frame.to_csv(path, index=False, encoding="utf-8-sig")  # Excel needs the BOM to read UTF-8


def write_excel(frame: pd.DataFrame, path: Path) -> None:
    import xlsxwriter

    limits.require_within(len(frame), EXCEL_ROWS, "rows for Excel", "write .parquet or .csv")
    frame = _flat(frame).replace({np.inf: "inf", -np.inf: "-inf"})
    with xlsxwriter.Workbook(path, {"constant_memory": True}) as book:
        sheet = book.add_worksheet("predictions")
        # The generic `write` takes text such as {=A1} for a formula, whatever its options say.
        sheet.add_write_handler(str, lambda page, *cell: page.write_string(*cell))
        sheet.write_row(0, 0, list(frame.columns))
        for number, row in enumerate(frame.astype(object).where(frame.notna(), None).values, 1):
            sheet.write_row(number, 0, row)


def header_of(path: Path) -> list[str]:
    """The columns of a file as these functions write it; none if it is something else."""
    try:
        if path.suffix.lower() == ".parquet":
            return list(pq.read_schema(path).names)
        if path.suffix.lower() == ".csv":
            return list(pd.read_csv(path, nrows=0))
        return list(pd.read_excel(path, nrows=0, engine="calamine"))
    except Exception:  # every reader has error types of its own
        return []
