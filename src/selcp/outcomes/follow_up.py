"""Reading a time, a status and any competing event from a table."""

from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from selcp.errors import InputError
from selcp.limits import FEWEST_SHOWN
from selcp.names import find, fold, listing, suggestion
from selcp.numerics.arrays import Array, Floats, Ints, Mask
from selcp.outcomes.base import Gap
from selcp.outcomes.classes import ClassKeys, meant, named_values
from selcp.reading.dates import DAY
from selcp.reading.durations import read_durations
from selcp.reading.header import is_number
from selcp.reading.repeats import keep_one_layer, layer_columns, pairs_within
from selcp.reading.table import Table
from selcp.settings import Block, Listed, Names, Positive
from selcp.survival.curves import CENSORED, COMPETING, EVENT

FOLLOW_UP = np.dtype([("time", np.float64), ("status", np.int64)])
ROUNDING_ERROR = np.finfo(np.float64).eps ** 0.5


Columns = str | Annotated[list[str], Field(min_length=1)]
"""Of several, each row's first that is filled counts."""


class Dates(Block):
    start: str = Field(alias="from")
    to: Columns


class TimeKeys(ClassKeys):
    time: Columns | Dates
    horizon: Positive
    also_at: Annotated[list[Positive], Listed, AfterValidator(sorted)] = Field(default_factory=list)
    time_unit: str | None = None
    censored: Names | None = None
    competing: dict[str, Annotated[Names, Field(min_length=1)]] = Field(default_factory=dict)

    @field_validator("time", mode="before")
    @classmethod
    def _column_or_dates(cls, value: Any) -> Any:
        return Dates.model_validate(value) if isinstance(value, dict) else value

    @field_validator("time")
    @classmethod
    def _not_the_status(cls, time: Columns | Dates, known: ValidationInfo) -> Columns | Dates:
        start, ends = _start_and_ends(time)
        names = [known.data.get("outcome", ""), *filter(None, [start, *ends])]
        if any(find(name, names[:position]) for position, name in enumerate(names)):
            raise ValueError("needs a column of its own, apart from the status and any other time")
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

    @field_validator("also_at")
    @classmethod
    def _before_the_horizon(cls, times: list[float], known: ValidationInfo) -> list[float]:
        horizon = known.data.get("horizon")
        if horizon and times and np.diff([0, *times, horizon]).min() < horizon / 90:
            raise ValueError(
                "takes times before the horizon, at least a ninetieth of it apart and from 0"
            )
        return times

    @property
    def time_columns(self) -> tuple[str | None, list[str]]:
        """The date at which follow-up starts, if it is dated, and the columns of its end."""
        return _start_and_ends(self.time)

    @property
    def measured_outcomes(self) -> list[str]:
        start, ends = self.time_columns
        return [] if start else ends

    @property
    def outcome_columns(self) -> list[tuple[str, str]]:
        start, ends = self.time_columns
        others = [
            *(("time", name) for name in [start, *ends] if name),
            *(("competing", name) for name in self.competing),
        ]
        return super().outcome_columns + others


def _start_and_ends(time: Columns | Dates) -> tuple[str | None, list[str]]:
    start, ends = (time.start, time.to) if isinstance(time, Dates) else (None, time)
    return start, [ends] if isinstance(ends, str) else ends


def follow_up(time: Floats, status: Ints) -> Array:
    y = np.empty(len(time), FOLLOW_UP)
    y["time"], y["status"] = time, status
    return y


def read_follow_up(
    table: Table, data: TimeKeys, usable: Mask, in_study: bool
) -> tuple[Array, list[Gap]]:
    """A study must have each value that it names. A later file need not."""
    status = _status(table, data, usable, in_study)
    gaps = [Gap(status < 0, data.outcome)]
    for column, values in data.competing.items():
        codes, levels = table.categories(column)
        for value in values if in_study else ():
            if not find(value, levels):
                raise InputError(
                    f"data.competing: no row of {column!r} has {value!r}; "
                    f"{suggestion(value, levels)}"
                )
        ended = np.isin(codes, [code for code, level in enumerate(levels) if find(level, values)])
        gaps.append(Gap((status == CENSORED) & (codes < 0), column, f"missing {column}"))
        status = np.where((status == CENSORED) & ended, COMPETING, status)
    time, more = _time(table, data, usable, status)
    _refuse_parts_of_follow_up(table, data, usable & (status >= 0) & (time >= 0), time, status)
    return follow_up(time, status), gaps + more


def ending_values(table: Table, data: TimeKeys, usable: Mask) -> list[list[str]]:
    """What the status column holds, and then each column of competing events."""
    return [
        [levels[code] for code in np.unique(codes[usable & (codes >= 0)])]
        for codes, levels in (
            table.categories(data.outcome, labelled=False),
            *map(table.categories, data.competing),
        )
    ]


def refuse_new_endings(table: Table, data: TimeKeys, usable: Mask, known: list[list[str]]) -> None:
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


def _status(table: Table, data: TimeKeys, usable: Mask, in_study: bool) -> Ints:
    codes, name_of, levels = named_values(table, data, usable)
    events = meant(data.event, "data.event" if in_study else "", table, name_of, levels)
    others = sorted(set(name_of.values()) - set(events))
    censored = others
    if data.censored is not None:
        censored = meant(data.censored, "data.censored" if in_study else "", table, name_of, levels)
    elif len(others) > 1:
        raise InputError(
            f"besides the event, {data.outcome!r} has the values {listing(others)}; list those "
            "that mean censored under data.censored (--censored on the command line), and the rest "
            "will be competing events"
        )
    if both := set(events) & set(censored):
        raise InputError(f"{listing(both)} is under both data.event and data.censored; remove one")
    recode = np.full(len(levels) + 1, -1)
    for code, name in name_of.items():
        recode[code] = EVENT if name in events else CENSORED if name in censored else COMPETING
    return recode[codes]


def _time(table: Table, data: TimeKeys, usable: Mask, status: Ints) -> tuple[Floats, list[Gap]]:
    start, ends = data.time_columns
    known = usable & (status >= 0)
    time, lacks_end = read_durations(table, start, ends, data.date_format, known)
    _refuse_lost_status(table, data, known, np.isnan(time), lacks_end)
    gaps = [Gap(lacks_end, ends[0], f"missing {' and '.join(ends)}")]
    if start:
        gaps.append(Gap(np.isnan(time), start, f"missing {start}"))
    reason = f"negative time in {' or '.join(ends)}"
    gaps.append(Gap(time < 0, ends[0], f"{reason}, before {start}" if start else reason))
    return with_ties(time, data.horizon), gaps


def with_ties(time: Floats, horizon: float) -> Floats:
    """Times within rounding error of each other, or of the horizon, become equal, as in R."""
    known = time >= 0
    distinct, positions = np.unique(np.append(time[known], horizon), return_inverse=True)
    starts = np.append(True, np.diff(distinct) > ROUNDING_ERROR * np.median(distinct))
    group = np.cumsum(starts) - 1
    tied = distinct[starts]
    tied[group[positions[-1]]] = horizon
    time = time.copy()
    time[known] = tied[group[positions[:-1]]]
    return time


def _refuse_lost_status(
    table: Table, data: TimeKeys, known: Mask, lost: Mask, lacks_end: Mask
) -> None:
    """Registries keep the times of the dead and of the living in two columns."""
    codes, levels = table.categories(data.outcome)
    for code in np.unique(codes[known & lost]):
        own, others = lost[known & (codes == code)], lost[known & (codes != code)]
        if own.sum() < FEWEST_SHOWN or own.mean() <= max(
            0.5, 2 * others.sum() / max(len(others), 1)
        ):
            continue
        start, ends = data.time_columns
        lacking = ends if lacks_end[known & (codes == code)].mean() > 0.5 else [start]
        both = f"[{', '.join(ends)}, OTHER]"
        raise InputError(
            f"{listing(lacking)} is empty for {own.sum():,} of the {len(own):,} patients whose "
            f"{data.outcome!r} is {levels[code]!r}, and without them every risk would be wrong; "
            "fill in their last time, or if another column has it, write data.time: "
            f"{f'{{from: {start}, to: {both}}}' if start else both} (or add it to --time)"
        )


def _refuse_parts_of_follow_up(
    table: Table, data: TimeKeys, known: Mask, time: Floats, status: Ints
) -> None:
    """A patient's rows may end differently if they are separate stays, but not if they are
    several endpoints, or the intervals of a start-stop table.
    """
    if not (data.id and find(data.id, table.cells)):
        return
    ids = table.ids(data.id)
    rows = np.flatnonzero(known & (ids != ""))
    start, patients = data.time_columns[0], pd.factorize(ids[rows])[0]
    earlier, later = (rows[side] for side in pairs_within(patients))
    if not (differs := status[earlier] != status[later]).any():
        return
    if start:
        moments = table.moments(start, data.date_format, known)
        begun = moments.days.astype(np.int64) + moments.seconds / DAY
        order = np.argsort(begun[rows], kind="stable")
        first, second = (rows[order][side] for side in pairs_within(patients[order]))
        if np.mean(begun[second] > begun[first] + time[first] + 1) > 0.5:
            return
        are_intervals = np.mean(begun[second] > begun[first]) > 0.5
    else:  # start-stop times run on, whereas the lengths of stays come in any order
        ended_last = np.where(status[later] == CENSORED, -1, 1) * (time[later] - time[earlier]) >= 0
        are_intervals = max(np.mean(time[later] > time[earlier]), ended_last[differs].mean()) > 0.9
    layers = layer_columns(table, rows, patients)
    layers = [name for name in layers if not find(name, [n for _, n in data.outcome_columns])]
    if layers and not (are_intervals and is_number(table.cells[layers[0]].iloc[rows[0]])):
        raise InputError(keep_one_layer(table, rows, layers[0]))
    if are_intervals or start:
        row, other = later[differs.argmax()], earlier[differs.argmax()]
        raise InputError(
            f"{table.where(int(row), data.outcome)}, but the same patient's follow-up ends "
            f"otherwise in row {other + 1}, so {data.time_columns[1][0]!r} ends an interval and "
            f"not their follow-up; keep one row for each {data.id!r}, with the baseline values, "
            "the last time and the last status"
        )
