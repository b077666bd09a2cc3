"""The one Model, which answers test patients, replicates, new patients and the estimators."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from selcp.cohort.cohort import Layout
from selcp.conformal.answers import Answer
from selcp.conformal.calls import Cutoffs
from selcp.conformal.chance import ChanceCurve
from selcp.conformal.methods import methods_of, own_method
from selcp.conformal.policy import Policy
from selcp.conformal.ranking import Ranking
from selcp.conformal.references import Batch, References, assign_sides
from selcp.density.kde import ClassDensities
from selcp.model.answers import CohortAnswers, LeftOut
from selcp.model.scorer import ScoredCohort, Scorer
from selcp.numerics.arrays import Floats, Mask
from selcp.numerics.draws import distinct, uniform

DOUBTFUL = "a value far from the training range, or most features missing"
_REPEATED = "repeated patient: this rule ranks one row for each, so keep one"


def references_of(
    known: ScoredCohort, chosen: Mask, strata: list[str], seed: int, censoring: str | None
) -> References:
    """`known` has one row of each training and calibration patient. The `chosen` calibrate."""
    patients, outcome = known.take(chosen), known.cohort.outcome
    cohort = patients.cohort
    extra, fitted = outcome.answers.reference_extras(known, chosen, censoring)
    if patients.has_gap.any():
        extra["has_gap"] = patients.has_gap.astype(float)
    if cohort.whole_sites is not None:
        extra["site"] = cohort.whole_sites.astype(float)
    return References(
        patients.risk,
        uniform(distinct(cohort.keys), seed, "calibration"),
        cohort.strata(strata),
        cohort.labels,
        outcome.answers.true_scores(patients.scores, cohort.labels),
        extra,
        fitted,
    )


@dataclass(frozen=True)
class Model:
    """The rule of its `policy` is already learnt. `bag` is for a method that rescores."""

    layout: Layout
    scorer: Scorer
    policy: Policy
    references: References
    bag: ClassDensities | None = None

    @classmethod
    def calibrated(
        cls,
        layout: Layout,
        policy: Policy,
        patients: ScoredCohort,
        references: References | None = None,
        bag: ClassDensities | None = None,
    ) -> Self:
        """On these patients, with one row each. A study has their `references` from an earlier
        step, which does not depend on the rule.
        """
        if references is None:
            everyone, censoring = np.ones(len(patients.risk), bool), policy.conformal.censoring
            references = references_of(patients, everyone, policy.strata, policy.seed, censoring)
        # Patients whom the rule can't decide get no answer, so they are nobody's references.
        if (priority := policy.rule.priority(patients.risk, patients.cohort)) is not None:
            references = replace(references, extra=references.extra | {"priority": priority})
            references = references.take(~np.isnan(priority))
        return cls(layout, patients.scorer, policy, references, bag)

    @property
    def other_columns(self) -> list[str]:
        """What a patient needs besides the inputs."""
        return [*self.policy.strata, *self.policy.rule.columns]

    @cached_property
    def curve(self) -> ChanceCurve | None:
        """From the model's own probability to the chance, if one curve serves every patient."""
        known, policy, events = self.references, self.policy, self.layout.outcome.events
        if policy.strata or not events or known.need_a_curve_for_each_side(policy.rule):
            return None
        return ChanceCurve.of(known, known.usable, events, policy.label_shift)

    def flag_at(self, curve: ChanceCurve) -> float:
        """The boundary of the selected on that chance's scale, or NaN if it has no place there."""
        rule, scale = self.policy.rule, self.references.risk_scale
        return (
            curve.as_cut(rule.boundaries[:: rule.sign][-1] / scale)
            if scale and rule.boundaries
            else np.nan
        )

    @cached_property
    def cutoffs(self) -> Cutoffs | None:
        if not (rates := self.policy.calls):
            return None
        events = self.layout.outcome.events
        return Cutoffs.of(rates, self.references, events, self.policy.risk_sign, self.curve)

    @cached_property
    def _tables(self) -> dict[Hashable, Any]:
        """What every batch shares, while no batch can move the rule's boundary."""
        return {}

    def rank(self, patients: ScoredCohort) -> Ranking:
        cohort, policy = patients.cohort, self.policy
        outcome, priority = self.layout.outcome, policy.rule.priority(patients.risk, cohort)
        weights = outcome.answers.own_weights(self.references.fitted_for_new_patients, patients)
        keys = cohort.keys if policy.draws else np.zeros(len(cohort), dtype=np.uint64)
        strata = cohort.strata(policy.strata)
        batch = Batch(patients.risk, keys, strata, weights, priority, patients.has_gap)
        sides = assign_sides(policy.rule, self.references, batch, policy.seed)
        return Ranking(
            policy,
            self.references,
            batch,
            sides,
            patients.scores,
            outcome.events,
            patients.matrix if self.bag else None,
            self.bag,
            self._tables if policy.rule.basis == "fixed" else {},
        )

    def answer(
        self,
        patients: ScoredCohort,
        counted: Mask,
        doubtful: Mask | None = None,
        queried: Mask | None = None,
    ) -> CohortAnswers:
        """`counted` marks one row of each patient. Nothing is ruled out for the `doubtful`,
        and no event for the `queried`.
        """
        rule, left_out = self.policy.rule, []
        if rule.basis == "batch":  # a patient's other rows must not move the boundary
            left_out.append(LeftOut(_REPEATED, ~counted))
            if doubtful is not None and not doubtful.all():  # nor a slip take anybody's place
                left_out.append(LeftOut(f"not ranked, for {DOUBTFUL}", doubtful))
        if (priority := rule.priority(patients.risk, patients.cohort)) is not None:
            for name in rule.columns:
                gaps = np.isnan(priority) & np.isnan(patients.cohort[name])
                reason = f"missing {name}, which would decide the selection"
                left_out.append(LeftOut(reason, gaps, patients.cohort.name(name)))
        rows = ~np.any([np.zeros(len(counted), bool), *(some.rows for some in left_out)], axis=0)
        nobody = np.zeros(rows.sum(), dtype=bool)
        doubtful, queried = (nobody if mask is None else mask[rows] for mask in (doubtful, queried))
        patients, counted = patients.take(rows), counted[rows]
        ranking, known = self.rank(patients), patients.cohort.known_outcomes

        def wary(answer: Answer) -> Answer:
            answer = answer.keeping(ranking.events, queried) if queried.any() else answer
            return answer.opened(doubtful) if doubtful.any() else answer

        answers = {
            (method.name, score): wary(answer)
            for method in methods_of(self.policy.conformal)
            for score, answer in self.layout.outcome.answers.answer(method, ranking, known).items()
        }
        return CohortAnswers(
            patients,
            rows,
            left_out,
            counted,
            doubtful,
            queried,
            ranking,
            answers,
            self.cutoffs,
            np.ones(len(counted)),
        )

    def selects(self, patients: ScoredCohort, batch_size: int = 0) -> Floats:
        """1 for the selected, 0 for the rest, and NaN where a missing value would decide.

        A rule that ranks a batch gets batches of about that size.
        """
        count, decided = len(patients.risk), self._can_decide(patients)
        batches = (
            max(1, round(count / (batch_size or count))) if self.policy.rule.basis == "batch" else 1
        )
        batch = np.random.default_rng(self.policy.seed).permutation(count) % min(batches, 1000)
        selected = np.full(count, np.nan)
        for rows in (decided & (batch == number) for number in np.unique(batch[decided])):
            selected[rows] = self.rank(patients.take(rows)).sides.selected
        return selected

    def chances(self, patients: ScoredCohort) -> dict[str, Floats]:
        """`probability`, and that by each earlier time or of each class; NaN if there is none."""
        kind, rows = self.layout.outcome.answers, self._can_decide(patients)
        decided = patients.take(rows)
        columns, found = kind.further_columns(self.rank(decided), decided), {}
        for name in ["probability", *kind.earlier_columns, *kind.class_columns]:
            found[name] = np.full(len(rows), np.nan)
            found[name][rows] = columns.get(name, np.nan)
        return found

    def _can_decide(self, patients: ScoredCohort) -> Mask:
        priority = self.policy.rule.priority(patients.risk, patients.cohort)
        return ~np.isnan(patients.risk if priority is None else priority)

    def only_its_answer(self) -> Self:
        """With its first method and score alone."""
        conformal = self.policy.conformal.only(*self.policy.conformal.answer)
        values = {score: self.references.values[score] for score in conformal.scores}
        return replace(
            self,
            policy=replace(self.policy, conformal=conformal),
            references=replace(self.references, values=values),
            bag=self.bag if own_method(conformal).rescores else None,
        )
