"""The verdict of a study, a check or pooled checks: a few questions, answered from 95% intervals.

Coverage holds for a coin toss too, so it is only one of them. Each answer has a reason, for which
`report.reasons` has the words.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from selcp.conformal.coverage_test import FAILS, HOLDS, LARGEST_SHORTFALL
from selcp.evaluation.performance import CALIBRATED, IDEAL, OFFSET, RATIO, SLOPE
from selcp.evaluation.pooling import COVERAGE, measure_name
from selcp.limits import FEWEST_JUDGED
from selcp.metrics import Estimate

YES, NO, UNCLEAR = "yes", "no", "unclear"
LARGEST_OFFSET = 0.25
"""Of a predicted number, in standard deviations of its errors."""


class Finding(NamedTuple):
    """`names` are of the columns, classes, sites or period that the `reason` is about."""

    answer: str
    reason: str
    names: tuple[str, ...] = ()


TOO_FEW = Finding(UNCLEAR, "too_few")


class Skill(NamedTuple):
    """The value of a measure for a model that knows nothing, for a useless one, and a weak one."""

    chance: float
    useless: float
    weak: float


# In order of preference. The checks of release 0.3.0 have only R².
SKILLS = {
    "signed r²": Skill(0.0, 0.05, 0.2),
    "R²": Skill(0.0, 0.05, 0.2),
    "AUROC": Skill(0.5, 0.6, 0.7),
}


@dataclass(frozen=True)
class Performance:
    """Estimates by measure. `events` is None for an outcome that has none, such as a number."""

    estimates: dict[str, Estimate] = field(default_factory=dict)
    patients: int = 0
    events: int | None = None

    @classmethod
    def of(cls, table: pd.DataFrame) -> "Performance":
        """From rows like those of `tables/risk_model`."""
        if table.empty:
            return cls()
        rows = table[["measure", "value", "ci_low", "ci_high"]].itertuples(index=False)
        patients, events = table[["n", "events"]].iloc[0]
        estimates = {name: Estimate(*figures) for name, *figures in rows}
        return cls(estimates, int(patients), None if pd.isna(events) else int(events))

    @property
    def skill(self) -> str:
        return next((name for name in SKILLS if name in self.estimates), "AUROC")

    def judged(self, measure: str) -> Estimate:
        """Nothing, if it rests on a handful. O:E can show that expected events never came."""
        size = self.patients
        if self.events is not None and measure != RATIO:
            size = min(self.events, self.patients - self.events)
        unknown = Estimate(np.nan)
        return self.estimates.get(measure, unknown) if size >= FEWEST_JUDGED else unknown

    @property
    def discrimination(self) -> str:
        (_, low, high), skill = self.judged(self.skill), SKILLS[self.skill]
        if high < skill.useless or (low <= skill.chance and high < skill.weak):
            return NO
        return YES if low > skill.chance else UNCLEAR

    @property
    def is_weak(self) -> bool:
        return self.judged(self.skill).high < SKILLS[self.skill].weak

    @property
    def acceptable(self) -> dict[str, tuple[float, float]]:
        """The range of each measure of calibration."""
        offset, error = (self.judged(name).value for name in (OFFSET, "root mean squared error"))
        most = LARGEST_OFFSET * np.sqrt(np.maximum(error**2 - offset**2, 0))
        ranges = {OFFSET: (-most, most)} | CALIBRATED
        return {name: ends for name, ends in ranges.items() if name in self.estimates}

    @property
    def miscalibrated(self) -> list[str]:
        """The measures whose whole interval is outside the acceptable range."""
        return [
            measure
            for measure, (least, most) in self.acceptable.items()
            if self.judged(measure).high < least or self.judged(measure).low > most
        ]

    @property
    def suspect(self) -> list[str]:
        """Those whose estimate is outside it, and whose interval leaves out the ideal."""
        return [
            measure
            for measure, (least, most) in self.acceptable.items()
            for value, low, high in [self.judged(measure)]
            if (value < least and high < IDEAL[measure]) or (value > most and low > IDEAL[measure])
        ]

    @property
    def calibration(self) -> str:
        """With events a slope is seldom known well, so its estimate alone must be in range."""
        if self.miscalibrated:
            return NO
        inside = []
        for measure, (least, most) in self.acceptable.items():
            value, low, high = self.judged(measure)
            if measure == SLOPE and RATIO in self.estimates:
                low = high = value
            inside.append(least <= low and high <= most)
        return YES if inside and all(inside) else UNCLEAR


@dataclass(frozen=True)
class Verdict:
    """`risk` is of the score that selects, or of a predicted number, and `probability` of the
    chance that patients are told, if they are told one.

    Of the `tables`, it reads any of `sample_size`, `calls`, `classes`, `sites` and `pooled`.
    A check adds what it has `found` of its own file.
    """

    alpha: float
    guarantees: pd.DataFrame
    risk: Performance
    probability: Performance = field(default_factory=Performance)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    found: dict[str, Finding] = field(default_factory=dict)

    @classmethod
    def of_study(cls, alpha: float, tables: dict[str, pd.DataFrame]) -> "Verdict":
        held_out = tables["held_out_performance"]
        measures = (
            Performance.of(held_out[held_out["of"] == of]) for of in ("risk", "probability")
        )
        return cls(alpha, tables["guarantees"], next(measures), next(measures), tables)

    @property
    def chance(self) -> Performance:
        """Of the figure that a patient is given."""
        return self.probability if self.probability.patients else self.risk

    @cached_property
    def classes(self) -> dict[str, Performance]:
        """Of each against all the others, if there are several."""
        each = (
            self.tables["classes"].groupby("class", sort=False) if "classes" in self.tables else ()
        )
        return {name: Performance.of(rows) for name, rows in each}

    @cached_property
    def findings(self) -> dict[str, Finding]:
        """By question, with each `no` first. A fault in the file leads, as it may cause others."""
        found = {
            "coverage": self._coverage(),
            "discrimination": self._discrimination(),
            "calibration": self._calibration(),
        }
        for question, table, judge in [
            ("sample_size", "sample_size", _sample_size),
            ("calls", "calls", _calls),
            ("sites", "pooled", self._sites),
        ]:
            if table in self.tables and len(self.tables[table]):
                found[question] = judge(self.tables[question])
        return dict(
            sorted(
                (found | self.found).items(),
                key=lambda item: (item[1].answer != NO, item[0] != "data"),
            )
        )

    @property
    def answers(self) -> dict[str, str]:
        return {question: finding.answer for question, finding in self.findings.items()}

    @property
    def fails(self) -> bool:
        return NO in self.answers.values()

    @property
    def under_target(self) -> pd.DataFrame:
        """A sound method with few calibration patients can leave one model clearly under it."""
        groups = self.guarantees
        return groups[(groups["ci_high"] < 1 - self.alpha) & (groups["n"] >= FEWEST_JUDGED)]

    @property
    def means_over_sites(self) -> pd.DataFrame:
        """Of the coverage of each guaranteed group, the lowest first."""
        pooled = self.tables["pooled"]
        names = [measure_name(COVERAGE, group) for group in self.guarantees["group"]]
        return pooled[pooled["measure"].isin(names)].sort_values("value", kind="stable")

    def _coverage(self) -> Finding:
        answer = _of_all(self.guarantees["verdict"].map({FAILS: NO, HOLDS: YES}))
        if answer == NO:
            return Finding(NO, "falls_short")
        if len(self.under_target):
            return Finding(answer, "under_target")
        return Finding(YES, "on_target") if answer == YES else TOO_FEW

    def _discrimination(self) -> Finding:
        if (answer := self.risk.discrimination) == NO:
            return Finding(NO, "no_better")
        if names := tuple(name for name, own in self.classes.items() if own.discrimination == NO):
            return Finding(answer, "class_fails", names)
        if answer == UNCLEAR:
            return TOO_FEW
        if self.risk.is_weak:
            return Finding(YES, "weak")
        names = tuple(name for name, own in self.classes.items() if own.is_weak)
        return Finding(YES, "weak_classes" if names else "tells_apart", names)

    def _calibration(self) -> Finding:
        if SLOPE not in self.chance.estimates:
            return Finding(UNCLEAR, "no_probability")
        if (answer := self.chance.calibration) == NO:
            return Finding(NO, "miscalibrated")
        if self.risk.calibration == NO:
            return Finding(answer, "only_risk_off")
        if self.chance.suspect:
            return Finding(UNCLEAR, "may_be_off")
        return Finding(YES, "calibrated") if answer == YES else TOO_FEW

    def _sites(self, sites: pd.DataFrame) -> Finding:
        means, target = self.means_over_sites, 1 - self.alpha
        if names := tuple(sites.loc[sites["fails"], "site"].unique()):
            return Finding(NO, "site_fails", names)
        if (means["ci_high"] < target - LARGEST_SHORTFALL).any():
            return Finding(NO, "mean_falls_short")
        if (means["ci_high"] < target).any():
            return Finding(UNCLEAR, "mean_under_target")
        is_sound = len(means) and (means["ci_low"] >= target - LARGEST_SHORTFALL).all()
        return Finding(YES, "sites_sound") if is_sound else Finding(UNCLEAR, "too_few_sites")


def _sample_size(table: pd.DataFrame) -> Finding:
    answers = {YES: Finding(YES, "enough"), NO: Finding(NO, "not_enough")}
    return answers.get(table["answer"].iloc[-1], TOO_FEW)


def _calls(calls: pd.DataFrame) -> Finding:
    if (answer := _of_all(call_answers(calls).values())) == NO:
        return Finding(NO, "too_often_wrong")
    if len(never := calls.loc[calls["cutoff"].isna(), "call"]):
        return Finding(answer, "never_called", tuple(never))
    return Finding(YES, "within_limits") if answer == YES else Finding(UNCLEAR, "too_few_calls")


def call_answers(calls: pd.DataFrame) -> dict[str, str]:
    """Whether each call that has a cut-off is wrong no more often than its rate allows."""
    made = calls.dropna(subset="cutoff")
    is_wrong = (made["ci_low"] > made["rate"]) & (made["n_called"] >= FEWEST_JUDGED)
    answers = np.select([is_wrong, made["ci_high"] <= made["rate"]], [NO, YES], UNCLEAR)
    return dict(zip(made["call"], answers.tolist(), strict=True))


def _of_all(answers: Iterable[str | None]) -> str:
    given = set(answers)
    if NO in given:
        return NO
    return YES if given == {YES} else UNCLEAR
