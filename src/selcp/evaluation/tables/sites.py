"""How the study does at sites that its fit never saw."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

from selcp.evaluation.tables.base import ESTIMATE, Given, Table

if TYPE_CHECKING:
    import pandas as pd

    from selcp.study.schema import Study


@cache
def _pooled(given: Given) -> dict[str, pd.DataFrame]:
    from selcp.evaluation.pooling import pooled_rows

    sites, target = given.metadata("sites")["sites"], 1 - given.study.conformal.alpha
    return {
        setting: pooled_rows(rows, sites, target)
        for setting, rows in given.sites.groupby("holds_at")
    }


class Sites(Table):
    name, step, reads = "sites", "pool_sites", ("sites",)
    is_drawn = True
    columns = ("site", "n", "events", "measure", "value", "se", "ci_low", "ci_high")
    settings = ("conformal",)

    def applies(self, study: Study) -> bool:
        return bool(study.data.site)

    def compute(self, given: Given) -> pd.DataFrame:
        from selcp.evaluation.pooling import shown_rows

        return shown_rows(given.sites[given.sites["holds_at"] == given.study.conformal.holds_at])


class Pooled(Table):
    name, step, reads = "pooled", "pool_sites", ("sites",)
    is_drawn = True
    columns = ("measure", "sites", *ESTIMATE, "tau2", "new_site_low", "new_site_high")
    settings = ("conformal",)

    def applies(self, study: Study) -> bool:
        return bool(study.data.site)

    def compute(self, given: Given) -> pd.DataFrame:
        return _pooled(given)[given.study.conformal.holds_at]


class HoldsAt(Table):
    """What the guarantee for a new site gains in coverage, and costs in decisive answers."""

    name, step, reads = "holds_at", "pool_sites", ("sites",)
    columns = ("holds_at", "measure", "sites", *ESTIMATE, "large_sites", "under_target", "lowest")
    settings = ("conformal",)

    def applies(self, study: Study) -> bool:
        return bool(study.data.site)

    def compute(self, given: Given) -> pd.DataFrame:
        import pandas as pd

        from selcp.evaluation.pooling import kind_and_group

        table = pd.concat(_pooled(given), names=["holds_at"]).reset_index()
        of_answers = [bool(kind_and_group(measure)[1]) for measure in table["measure"]]
        return table.loc[of_answers, list(self.columns)].reset_index(drop=True)
