"""Blocks that come in several forms, and which form a user's keys pick."""

from dataclasses import fields
from typing import Any

from selcp.names import fold, suggestion
from selcp.settings import reject_unknown_keys
from selcp.stats.rules import RULES
from selcp.study import blocks

_MODELS: dict[str, type] = {
    "kde": blocks.KdeModel,
    "logistic": blocks.LogisticModel,
    "linear": blocks.LinearModel,
    "sklearn": blocks.SklearnModel,
    "column": blocks.ColumnModel,
}
# In order of precedence: `column` with `holdout` is a holdout.
_BY_KEY: dict[str, dict[str, type]] = {
    "split": {
        "file": blocks.FileSplit,
        "holdout": blocks.HoldoutSplit,
        "from": blocks.HoldoutSplit,
        "column": blocks.ColumnSplit,
        "test": blocks.RandomSplit,
    },
    "risk": {
        "coefficients": blocks.PublishedRisk,
        "intercept": blocks.PublishedRisk,
        "column": blocks.ColumnRisk,
        "source": blocks.ModelRisk,
        "predictors": blocks.FittedRisk,
    },
}
_BY_NAME: dict[str, tuple[str, dict[str, Any]]] = {
    "model": ("kind", _MODELS),
    "selection": ("rule", RULES),
}


def form_of(block: str, given: dict[str, Any]) -> type | None:
    """The form that these keys pick; None if they fit any."""
    if block in _BY_NAME:
        key, forms = _BY_NAME[block]
        return forms.get(fold(str(given.get(key))))
    return next((form for key, form in _BY_KEY.get(block, {}).items() if key in given), None)


def build(block: str, given: Any) -> Any:
    """Validate a block as the form that it picks."""
    if not isinstance(given, dict):
        raise ValueError(f"should hold keys and values, not {given!r}; see docs/study-file.md")
    form: Any = form_of(block, given)
    if form is None and block in _BY_NAME:
        key, forms = _BY_NAME[block]
        raise ValueError(
            f"has no {key} {given.get(key)!r}; {suggestion(str(given.get(key)), forms)}"
        )
    if form is None:
        reject_unknown_keys(given, [*_BY_KEY[block], *_loose_keys(block)])
        form = blocks.RandomSplit if block == "split" else blocks.FittedRisk
    if block != "selection":
        return form.model_validate(given)
    reject_unknown_keys(given, ["rule", *(item.name for item in fields(form))])
    return form(**{key: value for key, value in given.items() if key != "rule"})


def _loose_keys(block: str) -> list[str]:
    return ["train", "calibration"] if block == "split" else ["penalty"]
