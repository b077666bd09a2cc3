"""A study's words for its columns and their values. They change no result."""

import re
from collections.abc import Iterable
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, ConfigDict, Field, RootModel

from selcp.errors import InputError
from selcp.names import find, look_up, suggestion
from selcp.settings import Block

# Only here can a word be a column's name: a study may well have columns called `time` and `risk`.
_BEFORE = r"(^|[(“]|, |\b(?:and|before|if|in|is|missing|of|on|or|term|times|where|whom|with) )"


def _filled(given: Any) -> Any:
    """A draft leaves blanks."""
    if not isinstance(given, dict):
        return {} if given is None else given
    return {key: value for key, value in given.items() if value not in (None, "")}


class Variable(Block):
    label: str = ""
    unit: str = ""
    levels: Annotated[dict[str, str], BeforeValidator(_filled)] = Field(default_factory=dict)


_Entries = dict[str, Annotated[Variable, BeforeValidator(_filled)]]


class Variables(RootModel[_Entries]):
    """The `variables` block. Whatever it does not name stands as it is in the table."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, defer_build=True)
    root: _Entries = Field(default_factory=dict)

    def __getitem__(self, column: str) -> Variable:
        return look_up(column, self.root, _UNNAMED)

    def check(self, columns: list[str]) -> None:
        for name in self.root:
            if not find(name, columns):
                fix = suggestion(name, columns)
                raise InputError(f"variables: the table has no column {name!r}; {fix}")

    def by_labels(self, codes: dict[str, dict[str, str]]) -> Self:
        """A cohort holds a file's labels in place of its `codes`, and a study may name either."""

        def named(column: str, levels: dict[str, str]) -> dict[str, str]:
            labels = look_up(column, codes, {})
            return levels | {labels[code]: word for code, word in levels.items() if code in labels}

        return type(self)(
            {
                column: own.model_copy(update={"levels": named(column, own.levels)})
                for column, own in self.root.items()
            }
        )

    def label(self, column: str) -> str:
        return self[column].label or column

    def heading(self, column: str) -> str:
        unit = self[column].unit
        return f"{self.label(column)} ({unit})" if unit else self.label(column)

    def level(self, column: str, value: str | float) -> str:
        """A class of several values, such as "1 or 2", takes the words of each."""
        levels, text = self[column].levels, value if isinstance(value, str) else f"{value:.15g}"
        parts = [text] if find(text, levels) else text.split(" or ")
        return " or ".join(dict.fromkeys(look_up(part, levels, part) for part in parts))

    def group(self, column: str, level: str) -> str:
        """As in "Menopause = after"."""
        return f"{self.heading(column)} = {self.level(column, level)}"

    def feature(self, name: str) -> str:
        """A column, or an interaction of two."""
        if " × " in name and not find(name, self.root):
            return " × ".join(map(self.label, name.split(" × ")))
        return self.heading(name)

    def term(self, name: str) -> str:
        """A regression's term or a stratum, such as `log(crp)'`, a product, or `a=1, b=2`."""
        if " × " in name and not find(name, self.root):
            return " × ".join(map(self.term, name.split(" × ")))
        if set(self[name].levels) == {"0", "1"}:
            return self.group(name, "1")
        return self.heading(name) if find(name, self.root) else self.phrase(name)

    def definition(self, term: str, text: str) -> str:
        """Of a formula's term. One who computes it needs the number behind each word."""
        codes = [f"{code} for {word}" for code, word in self[term].levels.items()]
        return self.phrase(text) + (f", where it is {' or '.join(codes)}" if codes else "")

    def phrase(self, text: str) -> str:
        """A short text of ours that names columns: "missing crp", or "where meno is 0"."""

        def in_words(found: re.Match[str]) -> str:
            before, column, link, value = found.groups("")
            link = link.replace("=", " = ")
            return f"{before}{self.label(column)}{link}{self.level(column, value)}"

        values = [value for variable in self.root.values() for value in variable.levels]
        value = rf"(?:{_any_of(values)})(?: or (?:{_any_of(values)}))*(?!\.?\w)"
        form = rf"(?i){_BEFORE}({_any_of(self.root)})(?:(=| is (?:not )?)({value})?|(?![\w-]))"
        return re.sub(form, in_words, text) if self.root else text


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)"


_UNNAMED = Variable.model_construct()
