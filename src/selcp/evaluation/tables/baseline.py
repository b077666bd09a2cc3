"""The patients' characteristics, in all and by outcome."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from selcp.cohort.cohort import Cohort
from selcp.evaluation.disclosure import HIDDEN, named_or_padded
from selcp.evaluation.tables.base import EvaluatedStudy, Table
from selcp.evaluation.tallying import subgroup
from selcp.limits import is_few
from selcp.numerics.arrays import Array, Floats, Ints
from selcp.numerics.intervals import Z, wilson
from selcp.study.blocks import RandomSplit
from selcp.study.schema import Study

OUTCOME = "(outcome)"
_NUMBERS = ["count", "share", "mean", "sd", "median", "q1", "q3", "ci_low", "ci_high"]


class Baseline(Table):
    name, step, reads = "baseline", "assess_risk", ("scored", "excluded")
    columns = ("variable", "level", "group", "n", "missing", "excluded", "ci_low", "ci_high")

    def compute(self, given: EvaluatedStudy) -> pd.DataFrame:
        return baseline_table(given.cohort.take(given.split.counted), given.excluded["reason"])


class BaselineByPart(Baseline):
    """The development patients beside those of another site or period, the outcome included."""

    name = "baseline_by_part"

    def applies(self, study: Study) -> bool:
        return not isinstance(study.split, RandomSplit)

    def compute(self, given: EvaluatedStudy) -> pd.DataFrame:
        cohort = given.cohort.take(given.split.counted)
        if cohort.outcome.classes:
            names, codes = cohort.outcome.described_groups(cohort.outcomes)
            layout = replace(cohort.layout, levels=cohort.layout.levels | {OUTCOME: names})
            cohort = replace(
                cohort, layout=layout, values={OUTCOME: codes.astype(float)} | cohort.values
            )
        parts = ["development", "validation"], 1 * given.split.test[given.split.counted]
        return baseline_table(cohort, given.excluded["reason"], parts).query("group != 'all'")


def baseline_table(
    cohort: Cohort, reasons: pd.Series, parts: tuple[list[str], Ints] | None = None
) -> pd.DataFrame:
    """A row for each column or category, among all patients and in each outcome or part.

    `excluded` counts the rows that lack the column and so are not in the cohort. The interval is
    of the mean or the share.
    """
    names, codes = parts or cohort.outcome.described_groups(cohort.outcomes)
    own = named_or_padded(codes, len(names), cohort.keys)
    groups = {"all": codes >= 0} | {name: own == code for code, name in enumerate(names)}
    excluded, rows = reasons.value_counts(), []
    for name, values in (cohort.values | cohort.outcome.details(cohort.outcomes)).items():
        levels, level_codes = _categories(cohort, name, values)
        cover = _covering_level(levels, level_codes)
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
            rows += [
                about | row | {HIDDEN: group != "all" and row["level"] == cover} for row in found
            ]
    table = pd.DataFrame(
        rows, columns=["variable", "level", "group", "n", "missing", "excluded", *_NUMBERS, HIDDEN]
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
    if len(distinct) != 2 or is_few(counts.min()):
        return [], values
    return [f"{value:.15g}" for value in distinct], np.searchsorted(distinct, values)


def _covering_level(levels: list[str], codes: Array) -> str | None:
    """The smallest category, if without it the outcomes of a handful in rare ones would follow."""
    if not (levels and is_few((codes == len(levels)).sum())):
        return None
    return levels[np.bincount(codes)[:-1].argmin()]


def _shares(levels: list[str], codes: Any) -> Iterator[dict[str, Any]]:
    for level, count in zip(levels, np.bincount(codes, minlength=len(levels)), strict=False):
        if level != "(missing)":
            share = count / len(codes) if len(codes) else np.nan
            low, high = map(float, wilson(share, len(codes)))
            yield {"level": level, "count": count, "share": share, "ci_low": low, "ci_high": high}


def _spread(values: Floats) -> dict[str, Any]:
    if not len(values) or is_few(len(values)):
        return {"level": ""}
    mean, sd = values.mean(), values.std(ddof=1)
    margin = Z * sd / np.sqrt(len(values))
    q1, median, q3 = np.quantile(values, [0.25, 0.5, 0.75])
    interval = {"ci_low": mean - margin, "ci_high": mean + margin}
    return {"level": "", "mean": mean, "sd": sd, "q1": q1, "median": median, "q3": q3} | interval
