"""What each column of a table holds, and whether it could be a feature."""

import re
from dataclasses import dataclass

import numpy as np

from selcp import limits
from selcp.cli.drafting import gaps
from selcp.cohort.cohort import OWN_COLUMNS
from selcp.cohort.ids import TRAIT, looks_like_id, names_patients, singles_out_patients
from selcp.errors import InputError
from selcp.numerics.arrays import Array, Floats, Mask
from selcp.outcomes.base import OutcomeColumn
from selcp.reading.table import Table

_DATE = (
    r"\d{1,4}[-/.年]\d{1,2}[-/.月]\d{1,4}($|[ T日])|\d{1,2}[- ]?[A-Za-z]{3,9}[- ]?\d{2,4}($|[ :])"
)
_SITE = re.compile(r"(?i)^(hosp(ital)?|site|cent(er|re)|clinic|inst)[\W_]*(no|nr|num(ber)?|code)?$")


@dataclass(frozen=True)
class Verdict:
    """Whether a column should be a feature. `note` completes "It ...".

    `values` are those of the usable rows, for a column of numbers or categories.
    """

    use: bool
    note: str = ""
    categorical: bool = False
    values: Floats | None = None


def judge_column(
    table: Table, name: str, outcomes: OutcomeColumn, patients: Array, usable: Mask
) -> Verdict:
    """`patients` holds the ids, or row numbers if there are none."""
    try:
        return _judge(table, name, outcomes, patients, usable)
    except InputError as error:
        return Verdict(False, f"cannot be used: {error}")


def _judge(
    table: Table, name: str, outcomes: OutcomeColumn, patients: Array, usable: Mask
) -> Verdict:
    if name in (*OWN_COLUMNS, *outcomes.outcome.own_columns):
        return Verdict(False, "has a name that selcp's outputs use; rename it to use it")
    texts = table.cells[name][usable]
    if texts[texts.str.contains("[1-9]")].str.match(_DATE).mean() > 0.5:
        return Verdict(False, "holds dates")
    if looks_like_id(table, name):
        return Verdict(False, "looks like an id")
    if name not in table.value_labels:
        gaps.declare_number_gaps(table, name, usable)
    values, stray = table.numbers(name)
    stray &= usable
    numbers = values[usable & ~np.isnan(values)]
    distinct = len(np.unique(numbers))
    # Words among a few codes are categories (1, 2a, 2b); among measurements they are a fault (<5).
    is_words = stray.sum() > 0.2 * (len(numbers) + stray.sum()) and distinct <= gaps.MOST_GRADES
    if is_words or name in table.value_labels:
        note = "mixes numbers and words, and is read as categories" if is_words and distinct else ""
        return _judge_categories(table, name, note, outcomes.labels[usable], patients, usable)
    if stray.any():
        place = table.where(int(stray.argmax()), name)
        return Verdict(False, f"is numeric, but {place}; correct that, or add it to missing_values")
    if _SITE.search(name) and distinct > 2:
        return Verdict(False, "looks like the number of a site, which measures nothing")
    return _if_it_varies(values[usable], _doubt_about_zeros(numbers), categorical=False)


def _judge_categories(
    table: Table, name: str, note: str, labels: Array, patients: Array, usable: Mask
) -> Verdict:
    gaps.declare_category_gaps(table, name)
    codes, levels = table.categories(name)
    values = np.where(codes < 0, np.nan, codes)[usable]
    if len(levels) > limits.CATEGORIES or singles_out_patients(codes[usable], patients[usable]):
        return Verdict(False, f"is a name or free text, with {len(levels):,} different values")
    has_ids = patients.dtype == object
    if not has_ids and names_patients(name, values, levels, _traits(table, usable), labels):
        return Verdict(False, "looks like the patients' names; if so, make it the id")
    return _if_it_varies(values, note, categorical=True)


def _if_it_varies(values: Floats, note: str, categorical: bool) -> Verdict:
    missing = np.isnan(values)
    if missing.mean() > 0.5:
        return Verdict(False, f"is {missing.mean():.0%} missing", categorical, values)
    if not np.ptp(values[~missing]):
        return Verdict(False, "is constant")
    return Verdict(True, note, categorical, values)


def _doubt_about_zeros(numbers: Floats) -> str:
    """A cholesterol of 0 is a gap, but a dose of 0 is real."""
    others, zeros = np.unique(numbers[numbers != 0]), np.sum(numbers == 0)
    is_measured = 1 < zeros < len(numbers) / 2 and len(others) > gaps.MOST_GRADES
    if is_measured and others[0] > np.median(others) / 4 > 0:
        return f"holds 0 in {zeros:,} rows, far below the rest; does it belong in missing_values?"
    return ""


def _traits(table: Table, usable: Mask) -> dict[str, Floats]:
    codes = {name: table.categories(name)[0][usable] for name in table.cells if TRAIT.search(name)}
    return {name: np.where(column < 0, np.nan, column) for name, column in codes.items()}
