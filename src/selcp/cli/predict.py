"""`selcp predict`: score a file of new patients."""

import sys
from argparse import Namespace

from selcp.cli.reading import reading_options
from selcp.errors import InputError
from selcp.files.access import denied, deny_to_new_files
from selcp.files.atomic import atomically
from selcp.files.export import header_of, write_csv, write_excel
from selcp.files.parquet import write_parquet
from selcp.service.saved import load

SCORED_COLUMNS = {"row", "status", "warning", "method", "risk", "selected"}


def main(arguments: Namespace) -> None:
    output, suffix = arguments.output, arguments.output.suffix.lower()
    if suffix not in (".parquet", ".csv", ".xlsx") or output.is_dir():
        raise InputError(f"cannot write {output}; name a .parquet, .csv or .xlsx file")
    if output.exists() and arguments.table.exists() and output.samefile(arguments.table):
        raise InputError(f"{output} is the input file; choose another name for the output")
    if arguments.model.resolve() in output.resolve().parents:
        raise InputError(f"{output} is inside the model folder; write it elsewhere")
    if output.exists() and not (arguments.overwrite or set(header_of(output)) >= SCORED_COLUMNS):
        raise InputError(
            f"{output} exists, and does not hold scored patients; choose another name, or pass "
            "--overwrite"
        )
    model = load(arguments.model)
    answers = model.predict_file(arguments.table, **reading_options(arguments))
    deny_to_new_files(denied(arguments.table, output.parent))
    with atomically(output) as partial:
        if suffix == ".parquet":
            conformal = model.model.policy.conformal.model_dump()
            write_parquet(
                answers, partial, {"conformal": conformal, "caveats": model.about.caveats}
            )
        else:
            (write_csv if suffix == ".csv" else write_excel)(answers, partial)
    doubtful = (answers["risk"].notna() & (answers["status"] != "ok")).sum()
    scored, flagged = answers["risk"].notna().sum(), (answers["warning"] != "").sum()
    lines = [f"Scored {scored:,} of {len(answers):,} rows into {output}."]
    if scored < len(answers):
        lines.append(f"{len(answers) - scored:,} could not be scored: see the column `status`.")
    if doubtful:
        lines.append(f"For {doubtful:,}, nothing is ruled out: see the column `status`.")
    if flagged:
        lines.append(f"{flagged:,} need a look: see the column `warning`.")
    print(*lines, *model.about.caveats, sep="\n", file=sys.stderr)
