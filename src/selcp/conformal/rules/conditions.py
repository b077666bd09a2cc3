"""Rules that select on several kinds of evidence. They are fixed, so they keep the guarantee."""

from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import ConfigDict, Field, model_validator
from pydantic.dataclasses import dataclass

from selcp.conformal.rules.base import Columns, Rule, Sides
from selcp.errors import InputError
from selcp.names import find, listing, suggestion
from selcp.numerics.arrays import Array, Floats
from selcp.settings import Block, Names


class Condition(Block):
    """On a column, or with none on the risk. `from` and `to` include their values."""

    column: str | None = None
    start: float | None = Field(default=None, alias="from")
    to: float | None = None
    among: Annotated[Names, Field(min_length=1)] | None = Field(default=None, alias="is")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.start is None and self.to is None) == (self.among is None):
            raise ValueError("takes from, to or both, or else is with a list of values")
        if self.among and not self.column:
            raise ValueError("has is, so name its column")
        if self.start is not None and self.to is not None and self.start > self.to:
            raise ValueError("has from above to, which nobody meets")
        return self

    def holds(self, risk: Floats, columns: Columns) -> Floats:
        """1 or 0, or NaN where the value is missing."""
        values = columns[self.column] if self.column else risk
        levels = columns.levels(self.column) if self.column else None
        if levels and self.among:
            met = np.isin(
                values, [code for code, level in enumerate(levels) if find(level, self.among)]
            )
        elif self.among:
            met = np.isin(values, self._numbers(self.among))
        else:
            numbers = self._numbers(levels)[np.nan_to_num(values).astype(int)] if levels else values
            met = numbers >= (-np.inf if self.start is None else self.start)
            met &= numbers <= (np.inf if self.to is None else self.to)
        return np.where(np.isnan(values), np.nan, met)

    def check(self, columns: Columns) -> None:
        """A misspelt value would select nobody, without a word."""
        self.holds(np.zeros(1), columns)
        levels = columns.levels(self.column) if self.column else None
        for value in self.among or () if levels else ():
            if not find(value, levels or []):
                fix = suggestion(value, levels or [])
                raise InputError(f"selection: no row of {self.column!r} has {value!r}; {fix}")

    def _numbers(self, texts: list[str]) -> Floats:
        try:
            return np.array(texts, dtype=np.float64)
        except ValueError:
            raise InputError(
                f"selection: the condition on {self.column!r} compares numbers with words "
                f"({listing(texts, 6)}); for categories, list them under `is`"
            ) from None

    def __str__(self) -> str:
        bounds = [f"at least {self.start:g}"] if self.start is not None else []
        bounds += [f"at most {self.to:g}"] if self.to is not None else []
        return f"{self.column or 'the risk'} is {' or '.join(self.among or [' and '.join(bounds)])}"


@dataclass(frozen=True, config=ConfigDict(extra="forbid"))
class AnyOf(Rule):
    """Selects the patients who meet at least one of the `conditions`.

    Each is a dict, as in a study file: `{"from": 0.3}` is on the risk, and
    `{"column": "size", "from": 15, "to": 40}` or `{"column": "grade", "is": [3]}` is on a column of
    `X`. `end="low"` changes no condition: it only declares that the selected are of low risk.

    Examples
    --------
    >>> selcp.AnyOf([{"from": 0.3}, {"column": "grade", "is": [3]}]).describe()
    'patients for whom the risk is at least 0.3, or grade is 3'
    """

    name = "any"
    decider: ClassVar[float] = 1.0  # what one condition must be to settle the rule
    conditions: Annotated[tuple[Condition, ...], Field(min_length=1)]

    @property
    def columns(self) -> list[str]:
        return list(
            dict.fromkeys(filter(None, (condition.column for condition in self.conditions)))
        )

    def priority(self, risk: Floats, columns: Columns) -> Floats:
        met = np.array([condition.holds(risk, columns) for condition in self.conditions])
        undecided = np.where(np.isnan(met).any(axis=0), np.nan, 1 - self.decider)
        return np.where((met == self.decider).any(axis=0), self.decider, undecided)

    def sides(self, calibration: Array, test: Array) -> Sides:
        return Sides((test == 1).astype(np.int64), [calibration == 0, calibration == 1])

    def check(self, columns: Columns) -> None:
        for condition in self.conditions:
            condition.check(columns)

    def describe(self) -> str:
        joint = ", or " if self.decider else ", and "
        return f"patients for whom {joint.join(map(str, self.conditions))}"

    def settings(self) -> dict[str, Any]:
        conditions = [condition.model_dump(exclude_none=True) for condition in self.conditions]
        return super().settings() | {"conditions": conditions}


@dataclass(frozen=True, config=ConfigDict(extra="forbid"))
class AllOf(AnyOf):
    """Selects the patients who meet all of the `conditions`. They and `end` are as in `AnyOf`.

    Examples
    --------
    >>> selcp.AllOf([{"from": 0.3}, {"column": "age", "to": 80}]).describe()
    'patients for whom the risk is at least 0.3, and age is at most 80'
    """

    name = "all"
    decider = 0.0
