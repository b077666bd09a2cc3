"""Simulated cohorts. To write one: python cohorts.py KIND ROWS FILE SEED."""

import sys
from functools import partial

import numpy as np
import pandas as pd

FEATURES = [*(f"x{number}" for number in range(8)), "sex", "smoker"]


def labelled(rows: int, seed: int = 0, wards: int = 0) -> pd.DataFrame:
    """Eight numbers and two categories, and with `wards` a third of that many levels."""
    rng = np.random.default_rng(seed)
    ill = rng.random(rows) < 0.3
    numbers = np.round(10 + rng.normal(size=(rows, 8)) + 0.6 * ill[:, None], 2)
    event = rng.exponential(2000 * np.exp(10.2 - numbers[:, :3].mean(axis=1)))
    censoring = rng.uniform(200, 3000, rows)
    frame = (
        pd.DataFrame(numbers)
        .add_prefix("x")
        .assign(
            id=[f"P{seed}{number:07}" for number in range(rows)],
            sex=rng.choice(["female", "male"], rows),
            smoker=rng.choice(["never", "former", "current"], rows),
            outcome=np.where(ill, "ill", "well"),
            days=np.ceil(np.minimum(event, censoring)).astype(int),
            status=(event < censoring).astype(int),
        )
    )
    return (
        frame.assign(ward=rng.choice([f"ward {n}" for n in range(wards)], rows)) if wards else frame
    )


def new(rows: int, seed: int, wards: int = 0) -> pd.DataFrame:
    return labelled(rows, seed, wards).drop(columns=["outcome", "days", "status"])


def clinic(rows: int, seed: int) -> pd.DataFrame:
    """New patients with the columns of examples/clinic.xlsx, and its share of gaps."""
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "Patient ID": [f"{number:07}" for number in range(rows)],
            "Age": rng.integers(35, 86, rows),
            "Sex": rng.choice(["female", "male"], rows),
            "Nodule mm": np.round(rng.lognormal(2.2, 0.45, rows), 1),
            "Pack years": np.where(
                rng.random(rows) < 0.02, np.nan, rng.gamma(1.5, 14, rows).round()
            ),
        }
    )


KINDS = {
    "labelled": labelled,
    "labelled-20": partial(labelled, wards=20),
    "labelled-30": partial(labelled, wards=30),
    "labelled-150": partial(labelled, wards=150),
    "labelled-400": partial(labelled, wards=400),
    "new": new,
    "new-30": partial(new, wards=30),
    "clinic": clinic,
}

if __name__ == "__main__":
    kind, rows, file, seed = sys.argv[1:]
    KINDS[kind](int(rows), int(seed)).to_csv(file, index=False)
