"""What every script needs: its settings, its inputs, and outputs that are whole or absent."""

import errno
import json
import signal
import sys
import time
import traceback
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, cast

import pandas as pd

from selcp.errors import InputError
from selcp.files.access import deny_to_new_files
from selcp.files.atomic import atomically
from selcp.files.parquet import read_metadata, read_parquet, write_parquet
from selcp.startup import after_imports

if TYPE_CHECKING:
    from selcp.evaluation.tables.base import Table
    from selcp.study.schema import Study

FAILURES = Path("results/.failures")
TABLE_PREFIX = "table_"
"""Of an input that is a table, whose name may be that of another input."""
DISK_FULL = "the disk is full; free some space, then run the same command again"


@dataclass(frozen=True, repr=False)
class Step:
    """`stamp` is the text of the job's settings file: all that its result depends on.

    `denied` are the permissions that its outputs must lack, and `tables` those that it computes
    or shows.
    """

    settings: dict[str, Any]
    stamp: str
    denied: int
    tables: list["Table"]

    def __repr__(self) -> str:
        return json.dumps(json.loads(self.stamp)["parameters"], ensure_ascii=False)


class Job:
    def __init__(self, snakemake: Any, commits: ExitStack) -> None:
        step: Step = snakemake.params.step
        self.study = cast("Study", SimpleNamespace(**step.settings))
        self.stamp: dict[str, Any] = json.loads(step.stamp)
        self.tables, self.wildcards = step.tables, snakemake.wildcards
        self._snakemake, self._commits = snakemake, commits

    def paths(self, name: str) -> list[Path]:
        given = self._snakemake.input.get(name) or []
        return [Path(path) for path in ([given] if isinstance(given, str) else given)]

    def path(self, name: str) -> Path:
        return self.paths(name)[0]

    def optional_path(self, name: str) -> Path | None:
        return next(iter(self.paths(name)), None)

    def frame(self, name: str, **options: Any) -> pd.DataFrame:
        return read_parquet(self.path(name), **options)

    def optional_frame(self, name: str) -> pd.DataFrame | None:
        return self.frame(name) if self.paths(name) else None

    def has_table(self, name: str) -> bool:
        return bool(self.paths(TABLE_PREFIX + name))

    def table(self, name: str) -> pd.DataFrame:
        return self.frame(TABLE_PREFIX + name)

    def metadata(self, name: str) -> dict[str, Any]:
        return read_metadata(self.path(name))

    def output(self, name: str) -> Path:
        """Where to write. The output appears under its own name once the whole job succeeds."""
        return self._commits.enter_context(atomically(Path(self._snakemake.output[name])))

    def folder_of(self, name: str) -> Path:
        """As `output`, for the whole folder that holds it. Until then the old one stays."""
        return self._commits.enter_context(atomically(Path(self._snakemake.output[name]).parent))

    def parameters(self) -> dict[str, Any]:
        """The settings of this step and of every step that led to it."""
        found: dict[str, Any] = {}
        for name in self._snakemake.input.keys():  # noqa: SIM118 (iterating gives the values)
            if name != "table" and self.paths(name) and self.path(name).suffix == ".parquet":
                found |= self.metadata(name)["parameters"]
        return found | dict(self.stamp["parameters"])

    def write(self, name: str, frame: pd.DataFrame, **metadata: Any) -> None:
        about = {"parameters": self.parameters(), "versions": self.stamp["versions"]}
        write_parquet(frame, self.output(name), about | metadata)

    def with_caveats(self, table: pd.DataFrame) -> pd.DataFrame:
        caveats = self.study.caveats
        return table.assign(caveat=" ".join(caveats)) if caveats else table

    def replicates(self, what: str) -> Iterable[int]:
        """The numbers of this job's batch."""
        numbers = range(int(self.wildcards.start), int(self.wildcards.stop))
        return self.with_progress(numbers, f"{what} {numbers.start} to {numbers.stop - 1}")

    def with_progress(self, numbers: range, what: str) -> Iterator[int]:
        """A slow job shows a bar, and keeps the share that is done in its log for `selcp run`."""
        from tqdm import tqdm  # few steps need it

        title, log = f"{self.wildcards.study}: {what}", Path(self._snakemake.log[0])
        noted = time.monotonic()
        for done, number in enumerate(tqdm(numbers, title, delay=5, mininterval=5)):
            # A batch can't depend on check_size, or a new comparator would rerun every replicate.
            if (FAILURES / f"check_size-{self.wildcards.study}").exists():
                sys.exit("Stopped, since the study was refused.")
            if time.monotonic() > noted + 1:
                log.write_text(f"{done / len(numbers):.0%}\n", encoding="utf-8")
                noted = time.monotonic()
            yield number


@contextmanager
def running(script_globals: dict[str, Any]) -> Iterator[Job]:
    """Runs a script's body. A failure is left as one line, which the run prints last."""
    snakemake, started = script_globals["snakemake"], time.monotonic()
    after_imports()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so it tidies up
    log = Path(snakemake.log[0])
    deny_to_new_files(snakemake.params.step.denied)
    try:
        log.write_text("started\n", encoding="utf-8")
        with ExitStack() as commits:
            yield Job(snakemake, commits)
            # A job can outlive a killed run, or start on a cluster after the study was edited.
            if Path(snakemake.input.settings).read_text("utf-8") != snakemake.params.step.stamp:
                raise InputError("the study, data or code changed during the run; run it again")
        log.write_text(f"finished in {time.monotonic() - started:.1f} s\n", encoding="utf-8")
    except Exception as error:
        message = f"{snakemake.wildcards.study}: {_explain(error, log)}"
        with suppress(OSError):  # the disk may be full
            FAILURES.mkdir(exist_ok=True)
            (FAILURES / f"{log.stem}-{snakemake.wildcards.study}").write_text(
                message, encoding="utf-8"
            )
            log.write_text(traceback.format_exc(), encoding="utf-8")
        sys.exit(f"Error: {message}")


def _explain(error: Exception, log: Path) -> str:
    if isinstance(error, InputError):
        return " ".join(str(error).splitlines())
    if isinstance(error, MemoryError):
        return "out of memory; use fewer rows, fewer --cores or a larger machine"
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return DISK_FULL
    return f"unexpected {error!r}; please report it, with {log}"
