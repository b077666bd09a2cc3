"""The paper's two tables of patients, for any study."""

from functools import cache

import pandas as pd

from selcp.conformal.policy import Conformal
from selcp.evaluation.tables.base import EvaluatedStudy, Table
from selcp.study.schema import Study

_SET_COLUMNS = ["set", "prediction", "confidence", "credibility"]


class Disagreements(Table):
    name, step, reads = "table1", "tabulate", ("predictions", "components")
    columns: tuple[str, ...] = ("row", "risk", "label")
    settings = ("conformal", "caveats")
    has_patient_rows = True

    def applies(self, study: Study) -> bool:
        return study.report.patients

    def compute(self, given: EvaluatedStudy) -> pd.DataFrame:
        return _both(given)[0]


class TestAnswers(Disagreements):
    name, columns = "table2", ("row", "risk", "selected", "label")

    def compute(self, given: EvaluatedStudy) -> pd.DataFrame:
        return _both(given)[1]


def compared(conformal: Conformal) -> list[tuple[str, str]]:
    """The paper's contrast: selective calibration, then split with the last score."""
    first, *others = conformal.methods
    if first == "guarded" and {"selective", "split"} <= set(others):
        first = "selective"
    baselines = ["split"] if "split" in others else others[:1]
    return [(first, conformal.scores[0]), *((method, conformal.scores[-1]) for method in baselines)]


def tabled(conformal: Conformal) -> list[tuple[str, str]]:
    """The study's answer, and the two that are compared."""
    return list(dict.fromkeys([(conformal.methods[0], conformal.scores[0]), *compared(conformal)]))


@cache
def _both(given: EvaluatedStudy) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Table 1, the selected patients whose answers differ, and Table 2, every test row."""
    parts = {key[0]: given.predictions(*key) for key in tabled(given.study.conformal)}
    components = given.components
    pair = list(parts.values())[-2:]
    first, last = pair[0], pair[-1]
    identity = first.columns[: first.columns.get_loc("method")]
    plane = components[["row", *components.columns.intersection(["pc1", "pc2"])]]
    patients = (
        first[identity]
        .merge(plane, on="row", how="left")
        .join(first[["risk", "selected", "label"]])
    )

    def side_by_side(columns: list[str]) -> pd.DataFrame:
        return patients.join([rows[columns].add_prefix(f"{m}_") for m, rows in parts.items()])

    if "set" in first:
        differs = first["set"].map(tuple) != last["set"].map(tuple)
        table1, table2 = side_by_side(["set"]), side_by_side(_SET_COLUMNS)
    else:
        differs = first["covered"] != last["covered"]
        table1 = table2 = side_by_side(["lower", "upper"])
    return table1[differs & first["selected"]].drop(columns="selected"), table2
