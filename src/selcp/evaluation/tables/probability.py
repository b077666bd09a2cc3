"""How good the calibrated probability is. It, and not the risk, is what patients are told."""

from __future__ import annotations

from typing import TYPE_CHECKING

from selcp.evaluation.tables.base import ESTIMATE, Given, Table

if TYPE_CHECKING:
    import pandas as pd

    from selcp.study.schema import Study


class Probability(Table):
    """Of the same patients as `risk_model`."""

    name, step, reads = "probability", "conclude", ("validation", "fitted", "held_out")
    columns = ("measure", *ESTIMATE, "n", "events")

    def applies(self, study: Study) -> bool:
        return study.outcome.Answers.has_classes

    def compute(self, given: Given) -> pd.DataFrame:
        from selcp.evaluation.performance import performance

        if given.held_out is not None and given.study.validated_on != "test":
            told = given.held_out["probability"].to_numpy()
        else:
            tested = given.scored.take(given.split.test & given.split.counted)
            told = given.fitted.model.probability(tested)
        return performance(given.validation.of_probability(told))
