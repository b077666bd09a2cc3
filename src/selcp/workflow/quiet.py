"""Running Snakemake with its log in a file, and a progress bar in its place.

This module is a logger plugin: Snakemake sends its events to `LogHandler`.
"""

import logging
import os
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from threading import Event, Thread
from typing import Any, ClassVar, TextIO

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent
from snakemake_interface_logger_plugins.registry import LoggerPluginRegistry
from tqdm import tqdm

from selcp.workflow import lifecycle
from selcp.workflow.plan import RESULTS

LOG = RESULTS / "run.log"
MOST_LINES = 20
_PLUGIN = "selcp"


class Progress:
    """What has happened in a run, with a bar on the screen if that is a terminal."""

    def __init__(self, screen: TextIO) -> None:
        self.events: set[LogEvent] = set()
        self.reader_has_left = False
        self._screen = screen
        self._running: dict[int, tuple[str, list[str]]] = {}
        self._bar: Any = None
        self._closed, self._clock = Event(), Thread(target=self._tick, daemon=True)

    def note(self, event: LogEvent, details: dict[str, Any]) -> None:
        self.events.add(event)
        if event == LogEvent.RUN_INFO and self._screen.isatty() and self._bar is None:
            layout = "{percentage:3.0f}%|{bar:20}| {n_fmt} of {total_fmt} steps, {elapsed}{postfix}"
            self._bar = tqdm(
                total=details["stats"]["total"], file=self._screen, leave=False, bar_format=layout
            )
            self._clock.start()
        if self._bar is None:
            return
        if event == LogEvent.JOB_INFO:
            self._running[details["jobid"]] = details["rule_name"], details["log"]
        elif event == LogEvent.JOB_FINISHED:
            self._running.pop(details["job_id"], None)
        elif event == LogEvent.PROGRESS:
            self._bar.n = details["done"]
        self._show()

    def close(self) -> None:
        if self._bar is not None:
            self._closed.set()
            self._clock.join()
            self._bar.close()

    def _tick(self) -> None:
        """A long step sends no event, and must not look stuck."""
        while not self._closed.wait(1):
            self._show()

    def _show(self) -> None:
        steps = (name + _share_done(logs) for name, logs in list(self._running.values()))
        self._bar.set_postfix_str(", ".join(dict.fromkeys(steps)))


def _share_done(logs: list[str]) -> str:
    try:
        noted = Path(logs[0]).read_text("utf-8", "replace").strip()
    except (IndexError, OSError):  # it has no log, or has not started
        return ""
    return f" {noted}" if re.fullmatch(r"\d+%", noted) else ""


class LogHandler(LogHandlerBase):
    """It only listens, so Snakemake still writes its usual log. `--quiet` hides nothing from it."""

    writes_to_stream = writes_to_file = has_formatter = needs_rulegraph = False
    has_filter = True
    progress: ClassVar[Progress]

    def emit(self, record: logging.LogRecord) -> None:
        if getattr(record, "exception", None) == BrokenPipeError.__name__:
            self.progress.reader_has_left = True
        if (event := getattr(record, "event", None)) and not self.common_settings.dryrun:
            self.progress.note(event, vars(record))


def quietly(snakemake: Callable[[list[str]], None], arguments: list[str]) -> None:
    """Runs Snakemake's `main`. If the workflow has no last word, the end of the log is shown."""
    LoggerPluginRegistry().register_plugin(_PLUGIN, sys.modules[__name__])
    RESULTS.mkdir(exist_ok=True)
    # Private, since an error can quote a cell. Appended to, since another run may be writing.
    log = os.open(LOG, os.O_CREAT | os.O_WRONLY | os.O_APPEND, 0o600)
    os.write(log, f"\n== selcp run, {time.strftime('%Y-%m-%d %H:%M:%S')}\n".encode())
    start, stderr = os.fstat(log).st_size, 2
    with os.fdopen(os.dup(stderr), "w") as screen:
        LogHandler.progress = progress = Progress(screen)
        os.dup2(log, stderr)  # the jobs write there too
        status: str | int | None = 1
        try:
            snakemake(_with_plugin(arguments))
        except SystemExit as ending:
            status = ending.code
            raise
        finally:
            sys.stderr.flush()
            os.dup2(screen.fileno(), stderr)
            progress.close()
            if not progress.reader_has_left:
                _conclude(progress.events, status, start)


def _with_plugin(arguments: list[str]) -> list[str]:
    """Only the last `--logger` counts, so ours joins any that the user names."""
    if "--logger" not in arguments:
        return [f"--logger={_PLUGIN}", *arguments]
    place = arguments.index("--logger") + 1
    return [*arguments[:place], _PLUGIN, *arguments[place:]]


def _conclude(events: set[LogEvent], status: str | int | None, start: int) -> None:
    if isinstance(status, str):  # Python prints it
        return
    if status and LogEvent.JOB_ERROR in events:
        print(f"The run failed. Its log is in {LOG}.", file=sys.stderr)
    elif status or LogEvent.WORKFLOW_STARTED not in events:
        with LOG.open(encoding="utf-8", errors="replace") as text:
            text.seek(start)
            sys.stderr.writelines(text.readlines()[-MOST_LINES:])
    elif LogEvent.RUN_INFO not in events:  # it comes with the first job
        print("Nothing to be done: the results are up to date.")
        lifecycle.succeed(lifecycle.OPENED[-1])
