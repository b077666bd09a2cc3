"""The verdict as a page or a terminal leads with it, for a study and a check alike."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from selcp.evaluation.verdict import NO, RATIO, SLOPE, YES, Evidence
from selcp.report.formats import MISSING, decimals
from selcp.report.kinds import IntervalWording, Rows
from selcp.report.verdict_table import RANKS_WEAKLY, RISK_IS_OFF, TITLES, headline


@dataclass(frozen=True)
class Judgement:
    """`table` is `tables/verdict`. `usefulness` is that table, and empty if nobody was answered."""

    evidence: Evidence
    table: pd.DataFrame
    usefulness: pd.DataFrame
    wording: IntervalWording
    selects_high_risk: bool

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        return list(self.table.assign(title=self.table["question"].map(TITLES)).to_dict("records"))

    @property
    def faults(self) -> list[str]:
        return [headline(row["text"]) for row in self.rows if row["answer"] == NO]

    @property
    def _ranks(self) -> bool:
        return self.evidence.answers["discrimination"] == YES

    @property
    def headlines(self) -> list[str]:
        """An unclear answer does not lead, unless nothing shows that the model works."""
        if self.faults:
            return self.faults
        if not self._ranks:
            return ["There are too few patients to tell whether the model works."]
        return self._cautions or ["No fault was found."]

    @property
    def _cautions(self) -> list[str]:
        found = {
            RANKS_WEAKLY: self.evidence.risk.is_weak,
            RISK_IS_OFF: self.evidence.only_risk_is_off,
        }
        return [caution for caution, applies in found.items() if applies]

    @property
    def is_vague(self) -> bool:
        return bool(self._measures) and self.wording.is_vague(self._measures)

    @property
    def tone(self) -> str:
        if self.faults:
            return "bad"
        is_sound = self._ranks and not (self._cautions or self.is_vague)
        return "good" if is_sound else "wary"

    @property
    def key_figures(self) -> dict[str, str]:
        risk, told = self.evidence.risk, self.evidence.told
        figures = {
            risk.skill: decimals(risk.judged(risk.skill).value),
            "Observed : expected": decimals(told.judged(RATIO).value),
            "Calibration slope": decimals(told.judged(SLOPE).value),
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
        if self.usefulness["value"].isna().iloc[:1].all():
            return {}
        return dict(self.usefulness.set_index("measure").to_dict("index"))
