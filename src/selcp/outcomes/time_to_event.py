"""An event by a horizon, when follow-up can end sooner. It is two classes, with weights."""

from dataclasses import asdict, dataclass, field, replace
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from selcp.conformal.answers import Answer
from selcp.conformal.policy import Conformal
from selcp.conformal.ranking import Ranking
from selcp.conformal.scores import Scores
from selcp.conformal.time_bound import lower_bound, time_scores
from selcp.errors import InputError
from selcp.metrics import FollowUp, censored
from selcp.numerics.arrays import Array, Floats, Ints, Mask
from selcp.outcomes import censored_tallies
from selcp.outcomes.base import Columns, Gap, OutcomeColumn
from selcp.outcomes.classes import Classes
from selcp.outcomes.data import Data
from selcp.outcomes.follow_up import (
    TimeKeys,
    ending_values,
    follow_up,
    read_follow_up,
    refuse_new_endings,
)
from selcp.outcomes.patients import ScoredPatients
from selcp.outcomes.words import Words, of_time
from selcp.survival import curves as survival
from selcp.survival.censoring import check_horizon, fit_censoring
from selcp.survival.censoring_model import LEAST_CHANCE, CensoringModel
from selcp.survival.curves import UNKNOWN

if TYPE_CHECKING:
    import pandas as pd

    from selcp.files.table import Table

ENDINGS = ["censored", "event", "competing event"]
_RISK = "(the risk)"


@dataclass(frozen=True)
class TimeToEvent(Classes):
    """`y` has the fields `time` and `status`. A label is unknown if follow-up ended too soon."""

    kind = "time to event"
    Keys: ClassVar[type[Data]] = TimeKeys
    defaults: ClassVar[dict[str, dict[str, Any]]] = Classes.defaults | {"model": {"kind": "cox"}}
    own_columns = ("label", "follow_up", "ended_by")
    weighs = True
    measures: ClassVar[ModuleType] = censored

    horizon: float
    competing: bool = False
    endings: list[list[str]] = field(default_factory=list)

    @classmethod
    def refusals(cls, conformal: Conformal) -> dict[str, str]:
        no_labels = "needs every patient's label, and censoring hides some; remove it"
        refused = dict.fromkeys(
            ["risk.predictors", "split.test by label", "conformal.quantile: interpolated"],
            no_labels,
        )
        if conformal.censoring == "worst_case":
            return refused | {"conformal.smoothing": "has no worst case; remove it"}
        return refused | {
            "conformal.delta": "assumes plain ranks, and censoring weighs them; remove it, or set "
            "conformal.censoring: worst_case"
        }

    @classmethod
    def read(cls, table: "Table", data: Any, usable: Mask) -> OutcomeColumn:
        y, gaps = read_follow_up(table, data, usable, in_study=True)
        whole = y[usable & ~np.any([gap.rows for gap in gaps], axis=0)]
        endings = ending_values(table, data, usable)
        return OutcomeColumn(replace(cls.of(whole, data.horizon), endings=endings), y, gaps)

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

    @property
    def event_name(self) -> str:
        return f"event by time {self.horizon:g}"

    def words(self, name: str, fitted: dict[str, Any]) -> Words:
        plain = super().words(name, fitted)
        return of_time(plain, name, self.horizon, self.competing, fitted.get("censoring"))

    def labels(self, y: Array) -> Array:
        return survival.labels_at(y["time"], y["status"], self.horizon)

    def groups(self, y: Array) -> tuple[list[str], Ints]:
        return [*self.classes, "unknown"], self.labels(y) % 3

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

    def true_scores(self, scores: Scores, y: Array) -> dict[str, Floats]:
        """An unknown label gets the larger score, which is its worst case."""
        both, labels = scores["posterior"], self.labels(y)
        return {
            "posterior": np.where(
                labels == UNKNOWN, both.max(axis=1), both[np.arange(len(y)), labels]
            )
        }

    def reference_extras(
        self, known: ScoredPatients, chosen: Mask, censoring: str | None
    ) -> tuple[dict[str, Floats], dict[str, Any]]:
        extra, fitted = super().reference_extras(known, chosen, censoring)
        y, worst_case = known.cohort.outcomes[chosen], censoring == "worst_case"
        if worst_case:
            unknown = np.where(
                self.labels(y) == UNKNOWN, known.scores["posterior"][chosen].T, np.nan
            )
            extra |= {f"score_if_{label}": scores for label, scores in enumerate(unknown)}
        else:
            model, weights = self._fit_censoring(known)
            extra["weight"], fitted = weights[chosen], {"censoring": asdict(model)}
        if (baseline := known.baseline_hazard) is not None:
            hazard = known.scores["log_hazard"][chosen]
            extra["time_score"] = time_scores(
                hazard, baseline, y["time"], y["status"], self.horizon, worst_case=worst_case
            )
        return extra, fitted

    def own_weights(self, fitted: dict[str, Any], patients: ScoredPatients) -> Floats | None:
        return (
            CensoringModel(**fitted["censoring"]).at_horizon(_covariates(patients))
            if fitted
            else None
        )

    def tallied_columns(self, ranking: Ranking, patients: ScoredPatients) -> dict[str, Array]:
        """The bound on the time, which is its own promise and is never adjusted to the set."""
        known, lower = ranking.references, np.full(len(patients.risk), np.nan)
        if (baseline := patients.baseline_hazard) is None:
            return {"lower": lower}
        covariates = _covariates(patients) if known.fitted else {}
        for members, peers in ranking.groups(by_side=True):
            own = {name: column[members] for name, column in covariates.items()}
            lower[members] = lower_bound(
                known.extra["time_score"][peers],
                known.extra["weight"][peers] if known.fitted else None,
                patients.scores["log_hazard"][members],
                baseline,
                CensoringModel(**known.fitted["censoring"]).on_grid(own) if known.fitted else None,
                self.horizon,
                ranking.level(int(peers.sum())),
            )
        return {"lower": lower}

    def evidence_weights(self, patients: ScoredPatients) -> Floats:
        """From the cohort that is measured. Another cohort's model of censoring would mislead."""
        y = patients.cohort.outcomes
        try:
            check_horizon(y["time"], y["status"], self.horizon)
        except InputError:  # only the worst case can be measured
            return np.zeros(len(y))
        try:
            return self._fit_censoring(patients)[1]
        except InputError:
            return fit_censoring({}, y["time"], y["status"], self.horizon)[1]

    def _fit_censoring(self, patients: ScoredPatients) -> tuple[CensoringModel, Floats]:
        y, derived = patients.cohort.outcomes, [] if patients.risk_column else [_RISK]
        return fit_censoring(_covariates(patients), y["time"], y["status"], self.horizon, derived)

    def judge(self, answer: Answer, y: Array) -> dict[str, Array]:
        judged = super().judge(answer, y)
        return judged | {"covered": judged["covered"] & (self.labels(y) != UNKNOWN)}

    def marks(self, judged: Columns, y: Array, needed: int) -> dict[str, Array]:
        marks = super().marks(judged, y, needed)
        return marks | censored_tallies.marks(marks, judged, self.labels(y), y["time"])

    def hits(self, counts: "pd.DataFrame") -> tuple[Floats, Floats, Floats]:
        return censored_tallies.hits(counts)

    def shares(self, counts: "pd.DataFrame") -> "pd.DataFrame":
        return censored_tallies.shares(super().shares(counts), counts, self.classes)

    def truth(self, patients: ScoredPatients) -> FollowUp:
        y, weights = patients.cohort.outcomes, self.evidence_weights(patients)
        return FollowUp(y["time"], y["status"], self.horizon, weights if weights.any() else None)

    def incidence(self, y: Array) -> dict[str, Array]:
        grid = survival.time_grid(self.horizon)
        found = survival.cumulative_incidence(y["time"], y["status"], grid)
        return {
            "time": grid,
            "risk": found.risk,
            "ci_low": found.low,
            "ci_high": found.high,
            "at_risk": found.at_risk,
        }


def _covariates(patients: ScoredPatients) -> dict[str, Floats]:
    inputs = patients.inputs
    return {_RISK: patients.risk} | {n: inputs[n] for n in inputs if n != patients.risk_column}
