"""What the study's answer promises, and how each group of patients fared."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from selcp.conformal.methods import Method
from selcp.limits import FEWEST_SHOWN
from selcp.outcomes.base import Outcome
from selcp.outcomes.words import Words
from selcp.report.coverage import Coverage
from selcp.report.formats import series

_SIDES = {"all": "patients", "selected": "selected patients", "unselected": "unselected patients"}


def group_name(words: Words, side: str, by: str = "", level: str = "") -> str:
    """As in "selected patients who are truly “ill”"."""
    patients = _SIDES.get(side, f"patients of the tier “{side}”")
    if by == "label":
        return f"{patients} {words.groups.get(level, f'with the outcome “{level}”')}"
    if by:
        return f"{patients} with {by} = {level}"
    return "all patients" if side == "all" else patients


def promised_to(method: Method, sides: list[str], strata: list[str]) -> str:
    """Completes "The answers cover 90% ..."."""
    each_side = "in each tier" if len(sides) > 2 else "among the selected, among the rest"
    phrases = {
        (False, False): "over all patients together",
        (True, False): each_side,
        (False, True): "for each true outcome",
        (True, True): "for each true outcome on each side of the rule",
    }
    parts = ", ".join(phrases[part.by_side, part.by_class] for part in method.taxonomies)
    return series(parts.split(", ")) + f", within each subgroup of {series(strata)}" * bool(strata)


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
            promised=[self._is_promised(*key) for key in keys],
            is_short=rows["ci_high"] < self.coverage.target,
        )

    def _is_promised(self, side: str, by: str, level: str) -> bool:
        """A promise to each of several groups is one to their union too."""
        if by == "label" and level not in self.outcome.classes:
            return False
        return by in ("", "label", *self.strata) and any(
            (part.by_side or side == "all") and (part.by_class or by != "label")
            for part in self.method.taxonomies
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
