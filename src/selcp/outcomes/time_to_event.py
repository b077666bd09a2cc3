"""An event by a horizon, when follow-up can end sooner. It is two classes, with weights."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from selcp.answers.base import AnswerKind
from selcp.answers.censored_sets import CensoredSets
from selcp.answers.patients import ScoredPatients
from selcp.answers.sentences import Naming
from selcp.conformal.policy import Conformal
from selcp.errors import InputError
from selcp.metrics import FollowUp, censored
from selcp.names import find
from selcp.numerics.arrays import Array, Floats, Ints, Mask
from selcp.outcomes.base import Gap, Outcome, OutcomeColumn
from selcp.outcomes.class_names import THE_EVENT, event_label, event_noun
from selcp.outcomes.classes import Classes
from selcp.outcomes.data import Data
from selcp.outcomes.follow_up import (
    TimeKeys,
    ending_values,
    follow_up,
    read_follow_up,
    refuse_new_endings,
)
from selcp.outcomes.words import Words, of_time, within
from selcp.survival import curves as survival
from selcp.survival.censoring import check_horizon
from selcp.survival.censoring_model import LEAST_CHANCE
from selcp.survival.hazards import CAUSE_NAMES

if TYPE_CHECKING:
    import pandas as pd

    from selcp.reading.table import Table

ENDINGS = ["censored", "event", "competing event"]


@dataclass(frozen=True)
class TimeToEvent(Classes):
    """`y` has the fields `time` and `status`. A label is unknown if follow-up ended too soon."""

    kind = "time to event"
    Keys: ClassVar[type[Data]] = TimeKeys
    defaults: ClassVar[dict[str, dict[str, Any]]] = Classes.defaults | {"model": {"kind": "cox"}}
    own_columns = ("label", "follow_up", "ended_by")
    Answers: ClassVar[type[AnswerKind]] = CensoredSets
    measures: ClassVar[ModuleType] = censored

    horizon: float
    competing: bool = False
    endings: list[list[str]] = field(default_factory=list)
    event_label: str = "the event"
    time_unit: str | None = None
    event_values: list[str] = field(default_factory=list)
    time_column: str = ""
    also_at: list[float] = field(default_factory=list)
    competing_values: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def refusals(cls, conformal: Conformal) -> dict[str, str]:
        no_labels = "needs every patient's label, and censoring hides some; remove it"
        refused = dict.fromkeys(
            ["risk.predictors", "split.test by label", "conformal.quantile: interpolated"],
            no_labels,
        )
        if conformal.censoring == "worst_case":
            return refused | dict.fromkeys(
                ["conformal.smoothing", "data.also_at"], "has no worst case; remove it"
            )
        return refused | {
            "conformal.delta": "assumes plain ranks, and censoring weighs them; remove it, or set "
            "conformal.censoring: worst_case"
        }

    @classmethod
    def read(cls, table: "Table", data: Any, usable: Mask) -> OutcomeColumn:
        y, gaps = read_follow_up(table, data, usable, in_study=True)
        whole = y[usable & ~np.any([gap.rows for gap in gaps], axis=0)]
        endings = ending_values(table, data, usable)
        named = [*data.event, *(data.censored or endings[0])]
        labels = data.labels or {}
        others = [v for v in endings[0] if not (find(v, named) or find(labels.get(v, v), named))]
        in_status = (
            {table.column(data.outcome): [labels.get(v, v) for v in others]} if others else {}
        )
        outcome = replace(
            cls.of(whole, data.horizon),
            column=table.column(data.outcome),
            endings=endings,
            event_label=event_label(data.outcome, data.event, data.labels or {}),
            time_unit=data.time_unit,
            event_values=data.event,
            time_column=data.time_columns[1][0],
            also_at=data.also_at,
            competing_values=in_status | data.competing,
        )
        return OutcomeColumn(outcome, y, gaps)

    @classmethod
    def of(cls, y: Array, horizon: float) -> "TimeToEvent":
        check_horizon(y["time"], y["status"], horizon)
        outcome = cls(
            ["event_free", "event"],
            [1],
            float(horizon),
            bool((y["status"] == survival.COMPETING).any()),
        )
        if not outcome.is_event(y).any():
            raise InputError(
                f"nobody has the event by the horizon {horizon:g}; is it in the unit of the time?"
            )
        return outcome

    def read_again(self, table: "Table", data: Any, usable: Mask) -> tuple[Array, list[Gap]]:
        refuse_new_endings(table, data, usable, self.endings)
        return read_follow_up(table, data, usable, in_study=False)

    @cached_property
    def answers(self) -> AnswerKind:
        return CensoredSets(self.classes, self.events, self.horizon, self.also_at)

    @property
    def times(self) -> dict[float, Outcome]:
        earlier = {time: replace(self, horizon=time, also_at=[]) for time in self.also_at}
        return {**earlier, self.horizon: self}

    @property
    def event_noun(self) -> str:
        return event_noun(self.event_label, self.event_values, self.column, self.variables)

    @property
    def competing_noun(self) -> str:
        nouns = [
            event_noun(event_label(column, values, {}), values, column, self.variables)
            for column, values in self.competing_values.items()
        ]
        return "a competing event" if THE_EVENT in nouns or not nouns else " or ".join(nouns)

    @property
    def unit(self) -> str | None:
        return self.time_unit or self.variables[self.time_column].unit or None

    @property
    def event_name(self) -> str:
        return f"{self.event_noun} {within(self.horizon, self.unit)}"

    @property
    def naming(self) -> Naming:
        sooner = tuple(within(time, self.unit) for time in self.also_at)
        return Naming(
            [f"being without {self.event_name}", self.event_name], self.event_name, sooner
        )

    def words(self, name: str, fitted: dict[str, Any]) -> Words:
        causes = dict(zip(CAUSE_NAMES, (self.event_noun, self.competing_noun), strict=True))
        plain = replace(super().words(name, fitted), causes=causes)
        competing = self.competing_noun if self.competing else None
        return of_time(plain, self.event_name, self.unit, competing, fitted.get("censoring"))

    def labels(self, y: Array) -> Array:
        return survival.labels_at(y["time"], y["status"], self.horizon)

    def groups(self, y: Array) -> tuple[list[str], Ints]:
        return [*self.classes, "unknown"], self.labels(y) % 3

    def described_groups(self, y: Array) -> tuple[list[str], Ints]:
        names, codes = self.groups(y)
        if not self.competing:
            return names, codes
        return [*names, "competing"], np.where(self._competed(y), len(names), codes)

    def counted(self, y: Array) -> dict[str, Mask]:
        found = super().counted(y)
        if self.competing:
            found[f"{self.competing_noun} first"] = self._competed(y)
        return found | {"lost before the horizon": self.labels(y) == survival.UNKNOWN}

    def _competed(self, y: Array) -> Mask:
        return np.asarray((y["status"] == survival.COMPETING) & (y["time"] <= self.horizon))

    def details(self, y: Array) -> dict[str, Floats]:
        return {"follow-up": y["time"]}

    def event_weights(self, y: Array) -> Floats:
        """Late events are lost to censoring more often, and tend to have lower risks."""
        followed = survival.censoring_survival(y["time"], y["status"], y["time"])
        return np.asarray(self.is_event(y) / np.maximum(followed, LEAST_CHANCE))

    def to_columns(self, y: Array) -> dict[str, Any]:
        return super().to_columns(y) | {
            "follow_up": y["time"],
            "ended_by": np.array(ENDINGS, dtype=object)[y["status"]],
        }

    def from_columns(self, frame: "pd.DataFrame") -> Array:
        from selcp.files.parquet import codes_of

        return follow_up(frame["follow_up"].to_numpy(), codes_of(frame["ended_by"], ENDINGS))

    def truth(self, patients: ScoredPatients) -> FollowUp:
        y, weights = patients.cohort.outcomes, patients.evidence_weights
        return FollowUp(y["time"], y["status"], self.horizon, weights if weights.any() else None)

    def incidence(self, y: Array) -> dict[str, Array]:
        grid = survival.time_grid(self.horizon)
        found = survival.cumulative_incidence(y["time"], y["status"], grid)
        columns = {
            "time": grid,
            "risk": found.risk,
            "ci_low": found.low,
            "ci_high": found.high,
            "at_risk": found.at_risk,
        }
        if self.competing:
            swapped = np.array([survival.CENSORED, survival.COMPETING, survival.EVENT])[y["status"]]
            columns["competing_risk"] = survival.cumulative_incidence(y["time"], swapped, grid).risk
        return columns
