"""Whether a model's coverage guarantees hold among labelled patients whom it has not seen."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from selcp.conformal.coverage_test import FAILS, HOLDS, TOO_FEW
from selcp.conformal.methods import own_method
from selcp.conformal.policy import Policy
from selcp.conformal.ranking import Taxonomy
from selcp.evaluation.coverage import coverage_table
from selcp.evaluation.guarantees import judged, of_time_bound
from selcp.evaluation.references import named_strata
from selcp.evaluation.tallying import PatientTallies, breakdowns
from selcp.evaluation.verdict import NO, UNCLEAR, YES, Evidence, Performance, call_answers
from selcp.model.answers import CohortAnswers
from selcp.numerics.arrays import Mask
from selcp.numerics.intervals import kish_size
from selcp.outcomes.base import Outcome
from selcp.outcomes.words import Words


@dataclass(frozen=True)
class Check:
    """The result of checking a model on labelled patients.

    Each table of `selcp check` is an attribute, such as `coverage`, `risk_model` or `drift`;
    docs/outputs.md describes them.

    Attributes
    ----------
    verdicts
        The table `verdict`: an `answer` of yes, no or unclear to each `question`.
    rows, patients
        How many rows were given, and how many patients were measured.
    left_out
        How many rows were left out, by reason. Of those, `pending` have no outcome yet, and
        `unread` have a value that can't be used.
    notes
        Remarks, such as why the table `monitor` is empty.
    model_id, name
        Which model was checked.
    certain_risk
        The risk of a certain event, 1 or 100; None if the risk is only a score.
    site_count
        How many sites the patients came from. The table `sites` omits the smallest.
    """

    model_id: str
    outcome: Outcome
    policy: Policy
    certain_risk: float | None
    risk_column: str | None
    rows: int
    pending: int
    left_out: dict[str, int]
    unread: int
    patients: int
    notes: list[str]
    coverage: pd.DataFrame
    answers: pd.DataFrame
    usefulness: pd.DataFrame
    risk_model: pd.DataFrame
    probability: pd.DataFrame
    calls: pd.DataFrame
    call_curves: pd.DataFrame
    risk_curves: pd.DataFrame
    thresholds: pd.DataFrame
    drift: pd.DataFrame
    drift_by_outcome: pd.DataFrame
    monitor: pd.DataFrame
    sites: pd.DataFrame
    site_count: int
    verdicts: pd.DataFrame = field(default_factory=pd.DataFrame)
    name: str = ""

    @property
    def words(self) -> Words:
        return self.outcome.own_words

    @property
    def evidence(self) -> Evidence:
        measures = Performance.of(self.risk_model), Performance.of(self.probability)
        return Evidence(self.policy.conformal.alpha, self.coverage, *measures, calls=self.calls)

    @property
    def verdict(self) -> str:
        """Whether coverage "holds" or "fails", or there are "too few patients to tell"."""
        return {YES: HOLDS, NO: FAILS, UNCLEAR: TOO_FEW}[self.evidence.answers["coverage"]]

    @property
    def is_mostly_unread(self) -> bool:
        """Whether over half of the rows could not be used, as after a change of coding."""
        return 2 * self.unread > self.rows - self.pending

    @property
    def failed_calls(self) -> list[str]:
        """The calls, of rule_in and rule_out, that are clearly wrong more often than allowed."""
        return [call for call, answer in call_answers(self.calls).items() if answer == NO]

    @property
    def needs_attention(self) -> bool:
        """Whether `selcp check` would exit with 3.

        That is when an answer is no, a unit seems to have changed, or most rows can't be used.
        """
        unit_changed = bool(self.drift["out_of_range"].any())
        return NO in self.evidence.answers.values() or unit_changed or self.is_mostly_unread

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table, by the name of its file in a check's folder."""
        found = {
            name: table for name, table in vars(self).items() if isinstance(table, pd.DataFrame)
        }
        found["verdict"] = found.pop("verdicts")
        return found


@dataclass(frozen=True)
class MondrianGroup:
    """A group in which the method guarantees coverage: its patients, and their references."""

    name: str
    side: str
    level: str
    taxonomy: Taxonomy
    stratum: Mask
    members: Mask
    references: Mask


def guaranteed_groups(answered: CohortAnswers, by_side: bool = True) -> list[MondrianGroup]:
    """Without `by_side`, one group of everyone stands in for the sides."""
    ranking, cohort, found = answered.ranking, answered.cohort, {}
    known, policy = ranking.references, ranking.policy
    everyone = (np.ones(len(cohort), dtype=bool), known.usable)
    sides = {
        name: (answered.sides.side == side, references)
        for side, (name, references) in reversed(
            list(enumerate(zip(policy.side_names, answered.sides.references, strict=True)))
        )
    }
    labels = {
        name: (cohort.labels == y, known.outcomes == y)
        for y, name in enumerate(cohort.outcome.classes)
    }
    for key, subgroup in named_strata(cohort, policy.strata).items():
        stratum, peers = ranking.batch.strata == key, known.usable & (known.strata == key)
        for taxonomy in own_method(policy.conformal).taxonomies:
            for side, near in (
                sides if taxonomy.by_side and by_side else {"all": everyone}
            ).items():
                for level, alike in (labels if taxonomy.by_class else {"": everyone}).items():
                    name = "/".join(filter(None, [side, level, subgroup]))
                    members, references = stratum & near[0] & alike[0], peers & near[1] & alike[1]
                    found[name] = MondrianGroup(
                        name, side, level, taxonomy, stratum, members, references
                    )
    return list(found.values())


def counts_of(answered: CohortAnswers, rows: Mask | None = None) -> pd.DataFrame:
    """The tally of the counted patients, or of those among `rows`."""
    chosen = answered if rows is None else answered.among(rows)
    return PatientTallies.from_answers(chosen, answered.cohort).counts(
        breakdowns(answered.cohort, [])
    )


def guarantee_table(answered: CohortAnswers) -> pd.DataFrame:
    """A row for each guarantee, with a verdict that allows for how many there are."""
    return judged(_measured_guarantees(answered), answered.ranking.policy.conformal.alpha)


def _measured_guarantees(answered: CohortAnswers) -> Iterator[dict[str, Any]]:
    outcome, ranking = answered.cohort.outcome, answered.ranking
    by_stratum: dict[bytes, pd.DataFrame] = {}
    for group in guaranteed_groups(answered):
        if (key := group.stratum.tobytes()) not in by_stratum:
            by_stratum[key] = coverage_table(counts_of(answered, group.stratum), outcome)
        table = by_stratum[key]
        measured = table[(table["side"] == group.side) & (table["level"] == group.level)]
        weights = ranking.reference_weights(group.references, group.taxonomy.by_class)
        row = measured.iloc[0].to_dict() | {
            "group": group.name,
            "promise": outcome.answers.noun,
            "references": len(weights),
            "effective_references": kish_size(weights),
        }
        if not answered.weights.any():
            row |= dict.fromkeys(["coverage", "ci_low", "ci_high"], np.nan)
        yield row
        if group.taxonomy == Taxonomy(by_side=True):
            yield from of_time_bound(row)
