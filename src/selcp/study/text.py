"""A study file's text, as plain settings."""

from pathlib import Path
from typing import Any, ClassVar

import yaml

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
