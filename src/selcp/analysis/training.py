"""Fitting the predictor, and scoring the cohort with it."""

from typing import Any

import numpy as np

from selcp.analysis.cohort import TEST, Cohort
from selcp.analysis.linear import fit_least_squares, fit_logistic
from selcp.analysis.predictors import Columns, Kde, Linear, Predictor, Sklearn, blaming
from selcp.analysis.splitting import Split, training_rows
from selcp.errors import InputError
from selcp.names import find, listing, one_for_each
from selcp.stats.arrays import Floats
from selcp.stats.kde import ClassDensities, choose_bandwidth
from selcp.stats.scores import Scores
from selcp.study import blocks

FOLDS = 5


def fit_and_score(
    matrix: Floats,
    cohort: Cohort,
    split: Split,
    settings: blocks.Model,
    training_scores: str,
    seed: int,
) -> tuple[Predictor, Scores]:
    """Training rows are left NaN, scored by the fit, or scored by fits that held them out."""
    predictor = _fit(matrix, cohort, split, settings, seed)
    if training_scores == "fitted":
        return predictor, predictor.scores(matrix, cohort)
    passes = [(predictor, ~split.train)]
    if training_scores == "held_out":
        patients = np.unique(cohort.patients[split.train])
        fold = np.searchsorted(patients, cohort.patients) % FOLDS
        for number in range(min(FOLDS, len(patients))):
            held_out = split.train & (fold == number)
            rest = Split(np.where(held_out, TEST, split.parts), split.counted)
            training_rows(rest)
            passes.append((_fit(matrix, cohort, rest, settings, seed), held_out))
    scores: Scores = {}
    for scorer, rows in passes:
        for name, values in scorer.scores(matrix[rows], cohort.take(rows)).items():
            if name not in scores:
                scores[name] = np.full((len(cohort), *values.shape[1:]), np.nan)
            scores[name][rows] = values
    return predictor, scores


def _fit(
    matrix: Floats, cohort: Cohort, split: Split, settings: blocks.Model, seed: int
) -> Predictor:
    classes = cohort.layout.classes
    if isinstance(settings, blocks.ColumnModel):
        return Columns([cohort.name(name) for name in _columns_in_class_order(settings, classes)])
    points, outcomes = matrix[split.train], cohort.outcomes[split.train]
    if isinstance(settings, blocks.KdeModel):
        width = settings.bandwidth
        if width == "cv":  # one row each, as a patient's other rows are near copies
            once = split.train & split.counted
            width = choose_bandwidth(matrix[once], cohort.outcomes[once])
        return Kde(ClassDensities(points, outcomes, len(classes), width, settings.scaling))
    if isinstance(settings, blocks.LinearModel):
        return Linear(fit_least_squares(points, outcomes).tolist())
    if isinstance(settings, blocks.LogisticModel) or (classes and not np.ptp(outcomes)):
        penalty = getattr(settings, "penalty", 1.0)
        return Linear(fit_logistic(points, outcomes, len(classes), penalty).tolist())
    from selcp.estimators.lookup import build_estimator

    estimator = build_estimator(
        settings.estimator, _with_class_codes(settings.params, classes), not classes, seed
    )
    with blaming(estimator):
        return Sklearn(estimator.fit(points, outcomes), len(classes))


def _columns_in_class_order(settings: blocks.ColumnModel, classes: list[str]) -> list[str]:
    if settings.column and len(classes) <= 2:
        return [settings.column]
    columns = one_for_each(classes, settings.columns or {})
    if columns is None:
        raise InputError(f"model.columns needs a probability column for each of {listing(classes)}")
    return columns


def _with_class_codes(params: dict[str, Any], classes: list[str]) -> dict[str, Any]:
    """Users weigh classes by name, and the estimator sees their codes."""
    weights = params.get("class_weight")
    if not isinstance(weights, dict):
        return params
    names = {key: find(str(key), classes) for key in weights}
    if None in names.values():
        raise InputError(f"model.params.class_weight takes the names {listing(classes)}")
    return params | {
        "class_weight": {classes.index(str(names[key])): weights[key] for key in weights}
    }
