"""Checking a saved model on labelled patients."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from selcp.errors import InputError
from selcp.evaluation.coverage import coverage_table
from selcp.evaluation.performance import ValidationSet, curves, performance, threshold_table
from selcp.evaluation.pooling import shown_rows
from selcp.evaluation.references import scarce_strata
from selcp.evaluation.sites import site_rows
from selcp.evaluation.tables.calls import call_curves, calls_table
from selcp.evaluation.usefulness import usefulness_table
from selcp.model.answers import CohortAnswers
from selcp.model.folder import Opened
from selcp.model.model import DOUBTFUL
from selcp.monitoring.alarms import monitor_table
from selcp.monitoring.drift import drift_by_outcome, drift_table, in_words
from selcp.monitoring.guarantees import Check, counts_of, guarantee_table
from selcp.monitoring.labelled import LabelledPatients
from selcp.monitoring.overlap import OVERLAP, REFERENCES, STUDY, UPDATE, refuse_overlap
from selcp.numerics.arrays import Array
from selcp.study.refusals import threshold_problems


def check(
    opened: Opened, labelled: LabelledPatients, days: Array | None, thresholds: list[float]
) -> Check:
    model, about, model_id = opened
    for problem in threshold_problems(thresholds, about.certain_risk):
        raise InputError(problem)
    refuse_overlap(opened, labelled, [STUDY, UPDATE, REFERENCES])
    answered = labelled.answered_by(model)
    if not answered.counted.any():
        raise InputError(f"no patient can be answered ({'; '.join(answered.left_out)})")
    patients, outcome, policy = (
        answered.patients.take(answered.counted),
        model.layout.outcome,
        model.policy,
    )
    validation, drift = (
        ValidationSet.of(patients, policy.risk_sign, about.certain_risk),
        drift_table(opened, patients),
    )
    unanswered = {
        why: int((labelled.counted & rows).sum()) for why, rows in answered.left_out.items()
    }
    sound = answered.among(~answered.doubtful)
    answers = coverage_table(counts_of(answered), outcome)
    told = answered.further.get("probability", np.full(len(answered.counted), np.nan))[
        answered.counted
    ]
    return Check(
        model_id,
        outcome,
        policy,
        about.certain_risk,
        patients.risk_column,
        len(labelled.table),
        labelled.pending,
        labelled.left_out | {why: count for why, count in unanswered.items() if count},
        sum(labelled.left_out.values()),
        len(patients.risk),
        [*labelled.notes, *_notes(opened, answered, drift, days), *about.caveats, OVERLAP],
        guarantee_table(sound),
        answers,
        usefulness_table(answers, outcome),
        performance(validation),
        performance(validation.of_probability(told)),
        calls_table(model.cutoffs, answers),
        call_curves(model.cutoffs),
        curves(validation),
        threshold_table(
            validation, policy.rule, answered.sides.selected[answered.counted], thresholds
        ),
        drift,
        drift_by_outcome(about.summaries_by_outcome, answered),
        monitor_table(answered, None if days is None else days[answered.rows]),
        shown_rows(site_rows(answered, about.certain_risk)),
        1 if patients.cohort.sites is None else len(np.unique(patients.cohort.sites)),
    )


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
