"""The spellings of yes and no, any of which a new patient may have for the study's own."""

from collections.abc import Collection

from selcp.names import fold

_YES, _NO = ("1", "y", "yes", "true", "checked"), ("0", "n", "no", "false", "unchecked")


def yes_and_no(levels: Collection[str]) -> tuple[str, str] | None:
    """If those are all the levels."""
    yes, no = ([level for level in levels if fold(level) in words] for words in (_YES, _NO))
    return (yes[0], no[0]) if len(levels) == 2 and yes and no else None


def other_spellings(levels: Collection[str], found: Collection[str]) -> dict[str, str]:
    """1 and 0 count only if no other number is `found`: beside 2, a 1 may well be no."""
    if not (pair := yes_and_no(levels)):
        return {}
    first = any(text.isdigit() and text not in ("0", "1") for text in map(fold, found))
    return dict.fromkeys(_YES[first:], pair[0]) | dict.fromkeys(_NO[first:], pair[1])
