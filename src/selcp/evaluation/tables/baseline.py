"""The patients' characteristics, in all and by outcome."""

from __future__ import annotations

from typing import TYPE_CHECKING

from selcp.evaluation.tables.base import Given, Table

if TYPE_CHECKING:
    import pandas as pd


class Baseline(Table):
    name, step, reads = "baseline", "assess_risk", ("scored", "excluded")
    columns = ("variable", "level", "group", "n", "missing", "excluded", "ci_low", "ci_high")

    def compute(self, given: Given) -> pd.DataFrame:
        from selcp.evaluation.description import baseline_table

        return baseline_table(given.cohort.take(given.split.counted), given.excluded["reason"])
