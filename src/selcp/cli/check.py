"""`selcp check`: does the model still work among these patients?"""

import sys
from argparse import Namespace

from selcp.api.saved_model import load
from selcp.cli.reading import guard_output, reading_options
from selcp.report.advice import Command
from selcp.report.check_folder import refuse_other_folder, write_check
from selcp.report.check_page import check_summary

FAILED = 3


def main(arguments: Namespace) -> None:
    guard_output(arguments)
    refuse_other_folder(arguments.output)
    found = load(arguments.model).check(
        arguments.table,
        date=arguments.date,
        date_format=arguments.date_format,
        site=arguments.site,
        outcome=arguments.outcome,
        thresholds=arguments.thresholds,
        **reading_options(arguments),
    )
    command = Command(
        arguments.model,
        arguments.table,
        arguments.output,
        _flags(arguments, "outcome", "sheet", "delimiter", "decimal", "encoding"),
        _flags(arguments, "date", "date_format", "site"),
    )
    write_check(found, arguments.output, command)
    print(check_summary(found, command), f"See {arguments.output / 'report.html'}", sep="")
    if found.needs_attention:
        sys.exit(FAILED)


def _flags(arguments: Namespace, *names: str) -> list[str]:
    given = vars(arguments)
    return [f"--{name.replace('_', '-')}={given[name]}" for name in names if given[name]]
