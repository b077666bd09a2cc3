"""What a run must make, and the stamps that keep it from going stale.

Each step takes a stamp as an input: a small file of its settings and of the hashes of its data
and code, rewritten only when these change. Unlike Snakemake's own records, stamps live with the
results, so deleting `.snakemake/` loses nothing.
"""

import hashlib
import json
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from selcp.evaluation.tables.registry import all_tables, tables_of
from selcp.files.access import denied, deny
from selcp.files.atomic import PARTIAL_FILES, remove, sha256_of
from selcp.model.versions import versions
from selcp.study.load import SweptStudy
from selcp.study.schema import Study
from selcp.workflow.code import code_digest
from selcp.workflow.job import Step
from selcp.workflow.safekeeping import SAVED, was_written
from selcp.workflow.steps import CHECKED, SETTINGS, as_json, part_of, settings_of
from selcp.workflow.table_steps import HELD_OUT, SITE_BATCHES, TableStep, table_files, table_steps

RESULTS = Path("results")
_STEPS = [
    "clean",
    "excluded",
    "test",
    "split",
    "components",
    "risk",
    "scores",
    "calibration",
    "predictions",
]
_ALWAYS = [
    *(f"{name}.parquet" for name in [*_STEPS, "tables/references", "tables/verdict"]),
    "tables/verdict.csv",
    *(".settings/size.ok", "predictor", f"model/{SAVED}", "figures", "report.html", "summary.txt"),
]
# Each with the studies that have it.
_OPTIONAL: dict[str, Callable[["StudyPlan"], Any]] = {
    "replicates/summary.parquet": lambda plan: plan.study.replicates.count,
    "replicates/summary.csv": lambda plan: plan.study.replicates.count,
    "replicates/selected.parquet": lambda plan: plan.study.replicates.count,
    "sweep/summary.parquet": lambda plan: plan.study.sweep,
    HELD_OUT: lambda plan: any(step.inputs.get("held_out") for step in plan.table_steps.values()),
}
_BATCH = re.compile(
    r"((replicates|compare|sites)/batches/|sweep/batches/[0-9a-f]{12}-)\d{6}-\d{6}\.parquet"
)


class StudyPlan:
    def __init__(self, design: SweptStudy, scripts: Path) -> None:
        study = design.study
        self.study: Study = study
        self.folder = RESULTS / study.name
        self._scripts, self._hash = scripts, cache(sha256_of)
        self.denied = denied(study.data.path, self.folder) if study.data.path else 0
        self.tables = tables_of(study)
        self.drawn_tables = [table for table in self.tables if table.is_drawn]
        batches = (
            [path.relative_to(self.folder) for path in paths]
            for paths in (self.replicate_batches, self.comparison_batches)
        )
        self.table_steps: dict[str, TableStep] = table_steps(study, *batches)
        self.steps: dict[str, Step] = {}
        self.points: list[tuple[str, dict[str, Any], list[str]]] = []
        self._sweep = design.sweep
        self.steps["clean"] = self._step("clean", study)
        for values, varied in design.sweep:
            point = _digest(json.dumps(as_json(settings_of(varied, "sweep"))))[:12]
            self.points.append((point, values, varied.caveats))
            self.steps[f"sweep/{point}"] = self._step("sweep", varied)
        self.steps |= {name: self._step(name, study) for name in SETTINGS if name != "sweep"}
        self.steps |= {name: self._table_step(step) for name, step in self.table_steps.items()}

    def _step(self, name: str, study: Study) -> Step:
        settings = settings_of(study, name)
        if name == "check_size":
            settings["swept_studies"] = {
                json.dumps(values): part_of(varied, CHECKED) for values, varied in self._sweep
            }
        shown = self.tables if name == "write_report" else []
        stamp = self._stamp("replicate" if name == "sweep" else name, settings)
        if file := _users_file(name, study):
            stamp["file"] = self._hash(file)  # a date can go backwards when a file is replaced
        if name in ("replicate", "sweep", "compare"):
            # Lets `tidy` judge the batches that this run leaves out.
            stamp["cohort"] = _digest(self.steps["clean"].stamp)
        if name in ("draw", "write_report"):  # an input that is gone leaves no newer date
            optional = [file for file in _OPTIONAL if self.optional(file)]
            stamp["inputs"] = [*(table.name for table in shown or self.drawn_tables), *optional]
        if name == "summarise_sweep":
            stamp["points"] = self.points
        return Step(settings, _as_text(stamp), self.denied, shown)

    def _table_step(self, step: TableStep) -> Step:
        settings = {key: getattr(self.study, key) for key in step.settings}
        stamp = self._stamp("tabulate", settings) | {"inputs": step.inputs}
        return Step(settings, _as_text(stamp), self.denied, step.tables)

    def _stamp(self, script: str, settings: dict[str, Any]) -> dict[str, Any]:
        return {
            "parameters": as_json(settings),
            "script": f"{script}.py",
            "code": code_digest(self._scripts / f"{script}.py"),
            "versions": versions(),
        }

    def stamp_path(self, step: str) -> Path:
        return self.folder / ".settings" / f"{step}.json"

    def stale_stamps(self) -> dict[Path, bytes]:
        stamps = {self.stamp_path(name): step.stamp.encode() for name, step in self.steps.items()}
        return {
            path: text
            for path, text in stamps.items()
            if not path.exists() or path.read_bytes() != text
        }

    @property
    def table(self) -> Path:
        data = self.study.data
        if data.path and not (data.member or data.sha256):
            return data.path
        suffix = re.search(
            r"\.[A-Za-z0-9]{1,8}$", data.member or str(data.url or data.path).split("?")[0]
        )
        return self.folder / "source" / f"table{suffix[0] if suffix else '.txt'}"

    @property
    def replicate_batches(self) -> list[Path]:
        return self._batches("replicates/batches/") if self.study.replicates.count else []

    @property
    def sweep_batches(self) -> list[Path]:
        points = dict.fromkeys(point for point, *_ in self.points)
        return [path for point in points for path in self._batches(f"sweep/batches/{point}-")]

    @property
    def comparison_batches(self) -> list[Path]:
        return self._batches("compare/batches/") if self.study.compare else []

    def _batches(self, prefix: str) -> list[Path]:
        """With no replicates, a sweep or a comparison still has one split."""
        count, size = max(1, self.study.replicates.count), self.study.replicates.batch_size
        return [
            self.folder / f"{prefix}{start:06}-{min(start + size, count):06}.parquet"
            for start in range(0, count, size)
        ]

    def optional(self, name: str) -> list[Path]:
        """The file, if this study has it."""
        return [self.folder / name] if _OPTIONAL[name](self) else []

    @property
    def targets(self) -> list[Path]:
        tables = table_files(table.name for table in self.tables).values()
        sites = SITE_BATCHES if self.study.data.site else []
        return [
            *map(self.folder.joinpath, _ALWAYS),
            *map(self.folder.joinpath, [*tables, *sites]),
            *(path for name in _OPTIONAL for path in self.optional(name)),
            *self.replicate_batches,
            *self.sweep_batches,
            *self.comparison_batches,
        ]

    def remove_partial_files(self) -> None:
        """Those that a killed run left."""
        for path in list(self.folder.rglob(PARTIAL_FILES)):
            remove(path)

    def tidy(self) -> None:
        """Remove the results that this study no longer makes."""
        planned = set(self.targets)
        # Before any is removed, since a table's CSV is known by its Parquet file.
        for path in [p for p in self._possible if p not in planned and was_written(p, self.folder)]:
            remove(path)
        for path in self.folder.glob("*/batches/*-*.parquet"):
            is_batch = _BATCH.fullmatch(path.relative_to(self.folder).as_posix())
            if is_batch and path not in planned and not self._is_worth_keeping(path):
                remove(path)

    def restrict(self) -> None:
        """An input can be made private after its results were written."""
        for path in [*self.outputs, *(self.folder / name for name in ("models", "logs"))]:
            deny(self.denied, path)

    @property
    def inputs(self) -> list[Path]:
        return list(filter(None, [self.study.data.path, self.study.split_file]))

    @property
    def outputs(self) -> list[Path]:
        """All that a run may write or remove."""
        fetched = [] if self.table == self.study.data.path else [self.table]
        return [*self.targets, self.folder / "model", *fetched, *self._possible]

    @property
    def _possible(self) -> list[Path]:
        """The results that only some studies have, and the tables."""
        paths = [*map(Path, _OPTIONAL), *table_files(all_tables()).values()]
        return [self.folder / path for path in paths]

    def _is_worth_keeping(self, batch: Path) -> bool:
        """A current batch past the count: lowering the count for a quick look loses no work."""
        *point, start, _ = batch.stem.split("-")
        step = f"sweep/{point[0]}" if point else batch.parents[1].name.removesuffix("s")
        return (
            step in self.steps
            and int(start) >= max(len(point), self.study.replicates.count)
            and batch.stat().st_mtime > self.stamp_path(step).stat().st_mtime
        )


def _users_file(step: str, study: Study) -> Path | None:
    if step in ("sample_test", "compare"):
        return study.split_file
    return study.data.path if step in ("download", "clean") else None


def _as_text(stamp: dict[str, Any]) -> str:
    return json.dumps(stamp, indent=1, default=str)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
