"""How the study does at sites that its fit never saw."""

from functools import cache

import pandas as pd

from selcp.evaluation.parts import coverage_rows, part_rows
from selcp.evaluation.pooling import kind_and_group, pooled_rows, shown_rows
from selcp.evaluation.tables.base import ESTIMATE, EvaluatedStudy, Table
from selcp.study.schema import Study


@cache
def _rows(given: EvaluatedStudy, setting: str) -> pd.DataFrame:
    """The other setting of `holds_at` is tried only for its coverage."""
    whole, is_own = given.sites[setting], setting == given.study.conformal.holds_at
    return (part_rows if is_own else coverage_rows)(whole, dict(whole.sites()))


def _pooled(given: EvaluatedStudy, setting: str) -> pd.DataFrame:
    sites, target = len(given.cohort.site_names), 1 - given.study.conformal.alpha
    return pooled_rows(_rows(given, setting), sites, target)


class OfSites(Table):
    step, reads = "pool_sites", ("sites",)

    def applies(self, study: Study) -> bool:
        return bool(study.data.site)


class Sites(OfSites):
    name, is_drawn = "sites", True
    columns = ("site", "n", "events", "measure", "value", "se", "ci_low", "ci_high")

    def compute(self, given: EvaluatedStudy) -> pd.DataFrame:
        return shown_rows(_rows(given, given.study.conformal.holds_at))


class Pooled(OfSites):
    name, is_drawn = "pooled", True
    columns = ("measure", "sites", *ESTIMATE, "tau2", "new_site_low", "new_site_high")

    def compute(self, given: EvaluatedStudy) -> pd.DataFrame:
        return _pooled(given, given.study.conformal.holds_at)


class HoldsAt(OfSites):
    """What the guarantee for a new site gains in coverage, and costs in decisive answers."""

    name = "holds_at"
    columns = ("holds_at", "measure", "sites", *ESTIMATE, "large_sites", "under_target", "lowest")

    def compute(self, given: EvaluatedStudy) -> pd.DataFrame:
        pooled = {setting: _pooled(given, setting) for setting in given.sites}
        table = pd.concat(pooled, names=["holds_at"]).reset_index()
        of_answers = [bool(kind_and_group(measure)[1]) for measure in table["measure"]]
        return table.loc[of_answers, list(self.columns)].reset_index(drop=True)
