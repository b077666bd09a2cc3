"""The words, codes and dates that a table uses for a missing value."""

import re

import numpy as np

from selcp.names import find
from selcp.numerics.arrays import Mask
from selcp.reading.placeholders import missing_codes, placeholder_dates
from selcp.reading.table import Table

MOST_MARKS = 5
MOST_GRADES = 10
# As TCGA writes a gap, in a column of any kind.
_SIGN = r"'-+|\[(not|unknown|discrep|pending).*\]"
_GAP = re.compile(
    rf"(?i){_SIGN}|unk(nown)?\.?|missing|blank(\(s\))?|pending|refused|n\W?[dkr]\W?|未知|不详|"
    r"(not|no)[\W_]*(avail|applic|report|record|known|done|state|measur|assess|test|eval|data)\w*"
)
# Among measurements these are results at the end of the scale, which no typical value replaces.
_RESULT = re.compile(
    r"(?i)\b(high|low|neg|pos|trace|none|nil|never|(ab)?norm|(un|non-?)?detect|below|above|under|"
    r"over|less|more|many|zero|inf)|[<>≤≥+阴阳]"
)


def declare(table: Table, name: str, marks: list[str]) -> None:
    """From here on the table is read as if the study listed them under `missing_values`."""
    declared = table.options.missing_values
    listed = declared | {name: [*declared.get(name, []), *marks]}
    table.options = table.options.model_copy(update={"missing_values": listed})


def declare_outcome_gaps(table: Table, name: str, named: list[str]) -> None:
    """A status such as `Unknown` is no class, unless it is `named` on the command line."""
    levels = table.categories(name, labelled=False)[1]
    words = [level for level in levels if _GAP.fullmatch(level) and not find(level, named)]
    if words or "NA" in levels:
        declare(table, name, words)


def declare_category_gaps(table: Table, name: str) -> None:
    """`Unknown` is a category like any other."""
    if signs := [text for text in table.categories(name)[1] if re.fullmatch(f"(?i){_SIGN}", text)]:
        declare(table, name, signs)


def declare_number_gaps(table: Table, name: str, usable: Mask) -> None:
    values, stray = table.numbers(name)
    words = table.cells[name][stray & usable].unique().tolist()
    # Among a few numbers, a word may be one more category: 0, 1, 2, `is`.
    is_measured = len(np.unique(values[usable & ~np.isnan(values)])) > MOST_GRADES
    are_gaps = (_GAP.fullmatch(word) or (is_measured and _says_nothing(word)) for word in words)
    if 0 < len(words) <= MOST_MARKS and not np.isnan(values[usable]).all() and all(are_gaps):
        declare(table, name, words)
    for _ in range(MOST_MARKS):  # one code can hide a nearer one
        if not (codes := missing_codes(table, name, values[usable])):
            break
        declare(table, name, codes)
        values = table.numbers(name)[0]


def declare_time_gaps(table: Table, name: str, usable: Mask) -> None:
    declare_number_gaps(table, name, usable)
    values = table.numbers(name)[0][usable]
    codes, counts = np.unique(values[values < 0], return_counts=True)
    if len(codes) == 1 and counts[0] > 1:
        declare(table, name, [f"{codes[0]:g}"])


def declare_date_gaps(table: Table, name: str, date_format: str | None, usable: Mask) -> None:
    texts = table.categories(name)[1]
    words = [text for text in texts if not re.search("[1-9]", text)]  # 0000-00-00 too
    if 0 < len(words) <= MOST_MARKS:
        declare(table, name, words)
    dates = placeholder_dates(table, name, table.moments(name, date_format, usable).days, usable)
    if dates:
        # Very many are no placeholders: some research tables shift all dates into the future.
        declare(table, name, dates if len(dates) <= 2 * MOST_MARKS else [])


def _says_nothing(word: str) -> bool:
    return not (re.search(r"\d", word) or _RESULT.search(word))
