"""The paper's two tables of patients."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

from selcp.evaluation.tables.base import Given, Table

if TYPE_CHECKING:
    import pandas as pd


@cache
def _both(given: Given) -> tuple[pd.DataFrame, pd.DataFrame]:
    from selcp.evaluation.patient_tables import patient_tables, tabled

    answers = {key[0]: given.predictions(*key) for key in tabled(given.study.conformal)}
    return patient_tables(answers, given.components)


class Disagreements(Table):
    name, step, reads = "table1", "tabulate", ("predictions", "components")
    columns = ("row", "risk", "label")
    settings = ("conformal", "caveats")
    has_patient_rows = True

    def compute(self, given: Given) -> pd.DataFrame:
        return _both(given)[0]


class TestAnswers(Table):
    name, step, reads = "table2", "tabulate", ("predictions", "components")
    columns = ("row", "risk", "selected", "label")
    settings = ("conformal", "caveats")
    has_patient_rows = True

    def compute(self, given: Given) -> pd.DataFrame:
        return _both(given)[1]
