"""Simulated cohorts that are hard for conformal prediction. Each call draws new patients."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import expit

from selcp.cohort.cohort import Cohort, Layout
from selcp.numerics.arrays import Array, Floats
from selcp.outcomes.classes import Classes
from selcp.outcomes.numeric import Numeric

PATIENTS = 400
Draw = Callable[[np.random.Generator, bool], Cohort]


def _cohort(
    columns: dict[str, Floats], outcomes: Array, classes: int, ids: Array | None = None
) -> Cohort:
    names = ["a", "b", "c"][:classes]
    outcome = Classes(names, [1]) if names else Numeric([], [])
    layout = Layout(None if ids is None else "id", ["x", "z"], sorted(columns), {}, outcome)
    return Cohort(layout, np.arange(1, len(outcomes) + 1), columns, outcomes, ids)


def _outcomes(rng: np.random.Generator, x: Floats, numeric: bool) -> Array:
    """Nearly certain at low x, and noisy at high x."""
    if numeric:
        return 0.5 + 0.25 * x + 0.1 * np.exp(x) * rng.normal(size=len(x))
    return (rng.random(len(x)) < 0.7 * expit(3 * x)).astype(np.int64)


def growing_noise(rng: np.random.Generator, numeric: bool) -> Cohort:
    x, z = rng.normal(size=(2, PATIENTS))
    site = (z > 0.5).astype(float)
    return _cohort(
        {"x": x, "z": z, "site": site}, _outcomes(rng, x + site, numeric), 2 * (not numeric)
    )


def heavy_ties(rng: np.random.Generator, numeric: bool) -> Cohort:
    x, z = rng.integers(-2, 3, size=(2, PATIENTS)).astype(float)
    outcomes = (
        np.round(4 * _outcomes(rng, x / 2, numeric)) / 4
        if numeric
        else _outcomes(rng, x / 2, False)
    )
    return _cohort({"x": x, "z": z, "grade": 0.5 + x / 5}, outcomes, 2 * (not numeric))


def rare_class(rng: np.random.Generator, numeric: bool) -> Cohort:
    """One patient in twenty is of a third class, or has a wild outcome."""
    x, z = rng.normal(size=(2, PATIENTS))
    rare, outcomes = rng.random(PATIENTS) < 0.05, _outcomes(rng, x, numeric)
    outcomes = (
        outcomes + 3 * rare * rng.normal(size=PATIENTS) if numeric else np.where(rare, 2, outcomes)
    )
    return _cohort({"x": x, "z": z + rare}, outcomes, 3 * (not numeric))


def repeated_patients(rng: np.random.Generator, numeric: bool) -> Cohort:
    """Visits are near copies, and sicker patients come more often."""
    x, z = rng.normal(size=(2, PATIENTS))
    patient = np.repeat(np.arange(PATIENTS), 1 + rng.poisson(np.exp(x / 2)))
    jitter = 0.05 * rng.normal(size=(2, len(patient)))
    columns = {"x": x[patient] + jitter[0], "z": z[patient] + jitter[1]}
    outcomes = _outcomes(rng, x, numeric)[patient]
    return _cohort(columns, outcomes, 2 * (not numeric), patient.astype(str).astype(object))


def poor_model(rng: np.random.Generator, numeric: bool) -> Cohort:
    """An outside model that has the direction wrong."""
    x, z = rng.normal(size=(2, PATIENTS))
    columns = {"x": x, "z": z, "grade": expit(z - 2 * x)}
    return _cohort(columns, _outcomes(rng, x, numeric), 2 * (not numeric))


def falling_noise(rng: np.random.Generator, numeric: bool) -> Cohort:
    """A correct outside model, under which the highest risks are the most certain."""
    x, z = rng.normal(size=(2, PATIENTS))
    grade = 0.1 + 0.9 * expit(2 * x)
    noisy = grade + 0.1 * np.exp(-2 * x) * z
    outcomes = noisy if numeric else (rng.random(PATIENTS) < grade).astype(np.int64)
    return _cohort({"x": x, "z": z, "grade": grade}, outcomes, 2 * (not numeric))


def many_curves(rng: np.random.Generator, numeric: bool) -> Cohort:
    """Twelve skewed features, of which one bends and nine do nothing: much to overfit."""
    values = rng.lognormal(0, 0.5, size=(12, PATIENTS))
    x = np.log(values[0]) + (values[1] - 1) ** 2 / 2 - 0.3 * values[2]
    cohort = _cohort(
        {f"x{n}": v for n, v in enumerate(values)},
        _outcomes(rng, x.clip(max=2), numeric),
        2 * (not numeric),
    )
    return replace(cohort, layout=replace(cohort.layout, features=cohort.layout.inputs))


@dataclass(frozen=True)
class Scenario:
    draw: Draw
    has_ties: bool = False
    settings: dict[str, Any] = field(default_factory=dict)


_OUTSIDE = {
    "model": {"kind": "column", "column": "grade"},
    "risk": {"column": "grade", "direction": "higher"},
}
SCENARIOS = {
    "growing noise": Scenario(growing_noise),
    "falling noise": Scenario(falling_noise, False, _OUTSIDE),
    "heavy ties": Scenario(heavy_ties, True, _OUTSIDE),
    "rare class": Scenario(rare_class),
    "repeated patients": Scenario(repeated_patients),
    "poor model": Scenario(poor_model, False, _OUTSIDE),
    "many curves": Scenario(many_curves, False, {"model": {"shape": "auto"}}),
}
