"""Parts that the user gives: by a column, a site, a date or a file."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from selcp.cohort.cohort import PARTS, REST, TEST, Cohort
from selcp.cohort.reasons import Reasons
from selcp.errors import InputError
from selcp.names import fold
from selcp.numerics.arrays import Array, Ints, Mask
from selcp.outcomes.data import Data
from selcp.reading.options import Reading
from selcp.reading.read import read_table
from selcp.reading.table import Table
from selcp.study.blocks import ColumnSplit, HoldoutSplit


def parts_from_column(
    table: Table, data: Data, split: HoldoutSplit | ColumnSplit, ids: Array | None, reasons: Reasons
) -> Ints:
    if isinstance(split, ColumnSplit):
        parts = _read_parts(table, split.column, reasons.usable)
        reasons.add_missing(parts < 0, split.column)
        return parts
    split.criterion.check(table, "split.holdout")
    (missing, _), (earlier, _) = split.criterion.failures(table, data.date_format, reasons.usable)
    reasons.add_missing(missing, split.column)
    held_out = ~missing & ~earlier
    if ids is not None:
        tested = pd.Series(ids).isin(ids[held_out & reasons.usable]).to_numpy()
        reasons.add(tested & ~held_out, "patient also has held-out rows")
    return np.where(held_out, TEST, REST)


def _read_parts(table: Table, column: str, usable: Mask) -> Ints:
    """Codes into PARTS, with -1 where the cell is empty."""
    codes, levels = table.categories(column)
    known = [PARTS.index(fold(level)) if fold(level) in PARTS[:REST] else -2 for level in levels]
    parts = np.array([*known, -1])[codes]
    if (unknown := usable & (parts == -2)).any():
        raise InputError(
            f"{table.where(int(unknown.argmax()), column)}, not train, calibration or test; "
            "correct it, or to test on some values of a column, set split.holdout"
        )
    return parts


def with_split_file(cohort: Cohort, path: Path | None) -> Cohort:
    if not path:
        return cohort
    try:
        table = read_table(path, ["row", "part"], Reading())
        rows = pd.Index(table.numbers("row")[0])
        parts = _read_parts(table, "part", np.ones(len(table), dtype=bool))
        if rows.has_duplicates:
            raise InputError(f"row {rows[rows.duplicated()][0]:.0f} is listed twice; remove one")
        parts = np.append(parts, -1)[rows.get_indexer(cohort.rows)]
        if (parts < 0).any():
            raise InputError(f"row {cohort.rows[parts.argmin()]} of the table has no part; add it")
    except InputError as error:
        raise InputError(f"split.file: {error}") from None
    cohort = replace(cohort, given_parts=parts)
    check_copies_share_a_part(cohort)
    return cohort


def check_copies_share_a_part(cohort: Cohort) -> None:
    if cohort.given_parts is None or not cohort.layout.copies_are_one_patient:
        return
    firsts = np.unique(cohort.patients, return_index=True)[1][cohort.patients]
    if (torn := cohort.given_parts != cohort.given_parts[firsts]).any():
        raise InputError(
            f"rows {cohort.rows[firsts[torn.argmax()]]} and {cohort.rows[torn.argmax()]} are "
            "copies, but in two parts of the split; put them in one, or set data.duplicates: keep"
        )
