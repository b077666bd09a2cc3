"""The fitted part of a model, and the scores and risks that it gives a cohort."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from selcp.cohort.cohort import Cohort
from selcp.conformal.scores import Scores
from selcp.learners.base import Predictor
from selcp.model.encoding import NO_INPUTS, Encoder
from selcp.model.joint import has_gap
from selcp.model.plausible import RISK_RANGE, over_plausible_values
from selcp.model.risk import RiskModel
from selcp.numerics.arrays import Floats, Ints, Mask, row_blocks
from selcp.survival.hazards import CauseHazards


def predicted(encoder: Encoder, predictor: Predictor, cohort: Cohort) -> Scores:
    """A block of patients at a time, so that a wide matrix is never held whole."""
    rows = np.flatnonzero(~has_gap(cohort, encoder.columns if encoder.joint else []))
    spans = row_blocks(len(rows), len(encoder.names)) if len(rows) or not len(cohort) else ()

    def as_they_are(some: Ints) -> tuple[Ints, Scores]:
        part = cohort if len(some) == len(cohort) else cohort.at(some)
        return some, predictor.scores(encoder.transform(part), part)

    found: Scores = {}
    pieces = (as_they_are(rows[span]) for span in spans)
    for some, scores in chain(pieces, over_plausible_values(encoder, predictor, cohort)):
        for name, values in scores.items():
            if name not in found:
                found[name] = np.full((len(cohort), *values.shape[1:]), np.nan, order="F")
            found[name][some] = values
    return found


@dataclass(frozen=True)
class Scorer:
    """The part of a model that is fitted on training rows."""

    encoder: Encoder
    predictor: Predictor
    risk: RiskModel

    def score(self, cohort: Cohort) -> "ScoredCohort":
        scores = predicted(self.encoder, self.predictor, cohort)
        risk = self.risk.risk(cohort, scores)
        if self.risk.update:
            kind, hazards = cohort.outcome.answers, self.predictor.cause_hazards
            risk, scores = self.risk.update.applied(risk, scores, kind, hazards)
        return ScoredCohort(self, cohort, scores, risk)


@dataclass(frozen=True)
class ScoredCohort:
    """The rows of a cohort, and what a scorer makes of each."""

    scorer: Scorer
    cohort: Cohort
    scores: Scores
    risk: Floats

    @cached_property
    def matrix(self) -> Floats:
        """The predictor's inputs. With many categories it is large, so it is made on demand."""
        return self.scorer.encoder.transform(self.cohort)

    @cached_property
    def evidence_weights(self) -> Floats:
        """How much each counts when these patients are measured. Under censoring it takes a fit."""
        weights: Floats = self.cohort.outcome.answers.evidence_weights(self)
        weights.flags.writeable = False
        return weights

    @cached_property
    def has_gap(self) -> Mask:
        """Who lacks a value that the predictor or the risk's formula reads."""
        formula = self.scorer.risk.encoder or NO_INPUTS
        return has_gap(self.cohort, self.scorer.encoder.columns + formula.columns)

    @cached_property
    def risk_range(self) -> tuple[Floats, Floats]:
        """The central 95% of each patient's risks, over the plausible values of their gaps.

        Both ends are the `risk` itself if no gap bears on it, and NaN if a median fills one.
        """
        model, unknown = self.scorer.risk, np.full(len(self.risk), np.nan)
        encoder = NO_INPUTS if model.column else model.encoder or self.scorer.encoder
        if model.encoder:
            ends = model.over_plausible_values(self.cohort)[1:]
        else:
            ends = np.array([self.scores.get(name, unknown) for name in RISK_RANGE])
        if model.update and (drawn := ~np.isnan(ends)).any():
            ends[drawn] = model.update.applied(ends[drawn], {}, self.cohort.outcome.answers, None)[
                0
            ]
        low, high = np.where(has_gap(self.cohort, encoder.columns), ends, self.risk)
        return np.minimum(low, self.risk), np.maximum(high, self.risk)

    @property
    def risk_column(self) -> str | None:
        return self.scorer.risk.column

    @property
    def cause_hazards(self) -> CauseHazards | None:
        return self.scorer.predictor.cause_hazards

    @property
    def inputs(self) -> dict[str, Floats]:
        cohort, levels = self.cohort, self.cohort.layout.levels
        return {
            name: (cohort[name] == np.arange(1, len(levels[name]))[:, None]).T
            if levels.get(name)
            else cohort[name]
            for name in cohort.layout.inputs
        }

    def take(self, rows: Mask) -> "ScoredCohort":
        if rows.all():
            return self
        scores = {name: values[rows] for name, values in self.scores.items()}
        return ScoredCohort(self.scorer, self.cohort.take(rows), scores, self.risk[rows])
