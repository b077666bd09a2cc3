"""What a new patient may have in place of a study's own value: its word, or any yes or no."""

from collections.abc import Collection

from selcp.names import find, fold, look_up
from selcp.reading.header import is_number

_YES, _NO = ("1", "y", "yes", "true", "checked"), ("0", "n", "no", "false", "unchecked")


def yes_and_no(levels: Collection[str]) -> tuple[str, str] | None:
    """If those are all the levels."""
    yes, no = ([level for level in levels if fold(level) in words] for words in (_YES, _NO))
    return (yes[0], no[0]) if len(levels) == 2 and yes and no else None


def other_spellings(
    values: Collection[str], words: dict[str, str], taken: Collection[str], found: Collection[str]
) -> dict[str, str]:
    """The value that each stands for, where only one is possible. `words` are some of theirs, and
    the `taken` spellings, such as a file's codes, already have a meaning.

    1 and 0 are yes and no only if no other number is `found`: beside 2, a 1 may well be no.
    """
    named = [fold(word) for word in words.values()]
    meant = {
        word: value
        for word, value in zip(named, words, strict=True)
        if named.count(word) == 1 and not is_number(word)
    }
    by_word = {look_up(value, words, value): value for value in values}
    if pair := yes_and_no(by_word):
        first = any(
            text.isdigit() and text not in ("0", "1") for text in map(fold, [*found, *taken])
        )
        for spellings, word in zip((_YES, _NO), pair, strict=True):
            meant |= dict.fromkeys(spellings[first:], by_word[word])
    return {
        text: value for text, value in meant.items() if not find(text, {*values, *words, *taken})
    }
