"""The form's answer: a mark for each value that needs one, and the result."""

import math
from typing import Any

from selcp.cohort.intake import NO_LOGARITHM, NewPatients
from selcp.report.bedside import form
from selcp.report.bedside.details import render_details
from selcp.report.bedside.views import View, Views
from selcp.server.patients import Patient, Refusal, ServedModel

Marks = dict[str, tuple[str, str]]
"""By field: "fault", "doubt" or "note", and the text."""


def answer_form(served: ServedModel, typed: Patient) -> dict[str, Any]:
    marks: Marks = {}
    state, view = "", None
    try:
        new = served.admit([typed])
        marks = _marks(served, typed, new)
        if any(kind == "fault" for kind, _ in marks.values()):
            state = form.MEND_MARKED
        else:
            view = _view(served, new)
    except Refusal as refusal:
        marks |= {str(place[2]): ("fault", cause) for place, cause in refusal.faults if place[2:]}
        state = f"No answer: {refusal}."
    return {
        "model_id": served.saved.model_id,
        "marks": [
            {"field": name, "kind": kind, "text": text} for name, (kind, text) in marks.items()
        ],
        "state": state,
        "view": view,
    }


def _marks(served: ServedModel, typed: Patient, new: NewPatients) -> Marks:
    """What is wrong with a value, and what it was read as, if not just as it was typed.

    An empty field, or a dash, may be an oversight. Only one that is marked as unknown is filled in.
    """
    marks: Marks = {}
    model = served.saved.model
    for field in served.fields:
        remarks = [remark for remark in new.remarks if remark.column == field.name]
        value, given = new.cohort[field.name][0], typed.get(field.name)
        is_gap = math.isnan(value) and (given is not None or not field.may_be_unknown)
        if is_gap:
            marks[field.name] = "fault", form.asking_for(field)
        elif fault := next((remark for remark in remarks if remark.kind == "fault"), None):
            said = form.remark(fault.cause, model, *fault.quotes)
            is_too_low = fault.cause.startswith(NO_LOGARITHM)
            marks[field.name] = "fault", "Enter a number above 0." if is_too_low else said
        else:
            doubts = [form.remark(r.cause, model) for r in remarks if r.kind in ("doubt", "query")]
            if text := " ".join([form.as_read(field, given, value, model), *doubts]).strip():
                marks[field.name] = "doubt" if doubts else "note", text
    return marks


def _view(served: ServedModel, new: NewPatients) -> View:
    model, (table, answered) = served.saved.model, served.score(new)
    row, views = table.iloc[0], Views(model, answered)
    remarks = [remark.cause for remark in new.remarks if not remark.column]
    return views.of(0, row["answer"]) | {
        "classes": views.classes(0),
        "notices": " ".join(form.remark(text, model) for text in [*remarks, row["note"]] if text),
        "details": render_details(model, row, answered),
    }
