"""Coverage among the answered patients, by method, score and group."""

import pandas as pd

from selcp.evaluation.coverage import coverage_table
from selcp.evaluation.disclosure import marked
from selcp.evaluation.tables.base import Evaluated, EvaluationTable
from selcp.evaluation.tallying import breakdowns


class Coverage(EvaluationTable):
    name, step, reads = "coverage", "tabulate", ("answers",)
    is_drawn = True
    columns = ("method", "score", "group", "n", "covered", "coverage", "ci_low", "ci_high")
    settings = ("subgroups", "caveats")

    def compute(self, given: Evaluated) -> pd.DataFrame:
        cohort = given.answers.cohort
        counts = given.answers.counts(breakdowns(cohort, given.study.subgroups))
        return marked(coverage_table(counts, cohort.outcome))
