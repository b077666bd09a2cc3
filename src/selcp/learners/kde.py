"""The paper's predictor: a Gaussian kernel density estimate for each class."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pandas as pd
from pydantic import model_validator

from selcp import limits
from selcp.answers.patients import Patients
from selcp.conformal.scores import Scores, density_scores
from selcp.density.kde import ClassDensities, Scaling, choose_bandwidth
from selcp.files.parquet import read_parquet, write_parquet
from selcp.learners.base import ModelKind, Predictor
from selcp.numerics.arrays import Floats, Mask
from selcp.settings import Keyword, Positive


class KdeModel(ModelKind):
    kind: Annotated[str, Keyword] = "kde"
    bandwidth: Positive | Annotated[Literal["cv"], Keyword] = "cv"
    scaling: Annotated[Scaling, Keyword] = "fixed"
    predicts = ("classes",)
    flexible = has_densities = True

    @model_validator(mode="after")
    def _scaling_needs_number(self) -> Self:
        if self.scaling == "sqrt_n" and self.bandwidth == "cv":
            raise ValueError("has scaling: sqrt_n, so set bandwidth to the h0 of h0 / sqrt(n_c)")
        return self

    def fit(self, matrix: Floats, cohort: Patients, once: Mask, seed: int) -> Predictor:
        width, labels = self.bandwidth, cohort.outcomes
        if width == "cv":  # one row each, as a patient's other rows are near copies
            width = choose_bandwidth(matrix[once], labels[once])
        return Kde(ClassDensities(matrix, labels, len(cohort.outcome.classes), width, self.scaling))

    def describe(self, inputs: str) -> str:
        width = "chosen by cross-validation" if self.bandwidth == "cv" else f"{self.bandwidth:g}"
        width += " divided by the root of the class size" if self.scaling == "sqrt_n" else ""
        return f"a Gaussian kernel density estimate for each class (bandwidth {width}) on {inputs}"

    def check_size(self, rows: int, dimensions: int) -> None:
        limits.check_kde_size(rows, dimensions)


@dataclass(frozen=True)
class Kde(Predictor):
    kind = "kde"
    densities: ClassDensities

    def scores(self, matrix: Floats, cohort: Patients) -> Scores:
        return density_scores(self.densities, matrix)

    @property
    def class_densities(self) -> ClassDensities:
        return self.densities

    def _write(self, folder: Path) -> dict[str, Any]:
        kde = self.densities
        points = pd.DataFrame(kde.points).add_prefix("x").assign(class_index=kde.labels)
        write_parquet(points, folder / "points.parquet", {})
        return {"class_count": kde.class_count, "bandwidth": kde.bandwidth, "scaling": kde.scaling}

    @classmethod
    def _read(cls, folder: Path, content: dict[str, Any]) -> Self:
        points = read_parquet(folder / "points.parquet")
        labels = points.pop("class_index").to_numpy()
        return cls(ClassDensities(points.to_numpy(), labels, **content))
