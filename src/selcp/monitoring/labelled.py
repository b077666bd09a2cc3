"""Labelled patients for a saved model, read as its study read its cohort."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from selcp.cohort.cohort import Cohort
from selcp.cohort.copies import suspect_copies
from selcp.cohort.eligibility import records
from selcp.cohort.intake import Intake
from selcp.cohort.reasons import Reasons
from selcp.cohort.sites import with_sites
from selcp.errors import InputError
from selcp.files.atomic import sha256_of
from selcp.model.answers import CohortAnswers
from selcp.model.folder import About
from selcp.model.model import Model
from selcp.model.scorer import ScoredCohort
from selcp.names import find
from selcp.numerics.arrays import Array, Mask
from selcp.numerics.draws import random_visit
from selcp.outcomes.data import Data
from selcp.reading.placeholders import missing_codes
from selcp.reading.table import Table
from selcp.study.forms import build

Source: TypeAlias = pd.DataFrame | str | Path
_PENDING = [
    "pending",
    "awaiting",
    "awaited",
    "in progress",
    "not yet known",
    "tbd",
    "unknown",
    "待定",
]
_PENDING_REASON = "outcome pending"


@dataclass(frozen=True)
class LabelledPatients:
    """The usable rows of a table, of which `counted` marks one for each patient.

    Of the rows `left_out`, the `ineligible` fail `data.where`, or were joined to another.
    """

    table: Table
    sha256: str | None
    patients: ScoredCohort
    counted: Mask
    doubtful: Mask
    queried: Mask
    pending: int
    left_out: dict[str, int]
    ineligible: int
    notes: list[str]

    def days(self, column: str, date_format: str | None) -> Array:
        return np.asarray(self.table.dates(column, date_format)[self.patients.cohort.rows - 1])

    def answered_by(self, model: Model) -> CohortAnswers:
        """With the weights that measuring these patients needs."""
        answered = model.answer(self.patients, self.counted, self.doubtful, self.queried)
        if not answered.counted.any():
            return answered
        weights = np.zeros(len(answered.counted))
        weights[answered.counted] = answered.patients.take(answered.counted).evidence_weights
        return answered.weighted(weights)

    def holding_codes(self) -> Mask:
        """The rows with a number such as 999, which a study would have stopped at."""
        cohort = self.patients.cohort
        coded = [
            np.isin(values, np.array(missing_codes(self.table, name, values), dtype=float))
            for name, values in cohort.values.items()
        ]
        return np.asarray(self.doubtful & np.any(coded, axis=0))


def read_labelled(
    model: Model, about: About, source: Source, outcome: str | None, options: dict[str, str | None]
) -> LabelledPatients:
    data = _outcome_keys(about, outcome)
    intake = _with_pending(about.intake, data)
    if isinstance(source, pd.DataFrame):
        table, sha256 = intake.table_of(source), None
    else:
        table, sha256 = intake.read(Path(source), options), sha256_of(Path(source))
    where, outcomes = intake.criteria_in(table), [name for _, name in data.outcome_columns]
    notes = [
        f"The file has no column {criterion.column!r}, so data.where was not applied to it."
        for criterion in intake.where
        if criterion not in where
    ]
    readable = table.usable.sum()
    table = records(table, where, intake.record_key(table), outcomes, data.date_format)
    arrivals = intake.admit(table, model.other_columns)
    reasons, kind = arrivals.reasons, model.layout.outcome
    y, gaps = kind.read_again(table, data, table.usable)
    for gap in gaps:
        is_outcome = gap.column == data.outcome
        reasons.add(gap.rows, _PENDING_REASON if is_outcome else gap.reason)
    if not reasons.usable.any():
        why, count = [*Counter(reasons.text + reasons.quotes).most_common(1), ("no rows", 0)][0]
        raise InputError(f"no row has both an outcome and usable inputs ({count:,} for: {why})")
    cohort = _with_any_sites(model, replace(arrivals.cohort, outcomes=y), table, reasons)
    cohort = cohort.take(reasons.usable)
    if cohort.ids is None and data.duplicates != "keep":
        copies = suspect_copies(
            (cohort[name] for name in model.layout.inputs), kind, cohort.outcomes
        )
        if copies or data.duplicates:
            cohort = replace(cohort, layout=replace(cohort.layout, copies_are_one_patient=True))
            notes.append("Rows that are copies of each other count as one patient.")
    left_out = Counter(reasons.text[~reasons.usable])  # a summary must quote no cell
    return LabelledPatients(
        table,
        sha256,
        model.scorer.score(cohort),
        random_visit(cohort.patients, cohort.keys, model.policy.seed),
        arrivals.doubtful[reasons.usable],
        arrivals.queried[reasons.usable],
        left_out.pop(_PENDING_REASON, 0),
        dict(left_out),
        int(readable - table.usable.sum()),
        notes,
    )


def _with_any_sites(model: Model, cohort: Cohort, table: Table, reasons: Reasons) -> Cohort:
    """A file of one site needs no column of sites, and may leave it empty."""
    column = model.layout.site
    names = table.categories(column)[1] if column and find(column, table.cells) else []
    if column and len(names) > 1:
        cohort = with_sites(cohort, table, column, reasons)
    elif names:
        cohort = replace(cohort, sites=np.zeros(len(cohort), dtype=np.int64), site_names=names)
    by_site = model.policy.conformal.by_site and len(cohort.site_names) > 1
    return replace(cohort, layout=replace(cohort.layout, by_site=by_site))


def _outcome_keys(about: About, column: str | None) -> Data:
    outcome = about.intake.layout.outcome
    stored = about.provenance.get("parameters", {}).get("data")
    if not (stored or column):
        raise InputError(
            "this model does not record which column holds the outcome; name it with --outcome"
        )
    keys = stored or {
        "path": "",
        "event": [outcome.classes[event] for event in outcome.events] or None,
    }
    data: Data = build("data", keys | ({"outcome": column} if column else {}))
    return data


def _with_pending(intake: Intake, data: Data) -> Intake:
    values = [
        *intake.layout.outcome.classes,
        *data.expected_words,
        *(getattr(data, "censored", None) or []),
    ]
    key = find(data.outcome, intake.missing_values) or data.outcome
    words = [
        *intake.missing_values.get(key, []),
        *(word for word in _PENDING if not find(word, values)),
    ]
    return replace(intake, missing_values=intake.missing_values | {key: words})
