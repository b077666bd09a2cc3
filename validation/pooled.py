"""How often an interval that is pooled over replicates holds its true value.

The truth is the mean over fresh cohorts: what the study's procedure achieves in the population.
"""

import numpy as np
import pandas as pd
from checks import Check
from cohorts import growing_noise

from selcp.evaluation.comparison import compare
from selcp.evaluation.coverage import pooled_table
from selcp.evaluation.replicates import replicate
from selcp.evaluation.tables.comparison import comparison_table
from selcp.study.refusals import parse

REPLICATES, TESTED = 30, 0.2
STUDY = {
    "name": "simulated",
    "data": {"path": "simulated", "outcome": "y", "event": "b", "features": ["x", "z"]},
    "conformal": {"methods": ["split"]},
    "subgroups": ["site"],
    "compare": {"curved": {"kind": "logistic", "splines": ["x"]}, "without": {"features": ["x"]}},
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
    """Of the first few of the same replicates too, whose spread says less."""
    study, tables = parse(STUDY), {count: [] for count in (3, 10, REPLICATES)}
    for seed in range(cohorts):
        cohort = growing_noise(np.random.default_rng([seed, 15]), False)
        values = compare(study, cohort, range(REPLICATES))
        for count, found in tables.items():
            table = comparison_table(
                values[values["replicate"] < count], TESTED, study.decision_thresholds
            ).query("model != 'model'")
            found.append(table.set_index(table["model"] + ", " + table["measure"]))
    return [
        check
        for count, found in tables.items()
        for check in _checks(f"paired differences over {count} splits", found, "difference")
    ]
