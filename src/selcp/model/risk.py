"""The risk by which patients are selected: a logistic formula, a column, or the model's own."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from selcp.cohort.cohort import Cohort
from selcp.cohort.splitting import Split, held_out_folds, training_rows
from selcp.conformal.scores import Scores
from selcp.errors import InputError
from selcp.files.parquet import read_metadata, read_parquet
from selcp.learners.base import Predictor
from selcp.learners.logistic import LogisticModel
from selcp.model.encoding import NO_INPUTS, Encoder, fit_encoder, typical_value
from selcp.model.fitting import fit_predictor
from selcp.model.joint import FOR_NEW_PATIENTS, Effort, fit_joint
from selcp.model.plausible import central, plausible_variants
from selcp.model.update import RiskUpdate
from selcp.numerics.arrays import Floats, project, settle
from selcp.numerics.logits import probability
from selcp.outcomes.classes import Classes
from selcp.study import blocks
from selcp.study.schema import Study


@dataclass(frozen=True)
class RiskModel:
    """With `encoder`, a formula on the columns' own scale; else `column`; else the predictor's.

    A scorer applies any `update` to that.
    """

    encoder: Encoder | None = None
    intercept: float = 0.0
    coefficients: list[float] = field(default_factory=list)
    column: str | None = None
    update: RiskUpdate | None = None

    def risk(self, cohort: Cohort, scores: Scores) -> Floats:
        if self.encoder:
            linear = project(self.encoder.transform(cohort), np.array(self.coefficients)[:, None])
            # Settled, so that a formula that adds up to exactly 0 gives exactly 0.5.
            typical = probability(settle(self.intercept + linear[:, 0]))
            mean = self.over_plausible_values(cohort)[0]
            return np.where(np.isnan(mean), typical, mean)
        return cohort[self.column] if self.column else cohort.outcome.answers.own_risk(scores)

    def over_plausible_values(self, cohort: Cohort) -> Floats:
        """The formula's mean, low and high risk of each patient whose gaps are drawn, or NaN."""
        found = np.full((3, len(cohort)), np.nan)
        for rows, variants in plausible_variants(self.encoder or NO_INPUTS, cohort):
            odds = variants.odds(np.array([self.intercept]), np.c_[self.coefficients])[0]
            risks = odds / (1 + odds)
            found[:, rows] = settle(risks.mean(axis=1)), *central(risks)
        return found


def fit_and_rate(
    study: Study,
    cohort: Cohort,
    split: Split,
    scores: Scores,
    seed: int,
    effort: Effort = FOR_NEW_PATIENTS,
) -> tuple[RiskModel, Floats]:
    """The model, and every row's risk. Rows that must be held out get theirs from other folds."""
    model = _fit_risk(cohort, split, study.risk, seed, effort)
    risk = model.risk(cohort, scores)
    if model.encoder and (split.folds is not None or study.holds_out_risk):
        for rows in held_out_folds(cohort, split, seed):
            others = _fit_risk(cohort, split.without(rows), study.risk, seed, effort.in_a_fold)
            risk[rows] = others.risk(cohort.take(rows), {})
    return model, risk


def fit_formula(
    settings: blocks.FittedRisk, cohort: Cohort, split: Split, seed: int, effort: Effort
) -> tuple[Encoder, Predictor, Cohort]:
    """A logistic regression on standardised terms, and the cohort of two classes that it is of."""
    outcome = cohort.outcome
    others = [name for label, name in enumerate(outcome.classes) if label not in outcome.events]
    layout = replace(cohort.layout, outcome=Classes([" or ".join(others), outcome.event_name], [1]))
    binary = replace(cohort, layout=layout, outcomes=cohort.is_event.astype(np.int64))
    encoder = fit_encoder(binary, settings.predictors or layout.features, split, effort)
    kind = LogisticModel(penalty=settings.penalty)
    return *fit_predictor(kind, encoder, binary, split, seed), binary


def _fit_risk(
    cohort: Cohort, split: Split, settings: blocks.Risk, seed: int, effort: Effort
) -> RiskModel:
    check_risk(cohort, settings)
    if isinstance(settings, blocks.ModelRisk):
        return RiskModel()
    if isinstance(settings, blocks.ColumnRisk):
        return RiskModel(column=cohort.name(settings.column))
    if isinstance(settings, blocks.PublishedRisk):
        return _published(cohort, split, settings, effort)
    encoder, predictor, binary = fit_formula(settings, cohort, split, seed, effort)
    log_odds = predictor.formulas(binary.outcome)[0].coefficients
    slopes = log_odds[1:] / encoder.scale
    intercept = float(log_odds[0] - (slopes * encoder.centre).sum())
    return RiskModel(encoder.named(cohort), intercept, slopes.tolist())


def _published(
    cohort: Cohort, split: Split, settings: blocks.PublishedRisk, effort: Effort
) -> RiskModel:
    columns = [cohort.name(name) for name in settings.coefficients]
    for name in columns:
        if np.isnan(cohort[name]).any():
            training_rows(split)
    fill = [typical_value(cohort, name, split.train) for name in columns]
    joint = fit_joint(cohort, columns, split.train & split.counted, effort)
    return RiskModel(
        Encoder(columns, fill, [], [], [], joint=joint).named(cohort),
        settings.intercept,
        list(settings.coefficients.values()),
    )


def check_risk(cohort: Cohort, settings: blocks.Risk) -> None:
    if isinstance(settings, blocks.ColumnRisk):
        check_direction(cohort, settings, "risk")
    for name in settings.coefficients if isinstance(settings, blocks.PublishedRisk) else ():
        if cohort.levels(name):
            raise InputError(f"risk.coefficients: {name!r} holds categories; code them as 0 and 1")


def check_direction(cohort: Cohort, settings: blocks.ColumnRisk, block: str) -> None:
    """An unstated direction is `higher`, unless the cohort plainly says otherwise."""
    score = cohort[settings.column]
    if settings.direction or not cohort.outcome.classes or not np.ptp(score):
        return
    if np.corrcoef(score, cohort.is_event)[0, 1] * np.sqrt(len(score)) < -4:
        raise InputError(
            f"events have lower values of {settings.column!r}; set {block}.direction to lower if "
            "a low score means high risk, or else to higher, and check data.event"
        )


def read_risk(path: Path) -> tuple[RiskModel, Floats]:
    model = TypeAdapter(RiskModel).validate_python(read_metadata(path)["model"])
    return model, read_parquet(path)["risk"].to_numpy()
