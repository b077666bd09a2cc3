"""Patients with a lung nodule, and a model of whether it is a cancer."""

import numpy as np
import pandas as pd
from helpers import settings
from scipy.special import expit

import selcp

FEATURES = {"features": ["size", "age"], "id": None}


def nodules(count, seed, shift=0.0):
    """Seen over two years, at four hospitals."""
    rng = np.random.default_rng(seed)
    size, age = rng.lognormal(2.4, 0.4, count).round(1), rng.normal(62, 9, count).round()
    ill = rng.random(count) < expit(0.3 * (size - 14) + (age - 62) / 20 + shift)
    days = pd.to_timedelta(np.arange(count) * 730 // count, "D")
    return pd.DataFrame(
        {
            "size": size,
            "age": age,
            "sex": rng.choice(["female", "male"], count),
            "hospital": rng.choice(["north", "south", "east", "west"], count),
            "seen": (pd.Timestamp("2024-01-01") + days).strftime("%Y-%m-%d"),
            "outcome": np.where(ill, "ill", "well"),
            "stay": (size + rng.normal(0, 3, count)).round(1),
        }
    )


def fitted_model():
    blocks = {"subgroups": ["sex"], "calls": {"rule_out": 0.15}, "selection": {"value": 0.3}}
    return selcp.fit(nodules(4000, 0), settings(data=FEATURES, **blocks))
