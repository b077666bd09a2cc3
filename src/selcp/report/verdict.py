"""What the study's answer promises, and how each group of patients fared."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from selcp.conformal.methods import Method
from selcp.evaluation.guarantees import is_guaranteed
from selcp.limits import FEWEST_SHOWN
from selcp.outcomes.base import Outcome
from selcp.outcomes.words import Words
from selcp.report.coverage import Coverage
from selcp.report.naming import group_name, promised_to


@dataclass(frozen=True)
class Verdict:
    """Its figures are all of the same patients: the replicates', or else the one split's."""

    coverage: Coverage
    outcome: Outcome
    words: Words
    sides: list[str]
    subgroups: list[str]

    @property
    def method(self) -> Method:
        return self.coverage.method(self.coverage.answer)

    @property
    def strata(self) -> list[str]:
        return self.subgroups if self.coverage.conformal.within_subgroups else []

    @property
    def promised_to(self) -> str:
        return promised_to(self.method, self.sides, self.strata)

    @cached_property
    def everyone(self) -> pd.Series:
        return self.coverage.overall(self.coverage.answer, "all")

    @cached_property
    def selected(self) -> pd.Series:
        return self.coverage.overall(self.coverage.answer)

    def groups(self, single: bool = False) -> pd.DataFrame:
        """Each side, alone and by class and subgroup, with its name and whether it is promised."""
        table = self.coverage.table(self.coverage.answer, single=single)
        sides = list(dict.fromkeys([*reversed(self.sides), "all"]))
        is_subgroup = table["by"].isin(self.subgroups) & (table["by"] != "label")
        shown = table["by"].isin(["", "label"]) | is_subgroup & (table["patients"] >= FEWEST_SHOWN)
        rows = table[shown & table["side"].isin(sides)]
        rows = rows.iloc[np.argsort(rows["side"].map(sides.index), kind="stable")]
        keys = list(zip(rows["side"], rows["by"], rows["level"], strict=True))
        return rows.assign(
            who=[group_name(self.words, *key) for key in keys],
            promised=[
                is_guaranteed(self.method, self.strata, self.outcome.classes, *key) for key in keys
            ],
            is_short=rows["ci_high"] < self.coverage.target,
        )

    @cached_property
    def _measured(self) -> pd.DataFrame:
        return self.groups().dropna(subset="coverage").sort_values("coverage", kind="stable")

    @property
    def broken(self) -> list[pd.Series]:
        """The promised groups that are clearly under the target, the worst first."""
        return [row for _, row in self._measured.query("is_short and promised").iterrows()]

    @property
    def short(self) -> list[pd.Series]:
        return [row for _, row in self._measured.query("is_short").iterrows()]

    @property
    def lowest(self) -> pd.Series:
        return self._measured.iloc[0]

    @property
    def reached(self) -> bool:
        """Every promised group did, without allowing for chance."""
        return bool((self._measured.query("promised")["coverage"] >= self.coverage.target).all())

    @property
    def worst_class(self) -> pd.Series | None:
        rows = self._measured.query("side == 'all' and by == 'label'")
        return rows.iloc[0] if len(rows) else None

    def _events(self, side: str) -> pd.DataFrame:
        return self.coverage.rows(self.coverage.answer, side, "label").iloc[self.outcome.events]

    @property
    def events_cleared(self) -> float:
        """The share of patients with the event who are told "no event" alone."""
        rows = self._events("all")
        return _ratio((rows["cleared"] * rows["n"]).sum(), rows["n"].sum())

    @property
    def events_selected(self) -> float:
        return _ratio(self._events("selected")["n"].sum(), self._events("all")["n"].sum())

    @property
    def single_wrong(self) -> float:
        return 1 - _ratio(self.everyone["right"], self.everyone["single"])


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else np.nan
