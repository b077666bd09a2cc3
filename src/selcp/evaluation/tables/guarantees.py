"""Each of a study's guarantees, judged on its replicates or else on its own answers."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from selcp.conformal.methods import Method, own_method
from selcp.evaluation.guarantees import Row, judged, of_time_bound
from selcp.evaluation.references import guaranteed_groups, is_guaranteed
from selcp.evaluation.tables.base import EvaluatedStudy, Table
from selcp.outcomes.base import Outcome


class Guarantees(Table):
    name, step = "guarantees", "conclude"
    reads = ("cohort", "predictions", "references", "best_coverage")
    columns = (
        *("group", "promise", "n", "covered", "coverage", "ci_low", "ci_high"),
        *("references", "verdict", "p_value"),
    )
    settings = ("conformal", "strata", "caveats")

    def compute(self, given: EvaluatedStudy) -> pd.DataFrame:
        study, cohort, coverage = given.study, given.cohort, given.best_coverage
        # Given test patients face calibration sets that are all drawn from the same few others.
        is_averaged = "replicates" in coverage and cohort.given_parts is None
        groups = study_groups(
            coverage,
            given.references,
            int(coverage["replicates"].iloc[0]) if is_averaged else 1,
            own_method(study.conformal),
            cohort.outcome,
            given.metadata("predictions")["sides"],
            study.strata,
        )
        return judged(groups, study.conformal.alpha)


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
    is_pooled, groups = "patients" in coverage, guaranteed_groups(method, sides, outcome.classes)
    for row in coverage[coverage["side"].isin([*sides, "all"])].to_dict("records"):
        side, by, level = row["side"], row["by"], row["level"]
        if not is_guaranteed(groups, strata, side, by, level):
            continue
        count = _references_of(own, side, by, level)
        row |= {
            "promise": outcome.answers.noun,
            "references": count,
            "effective_references": count * calibration_sets,
        }
        if is_pooled:
            row |= {"n": round(row["patients"]), "covered": np.nan}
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
