"""The cut-offs for ruling in and out, and the error at every other cut-off."""

from __future__ import annotations

from typing import TYPE_CHECKING

from selcp.evaluation.tables.base import Given, Table

if TYPE_CHECKING:
    import pandas as pd

    from selcp.study.schema import Study


class CallsMade(Table):
    name, step, reads = "calls", "certify_calls", ("fitted",)
    is_drawn = True
    columns = (
        *("call", "rate", "confidence", "cutoff", "calls_risks", "tightest_rate"),
        *("n", "n_called", "n_wrong", "called", "wrong", "ci_low", "ci_high"),
    )
    after, settings = ("coverage",), ("caveats",)

    def applies(self, study: Study) -> bool:
        return study.calls is not None

    def compute(self, given: Given) -> pd.DataFrame:
        from selcp.evaluation.calls import calls_table

        return calls_table(given.fitted.model.cutoffs, given.table("coverage"))


class CallCurves(Table):
    name, step, reads = "call_curves", "certify_calls", ("fitted",)
    is_drawn = True
    columns = ("call", "cutoff", "called", "wrong", "ci_low", "ci_high")

    def applies(self, study: Study) -> bool:
        return study.calls is not None

    def compute(self, given: Given) -> pd.DataFrame:
        from selcp.evaluation.calls import call_curves

        return call_curves(given.fitted.model.cutoffs)
