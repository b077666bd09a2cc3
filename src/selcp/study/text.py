"""Study files as text: YAML in, and one-line messages out."""

from pathlib import Path
from typing import Any, ClassVar

import yaml
from pydantic import ValidationError

from selcp.errors import InputError


class _TextLoader(yaml.SafeLoader):
    """Leaves values as text for pydantic to type, so that the labels `no` and `007` survive."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith(":null")]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        for position, (key, _) in enumerate(node.value):
            if key.value in keys[:position]:
                problem = f"{key.value} is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


def read_settings(path: Path) -> dict[str, Any]:
    try:
        settings = yaml.load(path.read_bytes(), _TextLoader)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path of the study file") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        raise InputError(
            f"{path.name}, line {line}: {error.problem}; write `key: value` once for each key, "
            "and indent with plain spaces"
        ) from None
    except yaml.YAMLError:
        raise InputError(f"{path.name} is not a YAML study file; save it as UTF-8 text") from None
    if not isinstance(settings, dict):
        raise InputError(f"{path.name} holds no settings; `selcp init` drafts a study file")
    return settings


_FIXES = {
    "missing": "is missing; add it",
    "too_short": "is empty; list at least one",
    "model_type": "should hold keys and values, not {input!r}",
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
