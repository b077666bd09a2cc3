"""`selcp init`: draft a commented study file for a table, and see that it runs."""

import os
import shlex
import sys
from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from selcp.cli.drafting.draft import draft_study
from selcp.cli.reading import reading_options
from selcp.cohort.cleaning import clean
from selcp.errors import InputError
from selcp.evaluation.feasibility import check_study
from selcp.files.atomic import atomically
from selcp.model.training import fit
from selcp.names import folder_name
from selcp.reading.archive import unpack
from selcp.reading.options import Reading
from selcp.reading.read import read_table
from selcp.reading.table import Table
from selcp.study.refusals import parse

MOST_ROWS_FITTED = 20_000


def main(arguments: Namespace) -> None:
    reading, output = reading_options(arguments), arguments.output
    source = {"path": _path_from(output, arguments.table), "member": arguments.member} | reading
    with TemporaryDirectory() as scratch:
        path = arguments.table
        if member := arguments.member:
            path = unpack(path, member, Path(scratch, Path(member).name))
        table = read_table(path, [arguments.outcome], Reading(**reading))
        draft = draft_study(table, arguments)
        text = draft.text(folder_name(path.stem), source)
        _write(text, output)
        for note in draft.notes():
            print(note, file=sys.stderr)
        table.options = draft.table.options
        _try_draft(text, table)
    if output:
        study = shlex.quote(str(output))
        print(f"Wrote {output}. Read it, then: selcp run {study}", file=sys.stderr)


def _try_draft(draft: str, table: Table) -> None:
    """The draft's first steps. A question that they raise can be answered only in the file."""
    try:
        study = parse(yaml.safe_load(draft))
        cohort = clean(table, study.data, study.roles, None)[0]
        check_study(study, cohort)
        if len(cohort) <= MOST_ROWS_FITTED:
            fit(study, cohort, study.seed)
    except InputError as error:
        raise InputError(f"the draft needs your decision before it runs: {error}") from None


def _path_from(study: Path | None, table: Path) -> str:
    """Relative to the study file if we know where that is, so that the two can be moved."""
    return (
        os.path.relpath(table.parent.resolve() / table.name, study.parent.resolve())
        if study
        else str(table.absolute())
    )


def _write(draft: str, study: Path | None) -> None:
    if not study:
        print(draft)
    elif study.exists():
        raise InputError(f"{study} exists; delete it, or choose another name")
    else:
        with atomically(study) as partial:
            partial.write_text(draft + "\n", encoding="utf-8")
