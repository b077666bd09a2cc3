"""A study's words for its columns and their values. They change no result."""

import re
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, ConfigDict, Field, RootModel

from selcp.errors import InputError
from selcp.names import find, suggestion
from selcp.settings import Block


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

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)
    root: _Entries = Field(default_factory=dict)

    def __getitem__(self, column: str) -> Variable:
        return self.root.get(find(column, self.root) or "", _UNNAMED)

    def check(self, columns: list[str]) -> None:
        for name in self.root:
            if not find(name, columns):
                fix = suggestion(name, columns)
                raise InputError(f"variables: the table has no column {name!r}; {fix}")

    def by_labels(self, codes: dict[str, dict[str, str]]) -> Self:
        """A cohort holds a file's labels in place of its `codes`, and a study may name either."""

        def named(column: str, levels: dict[str, str]) -> dict[str, str]:
            labels = codes.get(find(column, codes) or "", {})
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
        return " or ".join(dict.fromkeys(levels.get(find(p, levels) or "", p) for p in parts))

    def group(self, column: str, level: str) -> str:
        """As in "Menopause = after"."""
        return f"{self.heading(column)} = {self.level(column, level)}"

    def term(self, name: str) -> str:
        """A regression's term or a stratum, such as `log(crp)'`, a product, or `a=1, b=2`."""
        if not self.root or find(name, self.root):
            return self._plain_term(name)
        if len(factors := name.split(" × ")) > 1:
            return " × ".join(map(self.term, factors))
        if len(groups := re.split(r", (?=[^,=]+=)", name)) > 1 and "=" in groups[0]:
            return ", ".join(map(self.term, groups))
        for column in sorted(self.root, key=len, reverse=True):
            if name.casefold().startswith(f"{column.casefold()}="):
                return self.group(column, name[len(column) + 1 :])
        if shaped := re.fullmatch(r"(log\()?(.+?)((?(1)\))'*| missing)", name):
            return f"{shaped[1] or ''}{self.label(shaped[2])}{shaped[3]}"
        return name

    def _plain_term(self, column: str) -> str:
        """A number that only says yes or no is a term for its 1."""
        levels = self[column].levels
        return self.group(column, "1") if set(levels) == {"0", "1"} else self.heading(column)

    def remark(self, text: str) -> str:
        """A reason or a warning, which names one column: "missing crp", or "meno is not 1"."""
        for column in sorted(self.root, key=len, reverse=True):
            form = rf"(?is)(|.*\b(?:missing|in|before) ){re.escape(column)}( is not |[ :,]|$)(.*)"
            if found := re.fullmatch(form, text):
                rest = self.level(column, found[3]) if found[2] == " is not " else found[3]
                return f"{found[1]}{self.label(column)}{found[2]}{rest}"
        return text


_UNNAMED = Variable()
