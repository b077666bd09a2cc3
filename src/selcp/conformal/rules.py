"""Selection rules: who is on which side, and who their references are.

A calibration patient is a reference for a test patient exactly when, with the two swapped, the
rule would put them on the test patient's side. A subclass of `Rule` with a `name` is at once
available in study files, replicates, saved models and the estimators.
"""

from dataclasses import dataclass as plain_dataclass
from dataclasses import field, fields
from typing import Annotated, Any, ClassVar, Literal, Protocol

import numpy as np
from pydantic import ConfigDict, Field, PlainSerializer, PlainValidator, field_validator
from pydantic.alias_generators import to_snake
from pydantic.dataclasses import dataclass

from selcp.conformal.ranks import share_of
from selcp.numerics.arrays import Array, Floats, Ints, Mask
from selcp.settings import form_named, reject_unknown_keys, require_keys

RULES: dict[str, type["Rule"]] = {}
Basis = Literal["fixed", "train", "calibration", "batch"]
Share = Annotated[float, Field(gt=0, le=1)]
Finite = Annotated[float, Field(allow_inf_nan=False)]
_STRICT = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class Columns(Protocol):
    """Patients' values by column: numbers, or codes into `levels`, with NaN where missing."""

    def __getitem__(self, name: str) -> Floats: ...

    def levels(self, name: str) -> list[str] | None: ...


@plain_dataclass(frozen=True)
class Sides:
    """`side` numbers each test patient's side, the last being the selected one."""

    side: Ints
    references: list[Mask]

    @property
    def selected(self) -> Mask:
        return np.asarray(self.side == len(self.references) - 1)


@dataclass(frozen=True, config=_STRICT)
class Rule:
    name: ClassVar[str]
    reads_events: ClassVar[bool] = False
    end: Literal["high", "low"] = field(default="high", kw_only=True)

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls) or cls.name in (
            getattr(base, "name", "") for base in cls.__bases__
        ):
            cls.name = to_snake(cls.__name__)  # its parent keeps its own
        RULES[cls.name] = cls

    @property
    def basis(self) -> Basis:
        """Whose risks place the boundary."""
        return "fixed"

    @property
    def side_names(self) -> tuple[str, ...]:
        return ("unselected", "selected")

    @property
    def sign(self) -> int:
        return 1 if self.end == "high" else -1

    @property
    def columns(self) -> list[str]:
        """What it reads besides the risk."""
        return []

    def priority(self, risk: Floats, columns: Columns) -> Floats | None:
        """What `sides` gets in place of the risk, if anything. NaN leaves a patient undecided."""
        return None

    def check(self, columns: Columns) -> None:
        """Refuse a cohort whose columns don't fit."""

    def learn(self, risk: Floats, is_event: Array | None) -> "Rule":
        """The rule to apply, given the training rows. Under censoring, events have weights."""
        return self

    def sides(self, calibration: Array, test: Array) -> Sides:
        """Risks arrive times `sign`; for the bases calibration and batch, as ranks with no ties."""
        raise NotImplementedError

    def describe(self) -> str:
        """Completes "The rule selects ..."."""
        return f"patients by the rule {self.name}"

    def settings(self) -> dict[str, Any]:
        return {"rule": self.name} | {item.name: getattr(self, item.name) for item in fields(self)}


def rule_from(settings: Any) -> Rule:
    if isinstance(settings, Rule):
        return settings
    require_keys(settings)
    form = form_named(settings, "rule", RULES)
    reject_unknown_keys(settings, ["rule", *(item.name for item in fields(form))])
    rule: Rule = form(**{key: value for key, value in settings.items() if key != "rule"})
    return rule


AnyRule = Annotated[Rule, PlainValidator(rule_from), PlainSerializer(lambda rule: rule.settings())]


def _kth_largest(values: Array, k: int) -> float:
    if not 1 <= k <= len(values):
        return np.inf if k < 1 else -np.inf
    return float(np.partition(values, -k)[-k])


def _cut_at(boundary: float, calibration: Array, test: Array) -> Sides:
    above = calibration >= boundary
    return Sides((test >= boundary).astype(np.int64), [~above, above])


def _threshold_selecting(rule: Rule, count: int, risk: Floats) -> "Threshold":
    boundary = _kth_largest(rule.sign * risk, max(1, count))
    return Threshold(rule.sign * max(boundary, -np.finfo(float).max), end=rule.end)


@dataclass(frozen=True, config=_STRICT)
class Threshold(Rule):
    """Selects risks of `value` or more."""

    name = "threshold"
    value: Finite = 0.5

    def sides(self, calibration: Array, test: Array) -> Sides:
        return _cut_at(self.sign * self.value, calibration, test)

    def describe(self) -> str:
        return f"patients who score {self.value:.4g} or {'more' if self.sign > 0 else 'less'}"


@dataclass(frozen=True, config=_STRICT)
class Tiers(Rule):
    """Risk levels, each calibrated on its own. The top one counts as selected."""

    name = "tiers"
    cuts: Annotated[tuple[Finite, ...], Field(min_length=1, max_length=19)]

    @field_validator("cuts")
    @classmethod
    def _rise(cls, cuts: tuple[float, ...]) -> tuple[float, ...]:
        if list(cuts) != sorted(set(cuts)):
            raise ValueError("should rise, as in [0.1, 0.5]")
        return cuts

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


@dataclass(frozen=True, config=_STRICT)
class TopK(Rule):
    """Selects exactly `k` patients of each batch, or all of a smaller one."""

    name = "top_k"
    k: Annotated[int, Field(ge=1)]

    @property
    def basis(self) -> Basis:
        return "batch"

    def sides(self, calibration: Array, test: Array) -> Sides:
        last_in, first_out = _kth_largest(test, self.k), _kth_largest(test, self.k + 1)
        references = [calibration < last_in, calibration > first_out]
        return Sides((test > first_out).astype(np.int64), references)

    def describe(self) -> str:
        return f"the {self.k} {self.end}est-scoring patients of each batch"


@dataclass(frozen=True, config=_STRICT)
class TopShare(Rule):
    """Selects the top `share` of the training, calibration, test or pooled risks."""

    name = "top_share"
    share: Share
    of: Literal["train", "calibration", "test", "pooled"] = "train"

    @property
    def basis(self) -> Basis:
        return "batch" if self.of == "test" or self.of == "pooled" else self.of

    def learn(self, risk: Floats, is_event: Array | None) -> Rule:
        return (
            _threshold_selecting(self, share_of(self.share, len(risk)), risk)
            if self.of == "train"
            else self
        )

    def sides(self, calibration: Array, test: Array) -> Sides:
        if self.of == "test":
            return TopK(max(1, share_of(self.share, len(test)))).sides(calibration, test)
        ranked = np.concatenate([calibration, test]) if self.of == "pooled" else calibration
        boundary = _kth_largest(ranked, share_of(self.share, len(ranked)))
        if self.of == "pooled":
            return _cut_at(boundary, calibration, test)
        # The patient on the boundary would change side in any swap, so is nobody's reference.
        references = [calibration < boundary, calibration > boundary]
        return Sides((test > boundary).astype(np.int64), references)

    def describe(self) -> str:
        whose = "training" if self.of == "train" else self.of
        return f"patients who score in the {self.end}est {100 * self.share:.4g}% of the {whose} set"


@dataclass(frozen=True, config=_STRICT)
class Sensitivity(Rule):
    """The strictest threshold that selects the `target` share of the training events."""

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
        return _threshold_selecting(self, int(caught), risk)

    def describe(self) -> str:
        return (
            f"patients past the threshold that catches {100 * self.target:.4g}% of training events"
        )
