"""Rendering the findings: report.html, and the few lines that end a run."""

import math
from base64 import b64encode
from pathlib import Path
from typing import Any

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from selcp.evaluation.patient_tables import compared
from selcp.files.export import set_text
from selcp.report.findings import Findings
from selcp.report.manuscript import methods_paragraph
from selcp.study.schema import Study

MOST_PATIENT_ROWS = 2_000


def _percent(share: float, digits: int = 1) -> str:
    if math.isnan(share):
        return "–"
    text = f"{share:.{digits}%}"
    if 0 < share < 1 and float(text[:-1]) in (0, 100):  # "0%" would read as "never"
        return f"<{10**-digits:g}%" if share < 0.5 else f">{100 - 10**-digits:g}%"
    return text


def _number(value: float, digits: int = 3) -> str:
    if math.isnan(value):
        return "–"
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    return f"{value:.0f}" if abs(value) >= 10**digits else f"{value:#.{digits}g}".rstrip(".")


def _cell(value: Any, column: str) -> str:
    if column.endswith("_prediction") and not isinstance(value, str):
        return "–"
    if column.endswith("_set"):
        return str(set_text(value))
    if column.endswith(("_confidence", "_credibility")):
        return _percent(value, 0)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.4f}" if column in ("pc1", "pc2") else _number(value)
    return str(value)


def _environment(found: Findings) -> Environment:
    environment = Environment(
        loader=PackageLoader("selcp.report"),
        autoescape=select_autoescape(["html"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": _percent,
        "number": _number,
        "cell": _cell,
        "count": "{:,}".format,
    }
    environment.globals |= {
        "found": found,
        "study": found.study,
        "coverage": found.coverage,
        "answer": found.coverage.answer,
        "target": f"{100 * found.coverage.target:.4g}%",
    }
    return environment


def render(found: Findings, figures: Path) -> str:
    # As images, so that nothing inside a figure can act as part of the page.
    images = {
        path.stem: "data:image/svg+xml;base64," + b64encode(path.read_bytes()).decode()
        for path in figures.glob("*.svg")
    }
    environment = _environment(found)
    environment.globals |= {"images": images, "most_rows": MOST_PATIENT_ROWS}
    return environment.get_template("report.html").render(
        methods=methods_paragraph(found),
        compared=compared(found.study.conformal),
        resolved=_resolved_study(found),
    )


def _resolved_study(found: Findings) -> str:
    """A study file that repeats the run, with no default left to the reader."""
    settings = {key: value for key, value in found.settings.items() if key in Study.model_fields}
    settings["data"] = settings["data"] | {"features": found.layout.features}
    if "train" in settings["split"]:
        settings["split"] = settings["split"] | found.settings["drawn_parts"]
    stated = {
        key: _stated(value) if isinstance(value, dict) else value
        for key, value in _stated(settings).items()
    }
    return yaml.safe_dump(stated, sort_keys=False, allow_unicode=True, default_flow_style=None)


def _stated(block: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in block.items() if value not in (None, [], {})}


def summary(found: Findings) -> str:
    return _environment(found).get_template("summary.txt").render()
