"""Each subgroup's performance beside its coverage."""

import numpy as np
import pandas as pd

from selcp.cohort.cohort import Cohort
from selcp.evaluation.disclosure import HIDDEN, named_or_padded
from selcp.evaluation.performance import ValidationSet, performance
from selcp.evaluation.tables.base import ESTIMATE, Evaluated, EvaluationTable
from selcp.evaluation.tallying import subgroup
from selcp.limits import is_few
from selcp.study.schema import Study


class Subgroups(EvaluationTable):
    name, step, reads = "subgroups", "conclude", ("validation", "answers", "best_coverage")
    columns = ("by", "level", "n", "events", "measure", *ESTIMATE)
    settings = ("subgroups", "caveats")

    def applies(self, study: Study) -> bool:
        return bool(study.subgroups)

    def compute(self, given: Evaluated) -> pd.DataFrame:
        cohort, names = given.answers.cohort, given.study.subgroups
        return subgroup_table(cohort, given.validation, given.best_coverage, names)

    def for_sharing(self, frame: pd.DataFrame, given: Evaluated) -> pd.DataFrame:
        """Brier scores add up, so the other groups' would give that of one with few events."""
        events = frame["events"].astype(float)
        has_few = (
            (is_few(events) | is_few(frame["n"] - events)).groupby(frame["by"]).transform("any")
        )
        is_additive = frame["measure"].str.contains("Brier")
        return frame.assign(**{HIDDEN: frame[HIDDEN].astype(bool) | (has_few & is_additive)})


def subgroup_table(
    cohort: Cohort, validation: ValidationSet, coverage: pd.DataFrame, names: list[str]
) -> pd.DataFrame:
    """`coverage` holds the rows of the study's answer. `n` is the patients behind each figure."""
    positions, parts = np.searchsorted(cohort.rows, validation.cohort.rows), []
    coverage = coverage.assign(
        value=coverage["coverage"], n=coverage.get("patients", coverage["n"]).round()
    )
    for way in (subgroup(cohort, name) for name in names):
        codes = named_or_padded(way.codes[positions], len(way.levels), validation.cohort.keys)
        for code, level in enumerate(way.levels):
            rows = coverage[(coverage["by"] == way.by) & (coverage["level"] == level)]
            rows = rows.assign(
                measure=rows["side"].map(
                    {"all": "coverage", "selected": "coverage of the selected"}
                )
            )
            covered = rows.dropna(subset="measure")[["measure", *ESTIMATE, "n", HIDDEN]]
            own = performance(validation.take(codes == code)).assign(**{HIDDEN: False})
            found = pd.concat([own, covered])
            parts.append(found.assign(by=way.by, level=level))
    columns = ["by", "level", "n", "events", "measure", *ESTIMATE, HIDDEN]
    table = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=columns)
    return table[columns].astype({"n": "int64", "events": "Int64"})
