"""From a table to a cohort, with a reason for every row that is left out."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from selcp import limits
from selcp.analysis.cohort import OWN_COLUMNS, Cohort, Layout
from selcp.analysis.given_split import parts_from_column
from selcp.analysis.ids import looks_like_id, singles_out_patients
from selcp.analysis.outcomes import read_outcomes, refuse_stray
from selcp.analysis.reasons import Reasons
from selcp.errors import InputError
from selcp.files.grid import TOO_MANY_CELLS
from selcp.files.table import Table
from selcp.names import find, fold, listing
from selcp.stats.arrays import Array, Floats, Mask
from selcp.study.blocks import ColumnSplit, HoldoutSplit, Roles
from selcp.study.data import Data


def wanted_columns(data: Data, roles: Roles) -> list[str]:
    return [data.outcome, *(data.features or []), *roles.numbers, *([data.id] if data.id else [])]


def clean(
    table: Table, data: Data, roles: Roles, split: HoldoutSplit | ColumnSplit | None
) -> tuple[Cohort, pd.DataFrame]:
    """The cohort, and the `row` and `reason` of each row left out."""
    _check_shape(table, data)
    reasons = Reasons(table)
    outcomes = read_outcomes(table, data, reasons.usable)
    reasons.add(~outcomes.present, "missing outcome")
    ids = table.ids(data.id) if data.id else None
    if ids is not None:
        reasons.add(ids == "", "missing id")
    features = _features(table, data, roles, split)
    inputs = _one_name_each(table, [*features, *roles.predictors, *roles.numbers])
    values, levels = {}, {}
    for name in _one_name_each(table, [*inputs, *roles.subgroups]):
        if name in OWN_COLUMNS:
            raise InputError(
                f"selcp's outputs use the name {name!r}; rename that column or leave it out"
            )
        values[name], found = _column(table, name, data, roles, name in inputs, reasons.usable)
        if found:
            levels[name] = found
    for name in inputs:
        if data.missing == "drop" or find(name, roles.numbers):
            reasons.add(np.isnan(values[name]), f"missing {name}")
    parts = parts_from_column(table, data, split, ids, reasons) if split else None
    _check_rows_remain(reasons, outcomes.values, outcomes.classes)
    layout = Layout(
        data.id, features, sorted(inputs, key=fold), levels, outcomes.classes, outcomes.events
    )
    rows = np.arange(1, len(table) + 1)
    cohort = Cohort(layout, rows, values, outcomes.values, ids, parts).take(reasons.usable)
    excluded = {
        "row": rows[~reasons.usable],
        "reason": pd.array(reasons.text[~reasons.usable], "str"),
    }
    _check_probabilities(cohort, table, roles.probabilities)
    _check_categories(cohort)
    return _without_constants(cohort, data), pd.DataFrame(excluded)


def _check_shape(table: Table, data: Data) -> None:
    for name in [*data.missing_values, *data.categorical]:
        table.column(name)
    for position, fault in table.faults.items():
        if fault == TOO_MANY_CELLS:
            raise InputError(
                f"row {position + 1} (line {table.lines[position]}) {fault}; put quotes around "
                "values that hold the delimiter, or set data.delimiter"
            )


def _one_name_each(table: Table, names: list[str]) -> list[str]:
    first_spelling: dict[str, str] = {}
    for name in names:
        first_spelling.setdefault(table.column(name), name)
    return list(first_spelling.values())


def _features(
    table: Table, data: Data, roles: Roles, split: HoldoutSplit | ColumnSplit | None
) -> list[str]:
    if not roles.uses_features:
        return []
    if data.features is not None:
        return _one_name_each(table, data.features)
    others = [data.outcome, data.id, split.column if split else None, *roles.numbers]
    taken = {table.column(name) for name in others if name}
    features = [
        name for name, cells in table.cells.items() if name not in taken and (cells != "").any()
    ]
    for name in features:
        if looks_like_id(table, name):
            raise InputError(
                f"column {name!r} looks like an id, and would be used as a feature; set data.id "
                "to it, or list data.features"
            )
    return sorted(features, key=fold)  # so that the order of the columns changes nothing


def _column(
    table: Table, name: str, data: Data, roles: Roles, is_input: bool, usable: Mask
) -> tuple[Floats, list[str]]:
    """Numbers, or category codes with their levels."""
    is_score = find(name, roles.numbers)
    declared = find(name, data.categorical) or table.column(name) in table.value_labels
    if is_score or (is_input and not declared):
        values, stray = table.numbers(name)
        if is_score or not np.isnan(values[usable]).all() or not stray[usable].any():
            otherwise = "" if is_score else ", or put the column in data.categorical"
            refuse_stray(table, name, stray & usable, otherwise)
            return values, []
    codes, levels = table.categories(name)
    seen = np.unique(codes[usable & (codes >= 0)])
    fix = "group its values, or leave it out of data.features and subgroups"
    limits.require_within(len(seen), limits.CATEGORIES, f"categories in column {name!r}", fix)
    recode = np.full(len(levels) + 1, np.nan)
    recode[seen] = np.arange(len(seen))
    return recode[codes], [levels[code] for code in seen]


def _check_rows_remain(reasons: Reasons, outcomes: Array, classes: list[str]) -> None:
    left = np.unique(outcomes[reasons.usable])
    if len(left) >= 2:
        return
    reason, count = Counter(reasons.text[~reasons.usable]).most_common(1)[0]
    what = f"only the class {classes[left[0]]!r} is" if len(left) and classes else "no rows are"
    raise InputError(
        f"{what} left once incomplete rows are dropped ({count:,} for: {reason}); leave that "
        "column out of data.features, or set data.missing: impute"
    )


def improbable(columns: list[Floats]) -> Mask:
    """Rows that are not probabilities, or for several classes don't add up to about 1."""
    stacked = np.column_stack(columns)
    outside = ((stacked < 0) | (stacked > 1)).any(axis=1)
    return np.asarray(outside | ((len(columns) > 1) & (np.abs(stacked.sum(axis=1) - 1) > 0.05)))


def _check_probabilities(cohort: Cohort, table: Table, names: list[str]) -> None:
    if names and (wrong := improbable([cohort[name] for name in names])).any():
        first = int(wrong.argmax())
        name = max(names, key=lambda name: abs(cohort[name][first] - 0.5))
        raise InputError(
            f"{table.where(int(cohort.rows[first]) - 1, name)}; the model's columns must be "
            "probabilities from 0 to 1, not percentages, and several must add up to 1"
        )


def _check_categories(cohort: Cohort) -> None:
    for name in cohort.layout.levels:
        if singles_out_patients(cohort[name], cohort.patients):
            raise InputError(
                f"column {name!r} has a category for nearly every patient, like a name; group "
                "its values, or leave it out of data.features and subgroups"
            )


def _without_constants(cohort: Cohort, data: Data) -> Cohort:
    layout = cohort.layout
    known = {name: cohort[name][~np.isnan(cohort[name])] for name in layout.features}
    constant = [name for name, values in known.items() if not len(values) or not np.ptp(values)]
    if constant and (data.features or constant == layout.features):
        raise InputError(
            f"the feature {listing(constant)} is constant or empty, so it predicts nothing; "
            "take it out of data.features"
        )
    features = [name for name in layout.features if name not in constant]
    return replace(cohort, layout=replace(layout, features=features))
