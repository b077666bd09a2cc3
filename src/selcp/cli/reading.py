"""What the commands share: how to read a table, and where they may write."""

from argparse import Namespace
from typing import Any

from pydantic import ValidationError

from selcp.errors import InputError
from selcp.files.access import denied, deny_to_new_files
from selcp.reading.options import Reading
from selcp.settings import explain


def reading_options(arguments: Namespace) -> dict[str, Any]:
    given = {key: getattr(arguments, key) for key in ("sheet", "delimiter", "decimal", "encoding")}
    if getattr(arguments, "columns", None):
        given["columns"] = [name.strip() for name in arguments.columns.split(",")]
    try:
        return Reading(**given).model_dump(exclude_defaults=True)
    except ValidationError as error:
        raise InputError(f"--{explain(error)}") from None


def refuse_replacing(arguments: Namespace) -> None:
    if arguments.output.exists() and not arguments.overwrite:
        raise InputError(f"{arguments.output} exists; choose another name, or pass --overwrite")


def guard_output(arguments: Namespace) -> None:
    """The output harms neither the model nor the table, and is as private as the table."""
    output, table = arguments.output.resolve(), arguments.table.resolve()
    if arguments.model.resolve() in (output, *output.parents):
        raise InputError(f"{arguments.output} is inside the model folder; write it elsewhere")
    if not table.exists():
        raise InputError(f"there is no file {arguments.table}; check the path")
    if (
        (output.exists() and output.samefile(table))
        or table in output.parents
        or table.parent == output / "tables"
    ):
        raise InputError(
            f"{arguments.output} is the input file, or holds it; choose another name for the output"
        )
    deny_to_new_files(denied(table, output.parent))
