"""The keys of the outcome, from the command line and the table."""

import re
import sys
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from selcp import limits
from selcp.cli.drafting import gaps
from selcp.cli.drafting.leakage import is_other_outcome, is_time_name
from selcp.errors import InputError
from selcp.names import listing
from selcp.numerics.arrays import Array, Mask
from selcp.outcomes.base import OutcomeColumn, kind_of
from selcp.outcomes.classes import Classes, ClassKeys
from selcp.outcomes.data import Data
from selcp.reading.dates import FIRST_SERIAL, LAST_SERIAL
from selcp.reading.table import Table
from selcp.settings import explain
from selcp.study.forms import build
from selcp.survival.censoring import ShortFollowUp
from selcp.survival.curves import CENSORED

MOST_CLASS_VALUES = 20
_DEATH = re.compile(r"(?i)death|dead|died|deceased|mortality|vital|^os(?![a-z])|死亡")
_UNITS = {
    "hours": r"hours?|hrs?",
    "days": r"days?|天",
    "weeks": r"weeks?|wks?",
    "months": r"months?|mos?|mths?",
    "years": r"years?|yrs?",
}


@dataclass(frozen=True)
class DraftedOutcome:
    """`usable` rows have a whole outcome. `competitors` are other outcomes that may compete."""

    keys: dict[str, Any]
    columns: list[str]
    labelled: OutcomeColumn
    usable: Mask
    competitors: dict[str, list[str]]


def draft_outcome(table: Table, arguments: Namespace, patient: str | None) -> DraftedOutcome:
    usable = table.usable
    keys = _keys(table, arguments, usable)
    others = [name for name in table.cells if name != keys["outcome"] and "time" in keys]
    # The last value is the 1 or the yes.
    competitors = {n: table.categories(n)[1][-1:] for n in others if is_other_outcome(table, n)}

    def read() -> tuple[Data, OutcomeColumn]:
        given = {"path": "", "id": patient, "missing_values": table.options.missing_values}
        try:
            data: Data = build("data", keys | given)
        except ValidationError as error:
            raise InputError(f"--{explain(error)}") from None
        return data, kind_of(keys).read(table, data, usable)

    try:
        data, labelled = read()
    except ShortFollowUp as error:
        if not competitors:
            raise
        # Deaths that are taken for censoring make follow-up look shorter than it is.
        keys["competing"], competitors = competitors, {}
        data, labelled = read()
        print(f"Check data.competing: it is a guess. Without it, {error}", file=sys.stderr)
    if deaths := _deaths_that_end_follow_up(table, competitors, data, labelled.values, usable):
        keys["competing"], competitors = deaths, {}
        data, labelled = read()
        print(f"Check data.competing: {listing(deaths)} ends follow-up", file=sys.stderr)
    usable &= ~np.any([gap.rows for gap in labelled.gaps], axis=0)
    if patient:
        usable &= table.ids(patient) != ""
    columns = [table.column(name) for _, name in data.outcome_columns]
    return DraftedOutcome(keys, columns, labelled, usable, competitors)


def _deaths_that_end_follow_up(
    table: Table, competitors: dict[str, list[str]], data: Data, y: Array, usable: Mask
) -> dict[str, list[str]]:
    """Death competes if the censored who died have the same time in another column too."""
    own = [table.column(name) for _, name in data.outcome_columns]

    def ends_it(name: str) -> bool:
        codes, levels = table.categories(name)
        died = usable & (y["status"] == CENSORED) & (codes == len(levels) - 1)
        others = (other for other in table.cells if other not in own and is_time_name(other))
        return died.sum() >= limits.FEWEST_SHOWN and any(
            np.isclose(table.numbers(other)[0][died], y["time"][died]).mean() > 0.95
            for other in others
        )

    return {
        name: dead for name, dead in competitors.items() if _DEATH.search(name) and ends_it(name)
    }


def _keys(table: Table, arguments: Namespace, usable: Mask) -> dict[str, Any]:
    outcome = table.column(arguments.outcome)
    keys: dict[str, Any] = {"outcome": outcome}
    if bool(arguments.time) != bool(arguments.horizon):
        raise InputError("--time and --horizon go together; give both")
    if arguments.event:
        keys["event"] = _one_or_list(arguments.event)
        gaps.declare_outcome_gaps(table, outcome, [*arguments.event, *(arguments.censored or [])])
        if arguments.event[1:] and not arguments.time:
            keys |= _two_classes(table, outcome, arguments.event, usable)
    else:
        if arguments.time or not arguments.numeric:
            _require_event_unless_measured(table, outcome, bool(arguments.time))
        gaps.declare_number_gaps(table, outcome, usable)
    if arguments.time:
        keys |= _time_keys(table, outcome, arguments, usable)
    if arguments.censored:
        keys["censored"] = arguments.censored
    return keys


def _two_classes(table: Table, outcome: str, events: list[str], usable: Mask) -> dict[str, Any]:
    """The events against the rest: a set of many classes would seldom be a single one."""
    data = ClassKeys(path=Path(), outcome=outcome, event=events, **table.options.model_dump())
    each = Classes.read(table, data, usable).outcome
    others = [name for position, name in enumerate(each.classes) if position not in each.events]
    event, rest = " or ".join(each.classes[event] for event in each.events), " or ".join(others)
    return {
        "event": event,
        "labels": {name: rest if name in others else event for name in each.classes},
    }


def _time_keys(table: Table, status: str, arguments: Namespace, usable: Mask) -> dict[str, Any]:
    names = [table.column(name) for name in arguments.time]
    horizon = int(arguments.horizon) if arguments.horizon.is_integer() else arguments.horizon
    dated = [name for name in names if _holds_dates(table, name, usable)] if names[1:] else []
    if dated and dated != names:
        raise InputError(
            f"--time takes numbers, or dates from the start to the end, but only {listing(dated)} "
            "holds dates"
        )
    if dated:
        for name in names:
            gaps.declare_date_gaps(table, name, arguments.date_format, usable)
        ends = _in_order(table, names[1:], status, usable)
        time = {"from": names[0], "to": _one_or_list(ends)}
        return {"time": time, "horizon": horizon, "date_format": arguments.date_format}
    for name in names:
        gaps.declare_time_gaps(table, name, usable)
    ends = _in_order(table, names, status, usable)
    return {"time": _one_or_list(ends), "horizon": horizon, "time_unit": _unit(table, names)}


def _holds_dates(table: Table, name: str, usable: Mask) -> bool:
    """Spelt out, or as Excel's day counts, or as 20240131."""
    texts = table.cells[name][usable]
    texts = texts[texts.str.contains("[1-9]")]
    if not texts.str.fullmatch(r"\d+([.,]\d+)?").mean() > 0.5:
        return bool(texts.str.contains(r"\d\D+\d+\D+\d|\d\D*[A-Za-z]{3}\D*\d").mean() > 0.5)
    typical = np.nanmedian(table.numbers(name)[0][usable])
    return bool(FIRST_SERIAL <= typical <= LAST_SERIAL or 18e6 < typical < 30e6)


def _in_order(table: Table, ends: list[str], status: str, usable: Mask) -> list[str]:
    """A time that only one status has, as that of death, comes before one that all may have."""
    if not ends[1:]:
        return ends
    codes = table.categories(status)[0]
    filled = {name: usable & (codes >= 0) & (table.ids(name) != "") for name in ends}
    sizes = {name: np.bincount(codes[rows], minlength=1) for name, rows in filled.items()}
    ends = sorted(ends, key=lambda name: sizes[name].max() < 0.95 * sizes[name].sum())
    if not (filled[ends[1]] & ~filled[ends[0]]).any():
        raise InputError(
            f"--time takes each patient's first column that is filled, and {ends[0]!r} is filled "
            f"wherever {ends[1]!r} is; name only the one that holds the length of follow-up"
        )
    return ends


def _unit(table: Table, names: list[str]) -> str | None:
    """The one that the columns' names or cells state."""
    stated = " ".join(f"{name} {table.measure(name).unit or ''}" for name in names)
    stated = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", stated).lower()
    found = [
        unit for unit, form in _UNITS.items() if re.search(f"(?<![a-z])({form})(?![a-z])", stated)
    ]
    return found[0] if len(found) == 1 else None


def _one_or_list(names: list[str]) -> str | list[str]:
    return names if names[1:] else names[0]


def counted(levels: list[str], codes: Array) -> str:
    counts = np.bincount(codes[codes >= 0], minlength=len(levels))
    shown = [f"{level!r} ({count:,} rows)" for level, count in zip(levels, counts, strict=True)]
    return ", ".join(shown[: limits.CLASSES])


def _require_event_unless_measured(table: Table, outcome: str, timed: bool) -> None:
    values, stray = table.numbers(outcome)
    is_fine = len(np.unique(values[~np.isnan(values)])) > MOST_CLASS_VALUES
    if is_fine and not timed and stray.mean() < 0.5:
        return
    codes, levels = table.categories(outcome)
    could_be_measured = len(levels) > 2 and not stray.any() and not timed
    otherwise = ", or pass --numeric for a measurement" if could_be_measured else ""
    raise InputError(
        f"the outcome {outcome!r} has the values {counted(levels, codes)}; say which is the "
        f"event with --event VALUE{otherwise}"
    )
