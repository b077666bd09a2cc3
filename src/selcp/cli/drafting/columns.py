"""What each column of a table holds, and whether it could be a feature."""

import re
from dataclasses import dataclass

import numpy as np

from selcp import limits
from selcp.cli.drafting import gaps
from selcp.cohort.cohort import OWN_COLUMNS
from selcp.cohort.ids import TRAIT, looks_like_id, names_patients, singles_out_patients
from selcp.numerics.arrays import Array, Floats, Mask
from selcp.outcomes.base import OutcomeColumn
from selcp.reading.table import Table

_FORM_STATUS = re.compile(r"_complete$")  # as REDCap adds to each form
_SITE = re.compile(r"(?i)^(hosp(ital)?|site|cent(er|re)|clinic|inst)[\W_]*(no|nr|num(ber)?|code)?$")


@dataclass(frozen=True)
class Choice:
    """Whether a column should be a feature. `note` completes "It ...".

    `values` are those of the usable rows, for a column of numbers or categories.
    """

    use: bool
    note: str = ""
    categorical: bool = False
    values: Floats | None = None


def judge_column(
    table: Table, name: str, outcomes: OutcomeColumn, patients: Array, usable: Mask
) -> Choice:
    """`patients` holds the ids, or row numbers if there are none."""
    if name in (*OWN_COLUMNS, *outcomes.outcome.own_columns):
        return Choice(False, "has a name that selcp's outputs use; rename it to use it")
    if table.spells_dates(name):
        return Choice(False, "holds dates")
    if looks_like_id(table, name):
        return Choice(False, "looks like an id")
    if name not in table.value_labels:
        gaps.declare_number_gaps(table, name, usable)
        if codes := gaps.small_codes(table.numbers(name)[0][usable]):
            gaps.declare(table, name, codes)
    values, stray = table.numbers(name)
    stray &= usable
    numbers = values[usable & ~np.isnan(values)]
    distinct = len(np.unique(numbers))
    # Words among a few codes are categories (1, 2a, 2b); among measurements they are a fault.
    is_words = stray.sum() > 0.2 * (len(numbers) + stray.sum()) and distinct <= gaps.MOST_GRADES
    if is_words or name in table.value_labels:
        note = "mixes numbers and words, and is read as categories" if is_words and distinct else ""
        return _judge_categories(table, name, note, outcomes.labels[usable], patients, usable)
    if stray.any():
        place = table.where(int(stray.argmax()), name)
        return Choice(False, f"is numeric, but {place}; correct that, or add it to missing_values")
    if _FORM_STATUS.search(name) and set(numbers) <= {0, 1, 2}:
        return Choice(False, "only says whether a form was completed")
    if _SITE.search(name) and distinct > 2:
        return Choice(False, "looks like the number of a site, which measures nothing")
    return _if_it_varies(values[usable], gaps.doubt_about(numbers), categorical=False)


def _judge_categories(
    table: Table, name: str, note: str, labels: Array, patients: Array, usable: Mask
) -> Choice:
    gaps.declare_category_gaps(table, name)
    codes, levels = table.categories(name)
    values = np.where(codes < 0, np.nan, codes)[usable]
    if len(levels) > limits.CATEGORIES or singles_out_patients(codes[usable], patients[usable]):
        return Choice(False, f"is a name or free text, with {len(levels):,} different values")
    has_ids = patients.dtype == object
    if not has_ids and names_patients(name, values, levels, _traits(table, usable), labels):
        return Choice(False, "looks like the patients' names; if so, make it the id")
    return _if_it_varies(values, note, categorical=True)


def _if_it_varies(values: Floats, note: str, categorical: bool) -> Choice:
    missing = np.isnan(values)
    if missing.mean() > 0.5:
        return Choice(False, f"is {missing.mean():.0%} missing", categorical, values)
    if not np.ptp(values[~missing]):
        return Choice(False, "is constant")
    return Choice(True, note, categorical, values)


def _traits(table: Table, usable: Mask) -> dict[str, Floats]:
    codes = {name: table.categories(name)[0][usable] for name in table.cells if TRAIT.search(name)}
    return {name: np.where(column < 0, np.nan, column) for name, column in codes.items()}
