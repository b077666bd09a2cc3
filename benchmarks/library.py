"""A saved model in Python, on a table with a category of 30 levels."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import cohorts
import numpy as np
from rows import Row, slower, timed
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import selcp

FEATURES = [*cohorts.FEATURES, "ward"]
CLASSES = {"outcome": "outcome", "event": "ill"}
TIMES = {"outcome": "status", "event": "1", "time": "days", "horizon": 1000}


def model_of(rows: int, outcome: dict[str, Any], **blocks: Any) -> Any:
    data = outcome | {"id": "id", "features": FEATURES}
    return selcp.fit(cohorts.labelled(rows, wards=30), {"data": data} | blocks)


def one_patient() -> Iterator[Row]:
    few, many = (
        model_of(references + 3000, CLASSES, split={"test": 10, "calibration": references})
        for references in (250, 96_000)
    )
    known, patient = cohorts.labelled(3250, wards=30), cohorts.new(1, 1, 30)
    columns = make_column_transformer(
        (StandardScaler(), FEATURES[:8]), (OneHotEncoder(), FEATURES[8:])
    )
    peer = make_pipeline(columns, LogisticRegression()).fit(known, known["outcome"] == "ill")
    (ours, answer), (larger, _), (theirs, risk) = (
        timed(partial(predict, patient), 200)
        for predict in (few.predict, many.predict, peer.predict_proba)
    )
    gap = abs(answer["risk"].iloc[0] - risk[0, 1])
    work = "`model.predict` on one patient"
    yield slower(
        f"{work}, against a scikit-learn Pipeline",
        ours,
        theirs,
        2,
        f"risks differ by {gap:.2f}",
        gap < 0.05,
    )
    yield slower(
        f"{work}, with 96,000 calibration patients against 250", larger, ours, 1.5, "–", True
    )


def gaps() -> Iterator[Row]:
    forest = {"model": {"kind": "sklearn", "estimator": "RandomForestClassifier"}}
    for count, blocks, work in (
        (100_000, {}, "100,000 patients who each lack one to three values, against none"),
        (10_000, forest, "10,000 of them, with a forest"),
    ):
        model = model_of(4000, CLASSES | {"missing": "impute"}, **blocks)
        (ours, scored), (complete, _) = (
            timed(partial(model.predict, frame), 5)
            for frame in (cohorts.with_gaps(count, 1), cohorts.new(count, 1, 30))
        )
        imputed, work = scored.query("unknown != ''")["risk"].count(), f"`model.predict` on {work}"
        yield slower(work, ours, complete, None, f"{imputed:,} imputed", imputed == count)


def check() -> Row:
    later, models = (
        cohorts.labelled(50_000, 1, 30),
        [model_of(5000, kind) for kind in (TIMES, CLASSES)],
    )
    (times, checked), (classes, _) = (timed(partial(model.check, later)) for model in models)
    lowest = np.nanmin(checked.coverage["coverage"])
    return slower(
        "Checking 50,000 patients with times, against classes",
        times,
        classes,
        2,
        f"lowest coverage {lowest:.3f}",
        lowest > 0.85,
    )
