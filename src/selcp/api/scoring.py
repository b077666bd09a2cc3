"""Answers for a table of new patients: a row for each of its rows, with its status."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from selcp.cohort.intake import NewPatients
from selcp.cohort.reasons import Reasons
from selcp.model.answers import CohortAnswers
from selcp.model.folder import Opened
from selcp.monitoring.drift import shifts_of
from selcp.numerics.arrays import Mask
from selcp.numerics.draws import one_row_each
from selcp.numerics.texts import Texts
from selcp.reading.table import Table
from selcp.variables import Variables

# After the id, what a clinician reads.
LEADING_COLUMNS = ("answer", "selected", "call", "probability", "warning")


class Scores(NamedTuple):
    """`table` is what users get, and `answered` is what it was made from."""

    table: pd.DataFrame
    answered: CohortAnswers


def score(opened: Opened, new: NewPatients, accept_shift: bool) -> Scores:
    """Patients whom the rule leaves without an answer get their reason in `new`."""
    model, admitted, count = opened.model, new.reasons.usable.copy(), len(new.cohort)
    cohort, positions = new.cohort.take(admitted), np.flatnonzero(admitted)
    counted = np.ones(len(cohort), dtype=bool)
    if cohort.has_repeats:
        counted = one_row_each(cohort.patients, cohort.keys, model.policy.seed)
    patients = model.scorer.score(cohort)
    answered = model.answer(patients, counted, new.doubtful[admitted], new.queried[admitted])
    for reason, rows, column in answered.left_out:
        new.refuse(column, np.isin(np.arange(count), positions[rows]), reason)
    shift = shifts_of(opened, patients.take(counted & answered.rows), accept_shift)

    usable = new.reasons.usable
    columns = new.cohort.identity() | {"status": _status(new), "warning": new.warnings.column()}
    if opened.about.intake.imputed:
        columns["unknown"] = new.unknowns.column()
    for name, column in _columns(answered).items():
        columns[name] = column if usable.all() else _spread(column, usable)
    if not usable.all():
        columns["answer"][~usable] = _not_scored(new.reasons, model.layout.outcome.variables)
    for name, text in {"batch_shift": shift, "model_id": opened.model_id}.items():
        columns[name] = Texts.same(text, count).column()
    patient = model.layout.id_column if new.cohort.ids is not None else "row"
    ordered = {
        name: columns[name] for name in (patient, *LEADING_COLUMNS, *columns) if name in columns
    }
    return Scores(pd.DataFrame(ordered, copy=False), answered)


def _columns(answered: CohortAnswers) -> dict[str, Any]:
    """Whole numbers and truth values keep their type in rows that have no answer."""
    columns = {
        name: pd.array(column) if column.dtype.kind in "bi" else column
        for name, column in answered.method_columns().items()
    }
    # A doubtful value may raise a flag, but must not reassure.
    reassured = answered.doubtful & (answered.sides.side != answered.ranking.policy.riskiest_side)
    if reassured.any():
        columns["selected"][reassured] = columns["side"][reassured] = None
    return columns


def _status(new: NewPatients) -> Any:
    reasons, status = new.reasons, Texts.same("ok", len(new.cohort))
    if (rows := new.doubtful).any():
        in_doubt = Texts.same("nothing is ruled out", rows.sum())
        status = status.replaced(rows, in_doubt.then(": ", new.warnings.at(rows)))
    if (rows := ~reasons.usable).any():
        faults = Texts.of(reasons.text[rows] + reasons.quotes[rows], np.arange(rows.sum()))
        status = status.replaced(rows, faults)
    return status.column()


def _not_scored(reasons: Reasons, variables: Variables) -> list[str]:
    """In the study's words, but for any cell that the reason quotes."""
    phrase, rows = cache(variables.phrase), ~reasons.usable
    parts = zip(reasons.text[rows], reasons.quotes[rows], strict=True)
    return [f"Not scored: {phrase(cause)}{quote}." for cause, quote in parts]


def _spread(column: Any, rows: Mask) -> Any:
    return pd.api.extensions.take(column, np.where(rows, rows.cumsum() - 1, -1), allow_fill=True)


def with_empty_rows(scores: pd.DataFrame, table: Table) -> pd.DataFrame:
    """With no id, a patient is known only by position, so empty rows must keep their place."""
    if not table.gaps:
        return scores
    lines = np.union1d(table.lines, table.gaps)
    texts = {"answer": "Not scored: row is empty.", "status": "row is empty", "warning": ""}
    texts |= scores[["batch_shift", "model_id"]].iloc[0].to_dict()
    spread = scores.set_axis(table.lines).reindex(lines).reset_index(drop=True)
    return spread.fillna(texts).assign(row=np.arange(1, len(lines) + 1), line=lines)
