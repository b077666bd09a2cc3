"""Each subgroup's performance beside its coverage."""

import numpy as np
import pandas as pd

from selcp.cohort.cohort import Cohort
from selcp.evaluation.performance import ValidationSet, performance
from selcp.evaluation.tables.base import ESTIMATE, Given, Table
from selcp.evaluation.tallying import subgroup
from selcp.study.schema import Study


class Subgroups(Table):
    name, step, reads = "subgroups", "conclude", ("validation", "replicated")
    columns = ("by", "level", "n", "events", "measure", *ESTIMATE)
    after = ("coverage",)
    settings = ("conformal", "subgroups", "caveats")

    def applies(self, study: Study) -> bool:
        return bool(study.subgroups)

    def compute(self, given: Given) -> pd.DataFrame:
        method, score = given.study.conformal.answer
        coverage = given.table("coverage") if given.replicated is None else given.replicated
        own = coverage[(coverage["method"] == method) & (coverage["score"] == score)]
        return subgroup_table(given.cohort, given.validation, own, given.study.subgroups)


def subgroup_table(
    cohort: Cohort, validation: ValidationSet, coverage: pd.DataFrame, names: list[str]
) -> pd.DataFrame:
    """`coverage` holds the rows of the study's answer. `n` is the patients behind each figure."""
    positions, parts = np.searchsorted(cohort.rows, validation.cohort.rows), []
    coverage = coverage.assign(
        value=coverage["coverage"], n=coverage.get("patients", coverage["n"]).round()
    )
    for way in (subgroup(cohort, name) for name in names):
        for code, level in enumerate(way.levels):
            rows = coverage[(coverage["by"] == way.by) & (coverage["level"] == level)]
            rows = rows.assign(
                measure=rows["side"].map(
                    {"all": "coverage", "selected": "coverage of the selected"}
                )
            )
            covered = rows.dropna(subset="measure")[["measure", *ESTIMATE, "n"]]
            found = pd.concat([performance(validation.take(way.codes[positions] == code)), covered])
            parts.append(found.assign(by=way.by, level=level))
    columns = ["by", "level", "n", "events", "measure", *ESTIMATE]
    table = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=columns)
    return table[columns].astype({"n": "int64", "events": "Int64"})
