"""What a run must make, and the stamps that keep it from going stale.

Each step takes a stamp as an input: a small file of its settings and of the hashes of its data
and code, rewritten only when these change. Unlike Snakemake's own records, stamps live with the
results, so deleting `.snakemake/` loses nothing.
"""

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from selcp.evaluation.tables.base import Table
from selcp.evaluation.tables.registry import all_tables, tables_of
from selcp.files.access import denied, deny
from selcp.files.atomic import PARTIAL_PREFIX, atomically, remove, sha256_of
from selcp.study.load import Design
from selcp.study.schema import Study
from selcp.workflow.code import classes_in, code_digest, versions
from selcp.workflow.job import FAILURES, TABLE_PREFIX, Step
from selcp.workflow.safekeeping import refuse_overwriting, was_written
from selcp.workflow.steps import SETTINGS, as_json, settings_of
from selcp.workflow.table_steps import HELD_OUT, TableStep, table_files, table_path, table_steps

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
    *(f"{name}.parquet" for name in [*_STEPS, "tables/references"]),
    *(".settings/size.ok", "predictor", "model", "figures", "report.html", "summary.txt"),
]
# Each with the studies that have it.
_OPTIONAL: dict[str, Callable[["StudyPlan"], Any]] = {
    "replicates/summary.parquet": lambda plan: plan.study.replicates.count,
    "replicates/selected.parquet": lambda plan: plan.study.replicates.count,
    "sweep/summary.parquet": lambda plan: plan.study.sweep,
    HELD_OUT: lambda plan: any(step.inputs.get("held_out") for step in plan.table_steps.values()),
}
_BATCH = re.compile(
    r"((replicates|compare)/batches/|sweep/batches/[0-9a-f]{12}-)\d{6}-\d{6}\.parquet"
)


class StudyPlan:
    def __init__(self, design: Design, scripts: Path) -> None:
        study = design.study
        self.study: Study = study
        self.folder = RESULTS / study.name
        self._scripts, self._hash = scripts, cache(sha256_of)
        self.denied = denied(study.data.path, self.folder) if study.data.path else 0
        self.tables = tables_of(study)
        batches = [path.relative_to(self.folder) for path in self.comparison_batches]
        self.table_steps: dict[str, TableStep] = table_steps(study, batches)
        self.steps: dict[str, Step] = {}
        self.points: list[tuple[str, dict[str, Any], list[str]]] = []
        self.steps["clean"] = self._step("clean", study)
        for values, varied in design.sweep:
            point = _digest(json.dumps(as_json(settings_of(varied, "sweep"))))[:12]
            self.points.append((point, values, varied.caveats))
            self.steps[f"sweep/{point}"] = self._step("sweep", varied)
        self.steps |= {name: self._step(name, study) for name in SETTINGS if name != "sweep"}
        self.steps |= {name: self._table_step(step) for name, step in self.table_steps.items()}

    def _step(self, name: str, study: Study) -> Step:
        settings = settings_of(study, name)
        shown = self.tables if name == "write_report" else []
        stamp = self._stamp("replicate" if name == "sweep" else name, settings, shown)
        file = {"download": study.data.path, "clean": study.data.path}.get(name)
        if file := (
            getattr(study.split, "file", None) if name in ("sample_test", "compare") else file
        ):
            stamp["file"] = self._hash(file)  # a date can go backwards when a file is replaced
        if name in (
            "replicate",
            "sweep",
            "compare",
        ):  # lets `tidy` judge batches that this run leaves out
            stamp["cohort"] = _digest(self.steps["clean"].stamp)
        if name == "summarise_sweep":
            stamp["points"] = self.points
        return Step(settings, _as_text(stamp), self.denied, shown)

    def _table_step(self, step: TableStep) -> Step:
        settings = {key: getattr(self.study, key) for key in step.settings}
        stamp = self._stamp("tabulate", settings, step.tables) | {"inputs": step.inputs}
        return Step(settings, _as_text(stamp), self.denied, step.tables)

    def _stamp(self, script: str, settings: dict[str, Any], tables: list[Table]) -> dict[str, Any]:
        return {
            "parameters": as_json(settings),
            "script": f"{script}.py",
            "code": code_digest(self._scripts / f"{script}.py", classes_in((settings, tables))),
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
        spans = self._spans(self.study.replicates.count)
        return [self.folder / "replicates/batches" / f"{span}.parquet" for span in spans]

    @property
    def sweep_batches(self) -> list[Path]:
        spans = self._spans(max(1, self.study.replicates.count))
        points = dict.fromkeys(point for point, *_ in self.points)
        return [
            self.folder / "sweep/batches" / f"{p}-{span}.parquet" for p in points for span in spans
        ]

    @property
    def comparison_batches(self) -> list[Path]:
        spans = self._spans(max(1, self.study.replicates.count)) if self.study.compare else []
        return [self.folder / "compare/batches" / f"{span}.parquet" for span in spans]

    def _spans(self, count: int) -> list[str]:
        size = self.study.replicates.batch_size
        return [f"{start:06}-{min(start + size, count):06}" for start in range(0, count, size)]

    def optional(self, name: str) -> list[Path]:
        """The file, if this study has it."""
        return [self.folder / name] if _OPTIONAL[name](self) else []

    @property
    def targets(self) -> list[Path]:
        return [
            *(self.folder / name for name in _ALWAYS),
            *(
                self.folder / path
                for path in table_files(table.name for table in self.tables).values()
            ),
            *(path for name in _OPTIONAL for path in self.optional(name)),
            *self.replicate_batches,
            *self.sweep_batches,
            *self.comparison_batches,
        ]

    def tidy(self) -> None:
        """Remove what a killed run left, and results that this study no longer makes."""
        planned = set(self.targets)
        leftovers = list(self.folder.rglob(f"{PARTIAL_PREFIX}{'[0-9a-f]' * 8}-*"))
        unplanned = [
            path
            for path in self._possible
            if path not in planned and was_written(path, self.folder)
        ]
        for path in [*leftovers, *unplanned]:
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
        return list(filter(None, [self.study.data.path, getattr(self.study.split, "file", None)]))

    @property
    def outputs(self) -> list[Path]:
        """All that a run may write or remove."""
        fetched = [] if self.table == self.study.data.path else [self.table]
        return [*self.targets, *fetched, *self._possible]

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


@dataclass(frozen=True)
class TableRule:
    """A rule's outputs are fixed, so a step has a rule for each set of tables that studies have."""

    name: str
    step: str
    studies_pattern: str
    outputs: dict[str, str]


class Plan:
    """The studies of a run, and input functions for the rules."""

    def __init__(self, designs: list[Design], scripts: Path, workflow: Any) -> None:
        self._workflow = workflow
        self.studies = {design.study.name: StudyPlan(design, scripts) for design in designs}
        refuse_overwriting(
            (path for study in self.studies.values() for path in study.inputs),
            (path for study in self.studies.values() for path in study.outputs),
        )

    @property
    def names_pattern(self) -> str:
        return "|".join(map(re.escape, self.studies))

    @property
    def targets(self) -> list[str]:
        return [str(path) for study in self.studies.values() for path in study.targets]

    @property
    def table_rules(self) -> list[TableRule]:
        steps: dict[str, dict[tuple[str, ...], list[str]]] = {}
        for study, plan in self.studies.items():
            for name, step in plan.table_steps.items():
                tables = tuple(table.name for table in step.tables)
                steps.setdefault(name, {}).setdefault(tables, []).append(study)
        return [
            TableRule(
                step if number == 1 else f"{step}_{number}",
                step,
                "|".join(map(re.escape, studies)),
                {key: str(RESULTS / "{study}" / path) for key, path in table_files(tables).items()},
            )
            for step, variants in steps.items()
            for number, (tables, studies) in enumerate(variants.items(), 1)
        ]

    def table_inputs(self, step: str) -> Callable[[Any], dict[str, list[str]]]:
        def for_job(wildcards: Any) -> dict[str, list[str]]:
            study = self.studies[wildcards.study]
            inputs = study.table_steps[step].inputs
            return {name: [str(study.folder / path) for path in inputs[name]] for name in inputs}

        return for_job

    def tables(self, wildcards: Any) -> dict[str, str]:
        """An input function for all of a study's tables."""
        study = self.studies[wildcards.study]
        return {
            TABLE_PREFIX + table.name: str(study.folder / table_path(table.name))
            for table in study.tables
        }

    def files(self, choose: Callable[[StudyPlan], Any]) -> Callable[[Any], list[str]]:
        """An input function for the path, paths or None that `choose` picks for a job's study."""

        def for_job(wildcards: Any) -> list[str]:
            from snakemake.io import ancient

            study = self.studies[wildcards.study]
            chosen = choose(study) or []
            paths = chosen if isinstance(chosen, list) else [chosen]
            # A stamp holds the hash of a user's file, so its date must not count.
            return [ancient(str(path)) if path in study.inputs else str(path) for path in paths]

        return for_job

    def stamp(self, name: str) -> Callable[[Any], str]:
        def for_job(wildcards: Any) -> str:
            path = self.studies[wildcards.study].stamp_path(name.format(**wildcards))
            return str(self._stand_ins.get(path, path))

        return for_job

    @cached_property
    def _stand_ins(self) -> dict[Path, Path]:
        """Brings the stamps up to date. A run that only looks gets copies of those that would
        change instead, and leaves the results alone. Only now does Snakemake say which it is.
        """
        workflow, stand_ins = self._workflow, {}
        acts = workflow.execution_settings is not None and not workflow.dryrun
        for study in self.studies.values() if workflow.is_main_process else ():
            for path, text in study.stale_stamps().items():
                stand_ins[path] = path if acts else Path(self._scratch.name, path)
                with atomically(stand_ins[path]) as partial:
                    partial.write_bytes(text)
            if acts:
                study.restrict()
        workflow.iocache.clear()
        return stand_ins

    @cached_property
    def _scratch(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory(prefix="selcp-")

    def optional(self, name: str) -> Callable[[Any], list[str]]:
        return self.files(lambda study: study.optional(name))

    def step(self, name: str) -> Callable[[Any], Step]:
        return lambda wildcards: self.studies[wildcards.study].steps[name.format(**wildcards)]

    def tidy(self) -> None:
        remove(FAILURES)
        for study in self.studies.values():
            study.tidy()


def _as_text(stamp: dict[str, Any]) -> str:
    return json.dumps(stamp, indent=1, default=str)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
