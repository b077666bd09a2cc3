"""The steps from a split cohort to a Model. Scripts run them one by one, and `fit` in a row."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from selcp.cohort.cohort import TEST, Cohort
from selcp.cohort.splitting import Split, divide_rest, label_weights, sample_test, training_rows
from selcp.conformal.policy import Policy
from selcp.conformal.references import References
from selcp.conformal.rules import Rule
from selcp.fitting.answered import Answered
from selcp.fitting.encoding import fit_model_inputs
from selcp.fitting.model import Assessed, Model, Scorer, references_of
from selcp.fitting.risk import fit_risk
from selcp.models.base import ModelKind, Predictor
from selcp.stats.arrays import Floats, Mask
from selcp.stats.scores import Scores

if TYPE_CHECKING:
    from selcp.study.schema import Study

FOLDS = 5


@dataclass(frozen=True)
class Fitted:
    """One split of a study, with the model and what it makes of every row."""

    model: Model
    split: Split
    assessed: Assessed

    def answer_test(self) -> Answered:
        test = self.split.test
        return self.model.answer(self.assessed.take(test), self.split.counted[test])


def fit(study: "Study", cohort: Cohort, seed: int) -> Fitted:
    sampled = sample_test(cohort, study.test_choice, seed)
    split = divide_rest(cohort, sampled, study.drawn_parts, seed)
    encoder = fit_model_inputs(cohort, split, study.pca, study.fits_model)
    matrix = encoder.transform(cohort)
    predictor, scores = fit_and_score(
        matrix, cohort, split, study.model, study.training_scores, seed
    )
    risk = fit_risk(cohort, split, study.risk)
    assessed = Assessed(cohort, matrix, scores, risk.risk(cohort, scores))
    references = references_of(assessed.take(split.calibration), study.strata, seed)
    return assemble(study, Scorer(encoder, predictor, risk), split, assessed, references, seed)


def assemble(
    study: "Study",
    scorer: Scorer,
    split: Split,
    assessed: Assessed,
    references: References,
    seed: int,
) -> Fitted:
    """Learn the rule on the training rows, and gather what the study's methods need."""
    cohort, rule, bag = assessed.cohort, study.rule, None
    if rule.basis == "train":
        rule = learn_rule(rule, assessed.risk, cohort, training_rows(split))
    densities = scorer.predictor.class_densities
    if densities and any(method.rescores for method in study.conformal.chosen):
        known = ~split.test & split.counted
        bag = replace(densities, points=assessed.matrix[known], labels=cohort.outcomes[known])
    weights = label_weights(cohort, split).tolist() if study.test_counts else None
    policy = Policy(
        study.conformal, rule, seed, study.strata, weights, study.calls, study.risk_sign
    )
    return Fitted(Model(cohort.layout, scorer, policy, references, bag), split, assessed)


def learn_rule(rule: Rule, risk: Floats, cohort: Cohort, rows: Mask) -> Rule:
    return rule.learn(risk[rows], cohort.is_event[rows] if cohort.outcome.classes else None)


def fit_and_score(
    matrix: Floats, cohort: Cohort, split: Split, kind: ModelKind, training_scores: str, seed: int
) -> tuple[Predictor, Scores]:
    """Training rows are left NaN, scored by the fit, or scored by fits that held them out."""
    predictor = _fit(matrix, cohort, split, kind, seed)
    if training_scores == "fitted":
        return predictor, predictor.scores(matrix, cohort)
    passes = [(predictor, ~split.train)]
    if training_scores == "held_out":
        passes += held_out_fits(matrix, cohort, split, kind, seed)
    return predictor, pieced_scores(matrix, cohort, passes)


def held_out_fits(
    matrix: Floats, cohort: Cohort, split: Split, kind: ModelKind, seed: int
) -> Iterator[tuple[Predictor, Mask]]:
    """Fits that each leave out a fold of the training patients, with the rows left out."""
    patients = np.unique(cohort.patients[split.train])
    fold = np.searchsorted(patients, cohort.patients) % FOLDS
    for number in range(min(FOLDS, len(patients))):
        held_out = split.train & (fold == number)
        rest = Split(np.where(held_out, TEST, split.parts), split.counted)
        training_rows(rest)
        yield _fit(matrix, cohort, rest, kind, seed), held_out


def pieced_scores(matrix: Floats, cohort: Cohort, passes: list[tuple[Predictor, Mask]]) -> Scores:
    scores: Scores = {}
    for predictor, rows in passes:
        for name, values in predictor.scores(matrix[rows], cohort.take(rows)).items():
            if name not in scores:
                scores[name] = np.full((len(cohort), *values.shape[1:]), np.nan)
            scores[name][rows] = values
    return scores


def _fit(matrix: Floats, cohort: Cohort, split: Split, kind: ModelKind, seed: int) -> Predictor:
    train = split.train
    return kind.fit(matrix[train], cohort.take(train), split.counted[train], seed)
