"""The one Model, which answers test patients, replicates, new patients and the estimators."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from selcp.cohort.cohort import Cohort, Layout
from selcp.conformal.calls import calls_for
from selcp.conformal.comparison import Comparison
from selcp.conformal.policy import Policy
from selcp.conformal.references import Batch, References, assign_sides
from selcp.fitting.answered import Answered
from selcp.fitting.encoding import Encoder
from selcp.fitting.risk import RiskModel
from selcp.models.base import Predictor
from selcp.stats.arrays import Array, Floats, Mask
from selcp.stats.draws import distinct, uniform
from selcp.stats.kde import ClassDensities
from selcp.stats.scores import Scores


@dataclass(frozen=True)
class Assessed:
    """The rows of a cohort, and what a model makes of each."""

    cohort: Cohort
    matrix: Floats
    scores: Scores
    risk: Floats

    def take(self, rows: Mask) -> Self:
        if rows.all():
            return self
        scores = {name: values[rows] for name, values in self.scores.items()}
        return type(self)(self.cohort.take(rows), self.matrix[rows], scores, self.risk[rows])


@dataclass(frozen=True)
class Scorer:
    """The part of a model that is fitted on training rows."""

    encoder: Encoder
    predictor: Predictor
    risk: RiskModel

    def assess(self, cohort: Cohort) -> Assessed:
        matrix = self.encoder.transform(cohort)
        scores = self.predictor.scores(matrix, cohort)
        return Assessed(cohort, matrix, scores, self.risk.risk(cohort, scores))


def references_of(patients: Assessed, strata: list[str], seed: int) -> References:
    """From one row of each calibration patient."""
    cohort, outcome = patients.cohort, patients.cohort.outcome
    return References(
        patients.risk,
        uniform(distinct(cohort.keys), seed, "calibration"),
        cohort.strata(strata),
        outcome.labels(cohort.outcomes),
        outcome.true_scores(patients.scores, cohort.outcomes),
        outcome.reference_extras(patients.scores, cohort.outcomes),
    )


@dataclass(frozen=True)
class Model:
    """The rule of its `policy` is already learnt. `bag` is for a method that rescores."""

    layout: Layout
    scorer: Scorer
    policy: Policy
    references: References
    bag: ClassDensities | None = None

    def compare(self, patients: Assessed) -> Comparison:
        cohort, policy = patients.cohort, self.policy
        batch = Batch(patients.risk, cohort.keys, cohort.strata(policy.strata))
        sides = assign_sides(policy.rule, self.references, batch, policy.seed)
        events = self.layout.outcome.events
        return Comparison(
            policy,
            self.references,
            batch,
            sides,
            patients.scores,
            events,
            patients.matrix,
            self.bag,
        )

    def answer(self, patients: Assessed, counted: Mask, doubtful: Mask | None = None) -> Answered:
        """`counted` marks one row of each patient. Nothing is ruled out for the `doubtful`."""
        # A patient's other rows must not move the boundary.
        rows = counted if self.policy.rule.basis == "batch" else np.ones(len(counted), dtype=bool)
        doubtful = np.zeros(rows.sum(), dtype=bool) if doubtful is None else doubtful[rows]
        patients, counted = patients.take(rows), counted[rows]
        comparison, known = self.compare(patients), patients.cohort.known_outcomes
        answers = {
            (method.name, score): answer.opened(doubtful) if doubtful.any() else answer
            for method in self.policy.conformal.chosen
            for score, answer in self.layout.outcome.answer(method, comparison, known).items()
        }
        calls = self._calls(patients.risk, counted, doubtful)
        return Answered(patients.cohort, rows, counted, doubtful, comparison, answers, calls)

    def only_its_answer(self) -> Self:
        """With its first method and score alone."""
        conformal = self.policy.conformal.only(*self.policy.conformal.answer)
        values = {score: self.references.values[score] for score in conformal.scores}
        return replace(
            self,
            policy=replace(self.policy, conformal=conformal),
            references=replace(self.references, values=values),
            bag=self.bag if conformal.chosen[0].rescores else None,
        )

    def _calls(self, risk: Floats, counted: Mask, doubtful: Mask) -> Array | None:
        if not (rates := self.policy.calls):
            return None
        sign, called = self.policy.risk_sign, counted & ~doubtful
        calls = np.where(counted, "review", "repeated_patient").astype(object)
        is_event = np.isin(self.references.outcomes, self.layout.outcome.events)
        calls[called] = calls_for(
            sign * self.references.risk,
            is_event,
            sign * risk[called],
            rates.rule_in,
            rates.rule_out,
        )
        return calls
