"""Why rows cannot be used."""

import numpy as np

from selcp.numerics.arrays import Array, Mask
from selcp.reading.marks import EXCEL_ERRORS
from selcp.reading.table import Table


class Reasons:
    """The first reason for which each row cannot be used. Any cell that it quotes is kept apart."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self.text: Array = np.full(len(table), "", dtype=object)
        self.text[list(table.faults)] = list(table.faults.values())
        self.quotes: Array = np.full(len(table), "", dtype=object)
        self.usable = table.usable

    def add(self, rows: Mask, reason: str | list[str]) -> None:
        self.text[rows & self.usable] = reason
        self.usable &= ~rows

    def add_missing(self, rows: Mask, name: str, reason: str | None = None) -> None:
        """A spreadsheet's error goes under its own name, since its formula can be mended."""
        table, rows = self._table, rows & self.usable
        if not rows.any():
            return
        texts = table.cells[table.column(name)][rows]
        # In a text file, these two are how programs write a plain gap.
        is_gap = texts.isin(["#N/A", "#NULL!"] if table.delimiter else [])
        errors = (texts + f" in {name}").where(texts.isin(EXCEL_ERRORS) & ~is_gap)
        self.add(rows, errors.fillna(reason or f"missing {name}").tolist())
