"""The start and end of a run: one run to a folder, and the last thing on the screen."""

import atexit
import fcntl
import os
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any

from selcp.errors import InputError
from selcp.files.access import deny_to_new_files
from selcp.files.streams import finish_printing
from selcp.startup import after_imports
from selcp.study.load import load_designs
from selcp.workflow.failures import causes
from selcp.workflow.job import DISK_FULL
from selcp.workflow.plan import RESULTS
from selcp.workflow.safekeeping import rescue
from selcp.workflow.wiring import Plan

_LOW_SPACE_BYTES = 100_000
OPENED: list[Plan] = []


def open_plan(workflow: Any) -> Plan:
    """Validate every study and take the folder, or stop with one line."""
    after_imports()
    root, given = Path(workflow.basedir), workflow.config_settings
    files = [Path(file) for file in given.configfiles or []]
    try:
        designs = load_designs(root / "config.yaml", files, dict(given.config or {}))
        plan = Plan(designs, root / "scripts", workflow)
        if workflow.is_main_process and not workflow.output_settings.dryrun:
            _hold_folder()
        if any(word.startswith(("--report", "--archive")) for word in sys.argv):
            for study in plan.studies.values():  # Snakemake copies their outputs into one file
                deny_to_new_files(study.denied)
    except InputError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error}; check the folder's free space and permissions")
    OPENED.append(plan)
    return plan


def _hold_folder() -> None:
    """The kernel drops this lock however the run ends. Snakemake's own outlives a kill."""
    RESULTS.mkdir(exist_ok=True)
    try:
        fcntl.lockf(
            os.open(RESULTS / ".lock", os.O_CREAT | os.O_WRONLY, 0o666),
            fcntl.LOCK_EX | fcntl.LOCK_NB,
        )
    except (BlockingIOError, PermissionError):
        raise InputError(
            "another run is using this folder; wait for it, or use another folder"
        ) from None


def start(plan: Plan, workflow: Any) -> None:
    for job in workflow.dag.needrun_jobs():
        for output in job.output:
            rescue(Path(output), plan.studies[job.wildcards.study].folder)
    plan.tidy()
    # Snakemake hands this path to a shell unquoted, so an environment under "My Documents" fails.
    sys.executable = shlex.quote(sys.executable)
    atexit.register(_report_full_disk)


def succeed(plan: Plan) -> None:
    summaries = [study.folder / "summary.txt" for study in plan.studies.values()]
    texts = [path.read_text("utf-8") for path in summaries if path.exists()]
    _say_last("\n".join(text.rstrip() + "\n" for text in texts), sys.stdout)


def fail(logs: list[str]) -> None:
    _say_last("".join(f"\nError: {cause}" for cause in causes(logs)) + "\n", sys.stderr)


def _report_full_disk() -> None:
    if shutil.disk_usage(RESULTS).free < _LOW_SPACE_BYTES:
        print(f"Error: {DISK_FULL}", file=sys.stderr)


def _say_last(text: str, stream: Any) -> None:
    """At exit, because Snakemake has more to say after its handlers."""
    stream.reconfigure(errors="replace")
    atexit.register(finish_printing, text, stream)
