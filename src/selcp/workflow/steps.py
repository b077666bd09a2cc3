"""Which settings each step reads.

A script sees only the settings listed for it, so it cannot depend on one whose change would not
rerun it. Names are attributes of `Study`, derived ones included.
"""

from typing import Any

from pydantic_core import to_jsonable_python

from selcp.conformal.rules import Rule
from selcp.study.schema import Study

_ANSWERING = ["seed", "rule", "conformal", "strata", "test_counts", "calls", "risk_sign"]
_REPLICATING = [
    *_ANSWERING,
    *("test_choice", "drawn_parts", "pca", "fits_model", "model", "risk", "training_scores"),
    "subgroups",
]
SETTINGS = {
    "download": ["source"],
    "clean": ["data", "roles", "column_split"],
    "check_size": ["methods", "model", "pca", "calls", "assumed_probability"],
    "sample_test": ["seed", "test_choice"],
    "split": ["seed", "drawn_parts"],
    "pca": ["pca", "fits_model"],
    "fit_risk": ["risk"],
    "fit_model": ["seed", "model", "training_scores"],
    "calibrate": ["seed", "strata"],
    "predict": [*_ANSWERING, "caveats"],
    "save_model": [*_ANSWERING, "caveats", "data", "roles"],
    "tabulate": ["conformal", "calls", "subgroups", "caveats"],
    "assess_risk": ["risk_sign", "certain_risk"],
    "replicate": _REPLICATING,
    "summarise": ["replicates", "caveats"],
    "sweep": _REPLICATING,
    "summarise_sweep": ["replicates", "caveats"],
    "draw": [*_ANSWERING, "caveats", "subgroups", "report", "column_split"],
    "write_report": [
        *(key for key in Study.model_fields if key != "also_run"),
        "rule",
        "caveats",
        "drawn_parts",
        "column_split",
    ],
}


def settings_of(study: Study, step: str) -> dict[str, Any]:
    return {key: getattr(study, key) for key in SETTINGS[step]}


def as_json(settings: dict[str, Any]) -> dict[str, Any]:
    return {
        key: to_jsonable_python(value.settings() if isinstance(value, Rule) else value)
        for key, value in settings.items()
    }
