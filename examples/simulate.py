"""Writes the simulated cohorts that the manual uses. None of these patients is real."""

from pathlib import Path

import numpy as np
import pandas as pd

HERE, KNOWN, NEW = Path(__file__).parent, 900, 12


def clinic(
    rng: np.random.Generator, count: int, prefix: str, intercept: float
) -> tuple[pd.DataFrame, pd.Series]:
    """The patients, and their true log odds of cancer."""
    drawn = pd.DataFrame(
        {
            "Patient ID": [f"{prefix}{number:04}" for number in range(1, count + 1)],
            "Age": rng.integers(35, 86, count),
            "Sex": rng.choice(["female", "male"], count),
            "Nodule mm": np.round(rng.lognormal(2.2, 0.45, count), 1),
            "Pack years": np.round(rng.gamma(1.5, 14, count)),
        }
    )
    log_odds = (
        intercept + 0.04 * drawn["Age"] + 0.36 * drawn["Nodule mm"] + 0.04 * drawn["Pack years"]
    )
    drawn["Biopsy"] = np.where(rng.logistic(size=count) < log_odds, "malignant", "benign")
    return drawn, log_odds


rng, count = np.random.default_rng(1), KNOWN + NEW
patients, log_odds = clinic(rng, count, "", -8.2)
patients.loc[rng.random(count) < 0.02, "Pack years"] = np.nan

with pd.ExcelWriter(HERE / "clinic.xlsx", engine="xlsxwriter") as book:
    patients[:KNOWN].to_excel(book, sheet_name="Patients", startrow=2, index=False)
    book.sheets["Patients"].write(0, 0, "Nodule clinic (simulated)")

new = patients[KNOWN:].drop(columns="Biopsy").reset_index(drop=True)
new.loc[3, "Nodule mm"] = round(new.loc[3, "Nodule mm"] / 10, 2)  # typed in centimetres
new.loc[7, "Pack years"] = np.nan
new.to_csv(HERE / "this_week.csv", sep=";", decimal=",", index=False)

count = 1500
followed = pd.DataFrame(
    {
        "id": np.arange(1, count + 1),
        "age": rng.integers(35, 86, count),
        "size_mm": np.round(rng.lognormal(3, 0.45, count)),
        "nodes": rng.negative_binomial(1, 0.3, count),
        "grade": rng.choice(["I", "II", "III"], count, p=[0.2, 0.5, 0.3]),
    }
)
log_hazard = (
    0.045 * followed["size_mm"]
    + 0.8 * np.log1p(followed["nodes"])
    + 0.9 * (followed["grade"] == "III")
)
times = {
    "recurrence": rng.exponential(45_000 / np.exp(log_hazard)),
    "death": rng.exponential(25_000 / np.exp((followed["age"] - 60) / 15)),
    "alive": rng.uniform(300, 5_000, count),
}
ends = pd.DataFrame(times)
followed.assign(days=np.ceil(ends.min(axis=1)).astype(int), status=ends.idxmin(axis=1)).to_csv(
    HERE / "recurrence.csv", index=False
)

# The same patients, with the risk that another hospital's model gives them.
outside = patients[:KNOWN].drop(columns="Pack years")
outside.insert(4, "Risk %", (100 / (1 + np.exp(-0.8 * log_odds[:KNOWN] - 0.3))).round(1))
outside.to_csv(HERE / "scored_elsewhere.csv", index=False)

count = 600
other = pd.DataFrame(
    {
        "Patient ID": [f"B{number:04}" for number in range(1, count + 1)],
        "Seen": pd.date_range("2025-01-01", periods=count),
        "Age": rng.integers(35, 86, count),
        "Sex": rng.choice(["female", "male"], count),
        "Nodule mm": np.round(rng.lognormal(2.2, 0.45, count), 1),
        "Pack years": np.round(rng.gamma(1.5, 14, count)),
    }
)
log_odds = -3 + 0.04 * other["Age"] - 0.1 * other["Nodule mm"] + 0.04 * other["Pack years"]
other["Biopsy"] = np.where(rng.logistic(size=count) < log_odds, "malignant", "benign")
other.loc[count - 10 :, "Biopsy"] = "pending"
other.to_csv(HERE / "other_site.csv", index=False)


def network(sizes: np.ndarray, names: list[str], prefix: str) -> pd.DataFrame:
    """The small hospitals measure a nodule less exactly, and each has its own base rate."""
    hospital = np.repeat(np.arange(len(sizes)), sizes)
    count = len(hospital)
    age, nodule = rng.integers(35, 86, count), rng.lognormal(2.2, 0.45, count)
    log_odds = -7.2 + 0.04 * age + 0.4 * nodule + rng.normal(0, 0.5, len(sizes))[hospital]
    error = rng.lognormal(0, np.where(sizes < 60, 0.45, 0.05)[hospital])
    return pd.DataFrame(
        {
            "patient": [f"{prefix}{number:04}" for number in range(1, count + 1)],
            "hospital": np.array(names)[hospital],
            "age": age,
            "nodule_mm": np.round(nodule * error, 1),
            "biopsy": np.where(rng.logistic(size=count) < log_odds, "malignant", "benign"),
        }
    )


rng = np.random.default_rng(2)
sizes = np.round(rng.lognormal(3.9, 0.9, 30)).astype(int)
names = [f"Hospital {number:02}" for number in range(1, 31)]
network(sizes, names, "C").to_csv(HERE / "hospitals.csv", index=False)

# Four more, which keep their patients to themselves.
others = network(np.array([240, 160, 110, 55]), ["north", "south", "east", "west"], "D")
for name, own in others.groupby("hospital"):
    own.drop(columns="hospital").to_csv(HERE / f"hospital_{name}.csv", index=False)

# A second clinic, over two years. The same features matter there, but cancer is rarer.
rng, count = np.random.default_rng(3), 2000
second, _ = clinic(rng, count, "E", -9.4)
second[: count // 2].to_csv(HERE / "second_clinic.csv", index=False)
second[count // 2 :].to_csv(HERE / "second_clinic_later.csv", index=False)
