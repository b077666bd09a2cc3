"""Coverage among this split's test patients, by method, score and group."""

from __future__ import annotations

from itertools import product
from typing import TYPE_CHECKING

from selcp.evaluation.tables.base import Given, Table

if TYPE_CHECKING:
    import pandas as pd


class Coverage(Table):
    name, step, reads = "coverage", "tabulate", ("cohort", "predictions")
    is_drawn = True
    columns = ("method", "score", "group", "n", "covered", "coverage", "ci_low", "ci_high")
    settings = ("conformal", "calls", "subgroups", "caveats")

    def compute(self, given: Given) -> pd.DataFrame:
        from selcp.conformal.ranks import references_needed
        from selcp.evaluation.coverage import coverage_table
        from selcp.evaluation.tallying import PatientTallies, breakdowns

        cohort, conformal = given.cohort, given.study.conformal
        tallies = PatientTallies.from_predictions(
            (
                (key, given.predictions(*key).query("counted"))
                for key in product(conformal.methods, conformal.scores)
            ),
            cohort,
            given.metadata("predictions")["sides"],
            references_needed(conformal.alpha, conformal.delta),
        )
        return coverage_table(
            tallies.counts(breakdowns(cohort, given.study.subgroups)), cohort.outcome
        )
