"""Checking a saved model on labelled patients."""

from dataclasses import replace

import numpy as np

from selcp.errors import InputError
from selcp.evaluation.coverage import coverage_table
from selcp.evaluation.performance import ValidationSet, curves, performance, threshold_table
from selcp.evaluation.references import scarce_strata
from selcp.model.folder import Opened
from selcp.model.model import DOUBTFUL
from selcp.monitoring.alarms import monitor_table
from selcp.monitoring.drift import drift_table, in_words
from selcp.monitoring.guarantees import Check, counts_of, promise_table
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
        drift_table(about.summaries, answered),
    )
    unanswered = {
        why: int((labelled.counted & rows).sum()) for why, rows in answered.left_out.items()
    }
    sound = replace(answered, counted=answered.counted & ~answered.doubtful)
    doubtful = answered.doubtful[answered.counted].sum()
    notes = {
        f"For {doubtful:,} patients nothing was ruled out, for {DOUBTFUL}. They are covered "
        "whatever the model is worth, so the verdicts leave them out.": doubtful,
        **{
            f"{name} has too few patients here, so its promises are untested.": True
            for name in scarce_strata(model, patients.cohort)
        },
        f"These columns lie where the calibration patients hardly did; check their units: "
        f"{', '.join(in_words(drift[drift['out_of_range']]))}.": drift["out_of_range"].any(),
        "This folder holds no summaries of the features, so only the risk and the outcome are "
        "compared. A recalibration adds them.": not about.summaries,
        "Too few of these patients are followed to the horizon to measure coverage; only its "
        "worst-case range is known.": not answered.weights.any(),
        "There is no monitor under censoring or label weights.": outcome.Answers.is_censored
        or policy.label_weights,
        "Without dates, the monitor's 5% of false alarms holds for one check only.": days is None
        and not (outcome.Answers.is_censored or policy.label_weights),
        "Rows with no date are left out of the monitor.": days is not None and np.isnat(days).any(),
    }
    return Check(
        model_id,
        outcome,
        policy,
        about.certain_risk,
        len(labelled.table),
        labelled.pending,
        labelled.left_out | {why: count for why, count in unanswered.items() if count},
        sum(labelled.left_out.values()),
        len(patients.risk),
        [
            *labelled.notes,
            *(note for note, applies in notes.items() if applies),
            *about.caveats,
            OVERLAP,
        ],
        promise_table(sound),
        coverage_table(counts_of(answered), outcome),
        performance(validation),
        curves(validation),
        threshold_table(
            validation, policy.rule, answered.sides.selected[answered.counted], thresholds
        ),
        drift,
        monitor_table(answered, None if days is None else days[answered.rows]),
    )
