"""Each subgroup's performance beside its coverage."""

import numpy as np
import pandas as pd

from selcp.evaluation.disclosure import HIDDEN, named_or_padded
from selcp.evaluation.performance import performance
from selcp.evaluation.tables.base import ESTIMATE, Evaluated, EvaluationTable
from selcp.evaluation.tallying import subgroup
from selcp.limits import is_few
from selcp.study.schema import Study

_MEASURES = {"all": "coverage", "selected": "coverage of the selected"}


class Subgroups(EvaluationTable):
    name, step, reads = "subgroups", "conclude", ("validation", "answers", "best_coverage")
    columns = ("by", "level", "n", "events", "measure", *ESTIMATE)
    settings = ("subgroups", "caveats")

    def applies(self, study: Study) -> bool:
        return bool(study.subgroups)

    def compute(self, given: Evaluated) -> pd.DataFrame:
        """`n` is the patients behind each figure."""
        cohort, validation, coverage = given.answers.cohort, given.validation, given.best_coverage
        coverage = coverage.assign(
            measure=coverage["side"].map(_MEASURES),
            value=coverage["coverage"],
            n=coverage.get("patients", coverage["n"]).round(),
        ).dropna(subset="measure")
        positions, parts = np.searchsorted(cohort.rows, validation.cohort.rows), []
        for way in (subgroup(cohort, name) for name in given.study.subgroups):
            codes = named_or_padded(way.codes[positions], len(way.levels), validation.cohort.keys)
            for code, level in enumerate(way.levels):
                own = performance(validation.take(codes == code)).assign(**{HIDDEN: False})
                covered = coverage[(coverage["by"] == way.by) & (coverage["level"] == level)]
                found = pd.concat([own, covered[["measure", *ESTIMATE, "n", HIDDEN]]])
                parts.append(found.assign(by=way.by, level=level))
        columns = [*self.columns, HIDDEN]
        table = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=columns)
        return table[columns].astype({"n": "int64", "events": "Int64"})

    def for_sharing(self, frame: pd.DataFrame, given: Evaluated) -> pd.DataFrame:
        """Brier scores add up, so the other groups' would give that of one with few events."""
        events = frame["events"].astype(float)
        has_few = (
            (is_few(events) | is_few(frame["n"] - events)).groupby(frame["by"]).transform("any")
        )
        is_additive = frame["measure"].str.contains("Brier")
        return frame.assign(**{HIDDEN: frame[HIDDEN].astype(bool) | (has_few & is_additive)})
