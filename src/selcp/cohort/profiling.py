"""Which columns of a table would make sound features."""

from dataclasses import dataclass, field

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from selcp import limits
from selcp.cohort.cohort import OWN_COLUMNS
from selcp.cohort.ids import TRAIT, looks_like_id, names_patients, singles_out_patients
from selcp.files.placeholders import missing_codes
from selcp.files.table import Table, UnreadableColumn
from selcp.numerics.arrays import Array, Floats, Mask
from selcp.outcomes.base import OutcomeColumn

_DATE = r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}($|[ T])|\d{1,2}[- ]?[A-Za-z]{3,9}[- ]?\d{2,4}$"


@dataclass(frozen=True)
class Verdict:
    """Whether a column should be a feature. `note` completes "It ...".

    `values` are those of the usable rows. `missing_codes` belong under `data.missing_values`.
    """

    use: bool
    note: str = ""
    categorical: bool = False
    missing: Mask = field(default_factory=lambda: np.zeros(0, dtype=bool))
    values: Floats = field(default_factory=lambda: np.zeros(0))
    missing_codes: list[str] = field(default_factory=list)


def judge_column(
    table: Table, name: str, outcomes: OutcomeColumn, patients: Array, usable: Mask
) -> Verdict:
    """`patients` holds the ids, or row numbers if there are none."""
    try:
        return _judge(table, name, outcomes, patients, usable)
    except UnreadableColumn as error:
        return Verdict(False, f"cannot be used: {error}")


def _judge(
    table: Table, name: str, outcomes: OutcomeColumn, patients: Array, usable: Mask
) -> Verdict:
    if name in OWN_COLUMNS or looks_like_id(table, name):
        return Verdict(False, "looks like an id")
    if table.cells[name][usable].str.match(_DATE).mean() > 0.5:
        return Verdict(False, "holds dates")
    values, stray = table.numbers(name)
    stray &= usable
    numbers = values[usable & ~np.isnan(values)]
    # Words among a few codes are categories (1, 2a, 2b); among measurements they are a fault (<5).
    is_words = stray.sum() > 0.2 * (len(numbers) + stray.sum()) and len(np.unique(numbers)) <= 10
    gaps: list[str] = []
    if categorical := is_words or name in table.value_labels:
        codes, levels = table.categories(name)
        values = np.where(codes < 0, np.nan, codes)
        if len(levels) > limits.CATEGORIES or singles_out_patients(codes[usable], patients[usable]):
            return Verdict(False, f"is a name or free text, with {len(levels):,} different values")
        if patients.dtype != object and names_patients(
            name, values[usable], levels, _traits(table, usable), outcomes.labels[usable]
        ):
            return Verdict(False, "looks like the patients' names; if so, make it the id")
    elif stray.any():
        place = table.where(int(stray.argmax()), name)
        return Verdict(False, f"is numeric, but {place}; correct that, or add it to missing_values")
    elif gaps := missing_codes(table, name, numbers):
        values = np.where(np.isin(values, np.array(gaps, dtype=float)), np.nan, values)
    missing = np.isnan(values[usable])
    if missing.mean() > 0.5:
        return Verdict(False, f"is {missing.mean():.0%} missing")
    known, outcome = values[usable][~missing], outcomes.labels[usable][~missing]
    if not np.ptp(known):
        return Verdict(False, "is constant")
    has_classes = bool(outcomes.outcome.classes)
    labelled = (outcome >= 0) | (not has_classes)
    strength = _explained(known[labelled], outcome[labelled], has_classes)
    if strength > 0.9999:
        return Verdict(
            False, "predicts the outcome perfectly, so it may be the outcome in disguise"
        )
    note = "mixes numbers and words, and is read as categories" if is_words and len(numbers) else ""
    if gaps:
        note = f"holds {', '.join(gaps)}, which looks like a code for a missing value"
    if strength > 0.85:
        note = "predicts the outcome almost perfectly; is it known beforehand?"
    return Verdict(True, note, bool(categorical), missing, values[usable], gaps)


def _traits(table: Table, usable: Mask) -> dict[str, Floats]:
    codes = {name: table.categories(name)[0][usable] for name in table.cells if TRAIT.search(name)}
    return {name: np.where(column < 0, np.nan, column) for name, column in codes.items()}


def _explained(values: Floats, outcome: Array, has_classes: bool) -> float:
    """The share of the error of a blind guess that this one column removes."""
    if not len(outcome) or not np.ptp(outcome):
        return 0.0
    if not has_classes:
        return float(np.corrcoef(values, outcome)[0, 1] ** 2)
    distinct, ranks = np.unique(values, return_inverse=True)
    # A leaf for each value if they are few; else only enough leaves for a clean separation.
    leaves = (
        len(distinct) if len(distinct) <= min(20, len(values) / 10) else len(np.unique(outcome))
    )
    tree = DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=0).fit(
        ranks[:, None], outcome
    )
    blind_error = 1 - np.bincount(outcome).max() / len(outcome)
    return float(1 - (1 - tree.score(ranks[:, None], outcome)) / blind_error)
