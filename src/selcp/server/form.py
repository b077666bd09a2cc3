"""The form's answer: a mark for each value that needs one, and the result."""

from typing import Any

from selcp.cohort.intake import NewPatients
from selcp.model.drivers import drivers
from selcp.report import bedside
from selcp.server.patients import Patient, Refusal, ServedModel

Marks = dict[str, tuple[str, str]]
"""By field: "fault", "doubt" or "note", and the text."""


def answer_form(served: ServedModel, typed: Patient) -> dict[str, Any]:
    """An empty field has been forgotten. Only one that is marked as unknown is filled in."""
    marks: Marks = {
        field.name: ("fault", bedside.asking_for(field))
        for field in served.fields
        if isinstance(value := typed.get(field.name), str) and not value.strip()
    }
    state, result = "", ""
    try:
        new = served.admit([typed])
        marks = _marks(served, typed, new) | marks
        if any(kind == "fault" for kind, _ in marks.values()):
            state = bedside.MEND_MARKED
        else:
            result = _result(served, new)
    except Refusal as refusal:
        marks |= {str(place[2]): ("fault", cause) for place, cause in refusal.faults if place[2:]}
        state = f"No answer: {refusal}."
    return {
        "model_id": served.saved.model_id,
        "marks": [
            {"field": name, "kind": kind, "text": text} for name, (kind, text) in marks.items()
        ],
        "state": state,
        "result": result,
    }


def _marks(served: ServedModel, typed: Patient, new: NewPatients) -> Marks:
    """What is wrong with a value, and what it was read as, if not just as it was typed."""
    marks: Marks = {}
    for field in served.fields:
        remarks = [remark for remark in new.remarks if remark.column == field.name]
        if faults := [remark.texts[0] for remark in remarks if remark.kind == "fault"]:
            marks[field.name] = "fault", faults[0]
            continue
        doubts = "; ".join(
            remark.texts[0] for remark in remarks if remark.kind in ("doubt", "query")
        )
        value = new.cohort[field.name][0]
        note = bedside.as_read(field, typed.get(field.name), value, served.saved.model)
        if note or doubts:
            marks[field.name] = "doubt" if doubts else "note", f"{note} {doubts}".strip()
    return marks


def _result(served: ServedModel, new: NewPatients) -> str:
    model, (table, answered) = served.saved.model, served.score(new)
    moved = drivers(model.scorer, answered.cohort)
    return bedside.render_result(model, served.card, table.iloc[0], answered, moved)
