"""Join the four heart disease sites, and give Rotterdam and GBSG the same columns."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

HEART = "site,age,sex,cp,trestbps,chol,fbs,restecg,thalach,exang,oldpeak,slope,ca,thal,num"
SHARED = [
    "pid",
    "age",
    "meno",
    "size",
    "grade",
    "nodes",
    "pgr",
    "er",
    "hormon",
    "rfstime",
    "status",
]

data, target = map(Path, sys.argv[1:])
target.mkdir(exist_ok=True)
rows = [
    f"{site},{line}"
    for site in ("cleveland", "hungarian", "switzerland", "va")
    for line in (data / f"processed.{site}.data").read_text().split()
]
(target / "heart.csv").write_text("\n".join([HEART, *rows, ""]))

# GBSG has only node-positive patients, and its event is recurrence or death.
rotterdam = pd.read_csv(data / "rotterdam.csv").query("nodes > 0")
died_first = (rotterdam["death"] == 1) & (rotterdam["dtime"] <= rotterdam["rtime"])
rotterdam = rotterdam.assign(
    rfstime=rotterdam["rtime"], status=(rotterdam["recur"] == 1) | died_first
)
gbsg = pd.read_csv(data / "gbsg.csv")
gbsg["size"] = pd.cut(gbsg["size"], [0, 20, 50, np.inf], labels=["<=20", "20-50", ">50"])
gbsg["grade"] = gbsg["grade"].clip(lower=2)  # Rotterdam's 2 holds grades 1 and 2
for name, table in {"rotterdam": rotterdam, "gbsg": gbsg}.items():
    table[SHARED].astype({"status": int}).to_csv(target / f"{name}_rfs.csv", index=False)
