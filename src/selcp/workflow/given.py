"""What a job gives its tables: each part of a fitted study, read back when first asked for."""

from collections.abc import Iterable
from functools import cached_property
from itertools import product
from typing import Any

import pandas as pd

from selcp.cohort.cohort import Cohort
from selcp.cohort.splitting import Split
from selcp.evaluation.coverage import coverage_table, pooled_batches
from selcp.evaluation.disclosure import marked
from selcp.evaluation.evaluation import Evaluation
from selcp.evaluation.guarantees import own_rows
from selcp.evaluation.held_out import as_held_out
from selcp.evaluation.performance import ValidationSet
from selcp.evaluation.tallying import PatientTallies, breakdowns
from selcp.files.parquet import read_all, read_parquet
from selcp.model.answers import Key
from selcp.model.encoding import read_encoder
from selcp.model.model import Model
from selcp.model.scorer import ScoredCohort
from selcp.numerics.arrays import Floats
from selcp.workflow.fitted import read_fitted, read_scored
from selcp.workflow.job import Job


class GivenFiles:
    """`evaluation.tables.base.EvaluatedStudy` says what each part is."""

    def __init__(self, job: Job) -> None:
        self._job, self.study = job, job.study

    @cached_property
    def cohort(self) -> Cohort:
        return Cohort.read(self._job.path("clean"))

    @property
    def excluded(self) -> pd.DataFrame:
        return self._job.frame("excluded")

    @property
    def components(self) -> pd.DataFrame:
        names = read_encoder(self._job.path("components")).names
        return self._job.frame("components", columns=["row", *names[:2]])

    @cached_property
    def split(self) -> Split:
        return Split.read(self._job.path("split"))

    @cached_property
    def scored(self) -> ScoredCohort:
        return read_scored(self._job, self.cohort)

    @cached_property
    def model(self) -> Model:
        return read_fitted(self._job, self.scored).model

    @cached_property
    def held_out(self) -> pd.DataFrame | None:
        return self._job.optional_frame("held_out")

    @cached_property
    def validation(self) -> ValidationSet:
        return self._validation_set(self._validated)

    @cached_property
    def chance(self) -> ValidationSet:
        if self.held_out is not None and self.study.validated_on != "test":
            return self.validation.of_chances(self.held_out)
        return self.validation.of_chances(self.model.chances(self._validated))

    @cached_property
    def held_out_chance(self) -> ValidationSet:
        if self.held_out is None:
            return self.chance
        return self.held_out_validation.of_chances(self.held_out)

    @cached_property
    def held_out_validation(self) -> ValidationSet:
        if self.held_out is None:
            return self.validation
        return self._validation_set(self._everyone_held_out)

    @cached_property
    def selected(self) -> Floats:
        if self.study.validated_on == "held_out":
            selected: Floats = self._job.frame("held_out")["selected"].astype(float).to_numpy()
            return selected
        batch_size = self.split.test[self.split.counted].sum()
        return self.model.selects(self._validated, batch_size)

    def predictions(self, method: str, score: str) -> pd.DataFrame:
        own = [("method", "==", method), ("score", "==", score)]
        return self._job.frame("predictions", filters=own)

    @property
    def references(self) -> pd.DataFrame:
        return self._job.frame("references")

    @cached_property
    def answers(self) -> PatientTallies:
        return self._tallies(product(self.study.conformal.methods, self.study.conformal.scores))

    @cached_property
    def own_coverage(self) -> pd.DataFrame:
        ways = breakdowns(self.cohort, self.study.subgroups)
        counts = self._tallies([self.study.conformal.answer]).counts(ways)
        return marked(coverage_table(counts, self.cohort.outcome))

    @cached_property
    def best_coverage(self) -> pd.DataFrame:
        batches = self._job.paths("replicated")
        table = marked(pooled_batches(batches)) if batches else self.own_coverage
        return own_rows(table, self.study.conformal.answer)

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        return read_all(self._job.paths("comparisons"))

    @cached_property
    def sites(self) -> dict[str, Evaluation]:
        batches = map(read_parquet, self._job.paths("sites"))
        answers = pd.concat([batch for batch in batches if len(batch)])
        return {
            setting: Evaluation.of_predictions(self.study, self.model, self.scored, rows)
            for setting, rows in answers.groupby("holds_at")
        }

    def metadata(self, source: str) -> dict[str, Any]:
        return self._job.metadata(source)

    def _tallies(self, keys: Iterable[Key]) -> PatientTallies:
        parts = ((key, self.predictions(*key).query("counted")) for key in keys)
        sides, needed = self.metadata("predictions")["sides"], self.study.conformal.needed
        return PatientTallies.from_predictions(parts, self.cohort, sides, needed)

    @cached_property
    def _validated(self) -> ScoredCohort:
        if self.study.validated_on == "held_out":
            return self._everyone_held_out
        if self.study.validated_on == "everyone":
            return self.scored.take(self.split.counted)
        return self.scored.take(self.split.counted & self.split.test)

    @property
    def _everyone_held_out(self) -> ScoredCohort:
        return as_held_out(self.scored.take(self.split.counted), self.held_out)

    def _validation_set(self, patients: ScoredCohort) -> ValidationSet:
        return ValidationSet.of(patients, self.study.risk_sign, self.study.certain_risk)
