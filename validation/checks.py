"""Simulate a study on fresh cohorts, and hold what happened against what is promised."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from cohorts import SCENARIOS
from scipy.stats import binom, norm

from selcp import SelectiveClassifier, SelectiveRegressor, Threshold
from selcp.conformal.answers import Sets
from selcp.model.answers import CohortAnswers
from selcp.model.training import fit
from selcp.numerics.arrays import Mask
from selcp.numerics.uncertainty import pooled_ratio
from selcp.study.refusals import parse
from selcp.study.schema import Study

ALPHA = 0.1
# Bonferroni: of up to 5,000 one-sided checks, any fails by chance in 1 run of 100.
Z = float(norm.isf(0.01 / 5000))


@dataclass(frozen=True)
class Check:
    name: str
    measured: float
    error: float
    lowest: float
    highest: float

    @property
    def too_low(self) -> bool:
        return self.measured < self.lowest - Z * self.error

    @property
    def too_high(self) -> bool:
        return self.measured > self.highest + Z * self.error

    def __str__(self) -> str:
        bounds = f"[{self.lowest:.3f}, {self.highest:.3f}]"
        return f"{self.name}: {self.measured:.3f} ± {self.error:.3f}, promised {bounds}"


def study_for(scenario: str, numeric: bool, changes: dict[str, Any]) -> Study:
    data = {"path": "simulated", "outcome": "y"} | ({} if numeric else {"event": "b"})
    settings = {"name": "simulated", "data": data, "split": {"test": 60, "train": 0.35}}
    if not (numeric or SCENARIOS[scenario].settings or "shape" in changes.get("model", {})):
        methods = ["guarded", "selective", "split", "class_conditional", "selective_class", "full"]
        settings |= {"model": {"kind": "kde", "bandwidth": 0.5}, "conformal": {"methods": methods}}
    return parse(settings | SCENARIOS[scenario].settings | changes)


def simulate(scenario: str, study: Study, repeats: int) -> Iterator[CohortAnswers]:
    for seed in range(repeats):
        cohort = SCENARIOS[scenario].draw(
            np.random.default_rng([seed, 2026]), not study.outcome.Answers.has_classes
        )
        yield fit(study, cohort, seed).answer_test()


def _promised_groups(method: str, answered: CohortAnswers, strata: list[str]) -> dict[str, Mask]:
    """Spelt out here, so that a mistake in a method's own `taxonomies` can't excuse it."""
    if method == "guarded":
        return _promised_groups("selective", answered, strata) | _promised_groups(
            "class_conditional", answered, strata
        )
    cohort, groups = answered.cohort, {"all": answered.counted}
    if method.startswith("selective"):
        names = answered.ranking.policy.side_names
        groups = {
            name: answered.counted & (answered.sides.side == i) for i, name in enumerate(names)
        }
    ways = [(name, cohort[name]) for name in strata]
    if "class" in method:
        ways.append(("class", cohort.outcomes))
    for by, values in ways:
        groups = {
            f"{name}, {by} {value:g}": members & (values == value)
            for name, members in groups.items()
            for value in np.unique(values)
        }
    return groups


def coverage_checks(
    scenario: str, numeric: bool, changes: dict[str, Any], repeats: int, held_to: str | None = None
) -> list[Check]:
    """`held_to` judges every method by the groups for which that method makes its promise."""
    study = study_for(scenario, numeric, changes)
    totals: dict[str, Any] = defaultdict(lambda: np.zeros((repeats, 3)))
    for seed, answered in enumerate(simulate(scenario, study, repeats)):
        outcomes = answered.cohort.outcomes
        for (method, score), answer in answered.answers.items():
            references = answer.fewest_references
            if isinstance(answer, Sets):
                references = answer.references[np.arange(len(outcomes)), outcomes]
            covered, ceiling = answer.covers(outcomes), _ceiling(study, scenario, references)
            if method in ("guarded", "selective_class"):  # they add labels, so have no ceiling
                ceiling = np.ones(len(outcomes))
            for group, rows in _promised_groups(held_to or method, answered, study.strata).items():
                totals[f"{method}, {score}, {group}"][seed] = (
                    rows.sum(),
                    covered[rows].sum(),
                    ceiling[rows].sum(),
                )
    checks = []
    for name, total in totals.items():
        n, covered, ceiling = total.T
        if n.sum() < 100:
            continue
        share, error = pooled_ratio(covered, n)
        title = f"{scenario}, {'numeric' if numeric else 'classes'}, {changes}: {name}"
        checks.append(
            Check(title, share, max(error, 1 / n.sum()), 1 - ALPHA, ceiling.sum() / n.sum())
        )
    return checks


def _ceiling(study: Study, scenario: str, references: Any) -> Any:
    """The most that theory allows each patient's chance of being covered to be."""
    if study.drawn_parts.folds:  # there is no theorem, and so no ceiling
        return np.ones(len(references))
    if study.conformal.smoothing:
        return np.where(references < 9, 1.0, 1 - ALPHA)
    if SCENARIOS[scenario].has_ties:
        return np.ones(len(references))
    largest_weight = 4 if study.test_counts else 1  # the shifts simulated weigh a label under 4
    return np.minimum(1.0, 1 - ALPHA + largest_weight / (references + 1))


def pac_checks(numeric: bool, delta: float | None, repeats: int) -> list[Check]:
    """The share of calibration sets whose own coverage, on 20,000 new patients, is too low."""
    draw, failures = SCENARIOS["growing noise"].draw, 0
    rng = np.random.default_rng(7)

    def table(cohorts: int) -> tuple[Any, Any]:
        drawn = [draw(rng, numeric) for _ in range(cohorts)]
        X = np.concatenate([np.column_stack([c["x"], c["z"]]) for c in drawn])
        return X, np.concatenate([c.outcomes for c in drawn])

    kind = SelectiveRegressor if numeric else SelectiveClassifier
    model = kind(rule=Threshold(0.5), alpha=ALPHA, delta=delta).fit(*table(1))
    X, y = table(50)
    selected = model.conformalize(*table(1)).predict_frame(X)["selected"].to_numpy()
    X, y = X[selected], y[selected]
    for _ in range(repeats):
        answer = model.conformalize(*table(1)).predict_set(X)
        covered = (
            (answer[:, 0] <= y) & (y <= answer[:, 1]) if numeric else answer[np.arange(len(y)), y]
        )
        failures += covered.mean() < 1 - ALPHA
    name = (
        f"calibration sets that under-cover, {'numeric' if numeric else 'classes'}, delta {delta}"
    )
    return [Check(name, failures / repeats, binom.std(repeats, 0.1) / repeats, 0.0, 0.1)]
