"""Units typed after numbers, as in `55%` or `5.2 mmol/L`."""

import re
from functools import lru_cache

import pandas as pd

from selcp.names import fold

_NUMBER_THEN_WORD = r"^([+-]?[0-9.,][0-9.,' ]*?) ?([^0-9.,' +-].*)$"
# Only known units count: the tails of `2a` and `1st` are part of a category.
_UNIT = re.compile(
    r"%|‰|°[cf]?|[kmμunp]?g|[dmμuf]?l|cc|[cmμun]?m[23]?|[mμunp]?mol|meq|[mk]?i?u|kpa|mm ?hg|cmh2o"
    r"|bpm|c?gy|k?hz|db|mv|kcal|lb|oz|ms|s|sec|min|minute|h|hr|hour|day|wk|week|mo|month|y|yr|year"
    r"|岁|天|[a-zμ]*/[a-zμ][a-zμ0-9./ ]*"
)
_FEW_LEVELS = 10


@lru_cache(maxsize=1024)
def unit_named(word: str) -> str:
    """One spelling for each unit, or "" if the word is none."""
    word = fold(word)
    forms = (word.removesuffix("s"), word) if len(word) > 2 else (word,)
    return next((form for form in forms if _UNIT.fullmatch(form)), "")


def in_plural(unit: str) -> str:
    return unit + "s" * (unit in ("minute", "hour", "day", "week", "month", "year"))


def split_units(texts: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Each cell's number and unit. A cell with no unit is left whole, beside ""."""
    fits = texts.str.match(_NUMBER_THEN_WORD)
    words = texts.str.replace(_NUMBER_THEN_WORD, r"\2", regex=True).where(fits, "")
    codes, distinct = pd.factorize(words)
    units = pd.Series([unit_named(word) for word in distinct], dtype="str").take(codes)
    units = units.set_axis(texts.index)
    numbers = texts.str.replace(_NUMBER_THEN_WORD, r"\1", regex=True)
    return numbers.where(units != "", texts), units


def usual_unit(words: pd.Series, bare_numbers: int) -> str | None:
    """The commonest unit among a column's cells that are no number, if most cells have a unit."""
    if len(words) <= bare_numbers or words.iloc[:1000].str.match(_NUMBER_THEN_WORD).mean() < 0.5:
        return None
    units = split_units(words)[1]
    with_unit = units[units != ""]
    if 2 * len(with_unit) <= len(words) + bare_numbers:
        return None
    if len(with_unit) < len(words) and words.nunique() <= _FEW_LEVELS:
        return None  # `none`, `5 mg` and `10 mg` are categories
    return str(with_unit.mode().iloc[0])
