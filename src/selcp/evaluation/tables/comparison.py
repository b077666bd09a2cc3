"""How far each comparator differs from the study's own model."""

from __future__ import annotations

from typing import TYPE_CHECKING

from selcp.evaluation.tables.base import Given, Table

if TYPE_CHECKING:
    import pandas as pd

    from selcp.study.schema import Study


class Comparison(Table):
    name, step, reads = "comparison", "conclude", ("comparisons",)
    columns = ("model", "measure", "value", "difference", "ci_low", "ci_high", "n")
    settings = ("replicates", "decision_thresholds", "caveats")

    def applies(self, study: Study) -> bool:
        return bool(study.compare)

    def compute(self, given: Given) -> pd.DataFrame:
        from selcp.evaluation.differences import comparison_table

        about, thresholds = given.metadata("comparisons"), given.study.decision_thresholds
        table = comparison_table(given.comparisons, about["share_tested"], thresholds)
        return table.assign(n=about["patients"])


class ComparisonCurves(Table):
    name, step, reads = "comparison_curves", "conclude", ("comparisons",)
    is_drawn = True
    columns = ("model", "curve", "x", "y")

    def applies(self, study: Study) -> bool:
        return bool(study.compare)

    def compute(self, given: Given) -> pd.DataFrame:
        from selcp.evaluation.differences import mean_curves

        return mean_curves(given.comparisons)
