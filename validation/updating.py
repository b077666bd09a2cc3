"""Coverage after `recalibrate --update`, whose references are scored by folds and have no proof."""

import sys
from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
from monitoring import Figure, report
from scipy.special import expit

import selcp

TARGET, THRESHOLD, LATER = 0.9, 0.2, 2000
OUTCOMES = {
    "two classes": {"outcome": "event", "event": "yes"},
    "time": {"outcome": "status", "event": "yes", "time": "years", "horizon": 1},
}


def site(rng: np.random.Generator, count: int, intercept: float, slope: float) -> pd.DataFrame:
    """`event` says whether it came within a year. About a quarter are lost before that is known."""
    x = rng.normal(size=(count, 3))
    risk = expit(intercept + slope * (x @ [1.2, 0.8, 0.0]))
    time, lost = rng.exponential(-1 / np.log1p(-risk)), rng.exponential(3, count)
    return pd.DataFrame(x, columns=["a", "b", "c"]).assign(
        truth=risk,
        event=np.where(time <= 1, "yes", "no"),
        years=np.minimum(time, lost),
        status=np.where(time <= lost, "yes", "no"),
    )


def measured(model: object, later: pd.DataFrame) -> dict[str, float]:
    answers, is_event = model.predict(later), later["event"] == "yes"
    classes = model.model.layout.outcome.classes
    truth = np.where(is_event, classes[1], classes[0])
    covered = pd.Series([label in kept for label, kept in zip(truth, answers["set"], strict=True)])
    flagged = answers["selected"].fillna(False).astype(bool)
    groups = {"selected": flagged, "the rest": ~flagged, "events": is_event, "others": ~is_event}
    near = (answers["risk"] - THRESHOLD).abs() < 0.02
    found = {f"coverage of {name}": covered[rows].mean() for name, rows in groups.items()}
    return found | {"true risk at the threshold": later["truth"][near].mean()}


def update_figures(repeats: int) -> Iterator[Figure]:
    """At the new site events are rarer, and the model's risks are too extreme."""
    rng = np.random.default_rng(5)
    for name, keys in OUTCOMES.items():
        study = {"data": keys | {"features": ["a", "b", "c"]}, "selection": {"value": THRESHOLD}}
        model = selcp.fit(site(rng, 3000, 0, 1), study)
        for size, update in [*product([200, 1000], ["intercept", "slope"]), (1000, None)]:
            found, refused = [], 0
            for _ in range(repeats):
                try:
                    new = model.recalibrate(site(rng, size, -1.2, 0.7), update=update)
                except selcp.InputError:
                    refused += 1
                    continue
                found.append(measured(new, site(rng, LATER, -1.2, 0.7)))
            title = f"{name}, {size} patients, update {update}"
            yield f"{title}: refused", refused / repeats, 0, 1
            for measure, values in pd.DataFrame(found).items():
                # Judged by its own Monte Carlo error, which is far less than a share's.
                is_short = "coverage" in measure and values.mean() + 3 * values.sem() < TARGET
                yield (
                    f"{title}: {measure} (± {values.sem():.3f})",
                    values.mean(),
                    float(is_short),
                    1,
                )


if __name__ == "__main__":
    sys.exit(report([update_figures], int(sys.argv[1]) if len(sys.argv) > 1 else 200))
