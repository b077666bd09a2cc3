"""Combining the checks of one model at several sites, from their summaries alone."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from selcp.errors import InputError
from selcp.evaluation import guarantees
from selcp.evaluation.pooling import (
    BOUND,
    COVERAGE,
    OF_PROBABILITY,
    kind_and_group,
    pooled_rows,
    shown_rows,
)
from selcp.evaluation.verdict import NO, Evidence, Performance
from selcp.limits import FEWEST_SHOWN
from selcp.metrics import Estimate


@dataclass(frozen=True)
class CheckSummary:
    """What pooling reads of a check's folder. `about` is stored with its tables.

    `name` is given to its site, if its file named none.
    """

    folder: str
    name: str
    about: dict[str, Any]
    sites: pd.DataFrame
    coverage: pd.DataFrame
    risk_model: pd.DataFrame
    verdict: pd.DataFrame

    @property
    def site_rows(self) -> pd.DataFrame:
        return self.sites.assign(site=self.sites["site"].replace("", self.name))

    @property
    def patients(self) -> int:
        return int(self.about["patients"])


@dataclass(frozen=True)
class Pool:
    """`checks` has each check's own answers. `verdicts` is added by whoever has the words."""

    about: dict[str, Any]
    patients: int
    sites: pd.DataFrame
    pooled: pd.DataFrame
    coverage: pd.DataFrame
    checks: pd.DataFrame
    verdicts: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def evidence(self) -> Evidence:
        measures = self._performance(""), self._performance(OF_PROBABILITY)
        return Evidence(self.about["alpha"], self.coverage, *measures)

    @property
    def failed_checks(self) -> list[str]:
        """A right mean can hide them."""
        return list(self.checks.loc[self.checks["answer"] == NO, "check"].unique())

    @property
    def needs_attention(self) -> bool:
        return NO in self.evidence.answers.values()

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        names = ("sites", "pooled", "coverage", "checks")
        return {name: getattr(self, name) for name in names} | {"verdict": self.verdicts}

    def _performance(self, suffix: str) -> Performance:
        rows = [
            row
            for row in self.pooled.itertuples()
            if not kind_and_group(row.measure)[1]
            and row.measure.endswith(OF_PROBABILITY) == bool(suffix)
        ]
        if not rows:
            return Performance()
        estimates = {
            row.measure.removesuffix(suffix): Estimate(row.value, row.ci_low, row.ci_high)
            for row in rows
        }
        own = self.sites[self.sites["measure"] == rows[0].measure]
        events = own["events"].sum(min_count=1)
        return Performance(estimates, int(own["n"].sum()), None if pd.isna(events) else int(events))


def pool(checks: list[CheckSummary]) -> Pool:
    _refuse_unlike(checks)
    about = checks[0].about
    rows = pd.concat([check.site_rows for check in checks], ignore_index=True)
    if rows.empty:
        raise InputError(f"no site has {FEWEST_SHOWN} patients, so there is nothing to pool")
    pooled = pooled_rows(rows, sum(check.about["sites"] for check in checks), 1 - about["alpha"])
    promised = pd.concat([check.coverage for check in checks]).drop_duplicates(["group", "promise"])
    answers = [
        check.verdict[["question", "answer"]].assign(check=check.name, n=check.patients)
        for check in checks
        if check.patients >= FEWEST_SHOWN
    ]
    return Pool(
        about,
        sum(check.patients for check in checks),
        shown_rows(rows),
        pooled,
        guarantees.judged(_guaranteed(pooled, promised), about["alpha"]),
        pd.concat(answers, ignore_index=True)[["check", "n", "question", "answer"]],
    )


def _refuse_unlike(checks: list[CheckSummary]) -> None:
    if len(checks) < 2:
        raise InputError("pooling takes two checks or more; name each site's folder")
    first = checks[0]
    for check in checks:
        if check.about["checked_model"] != first.about["checked_model"]:
            raise InputError(
                f"{first.folder} is a check of the model {first.about['checked_model']}, and "
                f"{check.folder} of {check.about['checked_model']}; check one model at every site"
            )
    alike: dict[int, list[CheckSummary]] = {}
    for check in checks:
        alike.setdefault(check.patients, []).append(check)
    for one, other in (pair for group in alike.values() for pair in combinations(group, 2)):
        if _have_the_same_figures(one, other):
            raise InputError(
                f"{one.folder} and {other.folder} are checks of the same patients, who would "
                "count twice; leave one out"
            )
    owners: dict[str, str] = {}
    for check in checks:
        for site in check.site_rows["site"].unique():
            if owners.setdefault(site, check.folder) != check.folder:
                raise InputError(
                    f"{owners[site]} and {check.folder} both have the site {site!r}, which would "
                    "count twice; keep its latest check alone"
                )


def _have_the_same_figures(one: CheckSummary, other: CheckSummary) -> bool:
    """To within rounding, so that a copy of the file in another order is caught too."""
    values, others = (check.risk_model["value"].to_numpy() for check in (one, other))
    if one.folder == other.folder:
        return True
    is_measured = len(values) == len(others) and not np.isnan(values).all()
    return is_measured and np.allclose(values, others, rtol=1e-8, atol=0, equal_nan=True)


def _guaranteed(pooled: pd.DataFrame, promised: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Each group that the checks judged, with the mean over the sites in place of its coverage."""
    means = {row["measure"]: row for row in pooled.to_dict("records")}
    for group in promised.to_dict("records"):
        kind = BOUND if group["promise"] == guarantees.BOUND else COVERAGE
        mean = means.get(f"{kind}: {group['group']}", {})
        figures = {key: mean.get(key, np.nan) for key in ("ci_low", "ci_high", "effective_n")}
        known = ("group", "promise", "references", "effective_references")
        yield (
            {key: group[key] for key in known}
            | figures
            | {
                "n": mean["n"] if pd.notna(mean.get("n")) else 0,
                "coverage": mean.get("value", np.nan),
            }
        )
