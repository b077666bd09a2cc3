"""The odds or hazard ratios of the fitted model."""

from __future__ import annotations

from typing import TYPE_CHECKING

from selcp.evaluation.tables.base import Given, Table

if TYPE_CHECKING:
    import pandas as pd


class Coefficients(Table):
    name, step, reads = "coefficients", "assess_risk", ("scored",)
    columns = ("term", "coefficient", "ratio", "ci_low", "ci_high", "outcome", "measure")
    settings = ("risk", "model")

    def compute(self, given: Given) -> pd.DataFrame:
        from selcp.evaluation.coefficients import coefficients

        return coefficients(given.study, given.scored, given.split.train)
