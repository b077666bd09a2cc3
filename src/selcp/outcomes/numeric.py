"""A measurement, which gets an interval."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from selcp.conformal.answers import Intervals
from selcp.conformal.comparison import Comparison
from selcp.conformal.methods import Method
from selcp.errors import InputError
from selcp.names import listing
from selcp.outcomes.base import Gap, Labelled, Outcome
from selcp.outcomes.data import Data
from selcp.stats.arrays import Array, Floats, Mask
from selcp.stats.scores import Scores

if TYPE_CHECKING:
    from selcp.files.table import Table

STRATA = 5


@dataclass(frozen=True)
class Numeric(Outcome):
    kind = "numeric"
    noun = "interval"
    refusal = (
        "needs classes, and without data.event the outcome is numeric; name the event, or remove it"
    )
    defaults: ClassVar[dict[str, dict[str, Any]]] = {
        "model": {"kind": "linear"},
        "selection": {"rule": "top_share", "share": 0.25},
        "conformal": {"methods": ["selective", "split"]},
    }

    @classmethod
    def read(cls, table: "Table", data: Data, usable: Mask) -> Labelled:
        from selcp.files.measurements import refuse_missing_codes, refuse_stray

        values, stray = table.numbers(data.outcome)
        if len(np.unique(values[usable & ~np.isnan(values)])) <= 2:
            levels = listing(table.categories(data.outcome)[1])
            raise InputError(
                f"the outcome {data.outcome!r} has the values {levels}; set data.event to the one "
                "whose risk selects patients"
            )
        refuse_stray(table, data.outcome, stray & usable)
        refuse_missing_codes(table, data.outcome, values[usable])
        return Labelled(cls([], []), values, [Gap(np.isnan(values), data.outcome, "outcome")])

    def strata(self, y: Array) -> Array:
        return np.searchsorted(np.sort(y), y) * STRATA // len(y)

    @classmethod
    def score_names(cls, has_densities: bool) -> list[str]:
        return ["residual"]

    def scores_from(self, outputs: list[Floats]) -> Scores:
        return {"residual": outputs[0]}

    def own_risk(self, scores: Scores) -> Floats:
        return scores["residual"]

    def true_scores(self, scores: Scores, y: Array) -> dict[str, Floats]:
        return {"residual": np.abs(y - scores["residual"])}

    def answer(
        self, method: Method, comparison: Comparison, y: Array | None
    ) -> dict[str, Intervals]:
        return {"residual": comparison.intervals("residual", method.divisions[0], y)}
