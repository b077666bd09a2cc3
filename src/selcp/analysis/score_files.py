"""scores.parquet: the score of every label, or the prediction, for each row."""

from pathlib import Path

import numpy as np
import pandas as pd

from selcp.analysis.cohort import Cohort, Layout
from selcp.files.parquet import read_parquet
from selcp.stats.scores import Scores


def scores_frame(scores: Scores, cohort: Cohort) -> pd.DataFrame:
    if "residual" in scores:
        return pd.DataFrame({"row": cohort.rows, "prediction": scores["residual"]})
    columns = {
        f"{name}_{label}": column
        for name, values in scores.items()
        for label, column in zip(cohort.layout.classes, values.T, strict=True)
    }
    return pd.DataFrame({"row": cohort.rows} | columns)


def read_scores(path: Path, layout: Layout) -> Scores:
    frame = read_parquet(path)
    if not layout.classes:
        return {"residual": frame["prediction"].to_numpy()}
    return {
        name: np.column_stack([frame[f"{name}_{label}"] for label in layout.classes])
        for name in ("posterior", "density")
        if f"{name}_{layout.classes[0]}" in frame
    }
