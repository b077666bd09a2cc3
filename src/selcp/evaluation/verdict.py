"""The verdict of a study, a check or pooled checks: a few questions, answered from 95% intervals.

Coverage holds for a coin toss too, so it is only one of them. `report.verdict_table` has the words.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from selcp.conformal.coverage_test import FAILS, HOLDS
from selcp.limits import FEWEST_JUDGED
from selcp.metrics import Estimate

YES, NO, UNCLEAR = "yes", "no", "unclear"
RATIO, SLOPE = "O:E", "calibration slope"
CALIBRATED = {RATIO: (0.8, 1.25), SLOPE: (0.7, 1.4)}


class Skill(NamedTuple):
    """The value of a measure for a model that knows nothing, for a useless one, and a weak one."""

    chance: float
    useless: float
    weak: float


SKILLS = {"AUROC": Skill(0.5, 0.6, 0.7), "R²": Skill(0.0, 0.05, 0.2)}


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
        return "R²" if "R²" in self.estimates else "AUROC"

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
    def miscalibrated(self) -> list[str]:
        """The measures whose whole interval is outside the acceptable range."""
        return [
            measure
            for measure, (least, most) in CALIBRATED.items()
            if self.judged(measure).high < least or self.judged(measure).low > most
        ]

    @property
    def calibration(self) -> str:
        if self.miscalibrated:
            return NO
        measure = RATIO if RATIO in self.estimates else SLOPE
        (_, low, high), (least, most) = self.judged(measure), CALIBRATED[measure]
        return YES if least <= low and high <= most else UNCLEAR


@dataclass(frozen=True)
class Evidence:
    """`guarantees` are from `guarantees.judged`. `sample_size` and `calls` are those tables.

    `risk` is of the score that selects, or of a predicted number. `probability` is of the chance
    that patients are told, if they are told one.
    """

    alpha: float
    guarantees: pd.DataFrame
    risk: Performance
    probability: Performance = field(default_factory=Performance)
    sample_size: pd.DataFrame | None = None
    calls: pd.DataFrame | None = None

    @classmethod
    def of_study(cls, alpha: float, tables: dict[str, pd.DataFrame]) -> "Evidence":
        held_out = tables["held_out_performance"]
        return cls(
            alpha,
            tables["guarantees"],
            Performance.of(held_out.query("of == 'risk'")),
            Performance.of(held_out.query("of == 'probability'")),
            tables.get("sample_size"),
            tables.get("calls"),
        )

    @property
    def told(self) -> Performance:
        """Of the figure that a patient is given."""
        return self.probability if self.probability.patients else self.risk

    @property
    def only_risk_is_off(self) -> bool:
        """A threshold on it then no longer means the risk that it names."""
        return self.risk.calibration == NO and self.told.calibration != NO

    @property
    def answers(self) -> dict[str, str]:
        """By question, with each `no` first."""
        found = {
            "coverage": _of_all(self.guarantees["verdict"].map({FAILS: NO, HOLDS: YES})),
            "discrimination": self.risk.discrimination,
            "calibration": self.told.calibration,
        }
        if self.sample_size is not None:
            found["sample_size"] = self.sample_size["answer"].iloc[-1]
        if self.calls is not None and self.calls["cutoff"].notna().any():
            found["calls"] = _of_all(call_answers(self.calls).values())
        return dict(sorted(found.items(), key=lambda item: item[1] != NO))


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
