"""Dividing a model's output into bands in which every patient gets the same answer.

The model itself is asked about made-up patients, so a calculator repeats none of its rules.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from selcp.answers.set_sentences import in_percent, outwards
from selcp.cohort.cohort import Cohort
from selcp.conformal.answers import Sets
from selcp.conformal.pvalues import SortedScores
from selcp.conformal.ranking import Ranking
from selcp.learners.column import Columns
from selcp.model.answers import CohortAnswers
from selcp.model.encoding import NO_INPUTS
from selcp.model.model import Model
from selcp.model.scorer import ScoredCohort, Scorer
from selcp.numerics.arrays import Array, Floats, settle
from selcp.numerics.draws import row_keys
from selcp.numerics.logits import probability
from selcp.survival.censoring_model import LEAST_CHANCE

FARTHEST_LOG_ODDS = 25.0
SOUND, QUERIED, DOUBTFUL = range(3)


def edges(
    answer: Callable[[Floats, Floats], Array], low: float, high: float, weights: Floats
) -> Floats:
    """Where the `answer` for an output changes, at any of those weights."""
    points = np.tile(np.linspace(low, high, 1 + 2000 // len(weights) + 20), (len(weights), 1))
    while True:
        found = answer(points.ravel(), weights.repeat(points.shape[1])).reshape(points.shape)
        rows, steps = np.nonzero(found[:, 1:] != found[:, :-1])
        before, after, weights = points[rows, steps], points[rows, steps + 1], weights[rows]
        if (after - before <= 1e-12 * np.maximum(1, np.abs(after))).all():
            return np.unique(after)
        points = np.linspace(before, after, 9, axis=1)


@dataclass(frozen=True)
class _GivenWeights(Model):
    def rank(self, patients: ScoredCohort) -> Ranking:
        ranking = super().rank(patients)
        return replace(ranking, batch=replace(ranking.batch, weights=patients.cohort["weight"]))


@dataclass(frozen=True)
class Bands:
    """The *output* is the predicted number, the risk by the horizon, or the event's log odds."""

    model: Model

    @cached_property
    def _asked(self) -> _GivenWeights:
        """The model, with its predictor's output in place of its inputs."""
        model, outcome = self.model, self.model.layout.outcome
        outcome = replace(outcome, also_at=[]) if outcome.times else outcome  # type: ignore[call-arg]
        names = [f"output {label}" for label in range(len(outcome.classes) or 1)]
        return _GivenWeights(
            replace(model.layout, outcome=outcome, inputs=[], levels={}),
            Scorer(NO_INPUTS, Columns(names), model.scorer.risk),
            model.policy,
            replace(model.references, fitted={}),
        )

    def patients(self, outputs: Floats, weights: Floats) -> ScoredCohort:
        """Of several classes, only the first event and the first other one are possible."""
        outcome, count = self._asked.layout.outcome, len(outputs)
        columns = [outputs]
        if outcome.classes:
            risk = settle(outputs) if outcome.times else probability(outputs)
            rest = 1 - risk if outcome.times else probability(-outputs)
            other = min(set(range(len(outcome.classes))) - set(outcome.events))
            shares = {outcome.events[0]: risk, other: rest}
            columns = [shares.get(label, 0 * risk) for label in range(len(outcome.classes))]
        values = {f"output {label}": column for label, column in enumerate(columns)}
        unknown = np.full(count, np.nan)
        cohort = Cohort(self._asked.layout, np.arange(count), values | {"weight": weights}, unknown)
        return self._asked.scorer.score(cohort)

    def answer(self, outputs: Floats, weights: Floats, state: int = SOUND) -> CohortAnswers:
        everyone = np.ones(len(outputs), dtype=bool)
        doubtful, queried = everyone & (state == DOUBTFUL), everyone & (state == QUERIED)
        return self._asked.answer(self.patients(outputs, weights), everyone, doubtful, queried)

    @cached_property
    def span(self) -> tuple[float, float]:
        outcome, risks = self.model.layout.outcome, self.model.references.risk
        if outcome.classes:
            return (0.0, 1.0) if outcome.times else (-FARTHEST_LOG_ODDS, FARTHEST_LOG_ODDS)
        ends = np.append(risks, self.model.policy.rule.boundaries)
        return ends.min() - 1, ends.max() + 1

    @cached_property
    def weight_edges(self) -> Floats:
        """Under censoring, a set can grow as the patient's own weight passes each of these."""
        if not self.model.references.fitted_for_new_patients:
            return np.zeros(0)
        grid, alpha = np.linspace(*self.span, 1001), self.model.policy.conformal.alpha
        tables = _sorted_scores(self.answer(grid, np.ones(len(grid))).ranking.tables)
        found = np.concatenate([alpha * t.total - t.weight_from for t in tables]) / (1 - alpha)
        return np.unique(found[(found >= 1) & (found < 1 / LEAST_CHANCE)])

    @cached_property
    def weights(self) -> Floats:
        """One from each band of weights."""
        ends = np.append(self.weight_edges, 1 / LEAST_CHANCE)
        return np.append(1.0, (ends[:-1] + ends[1:]) / 2)

    @cached_property
    def edges(self) -> Floats:
        found = edges(self._all_that_is_said, *self.span, np.ones(1))
        if self.weight_edges.size:
            found = np.union1d(found, edges(self._set, *self.span, self.weights))
        return found

    @cached_property
    def outputs(self) -> Floats:
        """One from each band."""
        ends = np.concatenate([self.span[:1], self.edges, self.span[1:]])
        return np.asarray((ends[:-1] + ends[1:]) / 2)

    def cuts_by_side(self, side_outputs: Floats) -> list[list[float]]:
        """For a patient on the side of each output, the score past which each class is left out."""
        alpha, count = self.model.policy.conformal.alpha, len(self.model.layout.outcome.classes)

        def last_kept(output: float, label: int) -> float:
            def is_kept(scores: Floats, weights: Floats) -> Array:
                patients = self.patients(np.full(len(scores), output), weights)
                strange = {"posterior": settle(scores)[:, None].repeat(count, axis=1)}
                answered = self._asked.answer(replace(patients, scores=strange), weights > 0)
                return np.asarray(answered.own.p[:, label] > alpha)

            return float(edges(is_kept, -2000, 2000, np.ones(1)).min(initial=1e300))

        return [[last_kept(output, label) for label in range(count)] for output in side_outputs]

    def _set(self, outputs: Floats, weights: Floats) -> Array:
        own = self.answer(outputs, weights).own
        return row_keys(own.keep.T if isinstance(own, Sets) else [], len(outputs))

    def _all_that_is_said(self, outputs: Floats, weights: Floats) -> Array:
        answered = self.answer(outputs, weights)
        ranking, own = answered.ranking, answered.own
        said: list[Array] = [
            ranking.sides.side,
            *([] if answered.calls is None else [answered.calls]),
        ]
        if isinstance(own, Sets):
            chance = ranking.chance
            said += [in_percent(chance.value, ranking), *outwards(chance.low, chance.high)]
            said += [*own.keep.T, *ranking.favoured.T]
        return row_keys(said, len(outputs))


def _sorted_scores(tables: dict[Any, Any]) -> Iterator[SortedScores]:
    for table in tables.values():
        if isinstance(table, dict):
            yield from _sorted_scores(table)
        elif isinstance(table, SortedScores):
            yield table
