"""Two or more classes, of which some are the event. Each patient gets a set of them."""

from dataclasses import dataclass, replace
from types import ModuleType
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, model_validator

from selcp import limits
from selcp.answers.base import AnswerKind
from selcp.answers.patients import ScoredPatients
from selcp.answers.sets import SetAnswers
from selcp.errors import InputError
from selcp.metrics import binary
from selcp.names import find, listing, suggestion
from selcp.numerics.arrays import Array, Ints, Mask
from selcp.outcomes.base import Gap, Outcome, OutcomeColumn
from selcp.outcomes.data import Data
from selcp.outcomes.words import Words, of_classes
from selcp.settings import Names

if TYPE_CHECKING:
    import pandas as pd

    from selcp.reading.table import Table


class ClassKeys(Data):
    labels: dict[str, str] | None = None
    event: Annotated[Names, Field(min_length=1)]

    @model_validator(mode="before")
    @classmethod
    def _has_event(cls, given: dict[str, Any]) -> dict[str, Any]:
        if "event" not in given:
            raise ValueError("needs event: the outcome whose risk selects patients")
        return given

    @property
    def expected_words(self) -> list[str]:
        return [*super().expected_words, *self.event, *(self.labels or {})]


@dataclass(frozen=True)
class Classes(Outcome):
    kind = "classes"
    Keys: ClassVar[type[Data]] = ClassKeys
    Answers: ClassVar[type[AnswerKind]] = SetAnswers
    measures: ClassVar[ModuleType] = binary
    defaults: ClassVar[dict[str, dict[str, Any]]] = {
        "model": {"kind": "logistic"},
        "selection": {"rule": "threshold"},
        "conformal": {"methods": ["guarded", "selective", "split"]},
    }

    def words(self, name: str, fitted: dict[str, Any]) -> Words:
        names = dict(zip(self.classes, self.class_names, strict=True))
        plain = of_classes(self.variables.label(name), names, self.events)
        return replace(plain, variables=self.variables)

    @classmethod
    def read(cls, table: "Table", data: ClassKeys, usable: Mask) -> OutcomeColumn:
        codes, name_of, levels = named_values(table, data, usable)
        order = list(data.labels.values()) if data.labels else list(name_of.values())
        classes = [name for name in dict.fromkeys(order) if name in name_of.values()]
        limits.require_within(
            len(classes), limits.CLASSES, "classes", "group them with data.labels"
        )
        if len(classes) < 2:
            raise InputError(
                f"the outcome {data.outcome!r} has only one class ({listing(classes) or 'or none'}"
                "); a study needs patients with and without the event"
            )
        names = meant(data.event, "data.event", table, name_of, levels)
        events = sorted({classes.index(name) for name in names})
        if len(events) == len(classes):
            raise InputError("data.event lists every class; leave at least one out")
        recode = np.full(len(levels) + 1, -1)
        recode[list(name_of)] = [classes.index(name) for name in name_of.values()]
        gap = Gap(codes < 0, data.outcome)
        return OutcomeColumn(
            cls(classes, events, column=table.column(data.outcome)), recode[codes], [gap]
        )

    def read_again(self, table: "Table", data: ClassKeys, usable: Mask) -> tuple[Array, list[Gap]]:
        codes, name_of, levels = named_values(table, data, usable)
        recode = np.full(len(levels) + 1, -1)
        for code, name in name_of.items():
            if not (known := find(name, self.classes) or find(levels[code], self.classes)):
                raise InputError(
                    f"{table.where(int(np.argmax(codes == code)), data.outcome)}, but the model's "
                    f"classes are {listing(self.classes)}; correct it, or empty the cell if the "
                    "outcome is pending"
                )
            recode[code] = self.classes.index(known)
        return recode[codes], [Gap(codes < 0, data.outcome)]

    def shown(self, labels: Array) -> Any:
        import pandas as pd

        return pd.Categorical.from_codes(labels, self.classes)

    def coded(self, shown: "pd.Series") -> Array:
        from selcp.files.parquet import codes_of

        return codes_of(shown, self.classes)

    def truth(self, patients: ScoredPatients) -> Any:
        return patients.cohort.is_event


def named_values(
    table: "Table", data: ClassKeys, usable: Mask
) -> tuple[Ints, dict[int, str], list[str]]:
    """Each row's code, the name of each code that occurs, and each code's value in the file."""
    codes, levels = table.categories(data.outcome, labelled=False)
    codes = np.where(usable, codes, -1)
    seen = np.unique(codes[codes >= 0])
    if not data.labels:
        fix = "group them with data.labels, or remove data.event if the outcome is a number"
        limits.require_within(len(seen), limits.CLASSES, "outcome values", fix)
        if "NA" in levels and not find(data.outcome, data.missing_values):
            raise InputError(
                f"the outcome {data.outcome!r} holds 'NA', which could be a class or a gap; set "
                f"data.missing_values to {{{data.outcome}: [NA]}}, or to {{{data.outcome}: []}} "
                "if it is a class"
            )
    stored = table.value_labels.get(table.column(data.outcome), {})
    name_of = {}
    for code in seen:
        name = _label(levels[code], stored.get(levels[code]), data.labels)
        if name is None:
            raise InputError(
                f"{table.where(int(np.argmax(codes == code)), data.outcome)}, which data.labels "
                "does not name; add it there, or to data.missing_values"
            )
        name_of[code] = name
    return codes, name_of, levels


def meant(
    given: list[str], key: str, table: "Table", name_of: dict[int, str], levels: list[str]
) -> list[str]:
    """An outcome may be given by its name or its value. With no `key`, it may be absent."""
    known = {levels[code]: name for code, name in name_of.items()}
    known |= {name: name for name in name_of.values()}
    for name in given:
        if key and not find(name, known):
            fix = suggestion(name, name_of.values()) + table.encoding_hint
            raise InputError(f"{key}: no patient has the outcome {name!r}; {fix}")
    return [known[found] for name in given if (found := find(name, known))]


def _label(value: str, stored_label: str | None, labels: dict[str, str] | None) -> str | None:
    if not labels:
        return stored_label or value
    key = find(value, labels) or find(stored_label or value, labels)
    return labels[key] if key else find(stored_label or value, set(labels.values()))
