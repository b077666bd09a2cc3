"""Telling an id from a measurement, by its name and values."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from selcp.errors import InputError
from selcp.numerics.arrays import Array, Floats
from selcp.reading.repeats import agreement, pairs_within
from selcp.reading.table import Table

FEWEST_IN_CATEGORY = 5
_NUMBERED = r"[\W_]*(id|no|nr|num|number|code)"
PATIENT = re.compile(
    rf"(?i)^(patient|pat|subject|subj|usubj|participant|person)({_NUMBERED})?\W*$|^(mrn|pid)$|"
    rf"^(hospital|nhs|chart)[\W_]*(no|nr|num|number)\W*$|病案号|住院号|患者编号"
)
_SOME_ID = re.compile(
    r"(?i:(^|[\W_])(id|mrn|uid|uuid|identifier)($|[\W_\d]))|[a-z]I[Dd]$|编号|序号|"
    rf"(?i:^(record|case|sample|study|row)({_NUMBERED})?\W*$)"
)
_PERSONAL = re.compile(r"(?i)^((patient|first|last|full|family|given|sur)[\W_]*)?name$|^姓名$")
_ROUNDED = r"\d([.,]\d+)?E\+\d+|\d[.,]\d+e\+[1-9]\d"  # R's 1e+05 is exact
GROUPING = re.compile(
    r"(?i)(?<![a-z])(hospital|clinic|cent(er|re)|site|ward|unit|department|practice|region|state|"
    r"county|country|city|district|diagnosis|disease|cancer|drug|procedure|type|group)s?(?![a-z])|"
    r"[院科省市县区癌病]"
)
TRAIT = re.compile(r"(?i)(?<![a-z])(age|sex|gender|height|dob|birth)|年龄|性别")
_MANY_LEVELS = 10


def is_named_as_id(name: str) -> bool:
    return bool(PATIENT.search(name) or _SOME_ID.search(name))


def singles_out_patients(codes: Array, patients: Array) -> bool:
    """True of names and addresses: a model would learn each patient, and report what it learnt."""
    sizes = pd.Series(patients[codes >= 0]).groupby(codes[codes >= 0]).nunique()
    in_small = sizes[sizes < FEWEST_IN_CATEGORY].sum()
    return bool(len(sizes) > _MANY_LEVELS and in_small > sizes.sum() / 2)


def looks_like_id(table: Table, name: str) -> bool:
    """Named like one, with more than a few values; or counting the rows; or all different words."""
    texts = table.cells[name][table.cells[name] != ""]
    distinct = texts.nunique()
    if is_named_as_id(name) or _PERSONAL.search(name):
        return bool(distinct > min(10, len(texts) / 2)) or _rounded_id(texts) is not None
    if len(texts) < 20 or distinct < 0.9 * len(texts):
        return False
    if texts.iloc[:100].str.fullmatch(r"-?\d*[.,]\d*[1-9]\d*").mean() > 0.5:
        return False  # plainly a measurement, without parsing the whole column
    values, stray = table.numbers(name)
    if stray.sum() > len(texts) / 2 or texts.str.fullmatch(r"0\d+").any():
        return True
    if texts.str.fullmatch(r"\+?\d{9,}").mean() > 0.9:
        return True  # a telephone or insurance number: no measurement has so many digits
    values = values[~np.isnan(values)]
    steps = np.diff(values)
    whole = len(values) > 1 and bool((values % 1 == 0).all())
    return whole and bool((steps > 0).all() or np.ptp(values) < 1.1 * len(values) <= 1.1 * distinct)


def names_patients(
    name: str, codes: Floats, levels: list[str], others: Mapping[str, Floats], outcomes: Array
) -> bool:
    """With no id, a patient's visits make their name look like any well-filled category."""
    if is_headed_as_names(name, levels):
        return True
    words = pd.Series(levels, dtype=object)
    if len(levels) <= _MANY_LEVELS or GROUPING.search(name):
        return False
    if words.map(GROUPING.search).notna().mean() > 0.3:
        return False
    sizes = np.bincount(codes[codes >= 0].astype(int))
    are_words = words.str.fullmatch(r"[^\W\d_]+([ ,.'’^_-]+[^\W\d_]+)*\.?").mean() > 0.9
    are_full_names = words.map(lambda text: len(text.split()) > 1 and text.split()[-1][0].isupper())
    # Real categories are uneven: a few of them hold most rows.
    if are_words and (are_full_names.mean() > 0.9 or sizes.max() <= sizes.sum() / 25):
        return True
    traits = [column for other, column in others.items() if other != name and TRAIT.search(other)]
    pairs = pairs_within(codes)
    return len(np.unique(codes[pairs[0]])) > _MANY_LEVELS and any(
        agreement(pd.factorize(column)[0], pairs) > 0.9 for column in [outcomes, *traits]
    )


def is_headed_as_names(name: str, levels: list[str]) -> bool:
    return bool(_PERSONAL.search(name)) and len(levels) > 2


def refuse_rounded_ids(table: Table, name: str) -> None:
    if (position := _rounded_id(table.cells[table.column(name)])) is not None:
        raise InputError(
            f"{table.where(position, name)}, an id that a spreadsheet has rounded, so different "
            "patients may share it; format the column of data.id as text in the original, and "
            "export it again"
        )


def _rounded_id(texts: pd.Series) -> int | None:
    for position, text in texts[texts.str.fullmatch(_ROUNDED)].items():
        digits, power = text.upper().split("E+")
        if len(digits[2:]) < int(power):
            return int(position)
    return None
