"""How a table's rows make patients: the id, records of several rows, and stacked copies."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd
from pydantic import ValidationError

from selcp.cli.drafting.gaps import declare_number_gaps
from selcp.cohort import ids
from selcp.cohort.eligibility import meeting, on_rows, records
from selcp.errors import InputError
from selcp.names import find
from selcp.numerics.arrays import Array, Ints, Mask
from selcp.reading.criteria import Criterion
from selcp.reading.repeats import (
    MOST_LAYERS,
    agreement,
    coded_columns,
    keep_one_layer,
    layer_columns,
    pairs_within,
)
from selcp.reading.table import Table
from selcp.settings import explain

_CONDITION = re.compile(r"(?s)(.+?)(>=|<=|=)(.+)")
_FINE = 10  # different values
_FEWEST_PAIRS, _MOST_PAIRS = 10, 300


@dataclass(frozen=True)
class Rows:
    """The `table` as the study will see it. `later` are the columns that a record's first row
    lacks, and that are filled no sooner than its outcome. `doubts` are for the user.
    """

    table: Table
    patient: str | None
    where: list[Criterion]
    is_joined: bool
    later: list[str]
    doubts: list[str]


def criteria_from(table: Table, conditions: list[str]) -> Iterator[Criterion]:
    for condition in conditions:
        if not (parts := _CONDITION.fullmatch(condition)):
            raise InputError(
                f"--where takes COLUMN=VALUE, COLUMN=A,B, 'COLUMN>=18' or 'COLUMN<=80', not "
                f"{condition!r}"
            )
        column, sign, value = table.column(parts[1].strip()), parts[2], parts[3].strip()
        given: dict[str, object] = {"from" if sign == ">=" else "to": value}
        if sign == "=":
            given = {"is": value if find(value, table.categories(column)[1]) else value.split(",")}
        elif not table.spells_dates(column):
            declare_number_gaps(table, column, table.usable)
        try:
            criterion = Criterion.model_validate({"column": column} | given)
        except ValidationError as error:
            raise InputError(f"--where {condition}: {explain(error)}") from None
        criterion.check(table, "--where")
        yield criterion


def draft_rows(
    table: Table,
    where: list[Criterion],
    stated_id: str | None,
    outcomes: list[str],
    site: str | None,
    date_format: str | None,
) -> Rows:
    """The first of `outcomes` is the status, and the others are times."""
    visits = meeting(table, on_rows(table, where), date_format)
    rows = np.flatnonzero(visits.usable)
    codes = coded_columns(visits, rows)
    others = {name: codes[name] for name in codes if name not in (*outcomes, site)}
    patient = stated_id or _patient_column(visits, others)
    is_joined = bool(patient and _are_parts_of_records(codes, codes[patient], outcomes[0]))
    later, doubts = [], []
    if patient and is_joined:
        later = _filled_later(codes, codes[patient], outcomes[0])
    elif layer := _stacked_by(visits, rows, others, patient):
        doubts = [keep_one_layer(visits, rows, layer)]
        if not stated_id:
            raise InputError(f"{doubts[0]}; if they are visits, name the patient with --id")
    table = records(table, where, patient if is_joined else None, outcomes, date_format)
    return Rows(table, patient, where, is_joined, later, doubts)


def _patient_column(table: Table, codes: dict[str, Ints]) -> str | None:
    """One named for the patient; else one that acts as their key; else one named as an id."""
    counts = {name: own.max() + 1 for name, own in codes.items() if np.mean(own >= 0) > 0.95}
    named = [name for name in counts if ids.is_named_as_id(name) and ids.looks_like_id(table, name)]
    if theirs := [name for name in named if ids.PATIENT.search(name)]:
        return theirs[0]
    # Of several, the coarsest: a patient can have many records. A site's id is coarser still.
    cells = np.array(list(codes.values()), dtype=np.int32).T.copy()
    keys = [name for name in counts if _is_key(table, name, codes, cells)]
    keys += [name for name in named if name.casefold() in ("id", "record_id")]
    keys = keys or [name for name in named if counts[name] > len(codes[name]) / 10]
    return min(keys, key=counts.__getitem__, default=None)


def _is_key(table: Table, name: str, codes: dict[str, Ints], cells: Array) -> bool:
    """Whether the rows that share a value share a person's traits too, such as their age.

    Any two unrelated columns will do if the rows are few, as no hospital's are. `cells` are the
    `codes` as a matrix.
    """
    own = codes[name]
    first, second = pairs_within(own)
    if own.max() <= _FINE or len(first) < _FEWEST_PAIRS or ids.TRAIT.search(name):
        return False
    if table.cells[name].iloc[:1000].str.fullmatch(r"-?\d*[.,]\d*[1-9]\d*").any():
        return False  # a measurement
    step = -(-len(first) // _MOST_PAIRS)
    pairs = first[::step], second[::step]
    mostly_same = (cells[pairs[0]] == cells[pairs[1]]).mean(axis=0) > 0.5
    shared = [
        other
        for other, column in compress(codes.items(), mostly_same)
        if column.max() != own.max()  # the key under another name
        and agreement(column, pairs) > 0.8
        and not _rises_with(table, name, other)
    ]
    if any(ids.TRAIT.search(other) for other in shared):
        return True
    is_few = len(own) < 10 * own.max() and not ids.GROUPING.search(name)
    return is_few and len(shared) > 1 and max(codes[other].max() for other in shared) > _FINE


def _rises_with(table: Table, name: str, other: str) -> bool:
    """As a risk does with the score that it is computed from."""
    first, second = (pd.to_numeric(table.cells[n], errors="coerce").rank() for n in (name, other))
    return bool(min(first.std(), second.std()) > 0 and abs(first.corr(second)) > 0.9)


def _of_records(rows: Mask, patients: Ints) -> float:
    """The share of the records that have such a row."""
    return len(np.unique(patients[rows & (patients >= 0)])) / (int(patients.max()) + 1)


def _are_parts_of_records(codes: dict[str, Ints], patients: Ints, outcome: str) -> bool:
    """Some column that most records have is hardly ever on a row with the outcome."""
    has_outcome = codes[outcome] >= 0
    return len(pairs_within(patients)[0]) > 0 and any(
        _of_records(column >= 0, patients) > 0.5 and np.mean(column[has_outcome] >= 0) < 0.1
        for column in codes.values()
    )


def _filled_later(codes: dict[str, Ints], patients: Ints, outcome: str) -> list[str]:
    visit = pd.Series(patients).groupby(patients).cumcount()
    filled = pd.DataFrame({name: visit.where(column >= 0) for name, column in codes.items()})
    firsts = filled.groupby(patients).min().median()
    return [name for name, first in firsts.items() if first >= max(firsts[outcome], 1)]


def _stacked_by(
    table: Table, rows: Ints, codes: dict[str, Ints], patient: str | None
) -> str | None:
    """The column of the layers, if each patient is in several, with hardly a new measurement."""
    for layer, patients in _layerings(table, rows, codes, patient):
        pairs, in_layer = pairs_within(patients), pairs_within(codes[layer])
        others = {
            name: column
            for name, column in codes.items()
            if name != patient
            and column.max() > 0
            and agreement(column, in_layer) < 1
            and not (table.spells_dates(name) or ids.looks_like_id(table, name))
        }
        fine = [column for column in others.values() if column.max() >= _FINE]
        if min((agreement(column, pairs) for column in fine or others.values()), default=0) > 0.2:
            return layer
    return None


def _layerings(
    table: Table, rows: Ints, codes: dict[str, Ints], patient: str | None
) -> Iterator[tuple[str, Ints]]:
    """With no id that repeats, layers of one size would list their patients in the same order."""
    if patient and len(pairs_within(codes[patient])[0]):
        layers = layer_columns(table, rows, codes[patient])
        yield from ((name, codes[patient]) for name in layers if name in codes)
        return
    for name, column in codes.items():
        sizes = np.bincount(column[column >= 0])
        if 1 < len(sizes) <= MOST_LAYERS and sizes.min() == sizes.max() > 2 * _FEWEST_PAIRS:
            yield name, pd.Series(column).groupby(column).cumcount().to_numpy()


def second_names_of_site(table: Table, site: str, names: list[str]) -> list[str]:
    """The columns that tell the site, as its name or its wards do. A new site has other values."""
    codes = coded_columns(table, np.flatnonzero(table.usable))
    return [
        name
        for name in names
        if name in codes
        and len((pairs := pairs_within(codes[name]))[0]) > len(codes[name]) / 2
        and agreement(codes[site], pairs) > 0.98
    ]
