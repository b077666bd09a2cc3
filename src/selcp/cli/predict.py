"""`selcp predict`: score a file of new patients."""

import sys
from argparse import Namespace

from selcp.cli.reading import guard_output, reading_options
from selcp.errors import InputError
from selcp.files.atomic import atomically
from selcp.files.export import header_of, other_sheets, write_csv, write_excel
from selcp.files.parquet import write_parquet
from selcp.names import listing
from selcp.service.legend import legend
from selcp.service.saved import load

SCORED_COLUMNS = {"row", "status", "warning", "method", "risk", "selected"}


def main(arguments: Namespace) -> None:
    output, suffix = arguments.output, arguments.output.suffix.lower()
    if suffix not in (".parquet", ".csv", ".xlsx") or output.is_dir():
        raise InputError(f"cannot write {output}; name a .parquet, .csv or .xlsx file")
    guard_output(arguments)
    if output.exists() and not (arguments.overwrite or set(header_of(output)) >= SCORED_COLUMNS):
        raise InputError(
            f"{output} exists, and does not hold scored patients; choose another name, or pass "
            "--overwrite"
        )
    model = load(arguments.model)
    answers = model.predict_file(
        arguments.table, accept_shift=arguments.accept_shift, **reading_options(arguments)
    )
    if output.exists() and not arguments.overwrite:
        added = [
            name for name in [*header_of(output), *other_sheets(output)] if name not in answers
        ]
        if added:
            raise InputError(
                f"{output} also holds {listing(map(str, added))}, which would be lost; choose "
                "another name, or pass --overwrite"
            )
    with atomically(output) as partial:
        if suffix == ".parquet":
            conformal = model.model.policy.conformal.model_dump()
            write_parquet(
                answers, partial, {"conformal": conformal, "caveats": model.about.caveats}
            )
        elif suffix == ".csv":
            write_csv(answers, partial)
        else:
            write_excel(answers, partial, legend(model, answers.columns))
    doubtful = (answers["risk"].notna() & (answers["status"] != "ok")).sum()
    scored, flagged = answers["risk"].notna().sum(), (answers["warning"] != "").sum()
    lines = [f"Scored {scored:,} of {len(answers):,} rows into {output}."]
    if scored < len(answers):
        lines.append(f"{len(answers) - scored:,} could not be scored: see the column `status`.")
    if doubtful:
        lines.append(f"For {doubtful:,}, nothing is ruled out: see the column `status`.")
    if flagged:
        lines.append(f"{flagged:,} need a look: see the column `warning`.")
    if len(answers) and (shift := answers["batch_shift"].iloc[0]):
        lines.append(
            f"This batch differs clearly from the calibration patients: {shift}. The "
            "promise may not hold; see `selcp check`."
        )
    print(*lines, *model.about.caveats, sep="\n", file=sys.stderr)
