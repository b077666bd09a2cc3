"""A network of hospitals, in which the small ones are unlike the large ones."""

import numpy as np
import pandas as pd
from helpers import study_on

SITED = {"site": "hospital", "features": ["age", "marker"]}
NEW_SITE = {"holds_at": "new_site"}


def network(sizes, seed=0, spread=0.6, first=0):
    """`spread` is the standard deviation of a hospital's shift in log odds."""
    rng, hospital = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    count = len(hospital)
    age, marker = rng.normal(60, 10, count).round(1), rng.normal(3, 1, count).round(3)
    linear = (age - 60) / 8 + (marker - 3)
    log_odds = linear + rng.normal(0, spread, len(sizes))[hospital]
    ends = np.ceil(rng.exponential([500 * np.exp(-log_odds), np.full(count, 1200)]))
    return pd.DataFrame(
        {
            "id": [f"P{seed}-{number:05}" for number in range(count)],
            "hospital": [f"H{first + number:03}" for number in hospital],
            "age": age,
            "marker": marker,
            "p": 1 / (1 + np.exp(-linear)),
            "outcome": np.where(rng.logistic(size=count) < log_odds, "ill", "well"),
            "stage": np.array(["early", "middle", "late"])[
                np.digitize(log_odds + rng.logistic(size=count), [-1, 1])
            ],
            "stay": (10 + 2 * log_odds + rng.normal(size=count)).round(2),
            "days": ends.min(axis=0),
            "status": np.where(ends[0] <= ends[1], "relapse", "none"),
        }
    )


def unequal(count, seed=0):
    return np.random.default_rng(seed).lognormal(3.3, 1, count).clip(1, 400).astype(int)


def sited_study(frame, folder, data=None, **blocks):
    return study_on(frame, folder, data=SITED | (data or {}), **blocks)[:2]
