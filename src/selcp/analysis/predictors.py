"""The predictor, which turns a patient's inputs into scores. Each kind scores and saves."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from selcp.analysis.cohort import Cohort
from selcp.errors import InputError
from selcp.files.parquet import read_parquet, write_parquet
from selcp.names import listing
from selcp.stats.arrays import Floats, project
from selcp.stats.kde import ClassDensities
from selcp.stats.scores import Scores, class_scores, log_of

_KINDS: dict[str, type["Predictor"]] = {}
_MAIN_FILE = "predictor.json"


@dataclass(frozen=True)
class Predictor:
    kind: ClassVar[str]

    def __init_subclass__(cls) -> None:
        _KINDS[cls.kind] = cls

    def scores(self, matrix: Floats, cohort: Cohort) -> Scores:
        raise NotImplementedError

    def save(self, folder: Path) -> None:
        folder.mkdir()
        content = {"kind": self.kind} | self._write(folder)
        (folder / _MAIN_FILE).write_text(json.dumps(content), encoding="utf-8")

    def _write(self, folder: Path) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def _read(cls, folder: Path, content: dict[str, Any]) -> Self:
        return cls(**content)


def load_predictor(folder: Path) -> Predictor:
    content = json.loads((folder / _MAIN_FILE).read_text(encoding="utf-8"))
    return _KINDS[content.pop("kind")]._read(folder, content)


@dataclass(frozen=True)
class Linear(Predictor):
    """Intercepts in the first row. One column predicts a number; several, log odds of classes."""

    kind = "linear"
    coefficients: list[list[float]]

    def scores(self, matrix: Floats, cohort: Cohort) -> Scores:
        table = np.array(self.coefficients)
        linear = table[0] + project(matrix, table[1:])
        return class_scores(linear) if table.shape[1] > 1 else {"residual": linear[:, 0]}


@dataclass(frozen=True)
class Columns(Predictor):
    """An outside model: a column for each class, or one column for the event or the number."""

    kind = "column"
    names: list[str]

    def scores(self, matrix: Floats, cohort: Cohort) -> Scores:
        columns = [cohort[name] for name in self.names]
        if not cohort.layout.classes:
            return {"residual": columns[0]}
        if len(columns) == 1:
            columns.insert(1 - cohort.layout.events[0], 1 - columns[0])
        return class_scores(log_of(np.column_stack(columns)))


@dataclass(frozen=True)
class Kde(Predictor):
    kind = "kde"
    densities: ClassDensities

    def scores(self, matrix: Floats, cohort: Cohort) -> Scores:
        return self.densities.scores(matrix)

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


@dataclass(frozen=True)
class Sklearn(Predictor):
    kind = "sklearn"
    estimator: Any
    class_count: int

    def scores(self, matrix: Floats, cohort: Cohort) -> Scores:
        from selcp.estimators.outputs import log_weights, regressor_predictions

        if not len(matrix):  # scikit-learn refuses an empty batch
            return {
                name: one[:0]
                for name, one in self.scores(np.zeros((1, matrix.shape[1])), cohort).items()
            }
        with blaming(self.estimator):
            if not self.class_count:
                return {"residual": regressor_predictions(self.estimator, matrix)}
            weights = np.full((len(matrix), self.class_count), -np.inf)
            weights[:, self.estimator.classes_] = log_weights(self.estimator, matrix)
            return class_scores(weights)

    def _write(self, folder: Path) -> dict[str, Any]:
        import skops.io

        skops.io.dump(self.estimator, folder / "estimator.skops")
        return {"class_count": self.class_count}

    @classmethod
    def _read(cls, folder: Path, content: dict[str, Any]) -> Self:
        import skops.io

        file = folder / "estimator.skops"
        needed = skops.io.get_untrusted_types(file=file)
        if foreign := [name for name in needed if not name.startswith(_TRUSTED)]:
            raise InputError(
                f"the estimator holds {listing(foreign)}, which selcp will not load; "
                "choose another model.estimator"
            )
        return cls(skops.io.load(file, trusted=needed), **content)


# The numerical insides of estimators, which skops does not vouch for by itself.
_TRUSTED = tuple(
    f"sklearn.{module}."
    for module in (
        "tree",
        "ensemble",
        "_loss",
        "neighbors",
        "metrics",
        "neural_network",
        "gaussian_process",
        "linear_model",
        "calibration",
    )
)


@contextmanager
def blaming(estimator: Any) -> Iterator[None]:
    try:
        yield
    except (ValueError, AttributeError, np.linalg.LinAlgError) as error:
        raise InputError(
            f"{type(estimator).__name__} failed ({error}); change model.params or the estimator"
        ) from None
