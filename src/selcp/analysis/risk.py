"""The risk by which patients are selected: a logistic formula, a column, or the model's own."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from pydantic import TypeAdapter

from selcp.analysis.cohort import Cohort
from selcp.analysis.encoding import Encoder, fit_encoder, terms_of, typical_value
from selcp.analysis.linear import fit_logistic
from selcp.analysis.splitting import Split, training_rows
from selcp.errors import InputError
from selcp.files.parquet import read_metadata, read_parquet
from selcp.stats.arrays import Floats, project, settle
from selcp.stats.calls import check_rates
from selcp.stats.scores import Scores, event_probability, probability
from selcp.study import blocks

if TYPE_CHECKING:
    from selcp.study.schema import Study


@dataclass(frozen=True)
class RiskModel:
    """With `encoder`, a formula on the columns' own scale; else `column`; else the predictor's."""

    encoder: Encoder | None = None
    intercept: float = 0.0
    coefficients: list[float] = field(default_factory=list)
    column: str | None = None

    def risk(self, cohort: Cohort, scores: Scores) -> Floats:
        if self.encoder:
            linear = project(self.encoder.transform(cohort), np.array(self.coefficients)[:, None])
            # Settled, so that a formula that adds up to exactly 0 gives exactly 0.5.
            return probability(settle(self.intercept + linear[:, 0]))
        if self.column:
            return cohort[self.column]
        if "residual" in scores:
            return scores["residual"]
        return event_probability(scores["posterior"], cohort.layout.events)


def fit_risk(cohort: Cohort, split: Split, settings: blocks.Risk) -> RiskModel:
    if isinstance(settings, blocks.ModelRisk):
        return RiskModel()
    if isinstance(settings, blocks.ColumnRisk):
        _check_direction(cohort, settings)
        return RiskModel(column=cohort.name(settings.column))
    if isinstance(settings, blocks.PublishedRisk):
        return _published(cohort, split, settings)
    train = training_rows(split)
    encoder = fit_encoder(cohort, settings.predictors or cohort.layout.features, train)
    table = fit_logistic(
        encoder.transform(cohort)[train], cohort.is_event[train], 2, settings.penalty
    )
    log_odds = table[:, 1] - table[:, 0]
    slopes = log_odds[1:] / encoder.scale
    intercept = float(log_odds[0] - (slopes * encoder.centre).sum())
    return _formula(cohort, encoder.columns, encoder.fill, intercept, slopes.tolist())


def _formula(
    cohort: Cohort, columns: list[str], fill: list[float], intercept: float, slopes: list[float]
) -> RiskModel:
    terms = terms_of(cohort, columns)
    unscaled = Encoder(columns, fill, terms, [0.0] * len(terms), [1.0] * len(terms))
    return RiskModel(unscaled, intercept, slopes)


def _published(cohort: Cohort, split: Split, settings: blocks.PublishedRisk) -> RiskModel:
    columns = [cohort.name(name) for name in settings.coefficients]
    for name in columns:
        if name in cohort.layout.levels:
            raise InputError(f"risk.coefficients: {name!r} holds categories; code them as 0 and 1")
        if np.isnan(cohort[name]).any():
            training_rows(split)
    fill = [typical_value(cohort, name, split.train) for name in columns]
    return _formula(cohort, columns, fill, settings.intercept, list(settings.coefficients.values()))


def _check_direction(cohort: Cohort, settings: blocks.ColumnRisk) -> None:
    """An unstated direction is `higher`, unless the cohort plainly says otherwise."""
    score = cohort[settings.column]
    if settings.direction or not cohort.layout.classes or not np.ptp(score):
        return
    if np.corrcoef(score, cohort.is_event)[0, 1] * np.sqrt(len(score)) < -4:
        raise InputError(
            f"events have lower values of {settings.column!r}; set risk.direction to lower if a "
            "low score means high risk, or else to higher, and check data.event"
        )


def check_selection(study: "Study", cohort: Cohort) -> None:
    """Refuse a default threshold, or a rate for calls, that has no meaning in this cohort."""
    if name := study.assumed_probability:
        low, high = cohort[name].min(), cohort[name].max()
        if low < 0 or high > 1:
            raise InputError(
                f"{name!r} runs from {low:g} to {high:g}, so the default threshold of 0.5 does not "
                "fit it; state one, as in selection: {rule: threshold, value: VALUE}"
            )
    if study.calls:
        check_rates(cohort.is_event, study.calls.rule_in, study.calls.rule_out)


def read_risk(path: Path) -> tuple[RiskModel, Floats]:
    model = TypeAdapter(RiskModel).validate_python(read_metadata(path)["model"])
    return model, read_parquet(path)["risk"].to_numpy()
