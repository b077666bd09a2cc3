"""Laying one set of settings over another."""

from typing import Any

from selcp.errors import InputError
from selcp.study import blocks
from selcp.study.forms import form_of
from selcp.study.refusals import method_refusal, score_refusal, validate
from selcp.study.schema import Settings

# Keys that exclude each other, so that giving one drops an inherited other.
_EXCLUSIVE = {
    "split": [{"train", "calibration", "folds"}, {"holdout", "from"}],
    "model": [{"column", "columns"}],
}


def override(base: Settings, changes: Settings) -> Settings:
    """Merge block by block. A block whose form changes is replaced."""
    merged = base | {key: _merged(key, base.get(key), given) for key, given in changes.items()}
    return _without_inapplicable(merged, changes) if changes else merged


def _merged(block: str, old: Any, given: Any) -> Any:
    if block in ("sweep", "compare") or not (isinstance(old, dict) and isinstance(given, dict)):
        return None if given == "null" else given  # --config leaves null as text
    if form_of(block, given) not in (None, form_of(block, old)):
        return given
    dropped = {key for keys in _EXCLUSIVE.get(block, []) if keys & set(given) for key in keys}
    return {key: value for key, value in old.items() if key not in dropped} | given


def _without_inapplicable(merged: Settings, changes: Settings) -> Settings:
    """Drop inherited settings that the changes rule out, such as `full` once the KDE is gone."""
    try:
        study = validate(merged)
    except InputError:
        return merged  # reported with its file name once every layer is in
    conformal = dict(merged.get("conformal") or {})
    for key, refusal in (("methods", method_refusal), ("scores", score_refusal)):
        if key in conformal and key not in (changes.get("conformal") or {}):
            context = study.outcome, study.conformal, study.model.has_densities
            usable = [name for name in getattr(study.conformal, key) if not refusal(*context, name)]
            conformal[key] = usable or conformal[key]
    merged = merged | {"conformal": conformal}
    if not isinstance(study.split, blocks.DrawnParts) and "replicates" not in changes:
        merged["replicates"] = None
    if not study.fits_model and "pca" not in changes:
        merged["pca"] = None
    return merged
