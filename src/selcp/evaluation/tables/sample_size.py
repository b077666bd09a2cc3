"""Whether a model was fitted on enough patients for its parameters."""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from selcp.evaluation.performance import ValidationSet
from selcp.evaluation.regression import formulas_of
from selcp.evaluation.tables.base import EvaluatedStudy, Table
from selcp.learners.regression import FittedRidge, Regression
from selcp.limits import is_few
from selcp.metrics import binary
from selcp.model.scorer import ScoredCohort
from selcp.numerics.arrays import Ints
from selcp.study import blocks
from selcp.study.schema import Study

OVERALL = "overall risk"


class SampleSize(Table):
    name, step, reads = "sample_size", "conclude", ("scored", "held_out", "chance")
    columns = (
        *("criterion", "needed", "needed_at_best", "answer", "fitted", "parameters"),
        *("measure", "value", "ci_high"),
    )

    def applies(self, study: Study) -> bool:
        """If what is validated is a fitted regression, whose parameters can be counted."""
        if isinstance(study.risk, blocks.FittedRisk):
            return True
        return isinstance(study.model, Regression) and study.validates_model

    def compute(self, given: EvaluatedStudy) -> pd.DataFrame:
        training = given.scored.take(given.split.train & given.split.counted)
        has_pairs = len(given.cohort.outcome.classes) > 2 and not training.scorer.risk.encoder
        return sample_size_table(
            training, given.held_out_chance if has_pairs else given.held_out_validation
        )


class Needs(NamedTuple):
    """Patients by criterion: at the `value` of a measure of skill, and at its upper limit."""

    measure: str
    value: float
    high: float
    needed: dict[str, float]
    at_best: dict[str, float]


def sample_size_table(training: ScoredCohort, held_out: ValidationSet) -> pd.DataFrame:
    """A row for each of Riley's criteria, and a last for `all`, whose `answer` is the study's.

    `training` has a row for each patient of the fit. The AUROC or R² is that of held-out patients,
    since the apparent one hides the very overfitting that is looked for. It is noisy, so the answer
    is `no` only if even its upper limit asks for more patients. The overall risk is also measured
    on every held-out patient, so it gives a `no` only if those are too few as well.
    """
    outcome, fitted = training.cohort.outcome, len(training.cohort)
    encoder, formulas = formulas_of(training.scorer, outcome)
    measures, truth = outcome.measures, outcome.truth(training)
    terms = int(sum(encoder.groups == 0))
    if isinstance(predictor := training.scorer.predictor, FittedRidge) and encoder.curves:
        df = np.array(predictor.curve_df)  # a row for each cause, or one for all classes
        terms += math.ceil(df[0, predictor.kept_curves].sum() * len(df) / len(formulas))
    if held_out.of_classes:
        needs = _of_pairs(training.cohort.labels, held_out, terms)
    else:
        found = measures.measures(held_out.prediction, held_out.truth, False)
        value, _, high = found[measures.SKILL]
        needed = measures.patients_needed(terms, np.nan_to_num(value), truth)
        at_best = measures.patients_needed(terms, np.nan_to_num(high, nan=1.0), truth)
        needs = Needs(measures.SKILL, value, high, needed, at_best)
    table = pd.DataFrame({"needed": needs.needed, "needed_at_best": needs.at_best})
    table.loc["all"] = table.max()
    is_short = table["needed_at_best"] > fitted
    if OVERALL in table.index:
        is_short[OVERALL] &= table.loc[OVERALL, "needed_at_best"] > len(held_out.cohort)
        is_short["all"] = is_short.drop("all").any()
    answers = np.select([table["needed"] <= fitted, is_short], ["yes", "no"], "unclear")
    return table.reset_index(names="criterion").assign(
        answer=answers,
        fitted=fitted,
        parameters=terms,
        measure=needs.measure,
        value=needs.value,
        ci_high=needs.high,
    )


def _of_pairs(trained: Ints, held_out: ValidationSet, terms: int) -> Needs:
    """Each pair of classes must meet the criteria against overfitting (Pate and others, 2023).

    The overall risk is that of each class. The measure is of the pair that asks for most.
    """
    names, labels, pairs = held_out.cohort.outcome.classes, held_out.cohort.labels, []
    overall = max(binary.patients_needed(terms, 0.5, trained == y)[OVERALL] for y in set(trained))
    for one, other in combinations(np.unique(trained), 2):
        rows, own = np.isin(labels, (one, other)), trained[np.isin(trained, (one, other))]
        chance, rival = held_out.of_classes[one][rows], held_out.of_classes[other][rows]
        is_one = labels[rows] == one
        value, _, high = binary.measures(
            chance / np.maximum(chance + rival, 1e-300), is_one, False
        )["AUROC"]
        if is_few(min(is_one.sum(), (~is_one).sum())):
            value = high = np.nan
        needed, at_best = (
            {
                criterion: np.ceil(patients * len(trained) / len(own))
                for criterion, patients in binary.patients_needed(terms, skill, own == one).items()
            }
            | {OVERALL: overall}
            for skill in (np.nan_to_num(value), np.nan_to_num(high, nan=1.0))
        )
        pairs.append(
            Needs(f"AUROC (“{names[one]}” against “{names[other]}”)", value, high, needed, at_best)
        )
    most = pd.DataFrame([pair.needed for pair in pairs]).max().to_dict()
    at_best = pd.DataFrame([pair.at_best for pair in pairs]).max().to_dict()
    return max(pairs, key=lambda pair: max(pair.needed.values()))._replace(
        needed=most, at_best=at_best
    )
