"""What each column of a model matrix stands for."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np

from selcp.cohort.cohort import Cohort
from selcp.cohort.privacy import rare_levels
from selcp.limits import is_few
from selcp.numerics.arrays import Array, Mask


class Term(NamedTuple):
    """The terms of a `feature` are tested together. A spline's bends count from 1.

    A product has no `column`, but `factors`.
    """

    name: str
    form: Literal["number", "level", "missing", "bend", "product"]
    feature: str
    column: str = ""
    level: str = ""
    bend: int = 0
    factors: tuple["Term", ...] = ()

    def times(self, other: "Term") -> "Term":
        name, feature = f"{self.name} × {other.name}", f"{self.feature} × {other.feature}"
        return Term(name, "product", feature, factors=(self, other))

    @property
    def is_indicator(self) -> bool:
        return all(part.form in ("level", "missing") for part in self.factors or [self])


Block = tuple[list[Term], Array]
"""Some terms, and a row of values for each."""


def rare_terms(blocks: Iterable[Block], cohort: Cohort) -> Mask:
    """The terms whose coefficients would tell the outcomes of very few patients."""
    levels, rare = rare_levels(cohort), []
    for terms, values in blocks:
        for term, row in zip(terms, values, strict=True):
            is_rare = any((part.column, part.level) in levels for part in term.factors or [term])
            if term.is_indicator and not is_rare:
                is_rare = bool(is_few(len(np.unique(cohort.patients[row > 0]))))
            rare.append(is_rare)
    return np.array(rare, dtype=bool)
