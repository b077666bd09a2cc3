"""The steps that compute a study's tables: what each reads, from what its tables declare."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from selcp.evaluation.tables.base import Source, Table
from selcp.evaluation.tables.registry import tables_of
from selcp.limits import SITE_FOLDS
from selcp.study.blocks import RandomSplit
from selcp.study.schema import Study
from selcp.workflow.steps import ANSWERING, VALIDATING

HELD_OUT = "fifths.parquet"
SITE_FOLDS_IN_A_JOB = 5
SITE_BATCHES = [
    Path(f"sites/batches/{start:06}-{start + SITE_FOLDS_IN_A_JOB:06}.parquet")
    for start in range(0, SITE_FOLDS, SITE_FOLDS_IN_A_JOB)
]
_SCORED = ["clean", "split", "components", "risk", "scores", "predictor"]
_FITTED = [*_SCORED, "calibration"]
# The inputs, and the settings, from which `GivenFiles` makes each source.
_SOURCES: dict[Source, tuple[list[str], list[str]]] = {
    "cohort": (["clean"], []),
    "excluded": (["excluded"], []),
    "components": (["components"], []),
    "scored": (_SCORED, []),
    "validation": (_SCORED, VALIDATING),
    "held_out": ([*_SCORED, "held_out"], VALIDATING),
    "model": (_FITTED, ANSWERING),
    "selected": (_FITTED, [*VALIDATING, *ANSWERING]),
    "chance": ([*_FITTED, "held_out"], [*VALIDATING, *ANSWERING]),
    "predictions": (["predictions"], []),
    "answers": (["clean", "predictions"], ["conformal"]),
    "own_coverage": (["clean", "predictions"], ["conformal", "subgroups"]),
    "best_coverage": (["clean", "predictions", "replicated"], ["conformal", "subgroups"]),
    "references": (["references"], []),
    "comparisons": (["comparisons"], []),
    "sites": ([*_FITTED, "sites"], [*ANSWERING, "certain_risk", "subgroups"]),
}


@dataclass(frozen=True)
class TableStep:
    """`inputs` are under the study's folder."""

    tables: list[Table]
    inputs: dict[str, list[Path]]
    settings: list[str]


def table_path(name: str, suffix: str = "parquet") -> Path:
    return Path("tables", f"{name}.{suffix}")


def table_files(names: Iterable[str]) -> dict[str, Path]:
    """By the names that a job has for them."""
    return {
        f"{name}_{suffix}": table_path(name, suffix)
        for name in names
        for suffix in ("parquet", "csv")
    }


def table_steps(
    study: Study, replicate_batches: list[Path], comparison_batches: list[Path]
) -> dict[str, TableStep]:
    tables = tables_of(study)
    can_hold_out = isinstance(study.split, RandomSplit)
    files = {
        "predictor": [Path("predictor")],
        "references": [table_path("references")],
        "held_out": [Path(HELD_OUT)] if can_hold_out else [],
        "replicated": [] if study.has_one_split else replicate_batches,
        "comparisons": comparison_batches,
        "sites": SITE_BATCHES,
    }
    steps = {}
    for step in dict.fromkeys(table.step for table in tables):
        own = [table for table in tables if table.step == step]
        sources = [_SOURCES[source] for table in own for source in table.reads]
        names = [name for inputs, _ in sources for name in inputs]
        settings = [key for _, keys in sources for key in keys]
        if "validated_on" in settings and study.validated_on == "held_out":
            names.append("held_out")
        inputs = {name: files.get(name, [Path(f"{name}.parquet")]) for name in names}
        settings += [key for table in own for key in (*table.settings, "report")]
        steps[step] = TableStep(own, inputs, list(dict.fromkeys(settings)))
    return steps
