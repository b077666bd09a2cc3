"""Checking settings, and refusing combinations that have no guarantee or no meaning."""

from collections.abc import Iterator

import numpy as np
from pydantic import ValidationError

from selcp.errors import InputError
from selcp.names import find
from selcp.study import blocks
from selcp.study.schema import Settings, Study
from selcp.study.text import explain


def method_refusal(study: Study, method: str) -> str | None:
    conformal = study.conformal
    if study.numeric and method not in ("selective", "split"):
        return "needs classes, and without data.event the outcome is numeric"
    if method != "full":
        return None
    if not isinstance(study.model, blocks.KdeModel):
        return "needs model.kind: kde, the one model that need not be refitted for each patient"
    if conformal.delta:
        return "has no calibration set for conformal.delta to speak of"
    return "cannot be calibrated within subgroups" if conformal.within_subgroups else None


def score_refusal(study: Study, score: str) -> str | None:
    if study.numeric:
        return None if score == "residual" else "needs classes; a numeric outcome takes residual"
    if score == "residual":
        return "needs a numeric outcome"
    return "needs model.kind: kde" if score == "density" and study.kde_dimensions is None else None


def validate(settings: Settings) -> Study:
    """Each key alone."""
    try:
        return Study.model_validate(settings)
    except ValidationError as error:
        raise InputError(explain(error)) from None


def parse(settings: Settings) -> Study:
    """Each key, and then the keys together."""
    study = validate(settings)
    for problem in (*_outcome_problems(study), *_guarantee_problems(study), *_part_problems(study)):
        raise InputError(problem)
    if isinstance(study.model, blocks.SklearnModel):
        from selcp.estimators.lookup import build_estimator  # only these studies pay for sklearn

        build_estimator(study.model.estimator, study.model.params, study.numeric, study.seed)
    return study


def _outcome_problems(study: Study) -> Iterator[str]:
    no_event = "without data.event the outcome is numeric; name the event, or"
    if study.numeric and isinstance(study.model, blocks.KdeModel | blocks.LogisticModel):
        yield f"model.kind {study.model.kind} needs classes, and {no_event} use linear"
    if not study.numeric and isinstance(study.model, blocks.LinearModel):
        yield "model.kind linear needs a numeric outcome; remove data.event, or use logistic"
    if study.numeric:
        needs_event = {
            "a logistic risk": isinstance(study.risk, blocks.FittedRisk | blocks.PublishedRisk),
            "calls": study.calls,
            "split.test by label": study.test_counts,
            "model.columns": getattr(study.model, "columns", None),
            "conformal.smoothing": study.conformal.smoothing,
            "conformal.quantile": study.conformal.quantile != "exact",
        }
        for setting in (setting for setting, used in needs_event.items() if used):
            yield f"{setting} needs classes, and {no_event} remove it"
        try:
            study.selection.learn(np.zeros(1), None)
        except ValueError as error:
            yield f"selection.rule {study.selection.name} {error}"
    for method in study.conformal.methods:
        if reason := method_refusal(study, method):
            yield f"conformal.methods: {method} {reason}; take it out"
    for score in study.conformal.scores:
        if reason := score_refusal(study, score):
            yield f"conformal.scores: {score} {reason}; take it out"
    roles = study.roles
    inputs = [*(study.data.features or []), *roles.predictors, *roles.numbers, *study.subgroups]
    for key in ("outcome", "id"):
        if (name := getattr(study.data, key)) and find(name, inputs):
            yield f"data.{key} {name!r} is also a feature, score or subgroup; remove it there"


def _guarantee_problems(study: Study) -> Iterator[str]:
    conformal = study.conformal
    if conformal.delta and study.selection.basis in ("calibration", "batch"):
        yield (
            "conformal.delta has no guarantee with this selection, which moves with the "
            "calibration or test patients; use a threshold, tiers or a rule learnt on training rows"
        )
    cutoffs = {
        "conformal.delta": conformal.delta,
        "conformal.quantile: interpolated": conformal.quantile == "interpolated",
    }
    others = {"conformal.smoothing": conformal.smoothing, "split.test by label": study.test_counts}
    used = [setting for setting, value in (cutoffs | others).items() if value]
    if len(used) > 1 and used[0] in cutoffs:
        yield f"{used[0]} has no guarantee with {used[1]}, as it assumes plain ranks; remove one"
    if study.calls and study.test_counts:
        yield "calls have no guarantee under the label shift of split.test by label; give a total"
    if conformal.within_subgroups and not study.subgroups:
        yield "conformal.within_subgroups needs subgroups, such as subgroups: [sex]"


def _part_problems(study: Study) -> Iterator[str]:
    if study.risk_sign < 0 and study.selection.end == "low":
        yield "risk.direction: lower already selects the low values; remove selection.end"
    if study.replicates.count and not isinstance(study.split, blocks.DrawnParts):
        yield "replicates redraw the split, and this one is fixed; set replicates.count to 0"
    if study.needs_training and study.drawn_parts.train == 0:
        yield "split.train is 0, but the model, risk or rule is fitted on training rows; raise it"
    if study.data.features == [] and study.roles.uses_features:
        yield "data.features is empty, but the model or risk is fitted on it; list some columns"
    if study.pca and isinstance(study.model, blocks.ColumnModel):
        yield "pca has no use with model.kind: column; set pca: null"
