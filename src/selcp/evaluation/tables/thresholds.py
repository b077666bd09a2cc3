"""What acting on the selection, or on each listed threshold, would do."""

import numpy as np
import pandas as pd

from selcp.cohort.cohort import Cohort
from selcp.conformal.rules import Rule, Threshold
from selcp.evaluation.disclosure import HIDDEN, spaced
from selcp.evaluation.performance import ValidationSet
from selcp.evaluation.tables.base import ESTIMATE, Evaluated, EvaluatedStudy, EvaluationTable, Table
from selcp.limits import is_few
from selcp.metrics import Estimate
from selcp.numerics.arrays import Array

NET_BENEFIT = "net benefit"


class Thresholds(EvaluationTable):
    name, step, reads = (
        "thresholds",
        "try_thresholds",
        ("validation", "model", "selected", "own_coverage"),
    )
    columns = ("threshold", "measure", *ESTIMATE, "own", "flags", "n", "events")
    settings = ("thresholds",)

    def compute(self, given: Evaluated) -> pd.DataFrame:
        rule = given.model.policy.rule
        return threshold_table(given.validation, rule, given.selected, given.study.thresholds)

    def for_sharing(self, frame: pd.DataFrame, given: Evaluated) -> pd.DataFrame:
        is_flagged = frame["measure"] == "flagged"
        is_shown = spaced(_flagged(frame), _fixed_cuts(given))[is_flagged.cumsum() - 1]
        return frame.assign(**{HIDDEN: ~is_shown & ~is_flagged})


class Incidence(Table):
    name, step, reads = "incidence", "try_thresholds", ("validation", "selected")
    is_drawn = True
    columns = ("side", "time", "risk", "ci_low", "ci_high", "at_risk")

    def compute(self, given: EvaluatedStudy) -> pd.DataFrame:
        return incidence_table(given.validation.cohort, given.selected)

    def for_sharing(self, frame: pd.DataFrame, given: EvaluatedStudy) -> pd.DataFrame:
        """The horizon and the quarters of the way to it come first."""
        hidden = pd.Series(True, frame.index)
        for _, rows in frame.groupby("side"):
            at_risk, last = rows["at_risk"].to_numpy(), len(rows) - 1
            first = np.linspace(0, last, 5).astype(int)[[4, 0, 2, 1, 3]]
            order = list(dict.fromkeys([*first, *range(last)]))
            is_shown = spaced(at_risk[order], [at_risk[0]]) & ~is_few(at_risk[0])
            hidden[rows.index[order]] = ~is_shown
        return frame.assign(**{HIDDEN: hidden})


def cuts_shown(given: Evaluated) -> list[float]:
    """The numbers of the riskiest patients whose outcomes the calls and the thresholds give."""
    taken = _fixed_cuts(given)
    spaced(_flagged(Thresholds().compute(given)), taken)
    return taken


def _fixed_cuts(given: Evaluated) -> list[float]:
    """A hidden call is none of them, or a curve could step there and give it away."""
    groups, everyone = given.own_coverage, len(given.validation.cohort)
    sizes = groups[~groups[HIDDEN].astype(bool)].set_index("group")["n"]
    return [0, everyone, sizes.get("rule_in", 0), everyone - sizes.get("rule_out", 0)]


def _flagged(thresholds: pd.DataFrame) -> pd.Series:
    rows = thresholds[thresholds["measure"] == "flagged"]
    return (rows["value"] * rows["n"]).fillna(0).round()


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
