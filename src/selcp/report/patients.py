"""Tables of single patients, laid out for the page: the id, then the answer, then the rest."""

import math
from typing import Any, NamedTuple

import pandas as pd

from selcp.evaluation.tables.patients import tabled
from selcp.files.export import set_text
from selcp.outcomes.words import Words
from selcp.report.coverage import Coverage
from selcp.report.formats import MISSING, number, percent

MOST_ROWS = 2_000
FURTHER_COLUMNS = ["counted", "probability", "prediction", "lower"]
_ANSWER = ["set", "lower", "upper"]
_DETAILS = ["prediction", "confidence", "credibility"]
_ABOUT = ["selected", "label", "probability", "prediction", "lower", "risk", "counted"]
_SHARES = ["confidence", "credibility", "probability"]
_PLANE = {"pc1": "PC1", "pc2": "PC2"}


class Cell(NamedTuple):
    """A number sorts by its `value`, and anything else by its text."""

    text: str
    value: float | None = None


class PatientTable(NamedTuple):
    """`rows` has the first `MOST_ROWS` of `total`, by their number in the user's file."""

    headings: list[str]
    rows: dict[int, list[Cell]]
    total: int
    repeats: int


class _Column(NamedTuple):
    name: str
    holds: str
    heading: str


def patient_table(
    table: pd.DataFrame, own: pd.DataFrame, coverage: Coverage, words: Words, id_column: str | None
) -> PatientTable:
    """`own` has the `FURTHER_COLUMNS` of the study's answer, by row."""
    method, shown = coverage.answer[0], table.head(MOST_ROWS)
    further = own.loc[shown["row"]].dropna(axis=1, how="all")
    repeats = len(shown) - int(own.loc[shown["row"], "counted"].sum())
    said_already = {
        "prediction": f"{method}_set" in table,
        "lower": f"{method}_lower" in table,
        "counted": not repeats,
    }
    shown = shown.join(further[[name for name in further if not said_already.get(name)]], on="row")
    place = "line" if "line" in shown and shown["line"].notna().all() else "row"
    columns = [
        column for column in _columns(coverage, words, id_column, place) if column.name in shown
    ]
    cells = [
        [_cell(_named(value, holds, words), holds) for value in shown[name]]
        for name, holds, _ in columns
    ]
    rows = {row: line for row, *line in zip(shown["row"], *cells, strict=True)}
    return PatientTable([column.heading for column in columns], rows, len(table), repeats)


def _columns(coverage: Coverage, words: Words, id_column: str | None, place: str) -> list[_Column]:
    """All that a table could have, in order. Without an id, the column `place` comes first."""
    headings = _PLANE | {"line": "Line in your file"} | words.headings

    def plain(*names: str) -> list[_Column]:
        return [_Column(name, name, headings.get(name, name.capitalize())) for name in names]

    def of(key: tuple[str, str], names: list[str]) -> list[_Column]:
        return [
            _Column(f"{key[0]}_{name}", name, f"{heading}: {coverage.name(key)}")
            for name, _, heading in plain(*names)
        ]

    first, *others = tabled(coverage.conformal)
    columns = (
        [_Column(id_column, "id", words.variables.label(id_column))] if id_column else plain(place)
    )
    columns += of(first, _ANSWER) + plain(*_ABOUT) + of(first, _DETAILS)
    for key in others:  # three methods in full would fit no page
        columns += of(key, _ANSWER + _DETAILS if len(others) == 1 else _ANSWER)
    return columns + plain(
        *_PLANE, *(name for name in ("line", "row") if id_column or name != place)
    )


def _named(value: Any, holds: str, words: Words) -> Any:
    if holds == "set" and value is not None:
        return [words.in_cells.get(label, label) for label in value]
    return words.in_cells.get(value, value) if holds in ("label", "prediction") else value


def _cell(value: Any, holds: str) -> Cell:
    if holds == "set":
        return Cell(str(set_text(value)))
    if isinstance(value, bool):
        return Cell("yes" if value else "no")
    if isinstance(value, int):
        return Cell(str(value), value)
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return Cell(MISSING)
    if not isinstance(value, float):
        return Cell(str(value))
    if holds in _SHARES:
        return Cell(percent(value, 0), value)
    return Cell(f"{value:.4f}" if holds in _PLANE else number(value, 4), value)
