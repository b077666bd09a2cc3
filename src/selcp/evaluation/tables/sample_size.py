"""Whether a model was fitted on enough patients for its parameters."""

import math

import numpy as np
import pandas as pd

from selcp.evaluation.performance import ValidationSet
from selcp.evaluation.regression import formulas_of
from selcp.evaluation.tables.base import Given, Table
from selcp.learners.regression import FittedRidge, Regression
from selcp.model.scorer import ScoredCohort
from selcp.study import blocks
from selcp.study.schema import Study

OVERALL = "overall risk"


class SampleSize(Table):
    name, step, reads = "sample_size", "conclude", ("scored", "held_out")
    columns = (
        *("criterion", "needed", "needed_at_best", "answer", "fitted", "parameters"),
        *("measure", "value", "ci_high"),
    )

    def applies(self, study: Study) -> bool:
        """If what is validated is a fitted regression, whose parameters can be counted."""
        if isinstance(study.risk, blocks.FittedRisk):
            return True
        return isinstance(study.model, Regression) and study.validates_model

    def compute(self, given: Given) -> pd.DataFrame:
        training = given.scored.take(given.split.train & given.split.counted)
        return sample_size_table(training, given.held_out_validation)


def sample_size_table(training: ScoredCohort, held_out: ValidationSet) -> pd.DataFrame:
    """A row for each of Riley's criteria, and a last for `all`, whose `answer` is the study's.

    `training` has a row for each patient of the fit. The AUROC or R² is that of held-out patients,
    since the apparent one hides the very overfitting that is looked for. It is noisy, so the answer
    is `no` only if even its upper limit asks for more patients. The overall risk is also measured
    on every held-out patient, so it gives a `no` only if those are too few as well.
    """
    outcome, fitted = training.cohort.outcome, len(training.cohort)
    encoder, formulas = formulas_of(training.scorer, outcome)
    measures, truth, terms = (
        outcome.measures,
        outcome.truth(training),
        int(sum(encoder.groups == 0)),
    )
    if isinstance(predictor := training.scorer.predictor, FittedRidge) and encoder.curves:
        df = np.array(predictor.curve_df)  # a row for each cause, or one for all classes
        terms += math.ceil(df[0, predictor.kept_curves].sum() * len(df) / len(formulas))
    # The criteria are for one formula. Several classes need at least what the event's one does,
    # and are sure of enough only if there are patients for all their coefficients.
    parameters = terms * len(formulas) if len(outcome.classes) > 2 else terms
    value, _, high = measures.measures(held_out.prediction, held_out.truth, False)[measures.SKILL]
    table = pd.DataFrame(
        {
            "needed": measures.patients_needed(parameters, np.nan_to_num(value), truth),
            "needed_at_best": measures.patients_needed(terms, np.nan_to_num(high, nan=1.0), truth),
        }
    )
    table.loc["all"] = table.max()
    is_short = table["needed_at_best"] > fitted
    if OVERALL in table.index:
        is_short[OVERALL] &= table.loc[OVERALL, "needed_at_best"] > len(held_out.cohort)
        is_short["all"] = is_short.drop("all").any()
    answers = np.select([table["needed"] <= fitted, is_short], ["yes", "no"], "unclear")
    return table.reset_index(names="criterion").assign(
        answer=answers,
        fitted=fitted,
        parameters=parameters,
        measure=measures.SKILL,
        value=value,
        ci_high=high,
    )
