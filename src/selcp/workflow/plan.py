"""What a run must make, and the stamps that keep it from going stale.

Each step takes a stamp as an input: a small file of its settings and of the hashes of its data
and code, rewritten only when these change. Unlike Snakemake's own records, stamps live with the
results, so deleting `.snakemake/` loses nothing.
"""

import hashlib
import json
import re
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from selcp.files.access import denied, deny
from selcp.files.atomic import PARTIAL_PREFIX, atomically, remove, sha256_of
from selcp.study.load import Design
from selcp.study.schema import Study
from selcp.workflow.code import code_digest, versions
from selcp.workflow.job import FAILURES, Step
from selcp.workflow.safekeeping import refuse_overwriting, was_written
from selcp.workflow.steps import SETTINGS, as_json, settings_of

RESULTS = Path("results")
_TABLES = [
    *("coverage", "table1", "table2", "risk_model", "risk_curves", "coefficients", "baseline"),
    *("thresholds", "incidence"),
]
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
    *(f"tables/{name}.{suffix}" for name in _TABLES for suffix in ("parquet", "csv")),
    *(".settings/size.ok", "predictor", "model", "figures", "report.html", "summary.txt"),
]
# Each with the studies that have it.
_OPTIONAL: dict[str, Callable[[Study], Any]] = {
    "replicates/summary.parquet": lambda study: study.replicates.count,
    "replicates/selected.parquet": lambda study: study.replicates.count,
    "sweep/summary.parquet": lambda study: study.sweep,
    "fifths.parquet": lambda study: study.validated_on == "held_out",
    "tables/subgroups.parquet": lambda study: study.subgroups,
    "tables/subgroups.csv": lambda study: study.subgroups,
    "tables/comparison.parquet": lambda study: study.compare,
    "tables/comparison.csv": lambda study: study.compare,
}
_BATCH = re.compile(
    r"((replicates|compare)/batches/|sweep/batches/[0-9a-f]{12}-)\d{6}-\d{6}\.parquet"
)


class StudyPlan:
    def __init__(self, design: Design, scripts: Path) -> None:
        self.study = study = design.study
        self.folder = RESULTS / study.name
        self._scripts, self._hash = scripts, cache(sha256_of)
        self.denied = denied(study.data.path, self.folder) if study.data.path else 0
        self.steps: dict[str, Step] = {}
        self.points: list[tuple[str, dict[str, Any], list[str]]] = []
        self.steps["clean"] = self._step("clean", study)
        for values, varied in design.sweep:
            point = _digest(json.dumps(as_json(settings_of(varied, "sweep"))))[:12]
            self.points.append((point, values, varied.caveats))
            self.steps[f"sweep/{point}"] = self._step("sweep", varied)
        self.steps |= {name: self._step(name, study) for name in SETTINGS if name != "sweep"}

    def _step(self, name: str, study: Study) -> Step:
        settings = settings_of(study, name)
        stamp: dict[str, Any] = {
            "parameters": as_json(settings),
            "code": code_digest(self._scripts / f"{'replicate' if name == 'sweep' else name}.py"),
            "versions": versions(),
        }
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
        return Step(settings, json.dumps(stamp, indent=1, default=str), self.denied)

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
        return [self.folder / name] if _OPTIONAL[name](self.study) else []

    @property
    def targets(self) -> list[Path]:
        return [
            *(self.folder / name for name in _ALWAYS),
            *(path for name in _OPTIONAL for path in self.optional(name)),
            *self.replicate_batches,
            *self.sweep_batches,
            *self.comparison_batches,
        ]

    def tidy(self) -> None:
        """Remove what a killed run left, and results that this study no longer makes."""
        planned = set(self.targets)
        leftovers = list(self.folder.rglob(f"{PARTIAL_PREFIX}{'[0-9a-f]' * 8}-*"))
        optional = [
            path for name in _OPTIONAL if was_written(path := self.folder / name, self.folder)
        ]
        for path in [*leftovers, *optional]:
            if path not in planned:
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
        return [*self.targets, *fetched, *(self.folder / name for name in _OPTIONAL)]

    def _is_worth_keeping(self, batch: Path) -> bool:
        """A current batch past the count: lowering the count for a quick look loses no work."""
        *point, start, _ = batch.stem.split("-")
        step = f"sweep/{point[0]}" if point else batch.parents[1].name.removesuffix("s")
        return (
            step in self.steps
            and int(start) >= max(len(point), self.study.replicates.count)
            and batch.stat().st_mtime > self.stamp_path(step).stat().st_mtime
        )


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


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
