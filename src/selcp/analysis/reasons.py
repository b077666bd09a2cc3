"""Why rows cannot be used."""

import numpy as np

from selcp.files.table import Table
from selcp.stats.arrays import Array, Mask


class Reasons:
    """The first reason for which each row cannot be used."""

    def __init__(self, table: Table) -> None:
        self.text: Array = np.full(len(table), "", dtype=object)
        self.usable = np.ones(len(table), dtype=bool)
        for position, fault in table.faults.items():
            self.text[position], self.usable[position] = f"row {fault}", False

    def add(self, rows: Mask, reason: str | list[str]) -> None:
        self.text[rows & self.usable] = reason
        self.usable &= ~rows
