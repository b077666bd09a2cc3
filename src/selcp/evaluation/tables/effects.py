"""Each feature's effect over its range, with the others held at their typical values."""

import numpy as np
import pandas as pd

from selcp.cohort.privacy import rare_levels
from selcp.evaluation.regression import FittedRegression, is_fitted, regression_of
from selcp.evaluation.tables.base import EvaluatedStudy, Table
from selcp.limits import FEWEST_SHOWN
from selcp.metrics.smoothing import curve_points
from selcp.numerics.arrays import Floats
from selcp.study.schema import Study

MOST_FEATURES = 60
POINTS = 25
COLUMNS = ["feature", "level", "x", "value", "ci_low", "ci_high", "against", "outcome", "measure"]


class Effects(Table):
    name, step, reads = "effects", "assess_risk", ("scored",)
    is_drawn = True
    columns = tuple(COLUMNS)
    settings = ("risk", "model", "seed")

    def applies(self, study: Study) -> bool:
        return is_fitted(study)

    def compute(self, given: EvaluatedStudy) -> pd.DataFrame:
        return effects_table(regression_of(given))


def effects_table(fit: FittedRegression) -> pd.DataFrame:
    """The ratio or difference at each `x` of a number, or each `level` of a category.

    It is `against` the median, the lower of two values, or the baseline. The strongest come first.
    """
    parts, rare = [], rare_levels(fit.cohort)
    typical = dict(zip(fit.encoder.columns, fit.encoder.fill, strict=True))
    for name in _strongest(fit):
        if levels := fit.cohort.levels(name):
            codes = [code for code, level in enumerate(levels) if (name, level) not in rare]
            at = pd.DataFrame({"level": [levels[code] for code in codes], "x": np.nan})
            values, reference = np.array(codes, dtype=float), float(min(codes, default=0))
            against = levels[int(reference)]
        else:
            values = _points(fit, name)
            reference = values[0] if len(values) == 2 else typical[name]
            at, against = pd.DataFrame({"level": "", "x": values}), f"{reference:.4g}"
        terms = fit.typical_terms(name, np.append(reference, values))
        changes = terms[1:] - terms[0]
        is_shown = ~changes[:, fit.rare].any(axis=1)
        if is_shown.sum() < 2:
            continue
        for position, formula in enumerate(fit.formulas):
            found = fit.estimates(position, np.column_stack([np.zeros(len(changes)), changes]))
            value = found["ratio" if formula.ratio else "coefficient"].where(found["fault"] == "")
            parts.append(
                at.join(found).assign(feature=name, value=value, against=against)[is_shown]
            )
    return pd.concat(parts, ignore_index=True)[COLUMNS] if parts else pd.DataFrame(columns=COLUMNS)


def _strongest(fit: FittedRegression) -> list[str]:
    """By the spread that a feature's own terms give the event's linear predictor."""
    raw, features = fit.encoder.raw(fit.training), fit.features
    formulas = [formula for formula in fit.formulas if formula.is_event] or fit.formulas
    slopes = (fit.own_scale @ np.array([formula.coefficients for formula in formulas]).T)[1:]

    def spread(name: str) -> float:
        return float((raw[:, features == name] @ slopes[features == name]).std(axis=0).max())

    return sorted(fit.encoder.columns, key=spread, reverse=True)[:MOST_FEATURES]


def _points(fit: FittedRegression, name: str) -> Floats:
    """None of them is the value of only a few patients."""
    values = fit.training[name][np.unique(fit.training.patients, return_index=True)[1]]
    known = values[~np.isnan(values)]
    distinct, counts = np.unique(known, return_counts=True)
    if len(distinct) <= POINTS // 2 and (counts >= FEWEST_SHOWN).sum() > 1:
        return distinct[counts >= FEWEST_SHOWN]
    if not len(span := curve_points(known)):
        return span
    spaced = np.geomspace if name in fit.encoder.logs else np.linspace
    return np.asarray(spaced(span[0], span[-1], POINTS), dtype=np.float64)
