"""What the study's answer guarantees, and how each group of patients fared."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from selcp.conformal.methods import Method
from selcp.evaluation.references import guaranteed_groups, is_guaranteed
from selcp.limits import FEWEST_JUDGED
from selcp.outcomes.base import Outcome
from selcp.outcomes.words import Words
from selcp.report.coverage import Coverage
from selcp.report.naming import group_name, promised_to


@dataclass(frozen=True)
class Groups:
    """Its figures are the replicates', or else the one split's."""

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
        return promised_to(self.coverage.conformal, self.sides, self.strata, self.words.variables)

    @cached_property
    def everyone(self) -> pd.Series:
        return self.coverage.overall(self.coverage.answer, "all")

    def rows(self, single: bool = False) -> pd.DataFrame:
        """Each side, alone and by class and subgroup, with its name and whether it is promised."""
        table = self.coverage.table(self.coverage.answer, single=single)
        sides = list(dict.fromkeys([*reversed(self.sides), "all"]))
        is_subgroup = table["by"].isin(self.subgroups) & (table["by"] != "label")
        shown = table["by"].isin(["", "label"]) | is_subgroup & table["coverage"].notna()
        rows = table[shown & table["side"].isin(sides)]
        rows = rows.iloc[np.argsort(rows["side"].map(sides.index), kind="stable")]
        keys = list(zip(rows["side"], rows["by"], rows["level"], strict=True))
        groups = guaranteed_groups(self.method, self.sides, self.outcome.classes)
        return rows.assign(
            who=[group_name(self.words, *key) for key in keys],
            promised=[is_guaranteed(groups, self.strata, *key) for key in keys],
            is_short=rows["ci_high"] < self.coverage.target,
        )

    @cached_property
    def unpromised_shortfalls(self) -> list[dict[str, Any]]:
        """The groups outside the guarantee that are clearly under the target, the worst first."""
        rows = self.rows().query("is_short and not promised").sort_values("coverage", kind="stable")
        return list(rows[rows["patients"] >= FEWEST_JUDGED].to_dict("records"))

    @property
    def exposed_class(self) -> dict[str, Any] | None:
        """The worst of those that is a whole class, which the guarded method would protect."""
        rows = self.unpromised_shortfalls
        return next((row for row in rows if (row["side"], row["by"]) == ("all", "label")), None)

    @property
    def own_test(self) -> list[dict[str, Any]]:
        """The saved model's selected and worst groups, if the verdict is of replicates."""
        if not self.coverage.is_pooled:
            return []
        rows = self.rows(single=True).dropna(subset="coverage")
        selected = rows[(rows["side"] == self.sides[-1]) & (rows["by"] == "")]
        worst = rows[rows["promised"] & (rows["n"] >= FEWEST_JUDGED)].nsmallest(1, "coverage")
        return list(pd.concat([selected, worst]).drop_duplicates("group").to_dict("records"))
