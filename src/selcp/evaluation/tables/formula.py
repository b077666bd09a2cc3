"""All that it takes to compute a model's risk by hand."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from selcp.cohort.cohort import Cohort
from selcp.evaluation.regression import formulas_of, has_formula, is_of
from selcp.evaluation.tables.base import EvaluatedStudy, Table
from selcp.evaluation.tables.chance import correction_rows
from selcp.learners.cox import CoxModel
from selcp.limits import FEWEST_SHOWN
from selcp.model.encoding import Encoder
from selcp.model.folder import About
from selcp.model.model import Model
from selcp.model.rarities import Rarities
from selcp.model.scorer import Scorer
from selcp.model.terms import Term
from selcp.model.update import RiskUpdate
from selcp.numerics.links import LINKS
from selcp.numerics.splines import spline_formula
from selcp.study.schema import Study
from selcp.survival.curves import grid_through

INTERCEPT, RARE = "(intercept)", "(rare)"
WITHHELD = f"withheld, as it is of fewer than {FEWEST_SHOWN} patients"
COLUMNS = ["term", "coefficient", "definition", "knots", "fill", "outcome", "scale", "is_event"]


class Formula(Table):
    name, step, reads = "formula", "try_thresholds", ("model",)
    columns = tuple(COLUMNS)
    settings = ("data",)

    def applies(self, study: Study) -> bool:
        return has_formula(study)

    def compute(self, given: EvaluatedStudy) -> pd.DataFrame:
        model, whole = given.model, self.has_patient_rows
        own = formula_table(model.scorer, given.cohort, given.study.data.imputes, whole)
        return pd.concat([own, *filter(len, [correction_rows(model)])], ignore_index=True)


class WholeFormula(Formula):
    """With the terms of very few patients, which no page shows."""

    name, has_patient_rows = "formula_whole", True

    def applies(self, study: Study) -> bool:
        return has_formula(study) and study.report.patients


class BaselineHazard(Table):
    name, step, reads = "baseline_hazard", "assess_risk", ("scored",)
    columns = ("time", "cumulative_hazard", "outcome")

    def applies(self, study: Study) -> bool:
        return is_of(study, CoxModel)

    def compute(self, given: EvaluatedStudy) -> pd.DataFrame:
        return baseline_hazard_table(given.scored.scorer, given.cohort)


def formula_table(
    scorer: Scorer, cohort: Cohort, imputes: bool, whole: bool, rare: Rarities | None = None
) -> pd.DataFrame:
    """For each `outcome`, the terms whose weighted sum is its linear predictor.

    Unless it is to be `whole`, a term of very few patients keeps a row but has no coefficient. To
    leave the row out would make a reader take those patients for the baseline.
    """
    encoder, formulas = formulas_of(scorer, cohort.outcome)
    rare = Rarities() if whole else rare or Rarities.of(encoder, cohort)
    rows = pd.DataFrame(_rows(encoder, cohort, imputes, rare))
    own_scale, parts = encoder.own_scale(), []
    for formula in formulas:
        found = np.append(own_scale @ formula.coefficients, [0.0, np.nan])
        about = {"outcome": formula.outcome, "scale": formula.scale, "is_event": formula.is_event}
        parts.append(rows.assign(coefficient=found[rows["position"]], **about))
    return pd.concat(parts, ignore_index=True)[COLUMNS].drop_duplicates(ignore_index=True)


def _rows(
    encoder: Encoder, cohort: Cohort, imputes: bool, rare: Rarities
) -> Iterator[dict[str, Any]]:
    """A row's `position` picks its coefficient. The last two stand for 0, and for withheld."""
    terms, zero, gap = encoder.described(cohort.layout), -2, -1
    typical = dict(zip(encoder.columns, encoder.fill, strict=True))

    def named(column: str, level: str) -> str:
        return RARE if (column, level) in rare.levels else level

    def name_of(term: Term) -> str:
        if term.form == "level":
            return f"{term.column}={named(term.column, term.level)}"
        return " × ".join(map(name_of, term.factors)) or term.name

    def row(term: Term, position: int) -> dict[str, Any]:
        levels, knots, fill = cohort.levels(term.column), encoder.knots.get(term.column, []), ""
        if imputes and not encoder.joint and term.form in ("number", "level"):
            value = typical[term.column]
            fill = named(term.column, levels[int(value)]) if levels else _exact(value)
        return {
            "term": name_of(term),
            "position": position,
            "definition": WITHHELD if position == gap else _definition(term, encoder),
            "knots": ", ".join(map(_exact, knots)) if term.form == "bend" else "",
            "fill": fill,
        }

    yield {"term": INTERCEPT, "position": 0, "definition": "1", "knots": "", "fill": ""}
    for position, term in enumerate(terms, 1):
        levels = cohort.levels(term.column) or []
        if term.form == "level" and term.level == levels[1]:
            baseline = term._replace(level=levels[0])
            yield row(baseline, gap if (term.column, levels[0]) in rare.levels else zero)
        yield row(term, gap if term in rare else position)


def _definition(term: Term, encoder: Encoder) -> str:
    """A held value is held in every term of its column."""
    if term.form == "bend":
        line, knots = term.name.removesuffix("'" * term.bend), len(encoder.knots[term.column])
        held = "the term " if term.column in encoder.limits else ""
        return f"{spline_formula(term.bend, knots)}, where x is {held}{line}"
    if term.form == "product":
        held = "the term " if any(one.column in encoder.limits for one in term.factors) else ""
        return " times ".join(held + factor.name for factor in term.factors)
    if term.form == "level":
        return f"1 if {term.column} is {term.level}, else 0"
    if term.form == "missing":
        return f"1 if {term.column} is missing, else 0"
    value = term.column
    if ends := encoder.limits.get(term.column):
        value = f"min(max({value}, {_exact(ends[0])}), {_exact(ends[1])})"
    return value if term.name == term.column else f"the natural logarithm of {value}"


def _exact(value: float) -> str:
    return f"{value:.12g}"


def baseline_hazard_table(scorer: Scorer, cohort: Cohort) -> pd.DataFrame:
    """Each cause's cumulative hazard where its linear predictor is 0, in 100 steps."""
    *also_at, horizon = cohort.outcome.times
    times = pd.DataFrame({"time": grid_through(horizon, also_at)})
    parts = [
        times.assign(cumulative_hazard=formula.baseline, outcome=formula.outcome)
        for formula in scorer.predictor.formulas(cohort.outcome)
    ]
    return pd.concat(parts, ignore_index=True)


def saved_formula(model: Model, about: About) -> dict[str, pd.DataFrame]:
    """Those of `formula` and `baseline_hazard` that it has. Updates and corrections come last."""
    scorer, nobody = model.scorer, Cohort(model.layout, np.arange(0), {}, np.empty(0))
    formulas = [] if scorer.risk.column else formulas_of(scorer, model.layout.outcome)[1]
    rare = about.rarities or Rarities.of_summaries(model.layout, about.summaries)
    parts = (
        [formula_table(scorer, nobody, bool(about.intake.imputed), False, rare)] if formulas else []
    )
    if scorer.risk.update:
        parts.append(_update_rows(scorer.risk.update))
    parts += filter(len, [correction_rows(model).reindex(columns=COLUMNS)])
    tables = {"formula": pd.concat(parts, ignore_index=True)} if parts else {}
    if formulas and not scorer.risk.encoder and scorer.predictor.cause_hazards is not None:
        tables["baseline_hazard"] = baseline_hazard_table(scorer, nobody)
    return tables


def _update_rows(update: RiskUpdate) -> pd.DataFrame:
    linked = LINKS[update.link].formula.format
    old = f"the risk before the update, as a share, and no nearer to 0 or 1 than {update.edge:g}"
    rows = {
        "term": [INTERCEPT, linked("risk")],
        "coefficient": [update.intercept, update.slope],
        "definition": ["1", f"where risk is {old}"],
        "scale": linked("updated risk"),
    }
    return pd.DataFrame(rows).assign(knots="", fill="", outcome="update", is_event=False)[COLUMNS]
