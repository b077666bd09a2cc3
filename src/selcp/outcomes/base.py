"""What every kind of outcome provides. A subclass with a `kind` registers itself."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from types import ModuleType
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple

import numpy as np
from pydantic import PlainSerializer, PlainValidator

from selcp.answers.base import AnswerKind
from selcp.answers.patients import ScoredPatients
from selcp.answers.sentences import Naming
from selcp.conformal.policy import Conformal
from selcp.numerics.arrays import Array, Floats, Ints, Mask
from selcp.outcomes.class_names import ClassName, class_names
from selcp.outcomes.data import Data
from selcp.outcomes.words import Words
from selcp.variables import Variables

if TYPE_CHECKING:
    import pandas as pd

    from selcp.reading.table import Table

OUTCOMES: dict[str, type["Outcome"]] = {}


class Gap(NamedTuple):
    """The rows in which a `column` of the outcome can't be used, and why."""

    rows: Mask
    column: str
    reason: str = "missing outcome"


class OutcomeColumn(NamedTuple):
    outcome: "Outcome"
    values: Array
    gaps: list[Gap]

    @property
    def labels(self) -> Array:
        return self.outcome.labels(self.values)


@dataclass(frozen=True)
class Outcome:
    """An outcome as a cohort has it. `y` is always an array with an entry for each row.

    `column` is its name in the user's table, if it has one. `variables` are the study's words for
    that and every other column: whatever names an outcome can name those too.

    `Keys` is the `data` block with this kind's own keys, and `defaults` are the other blocks'.
    `Answers` is its kind of answer.
    `refusal` ends the message for a setting that needs classes, where there are none.
    """

    kind: ClassVar[str]
    Keys: ClassVar[type[Data]] = Data
    defaults: ClassVar[dict[str, dict[str, Any]]]
    Answers: ClassVar[type[AnswerKind]]
    refusal: ClassVar[str] = "needs classes; remove it"
    own_columns: ClassVar[tuple[str, ...]] = ("label",)
    measures: ClassVar[ModuleType]

    classes: list[str]
    events: list[int]
    column: str = field(default="", kw_only=True)
    variables: Variables = field(default_factory=Variables, kw_only=True)

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            OUTCOMES[cls.kind] = cls

    def settings(self) -> dict[str, Any]:
        return (
            {"kind": self.kind}
            | asdict(self)
            | {"variables": self.variables.model_dump(exclude_defaults=True)}
        )

    @cached_property
    def answers(self) -> AnswerKind:
        return self.Answers(self.classes, self.events)

    @property
    def event_name(self) -> str:
        return " or ".join(self.classes[event] for event in self.events)

    @property
    def class_names(self) -> list[ClassName]:
        return class_names(self.classes, self.events, self.column, self.variables)

    @property
    def naming(self) -> Naming:
        """What a patient is told it is called. Several classes are listed, not put in prose."""
        headings, nouns = zip(*self.class_names, strict=True)
        target = " or ".join(nouns[event] for event in self.events)
        return Naming(list(nouns if len(nouns) == 2 else headings), target)

    @classmethod
    def refusals(cls, conformal: Conformal) -> dict[str, str]:
        """The settings that have no valid form with this kind, each with the reason."""
        return {"conformal.censoring": "is for a time to an event; add data.time, or remove it"}

    @property
    def own_words(self) -> Words:
        """For a saved model, which has no study to name its column."""
        return self.words(self.column or "outcome", {})

    def words(self, name: str, fitted: dict[str, Any]) -> Words:
        """For the outcome in the column `name`, with its `References.fitted`."""
        return Words(f"“{self.variables.label(name)}”", variables=self.variables)

    # Labels

    @classmethod
    def read(cls, table: "Table", data: Any, usable: Mask) -> OutcomeColumn:
        """Only `usable` rows are held against the file: footers may say anything."""
        raise NotImplementedError

    def read_again(self, table: "Table", data: Any, usable: Mask) -> tuple[Array, list[Gap]]:
        """From a later table, which need not have every kind of patient."""
        raise NotImplementedError

    def labels(self, y: Array) -> Array:
        """What the answer should hold: the position of a class, or a number."""
        return y

    def is_event(self, y: Array) -> Mask:
        return np.isin(self.labels(y), self.events)

    def strata(self, y: Array) -> Array:
        """The groups that a test set holds in proportion."""
        return self.groups(y)[1]

    def groups(self, y: Array) -> tuple[list[str], Ints]:
        """The names by which tables divide patients by outcome, and each one's position in them."""
        return self.classes, self.labels(y)

    def described_groups(self, y: Array) -> tuple[list[str], Ints]:
        """As `groups`, with any others whom a description of the patients shows apart."""
        return self.groups(y)

    def counted(self, y: Array) -> dict[str, Mask]:
        """The patients whom the flow of a study counts, by what happened to them."""
        return {self.naming.target: self.is_event(y)} if self.events else {}

    def details(self, y: Array) -> dict[str, Floats]:
        """The measurements in the outcome, by name."""
        return {}

    def beside_label(self, y: Array) -> dict[str, Floats]:
        """Those of the `details` that the label does not hold, such as a time."""
        return self.details(y)

    def class_codes(self, y: Array) -> Array:
        """Patients with equal codes have the same class, or all have none."""
        return self.labels(y)

    def event_weights(self, y: Array) -> Array | None:
        return self.is_event(y)

    def shown(self, labels: Array) -> Any:
        """Labels as a table holds them."""
        return labels

    def coded(self, shown: "pd.Series") -> Array:
        return np.asarray(shown, dtype=np.float64)

    def to_columns(self, y: Array) -> dict[str, Any]:
        return {"label": self.shown(self.labels(y))}

    def from_columns(self, frame: "pd.DataFrame") -> Array:
        return self.coded(frame["label"])

    # Performance

    def prediction(self, patients: ScoredPatients) -> Floats:
        """What `measures` judges."""
        return patients.risk

    def truth(self, patients: ScoredPatients) -> Any:
        """What `measures` judges it against."""
        return patients.cohort.outcomes

    @property
    def times(self) -> dict[float, "Outcome"]:
        """This outcome by each time for which a patient gets a chance, if it has times."""
        return {}

    def incidence(self, y: Array) -> dict[str, Array]:
        """The columns of a curve of these patients' outcome over time, if it has one."""
        return {}


def outcome_from(settings: dict[str, Any]) -> Outcome:
    fields: dict[str, Any] = dict(settings) | {
        "variables": Variables.model_validate(settings.get("variables") or {})
    }
    return OUTCOMES[fields.pop("kind")](**fields)


AnyOutcome = Annotated[Outcome, PlainValidator(outcome_from), PlainSerializer(Outcome.settings)]


def kind_of(data: dict[str, Any]) -> type[Outcome]:
    """The simplest kind that has the keys of this `data` block."""
    given = {key for key, value in data.items() if value is not None}
    return min(
        OUTCOMES.values(),
        key=lambda kind: (len(given - set(kind.Keys.model_fields)), len(kind.Keys.model_fields)),
    )
