"""Blocks that come in several forms, and which form a user's keys pick."""

from typing import Any

from selcp.conformal.rules import RULES
from selcp.learners.base import MODELS
from selcp.names import fold
from selcp.outcomes.base import OUTCOMES, kind_of
from selcp.settings import form_named, reject_unknown_keys, require_keys
from selcp.study import blocks

# In order of precedence: `column` with `holdout` is a holdout. The last is the default.
_BY_KEY: dict[str, dict[str, Any]] = {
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
    "model": ("kind", MODELS),
    "selection": ("rule", RULES),
}


def form_of(block: str, given: dict[str, Any]) -> Any:
    """The form that these keys pick; None if they fit any."""
    if block in _BY_NAME:
        key, forms = _BY_NAME[block]
        return forms.get(fold(str(given.get(key))))
    return next((form for key, form in _BY_KEY.get(block, {}).items() if key in given), None)


def build(block: str, given: Any) -> Any:
    """Validate a block as the form that it picks."""
    require_keys(given)
    if block == "model":
        return form_named(given, "kind", MODELS).model_validate(given)
    if block == "data":
        known = {key for kind in OUTCOMES.values() for key in kind.Keys.model_fields}
        reject_unknown_keys(given, sorted(known))
        form = kind_of(given).Keys
        unused = {key for key in known - set(form.model_fields) if given.get(key) is None}
        return form.model_validate({key: given[key] for key in given if key not in unused})
    if not (form := form_of(block, given)):
        *_, form = _BY_KEY[block].values()
        reject_unknown_keys(given, [*_BY_KEY[block], *form.model_fields])
    return form.model_validate(given)
