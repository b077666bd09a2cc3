"""An entry of `compare`: another model, the same one on other features, or an existing score."""

from typing import Annotated, Any

from pydantic import Field, model_serializer

from selcp.learners.base import Design, ModelKind
from selcp.learners.column import ColumnModel
from selcp.names import find
from selcp.settings import Block, Names, reject_unknown_keys, require_keys
from selcp.study.blocks import ColumnRisk
from selcp.study.forms import build

OWN = "model"
"""The name of the study's own model among the comparators."""


class Comparator(Block):
    """`points` is a score that is no probability. A regression on it alone gives it one."""

    model: Any = None
    features: Annotated[Names, Field(min_length=1)] | None = None
    points: ColumnRisk | None = None

    @model_serializer
    def _as_written(self) -> dict[str, Any]:
        block = self.model or self.points
        written: dict[str, Any] = block.model_dump(mode="json") if block else {}
        return written | ({"features": self.features} if self.features else {})

    @property
    def scores(self) -> list[str]:
        """The columns that hold an existing score or model's output."""
        if self.points:
            return [self.points.column]
        return list(self.model.outside_columns) if self.model else []

    @property
    def inputs(self) -> list[str] | None:
        """What it is fitted on, unless those are the study's features."""
        return [self.points.column] if self.points else self.features

    def fitted_as(self, own: ModelKind, default: ModelKind) -> ModelKind:
        """With no `kind`, the study's own model, less its terms of the features left out."""
        if self.model:
            return self.model  # type: ignore[no-any-return]
        if self.points or own.outside_columns:
            return default
        if not isinstance(own, Design):
            return own
        kept = self.features or []
        return own.model_copy(
            update={
                "log": [name for name in own.log if find(name, kept)],
                "splines": [name for name in own.splines if find(name, kept)],
                "interactions": [
                    pair for pair in own.interactions if all(find(name, kept) for name in pair)
                ],
            }
        )


def comparator_from(given: Any) -> Comparator:
    require_keys(given)
    features = given.get("features")
    rest = {key: value for key, value in given.items() if key != "features"}
    if "kind" in rest:
        comparator = Comparator(model=build("model", rest), features=features)
    elif "column" in rest:
        score = ColumnRisk.model_validate(rest)
        if score.scale:
            model = ColumnModel(column=score.column, scale=score.scale)
            comparator = Comparator(model=model, features=features)
        else:
            comparator = Comparator(points=score, features=features)
    elif features is not None:
        if rest:
            raise ValueError(f"has {next(iter(rest))}, which is a model's key; add its kind")
        comparator = Comparator(features=features)
    else:
        reject_unknown_keys(given, ["kind", "features", "column"])
        raise ValueError("needs a model's kind, its features, or the column of a score")
    if comparator.features and comparator.scores:
        raise ValueError("is an existing score, which reads no features; remove them")
    return comparator
