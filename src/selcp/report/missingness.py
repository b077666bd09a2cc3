"""Missing values in words, for a report and a check."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from selcp.evaluation.tables.gaps import ANYTHING, NOTHING
from selcp.outcomes.base import Outcome
from selcp.report.formats import count, percent, series
from selcp.variables import Variables

MOST_NAMED = 5
_WHO = {NOTHING: "Nothing missing", ANYTHING: "Anything missing"}


def missing_name(missing: str, variables: Variables) -> str:
    """A column, or a combination of them, in the study's words."""
    return " + ".join(map(variables.label, missing.split(" + ")))


def missing_sentence(missingness: pd.DataFrame | None, variables: Variables) -> str:
    """Empty if nothing is."""
    if missingness is None or not len(missingness):
        return ""
    anything, columns = missingness.iloc[1], missingness[missingness["of"] == "column"].dropna()
    if pd.isna(anything["n"]) or not len(columns):
        return "Very few patients lacked a predictor."
    label = variables.label
    named = [f"{label(r.missing)} ({percent(r.share)})" for r in columns[:MOST_NAMED].itertuples()]
    which = "most often " if len(columns) > MOST_NAMED else ""
    return (
        f"At least one predictor was missing for {count(anything['n'])} of the patients "
        f"({percent(anything['share'])}): {which}{series(named)}."
    )


def gap_rows(gap_coverage: pd.DataFrame, outcome: Outcome) -> Iterator[dict[str, Any]]:
    """For each kind of patient: their coverage, that of each event among them, and their calls."""
    made = set(gap_coverage.loc[gap_coverage["n"] > 0, "group"])
    for (of, missing), rows in gap_coverage.groupby(["of", "missing"], sort=False):
        groups = {row["group"]: row for row in rows.to_dict("records")}
        yield {
            "who": _WHO[missing] if of == "all" else missing_name(missing, outcome.variables),
            "is_pattern": of == "pattern",
            "all": groups["all"],
            "events": [groups[f"all/{outcome.classes[event]}"] for event in outcome.events],
            "calls": [groups[call] for call in ("rule_out", "rule_in") if call in made],
        }
