"""What acting on the selection, or on each listed threshold, would do."""

import numpy as np
import pandas as pd

from selcp.conformal.rules import Rule, Threshold
from selcp.evaluation.disclosure import HIDDEN, spaced
from selcp.evaluation.performance import ValidationSet
from selcp.evaluation.tables.base import ESTIMATE, Evaluated, EvaluatedStudy, EvaluationTable, Table
from selcp.limits import is_few
from selcp.numerics.arrays import Array, Mask

NET_BENEFIT = "net benefit"


class Thresholds(EvaluationTable):
    name, step = "thresholds", "try_thresholds"
    reads = ("validation", "model", "selected", "own_coverage")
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
        """The outcome over time among the selected and the rest; empty if it has no time."""
        cohort, selected = given.validation.cohort, given.selected
        parts = [
            pd.DataFrame(cohort.outcome.incidence(cohort.outcomes[rows])).assign(side=side)
            for side, rows in {"selected": selected == 1, "unselected": selected == 0}.items()
        ]
        columns = [*self.columns, "competing_risk"]
        return pd.concat(parts, ignore_index=True).reindex(columns=columns)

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
    unit, is_decided = validation.unit, ~np.isnan(selected)
    own = rule.value if isinstance(rule, Threshold) else np.nan
    acts_on_risk = validation.is_probability and rule.end == "high" and 0 < own / unit < 1
    rules_out = bool(validation.cohort.outcome.classes) and rule.sign * unit < 0
    flagged = selected[is_decided] != rules_out
    first = _of_flagged(validation.take(is_decided), flagged, own / unit if acts_on_risk else None)
    tables = [
        first.assign(threshold=own, own=True, flags="the rest" if rules_out else "the selected")
    ]
    for value in dict.fromkeys([*getattr(rule, "cuts", ()), *listed]):
        if value != own or rule.sign * unit < 0:
            risk = value / unit if validation.is_probability else None
            found = _of_flagged(validation, validation.prediction >= value / unit, risk)
            tables.append(found.assign(threshold=value, own=False, flags="the riskier"))
    return pd.concat(tables, ignore_index=True)[list(Thresholds.columns)]


def _of_flagged(patients: ValidationSet, flagged: Mask, risk: float | None) -> pd.DataFrame:
    """With the `risk` at which one acts, also the net benefit, and the one that it has to beat."""
    measures = patients.cohort.outcome.measures
    found = measures.of_flagged(flagged, patients.truth, risk)
    if NET_BENEFIT in found:
        everyone = measures.of_flagged(np.ones_like(flagged), patients.truth, risk)
        found[f"{NET_BENEFIT} of acting on everyone"] = everyone[NET_BENEFIT]
    return patients.table(found)
