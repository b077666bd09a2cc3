"""Do the published ratios and intervals find a true effect? python effects.py [COHORTS]

They are tried with `shape: auto` in cohorts of 25 events, and with values missing at random. The
shrunken effects, and a median in each gap, are the controls that must fail.
"""

import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from checks import Z
from scipy.special import expit
from simulated_regressions import cohort_of, outcomes_of, regression_on, study_of

from selcp.cohort.cohort import Cohort

AUTO = {"shape": "auto"}
# An effect passes if its bias is within a tenth of it, and its interval holds it 93% of the time,
# each with an allowance for the simulation's own error.
SLIGHT_BIAS, LEAST_HELD = 0.1, 0.93


class Effect(NamedTuple):
    """A `true` change in the linear predictor: the sum of `weights` times it at those `values`."""

    feature: str
    true: float
    values: tuple[float, ...] = (0, 1)
    weights: tuple[float, ...] = (-1, 1)


class Case(NamedTuple):
    name: str
    kind: str
    draw: Callable[[str, np.random.Generator], Cohort]
    effects: list[Effect]
    model: dict[str, Any] | None = None


def few_events(kind: str, rng: np.random.Generator) -> Cohort:
    """About 25 in 250 patients, or 25 numbers. Six of eight features do nothing."""
    count = 25 if kind == "linear" else 250
    columns = dict(zip("abcdefg", rng.normal(size=(7, count)), strict=True))
    columns["flag"] = rng.random(count) < 0.3
    shift = {"logistic": -2.75, "cox": -3.85, "linear": 0}[kind]
    y = outcomes_of(kind, 0.7 * columns["a"] + 0.9 * columns["flag"] + shift, rng)
    return cohort_of(columns, y, missing="drop")


def with_gaps(form: str, share: float, count: int = 800) -> Callable[..., Cohort]:
    """`x` goes with age, and is missing more often in the young and in those who do well."""

    def draw(kind: str, rng: np.random.Generator) -> Cohort:
        age, other = rng.normal(size=(2, count))
        latent = 0.6 * age + 0.8 * rng.normal(size=count)
        x, effect = {
            "number": (latent, latent),
            "skewed": (np.exp(latent / 2), np.exp(latent / 2)),
            "flag": (latent > 1.645, latent > 1.645),
            "category": (np.digitize(latent, [-0.5, 0.8]), 0.5 * np.digitize(latent, [-0.5, 0.8])),
            "curve": (latent, 0.7 * latent**2),
        }[form]
        y = outcomes_of(kind, 0.3 * age + effect - np.mean(effect) - 0.5, rng)
        badly = y["status"] if kind == "cox" else y > np.mean(y)
        odds = np.log(share / (1 - share)) - 0.5 * age - (badly - badly.mean())
        columns = {"age": age, "x": np.where(rng.random(count) < expit(odds), np.nan, x)}
        columns["other"] = np.where(rng.random(count) < 0.1, np.nan, other)
        return cohort_of(columns, y, {"x": ["a", "b", "c"]} if form == "category" else None)

    return draw


AGE, SLOPE, SMALL = Effect("age", 0.3), Effect("x", 1.0), [Effect("a", 0.7), Effect("flag", 0.9)]
# A four-knot spline can't be a parabola. This is the bend of the nearest one, with no gap at all.
BEND = Effect("x", np.nan, (-1.5, 0, 1.5), (0.5, -1, 0.5))
SMALL_COHORTS = [Case("25 events", kind, few_events, SMALL, AUTO) for kind in ("logistic", "cox")]
SMALL_COHORTS.append(Case("25 patients", "linear", few_events, SMALL, AUTO))
GAPS = [
    Case("a number, half missing", "logistic", with_gaps("number", 0.5), [AGE, SLOPE]),
    Case("the same, shaped", "logistic", with_gaps("number", 0.5), [AGE, SLOPE], AUTO),
    Case("a skewed number", "linear", with_gaps("skewed", 0.5), [AGE, Effect("x", 1, (1, 2))]),
    Case("a flag of 5%", "logistic", with_gaps("flag", 0.3, 2000), [AGE, SLOPE]),
    Case("a category", "logistic", with_gaps("category", 0.4), [AGE, Effect("x", 1, (0, 2))]),
    Case("a U-shape", "logistic", with_gaps("curve", 0.3), [AGE, BEND], {"splines": ["x"]}),
    Case("a time", "cox", with_gaps("number", 0.5), [AGE, SLOPE]),
]


def estimates(case: Case, cohort: Cohort, seed: int, shrunken: bool = False) -> np.ndarray:
    """Each effect and its margin, as `tables/coefficients` would give them."""
    study = study_of(case.kind, **case.model or {}).model_copy(update={"seed": seed})
    fit = regression_on(study, cohort)
    fit = fit if shrunken else fit.for_ratios()
    changes = [
        np.append(0, one.weights @ fit.typical_terms(one.feature, np.array(one.values, float)))
        for one in case.effects
    ]
    contrasts = np.array(changes) @ fit.own_scale
    return np.array(
        [contrasts @ fit.formulas[0].coefficients, fit.inferences[0].margins(contrasts)]
    )


def truths(case: Case) -> np.ndarray:
    true = np.array([effect.true for effect in case.effects])
    if not np.isnan(true).any():
        return true
    whole = with_gaps("curve", 1e-9, 400_000)(case.kind, np.random.default_rng(0))
    return np.where(np.isnan(true), estimates(case, with_medians(whole), 0)[0], true)


def with_medians(cohort: Cohort) -> Cohort:
    return replace(cohort, layout=replace(cohort.layout, imputes_jointly=False))


def trial(case: Case, cohorts: int, control: bool = False) -> tuple[list[str], bool]:
    """A cell for each effect, and whether all passed. In a small cohort, bias is only reported."""
    found, is_small = [], case in SMALL_COHORTS
    for seed in range(cohorts):
        cohort = case.draw(case.kind, np.random.default_rng([seed, 34]))
        found.append(estimates(case, with_medians(cohort) if control else cohort, seed, control))
    (values, margins), true = np.moveaxis(found, 1, 0), truths(case)
    held, mean = (np.abs(values - true) <= margins).mean(axis=0), values.mean(axis=0)
    holds = held >= LEAST_HELD - Z / 2 * np.sqrt(0.95 * 0.05 / cohorts)
    is_near = np.abs(mean - true) <= SLIGHT_BIAS * true + Z / 2 * values.std(axis=0) / cohorts**0.5
    cells = [
        f"{effect.feature} {t:.2f}: {m:.2f} ({h:.0%})"
        for effect, t, m, h in zip(case.effects, true, mean, held, strict=True)
    ]
    return cells, bool(holds.all() and (is_small or is_near.all()))


def main(cohorts: int) -> None:
    failures = 0
    print("| Case | Model | True effect: mean estimate (held) | The control |\n|---|---|---|---|")
    for case in [*SMALL_COHORTS, *GAPS]:
        (cells, passed), (controls, unnoticed) = (trial(case, cohorts, c) for c in (False, True))
        faults = ["FAILED"] * (not passed) + ["CONTROL PASSED"] * unnoticed
        failures += len(faults)
        row = [case.name, case.kind, "; ".join(cells), "; ".join(controls)]
        print(f"| {' | '.join(row)} |", *faults, flush=True)
    sys.exit(bool(failures))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
