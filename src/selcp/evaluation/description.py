"""The cohort described, and the performance and coverage of its subgroups."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from selcp.cohort.cohort import Cohort
from selcp.evaluation.performance import ESTIMATE, ValidationSet, performance
from selcp.evaluation.tallying import subgroup
from selcp.limits import FEWEST_SHOWN
from selcp.numerics.arrays import Array, Floats
from selcp.numerics.intervals import Z, wilson

_NUMBERS = ["count", "share", "mean", "sd", "median", "q1", "q3", "ci_low", "ci_high"]


def baseline_table(cohort: Cohort, reasons: pd.Series) -> pd.DataFrame:
    """A row for each column or category, among all patients and in each group of the outcome.

    `excluded` counts the rows that lack the column and so are not in the cohort. The interval is
    of the mean or the share.
    """
    names, codes = cohort.outcome.groups(cohort.outcomes)
    groups = {"all": codes >= 0} | {name: codes == code for code, name in enumerate(names)}
    excluded, rows = reasons.value_counts(), []
    for name, values in (cohort.values | cohort.outcome.details(cohort.outcomes)).items():
        levels, level_codes = _categories(cohort, name, values)
        for group, members in groups.items():
            known = members & ~np.isnan(values)
            about = {
                "variable": name,
                "group": group,
                "n": members.sum(),
                "missing": members.sum() - known.sum(),
            }
            about["excluded"] = excluded.get(f"missing {name}", 0) if group == "all" else None
            found = _shares(levels, level_codes[known]) if levels else [_spread(values[known])]
            rows += [about | row for row in found]
    table = pd.DataFrame(
        rows, columns=["variable", "level", "group", "n", "missing", "excluded", *_NUMBERS]
    )
    return table.astype(dict.fromkeys(_NUMBERS, float)).astype(
        {"excluded": "Int64", "count": "Int64"}
    )


def _categories(cohort: Cohort, name: str, values: Floats) -> tuple[list[str], Array]:
    """A number with just two values, such as 0 and 1, is counted too: its median says little."""
    if name in cohort.layout.levels:
        way = subgroup(cohort, name)
        return way.levels, way.codes
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(distinct) != 2 or counts.min() < FEWEST_SHOWN:
        return [], values
    return [f"{value:.15g}" for value in distinct], np.searchsorted(distinct, values)


def _shares(levels: list[str], codes: Any) -> Iterator[dict[str, Any]]:
    for level, count in zip(levels, np.bincount(codes, minlength=len(levels)), strict=False):
        if level != "(missing)":
            share = count / len(codes) if len(codes) else np.nan
            low, high = map(float, wilson(share, len(codes)))
            yield {"level": level, "count": count, "share": share, "ci_low": low, "ci_high": high}


def _spread(values: Floats) -> dict[str, Any]:
    if len(values) < FEWEST_SHOWN:  # the figures would be those of single patients
        return {"level": ""}
    mean, sd = values.mean(), values.std(ddof=1)
    margin = Z * sd / np.sqrt(len(values))
    quartiles = dict(
        zip(("q1", "median", "q3"), np.quantile(values, [0.25, 0.5, 0.75]), strict=True)
    )
    return {
        "level": "",
        "mean": mean,
        "sd": sd,
        "ci_low": mean - margin,
        "ci_high": mean + margin,
    } | quartiles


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
