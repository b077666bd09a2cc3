"""A measurement, which gets an interval."""

from dataclasses import dataclass, replace
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from selcp.answers.intervals import IntervalAnswers
from selcp.answers.patients import ScoredPatients
from selcp.answers.sentences import Naming
from selcp.conformal.policy import Conformal
from selcp.errors import InputError
from selcp.metrics import numeric
from selcp.names import listing
from selcp.numerics.arrays import Array, Floats, Ints, Mask
from selcp.outcomes.base import Gap, Outcome, OutcomeColumn
from selcp.outcomes.data import Data
from selcp.outcomes.words import Words, of_number

if TYPE_CHECKING:
    from selcp.reading.table import Table

STRATA = 5


@dataclass(frozen=True)
class Numeric(Outcome):
    kind = "numeric"
    Answers = IntervalAnswers
    measures: ClassVar[ModuleType] = numeric
    refusal = (
        "needs classes, and without data.event the outcome is numeric; name the event, or remove it"
    )
    defaults: ClassVar[dict[str, dict[str, Any]]] = {
        "model": {"kind": "linear"},
        "selection": {"rule": "top_share", "share": 0.25},
        "conformal": {"methods": ["selective", "split"]},
    }

    @classmethod
    def refusals(cls, conformal: Conformal) -> dict[str, str]:
        need_classes = [
            *("conformal.smoothing", "conformal.quantile: interpolated", "split.test by label"),
            *("risk.predictors", "risk.coefficients", "risk.scale", "calls", "thresholds"),
        ]
        return super().refusals(conformal) | dict.fromkeys(need_classes, cls.refusal)

    @property
    def naming(self) -> Naming:
        return Naming([], self.variables.heading(self.column or "value"))

    def words(self, name: str, fitted: dict[str, Any]) -> Words:
        return replace(of_number(self.variables.heading(name)), variables=self.variables)

    @classmethod
    def read(cls, table: "Table", data: Data, usable: Mask) -> OutcomeColumn:
        values = table.numbers(data.outcome)[0]
        if len(np.unique(values[usable & ~np.isnan(values)])) <= 2:
            levels = listing(table.categories(data.outcome)[1])
            raise InputError(
                f"the outcome {data.outcome!r} has the values {levels}; set data.event to the one "
                "whose risk selects patients"
            )
        outcome = cls([], [], column=table.column(data.outcome))
        return OutcomeColumn(outcome, *outcome.read_again(table, data, usable))

    def read_again(self, table: "Table", data: Data, usable: Mask) -> tuple[Array, list[Gap]]:
        from selcp.reading.measurements import sound_numbers

        values = sound_numbers(table, data.outcome, usable)
        return values, [Gap(np.isnan(values), data.outcome)]

    def groups(self, y: Array) -> tuple[list[str], Ints]:
        return ["median or below", "above the median"], (y > np.nanmedian(y)).astype(np.int64)

    def details(self, y: Array) -> dict[str, Floats]:
        return {"outcome": y}

    def beside_label(self, y: Array) -> dict[str, Floats]:
        return {}

    def class_codes(self, y: Array) -> Array:
        return np.zeros(len(y))

    def event_weights(self, y: Array) -> None:
        return None

    def strata(self, y: Array) -> Array:
        return np.searchsorted(np.sort(y), y) * STRATA // len(y)

    def prediction(self, patients: ScoredPatients) -> Floats:
        return patients.scores["prediction"]
