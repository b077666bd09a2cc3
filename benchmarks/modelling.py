"""The costlier ways to build a model, through each interface, as a cohort grows tenfold."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd
import yaml
from commands import afresh, run, scratch, simulate
from rows import Row, slower, timed

import selcp

SIZES = (2_000, 20_000)
_DATA = {
    "path": "cohort.csv",
    "id": "id",
    "features": ["age", "crp", "bmi", "stage", "histology"],
    "missing": "impute",
    "outcome": "status",
    "event": "relapse",
    "censored": "alive",
    "time": {"from": "diagnosed", "to": "last_seen"},
    "horizon": 1826,
}
STUDIES: dict[str, dict[str, Any]] = {
    "folds, splines and a comparator": {
        "split": {"folds": 10},
        "model": {"kind": "cox", "splines": ["age", "bmi"], "log": ["crp"]},
        "compare": {"plain": {"features": ["age", "stage"]}},
    },
    "`shape: auto`": {"model": {"kind": "cox", "shape": "auto"}},
    "`penalty: cv`": {"model": {"kind": "cox", "penalty": "cv"}},
}


def tenfold() -> Iterator[Row]:
    for title, blocks in STUDIES.items():
        study = {"data": _DATA, "replicates": {"count": 20}} | blocks
        small, large = (_seconds(study, rows) for rows in SIZES)
        for interface in small:
            work = f"Times with {title}: {interface} on {SIZES[1]:,} patients, against {SIZES[0]:,}"
            yield slower(work, large[interface], small[interface], 12, "–", True)


def _seconds(study: dict[str, Any], rows: int) -> dict[str, float]:
    with scratch() as folder:
        for kind in ("labelled-registry", "registry"):
            simulate(folder, rows, kind)
        (folder / "study.yaml").write_text(yaml.safe_dump(study))
        checking = ("selcp", "check", "results/study/model", "new.csv", "-o", "check")
        calls = {
            "a run with 20 replicates": partial(afresh, folder, "selcp", "run", "study.yaml"),
            "`selcp check`": partial(run, folder, *checking),
            "`selcp.fit`": partial(selcp.fit, pd.read_csv(folder / "cohort.csv"), study),
        }
        return {interface: timed(call, 1)[0] for interface, call in calls.items()}
