"""Times to an event. The simulation knows every event time, so it measures true coverage."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from checks import ALPHA, Check

from selcp.cohort.cohort import Cohort, Layout
from selcp.model.training import fit
from selcp.numerics.arrays import Floats
from selcp.numerics.uncertainty import pooled_ratio
from selcp.outcomes.classes import Classes
from selcp.outcomes.follow_up import follow_up
from selcp.outcomes.time_to_event import TimeToEvent
from selcp.study.refusals import parse

PATIENTS, HORIZON = 1500, 1.0
Censoring = Callable[[np.random.Generator, Floats, Floats], Floats]
# From the generator, the measured risk factor, and a frailty that no column holds.
CENSORING: dict[str, Censoring] = {
    "no": lambda rng, x, frailty: np.full(len(x), np.inf),
    "light": lambda rng, x, frailty: rng.exponential(8, len(x)),
    "heavy": lambda rng, x, frailty: rng.exponential(1, len(x)),
    "tied": lambda rng, x, frailty: np.ceil(4 * rng.exponential(1.5, len(x))) / 4,
    "administrative": lambda rng, x, frailty: rng.uniform(0.3, 1.8, len(x)),
    "risk-dependent": lambda rng, x, frailty: rng.exponential(1.8 * np.exp(-0.5 * x)),
    "competing": lambda rng, x, frailty: rng.exponential(1.5, len(x)),
    "informative": lambda rng, x, frailty: rng.exponential(1.5 * np.exp(-1.5 * frailty)),
}
WEIGHTED = [name for name in CENSORING if name not in ("no", "informative")]


def draw(name: str, seed: int, count: int = PATIENTS) -> tuple[Cohort, Floats]:
    """The cohort as observed, and each true time of the event: infinite if another came first."""
    rng = np.random.default_rng([seed, 13])
    x, z, frailty = rng.normal(size=(3, count))
    event = rng.exponential(2 * np.exp(-x - 0.3 * z**2 - 0.7 * frailty))
    event = np.ceil(4 * event) / 4 if name == "tied" else event
    other = rng.exponential(2 * np.exp(-0.5 * z)) if name == "competing" else np.full(count, np.inf)
    ends = np.array([event, other, CENSORING[name](rng, x, frailty)])
    y = follow_up(ends.min(axis=0), np.array([1, 2, 0])[ends.argmin(axis=0)])
    layout = Layout(None, ["x", "z"], ["x", "z"], {}, TimeToEvent.of(y, HORIZON))
    return Cohort(layout, np.arange(1, count + 1), {"x": x, "z": z}, y), np.where(
        event < other, event, np.inf
    )


def without_censoring(cohort: Cohort, mistake: str) -> Cohort:
    """Two classes, by a `mistake`: it `drops` the unknown, or `clears` them."""
    labels, layout = (
        cohort.labels,
        replace(cohort.layout, outcome=Classes(cohort.outcome.classes, [1])),
    )
    cohort = replace(cohort, layout=layout, outcomes=np.maximum(labels, 0))
    return cohort.take((labels >= 0) | (mistake == "clears"))


def censored_checks(
    name: str, changes: dict[str, Any], repeats: int, mistake: str | None = None
) -> list[Check]:
    data = {"path": "simulated", "outcome": "y", "event": "event"}
    data |= {} if mistake else {"time": "t", "horizon": HORIZON}
    study = parse({"name": "simulated", "data": data, "selection": {"value": 0.5}} | changes)
    totals: dict[str, Any] = defaultdict(lambda: np.zeros((repeats, 2)))
    for seed in range(repeats):
        cohort = draw(name, 2 * seed)[0]
        if mistake:
            cohort = without_censoring(cohort, mistake)
        model, (new, time) = fit(study, cohort, seed).model, draw(name, 2 * seed + 1)
        new = replace(new, layout=model.layout, outcomes=np.full(PATIENTS, np.nan))
        answered = model.answer(model.scorer.score(new), np.ones(PATIENTS, dtype=bool))
        truth, selected = (time <= HORIZON).astype(int), answered.sides.selected
        sides = {"selected": selected, "unselected": ~selected}
        groups = {
            f"set, {side}": (answered.own.covers(truth), rows) for side, rows in sides.items()
        }
        if study.conformal.methods[0] == "guarded":
            groups |= {f"set, class {y}": (answered.own.covers(truth), truth == y) for y in (0, 1)}
        if not mistake:
            groups |= {
                f"bound, {side}": (time >= answered.further["lower"], rows)
                for side, rows in sides.items()
            }
        for group, (hit, rows) in groups.items():
            totals[group][seed] = hit[rows].sum(), rows.sum()
    checks = []
    for group, total in totals.items():
        share, error = pooled_ratio(*total.T)
        title = f"{name} censoring, {changes}: {group}"
        checks.append(Check(title, share, max(error, 1 / total[:, 1].sum()), 1 - ALPHA, 1.0))
    return checks
