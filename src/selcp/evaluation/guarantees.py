"""The groups in which coverage is guaranteed, each judged with an allowance for their number."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from selcp.conformal.coverage_test import verdict
from selcp.evaluation.disclosure import HIDDEN
from selcp.numerics.intervals import wilson

Row = dict[str, Any]
BOUND = "bound"
_MEASURED = ["group", "promise", "n", "covered", "coverage", "ci_low", "ci_high"]
_RANGE = ["coverage_worst", "coverage_best"]
_SIZES = ["references", "effective_n", "effective_references"]


def judged(groups: Iterable[Row], alpha: float) -> pd.DataFrame:
    """Each group is a row of a coverage table, with its `promise`, and its number of `references`
    and `effective_references`. This adds its `verdict` and `p_value`.
    """
    rows = list(groups)
    for row in rows:
        sizes = row["effective_n"], row["effective_references"]
        row["verdict"], row["p_value"] = verdict(
            row["coverage"], row["ci_low"], *sizes, alpha, len(rows)
        )
    worst_case = [name for name in _RANGE if any(name in row for row in rows)]
    columns = [*_MEASURED, *worst_case, *_SIZES, "verdict", "p_value"]
    table = pd.DataFrame(rows, columns=columns).astype({"covered": "Int64"})
    return table.assign(**{HIDDEN: [row.get(HIDDEN, False) for row in rows]})


def of_time_bound(row: Row) -> Iterator[Row]:
    """The guarantee of the bound on the time, for a side of the rule that has one."""
    if not np.isnan(share := row.get("bound_coverage", np.nan)):
        low, high = map(float, wilson(share, row["effective_n"]))
        bound = {"promise": BOUND, "coverage": share, "ci_low": low, "ci_high": high}
        yield row | bound | dict.fromkeys(["covered", *_RANGE], np.nan)


def own_rows(coverage: pd.DataFrame, key: tuple[str, str]) -> pd.DataFrame:
    return coverage[(coverage["method"] == key[0]) & (coverage["score"] == key[1])]
