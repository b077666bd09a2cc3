"""What the rules ask for: each job's inputs, stamp and settings, from the plans of the studies."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from snakemake.io import ancient

from selcp.files.atomic import atomically, remove
from selcp.study.load import SweptStudy
from selcp.workflow.job import FAILURES, TABLE_PREFIX, Step
from selcp.workflow.plan import RESULTS, StudyPlan
from selcp.workflow.safekeeping import SAVED, refuse_overwriting
from selcp.workflow.table_steps import table_files, table_path


@dataclass(frozen=True)
class TableRule:
    """A rule's outputs are fixed, so a step has a rule for each set of tables that studies have."""

    name: str
    step: str
    studies_pattern: str
    outputs: dict[str, str]


class Plan:
    """The studies of a run, and input functions for the rules."""

    def __init__(self, designs: list[SweptStudy], scripts: Path, workflow: Any) -> None:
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
    def model_targets(self) -> dict[str, str]:
        """Each model's folder, as a user may type it, and the output that stands for it."""
        folders = [study.folder / "model" for study in self.studies.values()]
        return {f"{path}{end}": str(path / SAVED) for path in folders for end in ("", "/")}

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

    def tables(self, wildcards: Any, drawn: bool = False) -> dict[str, str]:
        """An input function for all of a study's tables, or for those that are drawn."""
        study = self.studies[wildcards.study]
        return {
            TABLE_PREFIX + table.name: str(study.folder / table_path(table.name))
            for table in (study.drawn_tables if drawn else study.tables)
        }

    def files(self, choose: Callable[[StudyPlan], Any]) -> Callable[[Any], list[str]]:
        """An input function for the path, paths or None that `choose` picks for a job's study."""

        def for_job(wildcards: Any) -> list[str]:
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
                study.remove_partial_files()
                study.restrict()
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
