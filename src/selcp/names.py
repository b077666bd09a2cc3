"""Matching names as people type them: case, spacing and `2.0` for `2` make no difference."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from difflib import get_close_matches
from functools import lru_cache
from typing import TypeVar

Value = TypeVar("Value")
_WHOLE_NUMBER = re.compile(r"([+-]?\d+)[.,]0*")


def tidy(text: str) -> str:
    """The text as it is shown: composed accents, single spaces, `2` for `2.0`."""
    text = " ".join(unicodedata.normalize("NFC", text).split())
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text


@lru_cache(maxsize=4096)
def fold(text: str) -> str:
    """The form in which two spellings of one name are equal."""
    folded = tidy(unicodedata.normalize("NFKC", text)).casefold()
    return folded.rstrip(".") or folded


def find(name: str, names: Collection[str]) -> str | None:
    """The one member of `names` that `name` means. An exact match wins over a folded one."""
    if name in names:
        return name
    matches = [other for other in names if fold(other) == fold(name)]
    return matches[0] if len(matches) == 1 else None


def look_up(name: str, values: Mapping[str, Value], default: Value) -> Value:
    return values.get(find(name, values) or "", default)


def listing(names: Iterable[object], most: int = 12) -> str:
    shown = [repr(str(name)[:60]) for name in names]
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more


def suggestion(name: str, names: Iterable[str]) -> str:
    """The fix for a name that was not found."""
    by_fold = {fold(other): other for other in names}
    close = get_close_matches(fold(name), by_fold, n=1)
    return (
        f"did you mean {by_fold[close[0]]!r}?"
        if close
        else f"use one of {listing(by_fold.values())}"
    )


def folder_name(text: str) -> str:
    """A study's default name, from the name of a file."""
    return re.sub(r"[^\w-]+", "_", text)[:60].strip("_-") or "study"


def one_for_each(names: Sequence[str], given: Mapping[str, Value]) -> list[Value] | None:
    """The values of `given` in the order of `names`; None unless its keys are just those."""
    keys = [key for name in names if (key := find(name, given)) is not None]
    return [given[key] for key in keys] if len(keys) == len(names) == len(given) else None
