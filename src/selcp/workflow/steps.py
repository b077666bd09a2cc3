"""Which settings each step reads.

A script sees only the settings listed for it, so it cannot depend on one whose change would not
rerun it. Names are attributes of `Study`, derived ones included. A step that computes tables reads
what those declare.
"""

from types import SimpleNamespace
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from selcp.conformal.policy import Conformal
from selcp.conformal.rules import Rule
from selcp.study.schema import Study

ANSWERING = ["seed", "rule", "conformal", "strata", "test_counts", "calls", "risk_sign"]
_ENCODING = ["pca", "fits_model", "design"]
_FITTING = [
    *(*ANSWERING, *_ENCODING, "drawn_parts", "model", "training_scores"),
    *("risk", "holds_out_risk", "censoring"),
]
_REPLICATING = [*_FITTING, "replicate_choice", "subgroups"]
# What is read of each study in a setting that holds several.
_OF_VARIANTS = {
    "compared_studies": [*_FITTING, "replicate_choice", "features"],
    "site_studies": [*_FITTING, "replicate_choice", "needs_training"],
}
CHECKED = [*_ENCODING, "model", "features", "seed", "test_choice", "drawn_parts"]
"""What `check_size` reads of each comparator, and of each point of a sweep."""
VALIDATING = ["risk_sign", "certain_risk", "validated_on"]
SETTINGS = {
    "download": ["source"],
    "clean": ["data", "roles", "column_split"],
    "check_size": [
        *("methods", "model", "pca", "calls", "assumed_probability", "rule", "percent_risk"),
        *("sites_needed", "replicate_choice", "drawn_parts", "needs_training", "seed"),
        *(*_ENCODING, "risk", "test_choice", "compare", "compared_studies", "imputes", "variables"),
    ],
    "sample_test": ["seed", "test_choice"],
    "split": ["seed", "drawn_parts"],
    "pca": _ENCODING,
    "fit_risk": ["seed", "risk", "holds_out_risk"],
    "fit_model": ["seed", "model", "training_scores", *_ENCODING],
    "calibrate": ["seed", "strata", "censoring"],
    "predict": [*ANSWERING, "caveats", "keeps_nobody_back", "variables"],
    "save_model": [
        *(*ANSWERING, "caveats", "data", "roles", "certain_risk", "variables", "subgroups"),
    ],
    "hold_out": [*_FITTING, "test_choice"],
    "replicate": _REPLICATING,
    "summarise": ["replicates", "caveats", "report"],
    "sweep": _REPLICATING,
    "summarise_sweep": ["replicates", "report"],
    "compare": [
        *("compare", "compared_studies", "seed", "imputes"),
        *("has_one_split", "thresholds_between_percents"),
    ],
    "hold_out_sites": ["site_studies", "seed"],
    "draw": [
        *ANSWERING,
        "caveats",
        "subgroups",
        "report",
        "variables",
        "data",
        "model",
        "drawn_parts",
        "risk_is_the_predictors",
        "certain_risk",
    ],
    "write_report": [
        *(key for key in Study.model_fields if key != "also_run"),
        "rule",
        "caveats",
        "drawn_parts",
        "column_split",
        "keeps_nobody_back",
        "risk_is_the_predictors",
        "has_one_split",
        "compared_models",
        "site_studies",
        *VALIDATING,
    ],
}


def settings_of(study: Study, step: str) -> dict[str, Any]:
    settings = {key: getattr(study, key) for key in SETTINGS[step]}
    if step == "predict" and study.keeps_nobody_back:  # it fits again, to hold each patient out
        settings |= {key: getattr(study, key) for key in SETTINGS["hold_out"]}
    if step == "hold_out":  # it makes no sets, so their settings must not rerun it
        score = study.outcome.Answers.score_names(False)[0]
        conformal = Conformal(
            methods=["selective"], scores=[score], censoring=study.conformal.censoring
        )
        settings |= {"conformal": conformal, "calls": None, "test_counts": None}
    for variants in settings.keys() & _OF_VARIANTS.keys():
        keys = CHECKED if step == "check_size" else _OF_VARIANTS[variants]
        settings[variants] = {
            name: part_of(variant, keys) for name, variant in settings[variants].items()
        }
    return settings


def part_of(study: Study, keys: list[str]) -> SimpleNamespace:
    return SimpleNamespace(**{key: getattr(study, key) for key in keys})


def as_json(value: Any) -> Any:
    if isinstance(value, dict | SimpleNamespace):
        items = value.items() if isinstance(value, dict) else vars(value).items()
        return {key: as_json(item) for key, item in items}
    if isinstance(value, BaseModel):  # unlike the function below, this builds a deferred model
        return value.model_dump(mode="json")
    return to_jsonable_python(value.settings() if isinstance(value, Rule) else value)
