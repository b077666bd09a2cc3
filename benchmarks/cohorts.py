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


def with_gaps(rows: int, seed: int) -> pd.DataFrame:
    """Each lacks one to three of the eight numbers."""
    frame, rng = new(rows, seed, wards=30), np.random.default_rng(seed)
    lacks = rng.random((rows, 8)).argsort(axis=1) < rng.integers(1, 4, (rows, 1))
    return frame.assign(**frame[FEATURES[:8]].mask(lacks))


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


def registry(rows: int, seed: int) -> pd.DataFrame:
    """As a registry exports it: text, gaps, dates, and death as a competing event."""
    rng = np.random.default_rng(seed)
    age, crp, stage = (
        rng.normal(62, 11, rows),
        rng.lognormal(1.5, 0.9, rows),
        rng.integers(4, size=rows),
    )
    hazard = np.exp(0.03 * (age - 62) + 0.3 * np.log(crp) + 0.3 * stage)
    ends = [
        rng.exponential(6000 / hazard),
        rng.exponential(9000, rows),
        rng.uniform(300, 3500, rows),
    ]
    diagnosed = pd.Timestamp("2008-01-01") + pd.to_timedelta(rng.integers(2000, size=rows), "D")
    last_seen = diagnosed + pd.to_timedelta(np.ceil(np.min(ends, axis=0)), "D")
    return pd.DataFrame(
        {
            "id": [f"P{seed}{number:07}" for number in range(rows)],
            "age": age.round(),
            "crp": np.where(rng.random(rows) < 0.1, np.nan, (crp + 0.1).round(1)),
            "bmi": rng.normal(27, 4, rows).round(1),
            "stage": np.array(["I", "II", "III", "IV"])[stage],
            "histology": rng.choice([f"type {number}" for number in range(12)], rows),
            "diagnosed": diagnosed.strftime("%d/%m/%Y"),
            "last_seen": last_seen.strftime("%d/%m/%Y"),
            "status": np.array(["relapse", "died", "alive"])[np.argmin(ends, axis=0)],
        }
    )


KINDS = {
    "labelled-registry": registry,
    "registry": registry,
    "labelled": labelled,
    "labelled-30": partial(labelled, wards=30),
    "labelled-40": partial(labelled, wards=40),
    "labelled-150": partial(labelled, wards=150),
    "labelled-400": partial(labelled, wards=400),
    "new": new,
    "new-30": partial(new, wards=30),
    "new-gaps": with_gaps,
    "clinic": clinic,
}

if __name__ == "__main__":
    kind, rows, file, seed = sys.argv[1:]
    KINDS[kind](int(rows), int(seed)).to_csv(file, index=False)
