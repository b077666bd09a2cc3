"""Write a simulated cohort: python cohorts.py ROWS FILE SEED."""

import sys

import numpy as np
import pandas as pd

rows, rng = int(sys.argv[1]), np.random.default_rng(int(sys.argv[3]))
ill = rng.random(rows) < 0.3
numbers = np.round(10 + rng.normal(size=(rows, 8)) + 0.6 * ill[:, None], 2)
event = rng.exponential(2000 * np.exp(10.2 - numbers[:, :3].mean(axis=1)))
censoring = rng.uniform(200, 3000, rows)
frame = (
    pd.DataFrame(numbers)
    .add_prefix("x")
    .assign(
        id=[f"P{number:07}" for number in range(rows)],
        sex=rng.choice(["female", "male"], rows),
        smoker=rng.choice(["never", "former", "current"], rows),
    )
)
if sys.argv[2] == "cohort.csv":
    frame = frame.assign(
        outcome=np.where(ill, "ill", "well"),
        days=np.ceil(np.minimum(event, censoring)).astype(int),
        status=(event < censoring) * 1,
    )
frame.to_csv(sys.argv[2], index=False)
