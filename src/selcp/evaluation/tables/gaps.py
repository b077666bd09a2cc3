"""What is missing, in which combinations, and how the answers fare for the patients who lack it."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

import numpy as np
import pandas as pd

from selcp.cohort.cohort import Cohort
from selcp.evaluation.coverage import coverage_table
from selcp.evaluation.disclosure import marked, named_or_padded
from selcp.evaluation.tables.base import Evaluated, EvaluatedStudy, EvaluationTable, Table
from selcp.evaluation.tallying import CALLS, breakdowns
from selcp.limits import FEWEST_SHOWN
from selcp.model.joint import has_gap
from selcp.numerics.arrays import Mask
from selcp.numerics.draws import row_keys
from selcp.study.schema import Study

MOST_PATTERNS = 8
NOTHING, ANYTHING, OTHER_PATTERNS = "nothing", "anything", "another combination"


class Missingness(Table):
    """`of` says whether a row counts `all` patients, those who lack a `column`, or a `pattern`."""

    name, step, reads = "missingness", "assess_risk", ("scored",)
    columns = ("of", "missing", "n", "share")

    def applies(self, study: Study) -> bool:
        return study.imputes

    def compute(self, given: EvaluatedStudy) -> pd.DataFrame:
        """Empty if nothing is missing."""
        cohort = given.cohort.take(given.split.counted)
        rows = [(of, missing, members.sum()) for of, missing, members in _groups(cohort)]
        counts = {name: np.isnan(cohort[name]).sum() for name in cohort.layout.inputs}
        most_first = sorted(counts.items(), key=lambda pair: -pair[1])
        rows += [("column", name, count) for name, count in most_first if count]
        table = pd.DataFrame(rows, columns=["of", "missing", "n"])
        return table.assign(share=table["n"] / len(cohort))


class GapCoverage(EvaluationTable):
    """Rows of `coverage` for the model's own answers and calls, by what is `missing`."""

    name, step, reads = "gap_coverage", "tabulate", ("answers",)
    columns = ("of", "missing", "group", "n", "covered", "coverage", "ci_low", "ci_high")
    settings = ("caveats",)

    def applies(self, study: Study) -> bool:
        return study.imputes

    def compute(self, given: Evaluated) -> pd.DataFrame:
        answers, parts = given.answers, []
        cohort, ways = answers.cohort, breakdowns(answers.cohort, [])
        keys = [next(iter(answers.results)), CALLS]
        for of, groups in groupby(_groups(cohort), key=itemgetter(0)):
            masks = {missing: rows[answers.positions] for _, missing, rows in groups}
            codes = np.select(list(masks.values()), range(len(masks)), -1)
            inside = codes >= 0
            codes[inside] = named_or_padded(
                codes[inside], len(masks), cohort.keys[answers.positions][inside]
            )
            tables = [
                coverage_table(answers.take(own).counts(ways), cohort.outcome).assign(site=missing)
                for code, missing in enumerate(masks)
                if (own := codes == code).sum() >= FEWEST_SHOWN
            ]
            if tables:
                table = pd.concat(tables, ignore_index=True)
                is_own = pd.MultiIndex.from_frame(table[["method", "score"]]).isin(keys)
                is_whole = table["by"].isin(["", "label"]) & table["side"].eq("all")
                is_whole |= table["method"].eq(CALLS[0])
                parts.append(
                    marked(table[is_own & is_whole])
                    .rename(columns={"site": "missing"})
                    .assign(of=of)
                )
        if not parts:
            return pd.DataFrame(columns=list(self.columns))
        table = pd.concat(parts, ignore_index=True).drop(columns=["method", "score"])
        return table[[*self.columns, *table.columns.drop(list(self.columns))]]


def _groups(cohort: Cohort) -> Iterator[tuple[str, str, Mask]]:
    """The complete patients, the rest, and the commonest patterns. None if there is no gap."""
    if not (gapped := has_gap(cohort, cohort.layout.inputs)).any():
        return
    yield from [("all", NOTHING, ~gapped), ("all", ANYTHING, gapped)]
    gaps = {name: np.isnan(cohort[name]) for name in cohort.layout.inputs if name in cohort.gapped}
    keys = row_keys([column.astype(float) for column in gaps.values()], len(cohort))
    counts, others = pd.Series(keys[gapped]).value_counts(), gapped.copy()
    for key in counts.index[counts >= FEWEST_SHOWN][:MOST_PATTERNS]:
        rows = keys == key
        others &= ~rows
        yield "pattern", " + ".join(name for name in gaps if gaps[name][rows.argmax()]), rows
    if others.any():
        yield "pattern", OTHER_PATTERNS, others
