"""How a batch differs from the calibration patients, judged from summaries that expose nobody."""

from functools import lru_cache
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from selcp.cohort.cohort import Cohort
from selcp.errors import SettingNeeded
from selcp.limits import FEWEST_JUDGED, FEWEST_SHOWN, is_few
from selcp.model.answers import CohortAnswers
from selcp.model.folder import Opened
from selcp.model.scorer import ScoredCohort
from selcp.monitoring.shift import FALSE_SHIFTS, LEAST_EFFECT, NOTABLY_MISSING, Shift, compare
from selcp.names import find
from selcp.numerics.arrays import Array, Floats, Ints, Mask
from selcp.numerics.intervals import kish_size
from selcp.numerics.summary import Summary, summarise

MOST_COMPARED = 20_000
COLUMNS = [
    *("kind", "name", "level", "measure", "known", "new", "standardised_difference"),
    *("known_missing", "new_missing", "p_value", "shifted", "out_of_range"),
]


def summaries_of(patients: Cohort, names: list[str]) -> dict[str, Summary]:
    details = {name: summarise(values) for name, values in _details(patients).items()}
    return _of_columns(patients, names) | details


def summaries_by_outcome(patients: Cohort, names: list[str]) -> dict[str, dict[str, Summary]]:
    """For the classes that are large enough. Those left out must not be a handful either, as
    subtracting from the summaries of everyone would describe them.
    """
    members = {name: patients.labels == y for y, name in enumerate(patients.outcome.classes)}
    sizes = {name: int(rows.sum()) for name, rows in members.items() if rows.sum() >= FEWEST_JUDGED}
    if sizes and is_few(len(patients) - sum(sizes.values())):
        del sizes[min(sizes, key=sizes.__getitem__)]
    return {label: _of_columns(patients.take(members[label]), names) for label in sizes}


def _of_columns(patients: Cohort, names: list[str]) -> dict[str, Summary]:
    return {
        patients.name(name): summarise(patients[name], bool(patients.levels(name)))
        for name in names
    }


def _details(patients: Cohort) -> dict[str, Floats]:
    """What the outcome has besides a label, such as a time."""
    if patients.known_outcomes is None:
        return {}
    details = patients.outcome.beside_label(patients.outcomes)
    return {f"({name})": values for name, values in details.items()}


def _thinned(values: Floats) -> Floats:
    """More would take time, and show nothing more."""
    return values if len(values) <= MOST_COMPARED else values[_sample_of(len(values))]


@lru_cache(maxsize=1)
def _sample_of(count: int) -> Ints:
    return np.sort(np.random.default_rng(0).choice(count, MOST_COMPARED, replace=False))


def _row(kind: str, name: str, shift: Shift, levels: list[str] | None = None) -> list[Any]:
    code = -1 if shift.code is None else shift.code
    level = levels[int(code)] if levels and 0 <= code < len(levels) else ""
    return [
        *(kind, name, level, shift.measure, shift.known, shift.batch),
        *(shift.standardised_difference, shift.known_missing, shift.batch_missing, shift.p_value),
        *(shift.is_clear, shift.is_out_of_range and kind != "risk" and not levels),
    ]


def drift_table(opened: Opened, patients: ScoredCohort) -> pd.DataFrame:
    """Of each column, of the risk, and of the outcome where that is known. A row is a patient.

    A category is shown by the level that moved most. `shifted` is rare by chance over all rows.
    """
    cohort, summaries, known = patients.cohort, opened.about.summaries, opened.model.references
    tests = len(summaries) + 1 + max(len(cohort.outcome.classes), 1)
    rows = _feature_rows(summaries, cohort, slice(None), tests)
    rows += [
        _row("outcome", name[1:-1], compare(summaries[name], _thinned(values), tests))
        for name, values in _details(cohort).items()
        if name in summaries
    ]
    rows.append(_risk_row(known.risk, patients.risk, tests))
    if cohort.known_outcomes is None:
        return pd.DataFrame(rows, columns=COLUMNS)
    if not cohort.outcome.classes:
        shift = compare(summarise(known.outcomes), cohort.outcomes, tests)
        rows.append(_row("outcome", "outcome", shift))
    # Under the worst case, references have no weights, and their rates are not known.
    known_weights = (
        known.weights if (known.outcomes >= 0).all() or known.fitted else np.zeros(len(known))
    )
    for label, name in enumerate(cohort.outcome.classes):
        before = _rate(known.outcomes == label, known_weights)
        after = _rate(cohort.labels == label, patients.evidence_weights)
        rows.append(_row("outcome", "outcome", _changed_rate(before, after, tests), [name]))
    return pd.DataFrame(rows, columns=COLUMNS)


def drift_by_outcome(
    summaries: dict[str, dict[str, Summary]], answered: CohortAnswers
) -> pd.DataFrame:
    """Of each column and of the risk, `among` the patients of each class.

    A changed mix of outcomes moves the columns of everyone, and none of these.
    """
    cohort, known, rows = answered.cohort, answered.ranking.references, []
    tests = sum(map(len, summaries.values())) + len(cohort.outcome.classes)
    for y, label in enumerate(cohort.outcome.classes):
        members, peers = answered.counted & (cohort.labels == y), known.outcomes == y
        if min(members.sum(), peers.sum()) < FEWEST_JUDGED:
            continue
        own = _feature_rows(summaries.get(label, {}), cohort, members, tests)
        own.append(_risk_row(known.risk[peers], answered.patients.risk[members], tests))
        rows += [[label, *row] for row in own]
    return pd.DataFrame(rows, columns=["among", *COLUMNS])


def _feature_rows(
    summaries: dict[str, Summary], cohort: Cohort, rows: Mask | slice, tests: int
) -> list[list[Any]]:
    shifts = {
        name: compare(known, _thinned(cohort[name][rows]), tests)
        for name, known in summaries.items()
        if find(name, cohort.values)
    }
    return [_row("feature", name, shift, cohort.levels(name)) for name, shift in shifts.items()]


def _risk_row(known: Floats, new: Floats, tests: int) -> list[Any]:
    return _row("risk", "risk", compare(summarise(_thinned(known)), _thinned(new), tests))


def _rate(members: Array, weights: Floats) -> tuple[float, float]:
    """A weighted share, and its effective sample size."""
    if not weights.any():
        return np.nan, np.nan
    return float(weights @ members / weights.sum()), kish_size(weights)


def _changed_rate(before: tuple[float, float], after: tuple[float, float], tests: int) -> Shift:
    """By Cohen's h, whose variance does not depend on the share."""
    effect = 2 * float(np.arcsin(min(after[0], 1) ** 0.5) - np.arcsin(min(before[0], 1) ** 0.5))
    p_value = 2 * NormalDist().cdf(-abs(effect) / (1 / before[1] + 1 / after[1]) ** 0.5)
    is_clear = p_value <= FALSE_SHIFTS / tests and abs(effect) >= LEAST_EFFECT
    return Shift(effect, "share", before[0], after[0], 0, np.nan, np.nan, p_value, is_clear, False)


def in_words(drift: pd.DataFrame) -> list[str]:
    """Each clear shift, with both figures."""
    lines = []
    for row in drift[drift["shifted"] | drift["out_of_range"]].itertuples():
        form = "{:.0%}" if row.measure == "share" else "{:.4g}"
        name = f"{row.name}={row.level}" if row.level else row.name
        figures = []
        if not np.isnan(row.new):
            figures.append(
                f"{row.measure} {form.format(row.new)}, against {form.format(row.known)}"
            )
        if abs(row.new_missing - row.known_missing) > NOTABLY_MISSING:
            figures.append(f"{row.new_missing:.0%} missing, against {row.known_missing:.0%}")
        lines.append(f"{name} ({'; '.join(figures)})")
    return lines


def shifts_of(opened: Opened, patients: ScoredCohort, accept_shift: bool) -> str:
    """The clear shifts in words. One that looks like a change of unit stops the batch."""
    if len(patients.risk) < FEWEST_SHOWN:
        return ""
    drift = drift_table(opened, patients)
    if drift["out_of_range"].any() and not accept_shift:
        raise SettingNeeded(
            f"nearly all of this batch lies where the calibration patients hardly did: "
            f"{', '.join(in_words(drift[drift['out_of_range']]))}",
            "if a unit has changed, correct the column, or else pass --accept-shift (in Python, "
            "accept_shift=True)",
            "accept_shift",
        )
    return ", ".join(in_words(drift))
