"""The outcome column: classes and their event, or numbers."""

from dataclasses import dataclass

import numpy as np

from selcp import limits
from selcp.analysis.missing import refuse_missing_codes
from selcp.errors import InputError
from selcp.files.table import Table
from selcp.files.units import split_units
from selcp.names import find, listing, suggestion
from selcp.stats.arrays import Array, Mask
from selcp.study.data import Data


@dataclass(frozen=True)
class Outcomes:
    values: Array
    present: Mask
    classes: list[str]
    events: list[int]


def read_outcomes(table: Table, data: Data, usable: Mask) -> Outcomes:
    """Only `usable` rows are held against the file: footers may say anything."""
    return (
        _classes(table, data, data.event, usable) if data.event else _numbers(table, data, usable)
    )


def _numbers(table: Table, data: Data, usable: Mask) -> Outcomes:
    values, stray = table.numbers(data.outcome)
    present = ~np.isnan(values)
    if len(np.unique(values[present & usable])) <= 2:
        levels = listing(table.categories(data.outcome)[1])
        raise InputError(
            f"the outcome {data.outcome!r} has the values {levels}; set data.event to the one "
            "whose risk selects patients"
        )
    refuse_stray(table, data.outcome, stray & usable)
    refuse_missing_codes(table, data.outcome, values[usable])
    return Outcomes(values, present, [], [])


def refuse_stray(table: Table, name: str, stray: Mask, otherwise: str = "") -> None:
    if not stray.any():
        return
    position, fault = int(stray.argmax()), "is not a finite number"
    if unit := table.measure(name).unit:
        fault = f"is not a number in {unit!r} like most of the column"
    elif split_units(table.cells[table.column(name)].iloc[[position]])[1].iloc[0]:
        fault = "has a unit, unlike most of the column"
    raise InputError(
        f"{table.where(position, name)}, which {fault}; correct it, or list it under "
        f"data.missing_values{otherwise}"
    )


def _classes(table: Table, data: Data, event: list[str], usable: Mask) -> Outcomes:
    codes, levels = table.categories(data.outcome, labelled=False)
    codes = np.where(usable, codes, -1)
    seen = np.unique(codes[codes >= 0])
    if not data.labels:
        fix = "group them with data.labels, or remove data.event if the outcome is a number"
        limits.require_within(len(seen), limits.CLASSES, "outcome values", fix)
        if "NA" in levels and not find(data.outcome, data.missing_values):
            raise InputError(
                f"the outcome {data.outcome!r} holds 'NA', which could be a class or a gap; set "
                f"data.missing_values to {{{data.outcome}: [NA]}}, or to {{{data.outcome}: []}} "
                "if it is a class"
            )
    stored = table.value_labels.get(table.column(data.outcome), {})
    name_of = {}
    for code in seen:
        name = _label(levels[code], stored.get(levels[code]), data.labels)
        if name is None:
            raise InputError(
                f"{table.where(int(np.argmax(codes == code)), data.outcome)}, which data.labels "
                "does not name; add it there, or to data.missing_values"
            )
        name_of[code] = name
    order = list(data.labels.values()) if data.labels else list(name_of.values())
    classes = [name for name in dict.fromkeys(order) if name in name_of.values()]
    limits.require_within(len(classes), limits.CLASSES, "classes", "group them with data.labels")
    if len(classes) < 2:
        raise InputError(
            f"the outcome {data.outcome!r} has only one class ({listing(classes) or 'or none'}); "
            "a study needs patients with and without the event"
        )
    # The event may be given by its name or by its value in the file.
    known = {levels[code]: name for code, name in name_of.items()} | {
        name: name for name in classes
    }
    for name in event:
        if not find(name, known):
            raise InputError(
                f"data.event: no patient has the outcome {name!r}; {suggestion(name, classes)}"
                f"{table.encoding_hint}"
            )
    events = sorted({classes.index(known[str(find(name, known))]) for name in event})
    if len(events) == len(classes):
        raise InputError("data.event lists every class; leave at least one out")
    recode = np.full(len(levels) + 1, -1)
    recode[list(name_of)] = [classes.index(name) for name in name_of.values()]
    return Outcomes(recode[codes], codes >= 0, classes, events)


def _label(value: str, stored_label: str | None, labels: dict[str, str] | None) -> str | None:
    if not labels:
        return stored_label or value
    key = find(value, labels) or find(stored_label or value, labels)
    return labels[key] if key else find(stored_label or value, set(labels.values()))
