"""Each subgroup's performance beside its coverage."""

from __future__ import annotations

from typing import TYPE_CHECKING

from selcp.evaluation.tables.base import ESTIMATE, Given, Table

if TYPE_CHECKING:
    import pandas as pd

    from selcp.study.schema import Study


class Subgroups(Table):
    name, step, reads = "subgroups", "conclude", ("validation", "replicated")
    columns = ("by", "level", "n", "events", "measure", *ESTIMATE)
    after = ("coverage",)
    settings = ("conformal", "subgroups", "caveats")

    def applies(self, study: Study) -> bool:
        return bool(study.subgroups)

    def compute(self, given: Given) -> pd.DataFrame:
        from selcp.evaluation.description import subgroup_table

        method, score = given.study.conformal.answer
        coverage = given.table("coverage") if given.replicated is None else given.replicated
        own = coverage[(coverage["method"] == method) & (coverage["score"] == score)]
        return subgroup_table(given.cohort, given.validation, own, given.study.subgroups)
