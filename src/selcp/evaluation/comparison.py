"""Comparator models on the same splits, and how far each differs from the study's own."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from selcp.cohort.cohort import Cohort
from selcp.errors import InputError
from selcp.evaluation.performance import ValidationSet
from selcp.evaluation.replicates import fit_replicate
from selcp.numerics.arrays import Floats, Ints
from selcp.numerics.intervals import Z

if TYPE_CHECKING:
    from selcp.study.schema import Study

OWN = "model"
RESAMPLES = 200
_SHARES = [
    "AUROC",
    "C index",
    "Brier score",
    "ICI",
    "coverage",
    "coverage of the selected",
    "single answers",
]
_SIZES = ["root mean squared error", "mean absolute error", "mean width"]
_UP_TO_ONE = ["scaled Brier score", "R²"]


def compare(
    compared_studies: Mapping[str, "Study"], cohort: Cohort, numbers: Iterable[int], resample: bool
) -> pd.DataFrame:
    """Each model's measures in each replicate and, if asked, in resamples of the first."""
    rows = []
    for number in numbers:
        for name, study in compared_studies.items():
            measure, count = _measurer(study, _as_read_by(study, name, cohort), number)
            rng = np.random.default_rng([study.seed, RESAMPLES])  # the same draws for each model
            for draw in range(1 + RESAMPLES * (resample and not number)):
                sample = rng.integers(count, size=count) if draw else np.arange(count)
                rows += [(number, draw, name, *item) for item in measure(sample).items()]
    return pd.DataFrame(rows, columns=["replicate", "resample", "model", "measure", "value"])


def _as_read_by(study: "Study", name: str, cohort: Cohort) -> Cohort:
    for column in study.model.outside_columns:
        shares = cohort[column] / (study.model.certain or 1)
        off_scale = cohort.outcome.classes and ((shares < 0) | (shares > 1)).any()
        if np.isnan(shares).any() or cohort.levels(column) or off_scale:
            raise InputError(
                f"compare.{name} needs a prediction for every patient in {column!r}, and a "
                "probability from 0 to 1 unless it has scale: percent; correct that column"
            )
    if cohort.layout.features or not study.fits_model:
        return cohort
    return replace(cohort, layout=replace(cohort.layout, features=study.features or []))


def _measurer(
    study: "Study", cohort: Cohort, number: int
) -> tuple[Callable[[Ints], dict[str, float]], int]:
    """A function from some test patients to their measures, and how many there are."""
    fitted, outcome = fit_replicate(study, cohort, number), cohort.outcome
    answered = fitted.answer_test()
    patients = answered.patients.take(answered.counted)
    # Each model is judged by its own output, whatever selects the patients.
    judged = ValidationSet.of(
        replace(patients, risk=outcome.answers.own_risk(patients.scores)),
        1,
        study.model.certain and 1.0,
    )
    marks = {
        name: column[answered.counted]
        for name, column in answered.results(study.conformal.answer).items()
    }
    weights, selected = (
        marks.get("weight", np.ones(len(patients.risk))),
        answered.sides.selected[answered.counted],
    )
    sizes = marks["size"] == 1 if outcome.classes else marks["size"]

    def mean(values: Floats, weights: Floats) -> float:
        return float(np.average(values, weights=weights)) if weights.any() else np.nan

    def measure(rows: Ints) -> dict[str, float]:
        found = outcome.measures.values(
            judged.prediction[rows], judged.truth[rows], judged.is_probability
        )
        return dict(found) | {
            "coverage": mean(marks["covered"][rows], weights[rows]),
            "coverage of the selected": mean(marks["covered"][rows], (weights * selected)[rows]),
            "single answers" if outcome.classes else "mean width": float(sizes[rows].mean()),
        }

    return measure, len(weights)


def comparison_table(values: pd.DataFrame, share_tested: float) -> pd.DataFrame:
    """`ci_low` and `ci_high` are of the paired `difference` from the study's own model.

    Replicates reuse the patients, so their spread is scaled as Nadeau and Bengio's is. Where they
    all test the same patients, or are few, resamples of those patients give the error.
    """
    values = values.replace([np.inf, -np.inf], np.nan)
    keys = ["replicate", "resample", "measure"]
    own = values[values["model"] == OWN].set_index(keys)["value"].rename("own")
    values = values.join(own, on=keys).eval("difference = value - own")

    def by_measure(rows: pd.DataFrame) -> pd.api.typing.DataFrameGroupBy:
        return rows.groupby(["model", "measure"], sort=False)[["value", "difference"]]

    splits, resampled = by_measure(values.query("resample == 0")), values.query("resample > 0")
    variance = splits.var() / splits.count()
    if len(resampled):
        variance = variance.fillna(0.0) + by_measure(resampled).var()
    else:
        variance += splits.var() * share_tested / (1 - share_tested)
    table = splits.mean()
    measures = table.index.get_level_values("measure")
    low, high = ((table + sign * Z * variance**0.5).reindex(table.index) for sign in (-1, 1))
    return table.assign(
        ci_low=low["difference"],
        ci_high=high["difference"],
        value_low=low["value"].clip(lower=np.where(measures.isin(_SHARES + _SIZES), 0, -np.inf)),
        value_high=high["value"].clip(
            upper=np.where(measures.isin([*_SHARES, *_UP_TO_ONE]), 1, np.inf)
        ),
    ).reset_index()
