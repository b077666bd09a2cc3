from itertools import product

import pandas as pd

from selcp.cohort.cohort import Cohort
from selcp.conformal.ranks import references_needed
from selcp.evaluation.coverage import coverage_table
from selcp.evaluation.patient_tables import patient_tables, tabled
from selcp.evaluation.tallying import PatientTallies, breakdowns
from selcp.workflow.job import running

with running(globals()) as job:

    def answers(method: str, score: str) -> pd.DataFrame:
        return job.frame("predictions", filters=[("method", "==", method), ("score", "==", score)])

    cohort, conformal = Cohort.read(job.path("clean")), job.study.conformal
    marked = PatientTallies.from_predictions(
        (
            (key, answers(*key).query("counted"))
            for key in product(conformal.methods, conformal.scores)
        ),
        cohort,
        job.metadata("predictions")["sides"],
        references_needed(conformal.alpha, conformal.delta),
    )
    coverage = coverage_table(
        marked.counts(breakdowns(cohort, job.study.subgroups)), cohort.outcome
    )
    del marked  # large, and the patient tables are still to come
    parts = {method: answers(method, score) for method, score in tabled(conformal)}
    table1, table2 = patient_tables(parts, job.frame("components"))
    for name, table in {"coverage": coverage, "table1": table1, "table2": table2}.items():
        job.tabulate(name, table)
