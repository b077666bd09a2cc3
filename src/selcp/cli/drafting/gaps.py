"""The words, codes and dates that a table uses for a missing value."""

import re

import numpy as np

from selcp.names import find
from selcp.numerics.arrays import Floats, Mask
from selcp.reading.placeholders import CODES, missing_codes, placeholder_dates
from selcp.reading.table import Table

MOST_MARKS = 5
MOST_GRADES = 10
# As TCGA writes a gap, in a column of any kind.
_SIGN = r"'-+|\[(not|unknown|discrep|pending).*\]"
_GAP = re.compile(
    rf"(?i){_SIGN}|unk(nown)?\.?|missing|blank(\(s\))?|pending|refused|declined|n\W?[dkr]\W?|"
    r"do(n.?t| not) know|未知|不详|"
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
    labels = table.code_labels.get(name, {})
    words = [level for level in levels if _GAP.fullmatch(labels.get(level, level))]
    if name not in table.value_labels:
        words += small_codes(table.numbers(name)[0])
    words = [word for word in words if not (find(word, named) or find(labels.get(word, ""), named))]
    if words or "NA" in levels:
        declare(table, name, words)


def declare_category_gaps(table: Table, name: str) -> None:
    """`Unknown` is a category like any other."""
    if signs := [text for text in table.categories(name)[1] if re.fullmatch(f"(?i){_SIGN}", text)]:
        declare(table, name, signs)


def declare_number_gaps(table: Table, name: str, usable: Mask) -> None:
    present = set(table.cells[name].unique())
    if codes := [
        code
        for code, label in table.code_labels.get(name, {}).items()
        if code in present and _is_label_of_gap(code, label)
    ]:
        declare(table, name, codes)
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


def _is_label_of_gap(code: str, label: str) -> bool:
    """In any language, at a usual code, unless it names the end of a scale: `99 or more`."""
    is_usual = code.startswith("-") or code in map(str, CODES)
    return bool(_GAP.match(label)) or (is_usual and _says_nothing(label))


def small_codes(values: Floats) -> list[str]:
    """As surveys write them: 7 and 9 beyond answers of 1 to 5, or -1 and -3 among counts.

    A value that nobody has parts them from the answers, where a thin tail can't explain it.
    """
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if (distinct % 1).any():
        return []
    is_high, is_low = np.isin(distinct, [7, 8, 9]), distinct < 0
    answers, low = distinct[~is_high & ~is_low], distinct[is_low]
    if len(answers) < 2 or answers[0] > 1:
        return []
    is_scale = np.ptp(answers) == len(answers) - 1 and counts[distinct == answers[-1]][0] >= 10
    is_high &= is_scale and answers[-1] + 1 < distinct[is_high].min(initial=9)
    is_low &= 0 < len(low) <= MOST_MARKS and len(low) < -low[0] <= 9 and counts[0] > 1
    return [f"{code:g}" for code in distinct[is_high | is_low]]


def doubt_about(numbers: Floats) -> str:
    """A cholesterol of 0 is a gap, but a dose of 0 is real. So too for -1 among whole numbers."""
    others, zeros = np.unique(numbers[numbers != 0]), np.sum(numbers == 0)
    is_measured = 1 < zeros < len(numbers) / 2 and len(others) > MOST_GRADES
    if is_measured and others[0] > np.median(others) / 4 > 0:
        return f"holds 0 in {zeros:,} rows, far below the rest; does it belong in missing_values?"
    low = others[others < 0]
    if 0 < len(low) <= MOST_MARKS and not (low % 1).any() and len(others) > 2 * len(low):
        return (
            f"holds {', '.join(f'{code:g}' for code in low)} in {np.sum(numbers < 0):,} rows, as "
            "surveys write a gap; does that belong in missing_values?"
        )
    return ""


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
