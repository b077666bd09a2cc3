"""Telling an id from a measurement, by its name and values."""

import re

import numpy as np

from selcp.files.table import Table

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|mrn|uid|pid|uuid|identifier|subjid|usubjid)($|[\W_\d]))|[a-z]I[Dd]$|"
    r"(?i:^(patient|subject|participant|record|case|sample|study|row)[\W_]*(id|no|nr|num|number|code)?\W*$)|"
    r"编号|序号|住院号|病案号"
)


def is_named_like_id(name: str) -> bool:
    return bool(_ID_NAME.search(name))


def looks_like_id(table: Table, name: str) -> bool:
    """Named like one, with more than a few values; or counting the rows; or all different words."""
    texts = table.cells[name][table.cells[name] != ""]
    distinct = texts.nunique()
    if is_named_like_id(name):
        return bool(distinct > min(10, len(texts) / 2))
    if len(texts) < 20 or distinct < 0.9 * len(texts):
        return False
    values, stray = table.numbers(name)
    if stray.sum() > len(texts) / 2 or texts.str.fullmatch(r"0\d+").any():
        return True
    values = values[~np.isnan(values)]
    steps = np.diff(values)
    whole = len(values) > 1 and bool((values % 1 == 0).all())
    return whole and bool((steps > 0).all() or np.ptp(values) < 1.1 * len(values) <= 1.1 * distinct)
