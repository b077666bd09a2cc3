"""The base of every block of settings, the values that they share, and their messages."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    model_validator,
)
from pydantic_core import PydanticCustomError

from selcp.names import fold, suggestion


def reject_unknown_keys(given: Any, known: list[str]) -> None:
    for key in given if isinstance(given, dict) else ():
        if key not in known:
            context = {"key": str(key), "fix": suggestion(str(key), known)}
            raise PydanticCustomError("unknown_key", "is not a setting; {fix}", context)


def require_keys(given: Any) -> None:
    if not isinstance(given, dict):
        raise ValueError(f"should hold keys and values, not {given!r}; see docs/study-file.md")


def form_named(given: dict[str, Any], key: str, forms: dict[str, Any]) -> Any:
    """The registered form that a block's `key` names."""
    name = fold(str(given.get(key)))
    if name not in forms:
        raise ValueError(f"has no {key} {given.get(key)!r}; {suggestion(name, forms)}")
    return forms[name]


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
Scale = Annotated[Literal["probability", "percent"], Keyword]
CERTAIN = {"probability": 1.0, "percent": 100.0}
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


_FIXES = {
    "missing": "is missing; add it",
    "too_short": "is empty; list at least one",
    "model_type": "should hold keys and values, not {input!r}",
    "dict_type": "should hold keys and values, not {input!r}",
}
_PATTERNS = {
    "name": "should be a folder name of letters, digits, spaces, '.', '-' and '_'",
    "data.url": "should start with https:// or http://",
    "data.sha256": "should be 64 hexadecimal digits, as sha256sum prints",
}


def explain(error: ValidationError) -> str:
    """The first problem, as the key and what it should be."""
    problems = error.errors()
    # A misspelt key also leaves the right one missing, and the misspelling is the cause.
    # Of a union's complaints, the deepest is from the member that the user meant.
    first = min(
        problems, key=lambda problem: (problem["type"] != "unknown_key", -len(problem["loc"]))
    )
    path = [str(step) for step in first["loc"] if isinstance(step, str) and _is_key(step)]
    if first["type"] == "unknown_key":
        return f"{'.'.join([*path, first['ctx']['key']])} {first['msg']}"
    key = ".".join(path)
    if first["type"] == "value_error":
        return f"{key} {first['ctx']['error']}"
    if first["type"] in _FIXES:
        return f"{key} {_FIXES[first['type']].format(input=first['input'])}"
    if first["input"] is None:
        return f"{key} has no value; give it one"
    rule = first["msg"].removeprefix("Input ").split(", unable")[0].split(", got")[0]
    if first["type"] == "string_pattern_mismatch":
        rule = _PATTERNS[key]
    return f"{key} {rule}, not {first['input']!r}"


def _is_key(step: str) -> bool:
    """False for the names that pydantic gives to the members of a union."""
    return "[" not in step and not step.startswith("constrained-")
