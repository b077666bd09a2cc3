"""Running Snakemake with its log in a file, and a progress bar in its place."""

import logging
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from selcp.workflow import lifecycle
from selcp.workflow.plan import RESULTS

LOG = RESULTS / "run.log"
MOST_LINES = 20


class _Progress(logging.Handler):
    def __init__(self, screen: TextIO) -> None:
        super().__init__()
        self._screen = screen
        self._bar: Any = None

    def emit(self, record: logging.LogRecord) -> None:
        if str(getattr(record, "event", "")) != "progress":
            return
        if self._bar is None:
            from tqdm import tqdm

            layout = "{l_bar}{bar}| {n_fmt} of {total_fmt} steps, {elapsed}"
            self._bar = tqdm(
                total=vars(record)["total"],
                file=self._screen,
                leave=False,
                mininterval=0,
                bar_format=layout,
            )
        self._bar.update(vars(record)["done"] - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        super().close()


@contextmanager
def quietly() -> Iterator[None]:
    """Around Snakemake's `main`. If the workflow has no last word, the end of the log is shown."""
    RESULTS.mkdir(exist_ok=True)
    # Private, since an error can quote a cell. Appended to, since another run may be writing.
    log = os.open(LOG, os.O_CREAT | os.O_WRONLY | os.O_APPEND, 0o600)
    os.write(log, f"\n== selcp run, {time.strftime('%Y-%m-%d %H:%M:%S')}\n".encode())
    start, stderr = os.fstat(log).st_size, 2
    with os.fdopen(os.dup(stderr), "w") as screen:
        progress = _Progress(screen)
        lifecycle.WATCHERS.extend([progress] * screen.isatty())
        os.dup2(log, stderr)
        explained = False
        try:
            yield
        except SystemExit as ending:
            explained = isinstance(ending.code, str)
            raise
        finally:
            sys.stderr.flush()
            os.dup2(screen.fileno(), stderr)
            progress.close()
            if lifecycle.FAILED in lifecycle.ENDINGS:
                print(f"The run failed. Its log is in {LOG}.", file=sys.stderr)
            elif not (explained or lifecycle.ENDINGS):
                with LOG.open(encoding="utf-8", errors="replace") as text:
                    text.seek(start)
                    _end_with(text.readlines())


def _end_with(lines: list[str]) -> None:
    if idle := [line for line in lines if line.startswith("Nothing to be done")]:
        print(idle[0], end="")
        lifecycle.succeed(lifecycle.OPENED[-1])
    else:
        sys.stderr.writelines(lines[-MOST_LINES:])
