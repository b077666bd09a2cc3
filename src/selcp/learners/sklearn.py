"""Any scikit-learn estimator, by name. Only a study that names one imports scikit-learn."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from inspect import signature
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, field_validator

from selcp.answers.patients import Patients
from selcp.conformal.scores import Scores, class_scores
from selcp.errors import InputError
from selcp.learners.base import ModelKind, Predictor
from selcp.learners.logistic import LogisticModel
from selcp.names import find, listing, suggestion
from selcp.numerics.arrays import Floats, Mask, without_nan
from selcp.numerics.logits import log_of
from selcp.outcomes.base import Outcome
from selcp.settings import Keyword

# The numerical insides of estimators, which skops does not trust by itself.
_TRUSTED = tuple(
    f"sklearn.{module}."
    for module in (
        *("tree", "ensemble", "_loss", "neighbors", "metrics", "neural_network"),
        *("gaussian_process", "linear_model", "calibration"),
    )
)


class SklearnModel(ModelKind):
    kind: Annotated[str, Keyword] = "sklearn"
    estimator: str
    params: dict[str, Any] = Field(default_factory=dict)
    predicts = ("classes", "numeric")
    flexible = True

    @field_validator("params")
    @classmethod
    def _typed(cls, params: dict[str, Any]) -> dict[str, Any]:
        return {name: _typed(value) for name, value in params.items()}

    @property
    def probability_scale(self) -> float | None:
        if self.estimator.rpartition(".")[2] not in _known("classifier"):
            return None
        return 1.0 if hasattr(self._build(self.params, True, 0), "predict_proba") else None

    def check(self, outcome: type[Outcome]) -> None:
        estimator = self._build(self.params, outcome.Answers.has_classes, 0)
        try:  # `fit` checks the parameters before the data, and only that error is of both types
            estimator.fit(np.empty((0, 1)), np.empty(0))
        except ValueError as error:
            if isinstance(error, TypeError):
                raise InputError(f"model.params: {error}") from None

    def check_classes(self, classes: list[str]) -> None:
        _with_class_codes(self.params, classes)

    def fit(self, matrix: Floats, cohort: Patients, once: Mask, seed: int) -> Predictor:
        classes = cohort.outcome.classes
        if classes and not np.ptp(cohort.outcomes):  # a replicate can draw no event
            return LogisticModel().fit(matrix, cohort, once, seed)
        estimator = self._build(_with_class_codes(self.params, classes), bool(classes), seed)
        with _blaming(estimator):
            return Sklearn(estimator.fit(matrix, cohort.outcomes), len(classes))

    def describe(self, inputs: str) -> str:
        params = ", ".join(f"{name}={value}" for name, value in self.params.items())
        settings = f"{params}; otherwise its defaults" if params else "its defaults"
        return f"scikit-learn's {self.estimator.rpartition('.')[2]} ({settings}) on {inputs}"

    def _build(self, params: dict[str, Any], classifies: bool, seed: int) -> Any:
        """A study file can name no other code to run."""
        kind = "classifier" if classifies else "regressor"
        known, (module, _, short) = _known(kind), self.estimator.rpartition(".")
        if short not in known or module.split(".")[0] not in ("", "sklearn"):
            fix = suggestion(short, known)
            raise InputError(
                f"model.estimator {self.estimator!r} is not a scikit-learn {kind}; {fix}"
            )
        accepted = list(signature(known[short]).parameters)
        for key in params:
            if key not in accepted:
                fix = suggestion(key, accepted)
                raise InputError(f"model.params.{key} is not a parameter; {fix}")
        seeded = {"random_state": seed} if "random_state" in accepted else {}
        try:
            return known[short](**seeded | params)
        except TypeError as error:
            raise InputError(f"model.params: {error}") from None


@dataclass(frozen=True)
class Sklearn(Predictor):
    kind = "sklearn"
    estimator: Any
    class_count: int

    def scores(self, matrix: Floats, cohort: Patients) -> Scores:
        if not len(matrix):  # scikit-learn refuses an empty batch
            one = self.scores(np.zeros((1, matrix.shape[1])), cohort)
            return {name: values[:0] for name, values in one.items()}
        with _blaming(self.estimator):
            return estimator_scores(self.estimator, matrix, list(range(self.class_count)))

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


def estimator_scores(estimator: Any, X: Any, classes: list[Any]) -> Scores:
    """From any fitted estimator. It need not have seen all of `classes`; a regressor has none."""
    from sklearn.pipeline import Pipeline

    if not classes:
        # Cut to 12 or so digits: BLAS's last ones depend on the batch, and would break ties.
        mantissa, exponent = np.frexp(without_nan(estimator.predict(X), "predictions").ravel())
        return {"prediction": np.ldexp(np.round(mantissa * 2.0**40) / 2.0**40, exponent)}
    while isinstance(estimator, Pipeline):
        X = estimator[:-1].transform(X) if len(estimator) > 1 else X
        estimator = estimator[-1]
    if hasattr(estimator, "conformity_scores") and len(
        getattr(estimator, "classes_", classes)
    ) == len(classes):
        return dict(estimator.conformity_scores(X))
    seen = [classes.index(name) for name in np.asarray(estimator.classes_).tolist()]
    found = _log_weights(estimator, X)
    weights = np.full((len(found), len(classes)), -np.inf)
    weights[:, seen] = found
    return class_scores(weights)


def _log_weights(classifier: Any, X: Any) -> Floats:
    """Log probabilities; for a classifier that has none, its margins, which rank as well."""
    if hasattr(classifier, "predict_proba"):
        return log_of(np.asarray(classifier.predict_proba(X), dtype=np.float64))
    margins = np.asarray(classifier.decision_function(X), dtype=np.float64)
    if margins.ndim == 1:
        return np.column_stack([np.zeros(len(margins)), margins])
    # A search or a frozen estimator holds the one that decides.
    inner = getattr(classifier, "best_estimator_", classifier)
    shapes = [
        value
        for holder in (inner, getattr(inner, "estimator", inner))
        for key, value in getattr(holder, "get_params", dict)().items()
        if key.endswith("decision_function_shape")
    ]
    if "ovo" in shapes or margins.shape[1] != len(classifier.classes_):
        raise InputError(
            "the estimator gives a margin for each pair of classes, not for each class; set its "
            "decision_function_shape to ovr"
        )
    return margins


@cache
def _known(kind: str) -> dict[str, Any]:
    from sklearn.utils import all_estimators

    return dict(all_estimators(type_filter=kind))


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


def _with_class_codes(params: dict[str, Any], classes: list[str]) -> dict[str, Any]:
    """Users weigh classes by name, and the estimator sees their codes."""
    weights = params.get("class_weight")
    if not isinstance(weights, dict):
        return params
    names = {key: find(str(key), classes) for key in weights}
    if None in names.values():
        raise InputError(f"model.params.class_weight takes the names {listing(classes)}")
    coded = {classes.index(str(names[key])): weight for key, weight in weights.items()}
    return params | {"class_weight": coded}


@contextmanager
def _blaming(estimator: Any) -> Iterator[None]:
    try:
        yield
    except (ValueError, AttributeError, np.linalg.LinAlgError) as error:
        raise InputError(
            f"{type(estimator).__name__} failed ({error}); change model.params or the estimator"
        ) from None
