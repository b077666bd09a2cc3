"""What every kind of model provides. A subclass with a `kind` registers itself."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field

from selcp.answers.patients import Patients
from selcp.conformal.scores import Scores
from selcp.density.kde import ClassDensities
from selcp.numerics.arrays import Floats, Ints, Mask
from selcp.numerics.variants import Variants
from selcp.outcomes.base import Outcome
from selcp.settings import Block, Keyword, Names
from selcp.survival.hazards import CauseHazards

MODELS: dict[str, type["ModelKind"]] = {}
_PREDICTORS: dict[str, type["Predictor"]] = {}
_MAIN_FILE = "predictor.json"


class Formula(NamedTuple):
    """A linear predictor of `outcome`: its intercept, then a coefficient for each input.

    They are the logarithms of a kind of `ratio`, if it names one. A Cox model's intercept only
    centres it on the patient whose cumulative hazard on `time_grid` is the `baseline`.
    """

    outcome: str
    ratio: str | None
    coefficients: Floats
    is_event: bool = True
    baseline: Floats | None = None

    @property
    def scale(self) -> str:
        if self.baseline is not None:
            return "log relative hazard"
        return "log odds" if self.ratio else "prediction"


class Design(Block):
    """How the features enter a linear model, beyond each as it is."""

    shape: Annotated[Literal["straight", "auto"], Keyword] = "straight"
    log: Names = Field(default_factory=list)
    splines: Names = Field(default_factory=list)
    interactions: list[Annotated[Names, Field(min_length=2, max_length=2)]] = Field(
        default_factory=list
    )

    @property
    def adds_terms(self) -> bool:
        return bool(self.splines or self.interactions) or self.shape == "auto"


class Gaps(NamedTuple):
    """The training `rows` that have one, which are to be imputed several times.

    Each call of `candidates` draws variants of them afresh, without their outcomes.
    """

    rows: Ints
    imputations: int
    candidates: Callable[[], Variants]


@dataclass(frozen=True)
class Training:
    """The training rows, of which `once` marks one for each patient.

    With `gaps`, the `matrix` holds one imputation. A column's group is 0, or the number of its
    automatic curve.
    """

    matrix: Floats
    cohort: Patients
    once: Mask
    seed: int
    groups: Ints
    gaps: Gaps | None = None

    def keeping(self, curves: Mask) -> Self:
        """Without the columns of the other curves. It overwrites them, to spare a large copy."""
        if curves.all():
            return self
        kept = np.append(True, curves)
        columns, gaps = kept[self.groups], self.gaps
        if gaps:
            draw = gaps.candidates
            gaps = gaps._replace(candidates=lambda: draw().keeping(columns))
        groups = (kept.cumsum() - 1)[self.groups[columns]]
        first, matrix = columns.argmin(), self.matrix[:, : len(groups)]
        matrix[:, first:] = self.matrix[:, first:][:, columns[first:]]
        return replace(self, matrix=matrix, groups=groups, gaps=gaps)


class ModelKind(Block):
    """The `model` block of a study file. The default of `kind` names it.

    `predicts` are the kinds of outcome that it serves, or None for all. A `flexible` model knows
    its training rows by heart, so a rule can't be learnt on their risks.
    """

    kind: Annotated[str, Keyword]
    predicts: ClassVar[tuple[str, ...] | None] = None
    flexible: ClassVar[bool] = False
    has_densities: ClassVar[bool] = False

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        if "kind" in vars(cls).get("__annotations__", {}):
            MODELS[cls.model_fields["kind"].default] = cls

    @property
    def outside_columns(self) -> list[str]:
        """The columns that hold an existing model's output. Such a model is not fitted."""
        return []

    @property
    def probability_scale(self) -> float | None:
        """1, or 100 if its output is in percent; None if that is only a score."""
        return 1.0

    def fit(self, matrix: Floats, cohort: Patients, once: Mask, seed: int) -> "Predictor":
        """On the training rows, of which `once` marks one for each patient."""
        raise NotImplementedError

    def train(self, training: Training) -> "Predictor":
        """Override this instead of `fit`, to use more than one imputation."""
        return self.fit(training.matrix, training.cohort, training.once, training.seed)

    @property
    def design(self) -> Design:
        return Design()

    def describe(self, inputs: str) -> str:
        """Completes "The predictor was ..."."""
        return f"the model {self.kind} on {inputs}"

    def check(self, outcome: type[Outcome]) -> None:
        """Refuse settings that can't work, before any job starts."""

    def check_classes(self, classes: list[str]) -> None:
        """Refuse settings that don't fit the cohort's classes, before any fit."""

    def check_size(self, rows: int, dimensions: int) -> None:
        """Refuse a cohort that would take too long."""


@dataclass(frozen=True)
class Predictor:
    """A fitted model. One whose fields are plain numbers saves itself."""

    kind: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            _PREDICTORS[cls.kind] = cls

    def scores(self, matrix: Floats, cohort: Patients) -> Scores:
        raise NotImplementedError

    def formulas(self, outcome: Outcome) -> list[Formula]:
        """None, unless it is linear in its inputs."""
        return []

    @property
    def ridge_penalties(self) -> list[float]:
        """That of each of its `formulas`, if it kept them."""
        return []

    @property
    def kept_curves(self) -> Mask:
        """Which of the automatic curves that it was offered it reads."""
        return np.zeros(0, dtype=bool)

    @property
    def class_densities(self) -> ClassDensities | None:
        return None

    @property
    def cause_hazards(self) -> CauseHazards | None:
        """For a predictor of a time, whose scores hold its `LOG_HAZARDS`."""
        return None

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
    return _PREDICTORS[content.pop("kind")]._read(folder, content)
