"""Checking a saved model on labelled patients."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from types import SimpleNamespace
from typing import Any, cast

import numpy as np
import pandas as pd

from selcp.cohort.sketch import Signature, fingerprints
from selcp.conformal.methods import own_method
from selcp.errors import InputError
from selcp.evaluation.disclosure import marked, withheld
from selcp.evaluation.evaluation import Evaluation
from selcp.evaluation.guarantees import judged, of_time_bound
from selcp.evaluation.parts import coverage_by_stratum, part_rows
from selcp.evaluation.pooling import COLUMNS, pooled_rows, shown_rows
from selcp.evaluation.references import ALL, groups_with_references, scarce_strata
from selcp.evaluation.tables.registry import evaluate
from selcp.evaluation.verdict import NO, TOO_FEW, YES, Finding, Performance, Verdict
from selcp.limits import FEWEST_SHOWN, is_few
from selcp.model.answers import CohortAnswers
from selcp.model.folder import Opened
from selcp.model.model import DOUBTFUL, Model
from selcp.monitoring.alarms import monitor_table, rank_excess
from selcp.monitoring.drift import drift_by_outcome, drift_table
from selcp.monitoring.labelled import LabelledPatients
from selcp.monitoring.overlap import OVERLAP, REFERENCES, STUDY, UPDATE, refuse_overlap
from selcp.monitoring.periods import Periods
from selcp.monitoring.strays import stray_values
from selcp.names import find
from selcp.numerics.arrays import Array, Mask
from selcp.numerics.intervals import kish_size
from selcp.study.refusals import threshold_problems
from selcp.study.schema import Study


@dataclass(frozen=True, repr=False)
class CheckResults:
    """`report.check.Check` describes these. `found` has the findings that no table gives."""

    model: Model
    model_id: str
    certain_risk: float | None
    rows: int
    pending: int
    left_out: dict[str, int]
    unread: int
    is_mostly_unread: bool
    patients: int
    site_count: int
    notes: list[str]
    frames: dict[str, pd.DataFrame]
    found: dict[str, Finding]
    period: str
    began: str
    signature: Signature
    name: str = ""
    source: str = ""

    @cached_property
    def judgement(self) -> Verdict:
        frames, alpha = self.frames, self.model.policy.conformal.alpha
        risk, chance = (Performance.of(frames[name]) for name in ("risk_model", "probability"))
        return Verdict(alpha, frames["coverage"], risk, chance, frames, self.found)


def check(
    opened: Opened, labelled: LabelledPatients, days: Array | None, thresholds: list[float]
) -> CheckResults:
    model, about, model_id = opened
    for problem in threshold_problems(thresholds, about.certain_risk):
        raise InputError(problem)
    refuse_overlap(opened, labelled, [STUDY, UPDATE, REFERENCES])
    labelled, subgroups = _with_subgroups(opened, labelled)
    answered = labelled.answered_by(model)
    measured, described, unanswered = _who_counts(labelled, answered)
    settings = SimpleNamespace(
        conformal=model.policy.conformal,
        calls=model.policy.calls,
        outcome=model.layout.outcome,
        thresholds=thresholds,
        subgroups=subgroups,
        certain_risk=about.certain_risk,
        imputes=bool(about.intake.imputed),
        report=SimpleNamespace(patients=False),
    )
    whole = Evaluation.of_answers(cast(Study, settings), model, answered.among(measured))
    days = None if days is None else days[answered.rows]
    periods = Periods.of(
        np.full(len(measured), "NaT", "datetime64[D]") if days is None else days, described
    )
    sites = dict(whole.sites())
    by_period = dict(whole.parts(periods.codes[measured], periods.names))
    tables = evaluate(whole, {"site": sites, "period": by_period})
    tables |= {
        "answers": tables["coverage"],
        "coverage": withheld(judged(_guarantees(whole, answered), model.policy.conformal.alpha)),
        "drift": drift_table(opened, answered.patients.take(described)),
        "drift_by_outcome": drift_by_outcome(about.summaries_by_outcome, answered.among(described)),
        "monitor": monitor_table(answered.among(described), days),
        "periods": _period_table(
            whole, by_period, periods.medians(answered.cohort, model.layout.inputs)
        ),
        **_site_tables(whole, sites),
    }
    strays = stray_values(opened, answered.cohort, answered.doubtful)
    unread = sum(labelled.left_out.values()) - labelled.ineligible + unanswered.get(DOUBTFUL, 0)
    due = len(labelled.table) - labelled.pending - labelled.ineligible
    found = _file_faults(tables["drift"], strays, is_mostly_unread := 2 * unread > due)
    began = _onset(answered, tables, periods, strays)
    if days is not None:
        found["stability"] = _stability(periods, _onset(answered, tables, periods, {}))
    months = [name.split(" to ") for name in periods.names]
    return CheckResults(
        model,
        model_id,
        about.certain_risk,
        len(labelled.table),
        labelled.pending,
        labelled.left_out | unanswered,
        unread,
        is_mostly_unread,
        len(whole),
        len(sites),
        [*labelled.notes, *_notes(opened, answered, days), *about.caveats, OVERLAP],
        tables,
        found,
        " to ".join(dict.fromkeys([months[0][0], months[-1][-1]])) if months else "",
        began,
        Signature.of(fingerprints(answered.cohort.take(described))),
    )


def _with_subgroups(
    opened: Opened, labelled: LabelledPatients
) -> tuple[LabelledPatients, list[str]]:
    """Those of the model's study, as far as the file has their columns."""
    stored, cohort = opened.about.provenance.get("parameters", {}), labelled.patients.cohort
    names = stored.get("subgroups") or stored.get("roles", {}).get("subgroups", [])
    values, levels, notes, kept = dict(cohort.values), dict(cohort.layout.levels), [], []
    for name in dict.fromkeys([*opened.model.policy.strata, *names]):
        if not find(name, values) and not find(name, labelled.table.cells):
            notes.append(f"The file has no column “{name}”, so those subgroups are not measured.")
            continue
        if not find(name, values) and find(name, cohort.layout.cuts):
            values[name] = labelled.table.numbers(name)[0][cohort.rows - 1]
        elif not find(name, values):
            codes, levels[name] = labelled.table.categories(name)
            values[name] = np.where(codes < 0, np.nan, codes)[cohort.rows - 1]
        kept.append(name)
    cohort = replace(cohort, values=values, layout=replace(cohort.layout, levels=levels))
    patients = replace(labelled.patients, cohort=cohort)
    return replace(labelled, patients=patients, notes=labelled.notes + notes), kept


def _who_counts(
    labelled: LabelledPatients, answered: CohortAnswers
) -> tuple[Mask, Mask, dict[str, int]]:
    """The patients who are measured, those who are described, and how many are left out, by reason.

    Those with a doubtful value are covered however poor the model is, so they are only described.
    """
    counts = {why: (labelled.counted & rows).sum() for why, rows, _ in answered.left_out}
    if (answerable := answered.counted.sum()) < FEWEST_SHOWN:
        why = "; ".join(f"{count:,} for: {why}" for why, count in counts.items() if count)
        raise InputError(
            f"a check needs {FEWEST_SHOWN} patients, or its figures would be their own, and "
            f"{answerable} can be answered{f' ({why})' if why else ''}"
        )
    doubtful, sites = answered.counted & answered.doubtful, answered.cohort.sites
    measured = answered.counted & ~doubtful
    sites = np.zeros(len(measured), dtype=np.int64) if sites is None else sites
    alone = measured & is_few(np.bincount(sites, measured))[sites]
    alone &= is_few(alone.sum())  # everyone less the larger sites would be this handful
    measured &= ~alone
    counts |= {DOUBTFUL: doubtful.sum(), "too few at their site": alone.sum()}
    described = measured if is_few(doubtful.sum()) and measured.any() else measured | doubtful
    return measured, described, {why: int(count) for why, count in counts.items() if count}


def _guarantees(whole: Evaluation, answered: CohortAnswers) -> Iterator[dict[str, Any]]:
    ranking, cohort = answered.ranking, whole.patients.cohort
    measured = (
        marked(coverage_by_stratum(whole, {"": whole})).drop_duplicates("group").set_index("group")
    )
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


def _site_tables(whole: Evaluation, sites: dict[str, Evaluation]) -> dict[str, pd.DataFrame]:
    rows, target = part_rows(whole, sites), 1 - whole.model.policy.conformal.alpha
    pooled = pooled_rows(rows if len(sites) > 1 else rows[:0], len(sites), target)
    return {"sites": withheld(shown_rows(rows)), "pooled": withheld(pooled)}


def _period_table(
    whole: Evaluation, parts: dict[str, Evaluation], medians: pd.DataFrame
) -> pd.DataFrame:
    measures = [withheld(shown_rows(part_rows(whole, parts)))] if parts else []
    table = pd.concat([*measures, medians]).sort_values("site", kind="stable", ignore_index=True)
    table = table.astype({"events": "Int64"} | dict.fromkeys(COLUMNS[4:], float))
    return table.drop(columns=["se", "for_pooling"]).rename(columns={"site": "period"})


def _file_faults(
    drift: pd.DataFrame, strays: dict[str, Mask], is_mostly_unread: bool
) -> dict[str, Finding]:
    if columns := tuple(dict.fromkeys([*drift.loc[drift["out_of_range"], "name"], *strays])):
        return {"data": Finding(NO, "changed_unit", columns)}
    return {"data": Finding(NO, "unreadable")} if is_mostly_unread else {}


def _onset(
    answered: CohortAnswers,
    tables: dict[str, pd.DataFrame],
    periods: Periods,
    strays: dict[str, Mask],
) -> str:
    """The period in which stray values, or else the model's trouble, began; empty if none did."""
    monitor, rows = tables["monitor"], tables["periods"]
    if not periods.names:
        return ""
    if strays:
        return periods.onset(np.any(list(strays.values()), axis=0).astype(float))
    if monitor.empty:  # then the periods are judged as sites are
        return str(next(iter(rows.loc[rows["fails"], "period"]), ""))
    alarms = set(monitor.loc[monitor["alarm"], "stream"])
    return periods.onset(rank_excess(answered, alarms)) if alarms else ""


def _stability(periods: Periods, onset: str) -> Finding:
    if onset:
        return Finding(NO, "off_throughout" if onset == periods.names[0] else "changed", (onset,))
    return Finding(YES, "steady") if len(periods.names) > 1 else TOO_FEW


def _notes(opened: Opened, answered: CohortAnswers, days: Array | None) -> Iterator[str]:
    model = opened.model
    for name in scarce_strata(model, answered.cohort.take(answered.counted)):
        yield f"{name} has too few patients here, so its coverage is untested."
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
        yield "Rows with no date are left out of the monitor and the periods."
