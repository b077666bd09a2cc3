"""The blocks of a study file. docs/study-file.md explains each key."""

from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    field_validator,
    model_validator,
)

from selcp.settings import (
    Block,
    Count,
    File,
    Keyword,
    Listed,
    Names,
    Positive,
    Rate,
    without_repeats,
)

Method = Annotated[
    Literal["guarded", "selective", "split", "class_conditional", "selective_class", "full"],
    Keyword,
]
Score = Annotated[Literal["posterior", "density", "residual"], Keyword]


class DrawnParts(Block):
    """How the patients who are not tested are shared between training and calibration."""

    train: Annotated[float, Field(ge=0, lt=1)] | None = None
    calibration: Count | None = None

    @model_validator(mode="after")
    def _one_size(self) -> Self:
        if self.train is not None and self.calibration is not None:
            raise ValueError("takes train (a share) or calibration (a count), not both")
        return self


class RandomSplit(DrawnParts):
    test: Positive | dict[str, Count] = 0.2

    @field_validator("test")
    @classmethod
    def _share_or_count(cls, value: float | dict[str, int]) -> float | dict[str, int]:
        if isinstance(value, float) and value > 1 and not value.is_integer():
            raise ValueError("should be a share below 1, a whole count, or counts by label")
        return value


class HoldoutSplit(DrawnParts):
    column: str
    holdout: Names | None = None
    start: date | None = Field(default=None, alias="from")

    @field_validator("start", mode="before")
    @classmethod
    def _iso_date(cls, value: Any) -> Any:
        try:
            return value and date.fromisoformat(str(value))
        except ValueError:
            raise ValueError(f"should be a date such as 2024-01-31, not {value!r}") from None

    @model_validator(mode="after")
    def _one_criterion(self) -> Self:
        if (self.holdout is None) == (self.start is None):
            raise ValueError("takes either holdout (values of the column) or from (a date)")
        return self


class FileSplit(Block):
    file: File


class ColumnSplit(Block):
    column: str


class Pca(Block):
    components: Count = 2
    fit_on: Annotated[Literal["train", "all"], Keyword] = "train"


class FittedRisk(Block):
    predictors: Annotated[Names, Field(min_length=1)] | None = None
    penalty: Positive = 1e-4


class PublishedRisk(Block):
    intercept: float
    coefficients: Annotated[dict[str, float], Field(min_length=1)]


class ColumnRisk(Block):
    column: str
    direction: Annotated[Literal["higher", "lower"], Keyword] | None = None


class ModelRisk(Block):
    source: Annotated[Literal["model"], Keyword]


class KdeModel(Block):
    kind: Annotated[Literal["kde"], Keyword]
    bandwidth: Positive | Annotated[Literal["cv"], Keyword] = "cv"
    scaling: Annotated[Literal["fixed", "sqrt_n"], Keyword] = "fixed"

    @model_validator(mode="after")
    def _scaling_needs_number(self) -> Self:
        if self.scaling == "sqrt_n" and self.bandwidth == "cv":
            raise ValueError("has scaling: sqrt_n, so set bandwidth to the h0 of h0 / sqrt(n_c)")
        return self


class LogisticModel(Block):
    kind: Annotated[Literal["logistic"], Keyword]
    penalty: Positive = 1.0


class LinearModel(Block):
    kind: Annotated[Literal["linear"], Keyword]


class SklearnModel(Block):
    kind: Annotated[Literal["sklearn"], Keyword]
    estimator: str
    params: dict[str, Any] = Field(default_factory=dict)

    @field_validator("params")
    @classmethod
    def _typed(cls, params: dict[str, Any]) -> dict[str, Any]:
        return {name: _typed(value) for name, value in params.items()}


def _typed(value: Any) -> Any:
    """Study files are read as text, and no schema says what an estimator's parameters are."""
    if isinstance(value, list):
        return [_typed(item) for item in value]
    if isinstance(value, dict):
        return {_typed(key): _typed(item) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    if value.lower() in ("true", "false"):
        return value.lower() == "true"
    for number in (int, float):
        try:
            return number(value)
        except ValueError:
            continue
    return None if value == "None" else value


class ColumnModel(Block):
    kind: Annotated[Literal["column"], Keyword]
    column: str | None = None
    columns: dict[str, str] | None = None

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if bool(self.column) == bool(self.columns):
            raise ValueError("takes either column, or columns with one for each label")
        return self

    @property
    def names(self) -> list[str]:
        return list(self.columns.values()) if self.columns else [str(self.column)]


class Conformal(Block):
    alpha: Rate = 0.1
    methods: Annotated[list[Method], Listed, Field(min_length=1), AfterValidator(without_repeats)]
    scores: Annotated[list[Score], Listed, Field(min_length=1), AfterValidator(without_repeats)]
    delta: Rate | None = None
    smoothing: bool = False
    quantile: Annotated[Literal["exact", "interpolated"], Keyword] = "exact"
    within_subgroups: bool = False


class Calls(Block):
    rule_in: Rate | None = None
    rule_out: Rate | None = None

    @model_validator(mode="after")
    def _some_call(self) -> Self:
        if not (self.rule_in or self.rule_out):
            raise ValueError("needs a false discovery rate for rule_in, rule_out or both")
        return self


class Replicates(Block):
    count: Annotated[int, Field(ge=0, le=100_000)] = 200
    batch_size: Count = 250


class Report(Block):
    patients: bool = False


class Roles(Block):
    """Columns that a study reads besides its listed features."""

    predictors: list[str]
    numbers: list[str]
    probabilities: list[str]
    subgroups: list[str]
    uses_features: bool


Split = RandomSplit | HoldoutSplit | FileSplit | ColumnSplit
Risk = FittedRisk | PublishedRisk | ColumnRisk | ModelRisk
Model = KdeModel | LogisticModel | LinearModel | SklearnModel | ColumnModel
