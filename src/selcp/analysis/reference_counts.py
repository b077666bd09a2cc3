"""How many references each group of test patients had."""

import numpy as np
import pandas as pd

from selcp.analysis.answering import Answered
from selcp.analysis.cohort import Cohort
from selcp.analysis.tallying import breakdowns
from selcp.stats.answers import Sets


def reference_counts(answered: Answered, cohort: Cohort, strata: list[str]) -> pd.DataFrame:
    """A row for each method, side, subgroup and label."""
    ways = [way for way in breakdowns(cohort, strata) if way.by in strata]
    positions, rows = np.flatnonzero(answered.rows), []
    for method, answer in {key[0]: answer for key, answer in answered.answers.items()}.items():
        groups = pd.DataFrame({"side": answer.sides.side, "stratum": answered.batch.strata})
        for member, side in (
            groups.drop_duplicates()
            .sort_values("side", ascending=False, kind="stable")["side"]
            .items()
        ):
            subgroup = ", ".join(f"{w.by}={w.levels[w.codes[positions[member]]]}" for w in ways)
            counts = (
                zip(cohort.layout.classes, answer.references[member], strict=True)
                if isinstance(answer, Sets)
                else [("", answer.fewest_references[member])]
            )
            rows += [(method, answered.rule.side_names[side], subgroup, *count) for count in counts]
    return pd.DataFrame(rows, columns=["method", "side", "subgroup", "label", "references"])
