"""A table that no template lays out, shown as it is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from selcp.evaluation.tables.base import Table
from selcp.report import formats

MOST_ROWS = 200
_HEADINGS = {"n": "Patients", "ci_low": "95% interval, from", "ci_high": "95% interval, to"}


@dataclass(frozen=True)
class PlainTable:
    name: str
    title: str
    caption: str
    headings: list[str]
    rows: list[list[str]]
    rows_left_out: int


def plain_tables(tables: Sequence[Table], frames: dict[str, pd.DataFrame]) -> list[PlainTable]:
    """Those that have a title and a row."""
    found = []
    for table in tables:
        if not table.title or table.has_patient_rows:
            continue
        name = table.name
        frame = frames[name].drop(columns="caveat", errors="ignore")
        shown = frame.head(MOST_ROWS)
        headings = [_HEADINGS.get(column, column.replace("_", " ")) for column in frame]
        rows = [list(map(_cell, row.values())) for row in shown.to_dict("records")]
        if rows:
            left_out = len(frame) - len(rows)
            found.append(PlainTable(name, table.title, table.caption, headings, rows, left_out))
    return found


def _cell(value: Any) -> str:
    if pd.isna(value):
        return formats.MISSING
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return formats.count(value)
    return formats.number(value) if isinstance(value, float) else str(value)
