"""How far each comparator differs from the study's own model."""

from __future__ import annotations

from typing import TYPE_CHECKING

from selcp.evaluation.tables.base import Given, Table

if TYPE_CHECKING:
    import pandas as pd

    from selcp.study.schema import Study


class Comparison(Table):
    name, step, reads = "comparison", "conclude", ("comparisons",)
    columns = ("model", "measure", "value", "difference", "ci_low", "ci_high")
    settings = ("replicates", "caveats")

    def applies(self, study: Study) -> bool:
        return bool(study.compare)

    def compute(self, given: Given) -> pd.DataFrame:
        from selcp.evaluation.comparison import comparison_table

        return comparison_table(given.comparisons, given.metadata("comparisons")["share_tested"])
