"""Patients who arrive as JSON: their answers, or what is wrong with which value."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic import Field as Constraint

from selcp import limits
from selcp.errors import InputError
from selcp.files.card import Card
from selcp.model.fields import Field, fields_of
from selcp.names import find, fold, listing
from selcp.reading.table import AmbiguousNumber, Table
from selcp.service.saved import SavedModel

MOST_FAULTS = 100
Patient = dict[str, Any]


class Fault(NamedTuple):
    """`place` leads from the request's body to the value, as in ("patients", 0, "age")."""

    place: tuple[str | int, ...]
    cause: str


class Refusal(InputError):
    def __init__(self, faults: list[Fault]) -> None:
        super().__init__(faults[0].cause)
        self.faults = faults[:MOST_FAULTS]


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid")
    patients: list[Patient] = Constraint(min_length=1, max_length=limits.REQUEST_PATIENTS)
    accept_shift: bool = False


def read_request(body: bytes) -> Request:
    try:
        return Request.model_validate_json(body)
    except ValidationError as error:
        raise Refusal([Fault(found["loc"], found["msg"]) for found in error.errors()]) from None


class Remark(NamedTuple):
    """On one value of one patient."""

    patient: int
    field: str
    text: str
    is_fault: bool


@dataclass(frozen=True)
class Desk:
    """A saved model, as it takes requests. It keeps nothing of any of them."""

    saved: SavedModel

    @cached_property
    def fields(self) -> list[Field]:
        return fields_of(self.saved.model, self.saved.about)

    @property
    def card(self) -> Card:
        return self.saved.card or Card(self.saved.model_id, "model", None)

    @property
    def not_alone(self) -> str | None:
        """Why a single patient can't be answered, if that is so."""
        rule = self.saved.model.policy.rule
        if rule.basis != "batch":
            return None
        return (
            f"this model selects {rule.describe()}, so a patient's answer depends on the rest of "
            "the batch, and one patient alone has none; send the whole batch"
        )

    def answer(self, frame: pd.DataFrame, accept_shift: bool = False) -> pd.DataFrame:
        """As `SavedModel.predict`, but a value that can't be used refuses the whole request."""
        try:
            answers = self.saved.predict(frame, accept_shift=accept_shift)
        except InputError as error:
            raise Refusal(self._faults(frame) or [Fault(("patients",), str(error))]) from None
        unanswered = answers["status"][answers["risk"].isna()]
        if len(unanswered):
            # A batch rule passes over repeated and doubtful patients, which is no bad input.
            whole = [] if self.not_alone else list(map(self._fault_in, unanswered.items()))
            if faults := self._faults(frame) or whole:
                raise Refusal(faults)
        self.refuse_alone(answers)
        return answers

    def refuse_alone(self, answers: pd.DataFrame) -> None:
        if self.not_alone and answers["risk"].count() == 1:
            raise Refusal([Fault(("patients",), self.not_alone)])

    def frame_of(self, patients: list[Patient]) -> pd.DataFrame:
        """Names are matched as a table's are. Others are ignored, unless one could be a slip."""
        id_column = self.saved.model.layout.id
        optional = {field.name: field.may_be_unknown for field in self.fields}
        known = {fold(name) for name in [*optional, id_column or ""]}
        matched: dict[tuple[str, ...], dict[str, str | None]] = {}
        rows, faults = [], []
        for number, patient in enumerate(patients):
            if (keys := tuple(patient)) not in matched:
                matched[keys] = {
                    name: find(name, patient) for name in [*optional, id_column] if name
                }
            row = {name: patient[key] for name, key in matched[keys].items() if key is not None}
            absent = [name for name in optional if name not in row]
            others = [key for key in keys if fold(key) not in known] if absent else []
            causes = {name: _absence(others) for name in absent if others or not optional[name]}
            causes |= {name: cause for name, value in row.items() if (cause := _misfit(value))}
            faults += [Fault(("patients", number, name), cause) for name, cause in causes.items()]
            if len(faults) >= MOST_FAULTS:
                break
            rows.append(row)
        if faults:
            raise Refusal(faults)
        has_ids = any(row.get(str(id_column)) not in (None, "") for row in rows)
        columns = [*optional, id_column] if has_ids else [*optional]
        return pd.DataFrame(rows, columns=columns, dtype=object).infer_objects()

    def remarks(self, frame: pd.DataFrame) -> Iterator[Remark]:
        """A row's status names only its first fault, so each column is read on its own."""
        intake = self.saved.about.intake
        table = intake.table_of(frame)
        for field in self.fields:
            yield from self._remarks_on(field.name, table)

    def _remarks_on(self, name: str, table: Table) -> Iterator[Remark]:
        try:
            arrivals = self.saved.about.intake.admit_column(table, name)
        except AmbiguousNumber as error:
            yield Remark(error.position, name, _AMBIGUOUS, True)
            return
        usable = arrivals.reasons.usable
        for row in np.flatnonzero(~usable | (arrivals.warnings != "")).tolist():
            text = arrivals.warnings[row] if usable[row] else arrivals.reasons.text[row]
            yield Remark(row, name, text, not usable[row])

    def _faults(self, frame: pd.DataFrame) -> list[Fault]:
        found = sorted((r for r in self.remarks(frame) if r.is_fault), key=lambda r: r.patient)
        return [Fault(("patients", r.patient, r.field), r.text) for r in found]

    def _fault_in(self, row: tuple[int, str]) -> Fault:
        """Of values that are each usable: a gap that the rule needs, or a wrong sum."""
        number, status = row
        gaps = [field.name for field in self.fields if status.startswith(f"missing {field.name},")]
        return Fault(("patients", number, *gaps[:1]), status)


_AMBIGUOUS = (
    "its mark could be for decimals or for thousands; leave out a mark for thousands, or add a 0 "
    "to the decimals"
)


def _absence(others: list[str]) -> str:
    if not others:
        return "is required"
    return f"is absent, and the model does not know {listing(others)}; check the spelling"


def _misfit(value: Any) -> str | None:
    if isinstance(value, list | dict):
        return "should be one number or text, or null if it is unknown"
    if len(str(value)) > limits.REQUEST_CHARACTERS:
        return f"is longer than {limits.REQUEST_CHARACTERS:,} characters"
    return None
