"""Answers for a table of new patients: a row for each of its rows, with its status."""

from typing import Any

import numpy as np
import pandas as pd

from selcp.files.table import Table
from selcp.model.answers import constant
from selcp.model.folder import Opened
from selcp.monitoring.drift import shifts_of
from selcp.numerics.draws import one_row_each

# After the id, what a clinician reads.
LEADING_COLUMNS = ("answer", "selected", "call", "probability", "warning")
_NO_PROBABILITY = "no probability: this model was saved without what it needs"


def score(opened: Opened, table: Table, accept_shift: bool) -> pd.DataFrame:
    model, about, model_id = opened
    arrivals = about.intake.admit(table, model.other_columns)
    everyone, reasons = arrivals.cohort, arrivals.reasons
    cohort = everyone.take(reasons.usable)
    counted = np.ones(len(cohort), dtype=bool)
    if cohort.has_repeats:
        counted = one_row_each(cohort.patients, cohort.keys, model.policy.seed)
    answered = model.answer(model.scorer.score(cohort), counted, arrivals.doubtful[reasons.usable])
    shift = shifts_of(about.summaries, answered, accept_shift)
    for reason, rows in answered.left_out.items():
        reasons.add(np.isin(everyone.rows, cohort.rows[rows]), reason)
    answers = answered.frame(named=False).set_axis(np.flatnonzero(reasons.usable))
    if model.layout.outcome.events and "probability" not in model.references.extra:
        answers["note"] = (answers["note"] + "; " + _NO_PROBABILITY).str.removeprefix("; ")
    gapless: dict[str, Any] = {"b": "boolean", "i": "Int64"}
    kinds = {name: dtype.kind for name, dtype in answers.dtypes.items()}
    answers = answers.astype(
        {name: gapless[kind] for name, kind in kinds.items() if kind in gapless}
    )
    # A doubtful value may raise a flag, but must not reassure.
    reassured = answered.doubtful & (answered.sides.side != model.policy.riskiest_side)
    if reassured.any():
        answers.loc[reassured, ["selected", "side"]] = None
    frame = pd.DataFrame(
        everyone.identity() | {"status": constant("ok", len(table)), "warning": arrivals.warnings}
    )
    if not reasons.usable.all():
        frame.loc[~reasons.usable, "status"] = reasons.text[~reasons.usable]
    if (in_doubt := arrivals.doubtful & reasons.usable).any():
        frame.loc[in_doubt, "status"] = "nothing is ruled out: " + arrivals.warnings[in_doubt]
    frame = pd.concat(
        [frame, answers if reasons.usable.all() else answers.reindex(frame.index)], axis=1
    )
    if not reasons.usable.all():
        frame.loc[~reasons.usable, "answer"] = "Not scored: " + reasons.text[~reasons.usable] + "."
    frame = frame.assign(
        batch_shift=constant(shift, len(table)), model_id=constant(model_id, len(table))
    )
    patient = model.layout.id_column if everyone.ids is not None else "row"
    leading = [name for name in (patient, *LEADING_COLUMNS) if name in frame]
    return frame[list(dict.fromkeys([*leading, *frame]))]


def with_gaps(answers: pd.DataFrame, table: Table) -> pd.DataFrame:
    """With no id, a patient is known only by position, so empty rows must keep their place."""
    if not table.gaps:
        return answers
    shared = answers[["batch_shift", "model_id"]].iloc[0].to_dict()
    lines = np.union1d(table.lines, table.gaps)
    answers = answers.set_axis(table.lines).reindex(lines).reset_index(drop=True)
    answers = answers.fillna(
        {"answer": "Not scored: row is empty.", "status": "row is empty", "warning": ""} | shared
    )
    return answers.assign(row=answers.index + 1, line=lines)
