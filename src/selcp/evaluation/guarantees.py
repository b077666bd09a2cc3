"""The groups in which coverage is guaranteed, each judged with an allowance for their number."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from selcp.conformal.coverage_test import verdict
from selcp.conformal.methods import Method
from selcp.numerics.intervals import wilson
from selcp.outcomes.base import Outcome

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
    return pd.DataFrame(rows, columns=columns).astype({"covered": "Int64"})


def of_time_bound(row: Row) -> Iterator[Row]:
    """The guarantee of the bound on the time, for a side of the rule that has one."""
    if not np.isnan(share := row.get("bound_coverage", np.nan)):
        low, high = map(float, wilson(share, row["effective_n"]))
        bound = {"promise": BOUND, "coverage": share, "ci_low": low, "ci_high": high}
        yield row | bound | dict.fromkeys(["covered", *_RANGE], np.nan)


def is_guaranteed(
    method: Method, strata: list[str], classes: list[str], side: str, by: str, level: str
) -> bool:
    """For a group of a coverage table. A guarantee for several groups is one for their union."""
    if by == "label" and level not in classes:
        return False
    return by in ("", "label", *strata) and any(
        (part.by_side or side == "all") and (part.by_class or by != "label")
        for part in method.taxonomies
    )


def pools_replicates(single: pd.DataFrame, pooled: pd.DataFrame | None) -> bool:
    """Whether a study's figures are its replicates'. A lone one is its own split, if it has one."""
    return pooled is not None and bool(pooled["replicates"].iloc[0] > single["n"].any())


def study_groups(
    coverage: pd.DataFrame,
    references: pd.DataFrame,
    calibration_sets: int,
    method: Method,
    outcome: Outcome,
    sides: list[str],
    strata: list[str],
) -> Iterator[Row]:
    """The guaranteed rows of a study's coverage table, which is of that many calibration sets.

    In a pooled table, `n` becomes the number of different patients, and nothing is a plain count.
    """
    own = references[references["method"] == method.name].to_dict("records")
    is_pooled = "patients" in coverage
    for row in coverage[coverage["side"].isin([*sides, "all"])].to_dict("records"):
        side, by, level = row["side"], row["by"], row["level"]
        if not is_guaranteed(method, strata, outcome.classes, side, by, level):
            continue
        count = _references_of(own, side, by, level)
        row |= {
            "promise": outcome.answers.noun,
            "references": count,
            "effective_references": count * calibration_sets,
        }
        if is_pooled:
            row |= {"n": int(np.ceil(round(row["patients"], 6))), "covered": np.nan}
        yield row
        if side != "all" and by != "label":
            yield from of_time_bound(row)


def _references_of(references: list[Row], side: str, by: str, level: str) -> int:
    """The sum over the group's parts. Each taxonomy divides the same patients in its own way."""
    totals: dict[tuple[bool, bool], int] = {}
    for part in references:
        is_within = {"": True, "label": part["label"] == level}.get(
            by, f", {by}={level}, " in f", {part['subgroup']}, "
        )
        if is_within and side in ("all", part["side"]):
            taxonomy = bool(part["side"]), bool(part["label"])
            totals[taxonomy] = totals.get(taxonomy, 0) + part["references"]
    # Without a batch, a rule such as top_k has no sides, and any calibration patient may serve.
    return max(totals.values()) if totals else max(part["references"] for part in references)
