"""The base of every block of settings, and the kinds of value that they share."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    model_validator,
)
from pydantic_core import PydanticCustomError

from selcp.names import fold, suggestion


def reject_unknown_keys(given: Any, known: list[str]) -> None:
    for key in given if isinstance(given, dict) else ():
        if key not in known:
            context = {"key": str(key), "fix": suggestion(str(key), known)}
            raise PydanticCustomError("unknown_key", "is not a setting; {fix}", context)


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def without_repeats(values: list[str]) -> list[str]:
    if repeated := [value for value in values if values.count(value) > 1]:
        raise ValueError(f"lists {repeated[0]!r} twice; remove one")
    return values


def _keyword(value: Any) -> Any:
    return fold(value) if isinstance(value, str) else value


Listed = BeforeValidator(_as_list)
Keyword = BeforeValidator(_keyword)
Names = Annotated[list[str], Listed, AfterValidator(without_repeats)]
Rate = Annotated[float, Field(ge=1e-6, lt=1)]
Positive = Annotated[float, Field(gt=0)]
Count = Annotated[int, Field(ge=1)]
# Only the name is recorded: results are passed on, and a folder's name can be private.
File = Annotated[Path, PlainSerializer(lambda path: path.name, when_used="json")]


class Block(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        serialize_by_alias=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        reject_unknown_keys(given, [key.alias or name for name, key in cls.model_fields.items()])
        return given
