"""An existing model, whose output is in the table."""

from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import model_validator

from selcp.answers.patients import Patients
from selcp.conformal.scores import Scores
from selcp.errors import InputError
from selcp.learners.base import ModelKind, Predictor
from selcp.names import listing, one_for_each
from selcp.numerics.arrays import Floats, Mask
from selcp.outcomes.base import Outcome
from selcp.settings import CERTAIN, Keyword, Scale


class ColumnModel(ModelKind):
    kind: Annotated[str, Keyword] = "column"
    column: str | None = None
    columns: dict[str, str] | None = None
    scale: Scale = "probability"

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if bool(self.column) == bool(self.columns):
            raise ValueError("takes either column, or columns with one for each label")
        return self

    @property
    def outside_columns(self) -> list[str]:
        return list(self.columns.values()) if self.columns else [str(self.column)]

    @property
    def probability_scale(self) -> float:
        return CERTAIN[self.scale]

    def check(self, outcome: type[Outcome]) -> None:
        if self.columns and not outcome.Answers.has_classes:
            raise InputError(f"model.columns {outcome.refusal}")
        if self.scale == "percent" and not outcome.Answers.has_classes:
            raise InputError(f"model.scale {outcome.refusal}")

    def check_classes(self, classes: list[str]) -> None:
        self._names(classes)

    def _names(self, classes: list[str]) -> list[str]:
        if self.column and len(classes) > 2:
            raise InputError(
                f"model.column is one probability, but there are {len(classes)} classes; write "
                f"kind: column and columns, with one for each of {listing(classes)}, or make two "
                "classes with data.labels"
            )
        names = [self.column] if self.column else one_for_each(classes, self.columns or {})
        if names is None:
            raise InputError(
                f"model.columns needs a probability column for each of {listing(classes)}"
            )
        return names

    def fit(self, matrix: Floats, cohort: Patients, once: Mask, seed: int) -> Predictor:
        names = self._names(cohort.outcome.classes)
        return Columns([cohort.name(name) for name in names], self.probability_scale)

    def describe(self, inputs: str) -> str:
        return f"an existing model, supplied as {', '.join(self.outside_columns)}"


@dataclass(frozen=True)
class Columns(Predictor):
    """A column for each class, or one column for the event or the number.

    They run from 0 to `certain`, which stored models know by that name.
    """

    kind = "column"
    names: list[str]
    certain: float = 1.0

    def scores(self, matrix: Floats, cohort: Patients) -> Scores:
        outcome: Outcome = cohort.outcome
        return outcome.answers.scores_from([cohort[name] / self.certain for name in self.names])
