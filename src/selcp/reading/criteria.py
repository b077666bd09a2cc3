"""Conditions on a table's columns, as in a study's inclusion criteria."""

import math
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from selcp.errors import InputError
from selcp.names import find, suggestion
from selcp.numerics.arrays import Array, Mask
from selcp.reading.measurements import sound_numbers
from selcp.reading.placeholders import sound_moments
from selcp.reading.table import Table
from selcp.settings import Block, Names


def _number_or_date(given: Any) -> int | float | date:
    with suppress(ValueError):
        if math.isfinite(number := float(str(given))):
            return int(number) if number.is_integer() else number
    try:
        return date.fromisoformat(str(given))
    except ValueError:
        raise ValueError(
            f"should be a number, or a date such as 2024-01-31, not {given!r}"
        ) from None


Limit = Annotated[int | float | date, BeforeValidator(_number_or_date)]


class Criterion(Block):
    """`from` and `to` include their values. Beside a column of dates, a number is a year."""

    column: str
    start: Limit | None = Field(default=None, alias="from")
    to: Limit | None = None
    among: Annotated[Names, Field(min_length=1)] | None = Field(default=None, alias="is")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.start is None and self.to is None) == (self.among is None):
            raise ValueError("takes from, to or both, or else is with a list of values")
        return self

    def check(self, table: Table, key: str) -> None:
        """A misspelt value would lose its patients without a word."""
        if not self.among:
            return
        values = [*table.categories(self.column)[1], *table.categories(self.column, False)[1]]
        for value in self.among:
            if not find(value, set(values)):
                fix = suggestion(value, values)
                raise InputError(f"{key}: no row of {self.column!r} has {value!r}; {fix}")

    def failures(
        self, table: Table, date_format: str | None, usable: Mask
    ) -> Iterator[tuple[Mask, str]]:
        """The rows that don't meet it, for each reason. First come those that lack a value."""
        name = self.column
        if self.among:
            met = np.zeros(len(table), dtype=bool)
            for labelled in (True, False):
                codes, levels = table.categories(name, labelled)
                met |= np.isin(codes, [n for n, it in enumerate(levels) if find(it, self.among)])
            yield codes < 0, f"missing {name}"
            yield (codes >= 0) & ~met, f"{name} is not {' or '.join(self.among)}"
            return
        values = self._values(table, date_format, usable)
        is_dated = values.dtype.kind == "M"
        yield np.isnan(values), f"missing {name}"
        if self.start is not None:
            low = _day(self.start, 1, 1) if is_dated else self.start
            yield values < low, f"{name} is {'before' if is_dated else 'under'} {self.start}"
        if self.to is not None:
            high = _day(self.to, 12, 31) if is_dated else self.to
            yield values > high, f"{name} is {'after' if is_dated else 'over'} {self.to}"

    def _values(self, table: Table, date_format: str | None, usable: Mask) -> Array:
        name = self.column
        if isinstance(self.start, date) or isinstance(self.to, date) or table.spells_dates(name):
            return sound_moments(table, name, date_format, usable).days
        return sound_numbers(table, name, usable, "; for categories, list the values to keep")


def _day(limit: float | date, month: int, day: int) -> Any:
    if not isinstance(limit, date) and limit not in range(1000, 10_000):
        raise InputError(f"a condition on dates needs a date or a year, not {limit}")
    return np.datetime64(limit if isinstance(limit, date) else date(int(limit), month, day))
