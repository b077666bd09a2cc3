"""Telling an id from a measurement, by its name and values."""

import re

import numpy as np
import pandas as pd

from selcp.files.table import Table
from selcp.stats.arrays import Array, Ints

FEWEST_IN_CATEGORY = 5
_NUMBERED = r"[\W_]*(id|no|nr|num|number|code)"
_PATIENT = re.compile(
    rf"(?i)^(patient|pat|subject|subj|usubj|participant|person)({_NUMBERED})?\W*$|^(mrn|pid)$|"
    rf"^(hospital|nhs|chart)[\W_]*(no|nr|num|number)\W*$|病案号|住院号|患者编号"
)
_SOME_ID = re.compile(
    r"(?i:(^|[\W_])(id|mrn|uid|uuid|identifier)($|[\W_\d]))|[a-z]I[Dd]$|编号|序号|"
    rf"(?i:^(record|case|sample|study|row)({_NUMBERED})?\W*$)"
)
_PERSONAL = re.compile(r"(?i)^((patient|first|last|full|family|given|sur)[\W_]*)?name$|^姓名$")


def patient_id_column(table: Table, outcome: str) -> str | None:
    """A column named for the patient; else the id column, if it is fine enough to be theirs."""
    counts = {
        name: table.cells[name].nunique()
        for name in table.cells
        if name != outcome
        and (_PATIENT.search(name) or _SOME_ID.search(name))
        and looks_like_id(table, name)
        and (table.ids(name) != "").mean() > 0.95
    }
    named = [name for name in counts if _PATIENT.search(name) or name.casefold() == "id"]
    # Of several, the coarsest: a patient can have many records. A site's id is coarser still.
    fine = [name for name in counts if counts[name] > len(table) / 10]
    named.sort(key=lambda name: not _PATIENT.search(name))
    return named[0] if named else min(fine, key=counts.__getitem__, default=None)


def patients_by_category(codes: Array, patients: Array) -> Ints:
    """How many patients have each code. Codes are -1 or NaN where missing."""
    pairs = pd.DataFrame({"code": codes, "patient": patients})[codes >= 0].drop_duplicates()
    return np.bincount(pairs["code"].astype(int))


def singles_out_patients(codes: Array, patients: Array) -> bool:
    """True of names and addresses: a model would learn each patient, and report what it learnt."""
    sizes = patients_by_category(codes, patients)
    return bool(
        np.count_nonzero(sizes) > 10 and sizes[sizes < FEWEST_IN_CATEGORY].sum() > sizes.sum() / 2
    )


def looks_like_id(table: Table, name: str) -> bool:
    """Named like one, with more than a few values; or counting the rows; or all different words."""
    texts = table.cells[name][table.cells[name] != ""]
    distinct = texts.nunique()
    if any(pattern.search(name) for pattern in (_PATIENT, _SOME_ID, _PERSONAL)):
        return bool(distinct > min(10, len(texts) / 2))
    if len(texts) < 20 or distinct < 0.9 * len(texts):
        return False
    if texts.iloc[:100].str.fullmatch(r"-?\d*[.,]\d*[1-9]\d*").mean() > 0.5:
        return False  # plainly a measurement, without parsing the whole column
    values, stray = table.numbers(name)
    if stray.sum() > len(texts) / 2 or texts.str.fullmatch(r"0\d+").any():
        return True
    values = values[~np.isnan(values)]
    steps = np.diff(values)
    whole = len(values) > 1 and bool((values % 1 == 0).all())
    return whole and bool((steps > 0).all() or np.ptp(values) < 1.1 * len(values) <= 1.1 * distinct)
