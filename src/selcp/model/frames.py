"""Scores and references as the tables that Parquet files hold."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from selcp.cohort.cohort import Cohort
from selcp.conformal.references import References
from selcp.conformal.scores import Scores
from selcp.files.parquet import read_metadata, read_parquet
from selcp.outcomes.base import Outcome

_COMMON = ["row", "score", "risk", "label", "value", "tie_break", "stratum"]


def scores_frame(scores: Scores, cohort: Cohort) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """Each label's score or the prediction, and which columns hold each score."""
    columns, names = {"row": cohort.rows}, {}
    for score, values in scores.items():
        by_label = [f"{score}_{label}" for label in cohort.outcome.classes]
        names[score] = by_label if values.ndim > 1 else [score]
        columns |= dict(zip(names[score], np.atleast_2d(values.T), strict=True))
    return pd.DataFrame(columns), names


def read_scores(path: Path) -> Scores:
    frame = read_parquet(path)
    return {
        score: np.column_stack([frame[n] for n in names])
        if names[1:]
        else frame[names[0]].to_numpy()
        for score, names in read_metadata(path)["scores"].items()
    }


def references_frame(references: References, outcome: Outcome) -> pd.DataFrame:
    """A row for each calibration patient and score."""
    return pd.concat(
        pd.DataFrame(
            {
                "score": score,
                "risk": references.risk,
                "label": outcome.shown(references.outcomes),
                "value": values,
                "tie_break": references.tie_break,
                "stratum": references.strata,
            }
            | references.extra
        )
        for score, values in references.values.items()
    )


def references_from(frame: pd.DataFrame, outcome: Outcome, metadata: dict[str, Any]) -> References:
    parts = dict(iter(frame.groupby("score", sort=False)))
    first = next(iter(parts.values()))
    return References(
        first["risk"].to_numpy(),
        first["tie_break"].to_numpy(),
        first["stratum"].to_numpy(),
        outcome.coded(first["label"]),
        {score: part["value"].to_numpy() for score, part in parts.items()},
        {name: first[name].to_numpy() for name in first if name not in _COMMON},
        metadata.get("fitted", {}),
    )
