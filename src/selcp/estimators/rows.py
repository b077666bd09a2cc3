"""A Python caller's arrays and estimator, as the cohort and kind of model that the engine takes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import indexable

from selcp.cohort.cohort import Cohort, Layout
from selcp.conformal.scores import Scores
from selcp.errors import InputError
from selcp.learners.base import ModelKind, Predictor
from selcp.learners.sklearn import estimator_scores
from selcp.names import find, tidy
from selcp.numerics.arrays import Array, Floats, Keys, Mask, without_nan
from selcp.numerics.draws import row_keys
from selcp.outcomes.base import Outcome
from selcp.survival.hazards import CauseHazards


@dataclass(frozen=True)
class Rows(Cohort):
    """`X` is as the caller gave it, since only their estimator can read it."""

    X: Any = None

    @classmethod
    def of(
        cls,
        outcome: Outcome,
        X: Any,
        y: Array | None,
        risk: ArrayLike | None,
        subgroup: ArrayLike | None,
        ids: ArrayLike | None,
    ) -> Self:
        (X,) = indexable(X)
        count = X.shape[0] if hasattr(X, "shape") else len(X)
        for name, column in {"y": y, "risk": risk, "subgroup": subgroup, "ids": ids}.items():
            if column is not None and np.shape(column) != (count,):
                raise InputError(f"{name} needs one value for each of the {count} rows of X")
        values: dict[str, Array] = {} if risk is None else {"risk": without_nan(risk, "risks")}
        if subgroup is not None:
            values["subgroup"] = (row_keys([as_text(subgroup)], count) >> 11).astype(np.float64)
        outcomes = np.full(count, np.nan) if y is None else y
        named = None if ids is None else as_text(ids)
        layout = Layout(None, [], [], {}, outcome)
        return cls(layout, np.arange(1, count + 1), values, outcomes, named, X=X)

    def reading(self, names: list[str]) -> Self:
        """With those columns of X, for a rule that reads them."""
        values, levels = dict(self.values), {}
        for name in names:
            if not (found := find(name, getattr(self.X, "columns", []))):
                raise InputError(
                    f"the rule reads {name!r}, so X must be a DataFrame with that column"
                )
            if self.X[found].dtype.kind in "biuf":
                values[name] = self.X[found].to_numpy(np.float64, na_value=np.nan)
            else:
                codes, seen = pd.factorize(self.X[found])
                values[name], levels[name] = (
                    np.where(codes < 0, np.nan, codes),
                    list(map(str, seen)),
                )
        return replace(self, values=values, layout=replace(self.layout, levels=levels))

    @cached_property
    def keys(self) -> Keys:
        """From the id and the row of X. Scores tie far more often than patients do."""
        others = [column for column in (self.values.get("risk"), self.ids) if column is not None]
        return row_keys([*columns_of(self.X), *others], len(self))

    def take(self, chosen: Mask) -> Self:
        if chosen.all():
            return self
        positions, X = np.flatnonzero(chosen), getattr(self.X, "iloc", self.X)
        rows = X[positions] if hasattr(self.X, "shape") else [X[row] for row in positions]
        return replace(super().take(chosen), X=rows)


def as_text(values: ArrayLike) -> Array:
    """So that 1 and 1.0 are one name. A missing one is empty."""
    codes, seen = pd.factorize(np.asarray(values, dtype=object))
    return np.asarray(np.array([*(tidy(str(value)) for value in seen), ""], dtype=object)[codes])


def columns_of(X: Any) -> list[Array]:
    if sparse.issparse(X):
        return [X @ np.random.default_rng(0).random(X.shape[1])]
    frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(np.reshape(X, (len(X), -1)))
    return [
        column.to_numpy(np.float64, na_value=np.nan)
        if column.dtype.kind in "biuf"
        else column.to_numpy(object)
        for _, column in frame.items()
    ]


class CallersModel(ModelKind):
    estimator: Any

    def fit(self, matrix: Floats, cohort: Any, once: Mask, seed: int) -> Predictor:
        classes, y = cohort.outcome.classes, cohort.outcomes
        y = np.array(classes)[y] if y.dtype.kind == "i" else y
        return CallersPredictor(clone(self.estimator).fit(cohort.X, y))


@dataclass(frozen=True)
class CallersPredictor(Predictor):
    estimator: Any

    def scores(self, matrix: Floats, cohort: Any) -> Scores:
        return estimator_scores(self.estimator, cohort.X, cohort.outcome.classes)

    @property
    def cause_hazards(self) -> CauseHazards | None:
        return getattr(self.estimator, "hazards_", None)
