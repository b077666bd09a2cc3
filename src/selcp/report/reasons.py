"""Each finding of the verdict in sentences that need no page around them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from selcp.answers.sentences import opening
from selcp.conformal.coverage_test import FAILS
from selcp.evaluation.guarantees import BOUND
from selcp.evaluation.performance import IDEAL, OFFSET, RATIO, SLOPE
from selcp.evaluation.pooling import COVERAGE, kind_and_group
from selcp.evaluation.verdict import SKILLS, Finding, Performance, Verdict
from selcp.metrics import Estimate
from selcp.outcomes.words import Words
from selcp.report.calls import call_name, cutoff_text, wrong_calls
from selcp.report.formats import (
    count,
    counted,
    decimals,
    during,
    estimate,
    level,
    number,
    percent,
    quoted,
    series,
    share,
)
from selcp.report.modelling import sample_size_sentence
from selcp.report.naming import name_of_key

TITLES = {
    "data": "Data",
    "coverage": "Coverage",
    "discrimination": "Ranking",
    "calibration": "Calibration",
    "sample_size": "Study size",
    "calls": "Calls",
    "stability": "Stability",
    "sites": "Sites",
}
HEADLINES = {
    "too_few": "No fault found; too few {units} to confirm.",
    "changed_unit": "A unit seems to have changed.",
    "unreadable": "Most rows could not be scored, so this verdict is of the rest alone.",
    "faulty_files": "The data of some checks are at fault.",
    "falls_short": "Coverage falls short.",
    "under_target": "Coverage is under the target in a group, though chance could explain it.",
    "on_target": "Coverage is on target.",
    "no_better": "The model does little or no better than a guess.",
    "class_fails": "The model does not recognise {names}.",
    "weak": "The model beats a guess, but only weakly.",
    "weak_classes": "The model recognises {names} only weakly.",
    "tells_apart": "The model tells patients apart.",
    "no_probability": "Not judged: patients are given no probability, and the score is not one.",
    "miscalibrated": "The {figures} are {fault}.",
    "may_be_off": "The {figures} may be {fault}.",
    "only_risk_off": "A threshold on the risk does not mean the risk that it names.",
    "calibrated": "The {figures} are about right.",
    "enough": "The model was fitted on enough patients.",
    "not_enough": "The model was fitted on too few patients.",
    "too_often_wrong": "A call is wrong more often than allowed.",
    "never_called": "Nobody can be given {names}.",
    "too_few_calls": "No fault found; too few calls to confirm.",
    "within_limits": "Calls are wrong no more often than allowed.",
    "changed": "The model has got worse over time.",
    "off_throughout": "These patients have differed from the calibration patients from the start.",
    "steady": "No change over time was found.",
    "site_fails": "The model fails at the site{s} {names}.",
    "mean_falls_short": "Coverage falls short at the average site.",
    "mean_under_target": "Coverage is under the target at the average site.",
    "sites_sound": "No site was found to fail.",
    "too_few_sites": "No site was found to fail; too few sites to confirm the mean.",
}
_IN_FULL = {
    RATIO: "observed over expected events (O:E) is",
    OFFSET: "the mean of observed less predicted is",
    SLOPE: "the calibration slope is",
}
_SHORT = {RATIO: "observed : expected", OFFSET: OFFSET, SLOPE: "slope"}
_MOST_SITES = 3


def guarantee_name(row: Any, words: Words, sides: list[str]) -> str:
    who = name_of_key(words, sides, row["group"])
    return f"the bound on the time of {who}" if row["promise"] == BOUND else who


@dataclass(frozen=True)
class Reasons:
    """`sides` are the rule's `side_names`. More `units` would narrow the intervals."""

    verdict: Verdict
    words: Words
    sides: list[str]
    units: str = "patients"

    def headline(self, finding: Finding) -> str:
        names: Iterable[str] = finding.names
        if finding.reason == "never_called":
            names = map(call_name, names)
        elif finding.reason in ("class_fails", "weak_classes"):
            names = (self.words.labels[name] for name in names)
        fault = _fault(self.verdict.chance)
        return HEADLINES[finding.reason].format(
            s="s" * (len(finding.names) > 1),
            units=self.units,
            names=quoted(names),
            figures=self.words.figures,
            fault=fault,
        )

    def text(self, question: str) -> str:
        finding = self.verdict.findings[question]
        return " ".join([self.headline(finding), *getattr(self, f"_{question}")(finding)])

    def _data(self, finding: Finding) -> Iterator[str]:
        if finding.reason == "changed_unit":
            yield f"Many values of {quoted(finding.names)} lie where the study’s hardly did."
        elif finding.reason == "faulty_files":
            yield f"Most rows could not be scored, or a unit changed, in {quoted(finding.names)}."

    def line(self, question: str) -> str:
        """Its main figures, in a few words."""
        verdict, finding = self.verdict, self.verdict.findings[question]
        if question == "coverage" and (row := self.lowest):
            who = guarantee_name(row, self.words, self.sides)
            return (
                f"Lowest {share(row['coverage'], row)} for {who}; aim {level(1 - verdict.alpha)}."
            )
        if question == "discrimination":
            said = f"{self._skill} {estimate(verdict.risk.judged(verdict.risk.skill))}"
            areas = pd.Series([own.judged(own.skill).value for own in verdict.classes.values()])
            return f"{said}; lowest class {decimals(areas.min())}." if areas.count() else f"{said}."
        if question == "calibration" and (figures := _calibration_figures(verdict.chance, _SHORT)):
            return f"{opening(figures)}."
        if question == "sample_size":
            fitted, needed = verdict.tables["sample_size"].iloc[-1][["fitted", "needed"]]
            needs = "no number would do" if np.isinf(needed) else f"needs {count(needed)}"
            return f"Fitted on {count(fitted)}; {needs}."
        if question == "calls":
            return " ".join(map(_call_line, self._call_rows))
        return self.headline(finding)

    @property
    def lowest(self) -> dict[str, Any] | None:
        """The worst group. A bound on the time leads only if it falls short."""
        groups = self.verdict.guarantees
        failed, answers = groups[groups["verdict"] == FAILS], groups[groups["promise"] != BOUND]
        worst_first = (
            rows.sort_values("coverage") for rows in (failed, self.verdict.under_target, answers)
        )
        return next(iter(pd.concat(worst_first).to_dict("records")), None)

    def _coverage(self, finding: Finding) -> Iterator[str]:
        if not (row := self.lowest):
            return
        groups, who = self.verdict.guarantees, name_of_key(self.words, self.sides, row["group"])
        what = (
            "bounds on the time should hold"
            if row["promise"] == BOUND
            else "answers should hold the true outcome"
        )
        aim = f"At least {level(1 - self.verdict.alpha)} of {what}"
        failed = (groups["verdict"] == FAILS).sum()
        figure = f"{share(row['coverage'], row)} for {who}, of whom there were {count(row['n'])}"
        if np.isnan(row["coverage"]):
            yield f"{aim}, and " + (
                f"too few did for {who}." if failed else "no group could be measured."
            )
            return
        yield f"{aim}, but it was {figure}." if failed else f"{aim}. The lowest group had {figure}."
        if failed > 1:
            yield f"It also falls short in {counted(failed - 1, 'other group')}."
        if finding.reason == "under_target":
            yield f"That group has {counted(row['references'], 'calibration patient')}."
        bounds = groups.loc[groups["promise"] == BOUND, "coverage"].dropna()
        if row["promise"] != BOUND and len(bounds):
            yield f"The separate bound on the time held for {percent(bounds.min())} or more."
        if not failed and (missing := groups[groups["coverage"].isna()].to_dict("records")):
            names = [guarantee_name(one, self.words, self.sides) for one in missing]
            yield f"Too few to show: {series(names, 1)}."

    @property
    def _skill(self) -> str:
        return self.verdict.risk.skill + (
            f" for {self.words.event}" if self.verdict.classes else ""
        )

    @property
    def _call_rows(self) -> list[dict[str, Any]]:
        """One that can't be made comes first."""
        calls = self.verdict.tables["calls"].sort_values("cutoff", key=pd.notna, kind="stable")
        return list(calls.to_dict("records"))

    def _discrimination(self, finding: Finding) -> Iterator[str]:
        risk, skill = self.verdict.risk, self._skill
        if np.isnan((own := risk.judged(risk.skill)).value):
            yield f"The {skill} can’t be judged on {_size(risk)}."
        else:
            yield f"Its {skill} is {estimate(own)}; a guess has {SKILLS[risk.skill].chance:g}."

    def _calibration(self, finding: Finding) -> Iterator[str]:
        chance, risk = self.verdict.chance, self.verdict.risk
        if finding.reason == "only_risk_off":
            yield f"The model’s own risks are {_fault(risk)}: {_calibration_figures(risk)}."
            if figures := _calibration_figures(chance):
                yield f"Of the corrected {self.words.figures}, {figures}."
        elif figures := _calibration_figures(chance):
            ideal = "0 and 1 are" if OFFSET in chance.estimates else "1 is"
            yield f"{opening(figures)}; {ideal} ideal."
        elif finding.reason != "no_probability":
            yield f"It can’t be judged on {_size(chance)}."

    def _sample_size(self, finding: Finding) -> Iterator[str]:
        yield sample_size_sentence(self.verdict.tables["sample_size"])

    def _calls(self, finding: Finding) -> Iterator[str]:
        for row in self._call_rows:
            name, allowed = f"“{call_name(row['call'])}”", level(row["rate"])
            if np.isnan(row["cutoff"]):
                yield f"{name} has no cut-off that keeps the wrong calls within {allowed}."
            elif np.isnan(row["wrong"]):
                yield f"{name} was called {counted(row['n_called'], 'time')}: too few to show."
            else:
                yield f"{name} was wrong in {wrong_calls(row)}; {allowed} is allowed."

    def _stability(self, finding: Finding) -> Iterator[str]:
        if finding.reason == "changed":
            yield f"The trouble most likely began {during(finding.names[0])}."
        elif finding.reason == "steady":
            yield "A slight or recent one can be missed."

    def _sites(self, finding: Finding) -> Iterator[str]:
        sites = self.verdict.tables["sites"]
        failing = sites[sites["fails"] & sites["value"].notna()].sort_values("value")
        for row in failing.drop_duplicates("site").head(_MOST_SITES).to_dict("records"):
            kind, group = kind_and_group(row["measure"])
            found = f"O:E is {estimate(Estimate(row['value'], row['ci_low'], row['ci_high']))}"
            if kind == COVERAGE:
                who = name_of_key(self.words, self.sides, group)
                found = f"coverage is {share(row['value'], row)} for {who}"
            yield f"At “{row['site']}”, {found}."
        for row in self.verdict.means_over_sites.dropna(subset="value").head(1).to_dict("records"):
            who = name_of_key(self.words, self.sides, kind_and_group(row["measure"])[1])
            mean = f"{share(row['value'], row)} for {who}"
            yield f"Over {counted(row['sites'], 'site')}, the lowest mean coverage is {mean}."


def _call_line(row: dict[str, Any]) -> str:
    if np.isnan(row["cutoff"]):
        return f"{call_name(row['call'])}: never."
    return f"{call_name(row['call'])} at {cutoff_text(row)}: {percent(row['wrong'])} wrong."


def _fault(found: Performance) -> str:
    if found.judged(SLOPE).high < 0:
        return "in the wrong order"
    high_or_low = ("too high", "too low")
    faults = {
        RATIO: high_or_low,
        OFFSET: high_or_low,
        SLOPE: ("too extreme", "too close to the average"),
    }
    return " and ".join(
        faults[name][int(found.judged(name).value > IDEAL[name])]
        for name in found.miscalibrated or found.suspect
    )


def _calibration_figures(found: Performance, names: dict[str, str] = _IN_FULL) -> str:
    return ", and ".join(
        f"{name} {estimate(own, number if measure == OFFSET else decimals)}"
        for measure, name in names.items()
        if not np.isnan((own := found.judged(measure)).value)
    )


def _size(found: Performance) -> str:
    patients = counted(found.patients, "patient")
    return patients if found.events is None else f"{patients} with {counted(found.events, 'event')}"
