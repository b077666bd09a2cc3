"""Patients who arrive as JSON: their answers, or what is wrong with which value."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice, starmap
from typing import Annotated, Any, NamedTuple

import pandas as pd
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic import Field as Constraint
from pydantic_core import from_json

from selcp import limits
from selcp.api.saved_model import SavedModel
from selcp.api.scoring import Scores, score
from selcp.cohort.intake import NewPatients
from selcp.errors import InputError, SettingNeeded
from selcp.files.card import Card
from selcp.model.fields import Field, fields_of
from selcp.names import find, fold, listing
from selcp.reading.table import AmbiguousNumber

MOST_FAULTS = 100
Patient = dict[str, Any]


class Fault(NamedTuple):
    """`place` leads from the request's body to the value, as in ("patients", 0, "age")."""

    place: tuple[str | int, ...]
    cause: str


class Refusal(InputError):
    def __init__(self, faults: list[Fault], part: str = "body") -> None:
        super().__init__(faults[0].cause)
        self.faults, self.part = faults[:MOST_FAULTS], part


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid")

    patients: list[Annotated[Patient, Constraint(max_length=limits.COLUMNS)]] = Constraint(
        min_length=1, max_length=limits.REQUEST_PATIENTS, fail_fast=True
    )
    accept_shift: bool = Constraint(False, description="Go on if a column's unit seems changed.")


def read_request(body: bytes) -> Request:
    try:
        given = from_json(body)
        if isinstance(given, dict):  # each further key would cost an error's memory
            given = dict(islice(given.items(), MOST_FAULTS))
        return Request.model_validate(given)
    except ValidationError as error:
        raise Refusal([Fault(found["loc"], found["msg"]) for found in error.errors()]) from None
    except ValueError as error:
        raise InputError(f"the body is not JSON: {error}") from None


@dataclass(frozen=True)
class ServedModel:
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

    def admit(self, patients: list[Patient]) -> NewPatients:
        intake = self.saved.about.intake
        try:
            return intake.admit(
                intake.table_of(self._frame(patients)), self.saved.model.other_columns
            )
        except AmbiguousNumber as error:
            raise Refusal([Fault(("patients", error.position, error.column), _AMBIGUOUS)]) from None

    def score(self, new: NewPatients, accept_shift: bool = False) -> Scores:
        """As `SavedModel.predict`, but a value that can't be used refuses the whole request."""
        self._refuse_faults(new)
        try:
            scores = score(self.saved.opened, new, accept_shift)
        except SettingNeeded as error:
            fix = 'if a unit has changed, correct it, or else send "accept_shift": true'
            raise Refusal([Fault(("patients",), f"{error.cause}; {fix}")]) from None
        self._refuse_faults(new)  # the rule may have needed a value that is missing
        self.refuse_alone(scores.table)
        return scores

    def _refuse_faults(self, new: NewPatients) -> None:
        """Each value's first. A rule that ranks a batch passes over rows, which is no fault."""
        causes: dict[tuple[str | int, ...], str] = {}
        for remark in new.remarks:
            if remark.kind == "fault" and (remark.column or not self.not_alone):
                for position, row in enumerate(remark.rows[:MOST_FAULTS].tolist()):
                    place = ("patients", row, *filter(None, [remark.column]))
                    causes.setdefault(place, remark.text(position))
        if causes:
            raise Refusal(sorted(starmap(Fault, causes.items()), key=lambda fault: fault.place[1]))

    def refuse_alone(self, answers: pd.DataFrame) -> None:
        if self.not_alone and answers["risk"].count() == 1:
            raise Refusal([Fault(("patients",), self.not_alone)])

    def _frame(self, patients: list[Patient]) -> pd.DataFrame:
        """Names are matched as a table's are. Others are ignored."""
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
            absent = (name for name in optional if name not in row)
            causes = {name: _absence(keys, known) for name in absent if not optional[name]}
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


_AMBIGUOUS = (
    "its mark could be for decimals or for thousands; leave out a mark for thousands, or add a 0 "
    "to the decimals"
)


def _absence(keys: tuple[str, ...], known: set[str]) -> str:
    if not (others := [key for key in keys if fold(key) not in known]):
        return "is required"
    return f"is absent, and the model does not know {listing(others)}; check the spelling"


def _misfit(value: Any) -> str | None:
    if isinstance(value, list | dict):
        return "should be one number or text, or null if it is unknown"
    if len(str(value)) > limits.REQUEST_CHARACTERS:
        return f"is longer than {limits.REQUEST_CHARACTERS:,} characters"
    return None
