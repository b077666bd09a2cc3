"""`selcp predict`: score a file of new patients."""

import sys
from argparse import Namespace

from selcp.api.saved_model import load
from selcp.cli.reading import guard_output, reading_options, refuse_replacing
from selcp.errors import InputError
from selcp.files.atomic import atomically
from selcp.files.export import write_csv
from selcp.files.parquet import write_parquet
from selcp.report.scored import batch_in_words, why_nobody


def main(arguments: Namespace) -> None:
    output, suffix = arguments.output, arguments.output.suffix.lower()
    if suffix not in (".parquet", ".csv", ".xlsx") or output.is_dir():
        raise InputError(f"cannot write {output}; name a .parquet, .csv or .xlsx file")
    guard_output(arguments)
    refuse_replacing(arguments)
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
            from selcp.report.workbook import write_workbook  # only a workbook waits for this

            write_workbook(model.opened, answers, partial)
        refuse_replacing(arguments)  # a large batch leaves time for the file to appear
    if why := why_nobody(answers):
        raise InputError(f"{why}; {output} has each row's `status`")
    summary = batch_in_words(answers, str(output), model.model.layout.outcome.variables)
    print(*summary, *model.about.caveats, sep="\n", file=sys.stderr)
