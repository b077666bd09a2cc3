"""The flags that say how to read a table."""

from argparse import Namespace
from typing import Any

from pydantic import ValidationError

from selcp.errors import InputError
from selcp.files.options import Reading
from selcp.settings import explain


def reading_options(arguments: Namespace) -> dict[str, Any]:
    given = {key: getattr(arguments, key) for key in ("sheet", "delimiter", "decimal", "encoding")}
    if getattr(arguments, "columns", None):
        given["columns"] = [name.strip() for name in arguments.columns.split(",")]
    try:
        return Reading(**given).model_dump(exclude_defaults=True)
    except ValidationError as error:
        raise InputError(f"--{explain(error)}") from None
