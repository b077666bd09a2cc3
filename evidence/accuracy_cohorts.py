"""The real and simulated cohorts on which evidence/accuracy.py compares models. None has a gap."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

NEW_PATIENTS = 10_000


class Task(NamedTuple):
    """`y` is a class, a number, or with `time` whether follow-up ended in the event.

    A simulated task knows the `truth`: each patient's chance by the horizon, or their mean.
    """

    name: str
    kind: str
    x: pd.DataFrame
    y: np.ndarray
    time: np.ndarray | None = None
    horizon: float = 1.0
    truth: np.ndarray | None = None


def _numeric(frame: pd.DataFrame) -> pd.DataFrame:
    """Categories as indicators, and gaps as medians, so that every model sees the same table."""
    frame = pd.get_dummies(frame, drop_first=True).astype(float)
    return frame.fillna(frame.median()).set_axis([f"x{n}" for n in range(frame.shape[1])], axis=1)


def _task(name, kind, x, y, time=None, horizon=1.0) -> Task:
    y = np.asarray(y, dtype=float if kind == "linear" else int)
    time = None if time is None else np.asarray(time, dtype=float)
    return Task(name, kind, _numeric(x).reset_index(drop=True), y, time, horizon)


def tuning_tasks(data: Path) -> Iterator[Task]:
    """The cohorts that were looked at while `shape: auto` was designed."""
    stroke = pd.read_csv(data / "ist.csv").query("OCCODE in [1, 2, 3, 4] and TD == TD")
    x = stroke.loc[:, "AGE":"STYPE"]
    yield _task("stroke: dead or dependent", "logistic", x, stroke["OCCODE"] <= 2)
    yield _task("stroke: time to death", "cox", x, stroke["DIED"] == 1, stroke["TD"], 150)
    breast = pd.read_csv(data / "rotterdam.csv")
    x = breast.loc[:, "year":"chemo"]
    recurred = (breast["recur"] == 1) & (breast["rtime"] <= 1826)
    known = recurred | (breast["rtime"] > 1826)
    yield _task("rotterdam: recurrence in 5 years", "logistic", x[known], recurred[known])
    yield _task("rotterdam: time to death", "cox", x, breast["death"], breast["dtime"], 1826)
    yield _task("rotterdam: log PgR", "linear", x.drop(columns="pgr"), np.log1p(breast["pgr"]))


def other_tasks(data: Path) -> Iterator[Task]:
    def table(name: str) -> pd.DataFrame:
        return pd.read_csv(data / name, header=None, na_values="?")

    fetal = pd.read_excel(data / "CTG.xls", "Raw Data", engine="calamine").dropna(subset="NSP")
    x = fetal.loc[:, "LB":"Tendency"].drop(columns=["DR", "Width"])
    yield _task("ctg: abnormal", "logistic", x, fetal["NSP"] > 1)
    yield _task("ctg: three states", "logistic", x, fetal["NSP"] - 1)
    masses = table("mammographic_masses.data")
    x = masses[[1, 2, 3, 4]].astype({2: "category", 3: "category"})
    yield _task("mammography: malignant", "logistic", x, masses[5])
    sites = ("cleveland", "hungarian", "switzerland", "va")
    heart = pd.concat([table(f"processed.{site}.data") for site in sites], ignore_index=True)
    heart[[3, 4]] = heart[[3, 4]].replace(0, np.nan)
    x = heart.loc[:, :9].astype({2: "category", 6: "category"})
    yield _task("heart: disease", "logistic", x, heart[13] > 0)
    rate = heart[7].notna()
    yield _task("heart: peak heart rate", "linear", x[rate].drop(columns=7), heart[7][rate])
    cervix = pd.read_csv(data / "risk_factors_cervical_cancer.csv", na_values="?")
    x = cervix.iloc[:, [0, 1, 2, 3, 5, 8, 10, 12]].join(cervix[["Dx:Cancer", "Dx:HPV"]])
    yield _task("cervical: biopsy", "logistic", x, cervix["Biopsy"])
    mgus = pd.read_csv(data / "mgus2.csv")
    x = mgus.loc[:, "age":"mspike"]
    yield _task("mgus2: time to death", "cox", x, mgus["death"], mgus["futime"], 60)
    measured = mgus["hgb"].notna()
    yield _task(
        "mgus2: haemoglobin", "linear", x[measured].drop(columns="hgb"), mgus["hgb"][measured]
    )


def simulated(kind: str, curved: int, size: int, rng: np.random.Generator) -> Task:
    """Eight measurements, two of them skewed, and four flags. The first `curved` bend."""
    count = size + NEW_PATIENTS
    z = 0.85 * rng.normal(size=(count, 12)) + 0.5 * rng.normal(size=(count, 1))
    x = np.column_stack([z[:, :2], np.exp(z[:, 2:4] / 2), z[:, 4:8], z[:, 8:] > [0, 0.5, 1, 1.5]])
    effects = (x - x.mean(axis=0)) / x.std(axis=0)
    bends = [
        0.6 * effects[:, 0] ** 2,
        1.6 * np.maximum(z[:, 1] - 0.3, 0),
        z[:, 2],
        np.tanh(z[:, 3]),
    ]
    effects[:, :curved] = np.transpose(bends)[:, :curved]
    linear = effects @ [0.5, 0.4, 0.5, -0.4, 0.3, 0.15, 0, 0, 0.3, -0.2, 0.1, 0]
    linear -= linear.mean() + 1
    name, frame = f"{kind}, {curved} curves", _numeric(pd.DataFrame(x))
    if kind == "linear":
        return Task(name, kind, frame, linear + 1.5 * rng.normal(size=count), truth=linear)
    if kind == "logistic":
        return Task(name, kind, frame, 1 * (rng.random(count) < expit(linear)), truth=expit(linear))
    event, lost = rng.exponential(np.exp(-linear)), rng.uniform(0, 4, count)
    truth = -np.expm1(-np.exp(linear))
    return Task(name, kind, frame, 1 * (event < lost), np.minimum(event, lost), 1.0, truth)
