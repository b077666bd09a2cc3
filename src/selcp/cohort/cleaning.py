"""From a table to a cohort, with a reason for every row that is left out."""

from dataclasses import replace

import numpy as np
import pandas as pd

from selcp import limits
from selcp.cohort import safeguards
from selcp.cohort.cohort import OWN_COLUMNS, Cohort, Layout
from selcp.cohort.eligibility import eligible_rows
from selcp.cohort.given_split import parts_from_column
from selcp.cohort.ids import looks_like_id, refuse_rounded_ids
from selcp.cohort.reasons import Reasons
from selcp.cohort.sites import with_sites
from selcp.cohort.subgroups import is_measurement, thirds
from selcp.errors import InputError
from selcp.limits import FEWEST_SHOWN
from selcp.names import find, fold, listing, suggestion
from selcp.numerics.arrays import Floats, Mask
from selcp.outcomes.base import kind_of
from selcp.outcomes.data import Data
from selcp.reading.grid import TOO_MANY_CELLS
from selcp.reading.measurements import refuse_stray
from selcp.reading.placeholders import refuse_missing_codes
from selcp.reading.table import Measured, Table
from selcp.study.blocks import ColumnSplit, HoldoutSplit, Roles


def wanted_columns(data: Data, roles: Roles) -> list[str]:
    return [
        *(name for _, name in data.outcome_columns),
        *(data.features or []),
        *roles.numbers,
        *(criterion.column for criterion in data.where),
        *filter(None, [data.id, data.site]),
    ]


def clean(
    table: Table, data: Data, roles: Roles, split: HoldoutSplit | ColumnSplit | None
) -> tuple[Cohort, pd.DataFrame]:
    """The cohort, and the `row`, `line` and `reason` of each row left out."""
    _check_shape(table, data)
    table = eligible_rows(table, data)
    if data.where and not table.usable.any():
        raise InputError("no row meets all of data.where; check its values, and their units")
    reasons = Reasons(table)
    outcome, outcomes, gaps = kind_of(dict(data)).read(table, data, reasons.usable)
    for gap in gaps:
        reasons.add_missing(*gap)
    ids = None
    if data.id:
        refuse_rounded_ids(table, data.id)
        ids = table.ids(data.id)
        reasons.add_missing(ids == "", data.id, "missing id")
    features = _features(table, data, roles, split)
    inputs = sorted(_one_name_each(table, [*features, *roles.predictors, *roles.numbers]), key=fold)
    values, measured = {}, {}
    levels: dict[str, list[str]] = {}
    measurable = _one_name_each(
        table, [*features, *roles.predictors, *roles.numbers, *roles.conditions, *roles.comparators]
    )
    measurable += [name for name in roles.subgroups if _is_to_be_cut(table, name, data, roles)]
    names = _one_name_each(table, [*measurable, *roles.subgroups])
    for name in names:
        if name in (*OWN_COLUMNS, *outcome.own_columns):
            raise InputError(
                f"selcp's outputs use the name {name!r}; rename that column or leave it out"
            )
        if name in measurable and (found := _measured(table, name, data, roles, reasons.usable)):
            values[name], measured[name] = found.values, found
        else:
            values[name], seen = _categories(table, name, reasons.usable, data.baseline)
            levels |= {name: seen} if seen else {}
    eligible = reasons.usable.copy()
    for name in names:
        if name in inputs and (not data.imputes or find(name, roles.numbers)):
            reasons.add_missing(np.isnan(values[name]), name)
    incomplete = eligible & ~reasons.usable
    layout = Layout(
        data.id,
        features,
        inputs,
        levels,
        outcome,
        decimals={name: column.decimal for name, column in measured.items()},
        units={name: column.unit for name, column in measured.items() if column.unit},
        delimiter=table.delimiter,
        encoding=table.encoding if table.delimiter else None,
        copies_are_one_patient=data.duplicates == "one_patient",
        indicates_missing=data.missing == "indicate",
        imputes_jointly=data.missing == "impute",
        site=data.site,
        by_site=roles.by_site,
        codes=_codes(table, [*levels, *(name for _, name in data.outcome_columns)]),
    )
    rows = np.arange(1, len(table) + 1)
    cohort = Cohort(layout, rows, values, outcomes, ids, lines=table.lines)
    if data.site:
        cohort = with_sites(cohort, table, data.site, reasons)
    if split:
        patients = cohort.patients if layout.copies_are_one_patient else ids
        cohort = replace(
            cohort, given_parts=parts_from_column(table, data, split, patients, reasons)
        )
    safeguards.check_rows_remain(reasons, cohort)
    if not data.missing:
        losses = safeguards.class_losses(outcome, outcomes[eligible], incomplete[eligible])
        safeguards.refuse_losses(losses, reasons.text[incomplete])
    cohort = cohort.take(reasons.usable)
    measured |= {name: table.measure(name) for name in data.measured_outcomes}
    bounded = {name: int(column.bounded[reasons.usable].sum()) for name, column in measured.items()}
    bounded = {name: count for name, count in bounded.items() if count}
    cohort = replace(
        cohort, layout=replace(cohort.layout, cuts=_cuts(cohort, roles), bounded=bounded)
    )
    excluded = {
        "row": rows[~reasons.usable],
        "line": table.lines[~reasons.usable],
        "reason": pd.array(reasons.text[~reasons.usable], "str"),
    }
    safeguards.check_probabilities(cohort, table, roles)
    safeguards.check_categories(cohort, data)
    safeguards.check_copies(cohort, data)
    return _without_constants(cohort, data), pd.DataFrame(excluded)


def _check_shape(table: Table, data: Data) -> None:
    for name in [*data.missing_values, *data.real_values, *data.categorical, *data.baseline]:
        table.column(name)
    for position, fault in table.faults.items():
        if fault == TOO_MANY_CELLS:
            raise InputError(
                f"row {position + 1} (line {table.lines[position]}) has more cells than the "
                "header; put quotes around values that hold the delimiter, or set data.delimiter"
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
    others = [
        *(name for _, name in data.outcome_columns),
        data.id,
        data.site,
        split.column if split else None,
        *roles.numbers,
        *roles.comparators,
    ]
    taken = {table.column(name) for name in others if name}
    features = [
        name for name in table.cells if name not in taken and (table.cells[name] != "").any()
    ]
    for name in features:
        if looks_like_id(table, name):
            raise InputError(
                f"column {name!r} looks like an id, and would be used as a feature; set data.id "
                "to it, or list data.features"
            )
    return sorted(features, key=fold)  # so that the order of the columns changes nothing


def _measured(table: Table, name: str, data: Data, roles: Roles, usable: Mask) -> Measured | None:
    """None for a column of categories."""
    is_score = find(name, roles.numbers)
    if not is_score and (
        find(name, [*data.categorical, *data.baseline]) or table.column(name) in table.value_labels
    ):
        return None
    found = table.measure(name)
    if not is_score and np.isnan(found.values[usable]).all() and found.stray[usable].any():
        return None
    otherwise = "" if is_score else ", or put the column in data.categorical"
    refuse_stray(table, name, found.stray & usable, otherwise)
    refuse_missing_codes(table, name, found.values[usable])
    return found


def _is_to_be_cut(table: Table, name: str, data: Data, roles: Roles) -> bool:
    if find(name, roles.cuts):
        return True
    return not find(name, [data.site or ""]) and is_measurement(table.numbers(name)[0])


def _cuts(cohort: Cohort, roles: Roles) -> dict[str, list[float]]:
    """For every measurement, so that making a feature a subgroup refits nothing."""
    cuts = {
        name: thirds(values)
        for name, values in cohort.values.items()
        if not cohort.levels(name) and is_measurement(values)
    }
    for name, given in roles.cuts.items():
        if cohort.levels(name):
            raise InputError(f"subgroup_cuts: {name!r} holds categories, not numbers; take it out")
        cuts[cohort.name(name)] = given
    return cuts


def _codes(table: Table, names: list[str]) -> dict[str, dict[str, str]]:
    """None where a label is itself a code, since a new file could then mean either."""
    labels = {name: table.value_labels.get(table.column(name), {}) for name in names}
    return {
        name: own
        for name, own in labels.items()
        if own and not any(find(label, own) not in (None, code) for code, label in own.items())
    }


def _categories(
    table: Table, name: str, usable: Mask, baselines: dict[str, str]
) -> tuple[Floats, list[str]]:
    """The first level is the baseline: the one that is named, or the first that may be shown."""
    codes, levels = table.categories(name)
    seen, sizes = np.unique(codes[usable & (codes >= 0)], return_counts=True)
    fix = "group its values, or leave it out of data.features and subgroups"
    limits.require_within(len(seen), limits.CATEGORIES, f"categories in column {name!r}", fix)
    first = int(np.argmax(sizes >= FEWEST_SHOWN)) if len(seen) else 0
    if key := find(name, baselines):
        present = [levels[code] for code in seen]
        if not (level := find(baselines[key], present)):
            raise InputError(
                f"data.baseline: no row of {name!r} has {baselines[key]!r}; "
                f"{suggestion(baselines[key], present)}"
            )
        first = present.index(level)
    seen = np.concatenate([seen[first : first + 1], seen[:first], seen[first + 1 :]])
    recode = np.full(len(levels) + 1, np.nan)
    recode[seen] = np.arange(len(seen))
    return recode[codes], [levels[code] for code in seen]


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
