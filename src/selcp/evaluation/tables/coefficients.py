"""Odds ratios, hazard ratios or differences, on the columns' own scales."""

import numpy as np
import pandas as pd

from selcp.cohort.privacy import rare_levels
from selcp.evaluation.regression import FittedRegression, regression_of
from selcp.evaluation.tables.base import EvaluatedStudy, Table
from selcp.model.terms import Term
from selcp.numerics.arrays import Floats
from selcp.numerics.inference import COLLINEARITY, NO_CONVERGENCE, SEPARATION

BY_OTHERS = "separation by others"
UNSHRUNK = (
    "from a refit with the clear curves alone, and without the empirical Bayes penalty on the "
    "straight terms, so the coefficients are not the formula’s"
)
_NOTES = {
    SEPARATION: "no finite estimate: it separates the outcomes, alone or with other features",
    BY_OTHERS: "no finite estimate, since other features separate the outcomes",
    COLLINEARITY: "no estimate: in the training rows it is constant, or follows from other terms",
    NO_CONVERGENCE: "no estimate: the fit did not converge",
}
_NUMBERS = ["coefficient", "ratio", "ci_low", "ci_high"]
_TEXT = ["outcome", "measure", "against", "note", "interval", "feature", "fault"]


class Coefficients(Table):
    name, step, reads = "coefficients", "assess_risk", ("scored",)
    columns = ("term", "coefficient", "ratio", "ci_low", "ci_high", "outcome", "measure", "fault")
    settings = ("risk", "model", "seed")

    def compute(self, given: EvaluatedStudy) -> pd.DataFrame:
        return coefficients(regression_of(given))


def coefficients(fit: FittedRegression) -> pd.DataFrame:
    """Empty for a model that is not linear."""
    fit = fit.for_ratios()
    parts = [_estimated(fit, position) for position in range(len(fit.formulas))]
    table = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
    table = table.assign(interval=_interval(fit))
    table = table.reindex(columns=["term", *_NUMBERS, *_TEXT, "penalty", "curved"])
    return table.astype(dict.fromkeys(["term", *_TEXT], "str"))


def _interval(fit: FittedRegression) -> str:
    if not fit.penalties:
        return "none: the formula was given"
    said = "Wald, from the information of the training rows, with any ridge penalty"
    if len(np.unique(fit.training.patients)) < len(fit.training):
        said = "Wald, from a sandwich estimate in which each training patient counts once"
    if (count := fit.inferences[0].imputations) > 1:
        said += f"; pooled over {count} imputations by Rubin’s rules"
    if fit.unshrunk:
        said += f"; {UNSHRUNK}"
    return said


def _estimated(fit: FittedRegression, position: int) -> pd.DataFrame:
    formula, (rows, contrasts) = fit.formulas[position], _contrasts(fit)
    rows = rows.join(fit.estimates(position, contrasts))
    if formula.ratio:
        rows.loc[~rows["has_ratio"], _NUMBERS[1:]] = np.nan
    is_term = rows["feature"] != ""
    rows.loc[~is_term, "fault"] = ""
    if rows.loc[is_term, "fault"].isin([SEPARATION, COLLINEARITY]).all():
        others = ~rows["feature"].isin(_separating(fit, position)) & (rows["fault"] == SEPARATION)
        rows.loc[others, "fault"] = BY_OTHERS
    rows["note"] = rows["fault"].map(_NOTES).fillna(rows["note"])
    rows["curved"] = rows["feature"].isin(fit.encoder.curves)
    rows["penalty"] = fit.penalties[position] if fit.penalties else np.nan
    return rows[rows["is_shown"] & (is_term | (formula.baseline is None))]


def _separating(fit: FittedRegression, position: int) -> list[str]:
    """Complete separation leaves no coefficient finite. These features run the farthest."""
    limit = (fit.own_scale @ fit.inferences[position].unpenalised)[1:]
    raw, features = fit.encoder.raw(fit.training), fit.features
    reach = {
        name: np.ptp(raw[:, features == name] @ limit[features == name]) for name in set(features)
    }
    return [name for name, distance in reach.items() if distance >= max(reach.values()) / 2]


def _contrasts(fit: FittedRegression) -> tuple[pd.DataFrame, Floats]:
    """The table's rows, and how each weighs the intercept and the terms."""
    rare = rare_levels(fit.cohort)

    def baseline(column: str) -> str:
        level = (fit.cohort.levels(column) or ["1" if column in fit.encoder.logs else "0"])[0]
        return "a rare category" if (column, level) in rare else level

    def note(term: Term) -> str:
        if _is_of_spline(fit, term):
            knots = ", ".join(f"{knot:.6g}" for knot in fit.encoder.knots[term.column])
            return f"part of a spline with knots at {knots}"
        pairs = [pair for pair in fit.encoder.interactions if term.feature in pair]
        others = [other for pair in pairs for other in pair if other != term.feature]
        if others:
            return "where " + " and ".join(f"{other} is {baseline(other)}" for other in others)
        if term.form == "number" and term.column in fit.encoder.knots:
            return "a line, since its values are too few for a spline"
        return ""

    rows = [("(intercept)", "", "", "", False, True)]
    for term, is_rare in zip(fit.terms, fit.rare, strict=True):
        against = baseline(term.column) if term.form == "level" else ""
        has_ratio = not _is_of_spline(fit, term)
        rows.append((term.name, term.feature, against, note(term), has_ratio, not is_rare))
    contrasts = list(np.eye(len(rows)))
    # A spline's own terms mean nothing alone, and few think in units of a logarithm.
    splines = [name for name, knots in fit.encoder.knots.items() if knots]
    for name in dict.fromkeys([*splines, *fit.encoder.logs]):
        low, high = np.nanquantile(fit.training[name], [0.25, 0.75])
        if low < high:
            said = "upper against lower quartile, in a typical patient"
            rows.append((f"{name} of {high:.4g}", name, f"{low:.4g}", said, True, True))
            ends = fit.typical_terms(name, np.array([low, high]))
            contrasts.append(np.append(0.0, ends[1] - ends[0]))
    columns = ["term", "feature", "against", "note", "has_ratio", "is_shown"]
    return pd.DataFrame(rows, columns=columns), np.array(contrasts)


def _is_of_spline(fit: FittedRegression, term: Term) -> bool:
    return term.form in ("number", "bend") and bool(fit.encoder.knots.get(term.column))
