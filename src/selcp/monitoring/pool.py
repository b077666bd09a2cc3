"""Combining the checks of one model at several sites, from their summaries alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from selcp.cohort.sketch import Signature
from selcp.conformal.coverage_test import short_coverage
from selcp.errors import InputError
from selcp.evaluation import guarantees
from selcp.evaluation.disclosure import withheld
from selcp.evaluation.performance import IDEAL, SLOPE
from selcp.evaluation.pooling import (
    BOUND,
    COVERAGE,
    OF_PROBABILITY,
    measure_name,
    pooled_rows,
    shown_rows,
    with_failures,
)
from selcp.evaluation.verdict import NO, YES, Finding, Performance, Verdict
from selcp.limits import FEWEST_SHOWN, is_few
from selcp.numerics.intervals import wilson

USE, RECALIBRATE, CORRECT, COLLECT = "use it", "recalibrate", "correct the data", "collect more"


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
    calls: pd.DataFrame | None

    @property
    def site_rows(self) -> pd.DataFrame:
        return self.sites.assign(site=self.sites["site"].replace("", self.name))

    @property
    def patients(self) -> int:
        return int(self.about["patients"])

    @cached_property
    def signature(self) -> Signature | None:
        return Signature(**self.about["signature"]) if "signature" in self.about else None


@dataclass(frozen=True)
class Pool:
    """`checks` has each check's own answers, and `actions` what each site should do."""

    about: dict[str, Any]
    patients: int
    frames: dict[str, pd.DataFrame]
    without_calls: list[str]

    @cached_property
    def judgement(self) -> Verdict:
        frames, checks = self.frames, self.frames["checks"]
        means = frames["pooled"].query("sites > 0")
        if "R²" in set(means["measure"]):  # some checks may be too old to have its successor
            sites = means.set_index("measure")["sites"]
            means = means[(means["measure"] != "signed r²") | (means["sites"] == sites["R²"])]
        faulty = tuple(
            checks.loc[(checks["question"] == "data") & (checks["answer"] == NO), "check"]
        )
        found = {"data": Finding(NO, "faulty_files", faulty)} if faulty else {}
        risk, chance = _performances(means)
        return Verdict(self.about["alpha"], frames["coverage"], risk, chance, frames, found)

    @property
    def failed_checks(self) -> list[str]:
        """A right mean can hide them."""
        checks = self.frames["checks"]
        return list(checks.loc[checks["answer"] == NO, "check"].unique())


def pool(checks: list[CheckSummary]) -> Pool:
    _refuse_unlike(checks)
    about, target = checks[0].about, 1 - checks[0].about["alpha"]
    rows = pd.concat([check.site_rows for check in checks], ignore_index=True)
    if rows.empty:
        raise InputError(f"no site has {FEWEST_SHOWN} patients, so there is nothing to pool")
    groups = pd.concat([check.coverage for check in checks]).drop_duplicates(["group", "promise"])
    rows = shown_rows(with_failures(rows, groups["group"], target))
    pooled = pooled_rows(rows, sum(check.about["sites"] for check in checks), target)
    named = [check for check in checks if not is_few(check.patients)]
    answers = [
        check.verdict[["question", "answer"]].assign(check=check.name, n=check.patients)
        for check in named
    ]
    actions = [
        (site, own["n"].max(), *_action(own, check, groups["group"], target))
        for check in named
        for site, own in rows[rows["site"].isin(check.site_rows["site"])].groupby(
            "site", sort=False
        )
    ]
    calls = [check.calls for check in named if check.calls is not None and len(check.calls)]
    frames = {
        "sites": rows,
        "pooled": pooled,
        "coverage": guarantees.judged(_guaranteed(pooled, groups), about["alpha"]),
        "calls": _pooled_calls(pd.concat(calls)) if calls else pd.DataFrame(columns=["call"]),
        "checks": pd.concat(answers, ignore_index=True)[["check", "n", "question", "answer"]],
        "actions": pd.DataFrame(actions, columns=["site", "n", "action", "more_patients"]),
    }
    lacking = [
        check.name
        for check in named
        if check.calls is None and "calls" in set(check.verdict["question"])
    ]
    frames = {name: withheld(table) for name, table in frames.items()}
    return Pool(about, sum(check.patients for check in checks), frames, lacking)


def _performances(rows: pd.DataFrame) -> tuple[Performance, Performance]:
    """Of the risk and of the chance, from the rows of a site or of the means."""
    rows = rows[~rows["measure"].str.contains(": ", regex=False)].dropna(subset="n")
    is_chance = rows["measure"].str.endswith(OF_PROBABILITY)
    rows = rows.assign(measure=rows["measure"].str.removesuffix(OF_PROBABILITY))
    return Performance.of(rows[~is_chance]), Performance.of(rows[is_chance])


def _pooled_calls(calls: pd.DataFrame) -> pd.DataFrame:
    """Each call counts once, since the limit is on the share of all calls that are wrong."""
    rows = []
    for _, own in calls.groupby("call", sort=False):
        shown = own.dropna(subset="wrong")
        sums = shown[["n_called", "n_wrong", "effective_n"]].sum()
        wrong = np.average(shown["wrong"], weights=shown["n_called"]) if len(shown) else np.nan
        low, high = map(float, wilson(wrong, sums["effective_n"]))
        figures = {"wrong": wrong, "ci_low": low, "ci_high": high, "n": own["n"].sum()}
        figures["called"] = own["n_called"].sum() / figures["n"]
        rows.append(own.iloc[0].to_dict() | dict(sums) | figures)
    return pd.DataFrame(rows)


def _action(
    rows: pd.DataFrame, check: CheckSummary, groups: pd.Series, target: float
) -> tuple[str, float]:
    """What a site should do, and how many more patients it needs if that is to collect them."""
    risk, chance = _performances(rows)
    chance = chance if chance.patients else risk
    faults = check.verdict[check.verdict["answer"] == NO]
    is_alone, reasons = check.about["sites"] == 1, set(faults["reason"]) | set(faults["question"])
    if "data" in reasons or risk.discrimination == NO or (is_alone and "changed" in reasons):
        return CORRECT, np.nan
    if rows["fails"].any() or chance.calibration == NO or (is_alone and len(faults)):
        return RECALIBRATE, np.nan
    covered = rows[rows["measure"].isin([measure_name(COVERAGE, group) for group in groups])]
    # Each interval that is not yet inside its range, with the width at which the ideal's would be.
    floor = short_coverage(1 - target)
    unsure = [
        (row.ci_high - row.ci_low) / (target - floor)
        for row in covered.itertuples()
        if not row.ci_low >= floor
    ]
    unsure += [np.nan] * (len(covered) < len(groups.unique()))
    if chance.calibration != YES:
        unsure += [
            (chance.judged(name).high - chance.judged(name).low)
            / min(most - IDEAL[name], IDEAL[name] - least)
            for name, (least, most) in chance.acceptable.items()
            if name != SLOPE
        ]
    if not unsure and risk.discrimination == YES:
        return USE, np.nan
    # With four chances in five, an interval is inside if its half is 0.7 of the room that it has.
    factor = (np.nan_to_num(unsure or [np.nan], nan=2.0).max() / 2 / 0.7) ** 2
    patients = rows["n"].max()
    return COLLECT, float(f"{patients * max(factor - 1, 0.25):.2g}")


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
    for one, other in combinations(checks, 2):
        if _share_patients(one, other):
            raise InputError(
                f"{one.folder} and {other.folder} are checks of the same patients, or mostly so, "
                "who would count twice; leave one out"
            )
    owners: dict[str, str] = {}
    for check in checks:
        for site in check.site_rows["site"].unique():
            if owners.setdefault(site, check.folder) != check.folder:
                raise InputError(
                    f"{owners[site]} and {check.folder} both have the site {site!r}, which would "
                    "count twice; keep its latest check alone"
                )


def _share_patients(one: CheckSummary, other: CheckSummary) -> bool:
    """By their signatures; or by equal figures, where those are too coarse or too old to tell."""
    if one.signature and other.signature and one.signature.overlaps(other.signature):
        return True
    if one.patients != other.patients:
        return False
    values, others = (check.risk_model["value"].to_numpy() for check in (one, other))
    if one.folder == other.folder:
        return True
    is_measured = len(values) == len(others) and not np.isnan(values).all()
    return is_measured and np.allclose(values, others, rtol=1e-8, atol=0, equal_nan=True)


def _guaranteed(pooled: pd.DataFrame, groups: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Each group that the checks judged, with the mean over the sites in place of its coverage."""
    means = {row["measure"]: row for row in pooled.to_dict("records")}
    for group in groups.to_dict("records"):
        kind = BOUND if group["promise"] == guarantees.BOUND else COVERAGE
        mean = means.get(measure_name(kind, group["group"]), {})
        row = {
            key: group[key] for key in ("group", "promise", "references", "effective_references")
        }
        row |= {key: mean.get(key, np.nan) for key in ("ci_low", "ci_high", "effective_n")}
        patients = mean["n"] if pd.notna(mean.get("n")) else 0
        yield row | {"n": patients, "coverage": mean.get("value", np.nan)}
