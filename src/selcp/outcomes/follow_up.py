"""Reading a time, a status and any competing event from a table."""

from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import Field, ValidationInfo, field_validator, model_validator

from selcp.errors import InputError
from selcp.names import find, fold, listing, suggestion
from selcp.numerics.arrays import Array, Floats, Ints, Mask
from selcp.outcomes.base import Gap
from selcp.outcomes.classes import ClassKeys, meant, named_values
from selcp.settings import Block, Names, Positive
from selcp.survival.curves import CENSORED, COMPETING, EVENT

if TYPE_CHECKING:
    from selcp.files.table import Table

FOLLOW_UP = np.dtype([("time", np.float64), ("status", np.int64)])


class Dates(Block):
    start: str = Field(alias="from")
    to: str


class TimeKeys(ClassKeys):
    time: str | Dates
    horizon: Positive
    time_unit: str | None = None
    censored: Names | None = None
    competing: dict[str, Annotated[Names, Field(min_length=1)]] = Field(default_factory=dict)

    @field_validator("time", mode="before")
    @classmethod
    def _column_or_dates(cls, value: Any) -> Any:
        return Dates.model_validate(value) if isinstance(value, dict) else value

    @field_validator("time")
    @classmethod
    def _not_the_status(cls, time: str | Dates, known: ValidationInfo) -> str | Dates:
        names = [time] if isinstance(time, str) else [time.start, time.to]
        if find(known.data.get("outcome", ""), names) or find(names[0], names[1:]):
            raise ValueError("needs a column of its own, apart from the status and the other date")
        return time

    @model_validator(mode="before")
    @classmethod
    def _days_between_dates(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(given.get("time"), dict | Dates):
            if fold(str(given.get("time_unit") or "days")) not in ("day", "days"):
                raise ValueError(
                    "counts the time between dates in days; remove time_unit, and give the "
                    "horizon in days"
                )
            return given | {"time_unit": "days"}
        return given

    @property
    def outcome_columns(self) -> list[tuple[str, str]]:
        times = [self.time] if isinstance(self.time, str) else [self.time.start, self.time.to]
        others = [
            *(("time", name) for name in times),
            *(("competing", name) for name in self.competing),
        ]
        return super().outcome_columns + others


def follow_up(time: Floats, status: Ints) -> Array:
    y = np.empty(len(time), FOLLOW_UP)
    y["time"], y["status"] = time, status
    return y


def read_follow_up(
    table: "Table", data: TimeKeys, usable: Mask, in_study: bool
) -> tuple[Array, list[Gap]]:
    """A study must have each value that it names. A later file need not."""
    status = _status(table, data, usable, in_study)
    gaps = [Gap(status < 0, data.outcome, "outcome")]
    for column, values in data.competing.items():
        codes, levels = table.categories(column)
        for value in values if in_study else ():
            if not find(value, levels):
                raise InputError(
                    f"data.competing: no row of {column!r} has {value!r}; "
                    f"{suggestion(value, levels)}"
                )
        ended = np.isin(codes, [code for code, level in enumerate(levels) if find(level, values)])
        gaps.append(Gap((status == CENSORED) & (codes < 0), column, column))
        status = np.where((status == CENSORED) & ended, COMPETING, status)
    time, more = _time(table, data, usable)
    return follow_up(time, status), gaps + more


def ending_values(table: "Table", data: TimeKeys, usable: Mask) -> list[list[str]]:
    """What the status column holds, and then each column of competing events."""
    return [
        [levels[code] for code in np.unique(codes[usable & (codes >= 0)])]
        for codes, levels in (
            table.categories(data.outcome, labelled=False),
            *map(table.categories, data.competing),
        )
    ]


def refuse_new_endings(
    table: "Table", data: TimeKeys, usable: Mask, known: list[list[str]]
) -> None:
    """Whatever is not named counts as censored or competing, so a new code would be guessed."""
    columns = [data.outcome, *data.competing]
    named = [[*data.event, *(data.censored or [])], *data.competing.values()]
    found = ending_values(table, data, usable)
    for column, now, before, names in zip(columns, found, known, named, strict=False):
        if new := [value for value in now if not (find(value, before) or find(value, names))]:
            raise InputError(
                f"column {column!r} holds {listing(new)}, but the model's study had "
                f"{listing(before)}; recode it as the study did, or empty the cell if the outcome "
                "is pending"
            )


def _status(table: "Table", data: TimeKeys, usable: Mask, in_study: bool) -> Ints:
    codes, name_of, levels = named_values(table, data, usable)
    events = meant(data.event, "data.event" * in_study, table, name_of, levels)
    others = sorted(set(name_of.values()) - set(events))
    censored = others
    if data.censored is not None:
        censored = meant(data.censored, "data.censored" * in_study, table, name_of, levels)
    elif len(others) > 1:
        raise InputError(
            f"besides the event, {data.outcome!r} has the values {listing(others)}; list those "
            "that mean censored under data.censored, and the rest will be competing events"
        )
    if both := set(events) & set(censored):
        raise InputError(f"{listing(both)} is under both data.event and data.censored; remove one")
    recode = np.full(len(levels) + 1, -1)
    for code, name in name_of.items():
        recode[code] = EVENT if name in events else CENSORED if name in censored else COMPETING
    return recode[codes]


def _time(table: "Table", data: TimeKeys, usable: Mask) -> tuple[Floats, list[Gap]]:
    from selcp.files.measurements import refuse_missing_codes, refuse_stray

    if isinstance(data.time, str):
        time, stray = table.numbers(data.time)
        dates = ". For two dates, write data.time: {from: START, to: END}"
        refuse_stray(table, data.time, stray & usable, dates)
        refuse_missing_codes(table, data.time, time[usable])
        gaps, last, fault = (
            [Gap(np.isnan(time), data.time, data.time)],
            data.time,
            "a negative time",
        )
    else:
        days = {
            name: table.dates(name, data.date_format) for name in (data.time.start, data.time.to)
        }
        time = (days[data.time.to] - days[data.time.start]) / np.timedelta64(1, "D")
        gaps = [Gap(np.isnat(column), name, name) for name, column in days.items()]
        last, fault = data.time.to, f"before the start in {data.time.start!r}"
    if (wrong := usable & (time < 0)).any():
        raise InputError(
            f"{table.where(int(wrong.argmax()), last)}, which is {fault}; correct it, or list it "
            "under data.missing_values"
        )
    return time, gaps
