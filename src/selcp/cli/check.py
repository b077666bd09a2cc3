"""`selcp check`: does the coverage guarantee still hold among these patients?"""

import sys
from argparse import Namespace

import pandas as pd

from selcp.cli.reading import guard_output, reading_options
from selcp.monitoring.drift import in_words
from selcp.report.calls import call_sentence
from selcp.report.formats import level
from selcp.service.check_folder import refuse_other_folder, write_check
from selcp.service.saved import load

FAILED = 3


def main(arguments: Namespace) -> None:
    guard_output(arguments)
    refuse_other_folder(arguments.output)
    found = load(arguments.model).check(
        arguments.table,
        date=arguments.date,
        date_format=arguments.date_format,
        outcome=arguments.outcome,
        thresholds=arguments.thresholds,
        **reading_options(arguments),
    )
    write_check(found, arguments.output)
    target = level(1 - found.policy.conformal.alpha)
    print(f"Model {found.model_id}, {found.patients:,} patients, target {target}: {found.verdict}")
    for row in found.coverage.itertuples():
        name = row.group + (", bound on the time" if row.promise == "bound" else "")
        measured = (
            f"{row.coverage:.1%} ({row.ci_low:.1%} to {row.ci_high:.1%})"
            if pd.notna(row.coverage)
            else "–"
        )
        print(
            f"  {name}: {row.verdict}; {measured} of {row.n:,} patients, with "
            f"{row.references:,} references"
        )
    for call in found.calls.to_dict("records"):
        print(
            call_sentence(call, "patients"),
            "That is too often." if call["call"] in found.failed_calls else "",
        )
    for why, count in ({"outcome pending": found.pending} | found.left_out).items():
        if count:
            print(f"Left out {count:,} rows: {why}.")
    if found.is_mostly_unread:
        print("Most rows could not be scored, so the verdict is of the rest alone. Mend the file.")
    if shifts := in_words(found.drift):
        print(f"Clear shifts from the calibration patients: {', '.join(shifts)}.")
    for row in (
        found.monitor[found.monitor["alarm"].astype(bool)].drop_duplicates("stream").itertuples()
    ):
        when = f", by {row.date:%Y-%m-%d}" if pd.notna(row.date) else ""
        print(f"Alarm: scores had risen in {row.stream} after {row.patients:,} patients{when}.")
    print(*found.notes, f"See {arguments.output / 'report.html'}", sep="\n")
    if found.needs_attention:
        sys.exit(FAILED)
