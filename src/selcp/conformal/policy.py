"""The settings that turn references into answers."""

from dataclasses import dataclass, field, replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from selcp.conformal.ranks import cutoff_rank, references_needed
from selcp.conformal.rules import AnyRule
from selcp.numerics.arrays import Floats
from selcp.settings import Block, Keyword, Listed, Rate, without_repeats

MethodName = Annotated[str, Keyword]
ScoreName = Annotated[str, Keyword]


class Conformal(Block):
    alpha: Rate = 0.1
    methods: Annotated[
        list[MethodName], Listed, Field(min_length=1), AfterValidator(without_repeats)
    ]
    scores: Annotated[list[ScoreName], Listed, Field(min_length=1), AfterValidator(without_repeats)]
    delta: Rate | None = None
    smoothing: bool = False
    quantile: Annotated[Literal["exact", "interpolated"], Keyword] = "exact"
    within_subgroups: bool = False
    censoring: Annotated[Literal["weighted", "worst_case"], Keyword] | None = None
    holds_at: Annotated[Literal["same_sites", "new_site"], Keyword] = "same_sites"

    @property
    def by_site(self) -> bool:
        """Whether the guarantee is an average over new sites, and not over new patients."""
        return self.holds_at == "new_site"

    @property
    def answer(self) -> tuple[str, str]:
        """The method and score that the study, and its saved model, answer with."""
        return self.methods[0], self.scores[0]

    @property
    def needed(self) -> int:
        """The fewest references that can rule a label out or bound an interval."""
        return references_needed(self.alpha, self.delta)

    def level(self, references: int) -> float:
        """The largest p-value that rules a label out: alpha, or less under `delta`."""
        if self.delta is None:
            return self.alpha
        return (references + 1 - cutoff_rank(references, self.alpha, self.delta)) / (references + 1)

    def only(self, method: str, score: str) -> Self:
        return self.model_copy(update={"methods": [method], "scores": [score]})


class Calls(Block):
    """The largest share of each call that may be wrong, and the confidence that it is no more."""

    rule_in: Rate | None = None
    rule_out: Rate | None = None
    confidence: Rate = 0.9

    @property
    def by_call(self) -> dict[str, float]:
        rates = {"rule_in": self.rule_in, "rule_out": self.rule_out}
        return {call: rate for call, rate in rates.items() if rate}

    @model_validator(mode="after")
    def _some_call(self) -> Self:
        if not self.by_call:
            raise ValueError(
                "needs the share of calls that may be wrong, for rule_in, rule_out or both"
            )
        return self


@dataclass(frozen=True)
class Policy:
    """`strata` are the columns to calibrate within. `risk_sign` is -1 if low means high risk.

    A threshold that was `learnt` keeps here the value that it had before any update of the risk.
    """

    conformal: Conformal
    rule: AnyRule
    seed: int
    strata: list[str] = field(default_factory=list)
    label_weights: list[float] | None = None
    calls: Calls | None = None
    risk_sign: int = 1
    learnt: float | None = None

    @property
    def draws(self) -> bool:
        """Whether an answer depends on the patient's seeded draw."""
        return self.conformal.smoothing or self.rule.basis != "fixed"

    @property
    def label_shift(self) -> Floats | None:
        return np.array(self.label_weights) if self.label_weights else None

    @property
    def selects_high_risk(self) -> bool:
        return self.rule.sign == self.risk_sign

    @property
    def riskiest_side(self) -> int:
        return len(self.side_names) - 1 if self.selects_high_risk else 0

    @property
    def side_names(self) -> tuple[str, ...]:
        """Tiers are named by risk, and so for the end that the user chose."""
        return (self.rule if self.risk_sign > 0 else replace(self.rule, end="high")).side_names
