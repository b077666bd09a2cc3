"""`selcp init`: print a commented study file for a table."""

import os
import shlex
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from jinja2 import Environment, PackageLoader
from pydantic import ValidationError

from selcp import limits
from selcp.cli.reading import reading_options
from selcp.cohort.copies import suspect_copies
from selcp.cohort.ids import patient_id_column
from selcp.cohort.profiling import Verdict, judge_column
from selcp.cohort.reasons import Reasons
from selcp.cohort.safeguards import class_losses
from selcp.cohort.suggestions import is_follow_up_time, is_other_outcome, outside_risk
from selcp.errors import InputError
from selcp.files.atomic import atomically
from selcp.files.options import Reading
from selcp.files.read import read_table
from selcp.files.table import Table
from selcp.names import folder_name
from selcp.numerics.arrays import Array, Mask
from selcp.outcomes.base import OutcomeColumn, kind_of
from selcp.outcomes.data import Data
from selcp.settings import explain
from selcp.study.forms import build
from selcp.survival.censoring import ShortFollowUp

MOST_CLASS_VALUES = 20
MOST_ROWS_DROPPED = 0.05
_FOLLOW_UP = (
    "looks like the outcome's follow-up time. Patients who left early are not event-free, so "
    "declare it: --time COLUMN --horizon TIME"
)
_OTHER_TIME = "looks like the time of another outcome"
_OTHER_OUTCOME = (
    "looks like another outcome. Does it compete with this one? If so, set data.competing"
)


def main(arguments: Namespace) -> None:
    reading = reading_options(arguments)
    table = read_table(arguments.table, [arguments.outcome], Reading(**reading))
    keys = _outcome_keys(table, arguments)
    usable, comparators = Reasons(table).usable, _possible_competitors(table, keys)
    try:
        labelled = kind_of(keys).read(table, _data(arguments, keys), usable)
    except ShortFollowUp as error:
        if not comparators:
            raise
        # Deaths that are taken for censoring make follow-up look shorter than it is.
        keys["competing"], comparators = comparators, {}
        labelled = kind_of(keys).read(table, _data(arguments, keys), usable)
        print(f"Check data.competing: it is a guess. Without it, {error}", file=sys.stderr)
    data = _data(arguments, keys)
    for gap in labelled.gaps:
        usable &= ~gap.rows
    outcome, y = labelled.outcome, labelled.values[usable]
    patient = table.column(arguments.id) if arguments.id else patient_id_column(table, data.outcome)
    risk = outside_risk(table, arguments.risk, labelled, usable) if arguments.risk else None
    taken = [
        *(table.column(name) for _, name in data.outcome_columns),
        patient,
        risk and risk["column"],
    ]
    verdicts = _verdicts(
        table, [name for name in table.cells if name not in taken], labelled, patient, usable
    )
    used = {} if risk else {name: verdict for name, verdict in verdicts.items() if verdict.use}
    if not (used or risk):
        reasons = [f"{name!r} {verdict.note}" for name, verdict in verdicts.items()]
        raise InputError(f"no column can serve as a feature ({'; '.join(reasons[:5])}); add one")
    incomplete = np.any(
        [np.zeros(len(y), dtype=bool), *(found.missing for found in used.values())], axis=0
    )
    imputes = incomplete.mean() > MOST_ROWS_DROPPED or class_losses(outcome, y, incomplete)
    kept = ~incomplete | bool(imputes)
    columns = [verdict.values[kept] for verdict in used.values()]
    columns += list(outcome.details(y[kept]).values()) if outcome.classes else []
    groups = _counted(*outcome.groups(y)) if outcome.classes else ""
    curve = outcome.incidence(y)
    environment = Environment(loader=PackageLoader("selcp.cli"), trim_blocks=True)
    environment.filters["yaml"] = _yaml
    draft = environment.get_template("study.yaml.jinja").render(
        name=folder_name(arguments.table.stem),
        source={"path": _path_from(arguments.output, arguments.table), **reading},
        patient=patient,
        keys=keys,
        groups=groups,
        defaults=outcome.defaults,
        prevalence=curve["risk"][-1] if curve else outcome.is_event(y).mean(),
        risk=risk,
        verdicts=verdicts,
        comparators=comparators,
        categorical=[name for name, verdict in used.items() if verdict.categorical],
        incomplete=incomplete,
        imputes=imputes,
        copies=0 if patient else suspect_copies(columns, outcome.labels(y[kept]), bool(groups)),
        codes={name: found.missing_codes for name, found in used.items() if found.missing_codes},
    )
    _write(draft, arguments.output)
    if len(outcome.classes) > 2:
        print(f"Check the outcome: each of {groups} is a class", file=sys.stderr)
    for name, verdict in verdicts.items():
        if verdict.note and (not risk or verdict.note in (_FOLLOW_UP, _OTHER_OUTCOME)):
            action = "Check" if verdict.use else "Left out"
            print(f"{action} {name!r}: it {verdict.note}", file=sys.stderr)


def _outcome_keys(table: Table, arguments: Namespace) -> dict[str, Any]:
    keys: dict[str, Any] = {"outcome": table.column(arguments.outcome)}
    if bool(arguments.time) != bool(arguments.horizon) or len(arguments.time or []) > 2:
        raise InputError("--time takes a column or two of dates, and goes with --horizon")
    if not arguments.event and (arguments.time or not arguments.numeric):
        _require_event_unless_measured(table, keys["outcome"], bool(arguments.time))
    if arguments.event:
        keys["event"] = arguments.event if arguments.event[1:] else arguments.event[0]
    if arguments.time:
        times = [table.column(name) for name in arguments.time]
        keys["time"] = dict(zip(("from", "to"), times, strict=True)) if times[1:] else times[0]
        keys["horizon"] = (
            int(arguments.horizon) if arguments.horizon.is_integer() else arguments.horizon
        )
    if arguments.censored:
        keys["censored"] = arguments.censored
    return keys


def _possible_competitors(table: Table, keys: dict[str, Any]) -> dict[str, list[str]]:
    """Other outcomes, each with its last value, which is the 1 or the yes."""
    names = [name for name in table.cells if name != keys["outcome"] and "time" in keys]
    return {name: table.categories(name)[1][-1:] for name in names if is_other_outcome(table, name)}


def _data(arguments: Namespace, keys: dict[str, Any]) -> Data:
    try:
        data: Data = build("data", keys | {"path": arguments.table})
    except ValidationError as error:
        raise InputError(f"--{explain(error)}") from None
    return data


def _verdicts(
    table: Table, names: list[str], labelled: OutcomeColumn, patient: str | None, usable: Mask
) -> dict[str, Verdict]:
    patients = table.ids(patient) if patient else np.arange(len(table))
    outcome, later = labelled.outcome, {}
    if outcome.classes:
        note = _OTHER_TIME if outcome.Answers.is_censored else _FOLLOW_UP
        later = {name: note for name in names if is_follow_up_time(table, name, usable)}
    if later or outcome.Answers.is_censored:
        later |= {name: _OTHER_OUTCOME for name in names if is_other_outcome(table, name)}
    return {
        name: Verdict(False, later[name])
        if name in later
        else judge_column(table, name, labelled, patients, usable)
        for name in names
    }


def _path_from(study: Path | None, table: Path) -> str:
    """Relative to the study file if we know where that is, so that the two can be moved."""
    return (
        os.path.relpath(table.parent.resolve() / table.name, study.parent.resolve())
        if study
        else str(table.absolute())
    )


def _write(draft: str, study: Path | None) -> None:
    if not study:
        print(draft)
    elif study.exists():
        raise InputError(f"{study} exists; delete it, or choose another name")
    else:
        with atomically(study) as partial:
            partial.write_text(draft + "\n", encoding="utf-8")
        print(f"Wrote {study}. Read it, then: selcp run {shlex.quote(str(study))}", file=sys.stderr)


def _counted(levels: list[str], codes: Array) -> str:
    counts = np.bincount(codes[codes >= 0], minlength=len(levels))
    shown = [f"{level!r} ({count:,} rows)" for level, count in zip(levels, counts, strict=True)]
    return ", ".join(shown[: limits.CLASSES])


def _require_event_unless_measured(table: Table, outcome: str, timed: bool) -> None:
    values, stray = table.numbers(outcome)
    if (
        not timed
        and len(np.unique(values[~np.isnan(values)])) > MOST_CLASS_VALUES
        and stray.mean() < 0.5
    ):
        return
    codes, levels = table.categories(outcome)
    could_be_measured = len(levels) > 2 and not stray.any() and not timed
    raise InputError(
        f"the outcome {outcome!r} has the values {_counted(levels, codes)}; say which is the "
        f"event with --event VALUE{', or pass --numeric for a measurement' * could_be_measured}"
    )


def _yaml(value: Any) -> str:
    if isinstance(value, str) and not value.isprintable():
        return yaml.safe_dump(value, default_style='"', width=10**9).strip()
    return yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, width=10**9)[1:-2]
