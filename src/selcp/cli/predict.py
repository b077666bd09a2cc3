"""`selcp predict`: score a file of new patients."""

import sys
from argparse import Namespace

from selcp.cli.reading import guard_output, reading_options
from selcp.errors import InputError
from selcp.files.atomic import atomically
from selcp.files.export import write_csv, write_excel
from selcp.files.parquet import write_parquet
from selcp.service.legend import legend
from selcp.service.saved import load


def main(arguments: Namespace) -> None:
    output, suffix = arguments.output, arguments.output.suffix.lower()
    if suffix not in (".parquet", ".csv", ".xlsx") or output.is_dir():
        raise InputError(f"cannot write {output}; name a .parquet, .csv or .xlsx file")
    guard_output(arguments)
    _refuse_replacing(arguments)
    model = load(arguments.model)
    answers = model.predict_file(
        arguments.table, accept_shift=arguments.accept_shift, **reading_options(arguments)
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
            write_excel(
                answers,
                partial,
                legend(model, answers.columns),
                leading=answers.columns.get_loc("warning") + 1,
            )
        _refuse_replacing(arguments)  # a large batch leaves time for the file to appear
    doubtful = (answers["risk"].notna() & (answers["status"] != "ok")).sum()
    scored, flagged = answers["risk"].notna().sum(), (answers["warning"] != "").sum()
    if not scored:
        why = f"most often for: {answers['status'].mode()[0]}" if len(answers) else "it has no rows"
        raise InputError(
            f"nobody in {arguments.table} could be scored ({why}); {output} has each row's `status`"
        )
    lines = [f"Scored {scored:,} of {len(answers):,} rows into {output}."]
    if scored < len(answers):
        lines.append(f"{len(answers) - scored:,} could not be scored: see the column `status`.")
    if doubtful:
        lines.append(f"For {doubtful:,}, nothing is ruled out: see the column `status`.")
    if flagged:
        lines.append(f"{flagged:,} need a look: see the column `warning`.")
    if shift := answers["batch_shift"].iloc[0]:
        lines.append(
            f"This batch differs clearly from the calibration patients: {shift}. The "
            "promise may not hold; see `selcp check`."
        )
    print(*lines, *model.about.caveats, sep="\n", file=sys.stderr)


def _refuse_replacing(arguments: Namespace) -> None:
    if arguments.output.exists() and not arguments.overwrite:
        raise InputError(f"{arguments.output} exists; choose another name, or pass --overwrite")
