"""One small run for all of the report's tests: two classes, and a time to an event."""

import numpy as np
import pandas as pd
import pytest
from helpers import clinic, selcp, settings, write_study

CLASSES = {
    "data": {"features": ["age", "marker", "sex", "site"]},
    "split": {"test": 0.3},
    "selection": {"rule": "any", "conditions": [{"from": 0.6}, {"column": "grade", "from": 5}]},
    "subgroups": ["site"],
    "thresholds": [0.2],
    "compare": {"curved": {"kind": "logistic", "splines": ["age"]}},
    "report": {"patients": True},
    "replicates": {"count": 5},
    "also_run": ["time.yaml"],
}
TIME = {
    "data": {
        "outcome": "status",
        "event": "relapse",
        "time": "days",
        "horizon": 300,
        "also_at": [150],
        "time_unit": "days",
        "labels": {"1": "relapse", "0": "well"},
        "features": ["age", "marker", "year", "arm"],
    },
    "split": {"test": 0, "folds": 5},
    "calls": {"rule_in": 0.45},
    "replicates": {"count": 3},
}


def cohort():
    """With repeat rows, gaps, a rare site, a year of entry that fixes follow-up, and an arm in
    which nobody has the event.
    """
    frame, rng = clinic(500), np.random.default_rng(1)
    frame["id"] = "P" + frame["id"]
    frame["site"] = ["Unheard"] * 4 + list(rng.choice(["north", "south"], 496))
    frame["year"] = rng.uniform(0, 10, 500).round(2)
    event, end = rng.exponential(200 / frame["p"].clip(0.05)), 50 * (10.2 - frame["year"])
    frame["days"], frame["status"] = np.minimum(event, end).round(1) + 1, 1 * (event <= end)
    frame["arm"] = np.where((frame["status"] == 0) & (frame.index % 5 == 0), "cured", "control")
    frame.loc[10:15, "marker"] = np.nan
    frame.loc[20:59, "grade"] = np.nan
    return pd.concat([frame, frame[100:130].eval("age = age + 1")], ignore_index=True)


@pytest.fixture(scope="session")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    cohort().to_csv(folder / "cohort.csv", index=False)
    write_study(folder, settings(name="time", **TIME), "time.yaml")
    write_study(folder, settings(name="classes", **CLASSES))
    selcp("run", "study.yaml", "--cores", "1", cwd=folder)
    return folder / "results"
