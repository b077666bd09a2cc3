"""The command line. Each command imports its own code, so that `--help` is instant."""

import argparse
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from selcp.errors import InputError
from selcp.files.streams import finish_printing
from selcp.startup import after_imports, before_imports


def _fraction(text: str) -> float:
    if not 1e-4 <= (value := float(text)) < 1:
        raise argparse.ArgumentTypeError("should lie between 0.0001 and 1, such as 0.1")
    return value


def _add_reading_options(command: argparse.ArgumentParser) -> None:
    command.add_argument("--sheet", help="the sheet of a workbook, by name or number")
    command.add_argument("--delimiter", help="one character, or tab; detected by default")
    command.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="'.' or ','")
    command.add_argument("--encoding", help="such as cp1252; detected by default")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="selcp", description="Selective conformal prediction.")
    parser.add_argument("--version", action="version", version=version("selcp"))
    commands = parser.add_subparsers(dest="command", required=True)

    run = commands.add_parser(
        "run",
        allow_abbrev=False,
        help="run a study, into ./results",
        usage="selcp run [STUDY.yaml ...] [--verbose] [snakemake's flags]",
        description="With no study file, runs the Wisconsin studies. Flags go to Snakemake.",
    )

    run.add_argument(
        "--verbose", action="store_true", help="show the log, which is otherwise in results/run.log"
    )

    init = commands.add_parser("init", help="draft a study file for a table")
    init.add_argument("table", type=Path)
    init.add_argument("--outcome", required=True, help="the column to predict")
    kind = init.add_mutually_exclusive_group()
    kind.add_argument("--event", action="append", help="the outcome whose risk selects patients")
    kind.add_argument("--numeric", action="store_true", help="the outcome is a measurement")
    init.add_argument(
        "--time",
        nargs="+",
        metavar="COLUMN",
        help="the follow-up time; or several, of which the first filled counts; or the start date "
        "and then the end",
    )
    init.add_argument("--horizon", type=float, help="the time by which the event counts")
    init.add_argument(
        "--censored", action="append", help="with a third outcome: one that is censoring"
    )
    init.add_argument("--risk", metavar="COLUMN", help="an existing score or model, to validate")
    init.add_argument("-o", "--output", type=Path, help="the study file; printed by default")
    init.add_argument("--id", help="the column that names the patient")
    init.add_argument(
        "--where",
        action="append",
        default=[],
        metavar="CONDITION",
        help="the rows to keep, such as PARAMCD=OS, stage=I,II or 'age>=18'; may be repeated",
    )
    init.add_argument("--site", metavar="COLUMN", help="the hospital, to validate on whole sites")
    init.add_argument("--date-format", help="such as %%d/%%m/%%Y; detected by default")
    init.add_argument("--member", help="the table's name in a zip archive")
    init.add_argument("--columns", help="comma-separated names, for a file with no header")
    _add_reading_options(init)

    def with_model(name: str, purpose: str, output: str) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=purpose)
        command.add_argument("model", type=Path, help="a model folder, such as results/NAME/model")
        command.add_argument("table", type=Path)
        command.add_argument("-o", "--output", type=Path, required=True, help=output)
        _add_reading_options(command)
        return command

    predict = with_model(
        "predict", "score new patients with a saved model", ".parquet, .csv or .xlsx"
    )
    predict.add_argument("--overwrite", action="store_true", help="replace any file of that name")

    check = with_model(
        "check", "validate a model on new outcomes; exits with 3 on a fault", "a folder"
    )
    check.add_argument(
        "--date", metavar="COLUMN", help="when each patient was seen, to find a change"
    )
    check.add_argument("--date-format", help="such as %%d/%%m/%%Y; detected by default")
    check.add_argument(
        "--site", metavar="COLUMN", help="each patient's hospital; the study's by default"
    )
    check.add_argument(
        "--thresholds", type=float, nargs="+", default=[], help="more risks to tabulate"
    )

    recalibrate = with_model("recalibrate", "give a model a new site's references", "a new folder")
    recalibrate.add_argument("--method", help="such as guarded; the model's own by default")
    recalibrate.add_argument("--alpha", type=_fraction, help="the share of answers that may miss")
    recalibrate.add_argument(
        "--update", choices=["intercept", "slope"], help="also mend the risk itself for this site"
    )
    for call in ("--rule-in", "--rule-out"):
        recalibrate.add_argument(call, type=float, help="the share that may be wrong; 0 drops it")

    for command in (check, recalibrate):
        command.add_argument("--outcome", help="the outcome's column, if it is not the study's")
    for command in (predict, recalibrate):
        command.add_argument(
            "--accept-shift",
            action="store_true",
            help="go on if a column looks as if its unit changed",
        )

    pool = commands.add_parser(
        "pool", help="combine several sites' checks; exits with 3 on a fault"
    )
    pool.add_argument("checks", type=Path, nargs="+", metavar="CHECK", help="from selcp check")
    pool.add_argument("-o", "--output", type=Path, required=True, help="a folder")

    calculator = commands.add_parser("calculator", help="write a regression's form as one page")
    calculator.add_argument("model", type=Path, help="a model folder, such as results/NAME/model")
    calculator.add_argument("-o", "--output", type=Path, required=True, help="an .html file")
    calculator.add_argument("--overwrite", action="store_true", help="replace any such file")

    serve = commands.add_parser("serve", help="a form for one patient, and POST /predict")
    serve.add_argument("model", type=Path, help="a model folder, such as results/NAME/model")
    serve.add_argument("--port", type=int, default=8000, help="8000 by default; 0 takes a free one")
    serve.add_argument(
        "--host", default="127.0.0.1", help="any but 127.0.0.1 needs a token in SELCP_TOKEN"
    )
    serve.add_argument(
        "--allow-host", action="append", default=[], metavar="NAME", help="the name of its proxy"
    )

    plan = commands.add_parser(
        "plan",
        help="say how many labelled patients a study needs",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    for flag, default, meaning in [
        ("--alpha", 0.1, "the share of sets that may miss"),
        ("--tolerance", 0.05, "how far coverage may lie from 1 - alpha"),
        ("--confidence", 0.9, "the share of calibration sets for which that must hold"),
        ("--calibration-share", 0.32, "the share of labelled patients who calibrate"),
    ]:
        plan.add_argument(flag, type=_fraction, default=default, help=meaning)
    plan.add_argument(
        "--unknown", type=_fraction, default=0, help="the share censored before the horizon"
    )
    plan.add_argument("--share", type=_fraction, required=True, help="the share who are selected")
    plan.add_argument(
        "--prevalence",
        type=_fraction,
        nargs="+",
        default=[],
        help="among the selected: the event's share, or each class's",
    )
    plan.add_argument(
        "--event-rate",
        type=_fraction,
        nargs="+",
        default=[],
        help="among all patients: the event's share (for a time, by the horizon), or each class's",
    )
    for call in ("in", "out"):
        plan.add_argument(
            f"--rule-{call}", type=_fraction, help="the share of those calls that may be wrong"
        )
    model = plan.add_argument_group("for the patients that fitting the model needs")
    model.add_argument("--parameters", type=int, help="the coefficients that may enter the model")
    for flag, meaning in [
        ("--auroc", "expected in new patients; for a time, at the horizon"),
        ("--r2", "instead of --auroc, Cox and Snell's; without --event-rate, that of a number"),
        ("--events-seen", "for a time: the share seen to have the event, in all of follow-up"),
    ]:
        model.add_argument(flag, type=_fraction, help=meaning)
    model.add_argument("--mean", type=float, help="for a number: its mean")
    model.add_argument("--sd", type=float, help="for a number: its standard deviation")
    model.add_argument(
        "--training-share", type=_fraction, default=0.48, help="the share of patients who train"
    )
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    parser = _parser()
    arguments, others = parser.parse_known_args(argv)
    if others and arguments.command != "run":
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    arguments.others = others
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        before_imports()
        command = import_module(f"selcp.cli.{arguments.command}")
        after_imports()
        command.main(arguments)
    except InputError as error:
        sys.exit(f"Error: {error}")
    except BrokenPipeError:  # the reader has left, as `head` does
        sys.exit(128 + signal.SIGPIPE)
    except OSError as error:
        sys.exit(
            f"Error: {error}; check the path, its permissions and the free space, and "
            "that no program has it open"
        )
    finally:
        finish_printing()
