"""Selection rules: who is on which side, and who their references are.

A calibration patient is a reference for a test patient exactly when, with the two swapped, the
rule would put them on the test patient's side. A subclass of `Rule` with a `name` is at once
available in study files, replicates, saved models and the estimators.
"""

from dataclasses import dataclass as plain_dataclass
from dataclasses import field, fields
from typing import Annotated, Any, ClassVar, Literal, Protocol

import numpy as np
from pydantic import ConfigDict, Field, PlainSerializer, PlainValidator
from pydantic.alias_generators import to_snake
from pydantic.dataclasses import dataclass

from selcp.numerics.arrays import Array, Floats, Ints, Mask
from selcp.settings import form_named, reject_unknown_keys, require_keys

RULES: dict[str, type["Rule"]] = {}
Basis = Literal["fixed", "train", "calibration", "batch"]
Share = Annotated[float, Field(gt=0, le=1)]
Finite = Annotated[float, Field(allow_inf_nan=False)]
STRICT = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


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


@dataclass(frozen=True, config=STRICT)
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
    def boundaries(self) -> tuple[float, ...]:
        """The fixed risks at which the side changes, if nothing else changes it."""
        return ()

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


def kth_largest(values: Array, k: int) -> float:
    if not 1 <= k <= len(values):
        return np.inf if k < 1 else -np.inf
    return float(np.partition(values, -k)[-k])


def cut_at(boundary: float, calibration: Array, test: Array) -> Sides:
    above = calibration >= boundary
    return Sides((test >= boundary).astype(np.int64), [~above, above])
