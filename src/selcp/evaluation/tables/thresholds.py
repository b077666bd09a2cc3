"""What acting on the selection, or on each listed threshold, would do."""

from __future__ import annotations

from typing import TYPE_CHECKING

from selcp.evaluation.tables.base import ESTIMATE, Given, Table

if TYPE_CHECKING:
    import pandas as pd


class Thresholds(Table):
    name, step, reads = "thresholds", "try_thresholds", ("validation", "fitted", "selected")
    columns = ("threshold", "measure", *ESTIMATE, "own", "flags", "n", "events")
    settings = ("thresholds",)

    def compute(self, given: Given) -> pd.DataFrame:
        from selcp.evaluation.performance import threshold_table

        rule = given.fitted.model.policy.rule
        return threshold_table(given.validation, rule, given.selected, given.study.thresholds)


class Incidence(Table):
    name, step, reads = "incidence", "try_thresholds", ("validation", "selected")
    is_drawn = True
    columns = ("side", "time", "risk", "ci_low", "ci_high", "at_risk")

    def compute(self, given: Given) -> pd.DataFrame:
        from selcp.evaluation.performance import incidence_table

        return incidence_table(given.validation.cohort, given.selected)
