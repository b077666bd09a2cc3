"""Two aids to using a formula by hand: a worked patient, and the scales of a nomogram."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from selcp.cohort.cohort import Cohort
from selcp.cohort.privacy import rare_levels
from selcp.evaluation.regression import formulas_of, has_formula
from selcp.evaluation.tables.base import EvaluatedStudy, Table
from selcp.metrics.smoothing import curve_points
from selcp.model.encoding import typical_value
from selcp.model.model import Model
from selcp.model.terms import rare_terms
from selcp.numerics.arrays import Floats
from selcp.numerics.logits import probability
from selcp.numerics.ticks import round_values
from selcp.study.schema import Study

MOST_FEATURES, MOST_LEVELS = 20, 12
TOTAL = "(total)"
_CHANCES = np.array([0.1, 0.5, 1, 2, 5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 95, 99]) / 100


def _typical_patients(cohort: Cohort, count: int) -> Cohort:
    """Medians, to three digits, and the commonest categories."""
    everyone = np.ones(len(cohort), dtype=bool)
    values = {name: float(f"{typical_value(cohort, name, everyone):.3g}") for name in cohort.values}
    columns = {name: np.full(count, value) for name, value in values.items()}
    return Cohort(cohort.layout, np.arange(count), columns, np.full(count, np.nan))


class WorkedPatient(Table):
    """Each `step` from a typical patient's inputs, through the terms and sums, to the result."""

    name, step, reads = "worked_patient", "try_thresholds", ("model",)
    columns = ("step", "name", "value", "level")

    def applies(self, study: Study) -> bool:
        return has_formula(study)

    def compute(self, given: EvaluatedStudy) -> Iterator[tuple[str, str, float, str]]:
        model, patient = given.model, _typical_patients(given.cohort, 1)
        encoder, formulas = formulas_of(model.scorer, patient.outcome)
        for name in encoder.columns:
            value, levels = patient[name][0], patient.levels(name)
            yield "input", name, np.nan if levels else value, levels[int(value)] if levels else ""
        terms = encoder.raw(patient)[0]
        for name, value in zip(encoder.terms, terms, strict=True):
            if value:
                yield "term", name, value, ""
        weights = np.append(1, terms) @ encoder.own_scale()
        for formula in formulas:
            yield "sum", formula.outcome, weights @ formula.coefficients, ""
        scored, is_separate = model.scorer.score(patient), bool(model.scorer.risk.encoder)
        own = scored.risk if is_separate else patient.outcome.answers.own_risk(scored.scores)
        yield "risk", "", own[0], ""
        if not is_separate and model.curve and model.curve.line:
            yield "chance", "", model.curve.at(own).value[0], ""


class Nomogram(Table):
    """The `points` of each tick on a feature's `axis`, and the total at each tick of a result's.

    It is empty unless one sum, with no interaction, gives the risk.
    """

    name, step, reads = "nomogram", "try_thresholds", ("model",)
    columns = ("axis", "is_result", "value", "level", "points")
    is_drawn = True

    def applies(self, study: Study) -> bool:
        return has_formula(study)

    def compute(self, given: EvaluatedStudy) -> pd.DataFrame:
        return nomogram(given.model, given.cohort).reindex(columns=list(self.columns))


def nomogram(model: Model, cohort: Cohort) -> pd.DataFrame:
    encoder, formulas = formulas_of(model.scorer, cohort.outcome)
    if len(formulas) > 1 or encoder.interactions or len(encoder.columns) > MOST_FEATURES:
        return pd.DataFrame()
    coefficients = encoder.own_scale() @ formulas[0].coefficients
    is_rare, hidden = rare_terms(encoder.blocks(cohort), cohort), rare_levels(cohort)
    typical = coefficients[0] + encoder.raw(_typical_patients(cohort, 1))[0] @ coefficients[1:]
    axes = []
    for name in encoder.columns:
        levels = cohort.levels(name) or []
        values = (
            np.flatnonzero([(name, level) not in hidden for level in levels])
            if levels
            else _ticks(cohort[name], name in encoder.logs)
        )
        if not 0 < len(values) <= (MOST_LEVELS if levels else np.inf):
            return pd.DataFrame()
        patients = _typical_patients(cohort, len(values))
        patients.values[name] = values.astype(float)
        terms = encoder.raw(patients)
        effects = coefficients[0] + terms @ coefficients[1:] - typical
        shown = (
            {"value": np.nan, "level": np.array(levels)[values.astype(int)]}
            if levels
            else {"value": values, "level": ""}
        )
        axes.append(
            pd.DataFrame({"axis": name, "effect": effects} | shown)[~terms[:, is_rare].any(axis=1)]
        )
    ticks = pd.concat(axes, ignore_index=True)
    least, most = (ticks.groupby("axis")["effect"].agg(end) for end in ("min", "max"))
    if not (unit := (most - least).max() / 100) > 0:
        return pd.DataFrame()
    ticks = ticks.assign(
        is_result=False, points=(ticks["effect"] - ticks["axis"].map(least)) / unit
    )
    totals = np.linspace(0, (most - least).sum() / unit, 2001)
    marks = round_values(0, totals[-1])
    parts = [ticks, _result_axis(TOTAL, marks, marks)]
    for axis, results in _results(model, typical + least.sum() + unit * totals).items():
        marks = _CHANCES if cohort.outcome.classes else round_values(results[0], results[-1])
        marks = marks[(marks > results[0]) & (marks < results[-1])]
        parts.append(_result_axis(axis, marks, np.interp(marks, results, totals)))
    return pd.concat(parts, ignore_index=True)


def _result_axis(name: str, values: Floats, points: Floats) -> pd.DataFrame:
    return pd.DataFrame({"value": values, "points": points}).assign(
        axis=name, is_result=True, level=""
    )


def _ticks(values: Floats, is_logged: bool) -> Floats:
    """None of them is the value of only a few patients."""
    known = values[~np.isnan(values)]
    if not len(span := curve_points(known)):
        return np.unique(known)[:0] if np.ptp(known) else known[:1]
    distinct = np.unique(known[(known >= span[0]) & (known <= span[-1])])
    if len(distinct) <= 10:
        return distinct
    if is_logged and span[-1] > 20 * span[0]:
        steps = np.outer(10.0 ** np.arange(-9, 10), [1, 2, 5]).ravel()
        return np.asarray(steps[(steps >= span[0]) & (steps <= span[-1])])
    return round_values(span[0], span[-1])


def _results(model: Model, sums: Floats) -> dict[str, Floats]:
    """By the name of their column in an answer. None falls as the sum rises."""
    outcome, hazards = model.layout.outcome, model.scorer.predictor.cause_hazards
    if not outcome.classes:
        return {"prediction": sums}
    if model.scorer.risk.encoder:
        return {"risk": probability(sums)}
    own = hazards.risk(sums[:, None]) if hazards else probability(sums)
    if not (model.curve and len(model.curve.maps) < 2):  # a chance then needs more than the sum
        return {"risk": own}
    chance = model.curve.at(own).value
    earlier = (
        hazards.earlier_risks(hazards.ending_at(sums[:, None], own, chance)) if hazards else []
    )
    return dict(
        zip([*outcome.answers.earlier_columns, "probability"], [*earlier, chance], strict=True)
    )
