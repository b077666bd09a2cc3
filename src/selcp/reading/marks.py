"""Spellings that mean a missing value, and the columns in which they mean something else."""

import re
from collections.abc import Collection

UNDECODED = "\ufdd0"
"""Stands for bytes that the file's encoding lacks. No text uses this code point."""

EXCEL_ERRORS = [
    *("#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#SPILL!", "#CALC!", "#N/A", "#NULL!")
]
MISSING_MARKS = [
    *("", "?", ".", "-", "--", "—", "na", "n/a", "n.a.", "<na>", "nan", "null"),
    *(error.lower() for error in EXCEL_ERRORS),
]
_POSITIVE = re.compile(
    r"[(\[]?([1-4] ?\+|\+[1-4]|\++|\+/?-|±)[)\]]?|(.* )?(pos|po[sz]itiv\w*|positif)|.?[阳陽]性"
)
_YES_OR_NO = {"NO", "SI", "JA", "NE", "DA", "OK"}


def has_positive(folded: Collection[str]) -> bool:
    """Beside a positive result, `-` is a negative one."""
    return any(_POSITIVE.fullmatch(text) for text in folded)


def are_grades(texts: Collection[str]) -> bool:
    """A dipstick's `-`, `+1` and `+2` are no numbers with gaps."""
    present = (text for text in texts if text.lower() not in MISSING_MARKS)
    return all(map(_POSITIVE.fullmatch, present)) and has_positive(texts)


def are_two_letter_codes(levels: Collection[str]) -> bool:
    """Among these, `NA` is North America or Namibia. It is neither an answer nor a genotype."""
    return (
        all(re.fullmatch("[A-Z]{2}", level) for level in levels)
        and not _YES_OR_NO.issuperset(levels)
        and not set("ABCGT").issuperset("".join(levels))
    )


def is_allele_pair(text: str) -> bool:
    return len(text) == 2 and text.isascii() and text.isalpha() and len(set(text.lower())) == 1


def are_genotypes(levels: Collection[str]) -> bool:
    """Whether case tells `AA` from `aa`. Beside `AG` or `III`, a doubled letter is only a code."""
    others = (level for level in levels if not is_allele_pair(level))
    return not any(re.fullmatch("(?i)[abcgot]{1,2}|i|iii|iv", level) for level in others)
