"""The fitted regression: its ratios, its whole formula, its effects and its assumption."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

from selcp.evaluation.tables.base import ESTIMATE, Given, Table
from selcp.learners.cox import CoxModel
from selcp.learners.regression import Regression
from selcp.study import blocks

if TYPE_CHECKING:
    import pandas as pd

    from selcp.evaluation.regression import FittedRegression
    from selcp.study.schema import Study


def _is_of(study: Study, kind: type[Regression]) -> bool:
    """A separate formula for the risk is shown instead of the model's."""
    is_separate = isinstance(study.risk, blocks.FittedRisk | blocks.PublishedRisk)
    return isinstance(study.model, kind) and not is_separate


def _is_fitted(study: Study) -> bool:
    return _is_of(study, Regression) or isinstance(study.risk, blocks.FittedRisk)


def _has_formula(study: Study) -> bool:
    return _is_fitted(study) or isinstance(study.risk, blocks.PublishedRisk)


def _formula(given: Given, whole: bool) -> pd.DataFrame:
    from selcp.evaluation.formula import formula_table

    return formula_table(given.scored.scorer, given.cohort, given.study.data.imputes, whole)


@cache
def _regression(given: Given) -> FittedRegression:
    from selcp.evaluation.regression import FittedRegression

    return FittedRegression.of(given.study, given.scored, given.split.train)


@cache
def _hazards(given: Given) -> tuple[pd.DataFrame, pd.DataFrame]:
    from selcp.evaluation.hazards import hazards_tables

    return hazards_tables(_regression(given), given.split.counted[given.split.train])


class Coefficients(Table):
    name, step, reads = "coefficients", "assess_risk", ("scored",)
    columns = ("term", "coefficient", "ratio", "ci_low", "ci_high", "outcome", "measure", "fault")
    settings = ("risk", "model")

    def compute(self, given: Given) -> pd.DataFrame:
        from selcp.evaluation.coefficients import coefficients

        return coefficients(_regression(given))


class Formula(Table):
    name, step, reads = "formula", "assess_risk", ("scored",)
    columns = ("term", "coefficient", "definition", "knots", "fill", "outcome", "scale", "is_event")
    settings = ("data",)

    def applies(self, study: Study) -> bool:
        return _has_formula(study)

    def compute(self, given: Given) -> pd.DataFrame:
        return _formula(given, whole=False)


class WholeFormula(Table):
    """With the terms of very few patients, which no page shows."""

    name, step, reads = "formula_whole", "assess_risk", ("scored",)
    columns, settings, has_patient_rows = Formula.columns, Formula.settings, True

    def applies(self, study: Study) -> bool:
        return _has_formula(study) and study.report.patients

    def compute(self, given: Given) -> pd.DataFrame:
        return _formula(given, whole=True)


class BaselineHazard(Table):
    name, step, reads = "baseline_hazard", "assess_risk", ("scored",)
    columns = ("time", "cumulative_hazard", "outcome")

    def applies(self, study: Study) -> bool:
        return _is_of(study, CoxModel)

    def compute(self, given: Given) -> pd.DataFrame:
        from selcp.evaluation.formula import baseline_hazard_table

        return baseline_hazard_table(given.scored.scorer, given.cohort)


class Effects(Table):
    name, step, reads = "effects", "assess_risk", ("scored",)
    is_drawn = True
    columns = ("feature", "level", "x", *ESTIMATE, "against", "outcome", "measure")
    settings = ("risk", "model")

    def applies(self, study: Study) -> bool:
        return _is_fitted(study)

    def compute(self, given: Given) -> pd.DataFrame:
        from selcp.evaluation.effects import effects_table

        return effects_table(_regression(given))


class HazardsTest(Table):
    name, step, reads = "hazards_test", "assess_risk", ("scored",)
    columns = ("feature", "chi2", "df", "p", "fails", "outcome")
    settings = ("risk", "model")

    def applies(self, study: Study) -> bool:
        return _is_of(study, CoxModel)

    def compute(self, given: Given) -> pd.DataFrame:
        return _hazards(given)[0]


class Schoenfeld(Table):
    name, step, reads = "schoenfeld", "assess_risk", ("scored",)
    is_drawn = True
    columns = ("feature", "outcome", "time", "events", *ESTIMATE, "fitted", "measure")
    settings = ("risk", "model")

    def applies(self, study: Study) -> bool:
        return _is_of(study, CoxModel)

    def compute(self, given: Given) -> pd.DataFrame:
        return _hazards(given)[1]
