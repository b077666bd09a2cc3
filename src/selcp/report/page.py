"""Rendering a study's findings: report.html, and the few lines that end a run."""

from pathlib import Path
from typing import Any

import yaml

from selcp.evaluation.tables.calls import calls_made
from selcp.evaluation.tables.patients import compared
from selcp.report import formats, manuscript, modelling
from selcp.report.comparators import Comparators
from selcp.report.findings import Findings
from selcp.report.in_words import in_words
from selcp.report.results import results_section
from selcp.report.site_findings import gain_and_cost, new_site_obstacle
from selcp.report.templating import fill, image
from selcp.report.tripod import checklist
from selcp.study.schema import Study


def render(found: Findings, figures: Path) -> str:
    return fill(
        "report.html",
        **_shared(found),
        images={path.stem: image(path.read_bytes()) for path in figures.glob("*.svg")},
        methods=manuscript.methods_section(found),
        results=results_section(found),
        coverage_intervals=manuscript.coverage_intervals(found),
        comparators=Comparators(found),
        gain_and_cost=gain_and_cost,
        new_site_obstacle=new_site_obstacle,
        checklist=checklist(found),
        compared=compared(found.study.conformal),
        pooled_calls=_pooled_calls(found),
        plain_tables=found.plain_tables,
        resolved=_resolved_study(found),
    )


def summary(found: Findings) -> str:
    return fill("summary.txt", **_shared(found))


def _shared(found: Findings) -> dict[str, Any]:
    worded = {
        name: in_words(found.tables[name], found.words)
        for name in found.tables.keys()
        & {"coefficients", "formula", "hazards_test", "baseline_by_part"}
    }
    return {
        "found": found,
        "study": found.study,
        "tables": found.tables | worded,
        "words": found.words,
        "modelling": modelling,
        "in_words": in_words,
        "groups": found.groups,
        "verdict": found.verdict,
        "wording": found.verdict.wording,
        "coverage": found.coverage,
        "answer": found.coverage.answer,
        "target": formats.level(found.coverage.target),
    }


def _pooled_calls(found: Findings) -> dict[str, dict[str, float]]:
    calls, coverage = found.study.calls, found.coverage
    if not (calls and coverage.is_pooled):
        return {}
    return {call: calls_made(coverage.pooled, call) for call in calls.by_call}


def _resolved_study(found: Findings) -> str:
    """A study file that repeats the run, with no default left to the reader."""
    settings = {key: value for key, value in found.settings.items() if key in Study.model_fields}
    settings["data"] = settings["data"] | {"features": found.layout.features}
    settings["variables"] = found.study.variables.model_dump(exclude_defaults=True)
    if "train" in settings["split"]:
        settings["split"] = settings["split"] | found.settings["drawn_parts"]
    stated = {
        key: _stated(value) if isinstance(value, dict) else value
        for key, value in _stated(settings).items()
    }
    return yaml.safe_dump(stated, sort_keys=False, allow_unicode=True, default_flow_style=None)


def _stated(block: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in block.items() if value not in (None, [], {})}
