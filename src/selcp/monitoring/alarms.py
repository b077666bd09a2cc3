"""When scores began to rise: a conformal test martingale for each guaranteed group."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from selcp.conformal.martingale import log_alarm_level, log_martingale
from selcp.conformal.methods import own_method
from selcp.evaluation.disclosure import runs_of_months
from selcp.evaluation.references import groups_with_references
from selcp.limits import FEWEST_SHOWN
from selcp.model.answers import CohortAnswers
from selcp.numerics.arrays import Array, Floats, Mask
from selcp.numerics.draws import distinct, row_keys, uniform

MOST_POINTS = 200
COLUMNS = ["stream", "patients", "date", "log10_evidence", "log10_alarm_level", "alarm"]


class Stream(NamedTuple):
    """One group's patients, in the order in which they were seen. `draws` break ties."""

    name: str
    reference_scores: Floats
    scores: Floats
    draws: Floats
    dates: Array


def watch(streams: list[Stream]) -> pd.DataFrame:
    """Each stream after every few patients, so that no single patient's score can be read off.

    `alarm` stays true once the evidence has reached the alarm level, between those points too.
    """
    level, parts = log_alarm_level(len(streams)), []
    for name, reference_scores, scores, draws, dates in streams:
        if (count := len(scores)) < FEWEST_SHOWN:
            continue
        evidence = log_martingale(reference_scores, scores, draws)
        step = max(FEWEST_SHOWN, -(-count // MOST_POINTS))
        shown = np.append(np.arange(step, count - FEWEST_SHOWN + 1, step), count) - 1
        alarm = np.maximum.accumulate(evidence) >= level
        log10s = evidence[shown] / np.log(10), level / np.log(10)
        values = [name, shown + 1, dates[shown], *log10s, alarm[shown]]
        parts.append(pd.DataFrame(dict(zip(COLUMNS, values, strict=True))))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=COLUMNS)


def monitor_table(answered: CohortAnswers, days: Array | None) -> pd.DataFrame:
    """Empty where references are weighted, since the patients' ranks are not uniform.

    A `date` is the first day of a month, by the end of which that many patients had been seen.
    """
    ranking, cohort = answered.ranking, answered.cohort
    policy, rows = ranking.policy, answered.counted
    if cohort.outcome.Answers.is_censored or policy.label_weights or policy.conformal.by_site:
        return pd.DataFrame(columns=COLUMNS)
    # From the patient, so that earlier patients keep their place and draw as the file grows.
    keys = cohort.keys if cohort.ids is None else row_keys([cohort.ids], len(cohort))
    dates = np.full(len(cohort), np.datetime64("NaT"), "datetime64[D]") if days is None else days
    order = np.argsort(dates, kind="stable")
    if days is not None:  # a patient enters at their first visit, which later ones don't change
        order = order[np.lexsort((cohort.keys[order], dates[order]))]
        order = order[~np.isnat(dates[order])]
        order = order[np.sort(np.unique(cohort.patients[order], return_index=True)[1])]
    else:
        order = order[rows[order]]
    keys = distinct(keys[order])
    in_turn = np.lexsort((uniform(keys, policy.seed, "order"), dates[order]))
    order, draws = order[in_turn], uniform(keys, policy.seed, "monitor")[in_turn]
    months, streams = runs_of_months(dates[order]).astype(dates.dtype), []
    for name, members, known, scores in _scores_by_group(answered):
        own = members[order]
        streams.append(Stream(name, known, scores[order[own]], draws[own], months[own]))
    return watch(streams)


def rank_excess(answered: CohortAnswers, streams: set[str]) -> Floats:
    """How far each patient of those streams ranks above the middle of their references."""
    excess = np.full(len(answered.counted), np.nan)
    for name, members, known, scores in _scores_by_group(answered):
        if name in streams and len(known):
            ranks = [
                np.searchsorted(np.sort(known), scores[members], end) for end in ("left", "right")
            ]
            excess[members] = np.mean(ranks, axis=0) / len(known) - 0.5
    return excess


def _scores_by_group(answered: CohortAnswers) -> Iterator[tuple[str, Mask, Floats, Floats]]:
    """Each guaranteed group's name and members, its references' scores, and every patient's."""
    ranking, cohort = answered.ranking, answered.cohort
    conformal, has_fixed_sides = ranking.policy.conformal, ranking.policy.rule.basis == "fixed"
    scores = cohort.outcome.answers.true_scores(ranking.scores, cohort.labels)[conformal.scores[0]]
    known, method = ranking.references.values[conformal.scores[0]], own_method(conformal)
    for group, references in groups_with_references(method, ranking, cohort, has_fixed_sides):
        yield group.name, group.members(answered), known[references], scores
