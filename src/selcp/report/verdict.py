"""The verdict as a table, a page or a terminal gives it, for a study, a check and a pool alike."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from selcp.evaluation.performance import RATIO, SLOPE
from selcp.evaluation.verdict import NO, YES, Verdict
from selcp.report.formats import MISSING, decimals
from selcp.report.kinds import IntervalWording, Rows
from selcp.report.reasons import TITLES, Reasons

CAUTIONS = {
    "weak",
    "weak_classes",
    "class_fails",
    "may_be_off",
    "only_risk_off",
    "under_target",
    "mean_under_target",
}


@dataclass(frozen=True)
class VerdictWords:
    """`usefulness` is that table, if there is one. `ranges` add to the text of some questions."""

    reasons: Reasons
    wording: IntervalWording
    usefulness: pd.DataFrame | None = None
    selects_high_risk: bool = True
    ranges: dict[str, str] = field(default_factory=dict)

    @property
    def verdict(self) -> Verdict:
        return self.reasons.verdict

    @cached_property
    def table(self) -> pd.DataFrame:
        """`tables/verdict`."""
        rows = []
        for question, (answer, reason, _) in self.verdict.findings.items():
            text = f"{self.reasons.text(question)} {self.ranges.get(question, '')}".strip()
            rows.append((question, answer, text, reason))
        return pd.DataFrame(rows, columns=["question", "answer", "text", "reason"])

    @property
    def rows(self) -> list[dict[str, Any]]:
        return [
            row | {"title": TITLES[row["question"]], "line": self.reasons.line(row["question"])}
            for row in self.table.to_dict("records")
        ]

    @property
    def faults(self) -> list[str]:
        findings = self.verdict.findings.values()
        return [self.reasons.headline(finding) for finding in findings if finding.answer == NO]

    @property
    def _cautions(self) -> list[str]:
        findings = self.verdict.findings.values()
        found = [self.reasons.headline(one) for one in findings if one.reason in CAUTIONS]
        if self.verdict.answers["discrimination"] != YES:
            return [
                f"There are too few {self.reasons.units} to tell whether the model works.",
                *found,
            ]
        return found

    @property
    def headlines(self) -> list[str]:
        return self.faults or self._cautions or ["No fault was found."]

    @property
    def is_vague(self) -> bool:
        return bool(self._measures) and self.wording.is_vague(self._measures)

    @property
    def tone(self) -> str:
        if self.faults:
            return "bad"
        return "wary" if self._cautions or self.is_vague else "good"

    @property
    def key_figures(self) -> dict[str, str]:
        risk, chance = self.verdict.risk, self.verdict.chance
        figures = {
            risk.skill: decimals(risk.judged(risk.skill).value),
            "Observed : expected": decimals(chance.judged(RATIO).value),
            "Calibration slope": decimals(chance.judged(SLOPE).value),
        }
        if self._measures:
            figures |= self.wording.key_figures(self._measures)
        return {name: text for name, text in figures.items() if text != MISSING}

    @property
    def usable(self) -> str:
        return self.wording.usable(self._measures) if self._measures else ""

    @property
    def ruled_out(self) -> str:
        return self.wording.ruled_out(self._measures) if self._measures else ""

    @property
    def missed(self) -> str:
        """Whom the answers and the rule wrongly reassure."""
        if not self.ruled_out:
            return ""
        return (
            f"{self.ruled_out} {self.wording.not_selected(self._measures, self.selects_high_risk)}"
        )

    @cached_property
    def _measures(self) -> Rows:
        if self.usefulness is None or self.usefulness["value"].isna().iloc[:1].all():
            return {}
        return dict(self.usefulness.set_index("measure").to_dict("index"))
