"""What acting on the selection, or on each listed threshold, would do."""

import numpy as np
import pandas as pd

from selcp.cohort.cohort import Cohort
from selcp.conformal.rules import Rule, Threshold
from selcp.evaluation.performance import ValidationSet
from selcp.evaluation.tables.base import ESTIMATE, Evaluated, EvaluationTable, Given, Table
from selcp.metrics import Estimate
from selcp.numerics.arrays import Array

NET_BENEFIT = "net benefit"


class Thresholds(EvaluationTable):
    name, step, reads = "thresholds", "try_thresholds", ("validation", "model", "selected")
    columns = ("threshold", "measure", *ESTIMATE, "own", "flags", "n", "events")
    settings = ("thresholds",)

    def compute(self, given: Evaluated) -> pd.DataFrame:
        rule = given.model.policy.rule
        return threshold_table(given.validation, rule, given.selected, given.study.thresholds)


class Incidence(Table):
    name, step, reads = "incidence", "try_thresholds", ("validation", "selected")
    is_drawn = True
    columns = ("side", "time", "risk", "ci_low", "ci_high", "at_risk")

    def compute(self, given: Given) -> pd.DataFrame:
        return incidence_table(given.validation.cohort, given.selected)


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
