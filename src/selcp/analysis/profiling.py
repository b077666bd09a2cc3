"""Which columns of a table would make sound features."""

import re
from dataclasses import dataclass, field

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from selcp import limits
from selcp.analysis.cohort import OWN_COLUMNS
from selcp.analysis.ids import is_named_like_id, looks_like_id
from selcp.analysis.outcomes import Outcomes
from selcp.files.table import Table
from selcp.stats.arrays import Array, Floats, Mask

_PATIENT_NAME = re.compile(r"(?i)pat|subj|particip|person|mrn|pid|病案号|患者")
_DATE = r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}($|[ T])|\d{1,2}[- ]?[A-Za-z]{3,9}[- ]?\d{2,4}$"


def patient_id_column(table: Table, outcome: str) -> str | None:
    """Of the id-like columns, the one that most plainly names a patient rather than a row."""
    found = [name for name in table.cells if name != outcome and looks_like_id(table, name)]
    named = [
        name for name in found if is_named_like_id(name) and (table.ids(name) != "").mean() > 0.95
    ]
    return min(named, key=lambda name: not _PATIENT_NAME.search(name), default=None)


@dataclass(frozen=True)
class Verdict:
    """Whether a column should be a feature. `note` completes "It ..."."""

    use: bool
    note: str = ""
    categorical: bool = False
    missing: Mask = field(default_factory=lambda: np.zeros(0, dtype=bool))


def judge_column(table: Table, name: str, outcomes: Outcomes, usable: Mask) -> Verdict:
    if name in OWN_COLUMNS or looks_like_id(table, name):
        return Verdict(False, "looks like an id")
    if table.cells[name][usable].str.match(_DATE).mean() > 0.5:
        return Verdict(False, "holds dates")
    values, stray = table.numbers(name)
    stray &= usable
    categorical = (
        name in table.value_labels or stray.sum() > 0.2 * (~np.isnan(values) | stray)[usable].sum()
    )
    if categorical:
        codes, levels = table.categories(name)
        values = np.where(codes < 0, np.nan, codes)
        if len(levels) > min(limits.CATEGORIES, usable.sum() / 2):
            return Verdict(False, f"is free text, with {len(levels):,} different values")
    elif stray.any():
        place = table.where(int(stray.argmax()), name)
        return Verdict(False, f"is numeric, but {place}; correct that, or add it to missing_values")
    missing = np.isnan(values[usable])
    if missing.mean() > 0.5:
        return Verdict(False, f"is {missing.mean():.0%} missing")
    known, outcome = values[usable][~missing], outcomes.values[usable][~missing]
    if not np.ptp(known):
        return Verdict(False, "is constant")
    strength = _explained(known, outcome, bool(outcomes.classes))
    if strength > 0.9999:
        return Verdict(
            False, "predicts the outcome perfectly, so it may be the outcome in disguise"
        )
    note = (
        "predicts the outcome almost perfectly; is it known beforehand?" if strength > 0.85 else ""
    )
    return Verdict(True, note, bool(categorical), missing)


def _explained(values: Floats, outcome: Array, has_classes: bool) -> float:
    """The share of the error of a blind guess that this one column removes."""
    if not np.ptp(outcome):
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
