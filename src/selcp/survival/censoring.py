"""Inverse probability of censoring weights: their model, and follow-up too short for them."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from selcp.errors import InputError
from selcp.numerics.arrays import Floats, Ints, Mask, settle
from selcp.numerics.newton import solve_singular
from selcp.survival.censoring_model import (
    LEAST_CHANCE,
    CensoringModel,
    Columns,
    each_column,
    standardised,
)
from selcp.survival.cox import PartialLikelihood, baseline_hazard, fit_cox
from selcp.survival.curves import CENSORED, UNKNOWN, labels_at, life_table

LEAST_FOLLOWED = 0.1
LEAST_MEAN_WEIGHT = 0.9
# A low mean weight counts only when it is this many standard errors short of 1.
BEYOND_CHANCE = 3.0
# Score statistics: what chance gives, and for each event, a hazard ratio of 1.15 for each SD.
BY_CHANCE, SLIGHT_EFFECT = 6.0, 0.02
# More would cost memory and change nothing. The baseline still uses everyone.
MOST_FOR_COEFFICIENTS = 200_000
LARGE_JUMPS = 32
SERIES_TERMS = 8


class ShortFollowUp(InputError):
    """Too few patients are followed to the horizon."""


def check_horizon(time: Floats, status: Ints, horizon: float) -> None:
    """Refuses a horizon to which hardly anyone is followed."""
    if not len(time):
        raise InputError("there are no patients with a follow-up time")
    table = life_table(time, status)
    too_few = np.cumprod(1 - table.censoring_hazard) < LEAST_FOLLOWED - 1e-12
    latest = table.times[too_few.argmax() if too_few.any() else -1]
    if horizon <= latest:
        return
    problem = (
        f"is past the end of follow-up, {_plain(table.times[-1])}"
        if horizon > table.times[-1]
        else f"is so late that a patient's chance of being followed to it is under "
        f"{LEAST_FOLLOWED:.0%}"
    )
    raise ShortFollowUp(
        f"the horizon {_plain(horizon)} {problem}. The latest `data.horizon` that works is "
        f"{_plain(latest)}, in the unit of the follow-up time"
    )


def _plain(time: float) -> str:
    """Every digit, because a time that is rounded up would be refused in its turn."""
    return np.format_float_positional(float(time), trim="-")


def fit_censoring(
    columns: Columns, time: Floats, status: Ints, horizon: float, derived: Collection[str] = ()
) -> tuple[CensoringModel, Floats]:
    """The model, and each of these patients' weight from the exact times (0 if unknown).

    A column with more than two values also gets a squared term. If the mean weight shows that
    some patients could never have been followed to the horizon, the feature that most predicts
    censoring is left out, and named in the model's `dropped`. Columns computed from the
    features, as a fitted risk is, would give it back: name them in `derived`, and they go too.
    """
    lost = labels_at(time, status, horizon) == UNKNOWN
    horizon = float(horizon)
    if not lost.any():
        return CensoringModel(horizon, [], [], [], [], []), np.ones(len(time))
    until = np.minimum(time, horizon).astype(np.float64)
    # An event leaves just before a censoring at the same time.
    follow_up = _FollowUp(np.where(status == CENSORED, until, np.nextafter(until, -np.inf)), lost)
    model, weights = _fit(columns, list(columns), follow_up, horizon)
    if not _falls_short(weights, 1.0):
        return model, weights
    is_usable, tried = not _falls_short(weights, LEAST_MEAN_WEIGHT), ""
    if kept := [name for name in columns if name not in derived]:
        dropped = max(kept, key=lambda name: _evidence(columns, name, follow_up))
        kept.remove(dropped)
        # Leaving out a feature that bears on the outcome does more harm than a small shortfall.
        if not (is_usable and _bears_on_outcome(columns, dropped, time, status, horizon)):
            refitted, new_weights = _fit(columns, kept, follow_up, horizon)
            if not _falls_short(new_weights, 1.0 if is_usable else LEAST_MEAN_WEIGHT):
                return replace(refitted, dropped=dropped), new_weights
        tried = f", even without `{dropped}`, which most predicts censoring"
    if is_usable:
        return model, weights
    raise InputError(
        f"some kinds of patient are hardly ever followed to the horizon, so weights cannot stand "
        f"in for them: the mean weight is {model.mean_weight:.2f} instead of 1{tried}. Choose an "
        f"earlier `data.horizon`, or set `conformal.censoring: worst_case`, which assumes nothing"
    )


class _FollowUp(NamedTuple):
    until: Floats
    lost: Mask


def _falls_short(weights: Floats, least: float) -> bool:
    # Weights that fall short have lost their largest values, and with them their spread.
    error = max(1.0, weights.std()) / np.sqrt(len(weights))
    return bool(weights.mean() < min(least, 1 - BEYOND_CHANCE * error))


class _Design(NamedTuple):
    """Every column standardised, and then the squares of those that are `curved`."""

    matrix: Floats
    centres: list[float]
    scales: list[float]
    curved: Mask


def _design(columns: Columns, features: list[str], rows: Ints) -> _Design:
    centres, scales, curved = [], [], []
    for column in each_column(columns, features):
        seen = column[np.isfinite(column)].astype(np.float64, copy=False)
        others = seen[seen != seen[0]] if len(seen) else seen
        centres.append(float(seen.mean()) if len(seen) else 0.0)
        scales.append((float(seen.std()) if len(others) else 0.0) or 1.0)
        curved.append(bool(len(others) and (others != others[0]).any()))
    terms = np.empty((len(curved) + sum(curved), len(rows)))
    for position, column in enumerate(each_column(columns, features)):
        terms[position] = standardised(column[rows], centres[position], scales[position])
    terms[len(curved) :] = terms[np.flatnonzero(curved)] ** 2
    return _Design(terms.T, centres, scales, np.array(curved, dtype=bool))


def _evidence(columns: Columns, name: str, follow_up: _FollowUp) -> float:
    """The score statistic of one feature alone, less what chance gives its number of terms."""
    matrix = _design(columns, [name], np.arange(len(follow_up.lost))).matrix
    terms = matrix.shape[1]
    gradient, information = PartialLikelihood(matrix, *follow_up).derivatives(np.zeros(terms))
    return float(gradient @ solve_singular(information, gradient) - terms)


def _bears_on_outcome(
    columns: Columns, name: str, time: Floats, status: Ints, horizon: float
) -> bool:
    causes = ((status == cause) & (time <= horizon) for cause in set(status.tolist()) - {CENSORED})
    return any(
        _evidence(columns, name, _FollowUp(time, ends)) > BY_CHANCE + SLIGHT_EFFECT * ends.sum()
        for ends in causes
        if ends.any()
    )


def _fit(
    columns: Columns, features: list[str], follow_up: _FollowUp, horizon: float
) -> tuple[CensoringModel, Floats]:
    until, lost = follow_up
    rows = np.arange(len(lost))
    if len(rows) > MOST_FOR_COEFFICIENTS:
        rows = np.random.default_rng(0).choice(rows, MOST_FOR_COEFFICIENTS, replace=False)
    matrix, centres, scales, curved = _design(columns, features, rows)
    # The penalty grows with the terms, so that many features cannot overfit a small cohort.
    fitted = fit_cox(matrix, until[rows], lost[rows], penalty=max(1.0, matrix.shape[1] / 2))
    linear, squared = fitted[: len(curved)].tolist(), np.zeros(len(curved))
    squared[curved] = fitted[len(curved) :]
    offset = float((matrix @ fitted).mean())
    model = CensoringModel(horizon, features, centres, scales, linear, squared.tolist(), offset)

    ratios = model.ratios(columns) if features else np.ones(len(lost))
    times, jumps = baseline_hazard(np.log(ratios), until, lost)
    chance = _product(jumps, np.searchsorted(times, until, "left"), ratios)
    weights = np.where(lost, 0.0, settle(1 / np.maximum(chance, LEAST_CHANCE)))
    return replace(model.with_jumps(times, jumps), mean_weight=float(weights.mean())), weights


def _product(jumps: Floats, passed: Ints, ratios: Floats) -> Floats:
    """`prod(max(0, 1 - jumps[:passed] * ratio))` for each patient, in linear time.

    The largest jumps are multiplied out. For the rest, the series of the logarithm needs only
    running sums of their powers.
    """
    chance, small = np.ones(len(ratios)), jumps.copy()
    for index in np.argsort(jumps)[-LARGE_JUMPS:]:
        chance *= np.maximum(1 - jumps[index] * ratios * (passed > index), 0)
        small[index] = 0.0
    series = np.zeros(len(ratios))
    for power in range(SERIES_TERMS, 0, -1):
        series = ratios * (series + np.append(0.0, np.cumsum(small**power))[passed] / power)
    return chance * np.exp(-series)
