"""`selcp init`: print a commented study file for a table."""

import sys
from argparse import Namespace
from typing import Any

import numpy as np
import yaml
from jinja2 import Environment, PackageLoader

from selcp import limits
from selcp.cli.reading import reading_options
from selcp.cohort.cleaning import class_losses
from selcp.cohort.copies import suspect_copies
from selcp.cohort.ids import patient_id_column
from selcp.cohort.profiling import judge_column
from selcp.cohort.reasons import Reasons
from selcp.errors import InputError
from selcp.files.options import Reading
from selcp.files.read import read_table
from selcp.files.table import Table
from selcp.names import folder_name
from selcp.outcomes.base import kind_of
from selcp.stats.arrays import Array
from selcp.study.forms import build

MOST_CLASS_VALUES = 20
MOST_ROWS_DROPPED = 0.05


def main(arguments: Namespace) -> None:
    reading = reading_options(arguments)
    table = read_table(arguments.table, [arguments.outcome], Reading(**reading))
    outcome = table.column(arguments.outcome)
    if not (arguments.event or arguments.numeric):
        _require_event_unless_measured(table, outcome)
    usable = Reasons(table).usable
    keys = {"path": arguments.table, "outcome": outcome, "event": arguments.event}
    outcomes = kind_of(keys).read(table, build("data", keys), usable)
    for gap in outcomes.gaps:
        usable &= ~gap.rows
    patient = table.column(arguments.id) if arguments.id else patient_id_column(table, outcome)
    patients = table.ids(patient) if patient else np.arange(len(table))
    verdicts = {
        name: judge_column(table, name, outcomes, patients, usable)
        for name in table.cells
        if name not in (outcome, patient)
    }
    used = {name: verdict for name, verdict in verdicts.items() if verdict.use}
    if not used:
        reasons = [f"{name!r} {verdict.note}" for name, verdict in verdicts.items()]
        raise InputError(f"no column can serve as a feature ({'; '.join(reasons[:5])}); add one")
    incomplete = np.any([verdict.missing for verdict in used.values()], axis=0)
    events = [outcomes.outcome.classes[event] for event in outcomes.outcome.events]
    classes = _counted(outcomes.outcome.classes, outcomes.labels[usable]) if events else ""
    known = outcomes.labels[usable]
    imputes = incomplete.mean() > MOST_ROWS_DROPPED or class_losses(
        outcomes.outcome.classes, known, incomplete
    )
    kept = ~incomplete | bool(imputes)
    columns = [verdict.values[kept] for verdict in used.values()]
    environment = Environment(loader=PackageLoader("selcp.cli"), trim_blocks=True)
    environment.filters["yaml"] = _yaml
    draft = environment.get_template("study.yaml.jinja").render(
        name=folder_name(arguments.table.stem),
        source={"path": str(arguments.table.absolute()), **reading},
        patient=patient,
        outcome=outcome,
        events=events,
        classes=classes,
        prevalence=np.isin(outcomes.labels[usable], outcomes.outcome.events).mean(),
        verdicts=verdicts,
        categorical=[name for name, verdict in used.items() if verdict.categorical],
        incomplete=incomplete,
        imputes=imputes,
        copies=0 if patient else suspect_copies(columns, known[kept], bool(events)),
        codes={name: found.missing_codes for name, found in used.items() if found.missing_codes},
    )
    print(draft)
    if len(outcomes.outcome.classes) > 2:
        print(f"Check the outcome: each of {classes} is a class", file=sys.stderr)
    for name, verdict in verdicts.items():
        if verdict.note:
            action = "Check" if verdict.use else "Left out"
            print(f"{action} {name!r}: it {verdict.note}", file=sys.stderr)


def _counted(levels: list[str], codes: Array) -> str:
    counts = np.bincount(codes[codes >= 0], minlength=len(levels))
    shown = [f"{level!r} ({count:,} rows)" for level, count in zip(levels, counts, strict=True)]
    return ", ".join(shown[: limits.CLASSES])


def _require_event_unless_measured(table: Table, outcome: str) -> None:
    values, stray = table.numbers(outcome)
    if len(np.unique(values[~np.isnan(values)])) > MOST_CLASS_VALUES and stray.mean() < 0.5:
        return
    codes, levels = table.categories(outcome)
    could_be_measured = len(levels) > 2 and not stray.any()
    raise InputError(
        f"the outcome {outcome!r} has the values {_counted(levels, codes)}; say which is the "
        f"event with --event VALUE{', or pass --numeric for a measurement' * could_be_measured}"
    )


def _yaml(value: Any) -> str:
    if isinstance(value, str) and not value.isprintable():
        return yaml.safe_dump(value, default_style='"', width=10**9).strip()
    return yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, width=10**9)[1:-2]
