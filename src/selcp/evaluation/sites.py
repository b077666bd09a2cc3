"""Each site's coverage and performance: of the sites that a fit held out, or of a check's."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from selcp.cohort.cohort import REST, TEST, Cohort
from selcp.cohort.sites import site_shortage
from selcp.cohort.splitting import Split, sample_test
from selcp.conformal.methods import own_method
from selcp.errors import InputError
from selcp.evaluation.coverage import coverage_table
from selcp.evaluation.guarantees import is_guaranteed
from selcp.evaluation.performance import ValidationSet
from selcp.evaluation.pooling import (
    BOUND,
    COLUMNS,
    COVERAGE,
    OF_PROBABILITY,
    SINGLE,
    WIDTH,
    measure_name,
)
from selcp.evaluation.references import named_strata
from selcp.evaluation.tallying import PatientTallies, breakdowns
from selcp.limits import FEWEST_SHOWN, SITE_FOLDS
from selcp.metrics.sites import SCALES, SiteMeasures
from selcp.model.answers import CohortAnswers
from selcp.model.training import fit
from selcp.numerics.arrays import Floats, Mask
from selcp.numerics.folds import deal_sites
from selcp.numerics.intervals import Z, wilson
from selcp.study.blocks import RandomSplit

if TYPE_CHECKING:
    from selcp.study.schema import Study

FEWEST_EXPECTED = 5
"""Of each outcome, for a site's performance to be pooled. Observed counts would bias it."""


def held_out_sites(study: "Study", cohort: Cohort, slots: Iterable[int]) -> pd.DataFrame:
    """The rows of the sites in those of the 20 slots, under each `holds_at` that can run.

    Fewer sites than slots are spread over them, so that every job gets its share.
    """
    cohort, count = replace(cohort, given_parts=None), min(len(cohort.site_names), SITE_FOLDS)
    counted = sample_test(cohort, RandomSplit(test=0), study.seed).counted
    assert cohort.sites is not None
    slot_of = deal_sites(cohort.sites, counted, count, study.seed) * SITE_FOLDS // count
    trials, parts = list(_trials(study, cohort)), []
    for slot in slots:
        if not (rows := slot_of == slot).any():
            continue
        for trial, patients in trials:
            try:
                fitted = fit(
                    trial, patients, study.seed, Split(np.where(rows, TEST, REST), counted)
                )
            except InputError as error:
                name = cohort.site_names[cohort.sites[rows.argmax()]]
                raise InputError(f"data.site: with {name!r} held out, {error}") from None
            answered = _with_own_censoring(fitted.answer_test())
            found = [coverage_rows(answered)]
            if trial.conformal.by_site == cohort.layout.by_site:
                found.append(performance_rows(answered, study.certain_risk))
            parts += [frame.assign(holds_at=trial.conformal.holds_at) for frame in found]
    return (
        pd.concat(parts, ignore_index=True)
        if parts
        else pd.DataFrame(columns=[*COLUMNS, "holds_at"])
    )


def _trials(study: "Study", cohort: Cohort) -> Iterator[tuple["Study", Cohort]]:
    for trial in study.site_studies.values():
        by_site = trial.conformal.by_site
        patients = replace(cohort, layout=replace(cohort.layout, by_site=by_site))
        is_other = by_site and not cohort.layout.by_site
        if not (is_other and site_shortage(trial, len(cohort.site_names), trial.conformal.needed)):
            yield trial, patients


def site_rows(answered: CohortAnswers, certain_risk: float | None) -> pd.DataFrame:
    """A row for each site and measure, however few its patients. With no sites, all are of one."""
    answered = _with_own_censoring(answered) if answered.cohort.sites is not None else answered
    return pd.concat(
        [coverage_rows(answered), performance_rows(answered, certain_risk)], ignore_index=True
    )


def _each_site(answered: CohortAnswers) -> Iterator[tuple[str, Mask]]:
    cohort = answered.cohort
    if cohort.sites is None:
        yield "", answered.counted
        return
    for code in np.unique(cohort.sites[answered.counted]):
        yield cohort.site_names[code], answered.counted & (cohort.sites == code)


def _with_own_censoring(answered: CohortAnswers) -> CohortAnswers:
    """Sites lose patients at their own rates. One too small to tell keeps the cohort's weights."""
    weights, answers = answered.weights.copy(), answered.cohort.outcome.answers
    for _, rows in _each_site(answered) if answers.is_censored else ():
        if rows.sum() >= 2 * FEWEST_EXPECTED:
            own = answered.patients.take(rows).evidence_weights
            weights[rows] = own if own.any() else weights[rows]
    return answered.weighted(weights)


def coverage_rows(answered: CohortAnswers) -> pd.DataFrame:
    """Of everyone, the selected and each guaranteed group; and how often the answer is decisive.

    A patient with a doubtful value is covered whatever the model, so is left out.
    """
    cohort, policy = answered.cohort, answered.ranking.policy
    sound = answered.among(~answered.doubtful)
    if not (sites := dict(_each_site(sound))):
        return pd.DataFrame(columns=COLUMNS)
    tallied, ways = PatientTallies.from_answers(sound, cohort), breakdowns(cohort, [])
    strata = {"": sound.counted} | {
        f"/{name}": answered.ranking.batch.strata == key
        for key, name in named_strata(cohort, policy.strata).items()
        if name
    }
    own = {
        (site, stratum): tallied.of_one_site((sites[site] & strata[stratum])[sound.counted])
        for site, stratum in product(sites, strata)
    }
    counts = next(iter(own.values())).counts(ways, [part.tally(ways) for part in own.values()])
    site, stratum = np.repeat(np.array(list(own), dtype=object), len(counts) // len(own), axis=0).T
    table = coverage_table(counts, cohort.outcome).assign(
        site=site, group=counts["group"] + stratum
    )
    method, classes = own_method(policy.conformal), cohort.outcome.classes
    groups = {
        group
        for group, side, by, level in table[["group", "side", "by", "level"]]
        .drop_duplicates()
        .to_numpy()
        if group in ("all", "selected")
        or (
            side in (*policy.side_names, "all")
            and is_guaranteed(method, [], classes, side, by, level)
        )
    }
    table = table[table["group"].isin(groups) & (table["n"] > 0)]

    def rows_of(kind: str, chosen: pd.DataFrame, **figures: Floats) -> pd.DataFrame:
        names = [measure_name(kind, group) for group in chosen["group"]]
        return chosen.assign(measure=names, **figures).reindex(columns=COLUMNS)

    def shares_of(kind: str, chosen: pd.DataFrame, column: str, size: str) -> pd.DataFrame:
        low, high = wilson(chosen[column], chosen[size])
        return rows_of(
            kind, chosen, value=chosen[column], ci_low=low, ci_high=high, effective_n=chosen[size]
        )

    parts = [rows_of(COVERAGE, table, value=table["coverage"])]
    if "bound_coverage" in table:
        sides = table[
            table["side"].isin(policy.side_names)
            & (table["by"] == "")
            & table["bound_coverage"].notna()
        ]
        parts.append(shares_of(BOUND, sides, "bound_coverage", "effective_n"))
    everyone = table[table["group"] == "all"]
    if classes:
        parts.append(shares_of(SINGLE, everyone, "single", "n"))
    else:
        widths = everyone.drop(columns=["ci_low", "ci_high"])
        parts.append(rows_of(WIDTH, widths, value=widths["mean_size"]))
    return pd.concat(parts, ignore_index=True).astype({"events": "Int64"})


def performance_rows(answered: CohortAnswers, certain_risk: float | None) -> pd.DataFrame:
    """Of the risk, and the calibration of the probability that patients are told."""
    outcome, sign, rows = answered.cohort.outcome, answered.ranking.policy.risk_sign, []
    told = answered.further.get("probability", np.full(len(answered.counted), np.nan))
    for name, members in _each_site(answered):
        if members.sum() < FEWEST_SHOWN:
            continue
        validation = ValidationSet.of(answered.patients.take(members), sign, certain_risk)
        judged = {"": validation, OF_PROBABILITY: validation.of_probability(told[members])}
        for suffix, patients in judged.items():
            if not (count := len(patients.prediction)):
                continue
            found = outcome.measures.of_site(
                patients.prediction, patients.truth, patients.is_probability
            )
            rows += [
                (name, count, patients.events, measure + suffix, *figures, np.nan)
                for measure, *figures in _figures(found)
                if not (suffix and measure == outcome.measures.SKILL)
            ]
    kinds = {"n": int, "events": "Int64"} | dict.fromkeys(COLUMNS[4:], float)
    return pd.DataFrame(rows, columns=COLUMNS).astype(kinds)


def _figures(found: SiteMeasures) -> Iterator[tuple[str, float, float, float, float]]:
    """The standard error is given only if the site is to be pooled."""
    for measure, (value, error) in found.estimates.items():
        onto, back = SCALES[measure]
        if not 0 < error < np.inf:
            yield measure, value, np.nan, np.nan, np.nan
            continue
        low, high = back(onto(value) + np.array([-Z, Z]) * error)
        yield measure, value, error if found.rarer >= FEWEST_EXPECTED else np.nan, low, high
