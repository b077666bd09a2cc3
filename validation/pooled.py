"""How often an interval that is pooled over replicates holds its true value.

The truth is the mean over fresh cohorts: what the study's procedure achieves in the population.
"""

import numpy as np
import pandas as pd
from checks import Check
from cohorts import growing_noise
from selcp.evaluation.ranking import compare, comparison_table

from selcp.evaluation.coverage import pooled_table
from selcp.evaluation.replicates import replicate
from selcp.study.refusals import parse

REPLICATES, TESTED = 30, 0.2
STUDY = {
    "name": "simulated",
    "data": {"path": "simulated", "outcome": "y", "event": "b", "features": ["x", "z"]},
    "conformal": {"methods": ["split"]},
    "subgroups": ["site"],
    "compare": {"curved": {"kind": "logistic", "splines": ["x"]}},
}
GROUPS = ["selected", "all/a", "all/b", "all/site=1", "selected/site=0"]


def _checks(title: str, tables: list[pd.DataFrame], value: str) -> list[Check]:
    checks = []
    for name, rows in pd.concat(tables).groupby(level=0, sort=False):
        truth = rows[value].mean()
        held = ((rows["ci_low"] <= truth) & (truth <= rows["ci_high"])).mean()
        checks.append(Check(f"{title}: {name}", held, (0.95 * 0.05 / len(rows)) ** 0.5, 0.95, 1.0))
    return checks


def coverage_interval_checks(cohorts: int, patients_matter: bool = True) -> list[Check]:
    """Unless `patients_matter`, the interval is of the Monte Carlo error alone: a mistake."""
    study, tables = parse(STUDY), []
    for seed in range(cohorts):
        cohort = growing_noise(np.random.default_rng([seed, 14]), False)
        table = pooled_table(replicate(study, cohort, range(REPLICATES)), cohort.outcome, TESTED)
        if not patients_matter:
            table = table.eval(
                "ci_low = coverage - 1.96 * coverage_se\nci_high = coverage + 1.96 * coverage_se"
            )
        tables.append(table.set_index("group").loc[GROUPS])
    return _checks("intervals of pooled coverage", tables, "coverage")


def comparison_interval_checks(cohorts: int) -> list[Check]:
    compared_studies, tables = parse(STUDY).compared_studies, []
    for seed in range(cohorts):
        cohort = growing_noise(np.random.default_rng([seed, 15]), False)
        table = comparison_table(
            compare(compared_studies, cohort, range(REPLICATES), False), TESTED
        )
        tables.append(table.query("model == 'curved'").set_index("measure"))
    return _checks("intervals of a paired difference", tables, "difference")
