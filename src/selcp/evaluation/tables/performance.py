"""How well the risk ranks the patients, and how well it is calibrated."""

from __future__ import annotations

from typing import TYPE_CHECKING

from selcp.evaluation.tables.base import ESTIMATE, Given, Table

if TYPE_CHECKING:
    import pandas as pd


class Performance(Table):
    name, step, reads = "risk_model", "assess_risk", ("validation",)
    columns = ("measure", *ESTIMATE, "n", "events")

    def compute(self, given: Given) -> pd.DataFrame:
        from selcp.evaluation.performance import performance

        return performance(given.validation)


class Curves(Table):
    name, step, reads = "risk_curves", "assess_risk", ("validation",)
    is_drawn = True
    columns = ("curve", "x", "y", "ci_low", "ci_high")

    def compute(self, given: Given) -> pd.DataFrame:
        from selcp.evaluation.performance import curves

        return curves(given.validation)
