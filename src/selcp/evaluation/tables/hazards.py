"""Whether a Cox model's hazard ratios stay the same over time."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from selcp.evaluation.regression import FittedRegression, is_of, regression_of
from selcp.evaluation.tables.base import ESTIMATE, EvaluatedStudy, Table
from selcp.learners.cox import CoxModel
from selcp.limits import FEWEST_SHOWN
from selcp.numerics.arrays import Floats, Ints, Mask
from selcp.numerics.intervals import Z
from selcp.study.schema import Study
from selcp.survival.hazards import causes
from selcp.survival.proportional import ProportionalHazards, proportional_hazards

LEVEL = 0.05
# Residuals are shown as means over spans of time, since each is one patient's time and values.
MOST_SPANS, FEWEST_IN_A_SPAN = 12, 2 * FEWEST_SHOWN


class HazardsTest(Table):
    name, step, reads = "hazards_test", "assess_risk", ("scored",)
    columns: tuple[str, ...] = ("feature", "chi2", "df", "p", "fails", "outcome")
    settings = ("risk", "model", "seed")

    def applies(self, study: Study) -> bool:
        return is_of(study, CoxModel)

    def compute(self, given: EvaluatedStudy) -> pd.DataFrame:
        return _hazards(given)[0]


class Schoenfeld(HazardsTest):
    name, is_drawn = "schoenfeld", True
    columns = ("feature", "outcome", "time", "events", *ESTIMATE, "fitted", "measure")

    def compute(self, given: EvaluatedStudy) -> pd.DataFrame:
        return _hazards(given)[1]


@cache
def _hazards(given: EvaluatedStudy) -> tuple[pd.DataFrame, pd.DataFrame]:
    return hazards_tables(regression_of(given), given.split.counted[given.split.train])


def hazards_tables(fit: FittedRegression, once: Mask) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The test for each cause and feature, and the residuals of those that fail.

    `once` marks one training row of each patient: the test takes its rows for independent.
    """
    patients, encoder = fit.training.take(once), fit.encoder
    if encoder.loadings:
        values, features = encoder.transform(patients), np.array(encoder.names)
    else:
        values, features = encoder.raw(patients), fit.features
    scale = np.array([column.std() if np.ptp(column) else 1.0 for column in values.T])
    values /= scale
    groups = {name: np.flatnonzero(features == name) for name in dict.fromkeys(features.tolist())}
    time, status = patients.outcomes["time"], patients.outcomes["status"]
    tests, residuals = [], []
    for cause, formula in zip(causes(fit.training.outcomes["status"]), fit.formulas, strict=True):
        found = proportional_hazards(values, time, status == cause, list(groups.values()))
        if not found:
            tests.append(("all", np.nan, 0, np.nan, False, formula.outcome))
            continue
        fails = _failing(np.array([test.p for test in found.tests]))
        for name, test, failed in zip([*groups, "all"], found.tests, fails, strict=True):
            tests.append((name, *test, failed, formula.outcome))
        for position, (name, group) in enumerate(groups.items()):
            if fails[position] and _varies_among(values[np.ix_(found.event_rows, group)]):
                unit = scale[group[0]] if len(group) == 1 else None
                rows = _by_span(found, position, time[found.event_rows], unit)
                residuals += [(name, formula.outcome, *row) for row in rows]
    return (
        pd.DataFrame(tests, columns=HazardsTest.columns),
        pd.DataFrame(residuals, columns=Schoenfeld.columns),
    )


def _failing(p_values: Floats) -> Mask:
    """Among many features one fails by chance, so it counts only if the test of all fails too, or
    if it would fail after Bonferroni's correction.
    """
    features = max(len(p_values) - 1, 1)
    return np.asarray(p_values < (LEVEL if p_values[-1] < LEVEL else LEVEL / features))


def _varies_among(events: Floats) -> bool:
    """Otherwise the residuals would say when the few who differ had their events."""
    return bool(
        len(events) - np.unique(events, axis=0, return_counts=True)[1].max() >= FEWEST_SHOWN
    )


def _by_span(
    found: ProportionalHazards, position: int, times: Floats, unit: float | None
) -> Iterator[tuple[Any, ...]]:
    """`unit` is the standard deviation of the feature, if it has a single term."""
    measure = "log hazard ratio" if unit else "multiple of the fitted effect"
    for span in _spans(times):
        mean, margin = found.residuals[span, position].mean(), Z * found.variances[position] ** 0.5
        margin /= len(span) ** 0.5
        numbers = np.array([mean, mean - margin, mean + margin, found.fitted[position]])
        yield times[span].mean(), len(span), *numbers / (unit or 1.0), measure


def _spans(times: Floats) -> list[Ints]:
    """Runs of about as many events each, which keep tied times together."""
    size, starts = max(FEWEST_IN_A_SPAN, len(times) // MOST_SPANS), [0]
    if len(times) < 2 * size:
        return []
    while (
        len(times) - (end := int(np.searchsorted(times, times[starts[-1] + size - 1], "right")))
        >= size
    ):
        starts.append(end)
    return np.split(np.arange(len(times)), starts[1:])
