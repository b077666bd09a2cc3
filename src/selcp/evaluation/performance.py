"""How well the risk does: discrimination, calibration, and acting on it at a threshold."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from selcp.cohort.cohort import Cohort
from selcp.conformal.rules import Rule, Threshold
from selcp.metrics import Estimate
from selcp.metrics.smoothing import histogram
from selcp.model.scorer import ScoredCohort
from selcp.numerics.arrays import Array, Floats, Mask

ESTIMATE = ["value", "ci_low", "ci_high"]
NET_BENEFIT = "net benefit"
_CURVE_THRESHOLDS = np.arange(1, 100) / 100


@dataclass(frozen=True)
class ValidationSet:
    """One row of each patient whom the risk was not fitted to.

    `prediction` is the risk times `unit`: higher means riskier, and a probability ends at 1.
    """

    cohort: Cohort
    prediction: Floats
    truth: Any
    unit: float
    is_probability: bool

    @classmethod
    def of(cls, patients: ScoredCohort, sign: int, certain: float | None) -> "ValidationSet":
        """`certain` is the risk of a certain event, if the risk is a probability."""
        outcome = patients.cohort.outcome
        sign, certain = (sign, certain) if outcome.classes else (1, None)
        prediction = sign * outcome.prediction(patients) / (certain or 1)
        return cls(
            patients.cohort,
            prediction,
            outcome.truth(patients),
            sign * (certain or 1),
            bool(certain),
        )

    def of_probability(self, told: Floats) -> "ValidationSet":
        """Judging what these patients are told instead, among those who are told a chance."""
        return replace(self, prediction=told, unit=1.0, is_probability=True).take(~np.isnan(told))

    @property
    def events(self) -> int | None:
        return int(self.cohort.is_event.sum()) if self.cohort.outcome.events else None

    def take(self, rows: Mask) -> "ValidationSet":
        return replace(
            self,
            cohort=self.cohort.take(rows),
            prediction=self.prediction[rows],
            truth=self.truth[rows],
        )

    def table(self, estimates: dict[str, Estimate]) -> pd.DataFrame:
        rows = [(name, *estimate) for name, estimate in estimates.items()]
        table = pd.DataFrame(rows, columns=["measure", *ESTIMATE]).astype(
            {"measure": "str"} | dict.fromkeys(ESTIMATE, float)
        )
        return table.assign(n=len(self.cohort), events=self.events).astype({"events": "Int64"})


def performance(validation: ValidationSet) -> pd.DataFrame:
    """A score that is not a probability can only be judged by its order."""
    measures = validation.cohort.outcome.measures
    return validation.table(
        measures.measures(validation.prediction, validation.truth, validation.is_probability)
    )


def curves(validation: ValidationSet) -> pd.DataFrame:
    measures, prediction, truth = (
        validation.cohort.outcome.measures,
        validation.prediction,
        validation.truth,
    )
    found: dict[str, Iterable[Array]] = {"roc": measures.roc_curve(prediction, truth)}
    if validation.is_probability or not validation.cohort.outcome.classes:
        found["calibration"] = measures.calibration_curve(prediction, truth)
        edges, counts = histogram(prediction)
        found["histogram"] = edges, np.append(counts, 0)[: len(edges)]
    if validation.is_probability:
        for name, risk in {
            "net benefit": prediction,
            "act on all": np.ones(len(prediction)),
        }.items():
            found[name] = _CURVE_THRESHOLDS, measures.net_benefit(risk, truth, _CURVE_THRESHOLDS)
    columns = ["x", "y", "ci_low", "ci_high"]
    parts = [
        pd.DataFrame(dict(zip(columns, curve, strict=False))).assign(curve=name)
        for name, curve in found.items()
    ]
    return pd.concat(parts, ignore_index=True).reindex(columns=["curve", *columns])


def threshold_table(
    validation: ValidationSet, rule: Rule, selected: Array, listed: list[float]
) -> pd.DataFrame:
    """For the rule's own selection, marked `own`, and for each listed threshold.

    The flagged are always the riskier, so the rest if the rule picks patients at low risk.
    `selected` is NaN for a patient whom the rule can't decide.
    """
    measures, truth = validation.cohort.outcome.measures, validation.truth
    own = rule.value if isinstance(rule, Threshold) else np.nan
    acts_on_risk = (
        validation.is_probability and rule.end == "high" and 0 < own / validation.unit < 1
    )
    rules_out = bool(validation.cohort.outcome.classes) and rule.sign * validation.unit < 0
    decided, flagged = (
        validation.take(~np.isnan(selected)),
        selected[~np.isnan(selected)] != rules_out,
    )
    found = measures.of_flagged(
        flagged, decided.truth, own / validation.unit if acts_on_risk else None
    )
    if acts_on_risk:
        found |= _of_acting_on_everyone(decided, own)
    tables = [
        decided.table(found).assign(
            threshold=own, own=True, flags="the rest" if rules_out else "the selected"
        )
    ]
    others = [
        value
        for value in dict.fromkeys([*getattr(rule, "cuts", ()), *listed])
        if value != own or rule.sign * validation.unit < 0
    ]
    estimates = measures.at_thresholds(
        validation.prediction,
        truth,
        [value / validation.unit for value in others],
        validation.is_probability,
    )
    for value, found in zip(others, estimates, strict=True):
        if NET_BENEFIT in found:
            found |= _of_acting_on_everyone(validation, value)
    tables += [
        validation.table(found).assign(threshold=value, own=False, flags="the riskier")
        for value, found in zip(others, estimates, strict=True)
    ]
    table = pd.concat(tables, ignore_index=True)
    return table[["threshold", "measure", *ESTIMATE, "own", "flags", "n", "events"]]


def _of_acting_on_everyone(validation: ValidationSet, threshold: float) -> dict[str, Estimate]:
    """The net benefit that a threshold has to beat, besides the 0 of acting on nobody."""
    everyone, measures = (
        np.ones(len(validation.cohort), dtype=bool),
        validation.cohort.outcome.measures,
    )
    found = measures.of_flagged(everyone, validation.truth, threshold / validation.unit)
    return {f"{NET_BENEFIT} of acting on everyone": found[NET_BENEFIT]}


def incidence_table(cohort: Cohort, selected: Array) -> pd.DataFrame:
    """The outcome over time among the selected and the rest; empty if it has no time."""
    columns = ["side", "time", "risk", "ci_low", "ci_high", "at_risk"]
    parts = [
        pd.DataFrame(cohort.outcome.incidence(cohort.outcomes[rows])).assign(side=side)
        for side, rows in {"selected": selected == 1, "unselected": selected == 0}.items()
    ]
    return pd.concat(parts, ignore_index=True).reindex(columns=[*columns, "competing_risk"])
