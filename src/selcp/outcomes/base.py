"""What every kind of outcome provides. A subclass with a `kind` registers itself."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from types import ModuleType
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple

import numpy as np
from pydantic import PlainSerializer, PlainValidator

from selcp.conformal.answers import Answer
from selcp.conformal.methods import Method
from selcp.conformal.policy import Conformal
from selcp.conformal.ranking import Ranking
from selcp.conformal.scores import Scores
from selcp.numerics.arrays import Array, Floats, Ints, Mask
from selcp.outcomes.data import Data
from selcp.outcomes.patients import ScoredPatients
from selcp.outcomes.words import Words

if TYPE_CHECKING:
    import pandas as pd

    from selcp.files.table import Table

OUTCOMES: dict[str, type["Outcome"]] = {}
Columns = Mapping[str, Any]


class Gap(NamedTuple):
    """The rows that lack a `column` of the outcome, and what that column is `called`."""

    rows: Mask
    column: str
    called: str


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

    `Keys` is the `data` block with this kind's own keys, and `defaults` are the other blocks'.
    `refusal` ends the message for a setting that needs classes, where there are none.
    """

    kind: ClassVar[str]
    Keys: ClassVar[type[Data]] = Data
    defaults: ClassVar[dict[str, dict[str, Any]]]
    has_classes: ClassVar[bool] = False
    refusal: ClassVar[str] = "needs classes; remove it"
    noun: ClassVar[str]
    own_columns: ClassVar[tuple[str, ...]] = ("label",)
    weighs: ClassVar[bool] = False  # its references have weights, which come from the features
    measures: ClassVar[ModuleType]

    classes: list[str]
    events: list[int]

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            OUTCOMES[cls.kind] = cls

    def settings(self) -> dict[str, Any]:
        return {"kind": self.kind} | asdict(self)

    @property
    def event_name(self) -> str:
        return " or ".join(self.classes[event] for event in self.events)

    @classmethod
    def refusals(cls, conformal: Conformal) -> dict[str, str]:
        """The settings that have no valid form with this kind, each with the reason."""
        return {"conformal.censoring": "is for a time to an event; add data.time, or remove it"}

    def words(self, name: str, fitted: dict[str, Any]) -> Words:
        """For the outcome in the column `name`, with its `References.fitted`."""
        return Words(f"“{name}”")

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

    def details(self, y: Array) -> dict[str, Floats]:
        """The measurements in the outcome, by name."""
        return {}

    def event_weights(self, y: Array) -> Array | None:
        return self.is_event(y) if self.classes else None

    def shown(self, labels: Array) -> Any:
        """Labels as a table holds them."""
        return labels

    def coded(self, shown: "pd.Series") -> Array:
        return np.asarray(shown, dtype=np.float64)

    def to_columns(self, y: Array) -> dict[str, Any]:
        return {"label": self.shown(self.labels(y))}

    def from_columns(self, frame: "pd.DataFrame") -> Array:
        return self.coded(frame["label"])

    # Scores

    @classmethod
    def score_names(cls, has_densities: bool) -> list[str]:
        raise NotImplementedError

    def scores_from(self, outputs: list[Floats]) -> Scores:
        """From the columns of an outside model."""
        raise NotImplementedError

    def own_risk(self, scores: Scores) -> Floats:
        """The risk, when it is the model's own."""
        raise NotImplementedError

    def true_scores(self, scores: Scores, y: Array) -> dict[str, Floats]:
        """How strange each patient's true outcome looks, by score."""
        raise NotImplementedError

    def reference_extras(
        self, known: ScoredPatients, chosen: Mask, censoring: str | None
    ) -> tuple[dict[str, Floats], dict[str, Any]]:
        """`References.extra` for the `chosen` of the known patients, and `References.fitted`."""
        return {}, {}

    def own_weights(self, fitted: dict[str, Any], patients: ScoredPatients) -> Floats | None:
        return None

    # The answer

    def answer(self, method: Method, ranking: Ranking, y: Array | None) -> Mapping[str, Answer]:
        """By score. `y` is given where it is known, and only to be given a p-value."""
        raise NotImplementedError

    def further_columns(self, ranking: Ranking, patients: ScoredPatients) -> dict[str, Array]:
        """What each patient is told besides, whatever the method."""
        return {}

    # Tallies

    def tallied_columns(self, ranking: Ranking, patients: ScoredPatients) -> dict[str, Array]:
        """As `further_columns`, but `marks` reads these too."""
        return {}

    def evidence_weights(self, patients: ScoredPatients) -> Floats | None:
        """How much each labelled patient counts when these patients are measured."""
        return None

    def judge(self, answer: Answer, y: Array) -> dict[str, Array]:
        """The columns of predictions.parquet from which `marks` are made."""
        return {
            "size": answer.size,
            "references": answer.fewest_references,
            "covered": answer.covers(self.labels(y)),
            "cleared": answer.clears(self.events),
        }

    def marks(self, judged: Columns, y: Array, needed: int) -> dict[str, Array]:
        """What is added up in each group. A size is summed only where it is bounded."""
        size, covered = judged["size"], judged["covered"]
        unbounded = np.isinf(size)
        labels = size if self.classes else np.full(len(size), np.nan)
        return {
            "n": np.ones(len(size), dtype=bool),
            "covered": covered,
            "size": np.where(unbounded, 0.0, size),
            "empty": labels == 0,
            "single": labels == 1,
            "right": (labels == 1) & covered,
            "several": labels > 1,
            "unbounded": unbounded,
            "too_few": judged["references"] < needed,
            "cleared": judged["cleared"],
        }

    def hits(self, counts: "pd.DataFrame") -> tuple[Floats, Floats, Floats]:
        """Coverage's numerator and denominator, and the number of patients that they are worth."""
        return counts["covered"].to_numpy(), counts["n"].to_numpy(), counts["n"].to_numpy()

    def shares(self, counts: "pd.DataFrame") -> "pd.DataFrame":
        """The other columns of a coverage table."""
        n = counts["n"].where(counts["n"] > 0)
        bounded = n - counts["unbounded"]
        shares = counts.loc[:, "empty":"cleared"].div(n, axis=0)
        shares.insert(0, "mean_size", (counts["size"] / bounded).mask(bounded == 0, np.inf))
        return shares

    # Performance

    def prediction(self, patients: ScoredPatients) -> Floats:
        """What `measures` judges."""
        return patients.risk

    def truth(self, patients: ScoredPatients) -> Any:
        """What `measures` judges it against."""
        return patients.cohort.outcomes

    def incidence(self, y: Array) -> dict[str, Array]:
        """The columns of a curve of these patients' outcome over time, if it has one."""
        return {}


def outcome_from(settings: dict[str, Any]) -> Outcome:
    fields = dict(settings)
    return OUTCOMES[fields.pop("kind")](**fields)


AnyOutcome = Annotated[Outcome, PlainValidator(outcome_from), PlainSerializer(Outcome.settings)]


def kind_of(data: dict[str, Any]) -> type[Outcome]:
    """The simplest kind that has the keys of this `data` block."""
    given = {key for key, value in data.items() if value is not None}
    return min(
        OUTCOMES.values(),
        key=lambda kind: (len(given - set(kind.Keys.model_fields)), len(kind.Keys.model_fields)),
    )
