"""Answers for a table of new patients: a row for each of its rows, with its status."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from selcp.cohort.intake import Arrivals
from selcp.model.answers import CohortAnswers
from selcp.model.columns import Columns, constant, gathered, overlaid, with_room_for_gaps
from selcp.model.folder import Opened
from selcp.model.model import Model
from selcp.model.scorer import ScoredCohort
from selcp.monitoring.drift import shifts_of
from selcp.numerics.arrays import Ints, Mask, row_blocks
from selcp.numerics.draws import one_row_each
from selcp.reading.table import Table

# After the id, what a clinician reads.
LEADING_COLUMNS = ("answer", "selected", "call", "probability", "warning")
PATIENTS_AT_ONCE = 2**16
THREADS = 2  # NumPy lets go of the interpreter for too little of the work to feed more


def score(opened: Opened, table: Table, accept_shift: bool) -> Columns:
    model, about, model_id = opened
    arrivals = about.intake.admit(table, model.other_columns)
    everyone, reasons = arrivals.cohort, arrivals.reasons
    cohort = everyone.take(reasons.usable)
    counted = np.ones(len(cohort), dtype=bool)
    if cohort.has_repeats:
        counted = one_row_each(cohort.patients, cohort.keys, model.policy.seed)
    patients, admitted, count = model.scorer.score(cohort), reasons.usable.copy(), len(table)
    answers = gathered(_answered(model, patients, counted, arrivals), count)
    usable = reasons.usable
    shift = shifts_of(opened, patients.take(counted & usable[admitted]), accept_shift)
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


def _answered(
    model: Model, patients: ScoredCohort, counted: Mask, arrivals: Arrivals
) -> Iterator[tuple[Ints, Columns]]:
    """A block at a time, to save memory. Those left out get their reason in `arrivals`."""
    positions, reasons = np.flatnonzero(arrivals.reasons.usable), arrivals.reasons
    at_once = len(positions) if model.policy.rule.basis == "batch" else PATIENTS_AT_ONCE
    spans = list(row_blocks(len(positions), 1, at_once))

    def answer(span: slice) -> tuple[CohortAnswers, Columns]:
        block = patients.take(patients.cohort.within(span))
        rows = positions[span]
        answered = model.answer(
            block, counted[span], arrivals.doubtful[rows], arrivals.queried[rows]
        )
        return answered, _told(answered)

    with ThreadPoolExecutor(THREADS) as threads:
        found = (threads.map if len(spans) > 1 else map)(answer, spans)
        for span, (answered, told) in zip(spans, found, strict=True):
            for reason, rows in answered.left_out.items():
                reasons.add(np.isin(np.arange(len(reasons.usable)), positions[span][rows]), reason)
            yield positions[span][answered.rows], told


def _told(answered: CohortAnswers) -> Columns:
    columns = {
        name: with_room_for_gaps(column) for name, column in answered.method_columns().items()
    }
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
    columns = gathered([(np.flatnonzero(~is_gap), columns)], len(lines))
    texts = {"answer": "Not scored: row is empty.", "status": "row is empty", "warning": ""}
    texts |= {name: columns[name].texts[0] for name in ("batch_shift", "model_id")}
    columns |= {
        name: overlaid(columns[name], is_gap, [text] * is_gap.sum()) for name, text in texts.items()
    }
    return columns | {"row": np.arange(1, len(lines) + 1), "line": lines}
