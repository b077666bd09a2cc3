"""How often each 95% interval of the validation tables covers its true value."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
from scipy.special import expit, logit
from scipy.stats import binom

from selcp.metrics import FollowUp, binary, censored, numeric
from selcp.numerics.arrays import Floats
from selcp.survival.censoring import fit_censoring

PATIENTS = 400
POPULATION = 500_000
HORIZON = 5.0
THRESHOLDS = [0.15, 0.4]
CURVE_POINTS = {"curve, low": 10, "curve, middle": 50, "curve, high": 90}
# A Kaplan-Meier weight promises nothing where risk drives censoring.
COX_WEIGHTED = ("Cox weights", "calibration", "ICI", "curve")

# The shift and the slope by which a model distorts the true linear predictor.
MODELS = {"calibrated": (0.0, 1.0), "miscalibrated": (0.6, 1.6)}


@dataclass(frozen=True)
class Scenario:
    kind: ModuleType
    # Predictions and outcomes for so many patients; the population's are never censored.
    draw: Callable[[np.random.Generator, int], tuple[Floats, Any]]
    true_curve: Callable[[Floats], Floats]
    only: tuple[str, ...] = ("",)


def _risks(rng: np.random.Generator, count: int, model: str, mean: float) -> tuple[Floats, Floats]:
    shift, slope = MODELS[model]
    odds = rng.normal(mean, 1.1, count)
    return expit(shift + slope * odds), expit(odds)


def _true_risk(model: str, risk: Floats) -> Floats:
    shift, slope = MODELS[model]
    return expit((logit(risk) - shift) / slope)


def _classes(model: str, mean: float, rng: np.random.Generator, count: int) -> tuple[Floats, Any]:
    risk, chance = _risks(rng, count, model, mean)
    return risk, rng.random(count) < chance


def _times(model: str, censoring: str, rng: np.random.Generator, count: int) -> tuple[Floats, Any]:
    risk, chance = _risks(rng, count, model, -1.0)
    has_event = rng.random(count) < chance
    end = np.where(has_event, HORIZON * rng.random(count) ** (0.5 + chance), 2 * HORIZON)
    status = has_event.astype(np.int64)
    if censoring == "competing, tied":
        other = rng.exponential(12, count)
        status[~has_event & (other < end)] = 2
        end = np.ceil(np.where(status == 2, other, end))
    if count == POPULATION:
        return risk, FollowUp(end, status, HORIZON)
    lost = rng.exponential(10 * np.exp(-0.4 * (censoring == "by risk") * (logit(chance) + 1)))
    lost = np.ceil(lost) if censoring == "competing, tied" else lost
    follow_up = FollowUp(np.minimum(end, lost), status * (end <= lost), HORIZON)
    if censoring == "by risk":
        _, weights = fit_censoring({"odds": logit(risk)}, follow_up.time, follow_up.status, HORIZON)
        follow_up = replace(follow_up, weights=weights)
    return risk, follow_up


def _numbers(model: str, noise: str, rng: np.random.Generator, count: int) -> tuple[Floats, Any]:
    shift, slope = MODELS[model]
    mean = rng.normal(size=count)
    if noise == "normal":
        return shift + slope * mean, mean + rng.normal(size=count)
    return shift + slope * mean, mean + np.exp(0.3 * mean) * (rng.gamma(4, 0.5, count) - 2)


def scenarios() -> Iterator[tuple[str, Scenario]]:
    for model, (shift, slope) in MODELS.items():
        curve = partial(_true_risk, model)
        for name, mean in {"common": -1.0, "rare": -2.8}.items():
            draw = partial(_classes, model, mean)
            yield f"binary, {name}, {model}", Scenario(binary, draw, curve)
        for name in ("random", "competing, tied", "by risk"):
            only = COX_WEIGHTED if name == "by risk" else ("",)
            draw = partial(_times, model, name)
            yield f"censored, {name}, {model}", Scenario(censored, draw, curve, only)
        for name in ("normal", "skewed"):
            draw, line = partial(_numbers, model, name), np.poly1d([1 / slope, -shift / slope])
            yield f"numeric, {name}, {model}", Scenario(numeric, draw, line)


def _at_thresholds(scenario: Scenario, risk: Floats, outcome: Any) -> dict[str, Any]:
    return {
        f"{name} at {threshold}": estimate
        for threshold in THRESHOLDS
        for name, estimate in scenario.kind.of_flagged(
            risk >= threshold, outcome, threshold
        ).items()
    }


def scenario_coverage(scenario: Scenario, repeats: int) -> dict[str, float]:
    """Among the cohorts in which the measure has an interval."""
    rng = np.random.default_rng(0)
    risk, outcome = scenario.draw(rng, POPULATION)
    truth = scenario.kind.values(risk, outcome, True)
    truth |= {name: found.value for name, found in _at_thresholds(scenario, risk, outcome).items()}
    truth["ICI"] = round(float(np.abs(scenario.true_curve(risk) - risk).mean()), 12)
    covered = defaultdict(list)
    for _ in range(repeats):
        risk, outcome = scenario.draw(rng, PATIENTS)
        found = scenario.kind.measures(risk, outcome, True)
        found |= _at_thresholds(scenario, risk, outcome)
        x, y, low, high = scenario.kind.calibration_curve(risk, outcome)
        for name, point in CURVE_POINTS.items() if len(x) else ():
            found[name] = (y[point], low[point], high[point])
            truth[name] = scenario.true_curve(x[point])
        for name, (_, least, most) in found.items():
            if any(part in name for part in scenario.only) and not np.isnan(least):
                covered[name].append(least <= truth[name.removesuffix(", Cox weights")] <= most)
    return {name: float(np.mean(hits)) for name, hits in covered.items()}


def interval_coverage(repeats: int) -> dict[str, float]:
    return {
        f"{title}: {name}": share
        for title, scenario in scenarios()
        for name, share in scenario_coverage(scenario, repeats).items()
    }


if __name__ == "__main__":
    REPEATS = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    COVERAGE = interval_coverage(REPEATS)
    for label, share in COVERAGE.items():
        print(f"{share:.3f}  {label}")
    # An interval fails if it covers under 93%, by more than the simulation's own error.
    LEAST = binom.ppf(0.01 / len(COVERAGE), REPEATS, 0.93) / REPEATS
    sys.exit(int(min(COVERAGE.values()) < LEAST))
