"""What a class is called, in a heading and in a sentence.

A table's own values can be any part of speech, so a sentence quotes them: the chance of “died”.
It takes a word of `variables` as a noun: the chance of death.
"""

import re
from typing import NamedTuple

from selcp.names import look_up
from selcp.variables import Variables

_YES = re.compile(r"(?i)1|y|yes|t|true|\+|pos|positive|present|checked")
_NO = re.compile(r"(?i)0|n|no|f|false|-|neg|negative|absent|unchecked")
_CODE = re.compile(rf"{_YES.pattern}|{_NO.pattern[4:]}|-?[\d.]+( or -?[\d.]+)*|\w", re.ASCII)
_CODE_PREFIX = re.compile(r"^\d+:(?=\D)")  # as in 1:DECEASED
_GENERIC = re.compile(r"(?ia)(?<!meta)stat|event|outcome|cens|delta|^(\w|target|class|label)$")
_GENERIC_LABEL = re.compile(r"(?i)(\w+ )?status|(event|outcome|censor\w*)( flag| indicator)?")
THE_EVENT = "the event"


class ClassName(NamedTuple):
    heading: str
    noun: str


def _quoted(text: str) -> ClassName:
    return ClassName(text, f"“{text}”")


def _given(text: str) -> ClassName:
    """A capital marks a title, such as files carry, and no phrase for a sentence."""
    return _quoted(text) if text[:1].isupper() else ClassName(text, text)


def _label(column: str, variables: Variables) -> str:
    label = variables[column].label
    return "" if _GENERIC_LABEL.fullmatch(label) else label


def class_names(
    classes: list[str], events: list[int], column: str, variables: Variables
) -> list[ClassName]:
    """A code, such as 1 or yes, says nothing without its column."""
    words = [variables.level(column, str(name)) for name in classes]
    if not any(map(_CODE.fullmatch, words)):
        return [
            _quoted(word) if word == str(name) else _given(word)
            for name, word in zip(classes, words, strict=True)
        ]
    names = [_quoted(f"{variables.label(column or 'outcome')} = {word}") for word in words]
    yes = [position for position, word in enumerate(words) if _YES.fullmatch(word)]
    if len(words) == 2 and len(yes) == 1 and _NO.fullmatch(words[1 - yes[0]]):
        had, label = yes[0], _label(column, variables)
        if label and _given(label).noun == label:
            names[had], names[1 - had] = _given(label), _given(f"no {label}")
        elif label or (column and not _GENERIC.search(column)):
            names[had] = names[had]._replace(noun=_quoted(label or column).noun)
        elif events == yes:
            names[had], names[1 - had] = _given(THE_EVENT), _given("no event")
    return names


def event_label(column: str, values: list[str], labels: dict[str, str]) -> str:
    """What a table calls the event of a time: its own value, or a column such as `relapse` of 1."""
    names = [look_up(value, labels, value) for value in values]
    names = [_CODE_PREFIX.sub("", name) for name in names]
    if not any(_CODE.fullmatch(name) or _GENERIC.search(name) for name in names):
        return " or ".join(names)
    is_marked = all(map(_YES.fullmatch, names))
    return column if is_marked and not _GENERIC.search(column) else THE_EVENT


def event_noun(own: str, values: list[str], column: str, variables: Variables) -> str:
    """For the event of a time, whose `event_label` is `own`.

    The column's label names it only if the event is a yes: 0 in "Alive" is death.
    """
    words = [variables.level(column, value) for value in values]
    if words != values and not any(map(_CODE.fullmatch, words)):
        return _given(" or ".join(dict.fromkeys(words))).noun
    if words and all(map(_YES.fullmatch, words)) and (label := _label(column, variables)):
        return _given(label).noun
    return own if own == THE_EVENT else _quoted(own).noun
