"""Which rows of a table are a study's patients: `data.where`, and `data.join_rows`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from selcp.errors import InputError
from selcp.numerics.arrays import Ints, Mask
from selcp.outcomes.data import Data
from selcp.reading.criteria import Criterion
from selcp.reading.table import Table

JOINED = "row was joined to the first of its record"


def eligible_rows(table: Table, data: Data) -> Table:
    """The table with the other rows emptied, each with its reason."""
    for criterion in data.where:
        criterion.check(table, "data.where")
    outcomes = [name for _, name in data.outcome_columns]
    return records(
        table, data.where, data.id if data.join_rows else None, outcomes, data.date_format
    )


def records(
    table: Table,
    where: Sequence[Criterion],
    joined_by: str | None,
    outcomes: Sequence[str],
    date_format: str | None,
) -> Table:
    """A condition on a column that every row fills, such as the visit, chooses the rows to join.
    Any other is put to the whole record.
    """
    if joined_by:
        of_rows = on_rows(table, where)
        table = _joined(meeting(table, of_rows, date_format), joined_by, outcomes)
        where = [each for each in where if each not in of_rows]
    return meeting(table, where, date_format)


def on_rows(table: Table, where: Sequence[Criterion]) -> list[Criterion]:
    return [each for each in where if not table.is_missing(each.column)[table.usable].any()]


def meeting(table: Table, where: Sequence[Criterion], date_format: str | None) -> Table:
    for criterion in where:
        for rows, reason in criterion.failures(table, date_format, table.usable):
            table = table.without(rows, reason)
    return table


def _joined(table: Table, key: str, outcomes: Sequence[str]) -> Table:
    ids, positions = table.ids(key), np.arange(len(table))
    has_id = table.usable & (ids != "")
    first = positions.copy()
    first[has_id] = pd.Series(positions[has_id]).groupby(ids[has_id]).transform("first")

    def sources(name: str) -> Ints:
        """For each record's first row, the first row that has a value, or else itself."""
        filled = positions[has_id & ~table.is_missing(name)]
        owners, places = np.unique(first[filled], return_index=True)
        found = positions.copy()
        found[owners] = filled[places]
        return found

    for name in outcomes:
        _refuse_disagreement(table, name, sources(name)[first], has_id)
    joined = table.rewritten(lambda name: pd.Series(table.cells[name].array[sources(name)]))
    return joined.without(first != positions, JOINED)


def _refuse_disagreement(table: Table, name: str, sources: Ints, rows: Mask) -> None:
    codes = table.categories(name)[0]
    if (differs := rows & (codes >= 0) & (codes != codes[sources])).any():
        row = int(differs.argmax())
        raise InputError(
            f"{table.where(row, name)}, but row {sources[row] + 1} of the same record has another "
            "outcome, so data.join_rows can't tell which counts; correct one, or choose the rows "
            "to join with data.where (--where on the command line)"
        )
