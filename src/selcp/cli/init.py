"""`selcp init`: print a commented study file for a table."""

import re
import sys
from argparse import Namespace
from typing import Any

import numpy as np
import yaml

from selcp.analysis.outcomes import read_outcomes
from selcp.analysis.profiling import Verdict, judge_column, patient_id_column
from selcp.analysis.reasons import Reasons
from selcp.cli.reading import reading_options
from selcp.errors import InputError
from selcp.files.read import read_table
from selcp.files.table import Table
from selcp.names import listing
from selcp.study.blocks import Data, Reading

MOST_CLASS_VALUES = 20
MOST_ROWS_DROPPED = 0.05


def main(arguments: Namespace) -> None:
    reading = reading_options(arguments)
    table = read_table(arguments.table, [arguments.outcome], Reading(**reading))
    outcome = table.column(arguments.outcome)
    if not (arguments.event or arguments.numeric):
        _require_event_unless_measured(table, outcome)
    usable = Reasons(table).usable
    outcomes = read_outcomes(
        table, Data(path=arguments.table, outcome=outcome, event=arguments.event), usable
    )
    usable &= outcomes.present
    patient = table.column(arguments.id) if arguments.id else patient_id_column(table, outcome)
    verdicts = {
        name: judge_column(table, name, outcomes, usable)
        for name in table.cells
        if name not in (outcome, patient)
    }
    if not any(verdict.use for verdict in verdicts.values()):
        reasons = "; ".join(
            f"{name!r} {verdict.note}" for name, verdict in list(verdicts.items())[:5]
        )
        raise InputError(
            f"no column can serve as a feature ({reasons or 'there is no other'}); add one"
        )
    events = [outcomes.classes[event] for event in outcomes.events]
    data = {"path": str(arguments.table.absolute()), **reading}
    name = re.sub(r"\W+", "_", arguments.table.stem).strip("_")[:60] or "study"
    print(_draft(name, data, patient, outcome, events, verdicts, int(usable.sum())), end="")
    for column, verdict in verdicts.items():
        if verdict.note:
            print(
                f"{'Check' if verdict.use else 'Left out'} {column!r}: it {verdict.note}",
                file=sys.stderr,
            )


def _require_event_unless_measured(table: Table, outcome: str) -> None:
    values, stray = table.numbers(outcome)
    if len(np.unique(values[~np.isnan(values)])) > MOST_CLASS_VALUES and stray.mean() < 0.5:
        return
    codes, levels = table.categories(outcome)
    counts = np.bincount(codes[codes >= 0], minlength=len(levels))
    shown = listing(
        f"{level} ({count:,} rows)" for level, count in zip(levels, counts, strict=True)
    )
    raise InputError(
        f"the outcome {outcome!r} has the values {shown.replace(chr(39), '')}; say which "
        "is the event with "
        "--event VALUE"
        + (
            ", or pass --numeric if it is a measurement"
            if len(levels) > 2 and not stray.any()
            else ""
        )
    )


def _yaml(value: Any) -> str:
    if isinstance(value, str) and not value.isprintable():
        return yaml.safe_dump(value, default_style='"', width=10**9).strip()
    return yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, width=10**9)[1:-2]


def _draft(
    name: str,
    data: dict[str, Any],
    patient: str | None,
    outcome: str,
    events: list[str],
    verdicts: dict[str, Verdict],
    rows: int,
) -> str:
    used = {column: verdict for column, verdict in verdicts.items() if verdict.use}
    incomplete = int(np.any([verdict.missing for verdict in used.values()], axis=0).sum())
    missing, other = (
        ("drop", "impute") if incomplete <= MOST_ROWS_DROPPED * rows else ("impute", "drop")
    )
    lines = [
        "# Run with: selcp run THIS_FILE",
        f"name: {_yaml(name)}  # outputs go to results/<name>/",
        "data:",
        *(f"  {key}: {_yaml(value)}" for key, value in data.items()),
        f"  id: {_yaml(patient)}  # all rows of a patient stay in one part"
        if patient
        else "  # id: COLUMN  # set it if a patient can have several rows",
        f"  outcome: {_yaml(outcome)}"
        + ("" if events else "  # a measurement, so it gets intervals"),
    ]
    if events:
        lines.append(
            f"  event: {_yaml(events if len(events) > 1 else events[0])}  # its risk "
            "selects patients"
        )
    lines.append("  features:  # keep only what is known before the outcome")
    for column, verdict in verdicts.items():
        note = (
            f"  # {'check' if verdict.use else 'left out'}: {verdict.note}" if verdict.note else ""
        )
        lines.append(f"    {'' if verdict.use else '# '}- {_yaml(column)}{note}")
    if categorical := [column for column, verdict in used.items() if verdict.categorical]:
        lines.append(f"  categorical: {_yaml(categorical)}  # add any numbers that are only codes")
    lines += [
        f"  missing: {missing}  # or {other}; {incomplete:,} of {rows:,} rows lack a feature",
        "  # missing_values: {COLUMN: [0]}  # further marks for a missing value",
        "split: {test: 0.2, train: 0.6}  # train is a share of the rest; the others calibrate",
        "# risk: {column: COLUMN, direction: higher}  # to select on a score that is "
        "already in use",
        "selection: {rule: threshold, value: 0.5}  # or top_k, top_share, tiers, sensitivity"
        if events
        else "selection: {rule: top_share, share: 0.25, end: high}  # or threshold, top_k, tiers",
        f"model: {{kind: {'logistic' if events else 'linear'}}}  # or "
        f"{'kde, ' * bool(events)}sklearn, column",
        "conformal: {alpha: 0.1}  # the share of answers that may miss",
        "replicates: {count: 200}  # each redraws the split and refits; 0 turns them off",
    ]
    return "\n".join(lines) + "\n"
