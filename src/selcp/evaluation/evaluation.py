"""The one evaluation: labelled patients whom a model has not seen, and what it told them.

A check is one, and so is each of its sites and periods, and each site that a study holds out. A
study reads the same parts from its files, and a comparator resamples two of them.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from selcp.evaluation.coverage import coverage_table
from selcp.evaluation.disclosure import marked, named_or_padded
from selcp.evaluation.guarantees import own_rows
from selcp.evaluation.held_out import as_held_out
from selcp.evaluation.performance import ValidationSet
from selcp.evaluation.tallying import PatientTallies, breakdowns
from selcp.model.answers import CohortAnswers
from selcp.model.model import Model
from selcp.model.scorer import ScoredCohort
from selcp.numerics.arrays import Floats, Ints, Mask
from selcp.study.schema import Study

FEWEST_FOR_OWN_WEIGHTS = 10
PARTS_AT_ONCE = 32


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Each field from `patients` on has one entry for each patient.

    `tables.base.Evaluated` says what each part is.
    """

    study: Study
    model: Model
    patients: ScoredCohort
    answers: PatientTallies
    chances: pd.DataFrame

    @classmethod
    def of_answers(cls, study: Study, model: Model, answered: CohortAnswers) -> Self:
        counted, patients = answered.counted, answered.patients.take(answered.counted)
        chances = _chances(pd.DataFrame(answered.further, range(len(counted))), model)
        answers = PatientTallies.from_answers(answered, patients.cohort)
        return cls(study, model, patients, answers, chances[counted])

    @classmethod
    def of_predictions(
        cls, study: Study, model: Model, scored: ScoredCohort, rows: pd.DataFrame
    ) -> Self:
        """From rows like those of predictions.parquet, for patients among the `scored`."""
        rows, policy = rows[rows["counted"]].sort_values("row"), model.policy
        patients = as_held_out(scored.take(np.isin(scored.cohort.rows, rows["row"])), rows)
        answers = PatientTallies.from_predictions(
            [(policy.conformal.answer, rows)],
            patients.cohort,
            policy.side_names,
            policy.conformal.needed,
        )
        return cls(study, model, patients, answers, _chances(rows, model))

    def __len__(self) -> int:
        return len(self.chances)

    @cached_property
    def validation(self) -> ValidationSet:
        return ValidationSet.of(self.patients, self.model.policy.risk_sign, self.study.certain_risk)

    @cached_property
    def chance(self) -> ValidationSet:
        return self.validation.of_chances(self.chances)

    @property
    def held_out_chance(self) -> ValidationSet:
        return self.chance

    @property
    def selected(self) -> Floats:
        return self.answers.selected.astype(float)

    @cached_property
    def own_coverage(self) -> pd.DataFrame:
        cohort = self.patients.cohort
        counts = self.answers.counts(breakdowns(cohort, self.study.subgroups))
        return marked(coverage_table(counts, cohort.outcome))

    @property
    def best_coverage(self) -> pd.DataFrame:
        return own_rows(self.own_coverage, self.model.policy.conformal.answer)

    def part(self, rows: Mask) -> "Evaluation":
        """Of one site or period, as if it were checked alone.

        Each loses patients at its own rate. One too small to tell keeps the whole's weights.
        """
        part = self._only(rows)
        can_tell = "weight" in part.answers.own and len(part) >= FEWEST_FOR_OWN_WEIGHTS
        if not (can_tell and (weights := part.patients.evidence_weights).any()):
            return part
        results = {key: own | {"weight": weights} for key, own in part.answers.results.items()}
        return replace(part, answers=replace(part.answers, results=results))

    def _only(self, rows: Mask) -> "Evaluation":
        patients = self.patients.take(rows)
        layout = replace(patients.cohort.layout, by_site=False)
        patients = replace(patients, cohort=replace(patients.cohort, layout=layout))
        positions = np.arange(len(patients.risk))
        answers = replace(self.answers.take(rows), cohort=patients.cohort, positions=positions)
        return Evaluation(self.study, self.model, patients, answers, self.chances[rows])

    def parts(self, codes: Ints, names: list[str]) -> Iterator[tuple[str, "Evaluation"]]:
        """`codes` are positions in `names`, or one more for a patient who is in none."""
        codes = named_or_padded(codes, len(names), self.patients.cohort.keys)
        present = np.unique(codes[codes < len(names)])
        # Some at a time, so that each of many sites is not looked for among all the patients.
        for start in range(0, len(present), PARTS_AT_ONCE):
            rows = np.isin(codes, wanted := present[start : start + PARTS_AT_ONCE])
            some, own = self if rows.all() else self._only(rows), codes[rows]
            yield from ((names[code], some.part(own == code)) for code in wanted)

    def sites(self) -> Iterator[tuple[str, "Evaluation"]]:
        """With no sites, all the patients are of one that has no name."""
        cohort = self.patients.cohort
        if cohort.sites is None or not len(self):
            return iter([("", self)])
        return self.parts(cohort.sites, cohort.site_names)


def _chances(answers: pd.DataFrame, model: Model) -> pd.DataFrame:
    kind = model.layout.outcome.answers
    return answers.reindex(columns=["probability", *kind.earlier_columns, *kind.class_columns])
