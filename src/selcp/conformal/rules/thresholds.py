"""Rules that cut the risk at stated values, or where the training events place the cut."""

from typing import Annotated

import numpy as np
from pydantic import Field, field_validator
from pydantic.dataclasses import dataclass

from selcp.conformal.rules.base import (
    STRICT,
    Basis,
    Finite,
    Rule,
    Share,
    Sides,
    cut_at,
    kth_largest,
)
from selcp.numerics.arrays import Array, Floats


def threshold_selecting(rule: Rule, count: int, risk: Floats) -> "Threshold":
    boundary = kth_largest(rule.sign * risk, max(1, count))
    return Threshold(rule.sign * max(boundary, -np.finfo(float).max), end=rule.end)


@dataclass(frozen=True, config=STRICT)
class Threshold(Rule):
    """Selects the patients whose risk is `value` or more.

    With `end="low"`, it selects those whose risk is `value` or less.

    Examples
    --------
    >>> selcp.Threshold(0.2).describe()
    'patients who score 0.2 or more'
    """

    name = "threshold"
    value: Finite = 0.5

    @property
    def boundaries(self) -> tuple[float, ...]:
        return (self.value,)

    def sides(self, calibration: Array, test: Array) -> Sides:
        return cut_at(self.sign * self.value, calibration, test)

    def describe(self) -> str:
        return f"patients who score {self.value:.4g} or {'more' if self.sign > 0 else 'less'}"


@dataclass(frozen=True, config=STRICT)
class Tiers(Rule):
    """Divides the patients into tiers of risk, and guarantees coverage in each.

    `cuts` are the rising boundaries: `(0.1, 0.5)` gives a low, a medium and a high tier. The top
    tier counts as selected, or with `end="low"` the bottom one.

    Examples
    --------
    >>> selcp.Tiers((0.1, 0.5)).describe()
    'the highest-scoring of 3 tiers, cut at 0.1, 0.5'
    """

    name = "tiers"
    cuts: Annotated[tuple[Finite, ...], Field(min_length=1, max_length=19)]

    @field_validator("cuts")
    @classmethod
    def _rise(cls, cuts: tuple[float, ...]) -> tuple[float, ...]:
        if list(cuts) != sorted(set(cuts)):
            raise ValueError("should rise, as in [0.1, 0.5]")
        return cuts

    @property
    def boundaries(self) -> tuple[float, ...]:
        return self.cuts

    @property
    def side_names(self) -> tuple[str, ...]:
        usual = {1: ("low", "high"), 2: ("low", "medium", "high")}
        numbered = tuple(f"tier {i + 1}" for i in range(len(self.cuts) + 1))
        return usual.get(len(self.cuts), numbered)[:: self.sign]

    def sides(self, calibration: Array, test: Array) -> Sides:
        cuts = np.sort(self.sign * np.array(self.cuts))
        tiers = np.searchsorted(cuts, calibration, side="right")
        references = [tiers == tier for tier in range(len(cuts) + 1)]
        return Sides(np.searchsorted(cuts, test, side="right"), references)

    def describe(self) -> str:
        cuts = ", ".join(f"{cut:.4g}" for cut in self.cuts)
        return f"the {self.end}est-scoring of {len(self.cuts) + 1} tiers, cut at {cuts}"


@dataclass(frozen=True, config=STRICT)
class Sensitivity(Rule):
    """Selects from the highest threshold that catches the share `target` of the training events.

    `fit` learns the threshold, so the sensitivity among new patients is only an estimate. Leave
    `end` as it is, unless a low score means a high risk.

    Examples
    --------
    >>> selcp.Sensitivity(0.95).describe()
    'patients past the threshold that catches 95% of training events'
    """

    name = "sensitivity"
    reads_events = True
    target: Share

    @property
    def basis(self) -> Basis:
        return "train"

    def learn(self, risk: Floats, is_event: Array | None) -> Rule:
        weights = np.asarray(is_event, dtype=np.float64)
        risk, weights = risk[weights > 0], weights[weights > 0]
        reached = np.cumsum(weights[np.argsort(-self.sign * risk)])
        caught = np.searchsorted(reached, self.target * weights.sum() * (1 - 1e-12)) + 1
        return threshold_selecting(self, int(caught), risk)

    def describe(self) -> str:
        return (
            f"patients past the threshold that catches {100 * self.target:.4g}% of training events"
        )
