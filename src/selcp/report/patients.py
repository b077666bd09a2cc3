"""Tables of single patients, laid out for the page: the id, then the answer, then the rest."""

import math
from typing import Any, NamedTuple

import pandas as pd

from selcp.evaluation.patient_tables import tabled
from selcp.files.export import set_text
from selcp.outcomes.words import Words
from selcp.report.coverage import Coverage
from selcp.report.formats import MISSING, number, percent

MOST_ROWS = 2_000
FURTHER_COLUMNS = ["counted", "probability", "prediction", "lower"]
_ANSWER = ("set", "lower", "upper")
_SHARES = ("confidence", "credibility", "probability")
_HEADINGS = {"pc1": "PC1", "pc2": "PC2"}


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


def patient_table(
    table: pd.DataFrame, own: pd.DataFrame, coverage: Coverage, words: Words, id_column: str | None
) -> PatientTable:
    """`own` has the `FURTHER_COLUMNS` of the study's answer, by row."""
    shown = table.head(MOST_ROWS).drop(columns="caveat", errors="ignore")
    keys, columns = tabled(coverage.conformal), list(shown)
    answers = {
        name: (part, key)
        for key in keys
        for name in columns
        if (part := name.removeprefix(f"{key[0]}_")) in (*_ANSWER, *_SHARES, "prediction")
        and name not in (part, id_column)
    }
    own_parts = [part for part, key in answers.values() if key == keys[0]]
    further = own.drop(columns=own_parts, errors="ignore").dropna(axis=1, how="all")
    repeats = int((~further["counted"][shown["row"]]).sum()) if len(shown) else 0
    shown = shown.join(
        further if repeats else further.drop(columns="counted", errors="ignore"), on="row"
    )

    first = [id_column or "row"]
    first += [name for name, (part, key) in answers.items() if key == keys[0] and part in _ANSWER]
    about = ["selected", "label", "probability", "prediction", "lower", "risk", "counted"]
    # Three methods in full would fit no page.
    others = [
        n
        for n, (part, key) in answers.items()
        if part in _ANSWER or key == keys[0] or len(keys) < 3
    ]
    order = [n for n in dict.fromkeys([*first, *about, *others, "pc1", "pc2", "row"]) if n in shown]

    def heading(name: str) -> str:
        if name == id_column:
            return name
        part, key = answers.get(name, (name, None))
        text = (_HEADINGS | words.headings).get(part, part.capitalize())
        return f"{text} ({coverage.name(key)})" if key else text

    parts = ["" if name == id_column else answers.get(name, (name,))[0] for name in order]
    cells = (
        [_cell(value, part) for value, part in zip(row, parts, strict=True)]
        for row in shown[order].itertuples(index=False, name=None)
    )
    rows = dict(zip(shown["row"], cells, strict=True))
    return PatientTable(list(map(heading, order)), rows, len(table), repeats)


def _cell(value: Any, part: str) -> Cell:
    if part == "set":
        return Cell(str(set_text(value)))
    if isinstance(value, bool):
        return Cell("yes" if value else "no")
    if isinstance(value, int):
        return Cell(str(value), value)
    if not isinstance(value, float):
        return Cell(MISSING if value is None else str(value))
    if math.isnan(value):
        return Cell(MISSING)
    if part in _SHARES:
        return Cell(percent(value, 0), value)
    return Cell(f"{value:.4f}" if part in _HEADINGS else number(value), value)
