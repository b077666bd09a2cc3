"""Checking a saved model on labelled patients, and writing the result."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from selcp.errors import InputError
from selcp.evaluation.check import Check, counts_of, promise_table
from selcp.evaluation.coverage import coverage_table
from selcp.evaluation.drift import drift_table, in_words
from selcp.evaluation.monitoring import monitor_table
from selcp.evaluation.performance import Judged, curves, performance, threshold_table
from selcp.evaluation.references import scarce_strata
from selcp.files.atomic import atomically
from selcp.files.export import write_csv
from selcp.files.parquet import read_metadata, write_parquet
from selcp.fitting.folder import Opened
from selcp.fitting.model import DOUBTFUL
from selcp.service.labelled import OVERLAP, Labelled
from selcp.stats.arrays import Array
from selcp.study.checks import threshold_problems


def check(opened: Opened, labelled: Labelled, days: Array | None, thresholds: list[float]) -> Check:
    model, about, model_id = opened
    is_recalibration = labelled.sha256 and labelled.sha256 == about.provenance.get(
        "recalibrated_on"
    )
    for problem in threshold_problems(thresholds, about.certain_risk):
        raise InputError(problem)
    if (
        is_recalibration
        or labelled.is_own_study(model, about.provenance)
        or labelled.repeats_references(model)
    ):
        raise InputError(
            "these are the patients on whom the model was built or recalibrated, and they would "
            "flatter it; check it on others"
        )
    answered = labelled.answered_by(model)
    if not answered.counted.any():
        raise InputError(f"no patient can be answered ({'; '.join(answered.left_out)})")
    patients, outcome, policy = (
        answered.patients.take(answered.counted),
        model.layout.outcome,
        model.policy,
    )
    judged, drift = (
        Judged.of(patients, policy.risk_sign, about.certain_risk),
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
        "worst-case range is known.": answered.weights is not None and not answered.weights.any(),
        "There is no monitor under censoring or label weights.": outcome.weighs
        or policy.label_weights,
        "Without dates, the monitor's 5% of false alarms holds for one check only.": days is None
        and not (outcome.weighs or policy.label_weights),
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
        performance(judged),
        curves(judged),
        threshold_table(judged, policy.rule, answered.sides.selected[answered.counted], thresholds),
        drift,
        monitor_table(answered, None if days is None else days[answered.rows]),
    )


def refuse_other_folder(folder: Path) -> None:
    """A check replaces an earlier check, and nothing else."""
    if (
        not any(path.exists() for path in (folder / "report.html", folder / "tables"))
        and not folder.is_file()
    ):
        return
    earlier = folder / "tables/coverage.parquet"
    if not (earlier.is_file() and "checked_model" in read_metadata(earlier)):
        raise InputError(f"{folder} holds results that are not a check's; choose another folder")


def write_check(found: Check, folder: Path) -> None:
    from selcp.report.check import render_check

    refuse_other_folder(folder)
    page, about = (
        render_check(found),
        {"checked_model": found.model_id, "verdict": found.verdict, "notes": found.notes},
    )
    for name, table in found.tables.items():
        with atomically(folder / "tables" / f"{name}.parquet") as partial:
            write_parquet(table, partial, about)
        with atomically(folder / "tables" / f"{name}.csv") as partial:
            write_csv(table, partial)
    with atomically(folder / "report.html") as partial:
        partial.write_text(page, encoding="utf-8")
