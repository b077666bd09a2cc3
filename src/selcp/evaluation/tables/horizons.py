"""How good the chance is at each time for which a patient gets one."""

from dataclasses import replace

import pandas as pd

from selcp.evaluation.performance import performance
from selcp.evaluation.tables.base import ESTIMATE, Evaluated, EvaluationTable
from selcp.model.scorer import ScoredCohort
from selcp.study.schema import Study


class Horizons(EvaluationTable):
    name, step, reads = "horizons", "conclude", ("chance", "model")
    columns = ("time", "measure", *ESTIMATE, "n", "events")

    def applies(self, study: Study) -> bool:
        keys = getattr(study, "data", study.outcome)  # a check has the outcome as it was read
        return bool(getattr(keys, "also_at", None))

    def compute(self, given: Evaluated) -> pd.DataFrame:
        """Each time is judged as if it were the horizon, with its own weights for censoring."""
        last, tables = given.chance, []
        cohort, times = last.cohort, last.cohort.outcome.times
        for (time, outcome), chance in zip(
            times.items(), [*last.earlier, last.prediction], strict=True
        ):
            then = replace(cohort, layout=replace(cohort.layout, outcome=outcome))
            truth = outcome.truth(ScoredCohort(given.model.scorer, then, {}, chance))
            judged = (
                last
                if outcome is cohort.outcome
                else replace(last, cohort=then, prediction=chance, truth=truth)
            )
            tables.append(performance(judged).assign(time=time))
        return pd.concat(tables, ignore_index=True)[list(self.columns)]
