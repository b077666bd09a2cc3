"""Answers for a table of new patients: a row for each of its rows, with its status."""

import numpy as np

from selcp.files.table import Table
from selcp.model.answers import CohortAnswers
from selcp.model.columns import Columns, constant, overlaid, spread, with_room_for_gaps
from selcp.model.folder import Opened
from selcp.monitoring.drift import shifts_of
from selcp.numerics.draws import one_row_each

# After the id, what a clinician reads.
LEADING_COLUMNS = ("answer", "selected", "call", "probability", "warning")
_NO_PROBABILITY = "no probability: this model was saved without what it needs"


def score(opened: Opened, table: Table, accept_shift: bool) -> Columns:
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
    usable, count = reasons.usable, len(table)
    answers = spread(_told(answered), usable)
    unusable, in_doubt = reasons.text[~usable], arrivals.doubtful & usable
    status = overlaid(constant("ok", count), ~usable, unusable)
    warned = arrivals.warnings != ""
    columns = everyone.identity() | {
        "status": overlaid(
            status, in_doubt, "nothing is ruled out: " + arrivals.warnings[in_doubt]
        ),
        "warning": overlaid(constant("", count), warned, arrivals.warnings[warned]),
        **answers,
        "answer": overlaid(answers["answer"], ~usable, "Not scored: " + unusable + "."),
        "batch_shift": constant(shift, count),
        "model_id": constant(model_id, count),
    }
    patient = model.layout.id_column if everyone.ids is not None else "row"
    return {
        name: columns[name] for name in (patient, *LEADING_COLUMNS, *columns) if name in columns
    }


def _told(answered: CohortAnswers) -> Columns:
    columns = {
        name: with_room_for_gaps(column) for name, column in answered.method_columns().items()
    }
    if answered.cohort.outcome.events and "probability" not in answered.ranking.references.extra:
        notes = ["; ".join(filter(None, [text, _NO_PROBABILITY])) for text in columns["note"].texts]
        columns["note"] = columns["note"]._replace(texts=notes)
    # A doubtful value may raise a flag, but must not reassure.
    reassured = answered.doubtful & (answered.sides.side != answered.ranking.policy.riskiest_side)
    if reassured.any():
        columns["selected"][reassured] = columns["side"][reassured] = None
    return columns


def with_gaps(columns: Columns, table: Table) -> Columns:
    """With no id, a patient is known only by position, so empty rows must keep their place."""
    if not table.gaps:
        return columns
    lines = np.union1d(table.lines, table.gaps)
    is_gap = np.isin(lines, table.gaps)
    columns = spread(columns, ~is_gap)
    texts = {"answer": "Not scored: row is empty.", "status": "row is empty", "warning": ""}
    texts |= {name: columns[name].texts[0] for name in ("batch_shift", "model_id")}
    columns |= {
        name: overlaid(columns[name], is_gap, [text] * is_gap.sum()) for name, text in texts.items()
    }
    return columns | {"row": np.arange(1, len(lines) + 1), "line": lines}
