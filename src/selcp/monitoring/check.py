"""Checking a saved model on labelled patients."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, cast

import numpy as np
import pandas as pd

from selcp.conformal.coverage_test import FAILS, HOLDS, TOO_FEW
from selcp.conformal.methods import own_method
from selcp.conformal.policy import Policy
from selcp.errors import InputError
from selcp.evaluation.evaluation import Evaluation
from selcp.evaluation.guarantees import judged, of_time_bound
from selcp.evaluation.parts import coverage_by_stratum, part_rows
from selcp.evaluation.pooling import shown_rows
from selcp.evaluation.references import ALL, groups_with_references, scarce_strata
from selcp.evaluation.tables.registry import evaluate
from selcp.evaluation.verdict import NO, UNCLEAR, YES, Evidence, Performance, call_answers
from selcp.model.answers import CohortAnswers
from selcp.model.folder import Opened
from selcp.model.model import DOUBTFUL
from selcp.monitoring.alarms import monitor_table
from selcp.monitoring.drift import drift_by_outcome, drift_table, in_words
from selcp.monitoring.labelled import LabelledPatients
from selcp.monitoring.overlap import OVERLAP, REFERENCES, STUDY, UPDATE, refuse_overlap
from selcp.numerics.arrays import Array
from selcp.numerics.intervals import kish_size
from selcp.outcomes.base import Outcome
from selcp.outcomes.words import Words
from selcp.study.refusals import threshold_problems
from selcp.study.schema import Study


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

    Examples
    --------
    >>> check = model.check(kept_back)  # after the example of `fit`
    >>> "coverage" in check.verdicts["question"].tolist()
    True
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
    frames: dict[str, pd.DataFrame]
    site_count: int
    verdicts: pd.DataFrame = field(default_factory=pd.DataFrame)
    name: str = ""

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in vars(self).get("frames", {}):
            raise AttributeError(f"a check has no table or attribute {name!r}")
        return self.frames[name]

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
        return self.frames | {"verdict": self.verdicts}


def check(
    opened: Opened, labelled: LabelledPatients, days: Array | None, thresholds: list[float]
) -> Check:
    model, about, model_id = opened
    for problem in threshold_problems(thresholds, about.certain_risk):
        raise InputError(problem)
    refuse_overlap(opened, labelled, [STUDY, UPDATE, REFERENCES])
    answered = labelled.answered_by(model)
    if not answered.counted.any():
        raise InputError(
            f"no patient can be answered ({'; '.join(some.reason for some in answered.left_out)})"
        )
    outcome, policy = model.layout.outcome, model.policy
    settings = SimpleNamespace(
        conformal=policy.conformal,
        calls=policy.calls,
        outcome=outcome,
        thresholds=thresholds,
        subgroups=[],
        certain_risk=about.certain_risk,
        imputes=bool(about.intake.imputed),
    )
    whole = Evaluation.of_answers(cast(Study, settings), model, answered)
    sites = dict(whole.sites())
    tables = evaluate(whole, {"site": sites})
    tables |= {
        "answers": tables["coverage"],
        "coverage": judged(_guarantees(whole, answered), policy.conformal.alpha),
        "drift": drift_table(opened, whole.patients),
        "drift_by_outcome": drift_by_outcome(about.summaries_by_outcome, answered),
        "monitor": monitor_table(answered, None if days is None else days[answered.rows]),
        "sites": shown_rows(part_rows(whole, sites)),
    }
    unanswered = {why: int((labelled.counted & rows).sum()) for why, rows, _ in answered.left_out}
    return Check(
        model_id,
        outcome,
        policy,
        about.certain_risk,
        whole.patients.risk_column,
        len(labelled.table),
        labelled.pending,
        labelled.left_out | {why: count for why, count in unanswered.items() if count},
        sum(labelled.left_out.values()),
        len(whole.patients.risk),
        [
            *labelled.notes,
            *_notes(opened, answered, tables["drift"], days),
            *about.caveats,
            OVERLAP,
        ],
        tables,
        len(sites),
    )


def _guarantees(whole: Evaluation, answered: CohortAnswers) -> Iterator[dict[str, Any]]:
    ranking, cohort = answered.ranking, whole.patients.cohort
    measured = coverage_by_stratum(whole, {"": whole}).drop_duplicates("group").set_index("group")
    method = own_method(ranking.policy.conformal)
    for group, references in groups_with_references(method, ranking, cohort):
        weights = ranking.reference_weights(references, bool(group.label))
        row = measured.loc[group.name].to_dict() | {
            "group": group.name,
            "promise": cohort.outcome.answers.noun,
            "references": len(weights),
            "effective_references": kish_size(weights),
        }
        if not answered.weights.any():
            row |= dict.fromkeys(["coverage", "ci_low", "ci_high"], np.nan)
        yield row
        if group.side != ALL and not group.label:
            yield from of_time_bound(row)


def _notes(
    opened: Opened, answered: CohortAnswers, drift: pd.DataFrame, days: Array | None
) -> Iterator[str]:
    model = opened.model
    if doubtful := answered.doubtful[answered.counted].sum():
        yield (
            f"For {doubtful:,} of the patients nothing was ruled out, for {DOUBTFUL}. They are "
            "covered however poor the model is, so the verdict on coverage leaves them out."
        )
    for name in scarce_strata(model, answered.cohort.take(answered.counted)):
        yield f"{name} has too few patients here, so its coverage is untested."
    if columns := in_words(drift[drift["out_of_range"]]):
        yield (
            "These columns lie where the calibration patients hardly did; check their units: "
            f"{', '.join(columns)}."
        )
    if not opened.about.summaries:
        yield (
            "This folder holds no summaries of the features, so only the risk and the outcome are "
            "compared. A recalibration adds them."
        )
    if not answered.weights.any():
        yield (
            "Too few of these patients are followed to the horizon to measure coverage; only its "
            "worst-case range is known."
        )
    if model.policy.conformal.by_site:
        yield "The model's guarantee is an average over new sites, and not one for each site. " + (
            "Coverage here is the mean over the file's sites, with an interval across them."
            if answered.cohort.layout.by_site
            else "This verdict says whether the target is reached at this one."
        )
        yield "There is no monitor, as no one site is expected to be like the references."
    elif model.layout.outcome.Answers.is_censored or model.policy.label_weights:
        yield "There is no monitor under censoring or label weights."
    elif days is None:
        yield "Without dates, the monitor's 5% of false alarms holds for one check only."
    elif np.isnat(days).any():
        yield "Rows with no date are left out of the monitor."
