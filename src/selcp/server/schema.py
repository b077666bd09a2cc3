"""The OpenAPI description of the interface, made from the model's own columns."""

from typing import Annotated, Any, Literal

import pandas as pd
import pydantic
from pydantic import BaseModel, create_model
from pydantic.json_schema import models_json_schema

from selcp import limits
from selcp.model.fields import Field
from selcp.report.bedside.form import hint
from selcp.report.workbook import legend
from selcp.server.patients import Request, ServedModel

_TYPES = {"b": bool, "i": int, "f": float}
_REFUSALS = {
    "401": "The token is missing or wrong.",
    "403": "The Host or Origin is not the server's.",
    "408": "The body stopped arriving.",
    "413": f"The body is past {limits.REQUEST_BYTES:,} bytes.",
    "422": "Nobody was answered. `loc` leads to each value at fault.",
}


class Fault(BaseModel):
    loc: list[str | int]
    msg: str


class Refusal(BaseModel):
    detail: list[Fault]


def openapi(served: ServedModel, needs_token: bool) -> dict[str, Any]:
    patient: Any = _of_columns("Patient", _inputs(served))
    answer: Any = _of_columns("Answer", _answers(served))
    size = pydantic.Field(
        min_length=2 if served.not_alone else 1, max_length=limits.REQUEST_PATIENTS
    )
    request = create_model("Request", __base__=Request, patients=(list[patient], size))
    reply = create_model("Reply", model_id=str, answers=list[answer])
    names, schemas = models_json_schema(
        [(model, "validation") for model in (request, reply, Refusal)],
        ref_template="#/components/schemas/{model}",
    )

    def body(model: type[BaseModel], description: str) -> dict[str, Any]:
        content = {"application/json": {"schema": names[model, "validation"]}}
        return {"description": description, "content": content}

    operation = {
        "operationId": "predict",
        "summary": "Answer for each patient, in order",
        "requestBody": body(request, "The patients.") | {"required": True},
        "responses": {"200": body(reply, "The answers. Read each one's status and warning.")}
        | {status: body(Refusal, meaning) for status, meaning in _REFUSALS.items()},
    }
    about = "A selcp model. This is research software, not a medical device."
    return {
        "openapi": "3.1.0",
        "info": {"title": served.card.name, "version": served.saved.model_id, "description": about},
        "servers": [{"url": "."}],  # beside this document, whatever prefix a proxy gives it
        "paths": {"/predict": {"post": operation}},
        "security": [{"token": []}] if needs_token else [],
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


Column = tuple[Any, bool, str]
"""Its type, whether it is required, and its meaning."""


def _of_columns(title: str, columns: dict[str, Column]) -> type[BaseModel]:
    """A column's name need not be one of Python's."""
    fields: dict[str, Any] = {
        f"column_{number}": (
            kind,
            pydantic.Field(... if is_required else None, alias=name, title=name, description=text),
        )
        for number, (name, (kind, is_required, text)) in enumerate(columns.items())
    }
    return create_model(title, **fields)


def _inputs(served: ServedModel) -> dict[str, Column]:
    levels = served.saved.model.layout.levels
    columns = {f.name: (_type_of(f, levels), not f.may_be_unknown, hint(f)) for f in served.fields}
    if id_column := served.saved.model.layout.id:
        columns[id_column] = str | None, False, "Returned with the answer."
    return columns


def _type_of(field: Field, levels: dict[str, list[str]]) -> Any:
    kind: Any = float
    if field.name in levels:
        kind = Literal[*field.choices]
    elif field.probability_scale:
        kind = Annotated[float, pydantic.Field(ge=0, le=field.probability_scale)]
    return kind | None if field.may_be_unknown else kind


def _answers(served: ServedModel) -> dict[str, Column]:
    """From the table that the model gives when it is asked about nobody."""
    empty = served.saved.predict(pd.DataFrame(columns=list(_inputs(served))))
    meanings, id_column = (
        legend(served.saved.opened, empty.columns),
        served.saved.model.layout.id_column,
    )
    kinds = {name: _TYPES.get(dtype.kind, str) for name, dtype in empty.dtypes.items()}
    return {
        name: ((list[str] if name == "set" else kind) | None, name != id_column, meanings[name])
        for name, kind in kinds.items()
    }
