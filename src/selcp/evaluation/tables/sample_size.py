"""Whether the model was fitted on enough patients, by Riley's criteria."""

from __future__ import annotations

from typing import TYPE_CHECKING

from selcp.evaluation.tables.base import Given, Table
from selcp.learners.regression import Regression
from selcp.study import blocks

if TYPE_CHECKING:
    import pandas as pd

    from selcp.study.schema import Study


class SampleSize(Table):
    name, step, reads = "sample_size", "conclude", ("scored", "held_out")
    columns = (
        *("criterion", "needed", "needed_at_best", "answer", "fitted", "parameters"),
        *("measure", "value", "ci_high"),
    )

    def applies(self, study: Study) -> bool:
        """If what is validated is a fitted regression, whose parameters can be counted."""
        if isinstance(study.risk, blocks.FittedRisk):
            return True
        return isinstance(study.model, Regression) and study.validates_model

    def compute(self, given: Given) -> pd.DataFrame:
        from selcp.evaluation.sample_size import sample_size_table

        training = given.scored.take(given.split.train & given.split.counted)
        return sample_size_table(training, given.held_out_validation)
