"""The OpenAPI description of the interface, made from the model's own columns."""

from typing import Any

import pandas as pd

from selcp import limits
from selcp.model.fields import Field
from selcp.report.bedside import hint
from selcp.service.legend import legend
from selcp.service.web.patients import Desk

Schema = dict[str, Any]
_TYPES = {"b": "boolean", "i": "integer", "f": "number"}


def openapi(desk: Desk, needs_token: bool) -> Schema:
    saved = desk.saved
    patients = {
        "type": "array",
        "items": _named("Patient"),
        "minItems": 2 if desk.not_alone else 1,
        "maxItems": limits.REQUEST_PATIENTS,
    }
    shift = {"type": "boolean", "description": "Go on if a column looks as if its unit changed."}
    request = _object({"patients": patients, "accept_shift": shift}, ["patients"])
    answers = {"type": "array", "items": _named("Answer")}
    operation = {
        "operationId": "predict",
        "summary": "Answer for each patient, in order",
        "requestBody": {"required": True} | _json(request),
        "responses": {
            "200": {"description": "The answers. Read each one's status and warning."}
            | _json(_object({"model_id": {"type": "string"}, "answers": answers})),
            "413": {"description": f"The body is past {limits.REQUEST_BYTES:,} bytes."},
            "422": {"description": "Nobody was answered. `loc` leads to each value at fault."}
            | _json(_named("Refusal")),
        },
    }
    place = {"type": "array", "items": {"type": ["string", "integer"]}}
    faults = {"type": "array", "items": _object({"loc": place, "msg": {"type": "string"}})}
    return {
        "openapi": "3.1.0",
        "info": {
            "title": desk.card.name,
            "version": saved.model_id,
            "description": "A selcp model. This is research software, not a medical device.",
        },
        "paths": {"/predict": {"post": operation}},
        "security": [{"token": []}] if needs_token else [],
        "components": {
            "schemas": {
                "Patient": _patient(desk),
                "Answer": _answer(desk),
                "Refusal": _object({"detail": faults}),
            },
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _patient(desk: Desk) -> Schema:
    columns = {field.name: _value(field) for field in desk.fields}
    if id_column := desk.saved.model.layout.id:
        columns[id_column] = {"type": "string", "description": "Returned with the answer."}
    return _object(columns, [field.name for field in desk.fields if not field.may_be_unknown])


def _value(field: Field) -> Schema:
    kind = "string" if field.levels else "number"
    schema: Schema = {"type": [kind, "null"] if field.may_be_unknown else kind}
    if field.levels:
        return schema | {"enum": [*field.levels, None] if field.may_be_unknown else field.levels}
    bounds = {"minimum": 0, "maximum": field.certain} if field.certain else {}
    return schema | bounds | {"description": hint(field)}


def _answer(desk: Desk) -> Schema:
    """From the table that the model gives when it is asked about nobody."""
    id_column = desk.saved.model.layout.id
    names = [*(field.name for field in desk.fields), *([id_column] if id_column else [])]
    empty = desk.saved.predict(pd.DataFrame(columns=names))
    meanings, columns = dict(legend(desk.saved, empty.columns)), {}
    for name, dtype in empty.dtypes.items():
        kind = "array" if name == "set" else _TYPES.get(dtype.kind, "string")
        items = {"items": {"type": "string"}} if kind == "array" else {}
        columns[name] = {"type": [kind, "null"], "description": meanings[name]} | items
    return _object(columns, [name for name in columns if name != desk.saved.model.layout.id_column])


def _object(properties: Schema, required: list[str] | None = None) -> Schema:
    names = list(properties) if required is None else required
    return {"type": "object", "properties": properties, "required": names}


def _named(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _json(schema: Schema) -> Schema:
    return {"content": {"application/json": {"schema": schema}}}
