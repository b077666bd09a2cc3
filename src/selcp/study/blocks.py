"""The blocks of a study file. docs/study-file.md explains each key."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from selcp.reading.criteria import Criterion, Limit
from selcp.settings import Block, Count, File, Keyword, Names, Positive, Scale

FEWEST_FOLDS = 5


class DrawnParts(Block):
    """How the patients who are not tested are shared between training and calibration."""

    train: Annotated[float, Field(ge=0, lt=1)] | None = None
    calibration: Count | None = None
    folds: Annotated[int, Field(le=100)] | None = None

    @model_validator(mode="after")
    def _one_size(self) -> Self:
        if sum(size is not None for size in (self.train, self.calibration, self.folds)) > 1:
            raise ValueError("takes one of train (a share), calibration (a count) and folds")
        if self.folds is not None and self.folds < FEWEST_FOLDS:
            raise ValueError(f"needs {FEWEST_FOLDS} folds or more, since fewer under-cover; use 10")
        return self


class RandomSplit(DrawnParts):
    test: Annotated[float, Field(ge=0)] | dict[str, Count] = 0.2

    @field_validator("test")
    @classmethod
    def _share_or_count(cls, value: float | dict[str, int]) -> float | dict[str, int]:
        if value == 1:
            raise ValueError(
                "can't be 1, since some patients must calibrate; remove it. A risk that is not "
                "fitted here (risk.column, or model.kind: column) is validated on everyone anyway"
            )
        if isinstance(value, float) and value > 1 and not value.is_integer():
            raise ValueError("should be a share below 1, a whole count, or counts by label")
        return value


class HoldoutSplit(DrawnParts):
    column: str
    holdout: Names | None = None
    start: Limit | None = Field(default=None, alias="from")

    @model_validator(mode="after")
    def _one_criterion(self) -> Self:
        if (self.holdout is None) == (self.start is None):
            raise ValueError("takes either holdout (its values) or from (a date or number)")
        return self

    @property
    def criterion(self) -> Criterion:
        """What the test patients meet."""
        given = {"column": self.column, "from": self.start, "is": self.holdout}
        return Criterion.model_validate(given)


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
    scale: Scale | None = None

    @model_validator(mode="after")
    def _rises_with_risk(self) -> Self:
        if self.scale and self.direction == "lower":
            raise ValueError(
                "has a scale, so it is the chance of the event; remove direction: lower"
            )
        return self


class ModelRisk(Block):
    source: Annotated[Literal["model"], Keyword]


class Replicates(Block):
    count: Annotated[int, Field(ge=0, le=100_000)] = 200
    batch_size: Count = 100


class Report(Block):
    patients: bool = False


class Roles(Block):
    """Columns that a study reads besides its listed features.

    `probabilities` are an outside model's, and `certain` is the top of each declared scale.
    `conditions` are for the rule, and `comparators` for the models of `compare`. With
    `by_site`, the column of sites holds the units that a split keeps whole.
    """

    predictors: list[str]
    numbers: list[str]
    probabilities: list[str]
    certain: dict[str, float]
    subgroups: list[str]
    cuts: dict[str, list[float]]
    conditions: list[str]
    comparators: list[str]
    uses_features: bool
    by_site: bool


Split = RandomSplit | HoldoutSplit | FileSplit | ColumnSplit
Risk = FittedRisk | PublishedRisk | ColumnRisk | ModelRisk
