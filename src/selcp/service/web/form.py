"""The form's answer: a mark for each value that needs one, and the result."""

from typing import Any

import pandas as pd

from selcp.model.drivers import drivers
from selcp.report import bedside
from selcp.service.web.patients import Desk, Patient, Refusal


def answer_form(desk: Desk, typed: Patient) -> dict[str, Any]:
    """An empty field has been forgotten. Only one that is marked as unknown is filled in."""
    frame, saved = desk.frame_of([typed]), desk.saved
    marks = {
        remark.field: ("fault" if remark.is_fault else "doubt", remark.text)
        for remark in desk.remarks(frame)
    }
    for field in desk.fields:
        value = frame[field.name][0]
        if isinstance(value, str) and not value.strip():
            marks[field.name] = "fault", bedside.asking_for(field)
        elif pd.isna(value) and field.may_be_unknown:
            marks.pop(field.name, None)
    state, result = bedside.MEND_MARKED, ""
    if not any(kind == "fault" for kind, _ in marks.values()):
        try:
            state, result = "", _result(desk, frame, marks)
        except Refusal as refusal:
            for (_, _, *name), cause in (f for f in refusal.faults if len(f.place) == 3):
                marks[str(name[0])] = "fault", cause
            state = f"No answer: {refusal}."
    return {
        "model_id": saved.model_id,
        "marks": [
            {"field": name, "kind": kind, "text": text} for name, (kind, text) in marks.items()
        ],
        "state": state,
        "result": result,
    }


def _result(desk: Desk, frame: pd.DataFrame, marks: dict[str, tuple[str, str]]) -> str:
    """Adds a mark for each value that was not read just as it was typed."""
    row, model, intake = desk.answer(frame).iloc[0], desk.saved.model, desk.saved.about.intake
    arrivals = intake.admit(intake.table_of(frame), model.other_columns)
    patient = arrivals.cohort
    for field in desk.fields:
        if note := bedside.as_read(field, frame[field.name][0], patient[field.name][0], model):
            kind, text = marks.get(field.name, ("note", ""))
            marks[field.name] = kind, f"{note} {text}".strip()
    answered = model.answer(
        model.scorer.score(patient), arrivals.reasons.usable, arrivals.doubtful, arrivals.queried
    )
    return bedside.render_result(model, desk.card, row, answered, drivers(model.scorer, patient))
